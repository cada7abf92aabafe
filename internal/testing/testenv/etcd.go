package testenv

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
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

// copyEtcd copies the running etcd's folder, and again if its database changed
// meanwhile. etcd mends a torn end of its log by itself.
func (c *Cluster) copyEtcd(to string) (err error) {
	const database = "member/snap/db"
	from := c.env.ControlPlane.Etcd.DataDir
	if !poll(patience, func() bool {
		errCopy := errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)))
		copied, errCopied := os.ReadFile(filepath.Join(to, database))
		original, errOriginal := os.ReadFile(filepath.Join(from, database))
		err = errors.Join(errCopy, errCopied, errOriginal)
		return err != nil || bytes.Equal(copied, original)
	}) {
		return errors.New("copy etcd: its database never stood still")
	}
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
