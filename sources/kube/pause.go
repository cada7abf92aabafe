package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/scalesync/scalesync/internal/policy"
)

func (p *provider) SetPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (string, *policy.Pause, error) {
	annotations := policy.Spec{policy.PauseUntilKey: nil, policy.PauseReasonKey: nil}
	if pause != nil {
		annotations = policy.Spec{policy.PauseUntilKey: pause.Until, policy.PauseReasonKey: pause.Reason}
	}
	client, r := p.client.Load(), resourceOf(ref.Kind)
	before, err := client.get(ctx, ref)
	if err != nil {
		return "", nil, client.explain(err)
	}
	request := r.at(client.restFor(r).Patch(types.MergePatchType), ref.Scope).Name(ref.Name).Param("fieldManager", pauseManager)
	if _, err := r.receive(ctx, request.Body(jsonBody(policy.Spec{"metadata": policy.Spec{"annotations": annotations}}))); err != nil {
		return "", nil, client.explain(secretsOf(policy.Write{Live: policy.Live{Native: before}}).redact(err))
	}
	var former *policy.Pause
	if before != nil {
		former = policy.PauseIn(before.Annotations)
	}
	return r.title(ref), former, nil
}
