package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// interim returns a plan that lets windows open and close below what is held, or nil if it
// would write nothing for that.
func (p *Plan) interim(in Input) *Plan {
	if p.Next.Intent != nil || p.Result.Err != nil && (p.Result.Change == nil || in.Declared == nil) {
		return nil
	}
	if in.Declared == nil {
		return p.interimOfOrphan(in)
	}
	// This comes first, also after an error: a closing without the other bounds may be invalid.
	if interim := p.interimOfOtherBounds(in); interim != nil || p.Result.Err != nil {
		return interim
	}
	in.waiting = p.waitingBounds()
	if in.waiting == nil {
		return nil
	}
	return p.ifItWrites(decide(in))
}

// interimOfOtherBounds goes by what is still in force, where a held commit renames a range or
// lets a bound go.
func (p *Plan) interimOfOtherBounds(in Input) *Plan {
	if in.heldCommit.Reason != "" || in.Mode.Force || in.Live.Spec == nil || len(in.Calendar) == 0 {
		return nil
	}
	hold := cmp.Or(p.Result.Change, &Change{}).Hold
	if freezes := in.Calendar.Freezes(in.Now); freezes != nil {
		hold = Hold{Frozen, wordFreeze(freezes, in.Now, "")}
	} else if hold.Reason != BrokenRule {
		return nil
	}
	last, state := p.stillInForce()
	if last == nil {
		return nil
	}
	in.State = new(*cmp.Or(in.State, &State{Place: in.Place}))
	in.State.Synced, in.State.Windows = state.Synced, state.Windows
	return p.interimOf(in, last, hold, fmt.Sprintf("a commit to it is held (%s)", hold.Reason))
}

// ifItWrites returns the interim plan if it has a valid write to make, or else nil.
func (p *Plan) ifItWrites(interim *Plan) *Plan {
	p.Result.needCountFor(interim)
	if interim.Result.Change == nil || interim.Result.Err != nil || !interim.Result.Change.Writes() {
		return nil
	}
	// Each bound has its own windows, so together they may make no valid resource.
	if interim.Result.Change.Action == policy.Create && interim.Input.Kind.Faults(interim.Input.Declared.Spec) != nil {
		return nil
	}
	return interim
}

// waitingBounds returns those that a rule or a freeze keeps from their wanted values, and that
// have another value meanwhile.
func (p *Plan) waitingBounds() (waiting []Field) {
	in, change := &p.Input, cmp.Or(p.Result.Change, &Change{})
	for _, b := range p.windowed {
		if b.free.value == b.value {
			continue
		}
		i := slices.IndexFunc(change.Fields, func(field Field) bool { return field.Path.Equal(b.mark.Path) })
		var field Field
		switch freezes := in.Calendar.Freezes(in.Now); {
		case i >= 0:
			field = change.Fields[i]
			if change.Action == policy.Create {
				field.Hold = change.Hold
			}
		// A window that the freeze keeps opens, although Git no longer asks for it.
		case freezes != nil && b.free.open != nil && !b.mark.Forced && in.Kind.Get(in.Live.Spec, b.mark.Path) == b.value:
			field = Field{Field: policy.Field{Path: b.mark.Path, From: b.free.value, To: b.value}, Cause: audit.CauseWindow, Hold: Hold{Frozen, wordFreeze(freezes, in.Now, "")}}
		}
		if field.Hold.Reason == BrokenRule || field.Hold.Reason == Frozen {
			waiting = append(waiting, field)
		}
	}
	return waiting
}

// interimOfOrphan goes by the last declaration of a resource whose deletion is held.
func (p *Plan) interimOfOrphan(in Input) *Plan {
	change, last := p.Result.Change, in.Orphan.Removal.Last
	if change == nil || change.Hold.Reason == "" || change.Hold.Reason == Settling || last == nil {
		return nil
	}
	return p.interimOf(in, last, change.Hold, fmt.Sprintf("it has left Git, and its deletion is held (%s)", change.Hold.Reason))
}

// interimOf returns the plan in which windows, and nothing else, write from an earlier declaration.
func (p *Plan) interimOf(in Input, last *policy.Declaration, hold Hold, note string) *Plan {
	in.Declared, in.Orphan, in.heldCommit = &Declared{Declaration: last}, Orphan{}, hold
	asDeclared := decide(in)
	interim := p.ifItWrites(cmp.Or(asDeclared.interim(in), asDeclared))
	if interim == nil {
		return nil
	}
	interim.AsDeclared, interim.Next.PruneHold = p.AsDeclared, p.Next.PruneHold
	// What else differs from the last declaration is not going to be written.
	turn := interim.Result.Change
	turn.Fields = slices.DeleteFunc(turn.Fields, func(field Field) bool { return !field.isFree() })
	turn.Cause, turn.Hold, turn.Note = audit.CauseWindow, Hold{}, note
	return interim
}

// keepOwnBounds undoes what a comparison with its successor has done to an orphan's history,
// where windows may yet start from that.
func (p *Plan) keepOwnBounds(history policy.Spec) {
	if kind := p.Input.Kind; p.Input.Orphan.Removal.Last != nil {
		for _, path := range kind.WindowPaths(history) {
			if count, set := kind.Count(history, path); set && !p.Input.Orphan.Successor.Ignores(path) {
				p.Next.Synced = kind.Set(p.Next.Synced, path, count)
			}
		}
	}
}
