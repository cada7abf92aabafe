package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// Status says whether everything is as Git says, and if not, why and since when.
type Status struct {
	Time time.Time `json:"time"`
	// Daemon is false where the command read the targets itself.
	Daemon bool `json:"daemon"`
	// AuditError says why the log cannot be written, which stops all writes.
	AuditError string `json:"audit_error,omitempty"`
	// AuditDamage says what has been found wrong with the log's file.
	AuditDamage string `json:"audit_damage,omitempty"`
	// Clock tells of the clock's latest jump in this run, which times may span.
	Clock   string         `json:"clock,omitempty"`
	Source  SourceStatus   `json:"source"`
	Targets []TargetStatus `json:"targets"`
}

// SourceStatus is how the reading of Git stands.
type SourceStatus struct {
	Revision string    `json:"revision,omitempty"`
	LastRead time.Time `json:"last_read,omitzero"`
	Error    string    `json:"error,omitempty"`
	// Pinned is as in Pinner.
	Pinned string `json:"pinned,omitempty"`
}

// TrailStatus is how the reading of a target's record of calls stands.
type TrailStatus struct {
	// Name is what the platform calls it.
	Name     string    `json:"name,omitempty"`
	LastRead time.Time `json:"last_read,omitzero"`
	Error    string    `json:"error,omitempty"`
}

// TargetStatus is one target's part of a Status.
type TargetStatus struct {
	Name      string `json:"name"`
	Mode      string `json:"mode"`
	Place     string `json:"place,omitempty"`
	Reachable bool   `json:"reachable"`
	Error     string `json:"error,omitempty"`
	// Revision is the last good one, or empty if there has been none.
	Revision string       `json:"revision"`
	Rejected *Rejection   `json:"rejected,omitempty"`
	LastRead time.Time    `json:"last_read,omitzero"`
	Trail    *TrailStatus `json:"cloudtrail,omitempty"`
	// Counts has every Condition.
	Counts map[Condition]int `json:"counts"`
	// Resources are those that are not in sync, but for those that Error accounts for.
	Resources  []Standing  `json:"resources"`
	Pauses     []Paused    `json:"pauses"`
	Undeclared []policy.ID `json:"undeclared"`
	// Unhealthy are the declared resources that exist, and do not scale as they should.
	Unhealthy []Unhealthy `json:"unhealthy,omitempty"`
	// Uncounted is how many others may be, as what runs under them has yet to be counted.
	Uncounted int `json:"uncounted,omitempty"`
	// Calendar has the windows and freezes that are in force.
	Calendar []Occasion `json:"calendar,omitempty"`
	// Warnings are those that a plan would give, also of resources that are in sync.
	Warnings []string `json:"warnings,omitempty"`
	// SkippedKinds is as in Documents.
	SkippedKinds string `json:"skipped_kinds,omitempty"`
}

// Condition is how a resource stands, in one word.
type Condition string

// The conditions.
const (
	InSync Condition = "in_sync"
	// Differs is a change that is about to be written, or is only observed.
	Differs Condition = "differs"
	OnHold  Condition = "held"
	Failing Condition = "failing"
	Unknown Condition = "unknown"
)

// Conditions lists them all.
var Conditions = []Condition{InSync, Differs, OnHold, Failing, Unknown}

// Standing is a resource that is not in sync.
type Standing struct {
	Change
	State Condition `json:"state"`
	Since time.Time `json:"since,omitzero"`
}

// Paused is a pause that holds now.
type Paused struct {
	ID policy.ID `json:"id"`
	policy.Pause
}

// Status answers from the daemon's latest reconciles. Where none runs, it reads the
// source and the targets first, and writes nothing.
func (s *Syncer) Status(ctx context.Context, selection Selection) (Status, error) {
	status := Status{Daemon: s.isDaemon(), Targets: []TargetStatus{}}
	if !status.Daemon {
		if _, err := s.refresh(ctx); err != nil && ctx.Err() != nil {
			return Status{}, err // the source's status keeps any other error
		}
	}
	pinned := s.latest.Load()
	targets, err := s.selected(selection, pinned)
	if err := cmp.Or(err, checkDeclared(targets, pinned, selection.IDs)); err != nil {
		return Status{}, err
	}
	plannerOf := func(t *target) planner { return planner{target: t, pinned: pinned, mode: plan.Mode{Daemon: true}} }
	if !status.Daemon {
		// Each target's health keeps the error of its read.
		loadEach(ctx, targets, pinned, selection.IDs, true, func(_ int, l loaded) {
			for _, it := range plannerOf(l.target).planAll(ctx, l.refs) {
				it.result.calendar = pinned.targets[l.target.Name].calendar
				l.target.resources.get(it.ref).result.Store(it.result)
			}
			l.target.countAll(ctx, l.refs)
		})
	} else {
		if err := s.options.Store.Err(); err != nil {
			status.AuditError = err.Error()
		}
		if err := s.options.Store.Damage(); err != nil {
			status.AuditDamage = err.Error()
		}
	}
	status.Time, status.Source = s.now(), *s.source.Load()
	if pinner, ok := s.options.Source.(Pinner); ok {
		status.Source.Pinned = pinner.Pinned()
	}
	if step := s.clockStep.Load(); step != nil {
		status.Clock = *step
	}
	for _, t := range targets {
		status.Targets = append(status.Targets, t.status(plannerOf(t), selection.IDs))
	}
	return status, nil
}

