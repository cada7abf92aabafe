package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/app/export"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
)

// optInAdvice names the kinds under a prefix that are imported only on request. It ends a
// message that nothing was found there.
func (im *importer) optInAdvice(t target, prefix policy.ID) (advice string) {
	var optIn []string
	restarts := false
	for _, kind := range t.Platform.Kinds {
		if id := policy.ID(t.Name + "/" + kind.Name); !id.Under(prefix) && !prefix.Under(id) {
			continue
		}
		restarts = restarts || kind.Restarts
		if !t.serves(kind) {
			optIn = append(optIn, kind.Name)
		}
	}
	if restarts && !im.request.Workloads {
		advice = "; the requests and limits of workloads are imported only with --container-resources"
	}
	setting := "extra_kinds"
	if t.Implicit {
		setting = "--extra-kinds"
	}
	if len(optIn) > 0 {
		advice += fmt.Sprintf("; to import %s, use %s", strings.Join(optIn, ", "), setting)
	}
	return advice
}

// difference is a resource that the folder declares otherwise than it is live.
type difference struct {
	// change goes from the live values to the declared ones.
	change Change
	// obstacle says why adopt would refuse it, or is "".
	obstacle string
}

// noteDifference keeps a difference for adviseOnDifferences.
func (im *importer) noteDifference(t target, declared *policy.Declaration, live policy.Live) {
	d := difference{change: Change{ID: live.Ref.In(t.Name), Action: policy.Update, Source: declared.Position}}
	defer func() { im.differences = append(im.differences, d) }()
	if live.Spec == nil {
		d.obstacle = "its live settings cannot be compared; scalesync diff says why"
		return
	}
	kind := t.Platform.Kind(live.Ref.Kind)
	have, want, err := kind.Sides(declared, live, time.Now())
	if err != nil {
		d.obstacle = err.Error()
		return
	}
	fields, synced := kind.Diff(have, want), im.history.LastInSync(d.change.ID)
	for _, field := range fields {
		cause := audit.CauseDrift
		if synced != nil && !kind.Equal(field.Path, kind.Get(synced, field.Path), field.To) {
			cause = audit.CauseGit
		}
		d.change.Fields = append(d.change.Fields, syncer.Field{Field: field, Cause: cause})
	}
	if i := slices.IndexFunc(fields, func(field policy.Field) bool { return policy.HoldsSecret(field.From) }); i >= 0 {
		d.obstacle = fmt.Sprintf("the live value of %s seems to hold a secret, so edit the file yourself", fields[i].Path)
	}
}

// obstaclesToAdopt tries the adoptions in memory, a target at a time, and saves nothing.
func (im *importer) obstaclesToAdopt(ctx context.Context) map[policy.ID]string {
	byTarget, obstacles := map[string][]export.Adoption{}, map[policy.ID]string{}
	for _, d := range im.differences {
		if d.obstacle != "" {
			continue
		}
		var fields []policy.Field
		for _, field := range d.change.Fields {
			fields = append(fields, field.Field)
		}
		name := d.change.ID.Target()
		byTarget[name] = append(byTarget[name], export.Adoption{ID: d.change.ID, Position: d.change.Source, Fields: policy.Reversed(fields)})
	}
	for _, adoptions := range byTarget {
		maps.Copy(obstacles, export.Adopt(ctx, newReader(), im.request.Dir, im.allFiles, adoptions).Obstacles)
	}
	return obstacles
}

// adviseOnDifferences warns of each difference, and names adopt only where that would take it.
func (im *importer) adviseOnDifferences(ctx context.Context) {
	var changes []Change
	for _, d := range im.differences {
		changes = append(changes, d.change)
	}
	pending, _ := findUnapplied(ctx, im.request.Dir, im.allFiles, changes, im.history) // adopt gives those warnings, and goes on
	obstacles := im.obstaclesToAdopt(ctx)
	for _, d := range im.differences {
		advice := cmp.Or(d.obstacle, obstacles[d.change.ID])
		for _, field := range d.change.Fields {
			if why := pending[fieldKey{d.change.ID, field.Path.String()}]; why != "" && advice == "" {
				advice = fmt.Sprintf("for %s, %s; scalesync diff shows what a sync would write", field.Path, why)
			}
		}
		if advice == "" {
			advice = fmt.Sprintf("to keep the live values, run: scalesync adopt %s %s", policy.ShellWord(im.request.Dir), d.change.ID.Quoted())
		}
		im.warn("%s differs from its declaration in %s; %s", d.change.ID, d.change.Source.File, advice)
	}
}

// warnOfAlarmsLeft names the alarms that trigger a policy which was just imported, and that
// the folder does not declare. The tool that made both ties the alarm to the policy's ARN,
// so it cannot let go of the policy alone.
func (im *importer) warnOfAlarmsLeft(t target, written []policy.Ref, declared map[policy.Ref]*policy.Declaration) {
	for _, ref := range written {
		live, _ := t.Provider.Get(ref) // it has just been read
		for _, dependent := range live.Dependents {
			isChild := t.Platform.Kind(dependent.Kind).ParentOf(dependent) == ref
			if isChild || declared[dependent] != nil {
				continue
			}
			alarm := dependent.In(t.Name)
			im.warn("%s is imported without %s, which triggers it. If Terraform or CloudFormation made them, hand both over together: import again with --id %s",
				ref.In(t.Name), alarm, alarm.Quoted())
		}
	}
}
