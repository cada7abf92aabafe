package kube

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scalesync/scalesync/internal/policy"
)

// DryRun implements policy.DryRunner with the server's dry run.
func (p *provider) DryRun(ctx context.Context, write policy.Write) error {
	err := p.client.Load().dryRun(ctx, write)
	if err != nil && write.Action == policy.Create && write.Live.Ref.Kind == scaledObjectName {
		return p.dryRunBesideRival(ctx, write, err)
	}
	return err
}

func (c *client) dryRun(ctx context.Context, write policy.Write) error {
	request, err := c.requestFor(write)
	if err != nil {
		return err
	}
	_, err = resourceOf(write.Live.Ref.Kind).receive(ctx, request.Param("dryRun", metav1.DryRunAll))
	err = secretsOf(write).redact(err)
	switch {
	case err == nil, apierrors.IsAlreadyExists(err):
		return nil
	// Admission refuses with 403 too. Only the authorizer names the verb.
	case apierrors.IsForbidden(err) && deniedVerb.MatchString(err.Error()):
		return fmt.Errorf("%w: %w", policy.ErrForbidden, c.explain(err))
	default:
		return c.explain(err)
	}
}

var deniedVerb = regexp.MustCompile(`cannot (create|patch) resource`)

// dryRunBesideRival asks again about a ScaledObject that was refused. KEDA's webhook
// refuses any whose workload has an autoscaler, which in a rename is about to be
// deleted. A workload of another name gets past that rule and no other.
func (p *provider) dryRunBesideRival(ctx context.Context, write policy.Write, refusal error) error {
	kind, standIn := scaledObjects.kind, *write.Declared
	if len(p.Claimants(write.Live.Ref, kind.ExclusiveKeyOf(standIn.Spec))) == 0 {
		return refusal
	}
	standIn.Spec = kind.Set(standIn.Spec, policy.PathOf("scaleTargetRef", "name"), "scalesync-dry-run")
	write.Declared = &standIn
	// The two may also give their HPA the same name.
	if err := p.client.Load().dryRun(ctx, write); err != nil && !strings.Contains(err.Error(), "already managed by") {
		return err
	}
	if err := checkCanWake(standIn.Spec); err != nil {
		return fmt.Errorf("minReplicaCount %w", err)
	}
	return nil
}
