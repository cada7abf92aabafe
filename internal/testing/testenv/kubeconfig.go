package testenv

import (
	"crypto/rand"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// KubeconfigFor writes a kubeconfig with a client certificate for user, who may
// do only what RBAC grants to that name or those groups.
func (c *Cluster) KubeconfigFor(user string, groups ...string) (path string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	added, err := c.env.AddUser(envtest.User{Name: user, Groups: groups}, nil)
	if err != nil {
		return "", fmt.Errorf("add user %s: %w", user, err)
	}
	return c.writeKubeconfig(added.Config())
}

// KubeconfigForToken writes a kubeconfig with a bearer token, such as a service
// account's.
func (c *Cluster) KubeconfigForToken(token string) (path string, err error) {
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = token
	return c.writeKubeconfig(config)
}

// writeKubeconfig writes a new file whose one context is named "lab".
func (c *Cluster) writeKubeconfig(config *rest.Config) (path string, err error) {
	const name = "lab"
	path = c.workspace.path("kubeconfig-" + rand.Text())
	return path, clientcmd.WriteToFile(api.Config{
		CurrentContext: name,
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters: map[string]*api.Cluster{name: {
			Server:                   config.Host,
			CertificateAuthorityData: config.CAData,
		}},
		AuthInfos: map[string]*api.AuthInfo{name: {
			ClientCertificateData: config.CertData,
			ClientKeyData:         config.KeyData,
			Token:                 config.BearerToken,
		}},
	}, path)
}
