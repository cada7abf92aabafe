package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/scalesync/scalesync/internal/fleet"
	"github.com/scalesync/scalesync/internal/policy"
)

// survey reads one target for Get.
type survey struct {
	target
	request  GetRequest
	now      time.Time
	declared positions
	// optional is set where nothing asked for the target, so that it need not be set up.
	optional bool

	lives map[policy.Ref]policy.Live
	found Fleet
}

func (s *survey) run(ctx context.Context) {
	place, err := s.Provider.Connect(ctx)
	if _, absent := errors.AsType[policy.NotSetUp](err); absent && s.optional {
		s.report(&s.found.Notes, "skipped, as %v", err)
		return
	} else if err != nil {
		s.report(&s.found.Errors, "%v", err)
		return
	}
	s.found.Targets, s.lives = []fleet.Target{{Name: s.Name, Place: place.Label}}, map[policy.Ref]policy.Live{}
	prefixes := slices.DeleteFunc(slices.Clone(s.request.Selection.IDs), func(id policy.ID) bool { return id.Target() != s.Name })
	if len(prefixes) == 0 {
		prefixes = policy.Filter{policy.ID(s.Name)}
	}
	for _, prefix := range prefixes {
		s.read(ctx, prefix)
	}
	maps.DeleteFunc(s.lives, func(_ policy.Ref, live policy.Live) bool { return s.hasOtherRow(live) })
	for _, live := range s.counted(ctx) {
		s.found.Resources = append(s.found.Resources, s.resourceOf(live))
	}
}

// report adds a message about the target to a list, unless that has it.
func (s *survey) report(list *[]string, format string, args ...any) {
	if message := s.Name + ": " + fmt.Sprintf(format, args...); !slices.Contains(*list, message) {
		*list = append(*list, message)
	}
}

// read takes in what is live or declared under a prefix.
func (s *survey) read(ctx context.Context, prefix policy.ID) {
	interest, err := interestUnder(s.target, prefix)
	if err != nil {
		s.report(&s.found.Errors, "%v", err)
		return
	}
	interest.Kinds = slices.DeleteFunc(interest.Kinds, func(kind string) bool { return !namesKind(prefix) && s.Platform.Kind(kind).Restarts })
	if ref, err := prefix.Ref(); err == nil && !IsPrefix(string(prefix)) {
		interest.Refs = []policy.Ref{ref}
	}
	_ = s.Provider.Load(ctx, interest) // each part keeps its own error
	if len(interest.Scopes) == 0 {
		s.reportUnread(interest.Kinds, namesKind(prefix))
	} else if err := checkScopeRead(s.target, interest); errors.Is(err, policy.ErrOutOfReach) {
		s.report(&s.found.Errors, "%s is not among what the settings let this target read; check its spelling, or add it there", interest.Scopes[0])
		return
	} else if err != nil {
		s.report(&s.found.Errors, "%v", err)
		return
	}
	refs := slices.Collect(maps.Keys(s.declared))
	for _, kind := range interest.Kinds {
		refs = append(refs, s.Provider.List(kind)...)
	}
	slices.SortFunc(refs, policy.Ref.Compare)
	for _, ref := range slices.Compact(refs) {
		if slices.Contains(interest.Kinds, ref.Kind) && ref.In(s.Name).Under(prefix) {
			s.take(ctx, ref)
		}
	}
}

func (s *survey) take(ctx context.Context, ref policy.Ref) {
	live, err := s.Provider.Get(ref)
	// A listing may leave out what is of no interest unless it is declared.
	if reader, ok := s.Provider.(policy.Reader); ok && err == nil && live.Spec == nil && live.Ambiguous == "" {
		live, err = reader.Read(ctx, ref)
	}
	switch {
	case err == nil:
		s.lives[ref] = s.Platform.Kind(ref.Kind).WithGenerated(s.Provider, live)
	case !slices.ContainsFunc(s.Provider.Parts(), func(part policy.Part) bool { return errors.Is(err, part.Err) }):
		s.report(&s.found.Errors, "%s: %v", ref, err)
	case !slices.ContainsFunc(s.found.Errors, func(said string) bool { return strings.Contains(said, err.Error()) }):
		s.report(&s.found.Errors, "some of what Git declares could not be read: %v", err)
	}
}

