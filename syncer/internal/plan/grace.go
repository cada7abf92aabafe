package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// busyPercent of Git's maximum must run for a raised maximum to look like an
// incident fix.
const busyPercent = 70

// longestEdit keeps a whole rule or profile out of a message. The plan shows it anyway.
const longestEdit = 200

// BusyMaximum is a maximum that was raised outside Git, and has been seen under load.
// It stays one for as long as it is raised, so that a dip does not revert it.
type BusyMaximum struct {
	Path policy.Path `json:"path"`
	// Held is set while capacity holds it, and Freed is when that last ended.
	Held  bool      `json:"held,omitempty"`
	Freed time.Time `json:"freed,omitzero"`
	// Hovering is set once capacity has held it a second time.
	Hovering bool `json:"hovering,omitempty"`
}

// trackBusyMaximums brings State.BusyMaximums up to date with the differing fields.
func (p proposal) trackBusyMaximums(fields []Field) {
	known := p.Next.BusyMaximums
	p.Next.BusyMaximums = nil
	for _, r := range p.rangesInForce(p.want) {
		raised := slices.ContainsFunc(fields, func(field Field) bool { return field.isDrift() && p.lowersMaximum(field.Path, r) })
		if !raised || p.Input.Settings.Grace == 0 {
			continue
		}
		running, err := p.inUseForGuard(r)
		held, busy := err != nil || p.presses(running, r), BusyMaximum{Path: r.Max}
		if i := slices.IndexFunc(known, func(b BusyMaximum) bool { return b.Path.Equal(r.Max) }); i >= 0 {
			busy = known[i]
		} else if !held && running*100 < busyPercent*p.Input.Kind.Max(p.want, r) {
			continue
		}
		if busy.Held && !held {
			busy.Freed = p.Input.Now
		}
		busy.Held, busy.Hovering = held, busy.Hovering || held && !busy.Freed.IsZero()
		p.Next.BusyMaximums = append(p.Next.BusyMaximums, busy)
	}
}

// withHovering returns the holds whose records stay open. A load that hovers at Git's
// maximum goes back and forth between two, and each turn is not worth a record.
func (p *Plan) withHovering(holds map[string]string) map[string]string {
	if holds[capacity]+holds[inGrace] == "" || !slices.ContainsFunc(p.Next.BusyMaximums, func(busy BusyMaximum) bool { return busy.Hovering }) {
		return holds
	}
	standing := map[string]string{capacity: "", inGrace: ""}
	maps.Copy(standing, holds)
	return standing
}

// holdGrace lets drift that looks like an incident fix stand for a while.
func holdGrace(p proposal, field Field) string {
	kind, drift := p.Input.Kind, p.Next.driftOf(field.Path)
	if !field.isDrift() || drift == nil {
		return ""
	}
	since, where := drift.Since, "outside Git"
	addsHeadroom := p.lowersMinimum(field.Path) || kind.AddsHeadroom != nil && kind.AddsHeadroom(field.Field)
	for _, busy := range p.Next.BusyMaximums {
		if field.Path.Contains(busy.Path) || p.lowersInForce(field.Path, kind.Max) {
			addsHeadroom, where = true, "outside Git, under load"
			since = policy.Latest(since, busy.Freed)
		}
	}
	ends := since.Add(p.Input.Settings.Grace)
	if !addsHeadroom || !p.Input.Now.Before(ends) {
		return ""
	}
	edit := fmt.Sprintf("%s was set to %s", field.Path, policy.Show(field.From))
	if field.From == nil {
		edit = fmt.Sprintf("%s (%s) was removed", field.Path, policy.Show(field.To))
	}
	if len(edit) > longestEdit {
		edit = fmt.Sprintf("%s was changed", field.Path)
	}
	wayOut := "Adopt it or pause to keep it; sync reverts now."
	if p.action == policy.Delete {
		wayOut = "Declare it under the new name or pause to keep it; sync renames now."
	}
	return fmt.Sprintf("%s %s, which looks like an incident fix. It stands until %s. %s", edit, where, policy.ShowTime(ends), wayOut)
}
