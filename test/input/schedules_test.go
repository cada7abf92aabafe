package input

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestARangeToSundayIsImportedAndEqualsItsOtherSpellings(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.PutSchedule(e2e.Operator, "daily", "autoScalingGroupName: web", "recurrence: 30 6 * * MON-SUN", "minSize: 1")
	runImport(w, 0)
	w.Contains(filesIn(w, "out")["aws/web/schedule-daily.yaml"], "30 6 * * MON-SUN")
	for recurrence, code := range map[string]int{"30 6 * * MON-SUN": 0, "30 6 * * *": 0, "30 6 * * 0-6": 0, "30 6 * * TUE-SUN": 1} {
		w.WriteFile("out/aws/web/schedule-daily.yaml", e2e.AWSDocument("ScheduledAction", "daily", "autoScalingGroupName: web", "recurrence: "+recurrence, "minSize: 1"))
		w.Run(code, "diff", "out")
	}
}

func TestChecksBetweenTheDocumentsOfAGroup(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	const (
		future, past = "startTime: 2099-03-02T07:00:00Z", "startTime: 2020-03-02T07:00:00Z"
		daily        = "recurrence: 0 7 * * *"
	)
	action := func(name, group, fields string) string {
		return e2e.AWSDocument("ScheduledAction", name, "{autoScalingGroupName: "+group+", "+fields+"}")
	}
	a := func(fields string) string { return action("a", "web", fields) }
	b := func(fields string) string { return action("b", "web", fields) }
	forecast := func(name, mode string) string {
		return e2e.AWSDocument("ScalingPolicy", name, "{autoScalingGroupName: web, policyType: PredictiveScaling, predictiveScalingConfiguration: {mode: "+mode+
			", metricSpecifications: [{targetValue: 5, predefinedMetricPairSpecification: {predefinedMetricType: ASGCPUUtilization}}]}}")
	}
	group := e2e.GroupBounds(2, 20)
	for _, c := range []struct {
		a, b string
		code int
		want string
	}{
		{a("minSize: 1, " + future), b("maxSize: 9, startTime: '2099-03-02T08:00:00+01:00'"), 1, "schedule/web/a (p/a.yaml:1:1) both start at 2099-03-02T07:00:00Z"},
		{a("minSize: 1, " + future), b("maxSize: 9, " + daily + ", " + future), 1, "both start at"},
		{a("minSize: 1, " + future), action("b", "other", "minSize: 1, "+future), 0, ""},
		{a("minSize: 1, " + daily + ", " + past), b("minSize: 2, recurrence: 0 20 * * *, " + past), 0, ""},
		{a("minSize: 1, " + daily), b("maxSize: 9, recurrence: 0 7 * * MON-SUN"), 0, "both recur at the same times"},
		{a("minSize: 1, " + daily), b("maxSize: 9, timeZone: Asia/Tokyo, " + daily), 0, ""},
		{forecast("a", "ForecastAndScale"), forecast("b", "ForecastAndScale"), 1, "both have the mode ForecastAndScale"},
		{forecast("a", "ForecastAndScale"), forecast("b", "ForecastOnly"), 0, ""},

		{group, b("minSize: 21, " + daily), 0, "spec.minSize is 21, above the group's maxSize 20 (p/a.yaml:1:1)"},
		{group, b("desiredCapacity: 21, " + future), 0, "spec.desiredCapacity is 21, above"},
		{group, b("maxSize: 1, " + daily), 0, "spec.maxSize is 1, below the group's minSize 2"},
		{group, b("minSize: 20, " + daily), 0, ""},
		{group, b("minSize: 21, maxSize: 30, " + daily), 0, ""},
		{group, b("minSize: 21, endTime: 2020-01-01T00:00:00Z, " + daily), 0, ""},
		{strings.Replace(group, "name: web", "name: web, annotations: {scalesync.io/ignore: maxSize}", 1), b("minSize: 21, " + daily), 0, ""},
	} {
		w.WriteFile("p/a.yaml", c.a)
		w.WriteFile("p/b.yaml", c.b)
		result := w.Run(c.code, "validate", "p")
		if output := result.Stdout + result.Stderr; c.want != "" {
			w.Contains(output, "p/b.yaml:1:1: ", c.want)
		} else if strings.Contains(output, ".yaml:") {
			t.Errorf("%s%s\ngot %s", c.a, c.b, output)
		}
	}
}

func TestAMetricWithAPeriodCanBecomeQueries(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	for _, metric := range []string{"namespace: Shop, metricName: Jobs, statistic: Sum, period: 10", "metrics: " + e2e.MetricMath} {
		w.Commit("jobs.yaml", e2e.AWSDocument("ScalingPolicy", "jobs", "autoScalingGroupName: web", "policyType: TargetTrackingScaling",
			"targetTrackingConfiguration: {targetValue: 5, customizedMetricSpecification: {"+metric+"}}"))
		w.Run(0, "sync")
	}
	metric := w.Policy("web", "jobs").TargetTrackingConfiguration.CustomizedMetricSpecification
	require.Equal(t, []bool{metric.Period == nil, len(metric.Metrics) > 0}, []bool{true, true})
}
