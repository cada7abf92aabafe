package memory

import (
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// Platform describes the kinds and their documents. A document's name is all of
// the ID that follows the kind:
//
//	apiVersion: memory.scalesync.io/v1
//	kind: Scaler
//	metadata: {name: shop/web}
//	spec: {workload: web, min: 2, max: 10}
var Platform = &policy.Platform{
	Name:    "memory",
	Kinds:   []*policy.Kind{scalerKind, driverKind, groupKind, ruleKind, poolKind},
	Formats: []*policy.Format{formats[ScalerKind], formats[DriverKind], formats[GroupKind], formats[RuleKind], formats[PoolKind]},
	Export: func(live policy.Live) (*policy.Format, policy.Spec) {
		return formats[live.Ref.Kind], Document(live.Ref, live.Spec)
	},
}

const apiVersion = "memory.scalesync.io/v1"

var formats = map[string]*policy.Format{
	ScalerKind: newFormat[Scaler]("Scaler", scalerKind, "NAMESPACE/NAME"),
	DriverKind: newFormat[Driver]("Driver", driverKind, "NAMESPACE/NAME"),
	GroupKind:  newFormat[Group]("Group", groupKind, "NAME"),
	RuleKind:   newFormat[Rule]("Rule", ruleKind, "GROUP/NAME"),
	PoolKind:   newFormat[Pool]("Pool", poolKind, "REGION/CLUSTER/NAME"),
}

// Document returns the document that declares a spec, which is a tree or one of
// this package's structs. Its JSON is a valid file.
func Document(ref policy.Ref, spec any) policy.Spec {
	return policy.Spec{
		"apiVersion": apiVersion, "kind": formats[ref.Kind].Kind,
		"metadata": policy.Spec{"name": strings.Join(ref.Segments(), "/")}, "spec": policy.SpecOf(spec),
	}
}

type document[S any] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name        string
		Annotations map[string]string
	}
	Spec S
}

func newFormat[S any](name string, kind *policy.Kind, nameForm string) *policy.Format {
	return &policy.Format{
		APIVersion: apiVersion, Kind: name, Declares: kind.Name,
		Schema: policy.SchemaOf[document[S]](nil), SpecSchema: policy.SchemaOf[S](nil),
		Declare: func(document policy.Spec, c policy.Checker) (*policy.Declaration, *policy.Kind) {
			segments := strings.Split(policy.Dig[string](document, "metadata", "name"), "/")
			if len(segments) != strings.Count(nameForm, "/")+1 || slices.Contains(segments, "") {
				c.At("metadata", "name").Fault("must have the form %s", nameForm)
			}
			return &policy.Declaration{Ref: policy.NewRef(kind.Name, segments...), Spec: policy.Dig[policy.Spec](document, "spec")}, kind
		},
	}
}
