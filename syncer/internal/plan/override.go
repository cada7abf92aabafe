package plan

import (
	"slices"
	"strings"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// confirms reports whether Git says that exactly this value of a field is meant.
func (p *Plan) confirms(path policy.Path, value any) bool {
	return !p.Input.withoutConfirmations && p.Input.Declared.Confirms(path, value)
}

// confirmsWindow reports the same of a window's value.
func (p *Plan) confirmsWindow(bound *policy.WindowBound) bool {
	return !p.Input.withoutConfirmations && bound.IsConfirmed()
}

// noteOverrides finds the holds that the write passes by force or by confirmation: those
// that a plan without the one or the other would have.
func (p *Plan) noteOverrides(in Input) {
	change := p.Result.Change
	if change == nil || !change.Writes() {
		return
	}
	freer := change
	note := func(how string) {
		stricter := decide(in)
		p.Result.needCountFor(stricter)
		if stricter.Result.Change == nil {
			return
		}
		for _, hold := range stricter.Result.Change.holdsAbsentFrom(freer) {
			// What follows the first sentence is the way out.
			why, _, _ := strings.Cut(hold.Message, ". ")
			change.Overrides = append(change.Overrides, audit.Override{How: how, Held: hold.Reason, Message: strings.TrimSuffix(why, ".")})
		}
		freer = stricter.Result.Change
	}
	if in.Mode.Force {
		in.Mode.Force = false
		note(audit.Forced)
	}
	if in.Declared != nil && (len(in.Declared.Confirmed) > 0 || slices.ContainsFunc(in.Calendar, func(e *policy.Entry) bool { return len(e.Confirmed) > 0 })) {
		in.withoutConfirmations = true
		note(audit.Confirmed)
	}
}

// holdsAbsentFrom returns, once each, the holds of a change on what another leaves free.
func (c *Change) holdsAbsentFrom(freer *Change) (holds []Hold) {
	if c.Action != policy.Update && !c.Writes() && freer.Writes() {
		return []Hold{c.Hold}
	}
	free, _ := freer.Free()
	for _, field := range c.Fields {
		if !field.isFree() && hasPath(free, field.Path) && !slices.Contains(holds, field.Hold) {
			holds = append(holds, field.Hold)
		}
	}
	return holds
}
