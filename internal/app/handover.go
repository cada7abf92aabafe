package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
)

// handoverAttempts is how often a step is tried on an object that keeps changing.
const handoverAttempts = 10

// HandoverRequest names the declared resources to take over from another tool.
type HandoverRequest struct {
	// IDs holds whole IDs and prefixes.
	IDs []string
	// Path, if set, names a folder, a file or "-" to read in place of Git.
	Path          *string
	Finish, Force bool
	// Confirm, if set, is asked before anything is written, where there is a prefix.
	Confirm func(context.Context, HandoverResult) bool
}

// HandoverResult lists the resources for which all was done, and every write that was made.
type HandoverResult struct {
	Resources []HandoverResource `json:"resources"`
	Writes    []HandoverWrite    `json:"writes"`
	Errors    []string           `json:"errors"`
	Warnings  []string           `json:"warnings"`
}

// HandoverResource is a declared resource, and where it is.
type HandoverResource struct {
	ID    policy.ID `json:"id"`
	Place string    `json:"place"`
	// Finished is set if no step of its handover is left.
	Finished bool `json:"finished"`

	steps []policy.HandoverStep
}

// HandoverWrite is one request that was applied. Its ID may be that of an autoscaler's workload.
type HandoverWrite struct {
	ID   policy.ID `json:"id"`
	Step string    `json:"step"`
	// Shared lists the fields that we now own too, and Marks the labels and annotations that changed.
	Shared []policy.Path  `json:"shared"`
	Marks  []policy.Field `json:"marks"`
}

// Handover takes one part of a handover, with the user's own credentials. One resource's
// failure does not stop the rest, and each is among the result's Errors.
func Handover(ctx context.Context, options Options, request HandoverRequest) (result HandoverResult, declined bool) {
	result = HandoverResult{Resources: []HandoverResource{}, Writes: []HandoverWrite{}, Errors: []string{}, Warnings: []string{}}
	a, err := load(options)
	if err == nil {
		err = a.planHandovers(ctx, request, &result)
	}
	if err == nil && len(result.Resources) > 0 {
		if request.Confirm != nil && slices.ContainsFunc(request.IDs, IsPrefix) && !request.Confirm(ctx, result) {
			return result, true
		}
		err = a.handOver(ctx, &result)
	}
	if err != nil {
		result.Resources, result.Errors = []HandoverResource{}, append(result.Errors, errorLines(err)...)
	}
	return result, false
}

// planHandovers goes by the declarations, which say what is ours to own. With a fault in any
// selected target's files it plans nothing.
func (a *app) planHandovers(ctx context.Context, request HandoverRequest, result *HandoverResult) error {
	selection := Select(nil, request.IDs)
	all := a.targets()
	targets, err := selectTargets(all, selection)
	if err != nil {
		return err
	}
	source, err := a.source(ctx, request.Path, all, &selection, false)
	if errors.Is(err, errNoSource) {
		return errors.New("a handover covers what is declared, and there is no source to read; give the policy files with --dir, or set source.url")
	} else if err != nil {
		return err
	}
	revision, err := source.Read(ctx)
	if err != nil {
		return err
	}
	var faults []error
	for _, t := range targets {
		for _, fault := range revision.Targets[t.Name].Faults {
			faults = append(faults, errors.New(fault.String()))
		}
	}
	if faults != nil {
		return errors.Join(faults...)
	}
	for _, t := range targets {
		declarations := revision.Targets[t.Name].Declarations
		for _, prefix := range selection.IDs {
			if prefix.Target() == t.Name && !slices.ContainsFunc(declarations, func(d *policy.Declaration) bool { return d.Ref.In(t.Name).Under(prefix) }) {
				result.Errors = append(result.Errors, fmt.Sprintf("nothing is declared under %s; check its spelling, or import and commit it first", prefix))
			}
		}
		selected := slices.DeleteFunc(slices.Clone(declarations), func(d *policy.Declaration) bool { return !selection.IDs.Selects(d.Ref.In(t.Name)) })
		slices.SortFunc(selected, func(a, b *policy.Declaration) int { return a.Ref.Compare(b.Ref) })
		if err := result.plan(ctx, t, selected, policy.HandoverOptions{Finish: request.Finish, Force: request.Force}); err != nil {
			result.fail(policy.ID(t.Name), err)
		}
	}
	return nil
}

