package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/rewind"
)

// Past is the settings as they were at some time.
type Past struct {
	// Resources are sorted by ID, and are those that existed or may have. An ID comes twice
	// only if two logs have different targets of the same name.
	Resources []PastResource
	// Notes are sentences about the whole answer.
	Notes []string
}

// PastResource is one resource at that time.
type PastResource struct {
	ID   policy.ID
	Kind *policy.Kind
	// Spec has its secrets masked, and is never nil.
	Spec policy.Spec
	// Partial is set if Spec has only the fields that records name, perhaps none. An absent
	// field is then unknown, and does not have its default.
	Partial bool
	// Declared and MaybeDeclared are as in rewind.Answer.
	Declared, MaybeDeclared bool
	// Unsure has a sentence for each reason why this may be wrong.
	Unsure []string
}

// ReadPast finds the selected resources' settings at a time, from the named audit files, or
// with none from the daemon or the state folder.
func ReadPast(ctx context.Context, options Options, files []string, selection Selection, at time.Time) (past Past, err error) {
	now := time.Now
	if options.Now != nil {
		now = options.Now
	}
	if at.After(now()) {
		return Past{}, fmt.Errorf("%s is in the future, and get --at reads only the audit log; diff --at plans for a later time", policy.ShowTime(at))
	}
	logs, err := openSnapshots(ctx, options, files)
	if err != nil {
		return Past{}, err
	}
	defer func() { err = errors.Join(err, logs.Close()) }()

	var views []targetView
	for _, log := range logs {
		more, err := log.views(ctx, selection, at)
		if err != nil {
			return Past{}, fmt.Errorf("read %s: %w", log.Name, err)
		}
		views = append(views, more...)
	}
	for _, prefix := range slices.Concat(selection.IDs, Select(nil, selection.Targets).IDs) {
		if name := prefix.Target(); selection.Reaches(name) && !slices.ContainsFunc(views, func(v targetView) bool { return v.target == name }) {
			return Past{}, fmt.Errorf("the audit log has no target %q; check its spelling, or name another log with --db", name)
		}
	}
	return combine(views, len(logs) > 1), nil
}

// rewind prepares a log for questions about the past.
func (l logSnapshot) rewind(ctx context.Context) (*rewind.Log, error) {
	options := rewind.Options{Kinds: map[string]rewind.Kind{}, Copied: l.copied, LastRead: map[string]time.Time{}}
	for _, p := range platforms {
		for _, kind := range p.Kinds {
			options.Kinds[kind.Name] = rewind.Kind{Kind: kind, Polled: !p.watched, Selective: kind.ReadIfNamed}
		}
	}
	if l.daemon != nil {
		// The file's times of last reads are as old as a heartbeat, which only adds doubt.
		status, _ := l.daemon.Status(ctx, Selection{})
		for _, t := range status.Targets {
			options.LastRead[t.Name] = t.LastRead
		}
	}
	return rewind.Open(ctx, l.Store, options)
}

// targetView is what one log says of one target.
type targetView struct {
	log, target, place string
	// gap says why the log's daemon was not watching it, or is "".
	gap      string
	enforced bool
	// omits is set if any spec is without fields whose past is not known.
	omits bool
	// resources has a nil Spec for those that did not exist.
	resources map[policy.ID]PastResource
}

func (l logSnapshot) views(ctx context.Context, selection Selection, at time.Time) (views []targetView, err error) {
	log, err := l.rewind(ctx)
	if err != nil {
		return nil, err
	}
	for _, target := range log.Targets() {
		if selection.Reaches(target) {
			views = append(views, targetView{
				log: l.Name, target: target, place: log.Place(target), gap: log.Blind(target, at), enforced: log.Enforced(target, at),
				resources: map[policy.ID]PastResource{},
			})
		}
	}
	for _, id := range log.IDs() {
		i := slices.IndexFunc(views, func(v targetView) bool { return v.target == id.Target() })
		if i < 0 || !selection.IDs.Selects(id) {
			continue
		}
		resource, err := log.Resource(ctx, id)
		if err != nil {
			return nil, err
		}
		answer := resource.At(at)
		if answer.Generator != "" && selection.IDs.Selects(answer.Generator) {
			continue // as in live state, its generator stands for it
		}
		views[i].omits = views[i].omits || answer.Omits
		views[i].resources[id] = PastResource{id, resource.Kind(), answer.Spec, answer.Partial, answer.Declared, answer.MaybeDeclared, answer.Unsure}
	}
	return views, nil
}
