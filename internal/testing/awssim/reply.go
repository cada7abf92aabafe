package awssim

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// apiError is a refusal as the client receives it.
type apiError struct {
	status  int
	code    string
	message string
}

func refuse(code, format string, args ...any) *apiError {
	return &apiError{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *apiError {
	return refuse("ValidationError", format, args...)
}

// accessError is an access refusal, which the awsJson services answer with 400
// in place of 403.
func (c *call) accessError(code, message string) *apiError {
	if p := c.service.protocol; p == awsJSON10 || p == awsJSON11 {
		return &apiError{http.StatusBadRequest, code, message}
	}
	return &apiError{http.StatusForbidden, code, message}
}

func notFound(code, format string, args ...any) *apiError {
	return &apiError{http.StatusNotFound, code, fmt.Sprintf(format, args...)}
}

// respell gives an error, if there is one, the code that the service uses for it.
func (s service) respell(err *apiError) *apiError {
	if err == nil || s.codes[err.code] == "" {
		return err
	}
	return &apiError{err.status, s.codes[err.code], err.message}
}

// side says whose fault an error is, in the query protocol's words.
func (e *apiError) side() string {
	if e.status >= http.StatusInternalServerError {
		return "Receiver"
	}
	return "Sender"
}

func (c *call) denied() *apiError {
	return c.accessError("AccessDenied",
		fmt.Sprintf("User: %s is not authorized to perform: %s:%s", c.caller.ARN, c.Service, c.Action))
}

func (c *call) expired() *apiError {
	return c.accessError("ExpiredToken", "The security token included in the request is expired")
}

func (c *call) throttled() *apiError {
	if c.service.protocol == restJSON {
		return &apiError{http.StatusTooManyRequests, "Throttling", "Rate exceeded"}
	}
	return refuse("Throttling", "Rate exceeded")
}

// reply sends the error if there is one, else the result.
func (c *call) reply(w http.ResponseWriter, result tree, err *apiError) {
	w.Header().Set("X-Amzn-Requestid", c.RequestID)
	status := http.StatusOK
	if err != nil {
		status = err.status
	}
	switch c.service.protocol {
	case awsQuery:
		c.replyXML(w, status, result, err)
	case rpcCBOR:
		replyCBOR(w, status, result, err)
	default:
		c.replyJSON(w, status, result, err)
	}
}

func (c *call) replyXML(w http.ResponseWriter, status int, result tree, err *apiError) {
	root, body := c.Action+"Response", tree{"ResponseMetadata": tree{"RequestId": c.RequestID}}
	switch {
	case c.Service == ec2 && err != nil:
		root, body = "Response", tree{"Errors": tree{"Error": tree{"Code": err.code, "Message": err.message}}, "RequestID": c.RequestID}
	case c.Service == ec2:
		body = merge(result.without("NextToken"), tree{"requestId": c.RequestID})
		if result.has("NextToken") {
			body["nextToken"] = result["NextToken"]
		}
	case err != nil:
		root = "ErrorResponse"
		body = tree{"Error": tree{"Type": err.side(), "Code": err.code, "Message": err.message}, "RequestId": c.RequestID}
	case result != nil:
		body[c.Action+"Result"] = result
	}
	var b bytes.Buffer
	fmt.Fprintf(&b, "<%s xmlns=%q>", root, c.service.namespace)
	writeXML(&b, body)
	fmt.Fprintf(&b, "</%s>", root)
	content := b.Bytes()
	if c.Service == ec2 { // its lists have another name for their members
		content = bytes.ReplaceAll(content, []byte("member>"), []byte("item>"))
	}
	send(w, status, "text/xml", content)
}

func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no answer
}

func writeXML(b *bytes.Buffer, value any) {
	switch v := value.(type) {
	case tree:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			b.WriteString("<" + name + ">")
			writeXML(b, v[name])
			b.WriteString("</" + name + ">")
		}
	case []any:
		for _, item := range v {
			b.WriteString("<member>")
			writeXML(b, item)
			b.WriteString("</member>")
		}
	case string:
		_ = xml.EscapeText(b, []byte(v)) // a Buffer takes every write
	case time.Time:
		b.WriteString(v.UTC().Format("2006-01-02T15:04:05.999Z"))
	default:
		fmt.Fprint(b, v)
	}
}

// toJSON encodes a tree. Keys come out sorted, so equal trees give equal bytes.
func toJSON(t tree) []byte {
	b, err := json.Marshal(t)
	if err != nil {
		panic(err) // decode lets in no value that JSON lacks
	}
	return b
}
