package awssim_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	aas "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	aastypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

// Inputs and expectations are JSON members in single quotes, without the outer braces.
const (
	apiID        = "service/shop/api"
	desiredCount = "ecs:service:DesiredCount"
	api          = `'ServiceNamespace':'ecs','ResourceId':'service/shop/api','ScalableDimension':'ecs:service:DesiredCount'`
	workers      = `'ClusterName':'prod','NodegroupName':'workers'`

	stepOut = `'PolicyType':'StepScaling','StepScalingPolicyConfiguration':{'AdjustmentType':'ChangeInCapacity',
		'StepAdjustments':[{'MetricIntervalLowerBound':0,'ScalingAdjustment':2}]}`
	serviceCPU = `'PredefinedMetricSpecification':{'PredefinedMetricType':'ECSServiceAverageCPUUtilization'}`
	trackCPU   = `'PolicyType':'TargetTrackingScaling','TargetTrackingScalingPolicyConfiguration':{'TargetValue':60,` + serviceCPU + `}`
	queueLong  = `'Namespace':'AWS/SQS','MetricName':'Depth','Statistic':'Sum','Period':60,'EvaluationPeriods':2,
		'ComparisonOperator':'GreaterThanThreshold','Threshold':-1.5`
)

// account is a lab with clients for the other services, the ECS target api (2 to
// 10, running 4) and the node group prod/workers (1 to 5, running 3).
type account struct {
	*lab
	scaling      *aas.Client
	watch        *cloudwatch.Client
	ecs          *ecs.Client
	dynamo       *dynamodb.Client
	eks          *eks.Client
	workersGroup string
}

func newAccount(t *testing.T) *account {
	l := newLab(t)
	config := l.config("tester")
	l.AddService("shop", "api", 4)
	l.AddTarget(awssim.Target{ResourceID: apiID, Dimension: desiredCount, Min: 2, Max: 10})
	return &account{
		l, aas.NewFromConfig(config), cloudwatch.NewFromConfig(config), ecs.NewFromConfig(config),
		dynamodb.NewFromConfig(config), eks.NewFromConfig(config),
		l.AddNodeGroup(awssim.NodeGroup{Cluster: "prod", Name: "workers", MinSize: 1, MaxSize: 5, DesiredSize: 3}),
	}
}

// fromMembers lets a later member override an earlier one.
func fromMembers[T any](t *testing.T, members ...string) *T {
	t.Helper()
	return new(parse[T](t, strings.Join(members, ",")))
}

type sdkCall[In, Out, Options any] = func(context.Context, *In, ...func(*Options)) (*Out, error)

func try[In, Out, Options any](t *testing.T, call sdkCall[In, Out, Options], members ...string) error {
	t.Helper()
	_, err := call(t.Context(), fromMembers[In](t, members...))
	return err
}

func must[In, Out, Options any](t *testing.T, call sdkCall[In, Out, Options], members ...string) *Out {
	t.Helper()
	out, err := call(t.Context(), fromMembers[In](t, members...))
	wantCode(t, err, "")
	return out
}

func member(name, value string) string { return "'" + name + "':'" + value + "'" }

func wantMembers[T any](t *testing.T, got *T, members ...string) {
	t.Helper()
	wantEqual(t, got, fromMembers[T](t, members...))
}

func wantJSON(t *testing.T, got json.RawMessage, members ...string) {
	t.Helper()
	wantMembers(t, fromMembers[map[string]any](t, string(got[1:len(got)-1])), members...)
}

func (a *account) target() aastypes.ScalableTarget {
	a.t.Helper()
	return must(a.t, a.scaling.DescribeScalableTargets, `'ServiceNamespace':'ecs','ResourceIds':['service/shop/api']`).ScalableTargets[0]
}

// bounds returns api's minimum, maximum and running count.
func (a *account) bounds() [3]int {
	a.t.Helper()
	target := a.target()
	return [3]int{int(*target.MinCapacity), int(*target.MaxCapacity), a.Capacity(apiID, desiredCount)}
}

func (a *account) targetPolicies() []aastypes.ScalingPolicy {
	a.t.Helper()
	return must(a.t, a.scaling.DescribeScalingPolicies, api).ScalingPolicies
}

func (a *account) actions() []aastypes.ScheduledAction {
	a.t.Helper()
	return must(a.t, a.scaling.DescribeScheduledActions, api).ScheduledActions
}

func (a *account) alarms(filters ...string) []cwtypes.MetricAlarm {
	a.t.Helper()
	return must(a.t, a.watch.DescribeAlarms, filters...).MetricAlarms
}

func (a *account) alarmNames(filters ...string) []string {
	a.t.Helper()
	var names []string
	for _, alarm := range a.alarms(filters...) {
		names = append(names, *alarm.AlarmName)
	}
	return names
}
