package azuresim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	networkType  = "Microsoft.Network/virtualNetworks"
	groupActions = "Microsoft.Resources/subscriptions/resourceGroups/"
)

var (
	groupPath       = regexp.MustCompile(`(?i)^` + inGroup + unnamed + `$`)
	groupVersions   = []string{"2021-04-01"}
	networkVersions = []string{"2024-05-01"}
)

// groupRoutes make and remove a resource group, and what a scale set needs in it.
var groupRoutes = []route{
	{
		operation: "subscription.get", method: http.MethodGet, path: regexp.MustCompile(`(?i)^` + inSubscription + unnamed + `$`),
		versions: []string{"2022-12-01"}, serve: (*call).getSubscription, worksUnregistered: true,
	},
	{
		operation: "group.list", method: http.MethodGet, path: regexp.MustCompile(`(?i)^` + inSubscription + `/resourceGroups` + unnamed + `$`),
		action: groupActions + "read", versions: groupVersions, parameters: []string{skipToken}, serve: (*call).listGroups, worksUnregistered: true,
	},
	{
		operation: "group.put", method: http.MethodPut, path: groupPath,
		action: groupActions + "write", versions: groupVersions, serve: (*call).putGroup, worksUnregistered: true,
	},
	{
		operation: "group.delete", method: http.MethodDelete, path: groupPath,
		action: groupActions + "delete", versions: groupVersions, serve: (*call).deleteGroup, worksUnregistered: true,
	},
	{
		operation: "network.put", method: http.MethodPut, path: pathOf(inGroup, networkType, named), kind: networkType,
		action: networkType + "/write", versions: networkVersions, serve: (*call).putNetwork,
	},
	{
		operation: "network.get", method: http.MethodGet, path: pathOf(inGroup, networkType, named), kind: networkType,
		action: networkType + "/read", versions: networkVersions, serve: (*call).getNetwork,
	},
	{
		operation: "target.put", method: http.MethodPut, path: pathOf(inGroup, scaleSetType, named), kind: scaleSetType,
		action: scaleSetType + "/write", versions: []string{"2024-07-01"}, serve: (*call).putScaleSet,
	},
}

// exactly is an object that must have all its members.
func exactly(required members) schema { return record(required, nil) }

func namedItems(properties members) schema {
	return list(exactly(members{"name": nonEmpty, "properties": exactly(properties)}), 1, unlimited)
}

var (
	networkSchema = exactly(members{"location": nonEmpty, "properties": exactly(members{
		"addressSpace": exactly(members{"addressPrefixes": list(nonEmpty, 1, unlimited)}),
		"subnets":      namedItems(members{"addressPrefix": nonEmpty}),
	})})
	scaleSetSchema = exactly(members{
		"location": nonEmpty,
		"sku":      exactly(members{"name": nonEmpty, "capacity": integerUpTo(1000)}),
		"properties": exactly(members{
			"orchestrationMode": oneOf("Uniform"),
			"upgradePolicy":     exactly(members{"mode": oneOf("Manual", "Automatic", "Rolling")}),
			"virtualMachineProfile": exactly(members{
				"osProfile": exactly(members{"computerNamePrefix": nonEmpty, "adminUsername": nonEmpty, "adminPassword": nonEmpty}),
				"storageProfile": exactly(members{
					"imageReference": exactly(members{"publisher": nonEmpty, "offer": nonEmpty, "sku": nonEmpty, "version": nonEmpty}),
					"osDisk":         exactly(members{"createOption": oneOf("FromImage")}),
				}),
				"networkProfile": exactly(members{"networkInterfaceConfigurations": namedItems(members{
					"primary": boolean, "ipConfigurations": namedItems(members{"subnet": exactly(members{"id": resource})}),
				})}),
			}),
		}),
	})
)

func (c *call) getSubscription() (reply, *apiError) {
	return success(object{"id": c.scope(), "subscriptionId": c.Subscription, "state": "Enabled"}), nil
}

func (c *call) listGroups() (reply, *apiError) {
	var items []listItem
	for key := range c.server.groups {
		if strings.EqualFold(cmp.Or(key.subscription, c.Subscription), c.Subscription) {
			items = append(items, listItem{key.name, encode(object{"name": key.name, "properties": object{"provisioningState": "Succeeded"}})})
		}
	}
	slices.SortFunc(items, byPosition)
	return c.page(items, func(raw json.RawMessage) json.RawMessage { return raw })
}

func (c *call) putGroup() (reply, *apiError) {
	body, err := c.readBody(exactly(members{"location": nonEmpty}), nil)
	if err != nil {
		return reply{}, err
	}
	c.server.groups[c.resource.groupKey()], c.Applied = true, true
	return reply{http.StatusCreated, encode(body)}, nil
}

// deleteGroup takes all that is in the group, and is done at once.
func (c *call) deleteGroup() (reply, *apiError) {
	s := c.server
	inGroup := func(id string) bool { return strings.HasPrefix(id, strings.ToLower(c.scope())+"/") }
	maps.DeleteFunc(s.settings, func(id string, _ *setting) bool { return inGroup(id) })
	maps.DeleteFunc(s.targets, func(id string, _ *Target) bool { return inGroup(id) })
	maps.DeleteFunc(s.networks, func(id string, _ bool) bool { return inGroup(id) })
	delete(s.groups, c.resource.groupKey())
	c.Applied = true
	return reply{status: http.StatusAccepted}, nil
}

func (c *call) putNetwork() (reply, *apiError) {
	if _, err := c.readBody(networkSchema, nil); err != nil {
		return reply{}, err
	}
	c.server.networks[c.resource.key()], c.Applied = true, true
	return reply{http.StatusCreated, encode(object{"properties": object{"provisioningState": "Updating"}})}, nil
}

func (c *call) getNetwork() (reply, *apiError) {
	if !c.server.networks[c.resource.key()] {
		return reply{}, c.notFound()
	}
	return success(object{"id": c.resource.String(), "properties": object{"provisioningState": "Succeeded"}}), nil
}

func (c *call) putScaleSet() (reply, *apiError) {
	body, err := c.readBody(scaleSetSchema, nil)
	if err != nil {
		return reply{}, err
	}
	for _, card := range children(child(child(child(body, "properties"), "virtualMachineProfile"), "networkProfile"), "networkInterfaceConfigurations") {
		for _, address := range children(child(card, "properties"), "ipConfigurations") {
			subnet := text(child(child(address, "properties"), "subnet"), "id")
			if network, _, _ := strings.Cut(strings.ToLower(subnet), "/subnets/"); !c.server.networks[network] {
				return reply{}, armError(http.StatusBadRequest, "InvalidResourceReference", "The subnet '%s' was not found.", subnet)
			}
		}
	}
	capacity, _ := child(body, "sku")["capacity"].(json.Number).Int64() // it fits the schema
	c.server.addTarget(Target{ID: c.resource.String(), Capacity: int(capacity)})
	c.Applied = true
	return reply{http.StatusCreated, encode(object{"properties": object{"provisioningState": "Creating"}})}, nil
}
