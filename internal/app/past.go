package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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

	var accounts []account
	for _, log := range logs {
		more, err := log.accounts(ctx, selection, at)
		if err != nil {
			return Past{}, fmt.Errorf("read %s: %w", log.Name, err)
		}
		accounts = append(accounts, more...)
	}
	for _, prefix := range slices.Concat(selection.IDs, Select(nil, selection.Targets).IDs) {
		if name := prefix.Target(); selection.Reaches(name) && !slices.ContainsFunc(accounts, func(a account) bool { return a.target == name }) {
			return Past{}, fmt.Errorf("the audit log has no target %q; check its spelling, or name another log with --db", name)
		}
	}
	return combine(accounts, len(logs) > 1), nil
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

// account is what one log says of one target.
type account struct {
	log, target, place string
	// blind says why the log's daemon was not watching it, or is "".
	blind    string
	enforced bool
	// omits is set if any spec is without fields whose past is not known.
	omits bool
	// resources has a nil Spec for those that did not exist.
	resources map[policy.ID]PastResource
}

func (l logSnapshot) accounts(ctx context.Context, selection Selection, at time.Time) (accounts []account, err error) {
	log, err := l.rewind(ctx)
	if err != nil {
		return nil, err
	}
	for _, target := range log.Targets() {
		if selection.Reaches(target) {
			accounts = append(accounts, account{
				log: l.Name, target: target, place: log.Place(target), blind: log.Blind(target, at), enforced: log.Enforced(target, at),
				resources: map[policy.ID]PastResource{},
			})
		}
	}
	for _, id := range log.IDs() {
		i := slices.IndexFunc(accounts, func(a account) bool { return a.target == id.Target() })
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
		accounts[i].omits = accounts[i].omits || answer.Omits
		accounts[i].resources[id] = PastResource{id, resource.Kind(), answer.Spec, answer.Partial, answer.Declared, answer.MaybeDeclared, answer.Unsure}
	}
	return accounts, nil
}

// isSameTarget reports whether two accounts may be of the same cluster or cloud account.
func (a account) isSameTarget(other account) bool {
	return a.target == other.target && (a.place == other.place || a.place == "" || other.place == "")
}

// combine makes one answer of what the logs say. Of those that have the same target, such as
// a backup and its original, any that were watching it overrule the rest.
func combine(accounts []account, nameLogs bool) (past Past) {
	var targets [][]account
	for _, a := range accounts {
		if i := slices.IndexFunc(targets, func(same []account) bool { return same[0].isSameTarget(a) }); i >= 0 {
			targets[i] = append(targets[i], a)
		} else {
			targets = append(targets, []account{a})
		}
	}
	note := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); !slices.Contains(past.Notes, text) {
			past.Notes = append(past.Notes, text)
		}
	}
	for _, same := range targets {
		if slices.ContainsFunc(same, func(a account) bool { return a.blind == "" }) {
			same = slices.DeleteFunc(same, func(a account) bool { return a.blind != "" })
		}
		first := same[0]
		hasNamesake := slices.ContainsFunc(accounts, func(a account) bool { return a.target == first.target && !first.isSameTarget(a) })
		for _, resource := range agreedResources(same) {
			if hasNamesake {
				resource.Unsure = append(resource.Unsure, fmt.Sprintf("This is the one in %s. Another log has a different target named %s.", first.log, first.target))
			}
			past.Resources = append(past.Resources, resource)
		}
		switch {
		case len(first.resources) == 0:
		case first.blind != "" && nameLogs:
			note("%s: %s What existed only then is missing.", first.log, first.blind)
		case first.blind != "":
			note("%s What existed only then is missing.", first.blind)
		case !slices.ContainsFunc(same, func(a account) bool { return a.enforced }):
			note("A daemon that only observes has no record of when something else created a resource just as Git declared it.")
		}
	}
	slices.SortStableFunc(past.Resources, func(a, b PastResource) int { return cmp.Compare(a.ID, b.ID) })
	if len(accounts) == 0 {
		note("The audit log is empty.")
	}
	if slices.ContainsFunc(accounts, func(a account) bool { return a.omits }) {
		note("Fields that Git leaves alone and gives no value, such as another container's, are left out, since their changes are not recorded.")
	}
	if slices.ContainsFunc(past.Resources, func(r PastResource) bool { return r.Kind.Scheduled }) {
		note("A scheduled action that Git does not declare can move a bound with no record.")
	}
	note("What Git did not declare is listed only if the log has a record of it.")
	return past
}

// agreedResources returns each resource once, from the account with the fewest doubts.
func agreedResources(accounts []account) (resources []PastResource) {
	done := map[policy.ID]bool{}
	for _, a := range accounts {
		for id, best := range a.resources {
			if done[id] {
				continue
			}
			done[id] = true
			for _, other := range accounts {
				if theirs := other.resources[id]; theirs.Spec != nil && (best.Spec == nil || len(theirs.Unsure) < len(best.Unsure)) {
					best = theirs
				}
			}
			if best.Spec == nil {
				continue
			}
			if names := dissenters(accounts, best); len(names) > 0 {
				best.Unsure = append(best.Unsure, fmt.Sprintf("The logs disagree: %s has it otherwise.", strings.Join(names, " and ")))
			}
			resources = append(resources, best)
		}
	}
	return resources
}

// dissenters names the logs that are sure of something else.
func dissenters(accounts []account, r PastResource) (names []string) {
	for _, a := range accounts {
		theirs, known := a.resources[r.ID]
		if known && len(theirs.Unsure) == 0 && (theirs.Spec == nil || len(r.Kind.Diff(theirs.Spec, r.Spec)) > 0) {
			names = append(names, a.log)
		}
	}
	return names
}
