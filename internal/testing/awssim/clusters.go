package awssim

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// The kinds of ECS resource. A task definition's name is its family and revision.
const (
	clusters            = "cluster/"
	activeDefinitions   = "task-definition/"
	inactiveDefinitions = "inactive-task-definition/"
)

var (
	ecsName            = required(matching(regexp.MustCompile(`^[\w-]{1,255}$`)))
	ecsPaging          = fields{"maxResults": integer(1, 100), "nextToken": pageToken}
	createServiceInput = fields{
		"cluster": required(nameOrARN), "serviceName": ecsName, "taskDefinition": required(nameOrARN), "desiredCount": required(natural),
		"launchType": oneOf("EC2", "FARGATE", "EXTERNAL"), "clientToken": shortText,
	}
	deleteServiceInput      = fields{"cluster": required(nameOrARN), "service": required(nameOrARN), "force": boolean}
	registerDefinitionInput = fields{
		"family":               ecsName,
		"containerDefinitions": required(list(structure(fields{"name": ecsName, "image": required(shortText), "memory": required(integer(6, 1<<20))}), 1, 10)),
	}
	listDefinitionsInput = merge(ecsPaging, fields{"status": oneOf("ACTIVE", "INACTIVE")})
)

func createCluster(c *call, in tree) (tree, *apiError) {
	c.resources[clusters+in.text("clusterName")], c.edited = c.now, true
	return nil, nil
}

// clusterOf returns the name of the cluster that a call names.
func (c *call) clusterOf(in tree) (string, *apiError) {
	name := path.Base(cmp.Or(in.text("cluster"), "default"))
	if _, exists := c.resources[clusters+name]; !exists {
		return "", refuse("ClusterNotFoundException", "Cluster not found.")
	}
	return name, nil
}

func deleteCluster(c *call, in tree) (tree, *apiError) {
	cluster, err := c.clusterOf(in)
	if err != nil {
		return nil, err
	}
	if len(c.resourcesIn("service/"+cluster+"/")) > 0 {
		return nil, refuse("ClusterContainsServicesException", "The cluster %s still has services.", cluster)
	}
	delete(c.resources, clusters+cluster)
	c.edited = true
	return nil, nil
}

// describeClusters passes over those that do not exist.
func describeClusters(c *call, in tree) (tree, *apiError) {
	found := []any{}
	for _, nameOrARN := range in.texts("clusters") {
		if name, err := c.clusterOf(tree{"cluster": nameOrARN}); err == nil {
			found = append(found, tree{"clusterName": name, "status": "ACTIVE"})
		}
	}
	return tree{"clusters": found}, nil
}

// listARNs answers with the ARNs of one kind of resource, which are spelt with arnKind.
func (c *call) listARNs(in tree, member, kind, arnKind string) (tree, *apiError) {
	return paginate(c, in, listing{member, "nextToken", "maxResults", 100}, c.resourcesIn(kind), func(name string) any {
		return c.region.serviceARN("ecs", arnKind+name)
	})
}

func listECSClusters(c *call, in tree) (tree, *apiError) {
	return c.listARNs(in, "clusterArns", clusters, clusters)
}

func listServices(c *call, in tree) (tree, *apiError) {
	cluster, err := c.clusterOf(in)
	if err != nil {
		return nil, err
	}
	return c.listARNs(in, "serviceArns", "service/"+cluster+"/", "service/"+cluster+"/")
}

func createService(c *call, in tree) (tree, *apiError) {
	cluster, err := c.clusterOf(in)
	if err != nil {
		return nil, err
	}
	family, _, _ := strings.Cut(path.Base(in.text("taskDefinition")), ":")
	if len(c.resourcesIn(activeDefinitions+family+":")) == 0 {
		return nil, refuse("ClientException", "TaskDefinition not found.")
	}
	c.ensureResource(targetKey{"service/" + cluster + "/" + in.text("serviceName"), serviceCount}, in.number("desiredCount"), c.now)
	c.edited = true
	return nil, nil
}

// deleteService leaves the service's scalable target behind.
func deleteService(c *call, in tree) (tree, *apiError) {
	cluster, err := c.clusterOf(in)
	if err != nil {
		return nil, err
	}
	k := targetKey{"service/" + cluster + "/" + path.Base(in.text("service")), serviceCount}
	if _, exists := c.resources[k.resourceID]; !exists {
		return nil, refuse("ServiceNotFoundException", "Service not found.")
	}
	if c.capacities[k] > 0 && !get[bool](in, "force") {
		return nil, invalid("The service cannot be stopped while it is scaled above 0.")
	}
	delete(c.resources, k.resourceID)
	delete(c.capacities, k)
	c.edited = true
	return nil, nil
}

func registerDefinition(c *call, in tree) (tree, *apiError) {
	family := in.text("family") + ":"
	revision := len(c.resourcesIn(activeDefinitions+family)) + len(c.resourcesIn(inactiveDefinitions+family)) + 1
	id := fmt.Sprint(activeDefinitions, family, revision)
	c.resources[id], c.edited = c.now, true
	return tree{"taskDefinition": tree{"taskDefinitionArn": c.region.serviceARN("ecs", id)}}, nil
}

func deregisterDefinition(c *call, in tree) (tree, *apiError) {
	name := path.Base(in.text("taskDefinition"))
	if _, exists := c.resources[activeDefinitions+name]; !exists {
		return nil, refuse("ClientException", "The task definition %s is not active.", name)
	}
	delete(c.resources, activeDefinitions+name)
	c.resources[inactiveDefinitions+name], c.edited = c.now, true
	return nil, nil
}

// deleteDefinitions reports one that has not been deregistered as a failure, with status 200.
func deleteDefinitions(c *call, in tree) (tree, *apiError) {
	failures := []any{}
	for _, arn := range in.texts("taskDefinitions") {
		id := inactiveDefinitions + path.Base(arn)
		if _, exists := c.resources[id]; !exists {
			failures = append(failures, tree{"arn": arn, "reason": "The task definition is not inactive."})
			continue
		}
		delete(c.resources, id)
		c.edited = true
	}
	return tree{"failures": failures}, nil
}

func listDefinitions(c *call, in tree) (tree, *apiError) {
	kind := activeDefinitions
	if in.text("status") == "INACTIVE" {
		kind = inactiveDefinitions
	}
	return c.listARNs(in, "taskDefinitionArns", kind, activeDefinitions)
}
