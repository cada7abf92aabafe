package syncer

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// noteDrift ends the drifts that are over, and records the fields that have
// newly drifted. It runs after compare, so Synced holds what they drifted from.
func (p *plan) noteDrift(have policy.Spec, fields []Field, noHistory bool) {
	var drifted []policy.Field
	for _, field := range fields {
		if field.Cause == audit.CauseDrift {
			drifted = append(drifted, field.Field)
		}
	}
	p.endDrifts(func(was policy.Field) string {
		differs := hasPath(drifted, was.Path)
		switch stands := was.Path != nil && p.kind.Equal(was.Path, p.kind.Get(have, was.Path), was.To); {
		case stands && (differs || hasPath(p.Dropped, was.Path)):
			return ""
		case stands:
			return audit.Adopted
		case differs:
			return audit.Superseded
		}
		return audit.Undone
	})
	drifted = slices.DeleteFunc(drifted, func(field policy.Field) bool {
		return slices.ContainsFunc(p.Drifts, func(d *drift) bool { return d.covers(field.Path) })
	})
	if len(drifted) == 0 {
		return
	}

	record := audit.Record{Fields: policy.Reversed(drifted)}
	for i, field := range record.Fields {
		record.Fields[i].From = p.kind.Get(p.Synced, field.Path)
	}
	if noHistory {
		record.Message = "found so with no history, so it may be Git that changed"
	}
	if p.kind.FieldOwners != nil && !noHistory {
		record.Actor, record.Candidates = single(p.kind.FieldOwners(p.live, drifted))
	}
	p.openDrift(record)
}

// noteDeletion keeps the records of a declared resource that does not exist,
// which is drift if it once did.
func (p *plan) noteDeletion(isDrift bool) {
	p.endDrifts(func(was policy.Field) string {
		if was.Path == nil && isDrift {
			return ""
		}
		return audit.Superseded
	})
	if isDrift && len(p.Drifts) == 0 {
		p.openDrift(audit.Record{Action: policy.Delete})
	}
}

func (p *plan) openDrift(record audit.Record) {
	opened := &drift{Since: p.now, Fields: record.Fields}
	record.Event, record.Revision, record.Since = audit.Drift, p.desired.revision, p.live.ChangedAfter
	p.add(record, &opened.Seq)
	p.Drifts = append(slices.Clip(p.Drifts), opened)
	if names := namesOf(record.Suspects()); names != "" {
		p.Fight.Rival = names
	}
}

// single returns the one actor that accounts for everything, or else the candidates.
func single(actors []policy.Actor, complete bool) (*policy.Actor, []policy.Actor) {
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

// notePause records the start and the end of a pause.
func (p *plan) notePause() {
	if current := p.paused; p.Pause != nil && !p.Pause.Same(current) {
		switch {
		case current != nil:
			p.endPause("another pause took its place")
		case p.Pause.Same(p.live.Pause):
			p.endPause("its time ran out")
		default:
			p.endPause("")
		}
	}
	if current := p.paused; current != nil && p.Pause == nil {
		until, _ := current.End() // zero if it is unreadable, as it never ends
		p.Pause = &pause{Pause: *current}
		p.add(audit.Record{Event: audit.Pause, Message: current.Reason, Until: until}, &p.Pause.Seq)
	}
}

// noteStanding keeps the records of pauses and holds in step with the verdict.
func (p *plan) noteStanding() {
	switch inSync := p.change == nil && p.err == nil; {
	case inSync:
		p.Differs = time.Time{}
	case p.Differs.IsZero():
		p.Differs = p.now
	}

	p.notePause()

	holds := p.change.Holds()
	for _, h := range p.Holds {
		if !p.mode.daemon && p.change != nil && p.change.Writes() && (h.Reason == "grace" || h.Reason == "contested") {
			p.change.Effects = append(p.change.Effects, "overrides the daemon's "+h.Reason+" hold")
		}
	}
	p.endHolds(holds)
	// Where nothing would be written, nothing is held back.
	if !p.mode.write {
		return
	}
	for _, reason := range slices.Sorted(maps.Keys(holds)) {
		if slices.ContainsFunc(p.Holds, func(h *hold) bool { return h.Reason == reason }) {
			continue
		}
		record := audit.Record{Event: audit.Hold, Revision: p.desired.revision, Action: p.change.Action, Reason: reason, Message: holds[reason]}
		for _, field := range p.change.Fields {
			if field.Held == reason {
				record.Fields = append(record.Fields, field.Field)
			}
		}
		opened := &hold{Since: p.now, Reason: reason}
		p.add(record, &opened.Seq)
		p.Holds = append(slices.Clip(p.Holds), opened)
	}
}
