package kube

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/scalesync/scalesync/internal/policy"
)

var errReplaced = apierrors.NewResourceExpired("another cluster now answers at this address, so all is read again")

// Instance implements policy.Replaceable with the UID of the namespace kube-system,
// which cannot be deleted, and which a restore of etcd keeps.
func (p *provider) Instance() (id string, replaced bool) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.instance, p.replaced
}

// identify asks which cluster answers, and must come before each informer's list. If
// it is another, all collections become unknown, so that none shows the old cluster
// as the new one. The permission to ask is optional.
func (p *provider) identify(ctx context.Context, client *client, observer policy.Observer) (instance string, err error) {
	var namespace metav1.PartialObjectMetadata
	err = receiveJSON(ctx, client.rest.Get().AbsPath("/api/v1/namespaces", metav1.NamespaceSystem), &namespace)
	known, _ := p.Instance()
	if err != nil && (known == "" || apierrors.IsForbidden(err)) {
		return known, nil
	} else if err != nil {
		return "", fmt.Errorf("identify the cluster: %w", err)
	}

	instance = string(namespace.UID)
	p.mu.Lock()
	replaced := p.instance != "" && p.instance != instance
	if replaced {
		for _, c := range p.collections {
			c.fail(p.listError(c, errReplaced))
		}
	}
	p.instance, p.replaced = instance, p.replaced || replaced
	p.mu.Unlock()
	if replaced {
		observer.Refreshed()
	}
	return instance, nil
}

// checkInstance fails if the cluster was replaced since identify gave an instance.
func (p *provider) checkInstance(instance string) error {
	if now, replaced := p.Instance(); replaced && now != instance {
		return errReplaced
	}
	return nil
}
