package plan

import (
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// compare returns the differences with their causes, and records the drift among
// them. A difference is Git's if live still has the value that was last in sync.
// Synced moves on for every field that does not differ.
func (p *Plan) compare(have, want policy.Spec) (fields []Field) {
	kind, history := p.Input.Kind, p.history()
	p.keepLastRuns(have)
	synced := want
	var altered, unconfirmed []policy.Field
	var unproven []policy.Path
	for _, difference := range kind.Diff(have, want) {
		field := Field{Field: difference, Cause: audit.CauseDrift}
		lastInSync := difference.To
		if history != nil {
			lastInSync = kind.Get(history, field.Path)
		}
		windowed := p.bound(field.Path)
		if history == nil && windowed != nil && field.From == windowed.declared {
			lastInSync = field.From // it is as Git says, and only the window is due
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
		field.Committed = !kind.Equal(field.Path, lastInSync, field.To)
		synced = kind.Set(synced, field.Path, lastInSync)

		by, isScheduled := p.scheduledBy(difference)
		isScheduled = isScheduled && !windowed.rulesOutSchedules(field)
		neverLive := history == nil || slices.ContainsFunc(p.Next.NeverLive, field.Path.Equal)
		field.Window = p.windowOf(field)
		switch {
		case windowed.onlyWindowsMove(field) && isScheduled && field.lowers() && !windowed.isLowered():
			// A window that opens or closes takes nothing from what a schedule has set.
			synced, p.explained = kind.Set(synced, field.Path, field.To), append(p.explained, difference)
		case windowed.onlyWindowsMove(field) && (isScheduled || !field.isDrift()), isScheduled && windowed.isBelowFloor(field) && !field.Committed:
			field.Cause = audit.CauseWindow
			fields = append(fields, field)
		case !isScheduled:
			field.NeverLive = neverLive && field.isDrift()
			if field.NeverLive {
				unproven = append(unproven, field.Path)
			}
			fields = append(fields, field)
		case field.Committed, neverLive && p.Input.Mode.Force && !field.lowers():
			field.Cause, field.Committed = audit.CauseGit, true
			fields = append(fields, field)
		case neverLive:
			unproven, p.explained = append(unproven, field.Path), append(p.explained, difference)
			p.warnNeverLive(field, by)
		default:
			p.explained = append(p.explained, difference)
		}
	}
	p.Next.NeverLive = unproven
	// Unreviewed files that ask for nothing new leave Git's history standing.
	p.Next.Local = p.Input.Revision.Local && (p.Next.Local || history == nil || len(kind.Diff(history, synced)) > 0)
	p.Next.Synced = synced
	p.Next.ServerAltered, p.Next.Unconfirmed = altered, unconfirmed
	p.recordDrift(have, fields, history != nil)
	// A window raises what has drifted too. The drift is on record all the same.
	for i, field := range fields {
		if windowed := p.bound(field.Path); windowed.isBelowFloor(field) && windowed.sameCommit && (field.Committed || field.NeverLive) {
			fields[i].Cause = audit.CauseWindow
		}
	}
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

// setAsideUnknown takes the fields of a newer platform out of the live spec, unless
// Git declares them now, or did when they were last in sync.
func (p *Plan) setAsideUnknown(declared policy.Spec) {
	kind, history := p.Input.Kind, p.history()
	if kind.Known == nil {
		return
	}
	// One that came back after we removed it is a default.
	for _, field := range p.Next.ServerAltered {
		if field.To == nil {
			history = kind.Set(history, field.Path, nil)
		}
	}
	var paths []policy.Path
	p.Input.Live.Spec, paths = kind.SetAsideUnknown(p.Input.Live.Spec, declared, history)
	for _, path := range paths {
		p.warn("%s is set live, and is left as it is: scalesync does not know this field, and Git does not declare it", path)
	}
}
