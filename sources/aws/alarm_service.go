package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	apptypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"golang.org/x/time/rate"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// cloudWatch is CloudWatch's metric alarms as a poll.Selective.
type cloudWatch struct {
	*session
	// readPace leaves room in the nine reads of alarms a second that a region's callers share.
	readPace  *rate.Limiter
	linkCosts map[apptypes.ServiceNamespace]*costs
}

func newCloudWatch(s *session) *cloudWatch {
	return &cloudWatch{s, rate.NewLimiter(5, 20), newLinkCosts()}
}

// alarmRecord is what a read gave beside the spec. It leaves out the alarm's state, so that
// a change of state is none of ours.
type alarmRecord struct {
	arn string
	// actions are all of AlarmActions, and links the live policies among them.
	actions []string
	links   []link
	// Git does not manage these, and a put would erase them.
	okActions, insufficientDataActions []string
	actionConfiguration                *types.ActionConfiguration
	// otherActions are those, in any state, that are no scaling policy's.
	otherActions []string
	owner        string
}

func (*cloudWatch) Name() string                 { return "CloudWatch" }
func (*cloudWatch) Kinds() []*policy.Kind        { return []*policy.Kind{alarmKind} }
func (*cloudWatch) Related([]string) []string    { return []string{alarmKindName} }
func (*cloudWatch) Holds(policy.Ref) (held bool) { return true }

// List returns the alarms that trigger a scaling policy, but for those of target tracking.
func (s *cloudWatch) List(ctx context.Context, _ []string) (poll.Listing, error) {
	return s.list(ctx, func(c *client, found poll.Listing) error {
		prefix := fmt.Sprintf("arn:%s:autoscaling:%s:%s:scalingPolicy:", c.partition(), c.region, c.account)
		alarms, err := c.describeAlarms(ctx, &pager{pace: s.readPace}, &cloudwatch.DescribeAlarmsInput{ActionPrefix: &prefix})
		if err == nil {
			s.addAlarms(ctx, slices.DeleteFunc(alarms, func(alarm types.MetricAlarm) bool {
				triggers := slices.ContainsFunc(alarm.AlarmActions, func(arn string) bool { return strings.HasPrefix(arn, prefix) })
				return !triggers || strings.HasPrefix(aws.ToString(alarm.AlarmName), trackingPrefix)
			}), s.linkCosts, found)
		}
		return err
	})
}

func (s *cloudWatch) ListOnly(ctx context.Context, _ []string, refs []policy.Ref) (poll.Listing, error) {
	return s.list(ctx, func(c *client, found poll.Listing) error {
		var alarms []types.MetricAlarm
		for some := range slices.Chunk(refs, pageSize) {
			described, err := c.describeAlarms(ctx, &pager{pace: s.readPace}, alarmsNamed(some...))
			if err != nil {
				return err
			}
			alarms = append(alarms, described...)
		}
		s.addAlarms(ctx, alarms, s.linkCosts, found)
		return context.Cause(ctx) // the policies may not have been read
	})
}

func (s *cloudWatch) Read(ctx context.Context, ref policy.Ref, _ poll.Listing) (*poll.Item, error) {
	alarms, err := s.client.Load().describeAlarms(ctx, &pager{}, alarmsNamed(ref))
	if err != nil {
		return nil, explain(err)
	}
	found := poll.Listing{}
	s.addAlarms(ctx, alarms, newLinkCosts(), found)
	if item := found[ref]; item != nil && item.Err != nil {
		return nil, item.Err
	}
	return found[ref], nil
}

func alarmsNamed(refs ...policy.Ref) *cloudwatch.DescribeAlarmsInput {
	input := &cloudwatch.DescribeAlarmsInput{}
	for _, ref := range refs {
		input.AlarmNames = append(input.AlarmNames, ref.Name)
	}
	return input
}

func (c *client) describeAlarms(ctx context.Context, p *pager, input *cloudwatch.DescribeAlarmsInput) (alarms []types.MetricAlarm, err error) {
	input.MaxRecords = aws.Int32(pageSize)
	err = eachPage(ctx, p, cloudwatch.NewDescribeAlarmsPaginator(c.alarms, input), func(page *cloudwatch.DescribeAlarmsOutput) {
		alarms = append(alarms, page.MetricAlarms...)
	})
	return alarms, err
}

