package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/scalesync/scalesync/internal/policy"
)

// AuditSource is where an API server's audit events are kept.
type AuditSource interface {
	// Events gives each event since a time as JSON, which is good only until each returns. It
	// may leave out all but some verbs on some resources, and may give older ones, or one twice.
	Events(ctx context.Context, since time.Time, verbs, resources []string, each func(event []byte)) error
	// The rest is as in policy.WriteLog.
	Begins() time.Time
	Reach() (delay, history time.Duration)
	Probe(ctx context.Context) policy.Finding
	Close()
}

var writeVerbs = []string{"create", "update", "patch", "delete", "deletecollection"}

// auditLog turns audit events into calls.
type auditLog struct {
	AuditSource
	provider *provider
	// self is the identity of our own writes, or "" while the server has not told it.
	self string
	// given holds the recent events that Scan has given.
	given map[eventKey]bool
	// versions holds what the last event with a response showed of each object.
	versions map[policy.Ref]version
}

// eventKey has the time too, as a client may choose its request's ID.
type eventKey struct {
	id       string
	received time.Time
}

// NewWithAuditLog is New, with the log of the cluster's writes. That may be scanned once the
// provider has connected.
func NewWithAuditLog(options Options, source AuditSource) (policy.Provider, policy.WriteLog) {
	p := New(options).(*provider)
	return p, &auditLog{AuditSource: source, provider: p, given: map[eventKey]bool{}, versions: map[policy.Ref]version{}}
}

// Scan implements policy.WriteLog.
func (l *auditLog) Scan(ctx context.Context, since time.Time, each func(policy.Call)) error {
	if l.self == "" {
		l.self = l.provider.client.Load().whoAmI(ctx)
	}
	var plurals []string
	for _, r := range apiResources {
		if l.provider.options.serves(r) {
			plurals = append(plurals, r.plural)
		}
	}
	maps.DeleteFunc(l.given, func(key eventKey, _ bool) bool { return key.received.Before(since) })
	return l.Events(ctx, since, writeVerbs, plurals, func(line []byte) {
		// Most of a log is about other things, and is not worth decoding.
		if !slices.ContainsFunc(plurals, func(plural string) bool { return bytes.Contains(line, []byte(plural)) }) {
			return
		}
		e, r := l.decode(line)
		if r == nil || e.RequestReceivedTimestamp.Before(since) || !l.isNew(e) {
			return
		}
		// One event that we cannot read must not stop the rest, and its error may quote a secret.
		_ = policy.Recover(func() error {
			for _, call := range l.callsOf(r, e) {
				each(call)
			}
			return nil
		})
	})
}

var eventStart = []byte(`{"kind":"Event","apiVersion":"audit.k8s.io/`)

// decode returns an event with its resource, which is nil unless it tells of a write that counts.
func (l *auditLog) decode(line []byte) (e auditEvent, r *apiResource) {
	if json.Unmarshal(line, &e) != nil {
		// A server that was killed leaves half a line, and the next one writes on from there.
		i := bytes.LastIndex(line, eventStart)
		e = (auditEvent{})
		if i <= 0 || json.Unmarshal(line[i:], &e) != nil {
			return e, nil
		}
	}
	i := slices.IndexFunc(apiResources, func(r *apiResource) bool {
		return r.plural == e.ObjectRef.Resource && r.version.Group == e.ObjectRef.APIGroup
	})
	if i < 0 || !l.provider.options.serves(apiResources[i]) || !e.wasStored() {
		return e, nil
	}
	if _, err := l.provider.options.Locate(e.ref(apiResources[i])); err != nil {
		return e, nil
	}
	return e, apiResources[i]
}

// isNew remembers only the events that are recent enough to be asked for again.
func (l *auditLog) isNew(e auditEvent) bool {
	key := eventKey{e.AuditID, e.RequestReceivedTimestamp.UTC()}
	if l.given[key] {
		return false
	}
	if delay, _ := l.Reach(); time.Since(key.received) < 2*delay {
		l.given[key] = true
	}
	return true
}

// anyone stands for our identity on a server that does not tell it, as before 1.28.
const anyone = "*"

// whoAmI returns "" if it is worth asking again.
func (c *client) whoAmI(ctx context.Context) string {
	body := jsonBody(policy.Spec{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"})
	var review struct{ Status struct{ UserInfo auditUser } }
	err := receiveJSON(ctx, c.rest.Post().AbsPath("/apis/authentication.k8s.io/v1/selfsubjectreviews").Body(body), &review)
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return anyone
	} else if err != nil {
		return ""
	}
	return review.Status.UserInfo.identity()
}

// callsOf returns what an event did to resources of a kind.
func (l *auditLog) callsOf(r *apiResource, e auditEvent) (calls []policy.Call) {
	switch ref := e.ref(r); e.Verb {
	case "deletecollection":
		calls = e.collectionDeletions(ref)
	case "delete":
		calls = []policy.Call{{Ref: ref}}
	default:
		if call, matters := l.writeOf(r, e); matters {
			calls = []policy.Call{call}
		}
	}
	actor := e.actor()
	likeOurs := e.UserAgent == fieldManager && actor.Via == fieldManager
	isUs := l.self == "" || l.self == anyone || l.self == cmp.Or(e.ImpersonatedUser, &e.User).identity()
	for i := range calls {
		call := &calls[i]
		call.Actor, call.Takes = actor, max(e.StageTimestamp.Sub(actor.Time), 0)
		call.LikeOurs, call.Self = likeOurs, likeOurs && isUs
		call.Creates = e.Verb == "create" || e.ResponseStatus.Code == http.StatusCreated
		if call.Spec == nil && call.Ref.Name != "" {
			call.Mark = &policy.Mark{Clears: true, Restated: true} // a pause goes with its object
			delete(l.versions, call.Ref)
		}
	}
	return calls
}
