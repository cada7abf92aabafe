package testenv

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// auditPolicy logs every mutating request but the control plane's housekeeping
// and access reviews, which store nothing.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted]
rules:
- level: None
  users: ["system:apiserver"]
- level: None
  users: ["system:kube-controller-manager"]
  resources: [{group: "", resources: [events]}, {group: events.k8s.io}]
- level: None
  resources: [{group: authorization.k8s.io}, {group: authentication.k8s.io}]
- level: RequestResponse
  verbs: [create, update, patch, delete, deletecollection]
  resources: [{group: keda.sh}, {group: autoscaling.k8s.io}, {group: karpenter.sh}, {group: argoproj.io}]
- level: Request
  verbs: [create, update, patch, delete, deletecollection]
`

// Write is a mutating request as the API server logged it.
type Write struct {
	// Time is when the server received the request.
	Time time.Time

	User, UserAgent, Verb                  string
	Resource, Subresource, Namespace, Name string

	// Code is the HTTP status of the answer.
	Code int
	// Body is the request's body, such as a JSON patch.
	Body json.RawMessage
	// Stored is the answer, for an add-on's resource.
	Stored json.RawMessage
}

// Writes returns the mutating requests since the cluster started, oldest first,
// from the server's own audit log. Every request answered before the call is
// there, refused ones too. Dry runs and access reviews are left out.
func (c *Cluster) Writes() ([]Write, error) {
	l := &c.audit
	l.mu.Lock()
	defer l.mu.Unlock()

	// The server logs a request's arrival before it acts, but the outcome only
	// after it answers. So wait for the outcome of all that has arrived by now.
	err := l.readNew()
	arrived := slices.Collect(maps.Keys(l.open))
	poll(10*time.Second, func() bool {
		if err == nil {
			err = l.readNew()
		}
		return err != nil || !slices.ContainsFunc(arrived, func(id string) bool { return l.open[id] })
	})
	if err != nil {
		return nil, fmt.Errorf("read the API server's audit log: %w", err)
	}
	for _, id := range arrived {
		delete(l.open, id) // still unanswered: do not wait for it again
	}
	slices.SortStableFunc(l.writes, func(a, b Write) int { return a.Time.Compare(b.Time) })
	return slices.Clone(l.writes), nil
}

// auditLog follows the API server's audit log.
type auditLog struct {
	path string

	mu     sync.Mutex
	offset int64
	open   map[string]bool // audit IDs of requests with no outcome yet
	writes []Write
}

type auditEvent struct {
	AuditID, Stage, RequestURI, Verb, UserAgent string

	User                          struct{ Username string }
	ObjectRef                     struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus                struct{ Code int }
	RequestObject, ResponseObject json.RawMessage
	RequestReceivedTimestamp      time.Time
}

// abandonOpen forgets the requests that a killed server will never answer.
func (l *auditLog) abandonOpen() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.readNew()
	clear(l.open)
	return err
}

// readNew takes in the whole lines written since the last call.
func (l *auditLog) readNew() error {
	f, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if _, err := f.Seek(l.offset, io.SeekStart); err != nil {
		return err
	}
	lines := bufio.NewReader(f)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return err
		}
		l.offset += int64(len(line))
		l.add(event)
	}
}

func (l *auditLog) add(e auditEvent) {
	if strings.Contains(e.RequestURI, "dryRun=") {
		return
	}
	if e.Stage == "RequestReceived" {
		l.open[e.AuditID] = true
		return
	}
	delete(l.open, e.AuditID)
	l.writes = append(l.writes, Write{
		Time:        e.RequestReceivedTimestamp,
		User:        e.User.Username,
		UserAgent:   e.UserAgent,
		Verb:        e.Verb,
		Resource:    e.ObjectRef.Resource,
		Subresource: e.ObjectRef.Subresource,
		Namespace:   e.ObjectRef.Namespace,
		Name:        e.ObjectRef.Name,
		Code:        e.ResponseStatus.Code,
		Body:        e.RequestObject,
		Stored:      e.ResponseObject,
	})
}