// reportUnread reports the parts that failed, in one line for each cause. Few teams use
// every service and add-on, so being denied one that nothing asked for is only a warning.
func (s *survey) reportUnread(kinds []string, asked bool) {
	failed := unreadParts(s.target, kinds)
	isUnwanted := func(part policy.Part) bool {
		kind := s.Platform.Kind(part.Kind)
		optional := part.Optional || kind != nil && kind.OptIn && !slices.Contains(s.files.ExtraKinds, part.Kind)
		return optional && !asked && errors.Is(part.Err, policy.ErrForbidden)
	}
	wanted := slices.DeleteFunc(slices.Clone(failed), isUnwanted)
	for _, err := range describeParts(wanted) {
		s.report(&s.found.Errors, "%v", err)
	}
	if len(wanted) == 0 {
		for _, err := range describeParts(failed) {
			s.report(&s.found.Warnings, "not listed: %v", err)
		}
	}
}

// hasOtherRow reports whether the table shows a resource under another ID: that of what
// generates it, or its other name.
func (s *survey) hasOtherRow(live policy.Live) bool {
	_, isDeclared := s.declared[live.Ref]
	_, aliasIsDeclared := s.declared[live.Alias]
	_, aliasIsListed := s.lives[live.Alias]
	return !isDeclared && (live.Spec == nil || s.lives[live.Generator].Spec != nil || aliasIsListed && (live.Secondary || aliasIsDeclared))
}

// counted returns the resources, with the counts that take a call.
func (s *survey) counted(ctx context.Context) []policy.Live {
	lives := slices.SortedFunc(maps.Values(s.lives), func(a, b policy.Live) int { return a.Ref.Compare(b.Ref) })
	counts := make([]policy.Count, len(lives))
	var counting errgroup.Group
	counting.SetLimit(policy.CountsAtOnce)
	for i, live := range lives {
		if kind := s.Platform.Kind(live.Ref.Kind); kind.NeedsCount(live) {
			counting.Go(func() error {
				counts[i] = policy.AskCount(ctx, s.Provider, live)
				lives[i] = kind.WithCount(live, counts[i])
				return nil
			})
		}
	}
	_ = counting.Wait() // each count keeps its own error
	failed := slices.DeleteFunc(counts, func(c policy.Count) bool {
		return c.Err == nil || errors.Is(c.Err, policy.ErrNoTarget) || errors.Is(c.Err, policy.ErrNoCount)
	})
	if len(failed) > 0 {
		s.report(&s.found.Warnings, "what runs under %s could not be counted, so any may be at its maximum: %v", Count(len(failed), "resource"), failed[0].Err)
	}
	return lives
}

func (s *survey) resourceOf(live policy.Live) fleet.Resource {
	kind := s.Platform.Kind(live.Ref.Kind)
	r := fleet.NewResource(live.Ref.In(s.Name), kind.Gauges(live, s.now))
	r.Owner = live.Owner
	if live.Spec == nil {
		r.SetSymptoms([]policy.Symptom{policy.Broken.Because("Git declares it, but %s.", cmp.Or(live.Ambiguous, live.Obstacle, "it does not exist"))})
	} else {
		r.SetSymptoms(kind.Diagnose(live, s.now))
	}
	position, isDeclared := s.declared[live.Ref]
	if s.declared != nil {
		r.Declared = &isDeclared
	}
	if isDeclared {
		r.Source = &position
	}
	if s.request.single() != "" {
		r.Spec = policy.MaskSpec(live.Spec)
	}
	return r
}
