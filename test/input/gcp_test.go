package input

import (
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestAutoscalerVerdicts(t *testing.T) {
	const (
		bounds   = "minNumReplicas: 2\nmaxNumReplicas: 10\n"
		cpu      = bounds + "cpuUtilization: {utilizationTarget: 0.6}\n"
		schedule = cpu + "scalingSchedules: {daily: {minRequiredReplicas: 3, "
		metric   = bounds + "customMetricUtilizations: [{metric: queue, "
	)
	for _, v := range []verdict{
		{"minNumReplicas: 0\nmaxNumReplicas: 0", ""},
		{"maxNumReplicas: 10", "minNumReplicas is required"},
		{"minNumReplicas: 11\nmaxNumReplicas: 10", "above maxNumReplicas 10"},
		{"minNumReplicas: -1\nmaxNumReplicas: 10", "at least 0"},
		{bounds + "mode: OFF", ""},
		{bounds + "mode: ONLY_UP", ""},
		{bounds + "mode: paused", "use one of ON, OFF"},
		{bounds + "coolDownPeriod: 60", "coolDownPeriodSec"},
		{bounds + "cpuUtilization: {utilizationTarget: 60}", "0.6 for 60%"},
		{bounds + "cpuUtilization: {utilizationTarget: 0}", "above zero"},
		{bounds + "cpuUtilization:", "warning: read as no such signal"},
		{metric + "singleInstanceAssignment: 5, filter: 'resource.type = pubsub_subscription'}]", ""},
		{metric + "singleInstanceAssignment: 5, utilizationTarget: 5, utilizationTargetType: GAUGE}]", "singleInstanceAssignment"},
		{metric + "utilizationTarget: 5}]", "warning: no utilizationTargetType"},
		{bounds + "scaleInControl: {maxScaledInReplicas: {fixed: 0}, timeWindowSec: 600}", ""},
		{bounds + "scaleInControl: {maxScaledInReplicas: {fixed: 1, percent: 5}}", "percent"},
		{bounds + "scaleInControl: {maxScaledInReplicas: {percent: 101}}", "100"},
		{schedule + "durationSec: 300, schedule: '0 8 * * MON-FRI 2030', timeZone: Asia/Tokyo}}", ""},
		{schedule + "durationSec: 299, schedule: '0 8 * * *'}}", "at least 300"},
		{schedule + "durationSec: 300, schedule: '@daily'}}", "five fields"},
		{schedule + "durationSec: 300, schedule: '0 25 * * *'}}", "warning: may be refused"},
		{schedule + "durationSec: 300, schedule: '0 8 * * *', timeZone: Tokyo Standard Time}}", "IANA"},
		{bounds + "scalingSchedules: {daily: {minRequiredReplicas: 3, durationSec: 300, schedule: '0 8 * * *'}}", "warning: the only signal"},
	} {
		v.check(t, e2e.Autoscaler(e2e.Zone, "web", v.text))
	}
}

func TestAutoscalerIsNamedOnce(t *testing.T) {
	document := e2e.Autoscaler(e2e.Zone, "web", e2e.Replicas(2, 10))
	for _, v := range []verdict{
		{"zone: us-central1-a → zone: us-central1", "or use region"},
		{"zone: us-central1-a → region: us-central1-a", "or use zone"},
		{"zone: us-central1-a → zone: https://www.googleapis.com/compute/v1/projects/p/zones/us-central1-a", ""},
		{"target: web → target: projects/p/zones/us-central1-b/instanceGroupManagers/web", "the same zone or region"},
		{"target: web → target: web\n  name: shop", "make them the same"},
		{"target: web → target: web\n  description: scalesync.io/pause-until=2030-01-01T00:00:00Z", "mark of a pause"},
		{"{name: web} → {name: Web}", "lower-case letter"},
	} {
		from, to, _ := strings.Cut(v.text, " → ")
		v.check(t, strings.Replace(document, from, to, 1))
	}
}

func TestTwoAutoscalersForOneGroupAreAFault(t *testing.T) {
	w := newWorld(t, e2e.GCP)
	first := e2e.Autoscaler(e2e.Zone, "web", e2e.Replicas(2, 10))
	w.WriteFile("p/web.yaml", first+"---\n"+strings.Replace(first, "{name: web}", "{name: other}", 1))
	w.Contains(w.Try("validate", "p").All(), "a group takes one autoscaler")
	w.Run(2, "sync", "p")
	require.Equal(t, len(w.Writes()), 0)
}
