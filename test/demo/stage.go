package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

const (
	author      = "Shop Team <shop@example.com>"
	consoleUser = "arn:aws:sts::111122223333:assumed-role/oncall/night-shift"
	workerPath  = "/apis/keda.sh/v1alpha1/namespaces/shop/scaledobjects/worker"
	hpaPath     = "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers/web"

	deployment = `{"metadata": {"name": "web"}, "spec": {"replicas": 3, "selector": {"matchLabels": {"app": "web"}},
		"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "app", "image": "web",
		"resources": {"requests": {"cpu": "250m", "memory": "50Mi"}, "limits": {"memory": "200Mi"}}}]}}}}`

	settings = `state_dir: state
calendar: calendar
source: {url: repo, interval: 1s}
targets:
- name: prod
  path: kubernetes
  mode: enforce
  kubernetes: {kubeconfig: %q, namespaces: [shop], extra_kinds: [scaledobject, scaledjob, vpa, nodepool]}
- name: aws
  path: aws
  mode: enforce
  aws: {region: us-east-1, endpoint: %q, interval: 1s, cloudtrail_interval: 1s}
`
)

// stage is the servers, the repository and the daemon, all under one folder.
type stage struct {
	dir, binary string
	cluster     *testenv.Cluster
	client      *http.Client
	aws         *awssim.Server
	sim         *httptest.Server
	console     *autoscaling.Client
	clouds      *clouds
	repo        *testenv.Repo
	daemon      *exec.Cmd
	log         *os.File
}

func examples() (map[string]string, error) {
	files, folder := map[string]string{"calendar/.scalesync-allow-empty": "\n"}, os.DirFS("configs/policies")
	return files, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		files[strings.Replace(name, "aws-ecs/", "aws/", 1)] = string(content)
		return err
	})
}

func (s *stage) setUp(ctx context.Context) (err error) {
	fmt.Println("Starting kube-apiserver, etcd and simulators of AWS, Google Cloud and Azure on loopback.")
	if s.binary, err = filepath.Abs("bin/scalesync"); err != nil {
		return err
	}
	if s.dir, err = os.MkdirTemp("", "scalesync-lab-"); err != nil {
		return err
	}
	if err := errors.Join(s.setUpCluster(ctx), s.setUpRepo()); err != nil {
		return err
	}
	sim := awssim.New()
	sim.AddGroup(awssim.Group{Name: "web", MinSize: 2, MaxSize: 20, DesiredCapacity: 3})
	sim.AddService("prod", "checkout", 3)
	sim.AddIdentity("console", awssim.Identity{ARN: consoleUser, Console: true})
	sim.SetTrailDelay(2 * time.Second)
	s.aws, s.sim = sim, httptest.NewServer(sim)
	s.console = autoscaling.New(autoscaling.Options{
		Region: awssim.DefaultRegion, BaseEndpoint: &s.sim.URL, Credentials: credentials.NewStaticCredentialsProvider("console", "dummy", ""),
	})
	var targets string
	if s.clouds, targets, err = startClouds(s.dir); err != nil {
		return err
	}
	return os.WriteFile(s.settingsFile(), []byte(fmt.Sprintf(settings, s.cluster.Kubeconfig, s.sim.URL)+targets), 0o600)
}

func (s *stage) settingsFile() string { return filepath.Join(s.dir, "scalesync.yaml") }

func (s *stage) setUpCluster(ctx context.Context) (err error) {
	if s.cluster, err = testenv.StartCluster(testenv.ClusterOptions{}); err != nil {
		return err
	}
	if err := s.cluster.InstallAddOns(); err != nil {
		return err
	}
	if s.client, err = rest.HTTPClientFor(s.cluster.Config); err != nil {
		return err
	}
	if _, err = s.kube(ctx, "POST", "/api/v1/namespaces", `{"metadata": {"name": "shop"}}`); err == nil {
		_, err = s.kube(ctx, "POST", "/apis/apps/v1/namespaces/shop/deployments", deployment)
	}
	return err
}

func (s *stage) setUpRepo() error {
	files, err := examples()
	if err != nil {
		return err
	}
	if s.repo, err = testenv.NewRepo(filepath.Join(s.dir, "repo")); err == nil {
		_, err = s.repo.Commit(author, "Declare the shop's scaling", files)
	}
	return err
}

