package gcp

import (
	"context"
	"net/http"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// Send returns the operation's name as its request ID, which is what the audit log has.
func (s compute) Send(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	c, ref := s.client.Load(), write.Live.Ref
	if err := poll.Recount(ctx, s, autoscalerKind, write, spec); err != nil {
		return "", err
	}
	var r request
	switch write.Action {
	case policy.Delete:
		r = c.inScope("autoscalers.delete", http.MethodDelete, ref.Scope, "autoscalers", ref.Name)
	case policy.Create:
		r = c.inScope("autoscalers.insert", http.MethodPost, ref.Scope, "autoscalers")
		r.body = policy.Merged(spec, policy.Spec{"name": ref.Name, targetField: c.linkTo(ref.Scope, spec)})
	default:
		r = c.patch(ref, c.patchOf(write, spec))
	}
	return c.write(ctx, r, ref.Scope, write.Operation, poll.AwaitLimit(s.options.Interval))
}

// linkTo returns the URL of a spec's group, as Google spells it.
func (c *client) linkTo(scope string, spec policy.Spec) string {
	return "https://www.googleapis.com" + c.inScope("", "", scope, "instanceGroupManagers", groupOf(spec)).path
}

// patch goes to the collection, with the name in the query (hashicorp/terraform#15056).
func (c *client) patch(ref policy.Ref, changes policy.Spec) request {
	r := c.inScope("autoscalers.patch", http.MethodPatch, ref.Scope, "autoscalers")
	r.query.Set("autoscaler", ref.Name)
	r.body, changes["name"] = changes, ref.Name
	return r
}

// patchOf returns a merge patch of the changed fields alone, with a null for each removal.
func (c *client) patchOf(write policy.Write, next policy.Spec) policy.Spec {
	live, patch := write.Live.Native.(*record), policy.Spec{}
	for _, field := range write.Fields {
		at, value := field.Path, field.To
		switch {
		case at.Is(targetField):
			value = c.linkTo(write.Live.Ref.Scope, next)
		case at.Is(descriptionField):
			value = joinDescription(policy.Dig[string](value), write.Live.Pause)
		case len(at) > 2 && at[1].Name == metricsField:
			at, value = at[:2], editedMetrics(live.metrics, write)
		}
		parent := patch
		for _, step := range at.Parent() {
			if parent[step.Name] == nil {
				parent[step.Name] = policy.Spec{}
			}
			parent = parent[step.Name].(policy.Spec)
		}
		parent[at.Last()] = value
	}
	return patch
}

// editedMetrics returns the live custom metrics with a write's changes, and so with any
// fields that we do not know.
func editedMetrics(live []any, write policy.Write) any {
	fields := slices.DeleteFunc(slices.Clone(write.Fields), func(field policy.Field) bool { return len(field.Path) < 2 || field.Path[1].Name != metricsField })
	_, edits := autoscalerKind.Apply(write.Live.Spec, fields)
	metrics := policy.WithoutEmpty(live, nil) // a copy, with no empty filter
	for _, edit := range edits {
		edit.At = edit.At[2:]
		metrics = policy.Edited(metrics, edit)
	}
	return metrics
}
