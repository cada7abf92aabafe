package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/policy"
)

// An apply gives up whatever its manager owned and no longer names. So a workload's
// replicas, which are shared with its autoscaler's handover, have a manager of their own.
const (
	handoverManager = fieldManager + "-handover"
	replicasManager = handoverManager + "-replicas"
)

func isHandoverManager(name string) bool { return name == handoverManager || name == replicasManager }

// snapshot is an object fresh from the server, with what the cache drops.
type snapshot struct {
	*object
	resource *apiResource
	live     policy.Live
	whole    *unstructured.Unstructured
	// owners include those of subresources.
	owners fieldOwnerList
}

// snapshot returns policy.ErrNoTarget if the object does not exist.
func (c *client) snapshot(ctx context.Context, ref policy.Ref) (*snapshot, error) {
	r := resourceOf(ref.Kind)
	var content json.RawMessage
	err := receiveJSON(ctx, r.at(c.restFor(r).Get(), ref.Scope).Name(ref.Name), &content)
	if apierrors.IsNotFound(err) {
		return nil, policy.ErrNoTarget
	} else if err != nil {
		return nil, c.explain(err)
	}
	s, typed := &snapshot{resource: r, whole: &unstructured.Unstructured{}}, r.example.DeepCopyObject()
	if err := errors.Join(json.Unmarshal(content, s.whole), json.Unmarshal(content, typed)); err != nil {
		return nil, err
	}
	trimmed, err := r.trim(typed)
	if err != nil {
		return nil, err
	}
	s.object, s.owners = trimmed.(*object), ownersOf(s.whole.GetManagedFields())
	s.live, err = r.live(ref, s.object)
	return s, err
}

// checkWritable fails for what no write of ours may touch.
func (s *snapshot) checkWritable() error {
	switch title := s.resource.title(s.live.Ref); {
	case s.live.Terminating:
		return fmt.Errorf("%s is being deleted", title)
	case s.live.Pause.Active(time.Now()):
		return fmt.Errorf("%s is %s, which stops every write; resume it first", title, s.live.Pause)
	}
	return nil
}

// PlanHandover implements policy.HandoverPlanner.
func (p *provider) PlanHandover(ctx context.Context, declared *policy.Declaration, options policy.HandoverOptions) (plan policy.Handover, err error) {
	c := p.client.Load()
	s, err := c.snapshot(ctx, declared.Ref)
	switch {
	case errors.Is(err, policy.ErrNoTarget) && options.Finish:
		return plan, errors.New("it does not exist, so it has not been handed over; once it does, run handover without --finish")
	case errors.Is(err, policy.ErrNoTarget):
		plan.Warnings = []string{"it does not exist, so there is nothing to hand over; once it does, run this again before it leaves a chart"}
		return plan, nil
	case err != nil:
		return plan, err
	case s.live.Owner != "":
		return plan, fmt.Errorf("%s generates it, and scalesync never writes it; hand over its owner", s.live.Owner)
	case s.resource == rollouts:
		return plan, errors.New("a Rollout's containers are one field to the server, so their resources cannot be shared apart from their images; " +
			"leave them to the tool that deploys it, or give it a workloadRef and hand over that Deployment")
	}
	if s.resource.kind.Restarts {
		if _, _, err := alignContainers(declared.Spec, s.live, time.Time{}); err != nil && !s.live.Terminating {
			return plan, err
		}
	}
	if options.Finish {
		return c.planFinish(ctx, s, declared, options.Force)
	}
	plan, err = c.planShare(ctx, s, declared)
	if err != nil || s.live.Terminating {
		return plan, err
	}
	revisions, unread := c.revisionsFor(ctx, s)
	plan.Finished = s.isHandedOver(declared, revisions, unread)
	if !plan.Finished {
		plan.Warnings = append(plan.Warnings, s.conflictWarnings(declared, revisions, unread)...)
	}
	return plan, nil
}

