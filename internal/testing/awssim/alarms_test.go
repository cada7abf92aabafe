package awssim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	cwtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

const (
	busy     = `'AlarmName':'busy'`
	busyARN  = "arn:aws:cloudwatch:us-east-1:111122223333:alarm:busy"
	topicARN = "arn:aws:sns:us-east-1:111122223333:oncall"
	rawQuery = `{'Id':'m','MetricStat':{'Stat':'Sum','Period':60,'Metric':{'Namespace':'n','MetricName':'m'}}}`
	anomaly  = `'EvaluationPeriods':1,'ComparisonOperator':'GreaterThanUpperThreshold','ThresholdMetricId':'band',
		'Metrics':[` + rawQuery + `,{'Id':'band','Expression':'ANOMALY_DETECTION_BAND(m)'}]`
)

func TestPutAlarmOverwritesSettingsAndKeepsStateAndTags(t *testing.T) {
	a := newAccount(t)
	must(t, a.watch.PutMetricAlarm, busy, queueLong, `'TreatMissingData':'ignore','Tags':[{'Key':'a','Value':'1'}]`)
	wantEqual(t, a.alarms()[0].StateValue, "INSUFFICIENT_DATA")
	a.advance(time.Minute)
	must(t, a.watch.SetAlarmState, busy, `'StateValue':'ALARM','StateReason':'drill'`)
	must(t, a.watch.DisableAlarmActions, `'AlarmNames':['busy']`)
	wantEqual(t, *a.alarms()[0].ActionsEnabled, false)
	must(t, a.watch.EnableAlarmActions, `'AlarmNames':['busy']`)
	wantEqual(t, *a.alarms()[0].ActionsEnabled, true)
	must(t, a.watch.DisableAlarmActions, `'AlarmNames':['busy']`)
	a.advance(time.Minute)

	must(t, a.watch.PutMetricAlarm, busy, queueLong, `'Tags':[{'Key':'ignored','Value':'1'}]`)
	got := a.alarms()[0]
	wantMembers(t, &got, busy, queueLong, member("AlarmArn", busyARN), `'ActionsEnabled':true,'StateValue':'ALARM','StateReason':'drill',
		'StateUpdatedTimestamp':'2030-03-04T12:01:00Z','StateTransitionedTimestamp':'2030-03-04T12:01:00Z',
		'AlarmConfigurationUpdatedTimestamp':'2030-03-04T12:02:00Z'`)

	arn := member("ResourceARN", busyARN)
	must(t, a.watch.TagResource, arn, `'Tags':[{'Key':'b','Value':'2'},{'Key':'c','Value':'3'}]`)
	must(t, a.watch.UntagResource, arn, `'TagKeys':['c']`)
	wantMembers(t, &struct{ Tags []cwtypes.Tag }{must(t, a.watch.ListTagsForResource, arn).Tags}, `'Tags':[{'Key':'a','Value':'1'},{'Key':'b','Value':'2'}]`)

	must(t, a.watch.DeleteAlarms, `'AlarmNames':['gone','busy']`)
	wantCode(t, try(t, a.watch.SetAlarmState, busy, `'StateValue':'OK','StateReason':''`), "ResourceNotFound")
	if _, typed := errors.AsType[*cwtypes.ResourceNotFoundException](try(t, a.watch.ListTagsForResource, arn)); !typed {
		t.Error("listing a deleted alarm's tags gave no ResourceNotFoundException")
	}
}

func TestRecentAlarmMembersComeBack(t *testing.T) {
	a := newAccount(t)
	for _, window := range []cwtypes.EvaluationWindow{
		&cwtypes.EvaluationWindowMemberSlidingWindow{},
		&cwtypes.EvaluationWindowMemberWallClockWindow{Value: cwtypes.WallClockWindow{Timezone: aws.String("+05:30")}},
	} {
		in := fromMembers[cloudwatch.PutMetricAlarmInput](t, busy, anomaly, `'WarmUpConfiguration':{'WarmUpPeriodDurationInMinutes':5},
			'ActionConfiguration':{'AlarmTagsPropagation':{'Enabled':true,'IncludedTagKeys':['team']}}`)
		in.EvaluationWindow = window
		_, err := a.watch.PutMetricAlarm(t.Context(), in)
		wantCode(t, err, "")
		got := a.alarms()[0]
		wantEqual(t, []any{got.EvaluationWindow, got.WarmUpConfiguration, got.ActionConfiguration, got.Metrics},
			[]any{window, in.WarmUpConfiguration, in.ActionConfiguration, in.Metrics})
	}
	in := fromMembers[cloudwatch.PutMetricAlarmInput](t, busy, `'EvaluationInterval':30`)
	in.EvaluationCriteria = &cwtypes.EvaluationCriteriaMemberPromQLCriteria{Value: cwtypes.AlarmPromQLCriteria{Query: aws.String("up < 1")}}
	_, err := a.watch.PutMetricAlarm(t.Context(), in)
	wantCode(t, err, "")
	wantEqual(t, a.alarms()[0].EvaluationCriteria, in.EvaluationCriteria)
}

