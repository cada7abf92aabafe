package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/scalesync/scalesync/internal/policy"
)

// Count implements policy.Counter.
func (p *provider) Count(ctx context.Context, ref policy.Ref, spec policy.Spec) (int, error) {
	switch resourceOf(ref.Kind) {
	case scaledObjects: // its HPA would say, but a pause removes that
		return p.countReplicas(ctx, ref, referenceIn(kedaTarget(spec)))
	case scaledJobs:
		return p.client.Load().countJobs(ctx, ref)
	case vpas: // it has recommended nothing for that workload yet
		return 0, nil
	case nodePools:
		return 0, errors.New("the NodePool has no status yet")
	}
	return p.countReplicas(ctx, ref, referenceIn(spec["scaleTargetRef"]))
}

var jobs = &apiResource{version: schema.GroupVersion{Group: "batch", Version: "v1"}, plural: "jobs"}

// countJobs counts those of a ScaledJob that have not ended.
func (c *client) countJobs(ctx context.Context, ref policy.Ref) (running int, err error) {
	var list struct {
		Items []struct {
			Status struct{ Conditions []condition }
		}
	}
	err = receiveJSON(ctx, jobs.at(c.rest.Get(), ref.Scope).Param("labelSelector", "scaledjob.keda.sh/name="+ref.Name), &list)
	for _, job := range list.Items {
		if !slices.ContainsFunc(job.Status.Conditions, func(c condition) bool { return c.Status == "True" && (c.Type == "Complete" || c.Type == "Failed") }) {
			running++
		}
	}
	return running, c.explain(err)
}

// countReplicas asks a Deployment or a StatefulSet itself, and otherwise, or if that
// is forbidden, the Scale subresource.
func (p *provider) countReplicas(ctx context.Context, ref policy.Ref, target objectReference) (int, error) {
	client := p.client.Load()
	// As for the HPA controller, any version of the group will do.
	kind := schema.FromAPIVersionAndKind(target.APIVersion, properKind(target.Kind)).GroupKind()
	for _, r := range []*apiResource{deployments, statefulSets} {
		if kind != r.version.WithKind(r.apiKind).GroupKind() {
			continue
		}
		switch o, err := client.get(ctx, policy.Ref{Kind: r.kind.Name, Scope: ref.Scope, Name: target.Name}); {
		case o != nil:
			return int(o.running), nil
		case apierrors.IsForbidden(err):
			return client.scale(ctx, r, ref.Scope, target.Name)
		default:
			return 0, cmp.Or(client.explain(err), policy.ErrNoTarget)
		}
	}
	found, err := p.discovered.find(ctx, client, kind)
	switch {
	case found == nil:
		return 0, cmp.Or(client.explain(err), policy.ErrNoTarget)
	case found.scalable:
		return client.scale(ctx, &found.apiResource, ref.Scope, target.Name)
	}
	err = receiveJSON(ctx, found.at(client.rest.Get(), ref.Scope).Name(target.Name), &struct{}{})
	if apierrors.IsNotFound(err) {
		return 0, policy.ErrNoTarget
	}
	return 0, fmt.Errorf("the kind %s has no Scale subresource", kind)
}

// scale returns the replicas that an object asks for.
func (c *client) scale(ctx context.Context, r *apiResource, namespace, name string) (int, error) {
	var scale autoscalingv1.Scale
	err := receiveJSON(ctx, r.at(c.rest.Get(), namespace).Name(name).SubResource("scale"), &scale)
	if apierrors.IsNotFound(err) {
		return 0, policy.ErrNoTarget
	}
	// A custom resource, such as a Rollout, may run more than it asks for.
	if strings.Contains(r.version.Group, ".") {
		scale.Spec.Replicas = max(scale.Spec.Replicas, scale.Status.Replicas)
	}
	return int(scale.Spec.Replicas), c.explain(err)
}
