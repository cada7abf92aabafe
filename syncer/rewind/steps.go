package rewind

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// Records tell some things only in their messages, which every release words alike.
const (
	noHistory    = "found so with no history"
	storedAs     = "the server stored "
	changedAgain = "accepted, and changed again"
	staysLive    = "it stays live"
	doesNotExist = "it does not exist"
)

// promptly is how soon a write follows its commit if nothing delays it.
const promptly = 2 * time.Second

// step is what one record tells of a resource.
type step struct {
	seq           uint64
	at            time.Time
	event         audit.Event
	revision      string
	before, after sight
	// declared is whether Git declared it just after, and was whether it did just before.
	declared, was truth
	// ofCommit is set if it shows what a commit did to the resource, and removal if that
	// commit removed it. settles is set if nothing from Git waits after it.
	ofCommit, removal, settles bool
	// generator is the resource that kept this one, if the record names one.
	generator policy.ID
}

// openDrift is a drift with those of its fields that no record has ended.
type openDrift struct {
	at       time.Time
	deletion bool
	fields   []policy.Field
}

// reader turns one resource's records into steps, oldest first.
type reader struct {
	*Resource
	drifts map[uint64]*openDrift
	// superseded are the drifts that an edit has ended, each at the time of that edit.
	superseded []openDrift
	// trimmedUntil is the record up to which a drift stood whose own record has been trimmed.
	trimmedUntil uint64
	// wasAltered is set once the server has stored a write otherwise than it was sent.
	wasAltered bool
}

func newReader(r *Resource, records []audit.Concluded) *reader {
	reader := &reader{Resource: r, drifts: map[uint64]*openDrift{}}
	isTrimmed := func(seq uint64) bool { return len(records) > 0 && seq < records[0].Seq }
	for _, record := range records {
		if record.Event == audit.DriftEnd && isTrimmed(record.Of) {
			reader.trimmedUntil = record.Seq
		}
	}
	if r.state != nil && slices.ContainsFunc(r.state.Drifts, func(drift *plan.OpenDrift) bool { return isTrimmed(drift.Seq) }) {
		reader.trimmedUntil = math.MaxUint64
	}
	return reader
}

func (r *reader) read(record audit.Concluded) {
	s := step{seq: record.Seq, at: record.Time, event: record.Event, revision: record.Revision, declared: yes, was: yes}
	switch {
	case (record.Event == audit.Drift || record.Event == audit.Change) && record.Reason != "":
		r.call(record.Record)
		return
	case record.Event == audit.Drift:
		r.drift(&s, record.Record)
	case record.Event == audit.DriftEnd:
		r.driftEnd(&s, record.Record)
	case record.Event == audit.Write:
		r.write(&s, record)
	case record.Event == audit.Change:
		r.sighted(record.Time, record.Since)
		s.before, s.after = r.sides(record.Action, record.Fields)
		s.declared, s.was, s.generator = no, no, record.Generator
	case record.Event == audit.Hold:
		r.hold(&s, record.Record)
	case record.Event == audit.HoldEnd:
		r.held(period{record.Since, record.Time}, record.Reason)
		return
	case record.Event == audit.Release:
		r.release(&s, record.Record)
	default:
		return
	}
	if s.removal {
		s.declared, s.ofCommit = no, true
		// A deletion that went through was checked against a fresh read.
		if left, found := r.target.lastRevision(record.Time); found && s.after.exists != no {
			r.leftGit(left.at)
		}
	}
	r.steps = append(r.steps, s)
}

// sides returns what a change of some fields tells of the time before it, and after.
func (r *reader) sides(action policy.Action, fields []policy.Field) (before, after sight) {
	switch action {
	case policy.Create:
		after = r.whole(fields)
		return sight{exists: no, whole: after.whole, loose: after.loose}, after
	case policy.Delete:
		return r.whole(policy.Reversed(fields)), sight{exists: no}
	}
	return sight{exists: yes, facts: fromSides(fields, false)}, sight{exists: yes, facts: toSides(fields, false)}
}

func (r *reader) whole(leaves []policy.Field) sight {
	spec, exact := fromLeaves(r.kind.Kind, leaves)
	return sight{exists: yes, whole: spec, loose: !exact || len(leaves) == 0}
}

// sighted notes that someone's change was seen at a time, and made some while before.
func (r *reader) sighted(seen, since time.Time) {
	if since.IsZero() {
		since = r.target.madeAfter(r.kind, r.stepBefore(seen), seen)
	}
	r.doubtFor(period{since, seen}, "The change that was seen at %s may have been made by this time.", policy.ShowTime(seen))
}

// overtaken notes that a write found a change which the daemon had not seen. If that change
// is what Git wants, or the resource has left Git, it gets no other record.
func (r *reader) overtaken(sent, refused time.Time) {
	since := r.target.madeAfter(r.kind, time.Time{}, sent)
	r.doubtFor(period{since, refused}, "The write at %s found a change that may have been made by this time.", policy.ShowTime(sent))
}

