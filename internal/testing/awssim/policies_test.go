package awssim_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

// Policies are written as the members of a JSON object, with ' for ".
const (
	cpuMetric  = `'PredefinedMetricSpecification':{'PredefinedMetricType':'ASGAverageCPUUtilization'}`
	cpuPair    = `'MetricSpecifications':[{'TargetValue':40,'PredefinedMetricPairSpecification':{'PredefinedMetricType':'ASGCPUUtilization'}}]`
	simple     = `'AdjustmentType':'ChangeInCapacity','ScalingAdjustment':0`
	queueQuery = `{'Id':'m','ReturnData':false,'MetricStat':{'Stat':'Sum','Metric':{'Namespace':'Q','MetricName':'Depth','Dimensions':[{'Name':'q','Value':'a'}]}}}`
	metricMath = `[` + queueQuery + `,{'Id':'e','Expression':'m/2'}]`
)

func tracking(config string) string {
	return `'PolicyType':'TargetTrackingScaling','TargetTrackingConfiguration':{'TargetValue':60.5,` + config + `}`
}

func predictive(config string) string {
	return `'PolicyType':'PredictiveScaling','PredictiveScalingConfiguration':{` + config + `}`
}

// steps takes intervals as "lower:upper", where an empty bound is open.
func steps(intervals ...string) string {
	var members []string
	for _, interval := range intervals {
		member := `{'ScalingAdjustment':1`
		lower, upper, _ := strings.Cut(interval, ":")
		if lower != "" {
			member += `,'MetricIntervalLowerBound':` + lower
		}
		if upper != "" {
			member += `,'MetricIntervalUpperBound':` + upper
		}
		members = append(members, member+"}")
	}
	return `'PolicyType':'StepScaling','AdjustmentType':'PercentChangeInCapacity','StepAdjustments':[` + strings.Join(members, ",") + `]`
}

func parse[T any](t *testing.T, members string) T {
	t.Helper()
	var v T
	decoder := json.NewDecoder(strings.NewReader("{" + strings.ReplaceAll(members, "'", `"`) + "}"))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func (l *lab) putPolicy(group, name, members string) error {
	l.t.Helper()
	in := parse[autoscaling.PutScalingPolicyInput](l.t, members)
	in.AutoScalingGroupName, in.PolicyName = &group, &name
	_, err := l.client.PutScalingPolicy(l.t.Context(), &in)
	return err
}

func (l *lab) policies() []types.ScalingPolicy {
	l.t.Helper()
	out, err := l.client.DescribePolicies(l.t.Context(), &autoscaling.DescribePoliciesInput{AutoScalingGroupName: web})
	wantCode(l.t, err, "")
	return out.ScalingPolicies
}

func TestPolicyComesBackWithWhatAWSAdds(t *testing.T) {
	math := `'CustomizedMetricSpecification':{'Metrics':` + metricMath + `}`
	forecast := predictive(`'MaxCapacityBreachBehavior':'IncreaseMaxCapacity','MaxCapacityBuffer':0,'MetricSpecifications':[{'TargetValue':1,` +
		`'CustomizedScalingMetricSpecification':{'MetricDataQueries':` + metricMath + `},` +
		`'PredefinedLoadMetricSpecification':{'PredefinedMetricType':'ASGTotalNetworkIn'}}]`)
	for name, tc := range map[string]struct {
		put, want string
		alarms    int
	}{
		"simple":      {simple, simple + `,'PolicyType':'SimpleScaling'`, 0},
		"tracking":    {tracking(cpuMetric), tracking(cpuMetric + `,'DisableScaleIn':false`), 2},
		"metric math": {tracking(math + `,'DisableScaleIn':true`), tracking(math + `,'DisableScaleIn':true`), 1},
		"predictive":  {forecast, forecast, 0},
		"steps": {
			steps("0:2.5", "2.5:") + `,'MinAdjustmentMagnitude':2`,
			steps("2.5:", "0:2.5") + `,'MinAdjustmentMagnitude':2,'MinAdjustmentStep':2,'MetricAggregationType':'Average'`, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			wantCode(t, l.putPolicy("web", "a b", tc.put), "")
			got := l.policies()[0]
			wantEqual(t, len(got.Alarms), tc.alarms)
			got.Alarms, got.PolicyARN = nil, nil
			wantEqual(t, got, parse[types.ScalingPolicy](t, tc.want+`,'AutoScalingGroupName':'web','PolicyName':'a b','Enabled':true`))
		})
	}
}

