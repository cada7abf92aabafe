package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scalesync/scalesync/internal/policy"
)

// planShare plans the first part of a handover. A server-side apply removes a field that it
// no longer names only if no other manager owns it, so we apply the live values too.
func (c *client) planShare(ctx context.Context, s *snapshot, declared *policy.Declaration) (plan policy.Handover, err error) {
	plan.Steps = []policy.HandoverStep{c.shareStep(declared)}
	if s.resource.kind.Restarts {
		if c.isHelmClientSide(ctx, s) {
			return policy.Handover{}, errors.New("its Helm release is applied client-side, as those from Helm 3 are, so resources that leave the chart " +
				"would be removed whoever else owns them. " + c.moveToServerSide(ctx, s))
		}
		if _, applied := s.Annotations[lastAppliedKey]; applied && len(s.owners.where(fieldOwner.isOtherApplier)) == 0 {
			plan.Warnings = []string{"it is deployed by client-side apply, which removes resources that leave its manifest whoever else owns them; first move to apply --server-side"}
		}
		return plan, nil
	}

	if _, unshared := s.fieldsToShare(declared); unshared != nil {
		plan.Warnings = append(plan.Warnings, "what holds a secret or an ignored field is not shared, so keep it in the chart until the whole object leaves: "+strings.Join(unshared, ", "))
	}
	target, scales := s.scaleTarget()
	if !scales {
		return plan, nil
	}
	if target.Kind == "" {
		plan.Warnings = append(plan.Warnings, "the replicas of its target, which is of a kind that scalesync does not write, are not shared; check that the chart neither starts nor stops setting them")
		return plan, nil
	}
	switch workload, err := c.snapshot(ctx, target); {
	case errors.Is(err, policy.ErrNoTarget):
	case err != nil:
		return policy.Handover{}, fmt.Errorf("read its target, to share the replicas: %w", err)
	case c.isHelmClientSide(ctx, workload):
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("Helm applies %s client-side, so an upgrade that starts or stops setting replicas would change their number. %s. After that, run this again",
			workload.resource.title(target), c.moveToServerSide(ctx, workload)))
	default:
		plan.Steps = append(plan.Steps, c.step(target, c.shareReplicas))
	}
	return plan, nil
}

// scaleTarget returns the workload whose replicas an autoscaler sets. It is zero for a kind
// that we do not write.
func (s *snapshot) scaleTarget() (target policy.Ref, scales bool) {
	var reference objectReference
	switch s.resource {
	case hpas:
		reference = referenceIn(s.live.Spec["scaleTargetRef"])
	case scaledObjects:
		reference = referenceIn(kedaTarget(s.live.Spec))
	default:
		return target, false
	}
	kind := schema.FromAPIVersionAndKind(reference.APIVersion, properKind(reference.Kind)).GroupKind()
	for _, r := range []*apiResource{deployments, statefulSets, rollouts} {
		if kind == r.version.WithKind(r.apiKind).GroupKind() {
			target = policy.Ref{Kind: r.kind.Name, Scope: s.Namespace, Name: reference.Name}
		}
	}
	return target, true
}

// shareReplicas guards a count that the autoscaler has not set yet, and so does not own. An
// apply that drops replicas would reset it to 1, and one that adds them would meet no conflict.
func (c *client) shareReplicas(ctx context.Context, s *snapshot) (*policy.HandoverWrite, error) {
	replicas := policy.Dig[any](s.whole.Object, "spec", "replicas")
	guards := s.owners.where(func(owner fieldOwner) bool { return owner.isOurs() || owner.Subresource == "scale" })
	if replicas == nil || guards.own([]string{"f:spec", "f:replicas"}) || len(s.owners.where(fieldOwner.isOtherApplier)) == 0 {
		return nil, nil
	}
	patch := handoverPatch{types.ApplyPatchType, replicasManager, policy.Spec{}, policy.Spec{"replicas": replicas}}
	count := policy.As[float64](replicas)
	return c.prepare(ctx, s, patch, policy.ShareStep, []policy.Field{{Path: policy.PathOf("replicas"), From: count, To: count}})
}

