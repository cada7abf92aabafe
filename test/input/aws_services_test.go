package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/aws"
)

const (
	ecsWeb = `resourceId: service/prod/web, scalableDimension: "ecs:service:DesiredCount", `
	table  = `resourceId: table/orders, scalableDimension: "dynamodb:table:ReadCapacityUnits", `
)

// agreeOnApplication checks each verdict, and holds it against the simulator's, on a target of its own.
func agreeOnApplication(t *testing.T, w *e2e.World, kind string, send func(request string) error, verdicts []verdict) {
	t.Helper()
	for i, v := range verdicts {
		s := e2e.ECSService(fmt.Sprint("service", i))
		w.AddTarget(s, 1, 5, 1)
		v.check(t, awsDocument(kind, ecsWeb+v.text))
		if err := send(fmt.Sprintf("{serviceNamespace: ecs, %s%s}", strings.Replace(ecsWeb, "service/prod/web", s.ResourceID, 1), v.text)); (err == nil) != v.valid() {
			t.Errorf("%s\nthe simulator disagrees: %v", v.text, err)
		}
	}
}

func TestApplicationPolicyVerdictsAreTheSimulators(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	const (
		tracking = "policyType: TargetTrackingScaling, targetTrackingScalingPolicyConfiguration: "
		step     = "policyType: StepScaling, stepScalingPolicyConfiguration: "
		cpu      = "predefinedMetricSpecification: {predefinedMetricType: ECSServiceAverageCPUUtilization}"
		steps    = "stepAdjustments: [{metricIntervalLowerBound: 0, scalingAdjustment: 1}]"
	)
	agreeOnApplication(t, w, "ApplicationScalingPolicy", func(request string) error {
		input := e2e.Input[applicationautoscaling.PutScalingPolicyInput](w, request)
		input.PolicyName = new("p")
		_, err := w.Application().PutScalingPolicy(t.Context(), input)
		return err
	}, []verdict{
		{tracking + "{targetValue: 5, " + cpu + ", scaleInCooldown: 0}", ""},
		{tracking + "{targetValue: 5}", "needs predefinedMetricSpecification or"},
		{tracking + "{targetValue: 5, " + cpu + ", scaleOutCooldown: -1}", "at least 0"},
		{"policyType: StepScaling, targetTrackingScalingPolicyConfiguration: {targetValue: 5, " + cpu + "}, stepScalingPolicyConfiguration: {adjustmentType: ChangeInCapacity, " + steps + "}",
			"does not go with policyType StepScaling"},
		{"policyType: StepScaling", "stepScalingPolicyConfiguration is required"},
		{step + "{adjustmentType: ChangeInCapacity, " + steps + "}", ""},
		{step + "{" + steps + "}", "adjustmentType is required"},
		{step + "{adjustmentType: ChangeInCapacity, stepAdjustments: [{metricIntervalLowerBound: 0, metricIntervalUpperBound: 5, scalingAdjustment: 1}]}", "must have no upper bound"},
	})
}

func TestApplicationScheduleVerdictsAreTheSimulators(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	at := func(schedule string) string {
		return fmt.Sprintf("scalableTargetAction: {minCapacity: 1}, schedule: %q", schedule)
	}
	agreeOnApplication(t, w, "ApplicationScheduledAction", func(request string) error {
		input := e2e.Input[applicationautoscaling.PutScheduledActionInput](w, request)
		input.ScheduledActionName = new("a")
		_, err := w.Application().PutScheduledAction(t.Context(), input)
		return err
	}, []verdict{
		{at("cron(0 7 ? * MON-FRI *)"), ""},
		{at("cron(30 0 7 L * ? 2030-2040)"), ""},
		{at("cron(0 7 ? * 6#3 *)"), ""},
		{at("cron(30 6 * * 2 *)"), "warning: needs ? as exactly one"},
		{at("cron(0 7 * * 1-5)"), "write six fields"},
		{at("0 7 * * 1-5"), "write at("},
		{at("rate(1 hours)"), ""},
		{at("rate(0 minutes)"), "a whole number from 1"},
		{at("at(2199-03-02T07:00:00)") + ", timezone: Europe/Berlin", ""},
		{at("at(2199-03-02T07:00:00Z)"), "give its zone in timezone"},
		{at("rate(1 day)") + ", timezone: Berlin", "IANA"},
		{at("rate(1 day)") + ", endTime: 2999-12-31T00:00:00Z", "from the year 1970 to 2261"},
		{"schedule: rate(1 day), scalableTargetAction: {minCapacity: 3, maxCapacity: 2}", "above maxCapacity"},
		{"schedule: rate(1 day)", "needs minCapacity, maxCapacity or both"},
	})
}

