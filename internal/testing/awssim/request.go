package awssim

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/smithy-go/encoding/cbor"
)

// readParameters sets the call's action, version and parameters, as far as it can.
func (c *call) readParameters(r *http.Request, content io.Reader) *apiError {
	body, err := readBody(content, r.Header.Get("Content-Encoding"))
	if err != nil {
		return invalid("Cannot read the request: %v", err)
	}
	var malformed *apiError
	switch c.service.protocol {
	case awsQuery:
		return c.readForm(body)
	case restJSON:
		c.parameters, malformed = c.readREST(r, body)
	case rpcCBOR:
		c.version, c.Action, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/service/"), "/operation/")
		c.parameters, malformed = readCBOR(r.Header, body)
	default:
		c.version, c.Action, _ = strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		if c.Service == cloudTrail {
			c.Params, malformed = lookupParams(body)
			return malformed
		}
		c.parameters, malformed = readJSON(body)
	}
	if malformed != nil {
		return malformed
	}
	c.Params = url.Values{}
	c.parameters.addTo(c.Params, "")
	if token, paged := c.Params["nextToken"]; paged {
		c.Params["NextToken"] = token
		c.Params.Del("nextToken")
	}
	return nil
}

func readBody(content io.Reader, encoding string) ([]byte, error) {
	if encoding != "gzip" {
		return io.ReadAll(content)
	}
	unzipped, err := gzip.NewReader(content)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(http.MaxBytesReader(nil, unzipped, maxBody))
}

func (c *call) readForm(body []byte) *apiError {
	var err error
	c.Params, err = url.ParseQuery(string(body))
	c.version, c.Action = c.Params.Get("Version"), c.Params.Get("Action")
	c.Params.Del("Version")
	c.Params.Del("Action")
	if err != nil {
		return refuse("MalformedQueryString", "%v", err)
	}
	return nil
}

func readJSON(body []byte) (*node, *apiError) {
	var members map[string]any
	if len(body) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.UseNumber()
		if err := decoder.Decode(&members); err != nil || decoder.More() {
			return nil, refuse("SerializationException", "The body is not one JSON object")
		}
	}
	return objectNode(members), nil
}

func readCBOR(header http.Header, body []byte) (*node, *apiError) {
	if header.Get("Smithy-Protocol") != "rpc-v2-cbor" {
		return nil, refuse("SerializationException", "The Smithy-Protocol header must be rpc-v2-cbor")
	}
	if len(body) == 0 {
		return objectNode(cbor.Map{}), nil
	}
	value, err := cbor.Decode(body)
	members, isMap := value.(cbor.Map)
	if err != nil || !isMap {
		return nil, refuse("SerializationException", "The body is not a CBOR map")
	}
	return objectNode(members), nil
}
