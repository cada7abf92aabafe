package gcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// compute is Compute Engine's autoscalers as a poll.Service.
type compute struct{ *session }

// record is what a read gave beside the spec.
type record struct {
	id, project string
	// metrics are the custom ones as they were read, since a patch replaces that list.
	metrics []any
	facts   policy.Facts
}

// group is a managed instance group.
type group struct {
	Name       string
	TargetSize *int
}

func (compute) Name() string              { return "Compute Engine" }
func (compute) Kinds() []*policy.Kind     { return []*policy.Kind{autoscalerKind} }
func (compute) Related([]string) []string { return []string{autoscalerKind.Name} }

// List leaves a group that it cannot list uncounted, so that a guard asks for it.
func (s compute) List(ctx context.Context, _ []string) (poll.Listing, error) {
	c, found := s.client.Load(), poll.Listing{}
	listed, err := c.listAggregated(ctx, "autoscalers")
	if err != nil {
		return nil, err
	}
	var groups aggregated
	if len(listed.autoscalers) > 0 {
		groups, _ = c.listAggregated(ctx, "instanceGroupManagers")
	}
	for ref, raw := range listed.autoscalers {
		found.Add(ref, func() poll.Item {
			size, counted := groups.sizes[[2]string{ref.Scope, groupOf(raw)}]
			return c.itemOf(raw, size, counted)
		})
	}
	return found, errors.Join(listed.err(), context.Cause(ctx))
}

func (s compute) Read(ctx context.Context, ref policy.Ref, _ poll.Listing) (*poll.Item, error) {
	c := s.client.Load()
	raw, err := c.get(ctx, ref)
	if raw == nil {
		return nil, err
	}
	size, err := s.Count(ctx, ref, raw)
	found := poll.Listing{}
	found.Add(ref, func() poll.Item { return c.itemOf(raw, size, err == nil) })
	return found[ref], nil
}

// get returns an autoscaler's JSON, or nil if it does not exist.
func (c *client) get(ctx context.Context, ref policy.Ref) (raw policy.Spec, err error) {
	switch err = c.call(ctx, c.inScope("autoscalers.get", http.MethodGet, ref.Scope, "autoscalers", ref.Name), &raw); {
	case isNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case raw["name"] != ref.Name:
		return nil, errors.New("autoscalers.get: the reply is not the autoscaler that was asked for")
	}
	return raw, nil
}

// Count implements policy.Counter. A group's target size is what its autoscaler moves.
func (s *session) Count(ctx context.Context, ref policy.Ref, spec policy.Spec) (running int, err error) {
	c := s.client.Load()
	var read group
	switch err = c.call(ctx, c.inScope("instanceGroupManagers.get", http.MethodGet, ref.Scope, "instanceGroupManagers", groupOf(spec)), &read); {
	case isNotFound(err):
		return 0, policy.ErrNoTarget
	case err != nil:
		return 0, err
	case read.TargetSize == nil:
		return 0, errors.New("the group has no targetSize")
	}
	return *read.TargetSize, nil
}

func (c *client) itemOf(raw policy.Spec, size int, counted bool) poll.Item {
	r := &record{id: policy.Dig[string](raw, "id"), project: c.project, metrics: policy.Dig[[]any](raw, policyField, metricsField)}
	if link := groupLink.FindStringSubmatch(policy.Dig[string](raw, targetField)); link != nil && link[1] != "" {
		r.project = link[1] // the settings may have the project's number
	}
	if raw["status"] == "DELETING" {
		r.facts = policy.Facts{Terminating: true, Obstacle: "it is being deleted"}
		return poll.Item{Native: r}
	}
	settings := maps.Clone(raw)
	r.facts = policy.Facts{Running: size, Uncounted: !counted, Owner: ownerOf(raw), Warnings: warningsOf(raw), Symptoms: symptomsOf(raw)}
	settings[descriptionField], r.facts.Pause = splitDescription(policy.Dig[string](raw, descriptionField))
	if raw[targetField] != nil {
		settings[targetField] = groupOf(raw)
	}
	return poll.Item{Spec: specOf(settings), Native: r}
}

// warningsOf tells of settings that Google has accepted, and that do not work or that we do not know.
func warningsOf(raw policy.Spec) (warnings []string) {
	switch raw["status"] {
	case "PENDING":
		warnings = append(warnings, "its latest settings are not in force yet")
	case "ERROR":
		for _, detail := range policy.Dig[[]any](raw, "statusDetails") {
			warnings = append(warnings, fmt.Sprintf("Google reports %s: %s", policy.Dig[string](detail, "type"), policy.Dig[string](detail, "message")))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(policy.Dig[policy.Spec](raw, policyField))) {
		if at := policy.PathOf(policyField, name); !specSchema.Has(at) {
			warnings = append(warnings, fmt.Sprintf("%s is set live, and is left as it is: scalesync does not know this field", at))
		}
	}
	return warnings
}

func (compute) Live(ref policy.Ref, family poll.Listing) (policy.Live, error) {
	item := family[ref]
	if item == nil {
		return policy.Live{Ref: ref, Facts: policy.Facts{Uncounted: true, Partial: true}}, nil
	}
	own := item.Native.(*record)
	return policy.Live{Ref: ref, Spec: item.Spec, UID: own.id, Facts: own.facts, Native: own}, nil
}

// Inspect implements policy.Inspector, for an autoscaler that is about to be created.
func (s compute) Inspect(ctx context.Context, live policy.Live, declared *policy.Declaration) (policy.Facts, error) {
	facts := live.Facts
	facts.Partial = false
	if declared == nil {
		return facts, nil
	}
	if err := checkProject(declared.Spec, s.client.Load().project); err != nil {
		facts.Obstacle = err.Error()
	} else if _, err := s.Count(ctx, live.Ref, declared.Spec); errors.Is(err, policy.ErrNoTarget) {
		facts.Obstacle = fmt.Sprintf("its target, the group %s, does not exist in %s; create that, or correct the file", groupOf(declared.Spec), live.Ref.Scope)
	}
	return facts, nil
}
