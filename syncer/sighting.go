package syncer

import (
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

const (
	// instant is how far apart a call and an onset may be, and still coincide.
	instant = 100 * time.Millisecond
	// nearby is how far from an onset a call is suspected for its time alone.
	nearby = 2 * time.Second
)

// sighting is a record of a change, a pause or a resume, for which a log may name the actor.
type sighting struct {
	// record is as it was first read, so its Actor is a tool at most, unless closed is set:
	// an earlier run has then attributed it.
	record audit.Record
	closed bool
	kind   *policy.Kind
	// onsets is nil where the change was not seen to happen. It was then made after notBefore,
	// and isCovered says whether the log has been read from there on.
	onsets    []onset
	notBefore time.Time
	isCovered bool
	// pauseEnd is when the pause that a resume ends would have run out.
	pauseEnd time.Time

	// suspects have been recorded, and isPartial is set if any explains only a part.
	suspects  []policy.Actor
	isPartial bool
}

// closeness ranks how well the time of a call fits a sighting. Less is better.
type closeness int

const (
	coincident closeness = iota
	plausible
	// belated is just after the record, which only a difference of the clocks explains.
	belated
	unrelated
)

// match is how a call relates to a sighting.
type match struct {
	closeness closeness
	// whole is set if the call accounts for all of it.
	whole bool
	// unwatched is set if the time rests on no onset.
	unwatched bool
}

func (s *sighting) isAboutPause() bool {
	return s.record.Event == audit.Pause || s.record.Event == audit.Resume
}

// match compares a call with the sighting, in value, in time and by its tool.
func (s *sighting) match(call policy.Call) match {
	fit, deliberate := s.fitSpec, s.isAimedAt(call)
	if s.isAboutPause() {
		fit, deliberate = s.fitMark, call.Mark != nil && call.Mark.IsDeliberate()
	}
	fits, whole := fit(call)
	// managedFields has the tool that set the fields. In a list that is owned whole, a later
	// write takes its place, which only a watch rules out.
	if tool := s.record.Actor; !deliberate && tool != nil && tool.Tool && !isTool(call, *tool) {
		fits, whole = fits && s.onsets == nil, false
	}
	if !fits {
		return match{closeness: unrelated}
	}
	m := s.matchTime(call, deliberate)
	m.whole = m.whole && whole
	return m
}

// isAimedAt reports whether a call is known to have been about the very fields that were seen.
// One that sends a whole object or list may well have left them as they were.
func (s *sighting) isAimedAt(call policy.Call) bool {
	if call.Opaque || call.Restated {
		return false
	}
	return call.Spec == nil || slices.ContainsFunc(s.record.Fields, func(field policy.Field) bool { return slices.ContainsFunc(call.Touched, field.Path.Contains) })
}

// isTool allows for a call that names kubectl, where managedFields has kubectl-edit.
func isTool(call policy.Call, tool policy.Actor) bool {
	return strings.HasPrefix(tool.Name, call.Actor.Via)
}

func (s *sighting) matchTime(call policy.Call, deliberate bool) match {
	began, ended, slack, margin := call.Actor.Time, call.Actor.Time.Add(call.Takes), nearby, instant
	if began.Nanosecond() == 0 { // it was cut down to the second
		ended = ended.Add(time.Second)
	}
	if deliberate {
		slack, margin = skew, skew
	} else if !call.OnlyMarks && len(s.onsets) == 1 && s.onsets[0].after.Before(s.onsets[0].seen) {
		slack = instant // the time between two polls is wide enough, and edits are common around a pause
	}
	// A cloud may show a tag long after its call, so one that sets or clears a pause needs no onset.
	if s.onsets != nil && (!deliberate || !s.isAboutPause() || call.Mark.Until == nil && !call.Mark.Clears) {
		var gaps []time.Duration
		// A call from after the change is its cause only if the clocks differ. Unless it was
		// aimed at the change, it may as well be a bystander's, with the real call lost.
		mayBeCause := deliberate
		for _, o := range s.onsets {
			gaps, mayBeCause = append(gaps, max(began.Sub(o.seen), o.after.Sub(ended))), mayBeCause || began.Sub(o.seen) <= instant
		}
		switch nearest := slices.Min(gaps); {
		case nearest <= instant:
			return match{closeness: coincident, whole: slices.Max(gaps) <= instant}
		case nearest <= slack:
			return match{closeness: plausible, whole: mayBeCause && slices.Max(gaps) <= slack}
		}
		return match{closeness: unrelated}
	}
	switch late := began.Sub(s.record.Time); {
	case ended.Before(s.notBefore.Add(-margin)):
	case late <= instant:
		return match{closeness: plausible, whole: deliberate || s.isCovered, unwatched: true}
	case late <= skew && deliberate:
		return match{closeness: belated, whole: true, unwatched: true}
	}
	return match{closeness: unrelated}
}

// fitSpec reports whether a call may have set any of what was seen, and all of it.
func (s *sighting) fitSpec(call policy.Call) (fits, whole bool) {
	record := s.record
	switch {
	case record.Action == policy.Delete || call.Spec == nil:
		fits = record.Action == policy.Delete && call.Spec == nil
		return fits, fits
	case record.Action == policy.Create:
		return call.Creates, call.Creates
	case call.Creates && s.onsets != nil && !slices.ContainsFunc(s.onsets, func(o onset) bool { return o.action == policy.Create }):
		return false, false
	case call.Opaque && record.Event == audit.Drift && record.Message != "":
		return false, false // found with no history, so it may be Git that changed
	}
	whole = true
	for _, field := range record.Fields {
		set := call.Touches(field.Path) && (call.Opaque || s.kind.Equal(field.Path, s.kind.Get(call.Spec, field.Path), field.To))
		fits, whole = fits || set, whole && set
	}
	return fits, whole
}

// fitMark is fitSpec for a pause or a resume.
func (s *sighting) fitMark(call policy.Call) (fits, whole bool) {
	mark := call.Mark
	if mark == nil {
		return false, false
	}
	switch sameReason := mark.Reason == nil || *mark.Reason == s.record.Message; {
	case s.record.Event == audit.Resume:
		fits = mark.Clears || !mark.IsKnown()
		// To clear the mark of a pause that has run out resumes nothing.
		if !s.pauseEnd.IsZero() && s.pauseEnd.Before(s.record.Time) {
			fits = fits && mark.IsDeliberate() && call.Actor.Time.Before(s.pauseEnd)
		}
		return fits, fits
	case mark.Clears, mark.Until == nil && !sameReason:
		return false, false
	case mark.Until != nil:
		until, _ := (&policy.Pause{Until: *mark.Until}).End() // zero if it is unreadable, as in the record
		// The reason may have been changed by another call before the pause was seen.
		fits = policy.ClampTime(until).Truncate(time.Millisecond).Equal(s.record.Until) && (sameReason || call.Actor.Time.Before(s.record.Time))
		return fits, fits && sameReason
	}
	// A new reason alone makes a new record, but only a watch shows that nothing else was new.
	return true, mark.Reason == nil || s.onsets != nil
}

// suspect adds a call's actor, and reports whether that is news. Past the second call, only
// other names are, so that a busy controller does not fill the record.
func (s *sighting) suspect(call policy.Call, whole bool) bool {
	actor := call.Actor
	if tool := s.record.Actor; tool != nil && tool.Tool && isTool(call, *tool) {
		actor.Via = tool.Name
	}
	if slices.ContainsFunc(s.suspects, func(known policy.Actor) bool {
		return isSameCall(known, actor) || len(s.suspects) > 1 && known.String() == actor.String()
	}) {
		return false
	}
	s.suspects, s.isPartial = append(slices.Clip(s.suspects), actor), s.isPartial || !whole
	return true
}

// lateRecord returns the record that gives the sighting its suspects.
func (s *sighting) lateRecord() audit.Record {
	late := audit.Record{Event: audit.LateActor, ID: s.record.ID, Of: s.record.Seq, Action: s.record.Action, Fields: s.record.Fields}
	if s.isAboutPause() {
		late.Reason = string(s.record.Event)
	}
	late.Actor, late.Candidates = plan.Attribute(s.suspects, !s.isPartial)
	return late
}

// isSameCall compares the times too, as a Kubernetes client may choose its request's ID.
func isSameCall(a, b policy.Actor) bool { return a.Evidence == b.Evidence && a.Time.Equal(b.Time) }
