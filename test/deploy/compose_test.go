package deploy

import (
	"maps"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/manual"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

type service struct {
	Image       string
	Build       any
	Entrypoint  []string
	NetworkMode string `yaml:"network_mode"`
	Environment map[string]string
	Healthcheck struct{ Test []string }
}

func composed(t testing.TB, name string) service {
	t.Helper()
	return parse[struct{ Services map[string]service }](t, read(t, shipped(t, "docker-compose.yml"))).Services[name]
}

func TestComposeFileIsValidPinnedAndOnLoopback(t *testing.T) {
	need(t, "docker-compose", "version")
	t.Parallel()
	type resolved struct {
		Service service `yaml:",inline"`
		Ports   []struct {
			HostIP string `yaml:"host_ip"`
		}
		Volumes []struct{ Type, Source string }
	}
	for _, profile := range []string{"localstack", "simulator"} {
		output := run(t, []string{"LOCALSTACK_AUTH_TOKEN="}, "docker-compose", "--file", shipped(t, "docker-compose.yml"), "--profile", profile, "config")
		services := parse[struct{ Services map[string]resolved }](t, output).Services
		require.Equal(t, slices.Sorted(maps.Keys(services)), set([]string{"azure", "gcp", "k3s", "scalesync", "seed-git", "seed-kubernetes", profile}))
		for name, s := range services {
			if s.Service.Build == nil && !regexp.MustCompile(`:v?\d+\.\d+\.\d+`).MatchString(s.Service.Image) {
				t.Errorf("%s: the image %s is not pinned", name, s.Service.Image)
			}
			if len(s.Service.Healthcheck.Test) == 0 && !strings.HasPrefix(name, "seed-") {
				t.Errorf("%s has no health check", name)
			}
			for _, port := range s.Ports {
				require.Equal(t, port.HostIP, "127.0.0.1")
			}
			for _, volume := range s.Volumes {
				if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
	}
}

// startSimulator runs a service's own command on a free port, and returns its URL.
func startSimulator(t *testing.T, service string) string {
	t.Helper()
	command := composed(t, service).Entrypoint
	source := "./internal/testing/" + command[0] + "/cmd/" + command[0]
	if dockerfile := read(t, shipped(t, "Dockerfile")); !strings.Contains(dockerfile, source) || !strings.Contains(dockerfile, "/out/"+command[0]) {
		t.Errorf("the image lacks %s", command[0])
	}
	binary := filepath.Join(t.TempDir(), command[0])
	run(t, nil, "go", "build", "-o", binary, shipped(t, source))
	var output e2e.Output
	simulator := exec.Command(binary, append(command[1:], "-listen=127.0.0.1:0")...)
	simulator.Stdout, simulator.Stderr = &output, &output
	must(t, simulator.Start())
	t.Cleanup(func() { _, _ = simulator.Process.Kill(), simulator.Wait() })
	testenv.Eventually(t, "the simulator's first line", func() bool { return strings.Contains(output.String(), "\n") })
	endpoint, listens := strings.CutPrefix(strings.TrimSpace(output.String()), "listening on ")
	if !listens {
		t.Fatal(output.String())
	}
	return endpoint
}

// lab is docker-compose.yml with processes for containers.
type lab struct {
	*e2e.World
	// ports replaces the addresses on the lab's loopback with those that the simulators got.
	ports *strings.Replacer
}

func startLoopbackSimulators(t *testing.T) *strings.Replacer {
	t.Helper()
	require.Equal(t, []string{composed(t, "scalesync").NetworkMode, composed(t, "azure").NetworkMode}, []string{"service:gcp", "service:gcp"})
	var addresses []string
	for _, service := range []string{"gcp", "azure"} {
		port := strings.TrimPrefix(composed(t, service).Entrypoint[1], "-listen=:")
		addresses = append(addresses, "http://127.0.0.1:"+port, startSimulator(t, service))
	}
	return strings.NewReplacer(addresses...)
}

// localized returns a text in which every address on loopback is one of the test's own.
func (l lab) localized(text string) string {
	l.T.Helper()
	for _, address := range regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindAllString(text, -1) {
		if l.ports.Replace(address) == address {
			l.T.Fatalf("no service of the lab listens on %s", address)
		}
	}
	return l.ports.Replace(text)
}

// composeWorld stands a world's folder in for /lab, runs the seed services' own
// commands, and has the name "aws" lead to an endpoint.
func composeWorld(t *testing.T, endpoint string) lab {
	t.Helper()
	need(t, "kubectl", "version", "--client")
	// The seed's namespace has a fixed name, and the simulator is not the world's own.
	w := lab{e2e.NewOn(t, e2e.OwnCluster(t, testenv.ClusterOptions{})), startLoopbackSimulators(t)}
	w.Namespace, w.Settings, w.SimURL, w.Unaudited = "shop", nil, endpoint, true
	w.Must(os.RemoveAll(w.Repo.Dir))
	w.Must(os.Mkdir(filepath.Join(w.Dir, "kube"), 0o750))
	w.WriteFile("scalesync.yaml", w.localized(read(t, shipped(t, "configs/compose/scalesync.yaml"))))
	w.WriteFile("token", read(t, shipped(t, "configs/compose/token")))

	asK3sWritesIt := w.WriteFile("k3s.yaml", strings.Replace(read(t, w.Cluster.Kubeconfig), w.Cluster.Config.Host, "https://127.0.0.1:0", 1))
	local := strings.NewReplacer("/seed/", shipped(t, "configs/compose")+"/", "/policies", shipped(t, "configs/policies"), "/lab", w.Dir,
		"/etc/rancher/k3s/k3s.yaml", asK3sWritesIt, "https://k3s:6443", w.Cluster.Config.Host)
	// Each "up" runs them again.
	for _, seed := range slices.Repeat([]string{"seed-git", "seed-kubernetes"}, 2) {
		command := composed(t, seed).Entrypoint
		for i := range command {
			command[i] = local.Replace(command[i])
		}
		run(t, []string{"HOME=" + w.Dir}, command[0], command[1:]...)
	}

	// As the daemon's HTTP proxy, this gets the calls for http://aws:4566.
	target, err := url.Parse(endpoint)
	w.Must(err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
	t.Cleanup(proxy.Close)
	w.Env = []string{"HTTP_PROXY=" + proxy.URL, "SCALESYNC_STATE_DIR=" + w.StateDir}
	for name, value := range composed(t, "scalesync").Environment {
		w.Env = append(w.Env, name+"="+local.Replace(value))
	}
	return w
}

// tour does what the manual suggests for the lab.
func tour(w lab) {
	w.T.Helper()
	w.Run(0, "doctor")
	revision, err := w.Repo.Git("rev-parse", "HEAD")
	w.Must(err)
	startListening(w.World)
	w.AwaitSync(revision)
	require.Equal(w.T, w.CPUTarget(), 60)
	repairHPA(w.World)
	w.PutPolicy("console", "cpu", e2e.Tracking(90))
	w.AwaitCPUTarget(60)
	driftOnGoogleCloudAndAzure(w)

	file := "kubernetes/web.yaml"
	w.AwaitSync(w.Commit(file, strings.Replace(read(w.T, filepath.Join(w.Repo.Dir, file)), "maxReplicas: 10", "maxReplicas: 12", 1)))
	require.Equal(w.T, w.Bounds("web"), "2..12")
	w.Run(0, "diff")
	w.Run(0, "audit", "verify")
}

// driftOnGoogleCloudAndAzure runs the manual's commands, and reads the repairs from the simulators.
func driftOnGoogleCloudAndAzure(w lab) {
	w.T.Helper()
	need(w.T, "curl", "--version")
	commands := manual.Recipe(w.T, shipped(w.T, "docs/compose.md"), "## Drift on Google Cloud and Azure")
	for i, want := range []struct {
		id   policy.ID
		live string
	}{{"gcp/autoscaler/us-central1-a/web", `"maxNumReplicas":20`}, {"azure/autoscale/shop/web", `"maximum":"20"`}} {
		command := w.localized(commands[i])
		run(w.T, nil, "sh", "-c", command)
		w.AwaitRecord(audit.DriftEnd, func(r audit.Record) bool { return r.ID == want.id && r.Reason == audit.Reverted })
		address := strings.Replace(regexp.MustCompile(`http://[^']+`).FindString(command), "?autoscaler=", "/", 1)
		live := run(w.T, nil, "curl", "-fsS", "-H", "Authorization: Bearer kim", address)
		w.Contains(strings.Join(strings.Fields(live), ""), want.live)
	}
}

func TestComposeLabWithMotoForLocalStack(t *testing.T) {
	t.Parallel()
	need(t, "aws", "--version")
	endpoint, stop, err := testenv.StartMoto()
	testenv.Require(t, err)
	t.Cleanup(stop)
	run(t, []string{"SEED_ENDPOINT=" + endpoint}, shipped(t, "configs/compose/seed-aws.sh"))
	w := composeWorld(t, endpoint)
	require.Equal(t, w.CPUTarget(), 85)
	tour(w)
	// moto has no CloudTrail lookups, like LocalStack's lower plans.
	w.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapTrail })
}

func TestComposeLabWithTheSimulator(t *testing.T) {
	t.Parallel()
	w := composeWorld(t, startSimulator(t, "simulator"))
	tour(w)
	drift := w.AwaitRecord(audit.Drift, func(r audit.Record) bool { return r.ID == "aws/policy/web/cpu" && r.Actor != nil })
	require.Equal(t, drift.Actor.Via, "console")
}
