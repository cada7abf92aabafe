package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/google/uuid"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
)

// cloudTarget returns the target of a cloud that is called with a bearer token, which is
// ProgramKey. The cloud's own settings are added to.
func cloudTarget(w *World, name, endpoint string, own Map) Map {
	own["endpoint"], own["token_file"] = endpoint, w.WriteFile(name+".token", w.key(ProgramKey)+"\n")
	if !w.Site.Live() { // the interval also limits the wait for an operation
		own["interval"], own["audit_log_interval"] = "1s", "1s"
	}
	return Map{"name": name, "mode": "enforce", "grace": "0s", "settle": "1s", "write_rate": 100, name: own}
}

// quickenCloud turns the audit log off, as the simulator's clock does not move with the daemon's.
func quickenCloud(settings *config.Cloud) {
	settings.Interval, settings.AuditLogInterval = &config.Duration{Duration: quick}, &config.Duration{}
}

// sendJSON makes a call that must succeed.
func (w *World) sendJSON(caller, method, address string, body Map) Map {
	w.T.Helper()
	code, reply := w.CallJSON(caller, method, address, body)
	if code >= http.StatusMultipleChoices {
		w.T.Fatalf("%s %s: %d %s", method, address, code, policy.Show(reply))
	}
	return reply
}

// CallJSON makes a call with a caller's bearer token. body may be nil. A reply that is not a JSON
// object is returned as the member "error".
func (w *World) CallJSON(caller, method, address string, body Map) (code int, reply Map) {
	w.T.Helper()
	var content []byte
	if body != nil {
		content, _ = json.Marshal(body) // a tree can always be encoded
	}
	request, err := http.NewRequest(method, address, bytes.NewReader(content))
	w.Must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + w.key(caller)}, "Content-Type": {"application/json"}}
	if w.Site.Live() {
		request.Header.Set("X-Ms-Client-Request-Id", uuid.NewString())
	}
	code, content = w.exchange(request)
	if len(content) > 0 && json.Unmarshal(content, &reply) != nil {
		reply = Map{"error": string(content)}
	}
	return code, reply
}

// getJSON returns a resource, or nil if it does not exist.
func (w *World) getJSON(address string) Map {
	w.T.Helper()
	code, reply := w.CallJSON(Operator, http.MethodGet, address, nil)
	if code == http.StatusNotFound {
		return nil
	} else if code != http.StatusOK {
		w.T.Fatalf("GET %s: %d %s", address, code, policy.Show(reply))
	}
	return reply
}

func (w *World) exchange(request *http.Request) (code int, reply []byte) {
	w.T.Helper()
	response, err := http.DefaultClient.Do(request)
	w.Must(err)
	reply, err = io.ReadAll(response.Body)
	w.Must(errors.Join(err, response.Body.Close()))
	return response.StatusCode, reply
}
