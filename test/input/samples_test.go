package input

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// objectsIn returns those at any depth of a tree that keep picks.
func objectsIn(tree any, keep func(e2e.Map) bool) (found []e2e.Map) {
	object := policy.Dig[e2e.Map](tree)
	if keep(object) {
		return []e2e.Map{object}
	}
	for _, member := range object {
		found = append(found, objectsIn(member, keep)...)
	}
	for _, item := range policy.Dig[[]any](tree) {
		found = append(found, objectsIn(item, keep)...)
	}
	return found
}

// eachSample runs a test for each resource in the JSON files of a cloud's folder of samples.
// Those are replies of the real cloud, which are not ours to ship.
func eachSample(t *testing.T, platform *e2e.Platform, isResource func(e2e.Map) bool, seed func(*e2e.World, e2e.Map)) {
	folder := os.Getenv("TEST_SCALESYNC_SAMPLES")
	if folder == "" {
		t.Skip("TEST_SCALESYNC_SAMPLES names no folder of recorded replies")
	}
	files, err := filepath.Glob(filepath.Join(folder, platform.Model.Name, "*.json"))
	require.Equal(t, err, nil)
	count := 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.Equal(t, err, nil)
		for _, resource := range objectsIn(policy.As[any](json.RawMessage(content)), isResource) {
			count++
			t.Run(filepath.Base(file), func(t *testing.T) {
				w := newWorld(t, platform)
				seed(w, resource)
				w.Run(0, "import", "imported")
				w.Contains(w.Run(0, "sync", "imported").Stdout, "1 resource in sync")
				require.Equal(t, len(w.Writes()), 0)
			})
		}
	}
	if count == 0 {
		t.Errorf("%s has no resource of %s", folder, platform.Model.Name)
	}
}

func TestRecordedAutoscalersImportAndShowNoDifference(t *testing.T) {
	eachSample(t, e2e.GCP, func(object e2e.Map) bool { return object["kind"] == "compute#autoscaler" }, func(w *e2e.World, autoscaler e2e.Map) {
		_, link, _ := strings.Cut(policy.Dig[string](autoscaler, "selfLink"), "/projects/")
		project, _, _ := strings.Cut(link, "/")
		w.Google.AddAutoscaler([]byte(strings.ReplaceAll(jsonOf(t, autoscaler), "/"+project+"/", "/"+gcpsim.DefaultProject+"/")))
	})
}

func TestRecordedSettingsImportAndShowNoDifference(t *testing.T) {
	eachSample(t, e2e.Azure, func(object e2e.Map) bool {
		return object["id"] != nil && policy.Dig[any](object, "properties", "profiles") != nil
	}, func(w *e2e.World, setting e2e.Map) { w.Azure.AddSetting([]byte(jsonOf(t, setting))) })
}