func TestAlarmVerdictsAreTheSimulators(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	const (
		limit  = "evaluationPeriods: 2, comparisonOperator: GreaterThanThreshold, threshold: 1, "
		single = limit + "namespace: a, metricName: b, "
		query  = "{id: m, metricStat: {metric: {namespace: a, metricName: b}, stat: Sum, period: 300}}"
	)
	for _, v := range []verdict{
		{single + "statistic: Sum, period: 20", ""},
		{single + "extendedStatistic: p99, period: 120", ""},
		{single + "statistic: Sum, extendedStatistic: p99, period: 60", "keep one"},
		{single + "statistic: Sum, period: 45", "multiple of 60"},
		{single + "statistic: Sum", "period is required"},
		{single + "statistic: Sum, period: 60, datapointsToAlarm: 3", "from 1 to 2"},
		{single + "statistic: Sum, period: 60, treatMissingData: notbreaching", "did you mean notBreaching"},
		{limit + "metrics: [" + query + "]", ""},
		{limit + "period: 60, metrics: [" + query + "]", "does not go with metrics"},
		{limit + "treatMissingData: ignore", "needs metricName or"},
	} {
		v.check(t, awsDocument("Alarm", "policies: [policy/web/out], "+v.text))
		_, err := w.CloudWatch().PutMetricAlarm(t.Context(), e2e.Input[cloudwatch.PutMetricAlarmInput](w, "{alarmName: a, "+v.text+"}"))
		if (err == nil) != v.valid() {
			t.Errorf("%s\nthe simulator disagrees: %v", v.text, err)
		}
	}
}

func TestWhatOnlyAFileCanGetWrongInTheFurtherServices(t *testing.T) {
	const (
		bounds = "minCapacity: 1, maxCapacity: 2"
		metric = "evaluationPeriods: 2, comparisonOperator: GreaterThanThreshold, threshold: 1, namespace: a, metricName: b, statistic: Sum, period: 60, "
	)
	for kind, verdicts := range map[string][]verdict{
		"ScalableTarget": {
			{ecsWeb + bounds + ", serviceNamespace: ecs, CreationTime: 1.5, roleARN: 'arn:aws:iam::1:role/aws-service-role/x'", ""},
			{ecsWeb + bounds + ", serviceNamespace: dynamodb", "is in ecs"},
			{ecsWeb + bounds + ", roleARN: 'arn:aws:iam::1:role/mine'", "warning: service-linked role"},
			{ecsWeb + "minCapacity: 1", "maxCapacity is required"},
			{`resourceId: prod/web, scalableDimension: "ecs:service:DesiredCount", ` + bounds, "write it as service/CLUSTER/SERVICE"},
			{`resourceId: table/t, scalableDimension: "dynamodb:index:ReadCapacityUnits", ` + bounds, "table/TABLE/index/INDEX"},
			{`resourceId: service/a/b, scalableDimension: "ecs:service:desiredCount", ` + bounds, "did you mean ecs:service:DesiredCount"},
			{"resourceId: service/a/b, " + bounds, "scalableDimension is required"},
			{table + "minCapacity: 0, maxCapacity: 2", "warning: AWS may refuse"},
		},
		"ApplicationScalingPolicy": {
			{table + "policyType: StepScaling, stepScalingPolicyConfiguration: {adjustmentType: ChangeInCapacity, stepAdjustments: [{metricIntervalLowerBound: 0, scalingAdjustment: 1}]}",
				"does not offer for dynamodb"},
			{table + "policyType: TargetTrackingScaling, targetTrackingScalingPolicyConfiguration: {targetValue: 5, predefinedMetricSpecification: {predefinedMetricType: ECSServiceAverageCPUUtilization}}",
				"is a metric of ecs"},
		},
		"Alarm": {
			{metric + "policies: []", "only alarms that trigger a scaling policy"},
			{metric + "policies: [aws/policy/web/out]", "without the target's name"},
			{metric + "policies: [app-policy/ecs/service/prod/web/out]", "without the target's name"},
			{metric + "policies: [policy/web/a%2Fb, policy/web/a%2fb]", "a second time"},
			{metric + "policies: [policy/web/out], AlarmActions: ['arn:aws:sns:us-east-1:1:pager']", "stays as it is live"},
			{metric + "policies: [policy/web/out], OKActions: [], StateValue: OK", ""},
		},
		"NodeGroup": {
			{"clusterName: prod, maxSize: 5", ""},
			{"clusterName: prod, minSize: 1, maxSize: 5, desiredSize: 2", "never managed"},
			{"clusterName: prod, minSize: 0, maxSize: 0", "at least 1"},
			{"minSize: 1", "clusterName is required"},
		},
	} {
		for _, v := range verdicts {
			v.check(t, awsDocument(kind, v.text))
		}
	}
	verdict{problem: "leave out :"}.check(t, e2e.WebService.Action("'at 7:00'", "schedule: rate(1 day)", "scalableTargetAction: {minCapacity: 1}"))
}

func TestApplicationSchedulesAreComparedByMeaning(t *testing.T) {
	kind := aws.Platform.Kind("app-schedule")
	for pair, same := range map[[2]string]bool{
		{"rate(60 minutes)", "rate(1 hour)"}:                   true,
		{"rate(1 day)", "rate(23 hours)"}:                      false,
		{"cron(00 7 ? * * *)", "cron(0  7 * * ? *)"}:           true,
		{"cron(0 7 ? * mon-fri *)", "cron(0 0 7 ? * 2-6 *)"}:   true,
		{"cron(0 7 ? * MON-FRI *)", "cron(0 7 ? * 1-5 *)"}:     false,
		{"cron(0,30 7 * JAN ? *)", "cron(30,0 7 * 1 ? *)"}:     true,
		{"cron(0 7 * * ? *)", "cron(30 0 7 * * ? *)"}:          false,
		{"at(2030-03-02T07:00:00)", "at(2030-03-02T07:00:01)"}: false,
		{"something that AWS took", "something else it took"}:  false,
	} {
		differences := kind.Diff(e2e.Map{"schedule": pair[0]}, e2e.Map{"schedule": pair[1]})
		require.Equal(t, []any{pair, len(differences) == 0}, []any{pair, same})
	}
}