func (c *client) shareStep(declared *policy.Declaration) policy.HandoverStep {
	return c.step(declared.Ref, func(ctx context.Context, s *snapshot) (*policy.HandoverWrite, error) {
		if s.live.Terminating {
			return nil, s.checkWritable()
		}
		patch, fields := s.share(declared)
		ours := s.owners.where(fieldOwner.isOurs)
		needed := false
		for i, field := range fields {
			fields[i].From = field.To
			needed = needed || !ours.own(s.body.ownershipPaths(field.Path)...)
		}
		if policy.Dig[any](patch.metadata, "annotations", resourcePolicyKey) != nil && s.Annotations[resourcePolicyKey] != keepPolicy {
			fields, needed = append(fields, policy.Field{Path: markPath("annotations", resourcePolicyKey), To: keepPolicy}), true
		}
		if !needed {
			return nil, nil
		}
		return c.prepare(ctx, s, patch, policy.ShareStep, fields)
	})
}

// share returns the apply that shares an object's fields, and those fields.
func (s *snapshot) share(declared *policy.Declaration) (handoverPatch, []policy.Field) {
	if s.resource.kind.Restarts {
		return s.shareOfWorkload(declared)
	}
	return s.shareOfAutoscaler(declared)
}

// sharedEarlier returns what an earlier handover owns. An apply must name all of that
// again, or the server would remove it.
func (s *snapshot) sharedEarlier() fieldOwnerList {
	return s.owners.where(func(owner fieldOwner) bool { return owner.Manager == handoverManager })
}

// shareOfWorkload leaves the containers that Git does not declare to the other tool.
func (s *snapshot) shareOfWorkload(declared *policy.Declaration) (handoverPatch, []policy.Field) {
	managed, earlier := managedLeaves(s.resource.kind, declared, s.live.Spec), s.sharedEarlier()
	fields := slices.DeleteFunc(s.resource.kind.Leaves(s.live.Spec), func(leaf policy.Field) bool {
		isManaged := slices.ContainsFunc(managed, func(other policy.Field) bool { return other.Path.Equal(leaf.Path) })
		return !isManaged && (!isQuantityPath(leaf.Path) || !earlier.own(s.body.ownershipPaths(leaf.Path)...))
	})
	w, pod := s.body.(*workloadBody), map[string][]policy.Spec{}
	for i, container := range w.containers {
		resources := map[string]policy.Spec{}
		for _, field := range fields {
			if group := field.Path.Parent().Last(); field.Path[1].Name == container.Name {
				if resources[group] == nil {
					resources[group] = policy.Spec{}
				}
				resources[group][field.Path.Last()] = field.To
			}
		}
		if list := containerAt(i, w.firstInit)[3]; len(resources) > 0 {
			pod[list] = append(pod[list], policy.Spec{"name": container.Name, "resources": resources})
		}
	}
	return handoverPatch{types.ApplyPatchType, handoverManager, policy.Spec{}, policy.Spec{"template": policy.Spec{"spec": pod}}}, fields
}

// fieldsToShare sorts an autoscaler's top-level fields. To send a secret would copy it into
// the server's audit log.
func (s *snapshot) fieldsToShare(declared *policy.Declaration) (shared, unshared []string) {
	earlier := s.sharedEarlier()
	for _, name := range slices.Sorted(maps.Keys(s.live.Spec)) {
		ignored := slices.ContainsFunc(declared.Ignore, func(path policy.Path) bool { return path[0].Name == name })
		at := []string{"f:spec", "f:" + name}
		if s.resource == hpas && name == annotationsField {
			at = []string{"f:metadata", "f:annotations"}
		}
		if earlier.own(at) || !ignored && !policy.HoldsSecret(s.live.Spec[name]) {
			shared = append(shared, name)
		} else {
			unshared = append(unshared, name)
		}
	}
	return shared, unshared
}

// shareOfAutoscaler also asks Helm to keep the object, which is to leave the chart whole. It does
// so with no marks too, as Helm deletes what leaves a release by its name alone.
func (s *snapshot) shareOfAutoscaler(declared *policy.Declaration) (handoverPatch, []policy.Field) {
	shared, _ := s.fieldsToShare(declared)
	spec, annotations := policy.Spec{}, policy.Spec{resourcePolicyKey: keepPolicy}
	for _, name := range shared {
		if s.resource == hpas && name == annotationsField {
			maps.Copy(annotations, policy.Dig[policy.Spec](s.live.Spec, name))
		} else if value := policy.Dig[any](s.whole.Object, "spec", name); value != nil {
			spec[name] = value
		}
	}
	fields := slices.DeleteFunc(s.resource.kind.Leaves(s.live.Spec), func(leaf policy.Field) bool { return !slices.Contains(shared, leaf.Path[0].Name) })
	return handoverPatch{types.ApplyPatchType, handoverManager, policy.Spec{"annotations": annotations}, spec}, fields
}
