package syncer

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// PreviewRequest asks what a daemon that is at a base will do once it gets the source's revision.
type PreviewRequest struct {
	Selection
	Past Past
	// Offline has the base stand in for what is live too. No target is contacted.
	Offline bool
}

// Preview is the plan for a pull request. Its Result has only what the merge brings about.
type Preview struct {
	Result
	Base    string `json:"base"`
	Offline bool   `json:"offline"`
	// Released are the resources that leave Git and stay live, and ReleaseReasons says why.
	Released       []policy.ID          `json:"released"`
	ReleaseReasons map[policy.ID]string `json:"release_reasons"`
	// NoWrite are the resources whose declarations change, and that need no write for it.
	NoWrite []policy.ID `json:"no_write"`
	// Unmanaged names the changed autoscalers of kinds that are not managed.
	Unmanaged []string `json:"unmanaged"`
	// Calendar has the windows and freezes that the merge changes.
	Calendar []AgendaEntry `json:"calendar"`
	// Notes name the prefixes that it adds for targets which these settings lack.
	Notes []string `json:"notes"`
	// Unrelated are the differences that are there with or without the merge.
	Unrelated         []Change `json:"unrelated"`
	UnrelatedWarnings []string `json:"unrelated_warnings"`
}

// NewPreview returns one with nothing in it.
func NewPreview() Preview {
	return Preview{
		Result: newResult(), Released: []policy.ID{}, ReleaseReasons: map[policy.ID]string{}, NoWrite: []policy.ID{},
		Unmanaged: []string{}, Calendar: []AgendaEntry{}, Notes: []string{}, Unrelated: []Change{}, UnrelatedWarnings: []string{},
	}
}

// Preview plans as the daemon would. It is for a new syncer with no store and no history.
func (s *Syncer) Preview(ctx context.Context, request PreviewRequest) Preview {
	preview := NewPreview()
	preview.Base, preview.Offline, preview.At = request.Past.Base.ID, request.Offline, s.options.At
	if err := s.preview(ctx, request, &preview); err != nil {
		preview.Errors = append(preview.Errors, err.Error())
	}
	return preview
}

func (s *Syncer) preview(ctx context.Context, request PreviewRequest, preview *Preview) error {
	merged, err := s.options.Source.Read(ctx)
	if err != nil {
		return err
	}
	preview.Revision = merged.ID
	if _, err := s.selected(request.Selection, s.latest.Load()); err != nil {
		return err
	}
	past := request.Past.withLastGood()
	for _, t := range s.targets {
		if request.Reaches(t.Name) {
			before, after := past.Base.Targets[t.Name], merged.Targets[t.Name]
			before.Warnings, after.Warnings = s.warningsOf(before), s.warningsOf(after)
			preview.addProblems(t.Name, request.Past, before, after)
		}
	}
	if len(preview.Errors) > 0 {
		return nil
	}
	if request.Offline {
		s.goOffline(past.Base)
	}
	baselines, err := s.assumePast(ctx, past, merged, request.Selection)
	if err != nil {
		return err
	}
	agendaBefore, _ := s.agendaOf(s.latest.Load(), request.Selection, 0)
	if err := s.acceptRevision(ctx, merged); err != nil {
		return err
	}
	agenda, _ := s.agendaOf(s.latest.Load(), request.Selection, 0) // each resource's plan has the warnings
	preview.Calendar = changedEntries(agendaBefore, agenda)
	targets := slices.DeleteFunc(slices.Clone(s.targets), func(t *target) bool { return baselines[t] == nil })
	if err := checkDeclared(targets, s.latest.Load(), request.IDs); err != nil {
		return err
	}
	for _, t := range targets {
		if rejected := t.desired().rejected; rejected != nil {
			preview.Errors = appendNew(preview.Errors, rejected.Faults...)
		} else {
			preview.addTarget(ctx, t, baselines[t], request)
		}
	}
	return nil
}

