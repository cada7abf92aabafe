package awssim_test

import (
	"testing"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

const forecastCPU = `'PolicyType':'PredictiveScaling','PredictiveScalingPolicyConfiguration':{'MetricSpecifications':[
	{'TargetValue':50,'PredefinedMetricPairSpecification':{'PredefinedMetricType':'ECSServiceCPUUtilization'}}]}`

func TestTargetPolicyRefusals(t *testing.T) {
	a := newAccount(t)
	a.AddTarget(awssim.Target{ResourceID: "function:f:live", Dimension: "lambda:function:ProvisionedConcurrency", Max: 5})
	a.AddTarget(awssim.Target{ResourceID: "instancegroup/j/g", Dimension: "elasticmapreduce:instancegroup:InstanceCount", Max: 5})
	const (
		lambda = `'ServiceNamespace':'lambda','ResourceId':'function:f:live','ScalableDimension':'lambda:function:ProvisionedConcurrency',`
		emr    = `'ServiceNamespace':'elasticmapreduce','ResourceId':'instancegroup/j/g',
			'ScalableDimension':'elasticmapreduce:instancegroup:InstanceCount',`
	)
	must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'cpu'`, trackCPU)
	must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'out'`, stepOut)
	for name, in := range map[string]string{
		"step for Lambda":       lambda + stepOut,
		"predictive for Lambda": lambda + forecastCPU,
		"tracking for EMR":      emr + trackCPU,
		"same metric twice":     trackCPU,
		"from tracking":         `'PolicyName':'cpu',` + stepOut,
		"to tracking":           `'PolicyName':'out',` + trackCPU + `,'TargetTrackingScalingPolicyConfiguration':{'PredefinedMetricSpecification':{'PredefinedMetricType':'ECSServiceAverageMemoryUtilization'}}`,
		"no type":               stepOut + `,'PolicyType':''`,
		"no configuration":      `'PolicyType':'StepScaling'`,
		"two configurations":    trackCPU + "," + stepOut,
		"no steps":              `'PolicyType':'StepScaling','StepScalingPolicyConfiguration':{'AdjustmentType':'ExactCapacity'}`,
	} {
		t.Run(name, func(t *testing.T) {
			wantCode(t, try(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'new'`, in), "ValidationException")
		})
	}
	must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'out'`, forecastCPU)
	wantEqual(t, a.targetPolicies()[1].StepScalingPolicyConfiguration, nil)
}

func TestTargetPolicyKeepsItsARNUntilDeleted(t *testing.T) {
	a := newAccount(t)
	const name = `'PolicyName':'a:b/$c'`
	first := *must(t, a.scaling.PutScalingPolicy, api, name, stepOut).PolicyARN
	wantEqual(t, *must(t, a.scaling.PutScalingPolicy, api, name).PolicyARN, first)
	wantEqual(t, a.targetPolicies()[0].StepScalingPolicyConfiguration.AdjustmentType, "ChangeInCapacity")
	must(t, a.scaling.DeleteScalingPolicy, api, name)
	wantCode(t, try(t, a.scaling.DeleteScalingPolicy, api, name), "ObjectNotFoundException")
	wantEqual(t, *must(t, a.scaling.PutScalingPolicy, api, name, stepOut).PolicyARN == first, false)
}

func TestOmittedPolicyMemberIsDroppedOrKept(t *testing.T) {
	const custom = `'TargetValue':5,'CustomizedMetricSpecification':{'Namespace':'n','MetricName':'m','Statistic':'Sum'}`
	for merges, want := range map[bool]string{false: custom, true: custom + `,'ScaleInCooldown':30`} {
		a := newAccount(t)
		a.SetUnverified(awssim.Unverified{MergesPolicyMembers: merges})
		must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'p'`, trackCPU, `'TargetTrackingScalingPolicyConfiguration':{'ScaleInCooldown':30}`)
		must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'p','TargetTrackingScalingPolicyConfiguration':{`+custom+`}`)
		wantMembers(t, a.targetPolicies()[0].TargetTrackingScalingPolicyConfiguration, want)
	}
}