func TestAlarmRefusals(t *testing.T) {
	a := newAccount(t)
	for in, message := range map[string]string{
		queueLong + `,'Period':45`:                                                "multiple of 60",
		queueLong + `,'ExtendedStatistic':'p99'`:                                  "Statistic and ExtendedStatistic",
		queueLong + `,'Metrics':[` + rawQuery + `]`:                               "Exactly one of MetricName",
		queueLong + `,'Threshold':null`:                                           "Threshold and ThresholdMetricId",
		queueLong + `,'DatapointsToAlarm':3`:                                      "DatapointsToAlarm",
		queueLong + `,'EvaluationPeriods':1441`:                                   "at most a day",
		queueLong + `,'EvaluationInterval':60`:                                    "EvaluationInterval",
		queueLong + `,'OKActions':[` + strings.Repeat(`'arn:a',`, 5) + `'arn:a']`: "from 0 to 5",
		anomaly + `,'Period':60`:                                                  "single metric",
		anomaly + `,'AlarmActions':['arn:aws:autoscaling:r:a:scalingPolicy:p']`:   "anomaly",
	} {
		wantInvalid(t, try(t, a.watch.PutMetricAlarm, busy, in), message)
	}
}

func TestDescribeAlarmsFiltersAndPages(t *testing.T) {
	a := newAccount(t)
	must(t, a.watch.PutMetricAlarm, busy, queueLong, `'AlarmActions':['`+topicARN+`']`)
	for i := range 51 {
		must(t, a.watch.PutMetricAlarm, queueLong, member("AlarmName", fmt.Sprint("q", i)))
	}
	wantEqual(t, a.alarmNames(`'AlarmNames':['q7','gone']`), []string{"q7"})
	wantEqual(t, a.alarmNames(`'AlarmNamePrefix':'q5'`), []string{"q5", "q50"})
	wantEqual(t, a.alarmNames(`'ActionPrefix':'arn:aws:sns:'`), []string{"busy"})
	wantEqual(t, a.alarmNames(`'AlarmTypes':['CompositeAlarm']`), nil)
	wantEqual(t, a.alarmNames(`'StateValue':'OK'`), nil)
	wantEqual(t, a.alarmNames(member("NextToken", *must(t, a.watch.DescribeAlarms).NextToken)), []string{"q8", "q9"})
	wantEqual(t, len(a.alarms(`'MaxRecords':100`)), 52)
	wantCode(t, try(t, a.watch.DescribeAlarms, `'AlarmNames':['a'],'AlarmNamePrefix':'a'`), "InvalidParameterCombination")
}

func TestAlarmsAreLinkedToBothScalers(t *testing.T) {
	a := newAccount(t)
	const webOut = `'AutoScalingGroupName':'web','PolicyName':'out'`
	targetARN := *must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'out'`, stepOut).PolicyARN
	groupARN := *must(t, a.client.PutScalingPolicy, webOut, `'AdjustmentType':'ChangeInCapacity','ScalingAdjustment':1`).PolicyARN
	must(t, a.watch.PutMetricAlarm, busy, queueLong, fmt.Sprintf(`'AlarmActions':['%s','%s'],'OKActions':['%s']`, targetARN, topicARN, groupARN))
	a.AttachAlarm("web", "out", "seeded")

	wantMembers(t, &a.targetPolicies()[0].Alarms[0], busy, member("AlarmARN", busyARN))
	wantEqual(t, len(a.policies()[0].Alarms), 2)
	wantEqual(t, a.alarmNames(member("ActionPrefix", groupARN)), []string{"busy", "seeded"})

	must(t, a.scaling.DeleteScalingPolicy, api, `'PolicyName':'out'`)
	must(t, a.client.DeletePolicy, webOut)
	left := a.alarms()
	wantEqual(t, [][]string{left[0].AlarmActions, left[0].OKActions, left[1].AlarmActions}, [][]string{{topicARN}, nil, nil})
}

func TestTrackingPoliciesOwnTheirAlarms(t *testing.T) {
	a := newAccount(t)
	must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'cpu'`, trackCPU)
	wantEqual(t, len(a.alarms(member("AlarmNamePrefix", "TargetTracking-"+apiID+"-Alarm"))), 2)
	out := must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'cpu'`, trackCPU, `'TargetTrackingScalingPolicyConfiguration':{'DisableScaleIn':true}`)
	wantEqual(t, a.alarmNames(), []string{*out.Alarms[0].AlarmName})
	wantEqual(t, a.targetPolicies()[0].Alarms, out.Alarms)
	must(t, a.scaling.DeleteScalingPolicy, api, `'PolicyName':'cpu'`)

	must(t, a.client.PutScalingPolicy, `'AutoScalingGroupName':'web','PolicyName':'cpu','PolicyType':'TargetTrackingScaling',
		'TargetTrackingConfiguration':{'TargetValue':50,'PredefinedMetricSpecification':{'PredefinedMetricType':'ASGAverageCPUUtilization'}}`)
	wantEqual(t, len(a.alarms(`'AlarmNamePrefix':'TargetTracking-web-Alarm'`)), 2)
	must(t, a.client.DeleteAutoScalingGroup, `'AutoScalingGroupName':'web','ForceDelete':true`)
	wantEqual(t, a.alarmNames(), nil)
}
