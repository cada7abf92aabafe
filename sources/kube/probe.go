package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// permission is the resourceAttributes of an access review.
type permission struct {
	Verb      string `json:"verb"`
	Group     string `json:"group"`
	Resource  string `json:"resource"`
	Namespace string `json:"namespace"`
}

// Probe asks the server's authorizer, so that nothing need be written.
func (p *provider) Probe(ctx context.Context, needs policy.Needs) []policy.Finding {
	var permissions []permission
	need := func(r *apiResource, namespace string, verbs ...string) {
		for _, verb := range verbs {
			if next := (permission{verb, r.version.Group, r.plural, namespace}); !slices.Contains(permissions, next) {
				permissions = append(permissions, next)
			}
		}
	}
	refs := needs.Refs
	if len(refs) == 0 {
		refs = []policy.Ref{{Kind: hpaKind.Name}}
	}
	for _, ref := range refs {
		r := resourceOf(ref.Kind)
		for _, namespace := range p.namespaces(nil) {
			need(r, namespace, "list", "watch")
		}
		if !needs.Write || ref.Scope == "" {
			continue
		}
		need(r, ref.Scope, "get", "patch")
		need(&apiResource{plural: "events"}, ref.Scope, "create")
		if !r.kind.Fixed {
			need(r, ref.Scope, "create")
		}
		if !r.kind.Fixed && needs.Prune {
			need(r, ref.Scope, "delete")
		}
	}

	client := p.client.Load()
	var findings []policy.Finding
	for _, wanted := range permissions {
		finding := policy.Finding{
			What:     fmt.Sprintf("%s %s in %s", wanted.Verb, wanted.Resource, cmp.Or(wanted.Namespace, "all namespaces")),
			Optional: wanted.Resource == "events",
		}
		allowed, err := client.allows(ctx, wanted)
		if err != nil {
			return append(findings, policy.Finding{What: "ask the server for permissions", Err: client.explain(err)})
		}
		if !allowed {
			finding.Err = errors.New("not allowed")
			finding.Mend = fmt.Sprintf("grant the verb %s on %s (API group %q) in a Role or ClusterRole", wanted.Verb, wanted.Resource, wanted.Group)
		}
		findings = append(findings, finding)
	}
	return findings
}

func (c *client) allows(ctx context.Context, wanted permission) (bool, error) {
	review := policy.Spec{
		"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
		"spec": policy.Spec{"resourceAttributes": wanted},
	}
	request := c.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").SetHeader("Accept", "application/json")
	reply, err := request.Body(jsonBody(review)).Timeout(requestTimeout).DoRaw(ctx)
	if err != nil {
		return false, err
	}
	err = json.Unmarshal(reply, &review)
	return policy.Dig[bool](review, "status", "allowed"), err
}
