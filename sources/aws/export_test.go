package aws

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// The simulator refuses these, so no test from outside can have them live.
func TestALivePolicyThatAWSWouldRefuseIsExported(t *testing.T) {
	const tracking = `{"policyType": "TargetTrackingScaling", "targetTrackingConfiguration": {"targetValue": 5, `
	const custom = tracking + `"customizedMetricSpecification": {`
	stat := func(period string) string {
		return `"metricStat": {"metric": {"metricName": "a", "namespace": "b"}, "stat": "Sum", "period": ` + period + `}`
	}
	for text, ignored := range map[string]int{
		tracking + `"predefinedMetricSpecification": {"predefinedMetricType": "ALBRequestCountPerTarget", "resourceLabel": "a"}}}`: 0,
		tracking + `"predefinedMetricSpecification": {"predefinedMetricType": "ASGAverageNetworkIn", "resourceLabel": "a"}}}`:      1,
		custom + `"metricName": "a", "namespace": "b", "statistic": "Sum", "period": 10}}}`:                                        0,
		custom + `"metricName": "a", "namespace": "b", "statistic": "Sum", "period": 300}}}`:                                       1,
		custom + `"period": 60, "metrics": [{"id": "a", ` + stat("300") + `}]}}}`:                                                  0,
		custom + `"period": 10, "metrics": [{"id": "a", ` + stat("10") + `}]}}}`:                                                   1,
		custom + `"metrics": [{"id": "a", ` + stat("10") + `}, {"id": "b", "returnData": false, ` + stat("30") + `}]}}}`:           2,
		`{"policyType": "PredictiveScaling", "predictiveScalingConfiguration": {"metricSpecifications": [{"targetValue": 5,
			"predefinedMetricPairSpecification": {"predefinedMetricType": "ASGCPUUtilization"},
			"customizedCapacityMetricSpecification": {"metricDataQueries": [{"id": "a", "expression": "1"}]}}]}}`: 1,
	} {
		live := policy.Live{Ref: policy.Ref{Kind: policyKind.Name, Scope: "web", Name: "p"}}
		if err := json.Unmarshal([]byte(text), &live.Spec); err != nil {
			t.Fatal(err)
		}
		format, document := export(live)
		declared, problems := format.Decode(format.Schema.Node(document))
		if declared == nil {
			t.Errorf("%s\nits file is invalid: %v", text, problems)
			continue
		}
		have, want, err := policyKind.Sides(declared, live, time.Time{})
		if fields := policyKind.Diff(have, want); err != nil || len(fields) > 0 || len(declared.Ignore) != ignored {
			t.Errorf("%s\nits file ignores %v, and differs in %v: %v", text, declared.Ignore, fields, err)
		}
	}
}
