package e2e

import (
	"encoding/json"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// These are patches that a faulty program might send, so no end-to-end test has them.
func TestPatchIsReadByWhatItChanges(t *testing.T) {
	const (
		hpa = `{"op": "test", "path": "/spec", "value": {"maxReplicas": 5, "metrics": [
			{"type": "Resource", "resource": {"name": "memory", "target": {"averageUtilization": 70}}},
			{"type": "Resource", "resource": {"name": "cpu", "target": {"averageUtilization": 80}}}]}},`
		workload = `{"op": "test", "path": "/spec/template/spec/containers/1/name", "value": "app"},`
	)
	for patch, want := range map[string]Leaves{
		hpa + `{"op": "replace", "path": "/spec/metrics/0/resource/target/averageUtilization", "value": 60}`:              {"metrics[Resource/memory].target.averageUtilization": "60"},
		hpa + `{"op": "remove", "path": "/spec/metrics/1"}`:                                                               {"metrics[Resource/cpu].name": "", "metrics[Resource/cpu].target.averageUtilization": ""},
		hpa + `{"op": "add", "path": "/metadata/labels/team", "value": "shop"}`:                                           {"[/metadata].labels.team": "shop"},
		hpa + `{"op": "remove", "path": "/metadata/annotations/a~1b"}`:                                                    {"annotations[a/b]": ""},
		workload + `{"op": "add", "path": "/spec/template/spec/containers/1/resources/limits", "value": {"cpu": "500m"}}`: {"containers[app].limits.cpu": "1/2"},
		workload + `{"op": "replace", "path": "/spec/replicas", "value": 1}`:                                              {"[/spec].replicas": "1"},
	} {
		require.Equal(t, changesOfPatch(policy.As[[]patchOperation](json.RawMessage("["+patch+"]")), nil), want)
	}
}
