package kube

import (
	"context"
	"encoding/json"
	"fmt"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/policy"
)

// Count implements policy.Counter. It asks a Deployment or a StatefulSet itself,
// and otherwise, or if that is forbidden, the Scale subresource.
func (p *provider) Count(ctx context.Context, ref policy.Ref, spec policy.Spec) (int, error) {
	client, target := p.client.Load(), policy.As[objectReference](spec["scaleTargetRef"])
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
			return 0, client.explain(err)
		}
	}
	found, err := p.discovered.find(ctx, client, kind)
	switch {
	case found == nil:
		return 0, client.explain(err)
	case found.scalable:
		return client.scale(ctx, &found.apiResource, ref.Scope, target.Name)
	}
	err = getJSON(ctx, found.at(client.rest.Get(), ref.Scope).Name(target.Name), &struct{}{})
	if apierrors.IsNotFound(err) {
		return 0, nil
	}
	return 0, fmt.Errorf("the kind %s has no Scale subresource", kind)
}

// scale returns the replicas that an object asks for, or zero if it does not exist.
func (c *client) scale(ctx context.Context, r *apiResource, namespace, name string) (int, error) {
	var scale autoscalingv1.Scale
	err := getJSON(ctx, r.at(c.rest.Get(), namespace).Name(name).SubResource("scale"), &scale)
	if apierrors.IsNotFound(err) {
		return 0, nil
	}
	return int(scale.Spec.Replicas), c.explain(err)
}

func getJSON(ctx context.Context, request *rest.Request, into any) error {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Timeout(requestTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // its error is the result's
	return json.Unmarshal(body, into)
}
