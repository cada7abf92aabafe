package aws

import (
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	groupKindName = "asg"
	warmupField   = "defaultInstanceWarmup"
	// clearWarmup is how UpdateAutoScalingGroup is told to unset the warmup.
	clearWarmup = -1.0
)

// groupSpec holds the limits of a group. The rest of it belongs to the tool that
// made it.
type groupSpec struct {
	MinSize               *int32
	MaxSize               *int32
	DefaultCooldown       *int32
	DefaultInstanceWarmup *int32
}

type declaredGroup struct {
	AutoScalingGroupName string
	groupSpec
	// DesiredCapacity is listed so that its use gets a message of its own.
	DesiredCapacity any
}

var groupKind = &policy.Kind{
	Name: groupKindName, Unscoped: true, Fixed: true, Scheduled: true,
	Ranges: policy.OneRange("minSize", "maxSize", "instances"),
	Check: func(spec policy.Spec, c policy.Checker) {
		c.At("defaultCooldown").AtLeast(spec["defaultCooldown"], 0)
		if warmup := policy.Dig[float64](spec, warmupField); warmup < 0 {
			c.At(warmupField).Fault("is %v; it must be at least 0, or null to have it unset", warmup)
		}
		checkSizes(spec, c, "minSize", "maxSize")
	},
	// In a file, a field that is left out is not managed, and null is unset.
	Relocate: func(edit policy.Edit) []policy.Edit {
		return []policy.Edit{{Op: policy.Replace, At: append([]string{"spec"}, edit.At...), Value: edit.Value}}
	},
}

var groupFormat = newFormat[declaredGroup, groupSpec]("AutoScalingGroup", groupField, groupKind, func(declared *policy.Declaration, c policy.Checker) {
	takeName(declared, groupField, c)
	if at := c.At("desiredCapacity"); at.Node() != nil {
		at.Fault("is never managed, since scaling moves it; remove it")
	}
	manageOnlyWritten(declared, c, "minSize", "maxSize", "defaultCooldown", warmupField)
})

// manageOnlyWritten ignores those of some fields that a document leaves out.
func manageOnlyWritten(declared *policy.Declaration, c policy.Checker, fields ...string) {
	for _, field := range fields {
		switch written := c.At(field).Node(); {
		case written == nil:
			declared.Ignore = append(declared.Ignore, policy.PathOf(field))
		case written.Type == policy.Null && field != warmupField:
			c.At(field).Fault("cannot be unset; give it a number, or remove the line to leave it unmanaged")
		}
	}
}

// checkSizes checks that the sizes which are set are in rising order.
func checkSizes(spec policy.Spec, c policy.Checker, fields ...string) {
	previous := ""
	for _, field := range fields {
		size, set := spec[field].(float64)
		if !set {
			continue
		}
		c.At(field).AtLeast(size, 0)
		if previous != "" && policy.Dig[float64](spec, previous) > size {
			c.At(previous).Fault("is %v, above %s %v; lower the one or raise the other", spec[previous], field, size)
		}
		previous = field
	}
}

func groupRef(name string) policy.Ref { return policy.Ref{Kind: groupKindName, Name: name} }

// groupOf returns the name of the group that a resource is, or belongs to.
func groupOf(ref policy.Ref) string {
	if ref.Kind == groupKindName {
		return ref.Name
	}
	return ref.Scope
}

func parentOf(ref policy.Ref) policy.Ref { return groupRef(groupOf(ref)) }

// ownerOf names what generates a resource, and whether only its bounds.
func ownerOf(ref policy.Ref, group *record) (owner string, boundsOnly bool) {
	_, isBeanstalk := group.tags["elasticbeanstalk:environment-id"]
	nodeGroup, isEKS := group.tags["eks:nodegroup-name"]
	switch {
	case group.operator != "":
		return "the AWS service " + group.operator, false
	case isBeanstalk || strings.HasPrefix(group.group, "awseb-"):
		return "Elastic Beanstalk", false
	case ref.Kind == policyKind.Name && strings.HasPrefix(ref.Name, "ECSManagedAutoScalingPolicy-"):
		return "an ECS capacity provider", false
	case ref.Kind == groupKindName && isEKS:
		return "the EKS node group " + nodeGroup, true
	}
	return "", false
}
