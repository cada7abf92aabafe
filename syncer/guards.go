package syncer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// situation is all that a guard may know.
type situation struct {
	id     policy.ID
	kind   *policy.Kind
	action policy.Action
	live   policy.Live
	want   policy.Spec
	state  *state
	now    time.Time
	// daemon is set unless a person asked for this sync.
	daemon bool
	grace  time.Duration
	// moves are the live and declared schedules that move its bounds.
	moves []policy.ScheduledBound
	// ceiling is the maximum that a creation or a deletion would put in the place
	// of a drifted one, or zero.
	ceiling float64
	// conflict says what the change would clash with.
	conflict string
	// overLimit is set on a deletion when more than pruneLimit are pending.
	overLimit  bool
	pruneLimit int
}

// guard holds a field by returning a message with the numbers and the way out. A
// creation or a deletion is passed as one field with no path.
type guard struct {
	name  string
	check func(situation, Field) string
	// forceable guards give way to sync --force.
	forceable bool
}

// guards are tried in order, and the first to hold a field names the hold.
var guards = []guard{
	{"paused", holdPaused, false},
	{"owner", holdOwned, false},
	{"conflict", holdConflict, false},
	{"dropped", holdDropped, true},
	{"prune-limit", holdMassDeletion, true},
	{"scheduled", holdScheduled, true},
	{"capacity", holdCapacity, true},
	{"contested", holdContested, true},
	{"grace", holdGrace, true},
}

// settling is the hold of a resource whose last write has no outcome yet. It is
// no guard's, as nothing is planned meanwhile.
const settling = "settling"

// HoldReasons lists every value of Held.
func HoldReasons() []string {
	reasons := []string{settling}
	for _, g := range guards {
		reasons = append(reasons, g.name)
	}
	return reasons
}

func (s situation) hold(field Field, force bool) (reason, message string) {
	for _, g := range guards {
		if message := g.check(s, field); message != "" && (!force || !g.forceable) {
			return g.name, message
		}
	}
	return "", ""
}

func (s situation) isBound(field Field) bool {
	return rangeOf(s.kind).Max.Last() != "" && (field.Path.Is(rangeOf(s.kind).Min.Last()) || field.Path.Is(rangeOf(s.kind).Max.Last()))
}

// lowers reports whether the field lowers the named bound.
func lowers(field policy.Field, name string) bool {
	return name != "" && field.Path.Is(name) && policy.Dig[float64](field.From) > policy.Dig[float64](field.To)
}

func clock(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func holdPaused(s situation, _ Field) string {
	if !s.live.Pause.Active(s.now) {
		return ""
	}
	return fmt.Sprintf("%s. To end it sooner: scalesync resume %s", s.live.Pause, s.id.Quoted())
}

func holdOwned(s situation, field Field) string {
	if s.live.Owner == "" || s.live.OwnsBounds && !s.isBound(field) {
		return ""
	}
	return fmt.Sprintf("%s generates this, and would undo our write. Edit it there, and remove or ignore it in Git.", s.live.Owner)
}

func holdConflict(s situation, _ Field) string {
	if s.action == policy.Delete && len(s.live.Dependents) > 0 {
		return fmt.Sprintf("deleting it would break %s. Delete that first, or declare this again.", strings.Join(s.live.Dependents, " and "))
	}
	return s.conflict
}

func holdDropped(s situation, field Field) string {
	if !hasField(s.kind, s.state.Dropped, field.Field) {
		return ""
	}
	return fmt.Sprintf("we wrote %s, and the server kept %s. Change the declaration, or sync --force once the server supports it.",
		policy.Show(field.To), policy.Show(field.From))
}

func holdMassDeletion(s situation, _ Field) string {
	if !s.overLimit {
		return ""
	}
	return fmt.Sprintf("this is one of more than %d deletions (prune_limit). Restore the files, or sync --force if they are meant.", s.pruneLimit)
}

func holdScheduled(s situation, field Field) string {
	for _, move := range slices.Concat(s.moves, s.state.Moves) {
		if field.Cause == audit.CauseDrift && field.Path.Equal(move.Bound) && (!move.Over(s.now) || move.To == field.From) {
			return fmt.Sprintf("%s moves this bound, so %s may be meant. Adopt the change, or sync --force.", move.By, policy.Show(field.From))
		}
	}
	return ""
}

func holdCapacity(s situation, field Field) string {
	running := float64(s.live.Running)
	if s.ceiling > 0 && running > s.ceiling {
		return fmt.Sprintf("%d %s are running, and Git's maximum is %s. It ends when no more than that run. Raise it in Git, or sync --force.",
			s.live.Running, rangeOf(s.kind).Unit, policy.Show(s.ceiling))
	}
	if !lowers(field.Field, rangeOf(s.kind).Max.Last()) || field.Cause != audit.CauseDrift && !hasField(s.kind, s.state.Doubted, field.Field) {
		return ""
	}
	// At the maximum, the load may want more, unless the minimum holds it there.
	most := policy.Dig[float64](field.To)
	if running < most || running == most && bound(s.kind, s.want, rangeOf(s.kind).Min.Last()) >= most {
		return ""
	}
	return fmt.Sprintf("%d %s are running, and Git's maximum is %s. It ends when the load falls. Adopt the change, or sync --force.",
		s.live.Running, rangeOf(s.kind).Unit, policy.Show(most))
}

// bound returns a spec's minimum or maximum, or zero if it has none.
func bound(kind *policy.Kind, spec policy.Spec, name string) float64 {
	return policy.Dig[float64](kind.Get(spec, policy.Path{{Name: name}}))
}

func holdContested(s situation, field Field) string {
	fight := s.state.Fight
	if !s.daemon || field.Cause != audit.CauseDrift || !s.now.Before(fight.Until) {
		return ""
	}
	return fmt.Sprintf("%s undid %d reverts within an hour, so we stand back until %s. Stop it or adopt the change; sync reverts now.",
		cmp.Or(fight.Rival, "something"), revertLimit, clock(fight.Until))
}

func holdGrace(s situation, field Field) string {
	shields := lowers(field.Field, rangeOf(s.kind).Min.Last()) || s.action == policy.Update && s.kind.AddsHeadroom != nil && s.kind.AddsHeadroom(field.Field)
	if !s.daemon || field.Cause != audit.CauseDrift || !shields {
		return ""
	}
	ends := s.state.driftSince(field.Path, s.now).Add(s.grace)
	if !s.now.Before(ends) {
		return ""
	}
	return fmt.Sprintf("%s in place of %s looks like an incident fix, so it stands until %s. Adopt it or pause to keep it; sync reverts now.",
		policy.Show(field.From), policy.Show(field.To), clock(ends))
}

func hasField(kind *policy.Kind, fields []policy.Field, field policy.Field) bool {
	return slices.ContainsFunc(fields, func(other policy.Field) bool { return kind.SameField(other, field) })
}

// driftSince returns when a field's drift was first seen.
func (s *state) driftSince(path policy.Path, now time.Time) time.Time {
	for _, d := range s.Drifts {
		if d.covers(path) {
			return d.Since
		}
	}
	return now
}

// rangeOf returns the first range of a kind, or the zero range.
func rangeOf(kind *policy.Kind) policy.Range {
	return append(kind.RangesOf(policy.Spec{}), policy.Range{})[0]
}