func (r *HandoverResult) fail(id policy.ID, err error) {
	r.Errors = append(r.Errors, fmt.Sprintf("%s: %v", id, err))
}

func (r *HandoverResult) plan(ctx context.Context, t target, declarations []*policy.Declaration, options policy.HandoverOptions) error {
	planner, ok := t.Provider.(policy.HandoverPlanner)
	if !ok {
		return errors.New("handover is for Kubernetes; a cloud records no owner of a field, so take the resource out of the other tool's state")
	}
	place, err := t.Provider.Connect(ctx)
	if err != nil {
		return err
	}
	for _, declared := range declarations {
		id := declared.Ref.In(t.Name)
		plan, err := planner.PlanHandover(ctx, declared, options)
		for _, warning := range plan.Warnings {
			r.Warnings = append(r.Warnings, fmt.Sprintf("%s: %s", id, warning))
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			r.fail(id, err)
		case len(plan.Steps) > 0 || len(plan.Warnings) == 0:
			r.Resources = append(r.Resources, HandoverResource{ID: id, Place: place.Label, Finished: plan.Finished, steps: plan.Steps})
		}
	}
	return nil
}

// handOver takes the planned steps, and drops the resources that fail from the result. Like
// a sync, it records in the daemon's log where one listens, and otherwise opens the log.
func (a *app) handOver(ctx context.Context, result *HandoverResult) error {
	daemon, err := control.Dial(ctx, a.StateDir)
	if err != nil {
		return err
	}
	var log control.HandoverLog = daemon
	if daemon == nil {
		store, err := a.openStore()
		if err != nil {
			return err
		}
		defer func() { _ = store.Close() }() // each record is on disk already
		log = control.StoreLog{Store: store, Caller: control.UserName(os.Getuid())}
	}
	done := []HandoverResource{}
	for _, resource := range result.Resources {
		if err := result.takeSteps(ctx, log, resource); err != nil {
			result.fail(resource.ID, err)
		} else {
			done = append(done, resource)
		}
	}
	result.Resources = done
	return nil
}

func (r *HandoverResult) takeSteps(ctx context.Context, log control.HandoverLog, resource HandoverResource) error {
	for _, step := range resource.steps {
		if err := r.takeStep(ctx, log, resource.ID.Target(), step); err != nil {
			return err
		}
	}
	return nil
}

// takeStep starts over whenever the object changes between its read and its write.
func (r *HandoverResult) takeStep(ctx context.Context, log control.HandoverLog, target string, step policy.HandoverStep) error {
	for range handoverAttempts {
		write, err := step(ctx)
		if write != nil {
			err = r.send(ctx, log, write.Ref.In(target), write)
		}
		if !errors.Is(err, policy.ErrStale) {
			return err
		}
	}
	return fmt.Errorf("it changed between the read and the write %d times; run this again", handoverAttempts)
}

// send records the intent, sends it, and records the outcome. Once the intent is on disk,
// the end of ctx does not cut that short.
func (r *HandoverResult) send(ctx context.Context, log control.HandoverLog, id policy.ID, write *policy.HandoverWrite) error {
	seq, err := log.BeginHandover(ctx, control.HandoverIntent{ID: id, Step: write.Step, Fields: write.Fields})
	if err != nil {
		return fmt.Errorf("the write could not be recorded, so it was not sent: %w", err)
	}
	ctx = context.WithoutCancel(ctx)
	end := control.HandoverOutcome{ID: id, Of: seq, Outcome: audit.Applied}
	err = write.Send(ctx)
	switch {
	case errors.Is(err, policy.ErrUnknown):
		end.Outcome, end.Message = audit.Unknown, err.Error()
	case err != nil:
		end.Outcome, end.Message = audit.Failed, err.Error()
	default:
		r.Writes = append(r.Writes, describeHandover(id, write))
	}
	if logErr := log.EndHandover(ctx, end); logErr != nil {
		return fmt.Errorf("the write's outcome is %s, which could not be recorded: %w", end.Outcome, logErr)
	}
	return err
}

func describeHandover(id policy.ID, write *policy.HandoverWrite) HandoverWrite {
	described := HandoverWrite{ID: id, Step: write.Step, Shared: []policy.Path{}, Marks: []policy.Field{}}
	for _, field := range write.Fields {
		if policy.Identical(field.From, field.To) {
			described.Shared = append(described.Shared, field.Path)
		} else {
			described.Marks = append(described.Marks, field)
		}
	}
	return described
}
