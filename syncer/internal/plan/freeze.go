package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// Frozen is the hold of a change during a freeze.
const Frozen = "frozen"

// StoredWindows are those that a freeze found in Git. They go on opening and closing until
// it ends, whatever is committed. What each resource declared is in its State.
type StoredWindows struct {
	Until   time.Time       `json:"until"`
	Windows policy.Calendar `json:"windows,omitempty"`
	// Freeze is the one that found them. It may leave Git while another goes on from it.
	Freeze *policy.Entry `json:"freeze,omitempty"`
}

// NextChange returns when a window or a freeze next begins or ends, or zero.
func (in *Input) NextChange() time.Time {
	if in.Stored == nil {
		return in.Calendar.NextChange(in.Now)
	}
	return slices.Concat(in.Calendar, in.Stored.Windows).NextChange(in.Now)
}

// admitted returns the windows that no freeze keeps from a bound at a time.
func (in *Input) admitted(declared *policy.Declaration, path policy.Path, at time.Time) policy.Calendar {
	current := in.Calendar.Windows()
	if in.Stored == nil || !at.Before(in.Stored.Until) {
		return current
	}
	confirmed := current.Where(func(window *policy.Entry) bool {
		if in.withoutConfirmations || len(window.Confirmed) == 0 {
			return false
		}
		bound := in.Kind.ApplyWindows(declared, in.Live.Spec, policy.Calendar{window}).Bound(path)
		return bound != nil && bound.IsConfirmed()
	})
	return append(in.Stored.Windows.Where(func(window *policy.Entry) bool { return confirmed.Find(window.Ref) == nil }), confirmed...)
}

func holdFrozen(p proposal, field Field) string {
	in := &p.Input
	freezes := in.Calendar.Freezes(in.Now)
	if freezes == nil {
		return ""
	}
	passes, confirmation := p.passesFreeze(field)
	if passes {
		return ""
	}
	return wordFreeze(freezes, in.Now, confirmation)
}

// passesFreeze reports whether a freeze lets a field pass. If not, it returns the confirmation
// that would, if there is one.
func (p proposal) passesFreeze(field Field) (passes bool, confirmation string) {
	in := &p.Input
	confirmed := func(declared *Declared, within policy.Path) bool {
		return !in.withoutConfirmations && slices.ContainsFunc(declared.Confirmed, func(c policy.Confirmation) bool { return within == nil || within.Contains(c.Path) })
	}
	if p.action == policy.Delete { // a rename passes with its successor
		return in.Orphan.Successor != nil && confirmed(in.Orphan.Successor, nil), ""
	}
	for _, b := range p.windowed {
		if b.value == b.free.value || p.action == policy.Update && !field.Path.Contains(b.mark.Path) {
			continue
		}
		switch {
		case b.declared != b.free.declared:
			return false, policy.ConfirmationOf(b.mark.Path, b.declared).String()
		case b.open != nil:
			return false, fmt.Sprintf("%s to %s", b.open.Confirmation(), b.open.By)
		}
		return false, ""
	}
	if field.isWindow() {
		return true, ""
	}
	if confirmed(in.Declared, field.Path) {
		// One that was there before the drift was meant for a commit, not for this revert.
		drift := p.Next.driftOf(field.Path)
		return drift == nil || field.Committed || field.NeverLive || !in.Declared.ConfirmedAt.Before(drift.Since), ""
	}
	for _, leaf := range in.Kind.Leaves(p.AsDeclared.Spec) {
		if _, isNumber := leaf.To.(float64); field.Path.Contains(leaf.Path) || field.Path == nil && isNumber {
			return false, policy.ConfirmationOf(leaf.Path, leaf.To).String()
		}
	}
	return false, ""
}

// wordFreeze speaks of the freeze that ends last.
func wordFreeze(freezes policy.Calendar, at time.Time, confirmation string) string {
	freeze := slices.MaxFunc(freezes, func(a, b *policy.Entry) int { return a.Period.Next(at).Until.Compare(b.Period.Next(at).Until) })
	reason, ways := "", "remove the freeze, or sync --force."
	if freeze.Reason != "" {
		reason = " (" + freeze.Reason + ")"
	}
	if confirmation != "" {
		ways = fmt.Sprintf("add the annotation %s: %s, %s", policy.ConfirmKey, confirmation, ways)
	}
	return fmt.Sprintf("%s is in force until %s%s. To write this sooner, %s", freeze, policy.ShowTime(freeze.Period.Next(at).Until), reason, ways)
}
