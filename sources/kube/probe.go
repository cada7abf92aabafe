package kube

import (
	"cmp"
	"context"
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
	// where words the namespace, and usedTo says what an optional permission is for.
	where, usedTo string
}

func (p permission) resource() string { return path.Join(p.Resource, p.Subresource) }

// Probe asks the server's authorizer, so that nothing need be written.
func (p *provider) Probe(ctx context.Context, needs policy.Needs) (findings []policy.Finding) {
	client := p.client.Load()
	for _, r := range apiResources {
		if !r.kind.Optional || !slices.ContainsFunc(needs.Refs, func(ref policy.Ref) bool { return ref.Kind == r.kind.Name }) {
			continue
		}
		finding := policy.Finding{What: fmt.Sprintf("find the CRD %s.%s", r.plural, r.version.Group), Err: client.explain(client.checkInstalled(ctx, r))}
		if errors.Is(finding.Err, policy.ErrNotInstalled) {
			finding.Mend = "install it, or remove the kind's documents from Git"
		}
		findings = append(findings, finding)
	}
	for _, wanted := range p.permissionsFor(needs) {
		finding := policy.Finding{What: fmt.Sprintf("%s %s in %s", wanted.Verb, wanted.resource(), wanted.where), Optional: wanted.usedTo != ""}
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

func (p *provider) permissionsFor(needs policy.Needs) (permissions []permission) {
	add := func(next permission) {
		next.where = cmp.Or(next.where, next.Namespace, "all namespaces")
		if !slices.Contains(permissions, next) {
			permissions = append(permissions, next)
		}
	}
	need := func(r *apiResource, namespace string, verbs ...string) {
		for _, verb := range verbs {
			add(permission{Verb: verb, Group: r.version.Group, Resource: r.plural, Namespace: namespace, where: r.where(namespace)})
		}
	}
	refs := needs.Refs
	if len(refs) == 0 {
		refs = []policy.Ref{{Kind: hpaKind.Name}}
	}
	for _, ref := range refs {
		r := resourceOf(ref.Kind)
		for _, namespace := range p.namespaces(r, nil) {
			for _, read := range append([]*apiResource{r}, p.options.sharingKeys(r)...) {
				need(read, namespace, "list", "watch")
			}
			switch r {
			case hpas, scaledObjects:
				add(permission{Verb: "get", Group: "*", Resource: "*", Subresource: "scale", Namespace: cmp.Or(ref.Scope, namespace),
					usedTo: "count the replicas of any kind of target, where no HPA's status does"})
			case scaledJobs:
				add(permission{Verb: "list", Group: jobs.version.Group, Resource: jobs.plural, Namespace: ref.Scope, usedTo: "count what a ScaledJob runs"})
			}
		}
		if !needs.Write || ref.Name == "" {
			continue
		}
		need(r, ref.Scope, "get", "patch")
		add(permission{Verb: "create", Resource: "events", Namespace: eventNamespace(ref), usedTo: "show repairs and holds in kubectl describe"})
		if !r.kind.Fixed {
			need(r, ref.Scope, "create")
		}
		if !r.kind.Fixed && needs.Prune {
			need(r, ref.Scope, "delete")
		}
	}
	add(permission{Verb: "get", Resource: "namespaces", Namespace: metav1.NamespaceSystem, Name: metav1.NamespaceSystem,
		usedTo: "tell a new cluster at the same address from the old one"})
	return permissions
}

func (c *client) allows(ctx context.Context, wanted permission) (bool, error) {
	review := policy.Spec{
		"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
		"spec": policy.Spec{"resourceAttributes": wanted},
	}
	var reply struct{ Status struct{ Allowed bool } }
	err := receiveJSON(ctx, c.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").Body(jsonBody(review)), &reply)
	return reply.Status.Allowed, err
}
