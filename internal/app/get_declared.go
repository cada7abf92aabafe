package app

import (
	"context"
	"fmt"

	"github.com/scalesync/scalesync/internal/policy"
)

// positions holds where each resource of one target is declared. It is nil where that is
// unknown, and empty where nothing is.
type positions map[policy.Ref]policy.Position

func positionsOf(declarations []*policy.Declaration) positions {
	found := make(positions, len(declarations))
	for _, declaration := range declarations {
		found[declaration.Ref] = declaration.Position
	}
	return found
}

// readDeclared returns what Git declares for the selected targets. Where that cannot be read, or
// the settings name no source, it goes by the last commit that a daemon or a sync accepted.
// With no such commit it is unknown.
func (a *app) readDeclared(ctx context.Context, all, selected []target, f *Fleet) map[string]positions {
	declared, failures := map[string]positions{}, map[string]error{}
	if a.Source.URL != "" {
		declared, failures = a.declaredInGit(ctx, all, selected)
		if len(failures) == 0 {
			return declared
		}
	}
	history, err := a.history(ctx)
	if err != nil {
		f.Warnings = append(f.Warnings, "what was last declared could not be read: "+err.Error())
	}
	for _, t := range selected {
		stored, accepted := history.Declared(t.Name)
		switch failure := failures[t.Name]; {
		case declared[t.Name] != nil:
		case accepted:
			declared[t.Name] = positionsOf(stored)
			if failure != nil {
				f.Warnings = append(f.Warnings, fmt.Sprintf("%s: what is in Git is given as of the last accepted commit: %v", t.Name, failure))
			}
		case failure != nil:
			f.Errors = append(f.Errors, fmt.Sprintf("%s: it is not known what Git declares: %v", t.Name, failure))
		}
	}
	return declared
}

// declaredInGit returns, for each selected target, its declarations or why there are none. It reads
// for all, as a path that one target finds empty is no fault if it serves another.
func (a *app) declaredInGit(ctx context.Context, all, selected []target) (declared map[string]positions, failures map[string]error) {
	declared, failures = map[string]positions{}, map[string]error{}
	revision, err := a.readGit(ctx, all)
	for _, t := range selected {
		if err != nil {
			failures[t.Name] = err
		} else if documents := revision.Targets[t.Name]; len(documents.Faults) > 0 {
			failures[t.Name] = fmt.Errorf("commit %s has %s, which scalesync diff lists", ShortRevision(revision.ID), Count(len(documents.Faults), "error"))
		} else {
			declared[t.Name] = positionsOf(documents.Declarations)
		}
	}
	return declared, failures
}
