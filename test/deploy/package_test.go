package deploy

import (
	"debug/elf"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

var dist = flag.String("dist", "", "the `folder` that make dist filled")

// requireInstalled checks an installation below a root.
func requireInstalled(w *e2e.World, root, prefix string) {
	w.T.Helper()
	zsh := map[bool]string{true: "vendor-completions", false: "site-functions"}[prefix == "/usr"]
	for name, mode := range map[string]os.FileMode{
		prefix + "/bin/scalesync":                                  0o755,
		prefix + "/lib/systemd/system/scalesync-report.service":    0o644,
		prefix + "/lib/systemd/system/scalesync-report.timer":      0o644,
		prefix + "/lib/sysusers.d/scalesync.conf":                  0o644,
		prefix + "/share/bash-completion/completions/scalesync":    0o644,
		prefix + "/share/zsh/" + zsh + "/_scalesync":               0o644,
		prefix + "/share/fish/vendor_completions.d/scalesync.fish": 0o644,
		prefix + "/share/doc/scalesync/deployment.md":              0o644,
		prefix + "/share/scalesync/prometheus/alerts.yaml":         0o644,
		"/etc/scalesync/scalesync.yaml":                            0o644,
		"/etc/scalesync/scalesync.env":                             0o600,
	} {
		info, err := os.Stat(root + name)
		w.Must(err)
		if info.Mode() != mode || info.Size() == 0 {
			w.T.Errorf("%s has mode %s and %d bytes, want mode %s", name, info.Mode(), info.Size(), mode)
		}
	}
	w.Contains(read(w.T, root+prefix+"/lib/systemd/system/scalesync.service"),
		"\nExecStart="+prefix+"/bin/scalesync run --config /etc/scalesync/scalesync.yaml\n")
}

func TestInstallHonoursPrefixAndDestdirAndKeepsSettings(t *testing.T) {
	w := newWorld(t)
	root := filepath.Join(w.Dir, "root")
	install(w, "DESTDIR="+root, "PREFIX=/opt/scalesync")
	requireInstalled(w, root, "/opt/scalesync")

	settings := w.WriteFile("root/etc/scalesync/scalesync.yaml", "# edited")
	install(w, "DESTDIR="+root, "PREFIX=/opt/scalesync")
	require.Equal(t, read(t, settings), "# edited")
}

func TestExampleSettingsLoadAndShowEveryKey(t *testing.T) {
	example := shipped(t, "configs/scalesync.yaml")
	settings, err := config.Load(example, &pflag.FlagSet{})
	must(t, err)
	require.Equal(t, []string{settings.Targets[0].Mode, settings.Targets[1].Mode}, []string{"observe", "observe"})

	// A setting that is commented out has no space, or else its indent, after the mark.
	text := regexp.MustCompile(`(?m)^#([^ ]|  )`).ReplaceAllString(read(t, example), "$1")
	uncommented := filepath.Join(t.TempDir(), "scalesync.yaml")
	must(t, os.WriteFile(uncommented, []byte(text), 0o600))
	settings, err = config.Load(uncommented, &pflag.FlagSet{})
	must(t, err)
	for _, key := range regexp.MustCompile(`"([a-z_]+)":`).FindAllStringSubmatch(policy.Show(policy.As[e2e.Map](settings)), -1) {
		if !strings.Contains(text, " "+key[1]+":") && !strings.Contains(text, "\n"+key[1]+":") {
			t.Errorf("the example lacks %s", key[1])
		}
	}
}

// packed returns the one file of make dist that matches a pattern.
func packed(t *testing.T, pattern string) string {
	t.Helper()
	if *dist == "" {
		t.Skip("make dist-check runs this")
	}
	files, err := filepath.Glob(filepath.Join(*dist, pattern))
	must(t, err)
	require.Equal(t, len(files), 1)
	return files[0]
}

// runMainJob requires that an installed program is static, and that it carries out
// a commit and repairs drift on both platforms.
func runMainJob(w *e2e.World, binary string) {
	w.T.Helper()
	program, err := elf.Open(binary)
	w.Must(err)
	require.Equal(w.T, slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), false)
	w.Must(program.Close())

	w.Binary = binary
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60))
	w.Start()
	w.AwaitSync(revision)
	repairHPA(w)
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
	w.AwaitCPUTarget(60)
	w.Contains(w.Run(0, "audit", "report").Stdout, "aws/policy/web/cpu")
}

func TestPackageForDebian(t *testing.T) {
	deb := packed(t, "*_"+runtime.GOARCH+".deb")
	need(t, "dpkg-deb", "--version")
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	root := filepath.Join(w.Dir, "root")
	run(t, nil, "dpkg-deb", "--raw-extract", deb, root)
	requireInstalled(w, root, "/usr")
	require.Equal(t, set(strings.Fields(read(t, root+"/DEBIAN/conffiles"))), []string{"/etc/scalesync/scalesync.env", "/etc/scalesync/scalesync.yaml"})
	run(t, nil, "dpkg", "--validate-version", strings.TrimSpace(run(t, nil, "dpkg-deb", "--field", deb, "Version")))
	for _, script := range []string{"postinst", "prerm", "postrm"} {
		run(t, nil, "sh", "-n", root+"/DEBIAN/"+script)
	}
	runMainJob(w, root+"/usr/bin/scalesync")
}

func TestPackageAsTarball(t *testing.T) {
	tarball := packed(t, "*-linux-"+runtime.GOARCH+".tar.gz")
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	root := filepath.Join(w.Dir, "root")
	run(t, nil, "tar", "-xzf", tarball, "-C", w.Dir)
	run(t, []string{"DESTDIR=" + root}, filepath.Join(w.Dir, strings.TrimSuffix(filepath.Base(tarball), ".tar.gz"), "packaging/install.sh"))
	requireInstalled(w, root, "/usr/local")
	runMainJob(w, root+"/usr/local/bin/scalesync")
}
