package aws

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	appTargetKindName   = "app-target"
	appPolicyKindName   = "app-policy"
	appScheduleKindName = "app-schedule"

	namespaceField = "serviceNamespace"
	resourceField  = "resourceId"
	dimensionField = "scalableDimension"
)

var errTargetID = errors.New("write its ID with the namespace, the resource ID and the dimension, as TARGET/app-target/ecs/service/prod/web/ecs:service:DesiredCount")

// scalable is the identity of a scalable target. Its namespace starts its dimension.
type scalable struct {
	resourceID string
	dimension  types.ScalableDimension
}

func (s scalable) namespace() types.ServiceNamespace {
	namespace, _, _ := strings.Cut(string(s.dimension), ":")
	return types.ServiceNamespace(namespace)
}

// segments returns the segments of the target's ID. A resource ID with an empty part, as a
// custom resource's URL has, is one segment.
func (s scalable) segments() []string {
	resource := strings.Split(s.resourceID, "/")
	if slices.Contains(resource, "") {
		resource = []string{s.resourceID}
	}
	return slices.Concat([]string{string(s.namespace())}, resource, []string{string(s.dimension)})
}

func (s scalable) ref() policy.Ref { return policy.NewRef(appTargetKindName, s.segments()...) }

// child returns the ref of one of the target's policies or scheduled actions.
func (s scalable) child(kind, name string) policy.Ref {
	return policy.NewRef(kind, append(s.segments(), name)...)
}

// targetOf returns the target that a resource is, or belongs to. It is zero if the ref has
// too few segments.
func targetOf(ref policy.Ref) scalable {
	segments := ref.Segments()
	if ref.Kind != appTargetKindName {
		segments = segments[:len(segments)-1]
	}
	if len(segments) < 3 {
		return scalable{}
	}
	last := len(segments) - 1
	return scalable{strings.Join(segments[1:last], "/"), types.ScalableDimension(segments[last])}
}

func appParentOf(ref policy.Ref) policy.Ref {
	if ref.Kind == appTargetKindName {
		return ref
	}
	return targetOf(ref).ref()
}

// isWellFormed reports whether a ref that a user typed is spelt as ours are.
func isWellFormed(ref policy.Ref) bool {
	target := targetOf(ref)
	return slices.Contains(target.dimension.Values(), target.dimension) && (ref == target.ref() || ref == target.child(ref.Kind, ref.Name))
}

func checkWhole(ref policy.Ref) error {
	if !isWellFormed(ref) {
		return errTargetID
	}
	return nil
}

// resourceShapes holds the form of the resource IDs of each dimension, by the dimension's
// namespace and resource type. Capitals stand for names. The others take any ID.
var resourceShapes = map[string]string{
	"ecs:service":                    "service/CLUSTER/SERVICE",
	"ec2:spot-fleet-request":         "spot-fleet-request/ID",
	"elasticmapreduce:instancegroup": "instancegroup/CLUSTER/GROUP",
	"appstream:fleet":                "fleet/FLEET",
	"dynamodb:table":                 "table/TABLE",
	"dynamodb:index":                 "table/TABLE/index/INDEX",
	"rds:cluster":                    "cluster:CLUSTER",
	"neptune:cluster":                "cluster:CLUSTER",
	"sagemaker:variant":              "endpoint/ENDPOINT/variant/VARIANT",
	"sagemaker:inference-component":  "inference-component/COMPONENT",
	"lambda:function":                "function:FUNCTION:ALIAS",
	"cassandra:table":                "keyspace/KEYSPACE/table/TABLE",
	"elasticache:cache-cluster":      "cache-cluster/CLUSTER",
	"elasticache:replication-group":  "replication-group/GROUP",
	"workspaces:workspacespool":      "workspacespool/ID",
}

var resourcePatterns = func() map[string]*regexp.Regexp {
	patterns, name := map[string]*regexp.Regexp{}, regexp.MustCompile(`[A-Z]+`)
	for resourceType, shape := range resourceShapes {
		patterns[resourceType] = regexp.MustCompile("^" + name.ReplaceAllString(shape, `[^/:\s]+`) + "$")
	}
	return patterns
}()

// declaredTarget is how each of the three kinds names its target.
type declaredTarget struct {
	ServiceNamespace  types.ServiceNamespace
	ResourceID        string `json:"resourceId"`
	ScalableDimension types.ScalableDimension
	// CreationTime is in a block pasted from the AWS CLI.
	CreationTime any
}

// takeTarget moves the target's identity from the spec to the ID.
func takeTarget(declared *policy.Declaration, c policy.Checker) scalable {
	const longestID = 1600
	spec := declared.Spec
	target := scalable{policy.Dig[string](spec, resourceField), types.ScalableDimension(policy.Dig[string](spec, dimensionField))}
	checkName(target.resourceID, longestID, c.At(resourceField))
	if c.At(dimensionField).Require(target.dimension != "") {
		if namespace, set := spec[namespaceField]; set && namespace != string(target.namespace()) {
			c.At(namespaceField).Fault("is %s, but %s is in %s; correct one, or remove it", namespace, target.dimension, target.namespace())
		}
		resourceType := string(target.dimension[:strings.LastIndex(string(target.dimension), ":")])
		if pattern := resourcePatterns[resourceType]; pattern != nil && target.resourceID != "" && !pattern.MatchString(target.resourceID) {
			c.At(resourceField).Fault("cannot be %q; with %s, write it as %s", target.resourceID, target.dimension, resourceShapes[resourceType])
		}
	}
	for _, field := range []string{namespaceField, resourceField, dimensionField} {
		delete(spec, field)
	}
	if declared.Ref.Kind == appTargetKindName {
		declared.Ref = target.ref()
	} else {
		declared.Ref = target.child(declared.Ref.Kind, declared.Ref.Name)
	}
	return target
}

// afterTarget is the After of a policy or a scheduled action.
func afterTarget(ref policy.Ref, _ policy.Spec) []policy.Ref { return []policy.Ref{appParentOf(ref)} }