func TestInvalidPoliciesAreRefused(t *testing.T) {
	l := newLab(t)
	for _, tc := range []struct{ put, message string }{
		{`'AdjustmentType':'ChangeInCapacity'`, "ScalingAdjustment is required"},
		{`'AdjustmentType':'ExactCapacity','ScalingAdjustment':-1`, "negative"},
		{`'PolicyType':'Other'`, "must be one of"},
		{simple + `,'MinAdjustmentMagnitude':1`, "adjustment type"},
		{simple + `,'MinAdjustmentStep':1`, "Unknown parameter"},
		{tracking(cpuMetric) + `,'Cooldown':0`, "Cooldown is not supported"},
		{tracking(cpuMetric) + `,'StepAdjustments':[]`, "StepAdjustments is not supported"},
		{tracking(`'DisableScaleIn':true`), "Exactly one of"},
		{tracking(`'CustomizedMetricSpecification':{'MetricName':'m'}`), "requires Metrics"},
		{tracking(`'CustomizedMetricSpecification':{'Metrics':[` + queueQuery + `]}`), "must return data"},
		{tracking(`'CustomizedMetricSpecification':{'Metrics':[{'Id':'m'}]}`), "Expression and MetricStat"},
		{tracking(`'PredefinedMetricSpecification':{'PredefinedMetricType':'ALBRequestCountPerTarget'}`), "ResourceLabel"},
		{steps(), "at least one"},
		{steps(":"), "Both"},
		{steps("5:5"), "greater than"},
		{steps("0:5", "6:"), "gaps"},
		{steps("0:", "5:"), "overlap"},
		{steps("-5:0"), "unspecified lower"},
		{steps("0:5"), "unspecified upper"},
		{predictive(cpuPair + `,'MaxCapacityBuffer':0`), "MaxCapacityBuffer"},
		{predictive(cpuPair + `,'MaxCapacityBreachBehavior':'IncreaseMaxCapacity'`), "MaxCapacityBuffer"},
		{predictive(`'MetricSpecifications':[{'TargetValue':1}]`), "metric pair"},
	} {
		wantInvalid(t, l.putPolicy("web", "p", tc.put), tc.message)
	}
	wantInvalid(t, l.putPolicy("gone", "p", simple), "not found")
	wantEqual(t, l.policies(), nil)
}

func TestPoliciesOfAGroupMustNotCompete(t *testing.T) {
	l := newLab(t)
	custom := func(dimensions string) string {
		return tracking(`'CustomizedMetricSpecification':{'Namespace':'Q','MetricName':'Depth','Statistic':'Sum','Dimensions':[` + dimensions + `]}`)
	}
	a, b := `{'Name':'a','Value':'1'}`, `{'Name':'b','Value':'2'}`
	scaling := predictive(cpuPair + `,'Mode':'ForecastAndScale'`)
	for i, pair := range [][2]string{{tracking(cpuMetric), tracking(cpuMetric)}, {custom(a + "," + b), custom(b + "," + a)}, {scaling, scaling}} {
		wantCode(t, l.putPolicy("web", fmt.Sprint(i), pair[0]), "")
		wantInvalid(t, l.putPolicy("web", "rival", pair[1]), "Only one")
	}
	wantCode(t, l.putPolicy("web", "rival", custom(a)), "")
}

func TestPutReplacesAndDeleteDetachesAlarms(t *testing.T) {
	l := newLab(t)
	wantCode(t, l.putPolicy("web", "p", simple+`,'Cooldown':0,'Enabled':false`), "")
	l.AttachAlarm("web", "p", "busy")
	first := l.policies()[0]
	wantEqual(t, []any{*first.Cooldown, *first.Enabled}, []any{int32(0), false})

	wantCode(t, l.putPolicy("web", "p", simple), "")
	p := l.policies()[0]
	wantEqual(t, []any{p.Cooldown == nil, *p.Enabled, *p.PolicyARN, *p.Alarms[0].AlarmName}, []any{true, true, *first.PolicyARN, "busy"})

	_, err := l.client.DeletePolicy(t.Context(), &autoscaling.DeletePolicyInput{PolicyName: p.PolicyARN})
	wantCode(t, err, "")
	wantCode(t, l.putPolicy("web", "p", simple), "")
	wantEqual(t, l.policies()[0].Alarms, nil)
	_, err = l.client.DeletePolicy(t.Context(), &autoscaling.DeletePolicyInput{PolicyName: p.PolicyARN})
	wantInvalid(t, err, "not found")
	_, err = l.client.DeletePolicy(t.Context(), &autoscaling.DeletePolicyInput{AutoScalingGroupName: web, PolicyName: aws.String("p")})
	wantCode(t, err, "")
}

func TestPagesSpanGroupsWithNoSkipOrRepeat(t *testing.T) {
	l := newLab(t)
	var want []string
	for _, group := range []string{"a", "b", "c"} {
		l.AddGroup(awssim.Group{Name: group})
		for i := range 50 {
			name := fmt.Sprintf("%02d", i)
			wantCode(t, l.putPolicy(group, name, simple), "")
			want = append(want, group+name)
		}
	}
	wantCode(t, l.putPolicy("a", "more", simple), "LimitExceeded")

	for size, wantPages := range map[*int32]int{nil: 3, aws.Int32(40): 4, aws.Int32(100): 2} {
		var got []string
		pages := 0
		for p := autoscaling.NewDescribePoliciesPaginator(l.client, &autoscaling.DescribePoliciesInput{MaxRecords: size}); p.HasMorePages(); pages++ {
			out, err := p.NextPage(t.Context())
			wantCode(t, err, "")
			for _, policy := range out.ScalingPolicies {
				got = append(got, *policy.AutoScalingGroupName+*policy.PolicyName)
			}
		}
		wantEqual(t, got, want)
		wantEqual(t, pages, wantPages)
	}
	for members, code := range map[string]string{
		`'MaxRecords':101`: "ValidationError", `'NextToken':'x'`: "InvalidNextToken", `'AutoScalingGroupName':'gone'`: "ValidationError",
	} {
		in := parse[autoscaling.DescribePoliciesInput](t, members)
		_, err := l.client.DescribePolicies(t.Context(), &in)
		wantCode(t, err, code)
	}
}