func (s *stage) tearDown() (err error) {
	if s.daemon != nil && s.daemon.Process != nil {
		_ = s.daemon.Process.Signal(syscall.SIGTERM) // Wait says how it ended
		err = errors.Join(s.daemon.Wait(), s.log.Close())
	}
	if s.sim != nil {
		s.sim.Close()
	}
	if s.clouds != nil {
		s.clouds.stop()
	}
	if s.cluster != nil {
		err = errors.Join(err, s.cluster.Stop())
	}
	return errors.Join(err, os.RemoveAll(s.dir))
}

// kube calls the API server under kubectl's name.
func (s *stage) kube(ctx context.Context, method, path, body string) (reply policy.Spec, err error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimSuffix(s.cluster.Config.Host, "/")+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "kubectl-patch")
	request.Header.Set("Content-Type", "application/json")
	if method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(json.NewDecoder(response.Body).Decode(&reply), response.Body.Close()); err != nil || response.StatusCode < 300 {
		return reply, err
	}
	return nil, fmt.Errorf("%s %s: %v", method, path, reply["message"])
}

func (s *stage) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.binary, args...)
	cmd.Dir, cmd.Env = s.dir, append(testenv.Env(), "XDG_CACHE_HOME="+s.dir)
	return cmd
}

func (s *stage) startDaemon() (err error) {
	if s.log, err = os.Create(filepath.Join(s.dir, "daemon.log")); err != nil {
		return err
	}
	s.daemon = s.command(context.Background(), "run")
	// In a group of its own, it outlives Ctrl-C until tearDown stops it in order.
	s.daemon.Stderr, s.daemon.SysProcAttr = s.log, &syscall.SysProcAttr{Setpgid: true}
	return s.daemon.Start()
}

// show runs a command, which must end with an exit code.
func (s *stage) show(ctx context.Context, code int, args ...string) error {
	fmt.Println("\n$ scalesync " + strings.Join(args, " "))
	cmd := s.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code {
		return errors.Join(err, fmt.Errorf("scalesync %s should have exited %d", args[0], code))
	}
	return nil
}

// await runs a command until the daemon's answer holds some text.
func (s *stage) await(ctx context.Context, text string, args ...string) error {
	var output []byte
	err := eventually(ctx, text, func() bool {
		// Before the socket is there, the command would compete for the audit file.
		if _, err := os.Stat(filepath.Join(s.dir, "state", "control.sock")); err == nil {
			output, _ = s.command(ctx, args...).CombinedOutput() // only the text counts
		}
		return strings.Contains(string(output), text)
	})
	if err != nil {
		log, _ := os.ReadFile(s.log.Name()) // it is only a help
		return fmt.Errorf("%w\n%s%s", err, log, output)
	}
	return nil
}

// reading is a value on a server, and what Git says that it must be.
type reading struct {
	what string
	want float64
	read func() float64
}

// inCluster reads a field of an object's spec. A failure reads as 0, and is tried again.
func (s *stage) inCluster(ctx context.Context, path, field string) func() float64 {
	return func() float64 {
		object, _ := s.kube(ctx, "GET", path, "")
		return policy.Dig[float64](object, "spec", field)
	}
}

// awaitLive reads each server in turn until it has its value, and says when that was.
func awaitLive(ctx context.Context, readings ...reading) error {
	started := time.Now()
	for _, r := range readings {
		if err := eventually(ctx, r.what, func() bool { return r.read() == r.want }); err != nil {
			return err
		}
		fmt.Printf("%s is %v within %.2f s.\n", r.what, r.want, time.Since(started).Seconds())
	}
	return nil
}

// writeEnv writes a shell script that points kubectl, aws and scalesync at the lab.
func (s *stage) writeEnv() (string, error) {
	path := filepath.Dir(s.binary)
	if kubectl, err := exec.LookPath("kubectl"); err == nil {
		path += ":" + filepath.Dir(kubectl)
	}
	script := fmt.Sprintf(`unset AWS_PROFILE AWS_SESSION_TOKEN
export PATH=%s:"$PATH" SCALESYNC_CONFIG=%s KUBECONFIG=%s
export AWS_ENDPOINT_URL=%s AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1
export AWS_ACCESS_KEY_ID=console AWS_SECRET_ACCESS_KEY=dummy AWS_EC2_METADATA_DISABLED=true
`, policy.ShellWord(path), policy.ShellWord(s.settingsFile()), policy.ShellWord(s.cluster.Kubeconfig), s.sim.URL)
	file := filepath.Join(s.dir, "env.sh")
	return file, os.WriteFile(file, []byte(script), 0o600)
}
