package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app/export"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
)

// AdoptResult lists the live values that were written into files.
type AdoptResult struct {
	Adopted  []export.Adoption `json:"adopted"`
	Errors   []string          `json:"errors"`
	Warnings []string          `json:"warnings"`
	// LeftToVariables is set if drift remains in a field that a variable supplies.
	LeftToVariables bool `json:"-"`
}

// Changes returns each adoption as an update from the declared values to the live ones, in the
// order of Adopted. Its source names every file that was edited.
func (r *AdoptResult) Changes() (changes []Change) {
	for _, adoption := range r.Adopted {
		change := Change{ID: adoption.ID, Action: policy.Update, Source: adoption.Position}
		change.Source.File = strings.Join(adoption.Files, ", ")
		for _, field := range adoption.Fields {
			change.Fields = append(change.Fields, syncer.Field{Field: field})
		}
		changes = append(changes, change)
	}
	return changes
}

// Adopt writes the drifted values under some ID prefixes into the files at path.
// Unless force is set, it leaves the fields whose commits have yet to be applied.
// Every failure is among the result's Errors, and with any, no file is changed.
func Adopt(ctx context.Context, options Options, path string, prefixes []string, force bool) AdoptResult {
	selection := Select(nil, prefixes)
	result := AdoptResult{Adopted: []export.Adoption{}, Errors: []string{}, Warnings: []string{}}
	a, err := load(options)
	var plan Result
	var history syncer.History
	if err == nil {
		plan, history, err = a.plan(ctx, &path, selection)
	}
	if err != nil {
		result.Errors = errorLines(err)
		return result
	}
	files := filesOf(a.targets())
	var pending unapplied
	if !force {
		var warnings []string
		pending, warnings = findUnapplied(ctx, path, files, plan.Changes, history)
		result.Warnings = append(result.Warnings, warnings...)
	}
	var adoptions []export.Adoption
	// Only what could not be read stops an adoption. A change that sync could not write may
	// well be one to adopt.
	unknown := len(plan.Targets) == 0 || slices.ContainsFunc(plan.Targets, func(t Summary) bool { return t.Unknown > 0 })
	if unknown {
		result.Errors = plan.Errors
	}
	for _, change := range plan.Changes {
		if change.Action != policy.Update {
			message := fmt.Sprintf("%s: cannot adopt %s: it does not exist live; remove its document, or sync", change.Source, change.ID)
			// A prefix may well cover a new document that has yet to be synced.
			if slices.Contains(selection.IDs, change.ID) {
				result.Errors = append(result.Errors, message)
			} else {
				result.Warnings = append(result.Warnings, message)
			}
			continue
		}
		drifted, warnings := adoptableFields(change, pending)
		result.Warnings = append(result.Warnings, warnings...)
		if len(drifted) > 0 {
			adoptions = append(adoptions, export.Adoption{ID: change.ID, Position: change.Source, Fields: policy.Reversed(drifted)})
		}
	}

	outcome := export.Adopt(ctx, newReader(), path, files, adoptions)
	result.Errors, result.Warnings = append(result.Errors, outcome.Errors...), append(result.Warnings, outcome.Warnings...)
	result.LeftToVariables = outcome.LeftToVariables
	if len(result.Errors) > 0 {
		return result
	}
	if err := outcome.Draft.Save(); err != nil {
		result.Errors = append(result.Errors, err.Error())
	} else {
		result.Adopted = append(result.Adopted, outcome.Adopted...)
	}
	return result
}

// adoptableFields returns the fields of an update whose live values may go into a file, and a
// warning for each of the others.
func adoptableFields(change Change, pending unapplied) (fields []policy.Field, warnings []string) {
	if len(change.Fields) == 0 {
		return nil, []string{fmt.Sprintf("%s is left as it is: %s", change.ID, change.Message)}
	}
	for _, field := range change.Fields {
		leave := func(why string) {
			warnings = append(warnings, fmt.Sprintf("%s: %s is left as it is, since %s", change.ID, field.Path, why))
		}
		switch evidence := pending[fieldKey{change.ID, field.Path.String()}]; {
		case field.Entailed:
		case policy.HoldsSecret(field.From):
			leave("its live value seems to hold a secret; edit the file yourself")
		case field.Window != "":
			leave(fmt.Sprintf("window %s sets it; to keep %s for good, edit the file yourself", field.Window, policy.Show(field.From)))
		case evidence != "":
			leave(evidence + ". To take the live value anyway, use adopt --force")
		default:
			fields = append(fields, field.Field)
		}
	}
	return fields, warnings
}
