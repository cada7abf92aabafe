// Package input tests what reads and writes users' files: validation against the
// servers' own verdicts, the sources, import and adopt.
package input

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/sources/aws"
	"github.com/scalesync/scalesync/sources/azure"
	"github.com/scalesync/scalesync/sources/gcp"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func newWorld(t *testing.T, platforms ...*e2e.Platform) *e2e.World {
	t.Helper()
	t.Parallel()
	return e2e.On(t, platforms...)
}

func decode(content string) manifest.Set {
	return manifest.NewReader(kube.Platform, aws.Platform, gcp.Platform, azure.Platform).Decode("f", []byte(content))
}

// verdict is a piece of a document, and a part of the one problem that it has.
// That is empty for none, and starts with "warning: " for a warning.
type verdict struct{ text, problem string }

func (v verdict) valid() bool { return v.problem == "" || strings.HasPrefix(v.problem, "warning: ") }

// check holds our reading of the whole document against the verdict.
func (v verdict) check(t *testing.T, document string) {
	t.Helper()
	part, warning := strings.CutPrefix(v.problem, "warning: ")
	problems := decode(document).Problems
	if part == "" && len(problems) == 0 {
		return
	}
	if part == "" || len(problems) != 1 || problems[0].Warning != warning || problems[0].Line == 0 || !strings.Contains(problems[0].Message, part) {
		t.Errorf("%s\ngot %v, want %q", v.text, problems, v.problem)
	}
}

// filesIn returns the content of each file below a folder of the world.
func filesIn(w *e2e.World, dir string) map[string]string {
	w.T.Helper()
	files, fsys := map[string]string{}, os.DirFS(filepath.Join(w.Dir, dir))
	w.Must(fs.WalkDir(fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(fsys, name)
		files[name] = string(content)
		return err
	}))
	return files
}

func jsonOf(t *testing.T, value any) string {
	t.Helper()
	content, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
