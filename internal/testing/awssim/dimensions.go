package awssim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	serviceCount = "ecs:service:DesiredCount"
	readUnits    = ":ReadCapacityUnits"
	writeUnits   = ":WriteCapacityUnits"
)

// namespace is the rules for one kind of scalable resource.
type namespace struct {
	role        string // what its service-linked role ends in; empty if it has none
	floor       int    // the lowest MinCapacity
	quota       int    // of targets
	policyTypes []string
}

var (
	trackingOnly    = []string{targetTracking}
	trackingAndStep = []string{targetTracking, stepScaling}
)

var namespaces = map[string]namespace{
	"appstream":        {"AppStreamFleet", 0, 500, trackingAndStep},
	"cassandra":        {"CassandraTable", 1, 500, trackingOnly},
	"comprehend":       {"ComprehendEndpoint", 1, 500, trackingOnly},
	"custom-resource":  {"CustomResource", 0, 500, trackingAndStep},
	"dynamodb":         {"DynamoDBTable", 1, 5000, trackingOnly},
	"ec2":              {"EC2SpotFleetRequest", 0, 500, trackingAndStep},
	"ecs":              {"ECSService", 0, 3000, []string{targetTracking, stepScaling, predictiveScaling}},
	"elasticache":      {"ElastiCacheRG", 1, 500, trackingOnly},
	"elasticmapreduce": {"", 0, 500, []string{stepScaling}},
	"kafka":            {"KafkaCluster", 1, 500, trackingOnly},
	"lambda":           {"LambdaConcurrency", 0, 500, trackingOnly},
	"neptune":          {"NeptuneCluster", 1, 500, trackingOnly},
	"rds":              {"RDSCluster", 0, 500, trackingAndStep},
	"sagemaker":        {"SageMakerEndpoint", 0, 500, trackingAndStep},
	"workspaces":       {"WorkSpacesPool", 1, 500, trackingAndStep},
}

// resourceIDs is the shape of each dimension's resource IDs.
var resourceIDs = map[string]*regexp.Regexp{
	"appstream:fleet:DesiredCapacity": idShape("fleet/*"),
	"cassandra:table" + readUnits:     idShape("keyspace/*/table/*"),
	"cassandra:table" + writeUnits:    idShape("keyspace/*/table/*"),

	"comprehend:document-classifier-endpoint:DesiredInferenceUnits": idShape("arn:*:comprehend:*:*:document-classifier-endpoint/*"),
	"comprehend:entity-recognizer-endpoint:DesiredInferenceUnits":   idShape("arn:*:comprehend:*:*:entity-recognizer-endpoint/*"),

	"custom-resource:ResourceType:Property":           idShape(`\S+`),
	"dynamodb:index" + readUnits:                      idShape("table/*/index/*"),
	"dynamodb:index" + writeUnits:                     idShape("table/*/index/*"),
	"dynamodb:table" + readUnits:                      idShape("table/*"),
	"dynamodb:table" + writeUnits:                     idShape("table/*"),
	"ec2:spot-fleet-request:TargetCapacity":           idShape("spot-fleet-request/*"),
	serviceCount:                                      idShape("service/*/*"),
	"elasticache:cache-cluster:Nodes":                 idShape("cache-cluster/*"),
	"elasticache:replication-group:NodeGroups":        idShape("replication-group/*"),
	"elasticache:replication-group:Replicas":          idShape("replication-group/*"),
	"elasticmapreduce:instancegroup:InstanceCount":    idShape("instancegroup/*/*"),
	"kafka:broker-storage:VolumeSize":                 idShape("arn:*:kafka:*:*:cluster/*/*"),
	"lambda:function:ProvisionedConcurrency":          idShape("function:*:*"),
	"neptune:cluster:ReadReplicaCount":                idShape("cluster:*"),
	"rds:cluster:ReadReplicaCount":                    idShape("cluster:*"),
	"sagemaker:inference-component:DesiredCopyCount":  idShape("inference-component/*"),
	"sagemaker:variant:DesiredInstanceCount":          idShape("endpoint/*/variant/*"),
	"sagemaker:variant:DesiredProvisionedConcurrency": idShape("endpoint/*/variant/*"),
	"workspaces:workspacespool:DesiredUserSessions":   idShape("workspacespool/*"),
}

// idShape compiles a pattern in which a star stands for one name.
func idShape(pattern string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", `[\w.-]+`) + "$")
}

var (
	namespaceField = required(oneOf(slices.Sorted(maps.Keys(namespaces))...))
	dimensionField = oneOf(slices.Sorted(maps.Keys(resourceIDs))...)
	targetFields   = fields{
		"ServiceNamespace": namespaceField, "ResourceId": required(nameOrARN), "ScalableDimension": required(dimensionField),
	}
)

// targetKey identifies a scalable target, or the capacity that it governs.
type targetKey struct{ resourceID, dimension string }

func keyOf(in tree) targetKey { return targetKey{in.text("ResourceId"), in.text("ScalableDimension")} }

// mustKey is for seeds, and panics unless the ID has its dimension's shape.
func mustKey(resourceID, dimension string) targetKey {
	k := targetKey{resourceID, dimension}
	if !k.valid() {
		panic(fmt.Sprintf("awssim: %q is not a resource ID for dimension %q", resourceID, dimension))
	}
	return k
}

func (k targetKey) valid() bool {
	pattern, known := resourceIDs[k.dimension]
	return known && pattern.MatchString(k.resourceID)
}

func (k targetKey) namespace() string {
	name, _, _ := strings.Cut(k.dimension, ":")
	return name
}

// String sorts by resource, then dimension.
func (k targetKey) String() string { return k.resourceID + " " + k.dimension }

func (k targetKey) members() tree {
	return tree{"ServiceNamespace": k.namespace(), "ResourceId": k.resourceID, "ScalableDimension": k.dimension}
}

// checkedKey returns the target that a write names.
func checkedKey(in tree) (targetKey, *apiError) {
	k := keyOf(in)
	if !k.valid() || k.namespace() != in.text("ServiceNamespace") {
		return k, invalid("Unsupported service namespace, resource type or scalable dimension")
	}
	return k, nil
}

// linkedRole is empty for a namespace that has no service-linked role.
func (l location) linkedRole(namespace string) string {
	suffix := namespaces[namespace].role
	if suffix == "" {
		return ""
	}
	return fmt.Sprintf("arn:aws:iam::%s:role/aws-service-role/%s.application-autoscaling.amazonaws.com/AWSServiceRoleForApplicationAutoScaling_%s",
		l.account, namespace, suffix)
}
