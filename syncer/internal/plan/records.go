package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// recordDrift ends the drifts that are over, and records the fields that have
// newly drifted. Synced must already hold what they drifted from.
func (p *Plan) recordDrift(have policy.Spec, fields []Field, hasHistory bool) {
	kind := p.Input.Kind
	var drifted []policy.Field
	for _, field := range fields {
		if field.isDrift() {
			drifted = append(drifted, field.Field)
		}
	}
	if p.truceIsRecorded() && (len(drifted) == 0 || p.Next.Fight.covers(drifted)) {
		return
	}
	p.Next.endDrifts(func(was policy.Field) string {
		differs := hasPath(drifted, was.Path)
		switch stands := was.Path != nil && kind.Equal(was.Path, kind.Get(have, was.Path), was.To); {
		case stands && (differs || hasPath(p.Next.ServerAltered, was.Path)):
			return ""
		case stands:
			return audit.Adopted
		case differs:
			return audit.Superseded
		}
		return audit.Undone
	})
	drifted = slices.DeleteFunc(drifted, func(field policy.Field) bool { return p.Next.driftOf(field.Path) != nil })
	if len(drifted) == 0 {
		return
	}

	record := audit.Record{Fields: policy.Reversed(drifted)}
	for i, field := range record.Fields {
		record.Fields[i].From = kind.Get(p.Next.Synced, field.Path)
	}
	if !hasHistory {
		// Package rewind knows this case by these words.
		record.Message = "found so with no history, so it may be Git that changed"
	} else if kind.FieldOwners != nil {
		record.Actor, record.Candidates = Attribute(kind.FieldOwners(p.Input.Live, drifted))
	}
	p.openDrift(record)
}

// recordAbsence keeps the records of a declared resource that does not exist,
// which is drift if it once did.
func (p *Plan) recordAbsence(isDrift bool) {
	if p.truceIsRecorded() && p.Next.Fight.covers(nil) {
		return
	}
	p.Next.endDrifts(func(was policy.Field) string {
		if was.Path == nil && isDrift {
			return ""
		}
		return audit.Superseded
	})
	if isDrift && len(p.Next.Drifts) == 0 {
		p.openDrift(audit.Record{Action: policy.Delete})
	}
}

func (p *Plan) openDrift(record audit.Record) {
	opened := &OpenDrift{Since: p.Input.Now, Fields: record.Fields}
	record.Event, record.Revision, record.Since = audit.Drift, p.Input.Revision.ID, p.Input.Live.ChangedAfter
	p.Next.add(record, &opened.Seq)
	p.Next.Drifts = append(slices.Clip(p.Next.Drifts), opened)
	if p.fights() {
		p.Next.Fight = p.Next.Fight.edited(p.Input.Declared.Spec, record.Fields, p.Input.Now)
	}
	if names := namesOf(record.Suspects()); names != "" {
		p.Next.Fight.Rival = names
	}
}

// Attribute returns the one actor that accounts for everything, or else the candidates.
func Attribute(actors []policy.Actor, complete bool) (*policy.Actor, []policy.Actor) {
	if len(actors) == 1 && complete {
		return &actors[0], nil
	}
	return nil, actors
}

func namesOf(actors []policy.Actor) string {
	var names []string
	for _, actor := range actors {
		if !slices.Contains(names, actor.String()) {
			names = append(names, actor.String())
		}
	}
	return strings.Join(names, " or ")
}

// recordPause records the start and the end of a pause.
func (p *Plan) recordPause() {
	live := p.Input.Live
	if live.Partial && live.Pause == nil || live.Ambiguous != "" {
		return // it has not been read
	}
	current := p.Result.Pause
	if recorded := p.Next.Pause; recorded != nil && !recorded.Same(current) {
		switch {
		case current != nil:
			p.Next.endPause("another pause took its place")
		case recorded.Same(live.Pause):
			p.Next.endPause("its time ran out")
		case recorded.Active(p.Input.Now):
			p.Next.endPauseEarly()
		default: // the mark is gone and its time has passed, in either order
			p.Next.endPause("")
		}
	}
	var with policy.ID
	if live.PausedWith != (policy.Ref{}) {
		with = live.PausedWith.In(p.Input.ID.Target())
	}
	switch recorded := p.Next.Pause; {
	case current == nil:
	case recorded == nil:
		until, _ := current.End() // zero if it is unreadable, as it never ends
		p.Next.Pause = &OpenPause{Pause: *current, With: with}
		p.Next.add(audit.Record{Event: audit.Pause, Message: current.Reason, Until: until}, &p.Next.Pause.Seq)
	case recorded.With != with: // an equal mark elsewhere has taken over
		p.Next.Pause = &OpenPause{Seq: recorded.Seq, Pause: *current, With: with}
	}
}

// recordStanding keeps the records of pauses and holds in step with the result.
func (p *Plan) recordStanding() {
	change, mode := p.Result.Change, p.Input.Mode
	switch inSync := change == nil && p.Result.Err == nil; {
	case inSync:
		p.Next.Differs = time.Time{}
	case p.Next.Differs.IsZero():
		p.Next.Differs = p.Input.Now
	}
	p.recordPause()

	for _, hold := range p.Next.Holds {
		if !mode.Daemon && change != nil && change.Writes() && isDaemonOnly(hold.Reason) {
			change.Effects = append(change.Effects, "overrides the daemon's "+hold.Reason+" hold")
		}
	}
	if p.truceIsRecorded() {
		return
	}
	holds := change.holds()
	if p.inTruce() && holds != nil {
		holds[Contested] = p.Next.Fight.message() // also where another guard came first
	}
	p.Next.endHolds(p.withHovering(holds))
	// Where nothing would be written, nothing is held back.
	if !mode.Write {
		return
	}
	for _, reason := range slices.Sorted(maps.Keys(holds)) {
		if !slices.ContainsFunc(p.Next.Holds, func(hold *OpenHold) bool { return hold.Reason == reason }) {
			p.openHold(reason, holds[reason])
		}
	}
}

func (p *Plan) openHold(reason, message string) {
	change := p.Result.Change
	record := audit.Record{Event: audit.Hold, Revision: p.Input.Revision.ID, Action: change.Action, Reason: reason, Message: message}
	for _, field := range change.Fields {
		if field.Hold.Reason == reason {
			record.Fields = append(record.Fields, field.Field)
		}
	}
	opened := &OpenHold{Since: p.Input.Now, Reason: reason}
	p.Next.add(record, &opened.Seq)
	p.Next.Holds = append(slices.Clip(p.Next.Holds), opened)
}
