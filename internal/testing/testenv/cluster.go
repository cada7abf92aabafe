package testenv

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// ClusterOptions adjusts the API server.
type ClusterOptions struct {
	// FeatureGates is as for --feature-gates: "HPAConfigurableTolerance=true".
	FeatureGates string
	// APIServerArgs are "--flag=value" or "--flag", and replace the lab's own.
	APIServerArgs []string
	// RestoreFrom, if set, has etcd start with what that cluster's holds now.
	RestoreFrom *Cluster
}

// Cluster is a Kubernetes API server and its etcd, with RBAC on and no
// controllers. It is safe for concurrent use.
type Cluster struct {
	// Config is for the user "admin", and has no client rate limit.
	Config *rest.Config
	// Kubeconfig is the path of a kubeconfig file for the same user.
	Kubeconfig string

	workspace *workspace
	audit     auditLog
	client    *http.Client
	addOns    sync.Once
	addOnsErr error

	mu       sync.Mutex
	env      *envtest.Environment
	cleanups []func()
	stopped  bool
}

// StartCluster returns once the API server is ready. The error is
// ErrNotInstalled when kube-apiserver or etcd is not on PATH.
func StartCluster(opts ClusterOptions) (*Cluster, error) {
	// Without a logger, controller-runtime prints a stack trace.
	setLogger()

	w, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		workspace: w,
		audit:     auditLog{path: w.path("audit.log"), open: map[string]bool{}},
		env: &envtest.Environment{
			UseExistingCluster:       new(false), // whatever USE_EXISTING_CLUSTER says
			ControlPlaneStartTimeout: patience,
		},
	}
	if err := c.start(opts); err != nil {
		return nil, errors.Join(fmt.Errorf("start cluster: %w", err), c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(opts ClusterOptions) (err error) {
	if err := c.configure(opts); err != nil {
		return err
	}
	config, err := c.env.Start()
	if err != nil {
		return fmt.Errorf("%w\netcd: %s\nkube-apiserver: %s", err,
			c.workspace.logTail("etcd"), c.workspace.logTail("kube-apiserver"))
	}
	c.Config = rest.CopyConfig(config)
	c.Config.QPS = -1
	if c.client, err = rest.HTTPClientFor(c.Config); err != nil {
		return err
	}
	if c.Kubeconfig, err = c.writeKubeconfig(c.Config); err != nil {
		return err
	}
	return c.awaitReady()
}

func (c *Cluster) configure(opts ClusterOptions) (err error) {
	w := c.workspace
	// envtest would choose ports that the kernel may hand out again before a server binds them.
	etcdPort, errEtcd := freePort()
	serverPort, errServer := freePort()
	if err := errors.Join(errEtcd, errServer); err != nil {
		return err
	}
	etcd := &envtest.Etcd{DataDir: w.path("etcd-data"), URL: &url.URL{Scheme: "http", Host: "127.0.0.1:" + etcdPort}}
	etcd.Configure().Set("listen-peer-urls", "http://127.0.0.1:0")
	if etcd.Path, err = w.launcher("etcd"); err != nil {
		return err
	}
	c.env.ControlPlane.Etcd = etcd
	if opts.RestoreFrom != nil {
		if err := opts.RestoreFrom.copyEtcd(etcd.DataDir); err != nil {
			return err
		}
	}

	server := c.env.ControlPlane.GetAPIServer()
	server.ListenAddr = envtest.ListenAddr{Address: "127.0.0.1", Port: serverPort}
	server.CertDir = w.dir // a folder of envtest's own would not survive a restart
	if server.Path, err = w.launcher("kube-apiserver"); err != nil {
		return err
	}
	flags := server.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("audit-policy-file", w.path("audit-policy.yaml")).
		Set("audit-log-path", c.audit.path).
		Set("audit-log-mode", "blocking").
		Set("audit-log-maxsize", "1000000") // in MB: never rotate
	if opts.FeatureGates != "" {
		flags.Set("feature-gates", opts.FeatureGates)
	}
	extra := map[string][]string{}
	for _, arg := range opts.APIServerArgs {
		name, value, ok := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !ok {
			value = "true"
		}
		extra[name] = append(extra[name], value)
	}
	for name, values := range extra {
		flags.Set(name, values...)
	}
	return os.WriteFile(w.path("audit-policy.yaml"), []byte(auditPolicy), 0o600)
}

func (c *Cluster) awaitReady() error {
	readyz := strings.TrimSuffix(c.Config.Host, "/") + "/readyz"
	if !poll(patience, func() bool { return answers(c.client, readyz) }) {
		return fmt.Errorf("kube-apiserver is not ready:\n%s", c.workspace.logTail("kube-apiserver"))
	}
	return nil
}

// AuditLogPath returns the file that the API server writes its audit events to.
func (c *Cluster) AuditLogPath() string { return c.audit.path }

// Stop ends the servers, with any controllers and proxies, and removes their
// files. Further calls do nothing.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped {
		return nil
	}
	c.stopped = true
	for _, cleanup := range c.cleanups {
		cleanup()
	}
	return errors.Join(c.env.Stop(), c.workspace.close())
}

