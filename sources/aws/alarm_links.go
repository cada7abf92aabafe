package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	alarmtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// An alarm triggers a policy by having its ARN among its actions. CloudWatch does not check
// an ARN, and a policy that is made again gets a new one (terraform-provider-aws#4340), so
// only a read of the policy tells whether an action still leads anywhere.

var scalingAction = regexp.MustCompile(`^arn:[^:]+:autoscaling:([^:]*):([^:]*):scalingPolicy:[^:]+:(?:autoScalingGroupName/(.+?)|resource/([^/]+)/(.+?)):policyName/(.+)$`)

// alarmAction is what a policy's ARN says of the policy. The ARN has no scalable dimension.
type alarmAction struct {
	// namespace is "" for a group's policy, and resource is then the group's real name.
	namespace      types.ServiceNamespace
	resource, name string
}

// parseAction fails for any ARN but that of a scaling policy in the client's own place.
func (c *client) parseAction(arn string) (a alarmAction, isPolicy bool) {
	parts := scalingAction.FindStringSubmatch(arn)
	if parts == nil || parts[1] != c.region || parts[2] != c.account {
		return alarmAction{}, false
	}
	return alarmAction{types.ServiceNamespace(parts[4]), parts[3] + parts[5], parts[6]}, true
}

// link is a live policy that an alarm may trigger.
type link struct {
	// ref is what a file calls it. alias is as in policy.Facts.
	ref, alias policy.Ref
	arn        string
	spec       policy.Spec
}

func (l link) answersTo(ref policy.Ref) bool { return ref == l.ref || ref == l.alias }

// links holds the policies that some alarms' actions lead to.
type links struct {
	byARN map[string]link
	// failures are by the namespace whose policies could not be read.
	failures map[types.ServiceNamespace]error
}

// readLinks reads the policies of each group and resource that the alarms' actions name.
// costs keeps what that took in each namespace.
func (s *cloudWatch) readLinks(ctx context.Context, alarms []alarmtypes.MetricAlarm, costs map[types.ServiceNamespace]*costs) links {
	c, resources := s.client.Load(), map[types.ServiceNamespace]map[string]bool{}
	for _, alarm := range alarms {
		for _, arn := range alarm.AlarmActions {
			if a, isPolicy := c.parseAction(arn); isPolicy && costs[a.namespace] != nil {
				if resources[a.namespace] == nil {
					resources[a.namespace] = map[string]bool{}
				}
				resources[a.namespace][a.resource] = true
			}
		}
	}
	read := links{map[string]link{}, map[types.ServiceNamespace]error{}}
	for namespace, named := range resources {
		found, ids := poll.Listing{}, slices.Sorted(maps.Keys(named))
		var err error
		if namespace == "" {
			found, err = s.describeGroupPolicies(ctx, costs[namespace], ids)
		} else {
			err = s.describeChildren(ctx, costs[namespace], appQuery{kind: appPolicyKindName, namespace: namespace, resourceIDs: ids}, found)
		}
		read.failures[namespace] = explain(err)
		if err == nil {
			read.add(namespace, found)
		}
	}
	return read
}

// newLinkCosts returns costs for the groups' policies, under "", and for each namespace.
func newLinkCosts() map[types.ServiceNamespace]*costs {
	all := map[types.ServiceNamespace]*costs{"": {}}
	for _, namespace := range types.ServiceNamespace("").Values() {
		all[namespace] = &costs{}
	}
	return all
}

// describeGroupPolicies returns the policies of some groups, under all their names.
func (s *cloudWatch) describeGroupPolicies(ctx context.Context, costs *costs, groups []string) (poll.Listing, error) {
	c, found := s.client.Load(), poll.Listing{}
	err := costs.cheapest(nil, groups, func(p *pager, group string) error {
		if group == "" {
			return c.describePolicies(ctx, p, nil, nil, found)
		}
		if err := c.describePolicies(ctx, p, aws.String(group), nil, found); !isNotFound(err) {
			return err
		}
		return nil
	})
	if err == nil && s.options.GroupNameTag != "" {
		err = c.describe(ctx, policy.Ref{Kind: groupKindName}, found)
	}
	return withTagNames(found, s.options.GroupNameTag), err
}

// add takes in the policies of a listing. One whose group has two names goes by the primary one.
func (l links) add(namespace types.ServiceNamespace, found poll.Listing) {
	for ref, item := range found {
		if !isPolicy(ref) {
			continue
		}
		if item.Err != nil {
			l.failures[namespace] = item.Err
			continue
		}
		next := link{ref: ref, arn: item.Native.(*record).arn, spec: item.Spec}
		if parent := found[parentOf(ref)]; ref.Kind == policyKind.Name && realName(parent) != "" {
			group := parent.Native.(*record)
			if group.secondary {
				continue
			} else if group.alias != "" {
				next.alias = inGroup(ref, group.alias)
			}
		}
		l.byARN[next.arn] = next
	}
}

// unusable says why an alarm cannot be pointed at a policy.
type unusable string

func (u unusable) Error() string { return string(u) }

// readPolicy returns the live policy that Git names. The error is unusable if the read
// worked, and the policy cannot be an alarm's.
func (s *cloudWatch) readPolicy(ctx context.Context, ref policy.Ref) (link, error) {
	c, found, inRealGroup := s.client.Load(), poll.Listing{}, ref
	var err error
	if ref.Kind == appPolicyKindName {
		found[ref], err = c.readApp(ctx, ref)
	} else if inRealGroup, err = s.inRealGroup(ctx, ref); err == nil {
		err = c.describe(ctx, inRealGroup, found)
	}
	switch item := found[inRealGroup]; {
	case err != nil && !errors.Is(err, errNoGroup):
		return link{}, err
	case item == nil:
		return link{}, unusable(fmt.Sprintf("its policy %s does not exist; declare that and sync it too, or correct %s", ref, policiesField))
	case item.Err != nil:
		return link{}, item.Err
	case !takesAlarms(item.Spec):
		return link{}, unusable(takesNoAlarm(ref, item.Spec))
	default:
		return link{ref: ref, arn: item.Native.(*record).arn}, nil
	}
}

// inRealGroup returns the ref of a group's policy with the group's real name.
func (s *cloudWatch) inRealGroup(ctx context.Context, ref policy.Ref) (policy.Ref, error) {
	if s.options.GroupNameTag == "" {
		return ref, nil
	}
	group, err := s.client.Load().findGroup(ctx, ref.Scope, s.options.GroupNameTag)
	if err != nil {
		return ref, err
	}
	return inGroup(ref, group.group), nil
}

// samePolicyName reports whether two ARNs are those of policies with one name. Their groups
// may differ, as one may have replaced the other.
func (c *client) samePolicyName(a, b string) bool {
	first, isPolicy := c.parseAction(a)
	second, _ := c.parseAction(b)
	return isPolicy && first.name == second.name
}

// trackingAction matches an action that target tracking gives its alarms.
var trackingAction = regexp.MustCompile(`:createdBy/[0-9a-f-]{36}$`)
