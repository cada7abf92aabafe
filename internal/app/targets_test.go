package app

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/sources/manifest"
)

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTableHasEachPlatformOfTheSettings(t *testing.T) {
	var names []string
	for _, p := range platforms {
		names = append(names, p.Name)
		if p.accessHint == "" {
			t.Errorf("%s has no accessHint for doctor", p.Name)
		}
	}
	if diff := cmp.Diff(config.Platforms(), names); diff != "" {
		t.Errorf("(-settings +table):\n%s", diff)
	}
}

// A daemon that spells an origin otherwise than the last release did drops its
// last good documents at the upgrade.
func TestOriginKeepsItsSpelling(t *testing.T) {
	t.Setenv("KUBECONFIG", writeFile(t, "kubeconfig", `
current-context: mine
contexts: [{name: mine, context: {cluster: local, namespace: team}}]
clusters: [{name: local, cluster: {server: "https://127.0.0.1:1"}}]`))
	for name, c := range map[string]struct {
		settings string
		want     []string
	}{
		"implicit targets": {"source: {url: /srv/policies}", []string{
			`kubernetes ["/srv/policies" "" {"" ""} "." [] "team"]`,
			`aws ["/srv/policies" "" {"" ""} "." []]`,
			`gcp ["/srv/policies" "" {"" ""} "." []]`,
			`azure ["/srv/policies" "" {"" ""} "." []]`,
		}},
		"defaults": {"{source: {url: /srv/policies}, targets: [{name: a, kubernetes: {}}]}", []string{
			`kubernetes ["/srv/policies" "" {"" ""} "." [] ""]`,
		}},
		"kinds, calendar, globs and variables": {
			"{source: {url: /srv/policies}, calendar: dates, targets: [{name: a, paths: [apps/*], substitute: {MAX: '5'}, kubernetes: {extra_kinds: [vpa]}}]}",
			[]string{`kubernetes ["/srv/policies" "" {"" ""} "." [] "" ["vpa"] "calendar dates" "paths" ["apps/*"] "substitute ` + manifest.Variables{"MAX": "5"}.Fingerprint() + `"]`},
		},
		"every part": {`
source:
  url: https://bot:secret@example.com/scaling.git
  ref: main
  verify: {allowed_signers: /etc/signers, gpg_keys: /etc/keys.asc}
targets:
- {name: a, path: clusters/a, exclude: ["*.md", tmp], kubernetes: {context: other, namespaces: [shop], default_namespace: shop}}
- {name: b, path: accounts/b, exclude: [old], aws: {region: eu-west-1}}`, []string{
			`kubernetes ["https://example.com/scaling.git" "main" {"/etc/signers" "/etc/keys.asc"} "clusters/a" ["*.md" "tmp"] "shop"]`,
			`aws ["https://example.com/scaling.git" "main" {"/etc/signers" "/etc/keys.asc"} "accounts/b" ["old"]]`,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a, err := load(Options{File: writeFile(t, "scalesync.yaml", c.settings)})
			if err != nil {
				t.Fatal(err)
			}
			var origins []string
			for _, target := range a.targets() {
				origins = append(origins, target.Origin)
			}
			if diff := cmp.Diff(c.want, origins); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// A declaration that has moved is looked for by that name.
func TestEachKindThatIsPrunedNamesItsDocument(t *testing.T) {
	for _, p := range platforms {
		for _, kind := range p.Kinds {
			if !kind.Fixed && p.DocumentKind(kind.Name) == "" {
				t.Errorf("no format of %s has Declares: %q", p.Name, kind.Name)
			}
		}
	}
}