// call takes in a record that comes from the platform's trail alone. No read bears it out.
func (r *reader) call(record audit.Record) {
	if record.Event == audit.Drift {
		r.drifts[record.Seq] = nil
	}
	if record.Actor == nil {
		return
	}
	at := record.Actor.Time
	r.doubtFor(period{at, at.Add(time.Second + r.target.lag(r.kind))}, "A call at %s may have changed it until the next poll.", policy.ShowTime(at))
	if record.Event == audit.Change {
		r.calls = append(r.calls, step{at: at, after: sight{facts: toSides(record.Fields, true)}})
	}
}

func (r *reader) drift(s *step, record audit.Record) {
	r.sighted(record.Time, record.Since)
	if record.Action == policy.Delete {
		s.before, s.after = sight{exists: yes, restores: true}, sight{exists: no}
		r.drifts[record.Seq] = &openDrift{at: record.Time, deletion: true}
		return
	}
	s.before, s.after = r.sides(policy.Update, record.Fields)
	// From is the value last in sync. Where the edit superseded one field of a drift, that
	// field had its drifted value until now.
	for _, ended := range r.superseded {
		again := slices.DeleteFunc(slices.Clone(ended.fields), func(field policy.Field) bool { return !touches(record.Fields, field.Path) })
		if ended.at.Equal(record.Time) && len(again) == 1 {
			s.before.facts = append(s.before.facts, toSides(again, false)...)
		}
	}
	r.superseded = nil
	if strings.HasPrefix(record.Message, noHistory) {
		// From is Git's value, which may never have been live.
		s.before.facts, s.was, s.ofCommit, s.settles = s.after.facts, unknown, true, true
		s.before.doubt = fmt.Sprintf("It already differed from Git when it was first compared, at %s, and no record tells since when.", policy.ShowTime(record.Time))
	}
	if record.Seq < r.trimmedUntil {
		s.before.doubt = fmt.Sprintf("It had drifted before %s too, and retention has trimmed the record of how.", policy.ShowTime(record.Time))
	}
	r.endFields(record.Fields)
	r.drifts[record.Seq] = &openDrift{at: record.Time, fields: record.Fields}
}

// endFields takes fields out of the open drifts, as a later record has changed them.
func (r *reader) endFields(changed []policy.Field) {
	for _, drift := range r.drifts {
		if drift != nil {
			drift.fields = slices.DeleteFunc(slices.Clone(drift.fields), func(field policy.Field) bool { return touches(changed, field.Path) })
		}
	}
}

func touches(fields []policy.Field, path policy.Path) bool {
	return slices.ContainsFunc(fields, func(field policy.Field) bool { return field.Path.Contains(path) })
}

func (r *reader) driftEnd(s *step, record audit.Record) {
	drift, kept := r.drifts[record.Of]
	delete(r.drifts, record.Of)
	s.ofCommit, s.removal = record.Reason == audit.Adopted, record.Reason == audit.Released
	byOthers := record.Reason == audit.Undone || record.Reason == audit.Superseded
	switch {
	case kept && drift == nil: // a call's
		return
	case !kept && (byOthers || s.removal):
		s.before.doubt = fmt.Sprintf("It had drifted until %s, and retention has trimmed the record of how.", policy.ShowTime(record.Time))
		return
	case !kept:
		return
	case byOthers:
		r.sighted(record.Time, time.Time{})
	}
	r.unsettled = append(r.unsettled, period{drift.at, record.Time})
	if drift.deletion {
		r.deletionEnd(s, drift, byOthers)
		return
	}
	if record.Reason == audit.Superseded {
		r.superseded = append(r.superseded, openDrift{at: record.Time, fields: drift.fields})
	}
	// Of several fields, any may have gone back earlier, which gets no record. A revert's
	// own record has those that still stood.
	alone := len(drift.fields) == 1 && record.Reason != audit.Reverted
	if alone {
		s.before = sight{exists: yes, facts: toSides(drift.fields, false)}
	}
	switch {
	case record.Reason == audit.Undone && alone && !r.mayHaveChanged(drift.at, record.Time):
		s.after.facts = fromSides(drift.fields, false)
	case byOthers:
		s.after.facts = fromSides(drift.fields, true)
	case !alone:
		s.after.facts = toSides(drift.fields, true)
	}
}

// deletionEnd ends a drift that is a deletion. Its record has no fields, so the settings
// before it are taken to be those with which the resource came back.
func (r *reader) deletionEnd(s *step, drift *openDrift, byOthers bool) {
	if byOthers {
		s.before, s.after = sight{exists: no}, sight{exists: yes, restores: true, loose: true}
	}
	i := slices.IndexFunc(r.steps, func(earlier step) bool { return earlier.before.restores && earlier.at.Equal(drift.at) })
	// What a hold kept from it is part of what it came back with.
	wasHeld := slices.ContainsFunc(r.holds, func(hold period) bool {
		return hold.from.Before(drift.at) && hold.covers(drift.at.Add(-time.Millisecond))
	})
	if r.mayHaveChanged(drift.at.Add(-r.target.catchUp(r.kind)), s.at) || r.underWindows || r.wasAltered || wasHeld {
		r.steps[i].before.doubt = fmt.Sprintf("It was deleted at %s, and its earlier settings are inferred from those with which it came back.", policy.ShowTime(drift.at))
	}
}