func (t *target) status(pl planner, only policy.Filter) TargetStatus {
	d := pl.desired()
	place, connectErr := t.place()
	status := TargetStatus{
		Name: t.Name, Mode: "observe", Place: place.Label, Rejected: d.rejected, Trail: t.trailStatus.Load(),
		Counts: map[Condition]int{}, Resources: []Standing{}, Pauses: []Paused{}, Undeclared: []policy.ID{},
	}
	if t.Enforce {
		status.Mode = "enforce"
	}
	if d.usable {
		status.Revision = d.revision
	}
	if revision := pl.pinned.revision; revision != nil {
		status.SkippedKinds = revision.Targets[t.Name].SkippedKinds
	}
	for _, e := range d.calendar.withKept(t.syncer.now()) {
		if occasion := d.calendar.occasionOf(e, t.syncer.now()); occasion.InForce && d.usable {
			status.Calendar = append(status.Calendar, occasion)
		}
	}
	lastRead, err := t.health()
	status.LastRead, status.Reachable = lastRead, err == nil
	if err != nil {
		status.Error = t.describeFailure(err)
	}
	for _, condition := range Conditions {
		status.Counts[condition] = 0
	}

	for _, ref := range t.refs(d) {
		id := ref.In(t.Name)
		if !only.Selects(id) {
			continue
		}
		res := t.currentResult(pl, ref, status.Reachable)
		if res.pause != nil {
			status.Pauses = append(status.Pauses, Paused{id, *res.pause})
		}
		for _, warning := range res.warnings {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%s: %s", id, warning))
		}
		switch health := t.checkupOf(ref); {
		case res.declared == nil:
		case len(health.reasons) > 0:
			status.Unhealthy = append(status.Unhealthy, Unhealthy{id, health.reasons})
		case health.uncounted:
			status.Uncounted++
		}
		condition := res.condition()
		if condition != InSync || res.declared != nil {
			status.Counts[condition]++
		}
		if condition != InSync && (condition != Unknown || !t.sharesError(res.err)) {
			status.Resources = append(status.Resources, res.standing(id, t.resources.state(ref)))
		}
	}
	if connectErr == nil && d.usable {
		status.Undeclared = t.undeclared(d, only)
	}
	return status
}

// sharesError reports whether the error of a resource's read is that of a whole
// part of the target, and so is told once for all.
func (t *target) sharesError(err error) bool {
	if _, connectErr := t.place(); connectErr != nil || errors.Is(err, policy.ErrNotRead) {
		return true
	}
	return slices.ContainsFunc(t.Provider.Parts(), func(part policy.Part) bool { return errors.Is(err, part.Err) })
}

// describeFailure adds, to the error of a target's health, the parts that fail otherwise.
func (t *target) describeFailure(err error) string {
	if _, connectErr := t.place(); connectErr != nil {
		return err.Error()
	}
	const named = 5
	var failing []string
	for _, part := range t.parts() {
		if part.Err != nil && !errors.Is(part.Err, policy.ErrNotRead) && part.Err.Error() != err.Error() {
			failing = append(failing, part.Name)
		}
	}
	if len(failing) == 0 {
		return err.Error()
	}
	if len(failing) > named {
		failing = append(failing[:named], fmt.Sprintf("%d more", len(failing)-named))
	}
	return fmt.Sprintf("%v (also unreadable: %s)", err, strings.Join(failing, ", "))
}

// currentResult returns that of a resource's last reconcile. If that may be out of
// date it plans from the view, as the next reconcile may be far down the queue.
func (t *target) currentResult(pl planner, ref policy.Ref, allReadable bool) *result {
	var res *result
	r := t.resources.find(ref)
	if r != nil {
		res = r.result.Load()
	}
	outdated := res == nil || res.unread || !res.declared.SameAs(pl.desired().declared[ref]) ||
		res.condition() == InSync && res.version != t.viewVersion(r) ||
		res.calendar != pl.desired().calendar || !res.until.IsZero() && !t.syncer.now().Before(res.until)
	if !outdated && !allReadable {
		_, err := t.get(ref)
		outdated = err != nil
	}
	if outdated {
		res = resultOf(pl.plan(ref), 0)
	}
	// A write counts once its outcome is on record.
	if state := t.resources.state(ref); t.syncer.isDaemon() && state != nil && state.Intent != nil && res.condition() == InSync {
		change := &Change{ID: ref.In(t.Name), Action: state.Intent.Action, Cause: state.Intent.Cause, Fields: []Field{}}
		return (&result{change: change, declared: res.declared, pause: res.pause}).underWay()
	}
	return res
}

func (r *result) standing(id policy.ID, state *plan.State) Standing {
	standing := Standing{Change: Change{ID: id, Fields: []Field{}}, State: r.condition()}
	if r.change != nil {
		standing.Change = *r.change
	}
	if r.isWaiting() {
		standing.Message = cmp.Or(standing.Message, "it waits for "+r.waitsFor)
	}
	if r.err != nil {
		standing.Error = r.err.Error()
	}
	if state != nil {
		standing.Since = state.Differs
	}
	return standing
}

func (t *target) undeclared(d *desired, only policy.Filter) []policy.ID {
	ids := []policy.ID{}
	for _, kind := range t.Platform.Kinds {
		if kind.Fixed {
			continue
		}
		for _, ref := range t.Provider.List(kind.Name) {
			id := ref.In(t.Name)
			if d.declared[ref] != nil || !only.Selects(id) {
				continue
			}
			if live, _ := t.get(ref); t.isUndeclared(live) { // one that cannot be read is listed
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}
