package plan

import (
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// scheduleLag allows for a schedule that runs late, and for a read that sees it
// gone before it sees the bound move.
const scheduleLag = 10 * time.Minute

// compare returns the differences with their causes, and records the drift among
// them. A difference is Git's if live still has the value that was last in sync.
// Synced moves on for every field that does not differ.
func (p *Plan) compare(have, want policy.Spec) (fields []Field) {
	kind, history := p.Input.Kind, p.history()
	p.keepLastRuns(have)
	synced := want
	var altered, unconfirmed []policy.Field
	for _, difference := range kind.Diff(have, want) {
		field := Field{Field: difference, Cause: audit.CauseDrift}
		lastInSync := difference.To
		if history != nil {
			lastInSync = kind.Get(history, field.Path)
		}
		if hasField(kind, p.Next.Unconfirmed, difference) {
			unconfirmed = append(unconfirmed, difference)
		}
		if hasField(kind, p.Next.ServerAltered, difference) {
			altered, lastInSync = append(altered, difference), difference.From
		}
		if kind.Equal(field.Path, lastInSync, field.From) {
			field.Cause = audit.CauseGit
		}
		synced = kind.Set(synced, field.Path, lastInSync)

		if by, scheduled := p.scheduledBy(difference); !scheduled {
			fields = append(fields, field)
		} else if field.Cause == audit.CauseGit {
			p.warn("%s stays %s, not %s, because %s sets that value", field.Path, policy.Show(field.From), policy.Show(field.To), by)
		}
	}
	p.Next.Synced, p.Next.Local = synced, p.Input.Revision.Local
	p.Next.ServerAltered, p.Next.Unconfirmed = altered, unconfirmed
	p.recordDrift(have, fields, history != nil)
	return fields
}

// history returns the values that were last in sync, or nil. Those from unreviewed
// files say nothing of what Git has changed.
func (p *Plan) history() policy.Spec {
	if p.Next.Local && !p.Input.Revision.Local {
		return nil
	}
	return p.Next.Synced
}

// scheduledBounds returns what live and declared schedules do to the bounds.
func (p *Plan) scheduledBounds() []policy.ScheduledBound {
	return slices.Concat(p.Input.Live.ScheduledBounds, p.Input.ScheduledBounds)
}

// scheduledBy returns a schedule that sets the field to its live value.
func (p *Plan) scheduledBy(field policy.Field) (by policy.Ref, found bool) {
	for _, bound := range p.scheduledBounds() {
		if field.Path.Equal(bound.Bound) && bound.To != nil && bound.To == field.From {
			return bound.By, true
		}
	}
	return policy.Ref{}, false
}

// keepLastRuns remembers the live schedules that will vanish after their last run,
// for as long as a bound is at what that run set.
func (p *Plan) keepLastRuns(have policy.Spec) {
	live, now := p.Input.Live.ScheduledBounds, p.Input.Now
	var kept []policy.ScheduledBound
	for _, bound := range live {
		if !bound.Ends.IsZero() {
			kept = append(kept, bound)
		}
	}
	for _, run := range p.Next.LastRuns {
		isLive := slices.ContainsFunc(live, func(bound policy.ScheduledBound) bool { return bound.By == run.By })
		stands := run.To == p.Input.Kind.Get(have, run.Bound) || !run.Over(now.Add(-scheduleLag))
		if !isLive && run.Over(now) && stands {
			kept = append(kept, run)
		}
	}
	p.Next.LastRuns = kept
}
