package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

var (
	subscriptionID = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	resourceGroup  = regexp.MustCompile(`^[-\pL\pN_.()]{0,89}[-\pL\pN_()]$`)
)

// Azure is a target's subscription.
type Azure struct {
	Subscription   string   `json:"subscription"`
	ResourceGroups []string `json:"resource_groups"`
	Cloud
}

func (*Azure) implicitPlace() string { return "the Azure environment" }

func (a *Azure) complete(c policy.Checker, dir string) {
	checkPattern(a.Subscription, subscriptionID, c.At("subscription"), "write the subscription's ID, which az account show prints")
	a.Subscription = strings.ToLower(a.Subscription)
	for i, name := range a.ResourceGroups {
		c.At("resource_groups").Item(i).Require(name != "")
		checkPattern(name, resourceGroup, c.At("resource_groups").Item(i), "write a resource group's name")
		a.ResourceGroups[i] = strings.ToLower(name)
	}
	a.ResourceGroups = slices.Compact(slices.Sorted(slices.Values(a.ResourceGroups)))
	a.Cloud.complete(c, dir)
}
