package export

import (
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestFileOf(t *testing.T) {
	for ref, want := range map[policy.Ref]string{
		policy.NewRef("asg", "web"):                                  "web/asg.yaml",
		policy.NewRef("hpa", "shop", "web"):                          "shop/hpa-web.yaml",
		policy.NewRef("policy", "Web", "cpu/high"):                   "web-297510/policy-cpu-high-72c63b.yaml",
		policy.NewRef("policy", "web.yaml", "cpu"):                   "web.yaml/policy-cpu.yaml",
		policy.NewRef("app-policy", "ecs", "service", "prod", "cpu"): "ecs/service/prod/app-policy-cpu.yaml",
	} {
		if got := FileOf(ref); got != want {
			t.Errorf("the file of %s is %s, want %s", ref, got, want)
		}
	}
}

func TestFilesAreDistinctAndSafe(t *testing.T) {
	scopes := []string{"a", "A", "..", "a/a"}
	others := append([]string{"a-a", "hpa.yaml", "hpa-a.yaml", "kustomization.yaml", strings.Repeat("a", 300)}, scopes...)
	var refs []policy.Ref
	for _, first := range scopes {
		refs = append(refs, policy.NewRef("hpa", first))
		for _, second := range others {
			refs = append(refs, policy.NewRef("hpa", first, second))
			for _, third := range others {
				refs = append(refs, policy.NewRef("hpa", first, second, third), policy.NewRef("hpa", first, second, third, "a"))
			}
		}
	}

	owners := map[string]policy.Ref{}
	for _, ref := range refs {
		file := FileOf(ref)
		if other, taken := owners[file]; taken {
			t.Errorf("%s and %s share %s", other, ref, file)
		}
		owners[file] = ref
		if !fs.ValidPath(file) || file != strings.ToLower(file) {
			t.Errorf("%s leaves the folder, or depends on letter case", file)
		}
		for name := range strings.SplitSeq(file, "/") {
			if len(name) > 255 || name[0] == '.' || name == "kustomization.yaml" {
				t.Errorf("%s has a name that is too long, hidden or special", file)
			}
		}
	}
	for file := range owners {
		for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
			if other, taken := owners[folder]; taken {
				t.Errorf("the file of %s is also a folder of %s", other, file)
			}
		}
	}
}
