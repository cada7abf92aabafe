package awssim

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"
)

func (c *call) replyJSON(w http.ResponseWriter, status int, result tree, err *apiError) {
	if err != nil {
		w.Header().Set("X-Amzn-Errortype", err.code)
		result = tree{"__type": err.code, "message": err.message}
		if c.Service == applicationScaling { // its errors spell the member with a capital
			result = tree{"__type": err.code, "Message": err.message}
		}
	}
	body := toJSON(withEpochTimes(result).(tree))
	contentType := "application/x-amz-json-1.1"
	switch c.service.protocol {
	case awsJSON10:
		contentType = "application/x-amz-json-1.0"
		w.Header().Set("X-Amz-Crc32", strconv.FormatUint(uint64(crc32.ChecksumIEEE(body)), 10))
	case restJSON:
		contentType = "application/json"
	}
	send(w, status, contentType, body)
}

func epoch(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }

func withEpochTimes(value any) any {
	switch v := value.(type) {
	case tree:
		t := tree{}
		for name, field := range v {
			t[name] = withEpochTimes(field)
		}
		return t
	case []any:
		values := make([]any, len(v))
		for i, item := range v {
			values[i] = withEpochTimes(item)
		}
		return values
	case time.Time:
		return epoch(v)
	default:
		return v
	}
}

// errorShapes names the shape of each CloudWatch error whose code differs from
// it. The shape goes in the body and picks the SDK's error type. The code goes
// in a header, for clients that were written for the query protocol.
var errorShapes = map[string]string{
	"AccessDenied":                "AccessDeniedException",
	"ExpiredToken":                "ExpiredTokenException",
	"InternalServiceError":        "InternalServiceFault",
	"InvalidParameterCombination": "InvalidParameterCombinationException",
	"InvalidParameterValue":       "InvalidParameterValueException",
	"Throttling":                  "ThrottlingException",
	"ValidationError":             "ValidationException",
}

func replyCBOR(w http.ResponseWriter, status int, result tree, err *apiError) {
	w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
	if err != nil {
		w.Header().Set("X-Amzn-Query-Error", err.code+";"+err.side())
		result = tree{"__type": "com.amazonaws.cloudwatch#" + cmp.Or(errorShapes[err.code], err.code), "message": err.message}
	}
	send(w, status, "application/cbor", cbor.Encode(toCBOR(result)))
}

func toCBOR(value any) cbor.Value {
	switch v := value.(type) {
	case tree:
		members := cbor.Map{}
		for name, field := range v {
			members[name] = toCBOR(field)
		}
		return members
	case []any:
		values := make(cbor.List, len(v))
		for i, item := range v {
			values[i] = toCBOR(item)
		}
		return values
	case string:
		return cbor.String(v)
	case bool:
		return cbor.Bool(v)
	case int:
		if v < 0 {
			return cbor.NegInt(-v)
		}
		return cbor.Uint(v)
	case float64:
		return cbor.Float64(v)
	case time.Time:
		const epochTag = 1
		return &cbor.Tag{ID: epochTag, Value: cbor.Float64(epoch(v))}
	default:
		panic(fmt.Sprintf("awssim: encode CBOR: %T in a reply", v))
	}
}
