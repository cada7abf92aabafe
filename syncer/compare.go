package syncer

import (
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// keepMoves remembers the live schedules that will vanish after their last run,
// for as long as a bound is at what that run set.
func (p *plan) keepMoves(have policy.Spec) {
	// A run may be late, and a read may see the schedule gone before the bound moves.
	const lag = 10 * time.Minute
	var kept []policy.ScheduledBound
	for _, move := range p.live.ScheduledBounds {
		if !move.Ends.IsZero() {
			kept = append(kept, move)
		}
	}
	for _, move := range p.Moves {
		isLive := slices.ContainsFunc(p.live.ScheduledBounds, func(live policy.ScheduledBound) bool { return live.By == move.By })
		if !isLive && move.Over(p.now) && (move.To == p.kind.Get(have, move.Bound) || !move.Over(p.now.Add(-lag))) {
			kept = append(kept, move)
		}
	}
	p.Moves = kept
}

// compare returns the differences with their causes, and moves Synced on for
// every field that has none.
func (p *plan) compare(have, want policy.Spec, moves []policy.ScheduledBound) (fields []Field) {
	base, synced := p.history(), want
	var dropped, doubted []policy.Field
	for _, difference := range p.kind.Diff(have, want) {
		field := Field{Field: difference, Cause: audit.CauseDrift}
		lastInSync := difference.To
		if base != nil {
			lastInSync = p.kind.Get(base, field.Path)
		}
		if hasField(p.kind, p.Doubted, difference) {
			doubted = append(doubted, difference)
		}
		if hasField(p.kind, p.Dropped, difference) {
			dropped, lastInSync = append(dropped, difference), difference.From
		}
		if p.kind.Equal(field.Path, lastInSync, field.From) {
			field.Cause = audit.CauseGit
		}
		synced = p.kind.Set(synced, field.Path, lastInSync)

		i := slices.IndexFunc(moves, func(move policy.ScheduledBound) bool {
			return field.Path.Equal(move.Bound) && move.To != nil && move.To == field.From
		})
		if i < 0 {
			fields = append(fields, field)
		} else if field.Cause == audit.CauseGit {
			p.warnings = append(slices.Clip(p.warnings), fmt.Sprintf("%s stays %s, not %s, because %s sets that value",
				field.Path, policy.Show(field.From), policy.Show(field.To), moves[i].By))
		}
	}
	p.Synced, p.Local, p.Dropped, p.Doubted = synced, p.desired.local, dropped, doubted
	return fields
}
