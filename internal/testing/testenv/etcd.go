package testenv

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Compact drops etcd's history up to now. The API server's watch cache keeps a
// history of its own: to see old watches refused, restart the server as well, or
// start it with --watch-cache=false.
func (c *Cluster) Compact() error {
	// A write gives a revision that no earlier call has compacted. The key is
	// "lab" in base64, outside the API server's prefix.
	revision, err := c.callEtcd("put", `{"key": "bGFi"}`)
	if err != nil {
		return err
	}
	_, err = c.callEtcd("compaction", fmt.Sprintf(`{"revision": %q, "physical": true}`, revision))
	return err
}

// callEtcd posts to etcd's HTTP gateway and returns the store's revision.
func (c *Cluster) callEtcd(method, request string) (revision string, err error) {
	url := c.env.ControlPlane.Etcd.URL.JoinPath("v3", "kv", method).String()
	resp, err := loopbackClient.Post(url, "application/json", strings.NewReader(request))
	if err != nil {
		return "", fmt.Errorf("etcd %s: %w", method, err)
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(resp.Body)
		return "", fmt.Errorf("etcd %s: %s: %s", method, resp.Status, reason)
	}
	var answer struct{ Header struct{ Revision string } }
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return "", fmt.Errorf("etcd %s: %w", method, err)
	}
	return answer.Header.Revision, nil
}
