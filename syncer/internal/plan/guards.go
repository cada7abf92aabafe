package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// proposal is a change as the guards see it.
type proposal struct {
	*Plan
	action policy.Action
	// have is nil for a creation, and want for a deletion that is no rename.
	have, want policy.Spec
	// conflict says what the change would clash with.
	conflict string
}

// guard holds a field by returning a message with the numbers and the way out. A
// creation or a deletion is passed as one field with no path. The deletion in a rename
// is then also passed each field in which the successor differs. A hold that time
// alone ends needs that time in setWake.
type guard struct {
	reason string
	check  func(proposal, Field) string
	// forceable guards give way to sync --force, and daemonOnly ones to any sync.
	forceable, daemonOnly bool
}

// guards are tried in order, and the first to hold a field names the hold.
var guards = []guard{
	{reason: Paused, check: holdPaused},
	{reason: "owner", check: holdOwned},
	{reason: BrokenRule, check: holdRule, forceable: true},
	{reason: Frozen, check: holdFrozen, forceable: true},
	{reason: conflict, check: holdConflict},
	{reason: ServerAltered, check: holdServerAltered, forceable: true},
	{reason: "prune-limit", check: holdMassDeletion, forceable: true},
	{reason: scheduled, check: holdScheduled, forceable: true},
	{reason: capacity, check: holdNeverShed},
	{reason: capacity, check: holdCapacity, forceable: true},
	{reason: capacity, check: holdPinned, forceable: true},
	{reason: capacity, check: holdRestore, forceable: true},
	{reason: capacity, check: holdStall, forceable: true},
	{reason: Contested, check: holdContested, daemonOnly: true},
	{reason: inGrace, check: holdGrace, daemonOnly: true},
}

// Settling is the hold of a resource whose last write has no outcome yet. It is
// no guard's, as nothing is planned meanwhile.
const Settling = "settling"

// Paused is the hold of a resource with an active pause.
const Paused = "paused"

// ServerAltered is the hold of a value that the platform did not store as it was written.
const ServerAltered = "dropped"

// Contested is the hold of a resource that something else keeps changing.
const Contested = "contested"

const (
	conflict  = "conflict"
	scheduled = "scheduled"
	capacity  = "capacity"
	inGrace   = "grace"
)

// HoldReasons lists every reason of a Hold, each once.
func HoldReasons() []string {
	reasons := []string{Settling}
	for _, g := range guards {
		if !slices.Contains(reasons, g.reason) {
			reasons = append(reasons, g.reason)
		}
	}
	return reasons
}

func isDaemonOnly(reason string) bool {
	return slices.ContainsFunc(guards, func(g guard) bool { return g.reason == reason && g.daemonOnly })
}

func (p proposal) hold(field Field) Hold {
	if held := p.Input.heldCommit; held.Reason != "" && !field.isWindow() {
		return held
	}
	for _, g := range guards {
		if mode := p.Input.Mode; g.forceable && mode.Force || g.daemonOnly && !mode.Daemon {
			continue
		}
		if message := g.check(p, field); message != "" {
			return Hold{g.reason, message}
		}
	}
	return Hold{}
}

func holdPaused(p proposal, _ Field) string {
	if p.Result.Pause == nil {
		return ""
	}
	id := p.Input.ID
	if with := p.Input.Live.PausedWith; with != (policy.Ref{}) {
		id = with.In(id.Target())
	}
	return fmt.Sprintf("%s. To end it sooner: scalesync resume %s", p.Result.Pause, id.Quoted())
}

func holdOwned(p proposal, field Field) string {
	live := p.Input.Live
	if ownerOf := p.Input.Kind.OwnerOf; live.Owner == "" && ownerOf != nil && p.want != nil {
		live.Owner = ownerOf(p.want)
	}
	if live.Owner == "" || live.OwnsBounds && !p.setsBound(field.Path) {
		return ""
	}
	return fmt.Sprintf("%s generates this, and would undo any change. Edit it there, and remove or ignore it in Git.", live.Owner)
}

func holdConflict(p proposal, field Field) string {
	return cmp.Or(p.stillUsed(), p.Input.Live.Conflict, p.conflict, p.immutable(), p.breakage(field), p.lostTarget(field))
}

// stillUsed says what a deletion would break, or is "".
func (p proposal) stillUsed() string {
	in := &p.Input
	if p.action != policy.Delete {
		return ""
	}
	var staying []string
	for _, dependent := range in.Live.Dependents {
		if in.Orphan.Leaving[dependent] == "" {
			staying = append(staying, string(dependent.In(in.ID.Target())))
		}
	}
	if len(staying) > 0 {
		return fmt.Sprintf("deleting it would break %s. Delete that first, or declare this again.", strings.Join(staying, " and "))
	}
	return in.Live.OtherUse
}

func (p proposal) immutable() string {
	if p.action != policy.Update || p.Input.Kind.Immutable == nil {
		return ""
	}
	return p.Input.Kind.Immutable(p.have, p.want)
}

// lostTarget says that a field would point a resource which scales something at nothing, or is "".
func (p proposal) lostTarget(field Field) string {
	if live := p.Input.Live; p.action != policy.Update || live.Uncounted || live.Running == 0 || !p.takesOver(field.Field) {
		return ""
	}
	p.Result.CountOf, p.Result.CountGuards = p.want, true
	if p.Input.Count == nil || !p.Input.Count.NoTarget {
		return ""
	}
	return fmt.Sprintf("it would break an autoscaler that works: its new target, %s, does not exist. Create that, or correct it in Git.", p.Input.Kind.ExclusiveKeyOf(p.want))
}

// breakage says how a field would break a resource that works, or is "".
func (p proposal) breakage(field Field) string {
	kind := p.Input.Kind
	if kind.Breakages == nil || p.have == nil || p.want == nil || field.Path == nil || len(kind.Breakages(p.have)) > 0 {
		return ""
	}
	// Its whole top-level field waits: alone, a target's new name could point at nothing.
	for _, breakage := range kind.Breakages(p.want) {
		if field.Path[:1].Contains(breakage.Path) {
			return "it would break an autoscaler that works: " + breakage.Message
		}
	}
	return ""
}

func holdServerAltered(p proposal, field Field) string {
	if p.action != policy.Update || !hasField(p.Input.Kind, p.Next.ServerAltered, field.Field) {
		return ""
	}
	return fmt.Sprintf("scalesync wrote %s, and the server kept %s. Change the declaration, or sync --force once the server supports it.",
		policy.Show(field.To), policy.Show(field.From))
}

func holdMassDeletion(p proposal, _ Field) string {
	if p.Next.PruneHold == nil {
		return ""
	}
	return fmt.Sprintf("this is one of more than %d deletions (prune_limit). Restore the files, or sync --force if they are meant.", p.Next.PruneHold.Limit)
}