// addAlarms reads the alarms' policies. An alarm whose policies cannot be read is unknown,
// and the others are not.
func (s *cloudWatch) addAlarms(ctx context.Context, alarms []types.MetricAlarm, costs map[apptypes.ServiceNamespace]*costs, found poll.Listing) {
	c, links := s.client.Load(), s.readLinks(ctx, alarms, costs)
	for _, alarm := range alarms {
		found.Add(alarmRef(aws.ToString(alarm.AlarmName)), func() poll.Item { return c.alarmItem(alarm, links) })
	}
}

func (c *client) alarmItem(alarm types.MetricAlarm, links links) poll.Item {
	r := &alarmRecord{
		arn: aws.ToString(alarm.AlarmArn), owner: alarmOwner(aws.ToString(alarm.AlarmName)), actions: alarm.AlarmActions,
		okActions: alarm.OKActions, insufficientDataActions: alarm.InsufficientDataActions, actionConfiguration: alarm.ActionConfiguration,
		otherActions: slices.Concat(alarm.OKActions, alarm.InsufficientDataActions),
	}
	settings := alarmSpec{alarmSettings: policy.As[alarmSettings](alarm)}
	for _, arn := range alarm.AlarmActions {
		a, isPolicy := c.parseAction(arn)
		switch policyLink, isLive := links.byARN[arn]; {
		case !isPolicy:
			r.otherActions = append(r.otherActions, arn)
		case links.failures[a.namespace] != nil:
			return poll.Item{Err: unreadPolicies{"its policies cannot be read: " + links.failures[a.namespace].Error(), isDenied(links.failures[a.namespace])}}
		case trackingAction.MatchString(arn), isLive && !takesAlarms(policyLink.spec):
			r.owner = alarmOwner(trackingPrefix)
		case isLive && !slices.Contains(settings.Policies, policyLink.ref.String()):
			policyLink.spec = nil
			r.links, settings.Policies = append(r.links, policyLink), append(settings.Policies, policyLink.ref.String())
		}
	}
	slices.Sort(r.otherActions)
	r.otherActions = slices.Compact(r.otherActions)
	if err := settings.takeUnions(alarm); err != nil {
		return poll.Item{Err: err}
	}
	return poll.Item{Spec: normalized(policy.SpecOf(settings)), Native: r}
}

// unreadPolicies is equal from poll to poll, so that it does not read as a change.
type unreadPolicies struct {
	text   string
	denied bool
}

func (u unreadPolicies) Error() string        { return u.text }
func (u unreadPolicies) Is(target error) bool { return u.denied && target == policy.ErrForbidden }

var errNewerAlarm = errors.New("it is evaluated in a way that this release does not know, and that a write would erase; upgrade scalesync")

// takeUnions leaves out a sliding window, which is the default.
func (s *alarmSpec) takeUnions(alarm types.MetricAlarm) error {
	switch window := alarm.EvaluationWindow.(type) {
	case nil, *types.EvaluationWindowMemberSlidingWindow:
	case *types.EvaluationWindowMemberWallClockWindow:
		s.EvaluationWindow = &evaluationWindow{WallClockWindow: &types.WallClockWindow{Timezone: cmp.Or(window.Value.Timezone, new("UTC"))}}
	default:
		return errNewerAlarm
	}
	switch criteria := alarm.EvaluationCriteria.(type) {
	case nil:
	case *types.EvaluationCriteriaMemberPromQLCriteria:
		s.EvaluationCriteria = &evaluationCriteria{&criteria.Value}
	default:
		return errNewerAlarm
	}
	return nil
}

func (*cloudWatch) Live(ref policy.Ref, family poll.Listing) (policy.Live, error) {
	live := policy.Live{Ref: ref, Facts: policy.Facts{Partial: true}}
	if item := family[ref]; item != nil {
		own := item.Native.(*alarmRecord)
		live.Spec, live.UID, live.Native, live.Owner = item.Spec, own.arn, own, own.owner
		if own.owner == "" {
			live.Symptoms = alarmSymptoms(item.Spec)
		}
		if len(own.otherActions) > 0 {
			live.OtherUse = fmt.Sprintf("deleting it would end its other actions too: %s. Remove those first, or declare it again.", strings.Join(own.otherActions, ", "))
		}
	}
	return live, nil
}
