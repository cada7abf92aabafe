package kube

import (
	"cmp"
	"fmt"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/scalesync/scalesync/internal/policy"
)

func kubeconfig(path, context string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
}

// CurrentNamespace returns the namespace that kubectl would use.
func CurrentNamespace() string {
	if namespace, _, err := kubeconfig("", "").Namespace(); err == nil {
		return namespace
	}
	return metav1.NamespaceDefault
}

// Contexts returns the kubeconfig's contexts with the namespace that each names, and the
// name of the current one. It contacts no cluster.
func Contexts() (namespaces map[string]string, current string, err error) {
	config, err := kubeconfig("", "").RawConfig()
	if err != nil {
		return nil, "", fmt.Errorf("load the kubeconfig: %w", err)
	}
	namespaces = map[string]string{}
	for name, context := range config.Contexts {
		namespaces[name] = context.Namespace
	}
	return namespaces, config.CurrentContext, nil
}

// loadConfig returns how to reach a target's cluster, and the name of its context.
func loadConfig(options Options) (config *rest.Config, context string, err error) {
	loader := kubeconfig(options.Kubeconfig, options.Context)
	config, err = loader.ClientConfig()
	switch path := cmp.Or(options.Kubeconfig, os.Getenv(clientcmd.RecommendedConfigPathEnvVar)); {
	case clientcmd.IsEmptyConfig(err) && path != "" && path != os.DevNull:
		return nil, "", fmt.Errorf("no kubeconfig was found at %s; correct KUBECONFIG, or kubernetes.kubeconfig in the settings", path)
	case clientcmd.IsEmptyConfig(err):
		return nil, "", policy.NotSetUp("no kubeconfig was found; set KUBECONFIG, or kubernetes.kubeconfig in the settings")
	case err != nil:
		return nil, "", fmt.Errorf("load the kubeconfig: %w", err)
	}
	if raw, err := loader.RawConfig(); err == nil && options.Context == "" {
		return config, raw.CurrentContext, nil
	}
	return config, options.Context, nil
}