// addProblems takes in the faults and warnings of a target's files.
func (p *Preview) addProblems(target string, past Past, lastGood, merged Documents) {
	p.Errors = appendNew(p.Errors, describe(merged.Faults)...)
	if len(past.Base.Targets[target].Faults) > 0 && len(lastGood.Declarations) == 0 && past.Shallow {
		p.Warnings = append(p.Warnings, target+": its files are missing or invalid at the base, and the checkout is too shallow to show what the daemon "+
			"uses, so deletions cannot be seen; run: git fetch --unshallow")
	}
	for _, note := range merged.Notes {
		if !slices.ContainsFunc(lastGood.Notes, func(old policy.Problem) bool { return old.Message == note.Message }) {
			p.Notes = appendNew(p.Notes, note.String())
		}
	}
	// Lines move when others are added.
	old := map[[2]string]bool{}
	for _, warning := range lastGood.Warnings {
		old[[2]string{warning.File, warning.Message}] = true
	}
	var fresh, known []policy.Problem
	for _, warning := range merged.Warnings {
		if old[[2]string{warning.File, warning.Message}] {
			known = append(known, warning)
		} else {
			fresh = append(fresh, warning)
		}
	}
	p.Warnings, p.UnrelatedWarnings = appendNew(p.Warnings, describe(fresh)...), appendNew(p.UnrelatedWarnings, describe(known)...)
}

func (p *Preview) addTarget(ctx context.Context, t *target, atBase *baseline, request PreviewRequest) {
	pl := t.asDaemon()
	refs := t.selectRefs(request.IDs, t.refs(t.desired()))
	for _, ref := range refs {
		if atBase.results[ref] == nil {
			t.assumePredecessor(ctx, request.Past, ref)
		}
	}
	var caused, unrelated []*item
	for _, it := range pl.planAll(ctx, refs) {
		id, kind, before, after := it.ref.In(t.Name), t.Platform.Kind(it.ref.Kind), atBase.results[it.ref], it.result
		if before == nil {
			before = &result{}
		}
		// The removal of a predecessor bears on its successor as an edit does.
		edited := !before.declared.MeansSame(kind, after.declared) || before.declared != nil &&
			(!reflect.DeepEqual(before.declared.Confirmed, after.declared.Confirmed) || before.declared.Predecessor != after.declared.Predecessor)
		if request.Offline {
			after = wordOffline(kind, before, after)
		}
		ours, theirs := split(before, after, edited)
		if ours.change != nil {
			ours.warnings = append(ours.warnings, doubtsOf(ours.change, request.Past.Shallow)...)
			ours.change.Effects = slices.Concat(ours.change.Effects, t.reusedConfirmations(ours.change, after.declared, request.Past.Base))
		}
		switch {
		case after.released != "":
			p.Released, p.ReleaseReasons[id] = append(p.Released, id), after.released
		case edited && after.declared != nil && after.err == nil && ours.change == nil:
			p.NoWrite = append(p.NoWrite, id)
		}
		if theirs.change != nil || theirs.err != nil {
			ours.declared = nil // so that it does not count as in sync
		}
		caused, unrelated = append(caused, &item{ref: it.ref, result: ours}), append(unrelated, &item{ref: it.ref, result: theirs})
	}

	part, rest := loaded{target: t, err: atBase.err}.report(pl, caused, false), loaded{target: t}.report(pl, unrelated, false)
	part.Targets[0].History = true
	if !t.Enforce && !t.Implicit && len(part.Changes) > 0 {
		part.Targets[0].Caveat = fmt.Sprintf("%s is in observe mode, so its daemon only records these changes. They are written by sync, or once it enforces.", t.Name)
	}
	p.add(part)
	p.Unrelated, p.UnrelatedWarnings = append(p.Unrelated, rest.Changes...), slices.Concat(p.UnrelatedWarnings, rest.Warnings, rest.Errors, t.idleRules(t.desired()))
}

// doubtsOf warns of each field that a merge changes on top of drift. Git does not show when
// that began, what ran then, or which earlier commits it has kept from being applied.
func doubtsOf(change *Change, shallow bool) (warnings []string) {
	remedy := "scalesync status on its host shows how it stands"
	if shallow {
		remedy = "git fetch --unshallow may show that a commit is held"
	}
	if change.Action == policy.Create && change.Cause == audit.CauseDrift {
		return []string{"the base declares it, and it does not exist, so the daemon may be holding its creation; " + remedy}
	}
	for _, field := range change.Fields {
		if change.Action == policy.Update && field.Cause == audit.CauseDrift {
			warnings = append(warnings, fmt.Sprintf("the live %s is %s, which is not the base's, so the daemon may hold or write it otherwise than planned; %s",
				field.Path, policy.Show(field.From), remedy))
		}
	}
	return warnings
}

