package gcpsim

import (
	"encoding/json"
	"fmt"
	"path"
	"time"
)

const typePrefix = "type.googleapis.com/"

// logStart writes an operation's first entry, which has the request. Only autoscalers are logged.
func (s *Server) logStart(op *operation) {
	if op.call.collection != autoscalers {
		return
	}
	entry := s.auditEntry(op, op.started)
	entry["operation"] = object{"id": s.loggedName(op), "producer": "type.googleapis.com", "first": true}

	payload := member[object](entry, "protoPayload")
	request := member[object](payload, "request")
	for name, value := range op.call.body {
		request[name] = quoteNumbers(value)
	}
	response := mustDecode(encode(op.describe()))
	delete(response, "kind")
	response["@type"] = typePrefix + "operation"
	payload["response"] = quoteNumbers(response)

	var checks []object
	for _, permission := range op.call.Permissions {
		checks = append(checks, object{"permission": permission, "granted": true})
	}
	payload["authorizationInfo"] = checks
	s.addEntry(entry, true)
}

// logEnd writes an operation's last entry, which has the outcome but not the request.
func (s *Server) logEnd(op *operation) {
	if op.call.collection != autoscalers {
		return
	}
	entry := s.auditEntry(op, op.due)
	entry["operation"] = object{"id": s.loggedName(op), "producer": "compute.googleapis.com", "last": true}
	if op.failure != nil {
		_, code := op.failure.statuses()
		entry["severity"] = "ERROR"
		member[object](entry, "protoPayload")["status"] = object{"code": code, "message": op.failure.message}
	}
	s.addEntry(entry, true)
}

func (s *Server) loggedName(op *operation) string {
	if s.contrary.LogsOtherOperation {
		return op.id
	}
	return op.ref.name
}

// auditEntry has what the first and last entries share.
func (s *Server) auditEntry(op *operation, at time.Time) object {
	c := op.call
	method := "compute.autoscalers." + c.verb()
	if c.ref().scopeKind() == "region" {
		method = "compute.regionAutoscalers." + c.verb()
	}
	metadata := object{}
	setText(metadata, "callerIp", c.callerIP)
	setText(metadata, "callerSuppliedUserAgent", c.Header.Get("User-Agent"))
	return object{
		"logName":          "projects/" + c.Project + "/logs/cloudaudit.googleapis.com%2Factivity",
		"insertId":         fmt.Sprintf("e%011x", len(s.entries)),
		"timestamp":        at.UTC().Format(time.RFC3339Nano),
		"receiveTimestamp": at.Add(s.logDelay).UTC().Format(time.RFC3339Nano),
		"severity":         "NOTICE",
		"resource": object{
			"type":   "gce_autoscaler",
			"labels": object{"project_id": c.Project, "location": path.Base(c.Scope), "autoscaler_id": op.targetID},
		},
		"protoPayload": object{
			"@type":              typePrefix + "google.cloud.audit.AuditLog",
			"serviceName":        "compute.googleapis.com",
			"methodName":         "v1." + method,
			"resourceName":       c.ref().path(autoscalers),
			"authenticationInfo": op.caller.authenticationInfo(),
			"requestMetadata":    metadata,
			"request":            object{"@type": typePrefix + method},
		},
	}
}

func (id Identity) authenticationInfo() object {
	info := object{}
	setText(info, "principalEmail", id.Email)
	setText(info, "principalSubject", id.Subject)
	if id.ImpersonatedBy != "" {
		info["serviceAccountDelegationInfo"] = []object{{"firstPartyPrincipal": object{"principalEmail": id.ImpersonatedBy}}}
	}
	return info
}

// quoteNumbers returns a copy with every number as a string.
func quoteNumbers(value any) any {
	switch value := value.(type) {
	case object:
		quoted := object{}
		for name, item := range value {
			quoted[name] = quoteNumbers(item)
		}
		return quoted
	case []any:
		quoted := make([]any, len(value))
		for i, item := range value {
			quoted[i] = quoteNumbers(item)
		}
		return quoted
	case json.Number:
		return value.String()
	default:
		return value
	}
}
