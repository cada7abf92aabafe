package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scalesync/scalesync/internal/policy"
)

// permission is the resourceAttributes of an access review.
type permission struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name,omitempty"`
	// usedTo says what an optional permission is for.
	usedTo string
}

func (p permission) resource() string { return path.Join(p.Resource, p.Subresource) }

// Probe asks the server's authorizer, so that nothing need be written.
func (p *provider) Probe(ctx context.Context, needs policy.Needs) []policy.Finding {
	var permissions []permission
	add := func(next permission) {
		if !slices.Contains(permissions, next) {
			permissions = append(permissions, next)
		}
	}
	need := func(r *apiResource, namespace string, verbs ...string) {
		for _, verb := range verbs {
			add(permission{Verb: verb, Group: r.version.Group, Resource: r.plural, Namespace: namespace})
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
			if r == hpas {
				add(permission{Verb: "get", Group: "*", Resource: "*", Subresource: "scale", Namespace: cmp.Or(ref.Scope, namespace),
					usedTo: "count the replicas of any kind of target, where an HPA's status does not"})
			}
		}
		if !needs.Write || ref.Scope == "" {
			continue
		}
		need(r, ref.Scope, "get", "patch")
		add(permission{Verb: "create", Resource: "events", Namespace: ref.Scope, usedTo: "show repairs and holds in kubectl describe"})
		if !r.kind.Fixed {
			need(r, ref.Scope, "create")
		}
		if !r.kind.Fixed && needs.Prune {
			need(r, ref.Scope, "delete")
		}
	}
	add(permission{Verb: "get", Resource: "namespaces", Namespace: metav1.NamespaceSystem, Name: metav1.NamespaceSystem,
		usedTo: "tell a new cluster at the same address from the old one"})

	client := p.client.Load()
	var findings []policy.Finding
	for _, wanted := range permissions {
		finding := policy.Finding{
			What:     fmt.Sprintf("%s %s in %s", wanted.Verb, wanted.resource(), cmp.Or(wanted.Namespace, "all namespaces")),
			Optional: wanted.usedTo != "",
		}
		allowed, err := client.allows(ctx, wanted)
		if err != nil {
			return append(findings, policy.Finding{What: "ask the server for permissions", Err: client.explain(err)})
		}
		if !allowed {
			finding.Err = errors.New("not allowed")
			finding.Mend = fmt.Sprintf("grant the verb %s on %s (API group %q) in a Role or ClusterRole", wanted.Verb, wanted.resource(), wanted.Group)
			if finding.Optional {
				finding.Mend += ", to " + wanted.usedTo
			}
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
