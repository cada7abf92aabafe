package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Every metric source, with every target type, with every set of target fields.
func TestTargetMatrixAgreesWithTheServer(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	sources := map[string]string{
		"Resource":          "name: cpu",
		"ContainerResource": "name: cpu, container: app",
		"Pods":              "metric: {name: rps}",
		"Object":            "metric: {name: rps}, describedObject: {apiVersion: v1, kind: Service, name: web}",
		"External":          "metric: {name: queue}",
	}
	allFields := []string{"value", "averageValue", "averageUtilization"}
	var rows, accepted, breaking int
	var working []string
	for source, identity := range sources {
		for _, targetType := range []string{"Utilization", "Value", "AverageValue"} {
			for subset := range 1 << len(allFields) {
				target, set := "type: "+targetType, []string{}
				for i, field := range allFields {
					if subset&(1<<i) != 0 {
						target, set = target+", "+field+": 5", append(set, field)
					}
				}
				rows++
				document := e2e.HPA(fmt.Sprint("row-", rows), 1, 5,
					fmt.Sprintf("metrics: [{type: %s, %s: {%s, target: {%s}}}]", source, policy.LowerFirst(source), identity, target))
				code, _ := w.Call(http.MethodPost, "/apis/autoscaling/v2/namespaces/"+w.Namespace+"/horizontalpodautoscalers?dryRun=All", document)
				serverAccepts := code == http.StatusCreated
				// For an Object metric alone, the controller reads the field that the type names.
				breaks := serverAccepts && source == "Object" && !slices.Contains(set, policy.LowerFirst(targetType))
				read := manifest.NewReader(kube.Platform).Decode("row.yaml", []byte(document))
				if valid := len(read.Documents) == 1; valid != (serverAccepts && !breaks) {
					t.Errorf("%s {%s}: the server answered %d, and we found %v", source, target, code, read.Problems)
				} else if valid {
					working = append(working, document)
					clean := len(set) == 1 && strings.HasSuffix(strings.ToLower(set[0]), strings.ToLower(targetType)) && (targetType != "Value" || set[0] == "value")
					if clean != (len(read.Problems) == 0) {
						t.Errorf("%s {%s}: the warnings are %v", source, target, read.Problems)
					}
				}
				if serverAccepts {
					accepted++
				}
				if breaks {
					breaking++
				}
			}
		}
	}
	require.Equal(t, []int{rows, accepted, breaking}, []int{120, 66, 10})

	w.Commit("rows.yaml", strings.Join(working, "---\n"))
	require.Equal(t, len(w.Plan(0, "sync").Changes), 56)
	converged(t, w)
}
