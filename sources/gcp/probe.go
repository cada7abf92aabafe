package gcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// permissionsFor returns the needed permissions that no harmless call can try.
func permissionsFor(needs policy.Needs) []string {
	permissions := []string{"compute.autoscalers.get", "compute.instanceGroupManagers.get"}
	if !needs.Write {
		return permissions
	}
	permissions = append(permissions, "compute.autoscalers.create", "compute.autoscalers.update", "compute.instanceGroupManagers.use")
	for _, field := range []string{"zone", "region"} {
		if slices.ContainsFunc(needs.Refs, func(ref policy.Ref) bool { return scopeField(ref.Scope) == field }) {
			permissions = append(permissions, "compute."+field+"Operations.get", "compute."+field+"Operations.list")
		}
	}
	if needs.Prune {
		permissions = append(permissions, "compute.autoscalers.delete")
	}
	return permissions
}

// Probe implements policy.Provider. It lists, and asks Resource Manager about the rest.
func (s *session) Probe(ctx context.Context, needs policy.Needs) (findings []policy.Finding) {
	c := s.client.Load()
	for _, collection := range []string{"autoscalers", "instanceGroupManagers"} {
		_, err := c.listAggregated(ctx, collection)
		findings = append(findings, finding("compute."+collection+".list", err))
	}
	_, err := s.Calls(ctx, time.Now(), time.Now())
	trail := finding("logging.logEntries.list", err)
	trail.Optional = true

	var granted struct{ Permissions []string }
	wanted := permissionsFor(needs)
	if err := c.call(ctx, request{
		name: "projects.testIamPermissions", host: "cloudresourcemanager", method: http.MethodPost,
		path: "/v1/projects/" + url.PathEscape(c.project) + ":testIamPermissions", body: policy.Spec{"permissions": wanted},
	}, &granted); err != nil {
		return append(findings, trail, policy.Finding{
			What: fmt.Sprintf("ask about %d further permissions", len(wanted)), Err: err, Mend: "enable the Cloud Resource Manager API, which only doctor needs",
		})
	}
	for _, permission := range wanted {
		if slices.Contains(granted.Permissions, permission) {
			findings = append(findings, finding(permission, nil))
		} else {
			findings = append(findings, finding(permission, policy.ErrForbidden))
		}
	}
	return append(findings, trail)
}

func finding(permission string, err error) policy.Finding {
	found := policy.Finding{What: permission, Err: err}
	if errors.Is(err, policy.ErrForbidden) {
		found.Mend = "grant the principal a role with " + permission + " on the project"
	}
	return found
}