// step returns one that decides on a fresh read of an object.
func (c *client) step(ref policy.Ref, decide func(context.Context, *snapshot) (*policy.HandoverWrite, error)) policy.HandoverStep {
	return func(ctx context.Context) (*policy.HandoverWrite, error) {
		s, err := c.snapshot(ctx, ref)
		if errors.Is(err, policy.ErrNoTarget) {
			return nil, fmt.Errorf("%s has just been deleted", resourceOf(ref.Kind).title(ref))
		} else if err != nil {
			return nil, err
		}
		return decide(ctx, s)
	}
}

// handoverPatch is a patch that must leave an object's spec as a snapshot has it.
type handoverPatch struct {
	patchType types.PatchType
	manager   string
	metadata  policy.Spec
	// spec is nil for a patch of the metadata alone.
	spec policy.Spec
}

// prepare returns the write of a patch, once a dry run has shown that it changes no value. It
// is conditional on the resource version, as an apply can test nothing finer.
func (c *client) prepare(ctx context.Context, s *snapshot, p handoverPatch, step string, fields []policy.Field) (*policy.HandoverWrite, error) {
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	r, ref := s.resource, s.live.Ref
	p.metadata["name"], p.metadata["uid"], p.metadata["resourceVersion"] = ref.Name, s.UID, s.ResourceVersion
	body := policy.Spec{"apiVersion": r.version.String(), "kind": r.apiKind, "metadata": p.metadata}
	if p.spec != nil {
		body["spec"] = p.spec
	}
	content, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request := func() *rest.Request {
		return r.at(c.restFor(r).Patch(p.patchType), ref.Scope).Name(ref.Name).Param("fieldManager", p.manager).Body(content)
	}
	explain := func(err error) error {
		// A conflict with another field manager has causes, and one of versions has none.
		if apierrors.IsConflict(err) && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict) {
			return policy.ErrStale
		}
		return c.explain(secretsOf(policy.Write{Live: s.live}).redact(err))
	}

	var tried unstructured.Unstructured
	if err := receiveJSON(ctx, request().Param("dryRun", metav1.DryRunAll), &tried); err != nil {
		return nil, explain(err)
	}
	if !s.hasSpecOf(&tried) {
		return nil, fmt.Errorf("a dry run shows that the server would also change the spec of %s, as a mutating webhook may, so it is left as it is; "+
			"deploy it once so that the change is made, then run this again", r.title(ref))
	}
	send := func(ctx context.Context) error {
		var stored unstructured.Unstructured
		switch err := receiveJSON(ctx, request(), &stored); {
		case err != nil && mayHaveApplied(err):
			return fmt.Errorf("%w: %w", policy.ErrUnknown, explain(err))
		case err != nil:
			return explain(err)
		case !s.hasSpecOf(&stored):
			return fmt.Errorf("%w: it stored another spec for %s than its dry run showed; check it with scalesync diff", policy.ErrUnknown, r.title(ref))
		}
		return nil
	}
	return &policy.HandoverWrite{Ref: ref, Step: step, Fields: policy.MaskAll(fields), Send: send}, nil
}

func (s *snapshot) hasSpecOf(other *unstructured.Unstructured) bool {
	return reflect.DeepEqual(s.whole.Object["spec"], other.Object["spec"])
}

// managedLeaves returns the leaves of a spec that a declaration speaks for.
func managedLeaves(kind *policy.Kind, declared *policy.Declaration, spec policy.Spec) []policy.Field {
	return slices.DeleteFunc(kind.Leaves(spec), func(leaf policy.Field) bool {
		if kind.Restarts && (!isQuantityPath(leaf.Path) || kind.Get(declared.Spec, leaf.Path[:2]) == nil) {
			return true
		}
		return declared.Ignores(leaf.Path)
	})
}

// isQuantityPath is true of a workload's paths such as containers[app].limits.cpu.
func isQuantityPath(path policy.Path) bool { return len(path) == 4 }

// markPath names a label or an annotation in a record.
func markPath(group, key string) policy.Path {
	return policy.PathOf("metadata", group, key)
}
