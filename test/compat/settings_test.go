package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestSettingsAndDefaultsAreKept(t *testing.T) { compareBuilds(t, settings) }

// With no targets, there is one for each platform. So this file shows every key.
const leastSettings = "notify: [{url_env: HOOK}]"

func settings(t *testing.T, b build) facts {
	dir := t.TempDir()
	file, printer := filepath.Join(dir, "scalesync.yaml"), buildSettingsPrinter(t, b, dir)
	must(t, os.WriteFile(file, []byte(leastSettings), 0o600))
	command := func(env ...string) *exec.Cmd {
		cmd := exec.Command(printer, file)
		cmd.Env = append(env, "HOME=/home/user")
		return cmd
	}
	defaults := output(t, command())
	var tree any
	must(t, json.Unmarshal(defaults, &tree))

	found := facts{}
	walkJSON(tree, "", func(path string, value any) {
		if _, isObject := value.(map[string]any); isObject {
			return
		}
		// A config.Duration is encoded as an object of nanoseconds.
		key := strings.TrimSuffix(strings.TrimPrefix(path, "."), ".Duration")
		if _, isList := value.([]any); !isList {
			found[fmt.Sprintf("%s is by default %#v", key, value)] = true
		}
		// Whether the value is then used or refused, the variable was read.
		variable := "SCALESYNC_" + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		if overridden, _ := command(variable + "=7s").Output(); !bytes.Equal(overridden, defaults) {
			found[variable+" overrides "+key] = true
		}
	})
	return found
}

// buildSettingsPrinter compiles testdata/settings as a part of the build's module,
// from where it may import internal/config.
func buildSettingsPrinter(t *testing.T, b build, dir string) string {
	source, err := filepath.Abs("testdata/settings/main.go")
	must(t, err)
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(string(b), "cmd/settings/main.go"): source}})
	must(t, err)
	overlayFile, printer := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "settings")
	must(t, os.WriteFile(overlayFile, overlay, 0o600))
	output(t, exec.Command("go", "-C", string(b), "build", "-buildvcs=false", "-overlay", overlayFile, "-o", printer, "./cmd/settings"))
	return printer
}

// walkJSON visits every value of a tree. A list's item goes by its name, if it has one.
func walkJSON(value any, path string, visit func(path string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			walkJSON(member, path+"."+key, visit)
		}
	case []any:
		for _, item := range value {
			object, _ := item.(map[string]any)
			name, _ := object["name"].(string)
			walkJSON(item, path+"["+name+"]", visit)
		}
	}
}
