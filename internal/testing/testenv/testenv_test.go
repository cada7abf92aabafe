package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

func connect(t *testing.T, kubeconfig string) *coreclient.CoreV1Client {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Require(t, err)
	config.QPS = -1
	client, err := coreclient.NewForConfig(config)
	Require(t, err)
	return client
}

func TestCluster(t *testing.T) {
	c, err := StartCluster(ClusterOptions{APIServerArgs: []string{"--watch-cache=false"}})
	Require(t, err)
	t.Cleanup(func() { Require(t, c.Stop()) })
	ns, err := c.Namespace()
	Require(t, err)
	ctx := t.Context()
	admin := connect(t, c.Kubeconfig).ConfigMaps(ns)
	created, err := admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
	Require(t, err)

	lastWrite := func(t *testing.T) Write {
		writes, err := c.Writes()
		Require(t, err)
		return writes[len(writes)-1]
	}
	patchIsLogged := func(t *testing.T, value int) {
		patch := fmt.Sprintf(`[{"op":"add","path":"/data","value":{"n":"%d"}}]`, value)
		_, err := admin.Patch(ctx, "a", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		Require(t, err)
		if w := lastWrite(t); w.User != "admin" || w.Namespace != ns || w.Name != "a" || w.Code != 200 || string(w.Body) != patch {
			t.Fatalf("last write is %+v, want the patch %s", w, patch)
		}
	}

	t.Run("writes", func(t *testing.T) {
		for i := range 20 {
			patchIsLogged(t, i)
		}
		if writes, _ := c.Writes(); len(writes) != 22 {
			t.Errorf("got %d writes, want a namespace, a create and 20 patches", len(writes))
		}
	})
	t.Run("users", func(t *testing.T) {
		kubeconfig, err := c.KubeconfigFor("kim")
		Require(t, err)
		err = connect(t, kubeconfig).ConfigMaps(ns).Delete(ctx, "a", metav1.DeleteOptions{})
		if w := lastWrite(t); !apierrors.IsForbidden(err) || w.User != "kim" || w.Code != 403 {
			t.Errorf("delete without rights: %v, logged as %+v", err, w)
		}
		kubeconfig, err = c.KubeconfigForToken("wrong")
		Require(t, err)
		if _, err = connect(t, kubeconfig).ConfigMaps(ns).Get(ctx, "a", metav1.GetOptions{}); !apierrors.IsUnauthorized(err) {
			t.Errorf("get with a wrong token: %v", err)
		}
	})
	t.Run("compact", func(t *testing.T) {
		Require(t, c.Compact())
		Require(t, c.Compact())
		old := metav1.ListOptions{ResourceVersion: created.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchExact}
		if _, err := admin.List(ctx, old); !apierrors.IsResourceExpired(err) {
			t.Errorf("list at a compacted version: %v", err)
		}
	})
	t.Run("restart", func(t *testing.T) {
		watch, err := admin.Watch(ctx, metav1.ListOptions{})
		Require(t, err)
		defer watch.Stop()
		Require(t, c.RestartAPIServer())
		patchIsLogged(t, 100)
	})
	t.Run("proxy", func(t *testing.T) {
		p, err := c.Proxy()
		Require(t, err)
		defer p.Close()
		client := connect(t, p.Kubeconfig).ConfigMaps(ns)
		get := func(limit time.Duration) error {
			ctx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			_, err := client.Get(ctx, "a", metav1.GetOptions{})
			return err
		}
		Require(t, get(patience))
		p.BlackHole()
		if err := get(200 * time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("get through a black hole: %v", err)
		}
		p.Restore()
		Require(t, get(patience))
	})
	t.Run("controllers", func(t *testing.T) {
		stop, err := c.StartControllers("serviceaccount-controller")
		Require(t, err)
		defer stop()
		accounts := connect(t, c.Kubeconfig).ServiceAccounts(ns)
		Eventually(t, "the default service account", func() bool {
			_, err := accounts.Get(ctx, "default", metav1.GetOptions{})
			return err == nil
		})
	})
}

func TestMoto(t *testing.T) {
	url, stop, err := StartMoto()
	Require(t, err)
	defer stop()
	if !answers(loopbackClient, url+"/moto-api/") {
		t.Error("moto does not answer")
	}
}

func TestNotInstalled(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := StartCluster(ClusterOptions{}); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("StartCluster: %v", err)
	}
	if _, _, err := StartMoto(); !errors.Is(err, ErrNotInstalled) {
		t.Errorf("StartMoto: %v", err)
	}
}

func TestEnvDropsUserSettings(t *testing.T) {
	for _, name := range []string{"AWS_PROFILE", "KUBECONFIG", "SCALESYNC_LISTEN", "https_proxy", "GIT_DIR"} {
		t.Setenv(name, "from-the-user")
	}
	env := Env()
	if i := slices.IndexFunc(env, func(v string) bool { return strings.HasSuffix(v, "=from-the-user") }); i >= 0 {
		t.Errorf("Env keeps %s", env[i])
	}
}

func TestRepo(t *testing.T) {
	r, err := NewRepo(t.TempDir())
	Require(t, err)
	_, err = r.Commit("", "Add", map[string]string{"a/b.yaml": "b", "c.yaml": "c"})
	Require(t, err)
	sha, err := r.Commit("Kim <kim@example.com>", "Remove", map[string]string{"c.yaml": ""})
	Require(t, err)
	got, err := r.Git("show", "--name-status", "--format=%H %an", "main")
	Require(t, err)
	if want := sha + " Kim\n\nD\tc.yaml"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	_, err = os.Stat(r.Dir + "/a/b.yaml")
	Require(t, err)
}