func (c *Cluster) onStop(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

// Namespace creates a namespace with a name of its own, and returns the name.
func (c *Cluster) Namespace() (string, error) {
	core, err := coreclient.NewForConfigAndClient(c.Config, c.client)
	if err != nil {
		return "", err
	}
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "lab-"}}
	if ns, err = core.Namespaces().Create(context.Background(), ns, metav1.CreateOptions{}); err != nil {
		return "", fmt.Errorf("create namespace: %w", err)
	}
	return ns.Name, nil
}

// RestartAPIServer kills the API server and returns once a new one is ready.
func (c *Cluster) RestartAPIServer() error {
	if err := c.KillAPIServer(); err != nil {
		return err
	}
	return c.StartAPIServer()
}

// KillAPIServer ends the API server at once, and leaves etcd running.
func (c *Cluster) KillAPIServer() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.env.ControlPlane.GetAPIServer().Stop(); err != nil {
		return fmt.Errorf("stop kube-apiserver: %w", err)
	}
	return c.audit.abandonOpen()
}

// StartAPIServer replaces a killed API server, and returns once the new one is
// ready, with the same address, certificates and etcd.
func (c *Cluster) StartAPIServer() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.env.ControlPlane.GetAPIServer().Start(); err != nil {
		return fmt.Errorf("restart kube-apiserver: %w\n%s", err, c.workspace.logTail("kube-apiserver"))
	}
	return c.awaitReady()
}

// StartControllers runs kube-controller-manager with the named controllers,
// such as "horizontal-pod-autoscaler-controller", or with its default set. They
// act on the whole cluster, as the user "system:kube-controller-manager". The
// error is ErrNotInstalled when the program is not on PATH.
func (c *Cluster) StartControllers(names ...string) (stop func(), err error) {
	kubeconfig, err := c.KubeconfigFor("system:kube-controller-manager", "system:masters")
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = []string{"*"}
	}
	stop, err = startServer("kube-controller-manager", "https://127.0.0.1:"+port+"/healthz",
		"--kubeconfig="+kubeconfig,
		"--controllers="+strings.Join(names, ","),
		"--bind-address=127.0.0.1",
		"--secure-port="+port,
		"--leader-elect=false",
		"--horizontal-pod-autoscaler-sync-period=1s", // the default has tests wait 15 s
	)
	if err != nil {
		return nil, err
	}
	c.onStop(stop)
	return stop, nil
}

// setLogger runs once, as clusters may start side by side and that logger is global.
var setLogger = sync.OnceFunc(func() { ctrllog.SetLogger(logr.New(ctrllog.NullLogSink{})) })
