package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
)

type kubeAPI struct {
	client *http.Client
	server string
}

func openKube(settings *config.Kubernetes) (api, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = settings.Kubeconfig, nil
	loaded, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: settings.Context}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	server, _, err := rest.DefaultServerUrlFor(loaded)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(loaded)
	return kubeAPI{&http.Client{Transport: transport, CheckRedirect: upstream.CheckRedirect}, server.String()}, err
}

func (k kubeAPI) identify(ctx context.Context) (string, error) {
	var namespace struct{ Metadata struct{ UID string } }
	err := getInto(ctx, k, "/api/v1/namespaces/kube-system", "", &namespace)
	return namespace.Metadata.UID, err
}

func (k kubeAPI) send(ctx context.Context, c *Call) (*http.Response, error) {
	r, err := c.requestTo(ctx, k.server)
	if err != nil {
		return nil, err
	}
	return k.client.Do(r)
}

var kubePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+/namespaces(?:/([^/]+)(?:/([^/]+)(?:/([^/]+))?)?)?$`)

// KubeObject returns what a call names. All are "" unless that is a namespace, or is in one.
func (c *Call) KubeObject() (namespace, resource, name string) {
	parts := kubePath.FindStringSubmatch(c.URL.Path)
	if parts == nil {
		return "", "", ""
	}
	body, _ := treeOf(c.Body) // a write that has passed has JSON
	switch created := policy.Dig[string](body, "metadata", "name"); {
	case c.Method != http.MethodPost:
	case parts[1] == "":
		parts[1] = created
	default:
		parts[3] = created
	}
	return parts[1], parts[2], parts[3]
}

func (kubeAPI) vet(g *Gateway, c *Call) error {
	c.Write = c.Method != http.MethodGet
	if !c.Write {
		return nil
	}
	namespace, resource, _ := c.KubeObject()
	if namespace == "" || resource == "pods" {
		return errUnknownWrite
	}
	body, err := treeOf(c.Body)
	return errors.Join(err, g.requireOwn(namespace), requireOnly(body, "0", "replicas"))
}

func (k kubeAPI) replaced(ctx context.Context, c *Call) ([]byte, error) {
	if c.Method != http.MethodPatch {
		return nil, nil
	}
	return get(ctx, k, c.URL.Path, "")
}
