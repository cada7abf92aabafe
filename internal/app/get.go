package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/fleet"
	"github.com/scalesync/scalesync/internal/policy"
)

// GetRequest says which autoscalers to list.
type GetRequest struct {
	Selection Selection
	// Unhealthy leaves out those with which nothing is wrong.
	Unhealthy bool
	// At, if set, asks the audit log in place of the targets. Files name logs other than
	// the state folder's.
	At    time.Time
	Files []string
}

// single returns the ID of the one resource that is asked for, or "".
func (r GetRequest) single() policy.ID {
	if ids := r.Selection.IDs; len(ids) == 1 && !IsPrefix(string(ids[0])) {
		return ids[0]
	}
	return ""
}

// Get lists autoscalers, and writes nothing. Every failure is among the result's Errors.
func Get(ctx context.Context, options Options, request GetRequest) *Fleet {
	f := &Fleet{Time: time.Now().UTC().Truncate(time.Second), Targets: []fleet.Target{}, Resources: []fleet.Resource{}, Errors: []string{}, Warnings: []string{}}
	read := readLive
	if !request.At.IsZero() {
		read = readEarlier
	}
	err := interruptOr(ctx, read(ctx, options, request, f))
	if ctx.Err() != nil {
		f.Errors, f.Warnings = nil, []string{}
	}
	if err != nil {
		f.Errors = append(f.Errors, errorLines(err)...)
		return f
	}
	slices.SortFunc(f.Resources, func(a, b fleet.Resource) int { return cmp.Compare(a.ID, b.ID) })
	if len(f.Errors) == 0 {
		reportUnmatched(f, request)
	}
	if request.single() != "" && len(f.Resources) == 1 {
		addHistory(ctx, options, request, f)
	}
	if request.Unhealthy {
		all := len(f.Resources)
		f.Resources = slices.DeleteFunc(f.Resources, func(r fleet.Resource) bool { return len(r.Health) == 0 })
		f.Healthy = all - len(f.Resources)
	}
	return f
}

func reportUnmatched(f *Fleet, request GetRequest) {
	for _, prefix := range request.Selection.IDs {
		switch {
		case slices.ContainsFunc(f.Resources, func(r fleet.Resource) bool { return r.ID.Under(prefix) }):
		case IsPrefix(string(prefix)) && f.Past:
			f.Warnings = append(f.Warnings, fmt.Sprintf("the audit log knows of nothing under %s at that time", prefix))
		case IsPrefix(string(prefix)):
			f.Warnings = append(f.Warnings, fmt.Sprintf("found nothing under %s; "+policy.WholeNames, prefix))
		case f.Past:
			f.Errors = append(f.Errors, fmt.Sprintf("the audit log knows of no %s at that time", prefix))
		default:
			f.Errors = append(f.Errors, fmt.Sprintf("%s does not exist; scalesync get %s lists what does", prefix, prefix.Target()))
		}
	}
}

func readLive(ctx context.Context, options Options, request GetRequest, f *Fleet) error {
	a, err := load(options)
	if err != nil {
		return err
	}
	all := a.targetsWith(targetOptions{everyKind: true})
	targets, err := selectTargets(all, request.Selection)
	if err != nil {
		return err
	}
	declared := a.readDeclared(ctx, all, targets, f)
	var surveys []*survey
	var unlisted []string
	for _, t := range targets {
		s := &survey{target: t, request: request, now: time.Now(), declared: declared[t.Name]}
		s.optional = t.Implicit && !request.Selection.Narrows() && len(s.declared) == 0
		if s.optional && !platformNamed(t.Platform.Name).listedByDefault {
			unlisted = append(unlisted, t.Name)
		} else {
			surveys = append(surveys, s)
		}
	}
	var reading sync.WaitGroup
	for _, s := range surveys {
		reading.Go(func() { s.run(ctx) })
	}
	reading.Wait()
	for _, s := range surveys {
		f.Targets, f.Resources = append(f.Targets, s.found.Targets...), append(f.Resources, s.found.Resources...)
		f.Errors, f.Warnings, f.Notes = append(f.Errors, s.found.Errors...), append(f.Warnings, s.found.Warnings...), append(f.Notes, s.found.Notes...)
	}
	if len(unlisted) > 0 {
		f.Notes = append(f.Notes, "with no settings, these are read only when named: scalesync get "+strings.Join(unlisted, " "))
	}
	if len(f.Targets) == 0 && len(f.Errors) == 0 {
		return errors.New("no cluster or account is set up here, so there is nothing to list")
	}
	return ctx.Err()
}
