package awssim

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Decode reads a signed request as a server would record its arrival, with no server: it has no
// Time, Account or Replaces. It fails for an action that is not simulated, and for a write with
// a parameter that is unknown or of the wrong form.
func Decode(method string, address *url.URL, header http.Header, body []byte) (Request, error) {
	c, refusal := readCall(nil, &http.Request{Method: method, URL: address, Header: header, Body: io.NopCloser(bytes.NewReader(body))})
	if refusal != nil {
		return c.Request, errors.New(refusal.message)
	}
	op, known := c.service.operations[c.Action]
	if !known {
		return c.Request, fmt.Errorf("%s has no known action %s", c.Service, c.Action)
	}
	refusal = c.malformed
	if refusal == nil && c.Write {
		var input tree
		input, refusal = op.input.decode("", c.parameters)
		c.Input = input.json()
	}
	if refusal != nil {
		return c.Request, errors.New(refusal.message)
	}
	return c.Request, nil
}