func (r *reader) write(s *step, record audit.Concluded) {
	fields := record.Fields
	if r.kind.Entails != nil { // what a write entails is no part of the spec
		fields = slices.DeleteFunc(slices.Clone(fields), func(field policy.Field) bool { return !r.isBound(field.Path) })
	}
	s.before, s.after = r.sides(record.Action, fields)
	s.ofCommit, s.removal = record.Cause == audit.CauseGit || len(record.Commits) > 0 && record.Cause != audit.CauseWindow, record.Action == policy.Delete
	r.underWindows = r.underWindows || len(record.Windows) > 0

	sent := policy.ShowTime(record.Time)
	if record.At.IsZero() || r.state != nil && r.state.Intent != nil && r.state.Intent.Seq == record.Seq {
		r.doubtFor(period{from: record.Time}, "The outcome of the write at %s is not known.", sent)
	} else {
		r.doubtFor(period{record.Time, record.At}, "A write was under way, from %s to %s.", sent, policy.ShowTime(record.At))
		s.at = record.At
	}
	altered, isAltered := strings.CutPrefix(record.Message, storedAs)
	r.wasAltered = r.wasAltered || isAltered
	switch {
	case record.Outcome == audit.Failed:
		s.after = sight{exists: s.before.exists, facts: s.before.facts}
		if record.Action == policy.Create {
			s.before = s.after // what was sent says nothing of what had been there
		}
		if strings.Contains(record.Message, policy.ErrStale.Error()) {
			r.overtaken(record.Time, s.at)
		}
	case record.Outcome == audit.Unknown:
		s.after = sight{facts: fromSides(fields, true), loose: record.Action != policy.Update}
	case isAltered || strings.HasPrefix(record.Message, changedAgain):
		s.after.facts, s.after.loose = toSides(fields, true), record.Action == policy.Create
		s.before.loose = s.after.loose
		fallthrough
	default:
		s.settles = true
		r.endFields(fields)
	}
	if isAltered && record.Action == policy.Update && altersOthers(altered, fields) {
		s.before.doubt = fmt.Sprintf("At %s the server changed a field that was not written, and no record has its earlier value.", sent)
	}
	// A sync reads afresh, and so may be the first to see an edit.
	if s.removal && (record.Caller != "" || !r.isPrompt(record.Time)) {
		s.before.doubt = fmt.Sprintf("Its settings are inferred from those with which it was pruned at %s. Edits after it left Git are not recorded.", sent)
	}
}

// altersOthers reports whether a list of what a server stored names a field that was not sent.
func altersOthers(list string, sent []policy.Field) bool {
	return slices.ContainsFunc(strings.Split(list, "; "), func(item string) bool {
		return !slices.ContainsFunc(sent, func(field policy.Field) bool { return strings.HasPrefix(item, field.Path.String()) })
	})
}

// isPrompt reports whether a deletion came so soon after its commit that nothing can have
// been edited unseen in between.
func (r *reader) isPrompt(at time.Time) bool {
	last, found := r.target.lastRevision(at)
	waited := len(r.steps) > 0 && r.steps[len(r.steps)-1].removal && r.steps[len(r.steps)-1].at.Before(last.at)
	return found && !waited && at.Sub(last.at) < promptly && !r.followsGap(&last)
}

func (r *reader) hold(s *step, record audit.Record) {
	s.removal = record.Action == policy.Delete
	switch record.Action {
	case policy.Create:
		s.before.exists = no
	case policy.Update:
		if len(record.Fields) > 0 {
			s.before = sight{exists: yes, facts: fromSides(record.Fields, false)}
		}
	case policy.Delete:
		s.before.exists = yes
	}
	s.after = s.before
	var drifted []policy.Field
	for _, drift := range r.drifts {
		if drift != nil {
			drifted = append(drifted, drift.fields...)
		}
	}
	s.ofCommit = slices.ContainsFunc(record.Fields, func(field policy.Field) bool { return !touches(drifted, field.Path) })
}

func (r *Resource) held(p period, reason string) {
	r.holds, r.unsettled = append(r.holds, p), append(r.unsettled, p)
	if reason == plan.Contested { // edits get no records under it
		p.from = p.from.Add(-r.target.lag(r.kind))
		r.doubtFor(p, "Something else kept changing it, and from %s each edit was not recorded.", policy.ShowTime(p.from))
	}
}

func (r *reader) release(s *step, record audit.Record) {
	s.removal = true
	switch {
	case strings.HasPrefix(record.Message, staysLive):
		s.before.exists, s.after.exists = yes, yes
	case strings.HasPrefix(record.Message, doesNotExist):
		s.after.exists = no
		if len(r.steps) > 0 && r.steps[len(r.steps)-1].after.exists == yes {
			r.sighted(record.Time, time.Time{})
		}
	}
	s.before.forgets = s.before.exists == unknown
	s.before.doubt = fmt.Sprintf("It left Git at %s, and what was remembered of it went with it.", policy.ShowTime(record.Time))
}