// reusedConfirmations names those that a write may rest on, and that the base has already.
// The pull request's diff does not show them, so nobody may have meant them for it.
func (t *target) reusedConfirmations(change *Change, declared *plan.Declared, base *Revision) (lines []string) {
	if declared == nil || !slices.ContainsFunc(change.Overrides, func(o audit.Override) bool { return o.How == audit.Confirmed }) {
		return nil
	}
	var had []policy.Confirmation
	inItsPlace := t.inPlaceOf(declared)
	for _, former := range base.Targets[t.Name].Declarations {
		if inItsPlace(former) {
			had = slices.Concat(had, former.Confirmed, former.StaleConfirmed)
		}
	}
	for _, entry := range declared.Confirmed {
		written := slices.ContainsFunc(change.Fields, func(field Field) bool { return field.Held == "" && field.Path.Contains(entry.Path) })
		if written && slices.ContainsFunc(had, func(old policy.Confirmation) bool { return old.Path.Equal(entry.Path) && old.Value == entry.Value }) {
			lines = append(lines, fmt.Sprintf("reuses the confirmation %s, which was already in the base and is not added by this pull request; check that it is meant again", entry))
		}
	}
	return lines
}

// split divides how a resource stands after a merge into what the merge brings about, and
// what stood so before. edited is set if its declaration changes.
func split(before, after *result, edited bool) (ours, theirs *result) {
	ours, theirs = &result{declared: after.declared}, &result{}
	for _, warning := range after.warnings {
		if !edited && slices.Contains(before.warnings, warning) {
			theirs.warnings = append(theirs.warnings, warning)
		} else {
			ours.warnings = append(ours.warnings, warning)
		}
	}
	ours.change, theirs.change = splitChange(before.change, after.change, edited)
	switch {
	case after.err == nil:
	case edited || after.unread || ours.change != nil || before.err == nil:
		ours.err, ours.unread = after.err, after.unread
	default:
		theirs.err = after.err
	}
	return ours, theirs
}

func splitChange(before, after *Change, edited bool) (ours, theirs *Change) {
	switch {
	case after == nil:
		return nil, nil
	case before == nil || before.Action != after.Action:
		return after, nil
	case after.Action != policy.Update || len(after.Fields) == 0:
		if edited || before.Held != after.Held {
			return after, nil
		}
		return nil, after
	}
	stoodSo := func(field Field) bool {
		same := slices.ContainsFunc(before.Fields, func(old Field) bool {
			return old.Path.Equal(field.Path) && policy.Identical(old.To, field.To) && old.Held == field.Held
		})
		// A commit that the daemon could have applied, and has not, may be waiting for this edit.
		return same && (!edited || field.Held != "" || field.Cause != audit.CauseGit)
	}
	ours, theirs = after.only(func(field Field) bool { return !stoodSo(field) }), after.only(stoodSo)
	if ours != nil && theirs != nil && ours.Writes() {
		theirs.Effects, theirs.Overrides = nil, nil // they are one write's, and are told once
	}
	return ours, theirs
}

// only returns the part of an update that has some of its fields, or nil if there are none.
func (c *Change) only(keep func(Field) bool) *Change {
	part := &Change{ID: c.ID, Action: c.Action, Source: c.Source}
	var causes []audit.Cause
	for _, field := range c.Fields {
		if !keep(field) {
			continue
		}
		part.Fields, causes = append(part.Fields, field), append(causes, field.Cause)
		if part.Held == "" {
			part.Held, part.Message = field.Held, field.Message
		}
	}
	switch len(part.Fields) {
	case 0:
		return nil
	case len(c.Fields):
		return c
	}
	part.Cause = audit.CauseOf(causes)
	if part.Writes() {
		part.Effects, part.Overrides = c.Effects, c.Overrides
	}
	return part
}
