package awssim

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	describeServicesInput = fields{
		"cluster":  nameOrARN,
		"services": required(list(nameOrARN, 1, 10)),
		"include":  list(oneOf("TAGS"), 0, 1),
	}
	describeTableInput = fields{"TableName": required(matching(regexp.MustCompile(`^(arn:.+:table/)?[\w.-]{1,255}$`)))}
)

// AddService creates an ECS service, and its cluster, in the default account and
// region. If it exists, its desired count is set.
func (s *Server) AddService(cluster, name string, desired int) {
	s.addResources(desired, mustKey("service/"+cluster+"/"+name, serviceCount))
}

// AddTable creates a DynamoDB table with global secondary indexes in the default
// account and region, and gives each this read and write capacity.
func (s *Server) AddTable(name string, capacity int, indexes ...string) {
	var keys []targetKey
	for _, units := range []string{readUnits, writeUnits} {
		keys = append(keys, mustKey("table/"+name, "dynamodb:table"+units))
		for _, index := range indexes {
			keys = append(keys, mustKey("table/"+name+"/index/"+index, "dynamodb:index"+units))
		}
	}
	s.addResources(capacity, keys...)
}

func (s *Server) addResources(capacity int, keys ...targetKey) {
	now := s.lock()
	defer s.mu.Unlock()
	s.defaultRegion().seed(func(st state) {
		for _, k := range keys {
			st.ensureResource(k, capacity, now)
			st.capacities[k] = capacity
		}
	})
}

// ensureResource creates whatever is missing of a resource and its parent.
func (s state) ensureResource(k targetKey, capacity int, now time.Time) {
	create := func(id string, dimensions ...string) {
		if _, exists := s.resources[id]; exists {
			return
		}
		s.resources[id] = now
		for _, dimension := range dimensions {
			s.capacities[targetKey{id, dimension}] = capacity
		}
	}
	parts := strings.Split(k.resourceID, "/")
	switch k.namespace() {
	case "ecs":
		create("cluster/" + parts[1])
		create(k.resourceID, serviceCount)
	case "dynamodb":
		create("table/"+parts[1], "dynamodb:table"+readUnits, "dynamodb:table"+writeUnits)
		create(k.resourceID, "dynamodb:index"+readUnits, "dynamodb:index"+writeUnits)
	default:
		if _, known := s.capacities[k]; !known {
			s.capacities[k] = capacity
		}
	}
}

// RemoveResource deletes an ECS service, an index, or a table with its indexes.
// Their targets, policies and alarms stay behind, and so does the ECS cluster.
func (s *Server) RemoveResource(resourceID string) {
	s.lock()
	defer s.mu.Unlock()
	removed := func(id string) bool { return id == resourceID || strings.HasPrefix(id, resourceID+"/index/") }
	s.defaultRegion().seed(func(st state) {
		maps.DeleteFunc(st.resources, func(id string, _ time.Time) bool { return removed(id) })
		maps.DeleteFunc(st.capacities, func(k targetKey, _ int) bool { return removed(k.resourceID) })
	})
}

// SetCapacity sets what a resource runs at, whatever its target's bounds. It
// creates no ECS service or table, and panics if the ID does not suit the dimension.
func (s *Server) SetCapacity(resourceID, dimension string, n int) {
	k := mustKey(resourceID, dimension)
	s.lock()
	defer s.mu.Unlock()
	s.defaultRegion().seed(func(st state) { st.capacities[k] = n })
}

// Capacity returns what a resource runs at, or 0 if nothing has set that. It
// panics if the ID does not suit the dimension.
func (s *Server) Capacity(resourceID, dimension string) int {
	k := mustKey(resourceID, dimension)
	s.lock()
	defer s.mu.Unlock()
	return s.defaultRegion().capacities[k]
}

// checkResource refuses an ECS or DynamoDB resource that does not exist. Those of
// other namespaces are all taken to exist.
func (s state) checkResource(k targetKey) *apiError {
	_, exists := s.resources[k.resourceID]
	switch {
	case !exists && k.namespace() == "ecs":
		return invalid("ECS service doesn't exist: %s", k.resourceID)
	case !exists && k.namespace() == "dynamodb":
		return invalid("DynamoDB table or index does not exist: %s", k.resourceID)
	}
	return nil
}

// describeServices takes names or ARNs. Every desired task is running.
func describeServices(c *call, in tree) (tree, *apiError) {
	cluster, err := c.clusterOf(in)
	if err != nil {
		return nil, err
	}
	found, failures := []any{}, []any{}
	for _, nameOrARN := range in.texts("services") {
		name := path.Base(nameOrARN)
		id := "service/" + cluster + "/" + name
		arn := c.region.serviceARN("ecs", id)
		created, exists := c.resources[id]
		if !exists {
			failures = append(failures, tree{"arn": arn, "reason": "MISSING"})
			continue
		}
		count := c.capacities[targetKey{id, serviceCount}]
		counts := tree{"desiredCount": count, "runningCount": count, "pendingCount": 0, "createdAt": created}
		found = append(found, merge(counts, tree{
			"serviceArn":         arn,
			"serviceName":        name,
			"clusterArn":         c.region.serviceARN("ecs", "cluster/"+cluster),
			"status":             "ACTIVE",
			"schedulingStrategy": "REPLICA",
			"deployments":        []any{merge(counts, tree{"status": "PRIMARY", "rolloutState": "COMPLETED"})},
		}))
	}
	return tree{"services": found, "failures": failures}, nil
}

func describeTable(c *call, in tree) (tree, *apiError) {
	name := path.Base(in.text("TableName"))
	id := "table/" + name
	created, exists := c.resources[id]
	if !exists {
		return nil, refuse("ResourceNotFoundException", "Requested resource not found: Table: %s not found", name)
	}
	table := tree{
		"TableName":             name,
		"TableArn":              c.region.serviceARN("dynamodb", id),
		"TableStatus":           "ACTIVE",
		"CreationDateTime":      created,
		"ProvisionedThroughput": c.throughput(id, "dynamodb:table"),
	}
	var indexIDs []string
	for other := range c.resources {
		if strings.HasPrefix(other, id+"/index/") {
			indexIDs = append(indexIDs, other)
		}
	}
	slices.Sort(indexIDs)
	for _, indexID := range indexIDs {
		table["GlobalSecondaryIndexes"] = append(get[[]any](table, "GlobalSecondaryIndexes"), tree{
			"IndexName":             path.Base(indexID),
			"IndexArn":              c.region.serviceARN("dynamodb", indexID),
			"IndexStatus":           "ACTIVE",
			"ProvisionedThroughput": c.throughput(indexID, "dynamodb:index"),
		})
	}
	return tree{"Table": table}, nil
}

func (s state) throughput(resourceID, kind string) tree {
	return tree{
		"ReadCapacityUnits":      s.capacities[targetKey{resourceID, kind + readUnits}],
		"WriteCapacityUnits":     s.capacities[targetKey{resourceID, kind + writeUnits}],
		"NumberOfDecreasesToday": 0,
	}
}
