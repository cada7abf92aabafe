// Package gcp is all that Google Cloud means to scalesync: Compute Engine's zonal and
// regional autoscalers, how they are read and written, and what Cloud Audit Logs say of who
// changed them. It speaks REST over raw JSON, since the generated clients lose zeros or nulls.
package gcp

import (
	"path"
	"regexp"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// Platform describes the Google Cloud kinds and their documents.
var Platform = &policy.Platform{
	Name: "gcp", TrailName: "Cloud Audit Logs",
	Kinds:         []*policy.Kind{autoscalerKind},
	Formats:       []*policy.Format{autoscalerFormat},
	Export:        export,
	CheckTogether: policy.CheckExclusive(autoscalerKind, "a group takes one autoscaler"),
}

const apiVersion = "gcp.scalesync.io/v1"

// declaredAutoscaler also takes what a block pasted from gcloud holds.
type declaredAutoscaler struct {
	Zone, Region, Name string
	autoscalerSpec
	ID                                                            any `json:"id"`
	Kind, CreationTimestamp, SelfLink                             any
	Status, StatusDetails, RecommendedSize, ScalingScheduleStatus any
}

var specSchema = policy.SchemaOf[autoscalerSpec](nil)

var autoscalerFormat = &policy.Format{
	APIVersion: apiVersion, Kind: "Autoscaler", Declares: autoscalerKind.Name, Dialect: policy.Relaxed, Telltale: policyField,
	Schema:     policy.SchemaOf[policy.CloudDocument[declaredAutoscaler]](nil).WithFreeText("annotations", descriptionField),
	SpecSchema: specSchema,
	Declare:    declare,
}

var (
	resourceName = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	regionName   = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+$`)
	zoneName     = regexp.MustCompile(`^[a-z]+(-[a-z]+)+[0-9]+-[a-z0-9]*[a-z]$`)
	// groupLink matches a group's URL, whole or from any part on.
	groupLink = regexp.MustCompile(`(?:^|/)(?:projects/([^/]+)/)?(?:zones|regions)/([^/]+)/instanceGroupManagers/([^/]+)$`)
)

const nameRule = "start with a lower-case letter, then use up to 62 more, digits and hyphens, and do not end with a hyphen"

func declare(document policy.Spec, c policy.Checker) (*policy.Declaration, *policy.Kind) {
	written, name := policy.Dig[policy.Spec](document, "spec"), policy.Dig[string](document, "metadata", "name")
	if at := c.At("metadata", "name"); at.Require(name != "") && !resourceName.MatchString(name) {
		at.Fault("cannot be %q; %s", name, nameRule)
	}
	c = c.At("spec")
	if repeated, set := written["name"]; set && repeated != name {
		c.At("name").Fault("is %q, but metadata.name is %q; make them the same, or remove it", repeated, name)
	}
	declared := &policy.Declaration{Ref: policy.Ref{Kind: autoscalerKind.Name, Scope: scopeIn(written, c), Name: name}, Spec: specOf(written)}
	target := policy.Dig[string](written, targetField)
	switch link := groupLink.FindStringSubmatch(target); {
	case link == nil && target != "" && !resourceName.MatchString(target):
		c.At(targetField).Fault("cannot be %q; write the managed instance group's name, or its URL", target)
	case link != nil && declared.Ref.Scope != "" && link[2] != declared.Ref.Scope:
		c.At(targetField).Fault("is in %s, and the autoscaler in %s; they must be in the same zone or region", link[2], declared.Ref.Scope)
	}
	if c.At(descriptionField).Node() == nil {
		declared.Ignore = []policy.Path{policy.PathOf(descriptionField)}
	}
	return declared, autoscalerKind
}

// scopeIn returns the name of a document's zone or region, which may be written as a URL.
func scopeIn(written policy.Spec, c policy.Checker) (scope string) {
	if written == nil {
		return ""
	}
	c.ExactlyOne(written, "zone", "region")
	if zone, set := written["zone"].(string); set {
		scope = path.Base(zone)
		if !zoneName.MatchString(scope) {
			c.At("zone").Fault("cannot be %q; write a zone such as us-central1-a, or use region", zone)
		}
	} else if region, set := written["region"].(string); set {
		scope = path.Base(region)
		if !regionName.MatchString(scope) {
			c.At("region").Fault("cannot be %q; write a region such as us-central1, or use zone", region)
		}
	}
	return scope
}

// scopeField is zone or region. Only a region's name ends in a digit.
func scopeField(scope string) string {
	if strings.TrimRight(scope, "0123456789") != scope {
		return "region"
	}
	return "zone"
}

func export(live policy.Live) (*policy.Format, policy.Spec) {
	spec := policy.Dig[policy.Spec](autoscalerKind.Compact(nil, live.Spec))
	spec[scopeField(live.Ref.Scope)] = live.Ref.Scope
	// A signal at its default target would be left as a bare {}.
	for _, signal := range []string{cpuField, loadField} {
		if settings := policy.Dig[policy.Spec](spec, policyField, signal); settings != nil {
			settings[utilizationField] = autoscalerKind.Get(live.Spec, policy.PathOf(policyField, signal, utilizationField))
		}
	}
	return autoscalerFormat, policy.Spec{"apiVersion": apiVersion, "kind": autoscalerFormat.Kind, "metadata": policy.Spec{"name": live.Ref.Name}, "spec": spec}
}
