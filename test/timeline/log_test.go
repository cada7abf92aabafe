package timeline

import (
	"errors"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/memory"
)

// checkLog holds the final log against what became of each write.
func (o *oracle) checkLog() {
	verification, err := o.daemon().disk.Load().Verify(o.t.Context(), "")
	if err != nil || !verification.OK {
		o.failf("a sound log", "%s (%v)", verification.Problem, err)
	}
	outcomes := map[uint64]audit.Outcome{}
	for _, record := range o.records(o.daemon(), audit.Query{Events: []audit.Event{audit.Write}}) {
		outcomes[record.Seq] = record.Outcome
		o.checkAttempt(record)
		o.cover("outcome " + string(record.Outcome))
	}
	for _, w := range o.writes {
		if outcome := outcomes[w.intent.Seq]; !o.mayEndAs(w, outcome) {
			o.failf("a true log", "#%d has the outcome %q, and the cloud's error was %v", w.intent.Seq, outcome, o.requests[w.request].Err)
		}
	}
}

// mayEndAs reports whether an outcome agrees with the reply to a write or, where
// that left it open, with any later read.
func (o *oracle) mayEndAs(w *write, outcome audit.Outcome) bool {
	switch r := &o.requests[w.request]; {
	case o.confirmed(w):
		return outcome == audit.Applied
	case r.Reply != nil && !errors.Is(r.Reply, policy.ErrUnknown) && !w.by.diedBefore(r.Replied):
		return outcome == audit.Failed
	case outcome == audit.Applied:
		return r.Err == nil || o.laterRead(w, w.sent, time.Now())
	case outcome == audit.Failed:
		return r.Err != nil || o.laterRead(w, w.live, time.Now())
	}
	return outcome == audit.Unknown
}

// laterRead reports whether a read between a write and some time has shown the
// fields of that write as some settings have them.
func (o *oracle) laterRead(w *write, s settings, by time.Time) bool {
	fields := w.live.differences(w.sent)
	return slices.ContainsFunc(o.requests[w.request:], func(r memory.Request) bool {
		reads := r.Verb == memory.List && r.Service == memory.ServiceOf(w.ref) || r.Verb == memory.Read && r.Ref == w.ref
		if !reads || !answered(&r, by) {
			return false
		}
		read := settingsIn(r.Before, w.ref)
		if w.action == policy.Delete {
			return (read == nil) == (s == nil)
		}
		return read.only(fields).equal(s.only(fields))
	})
}
