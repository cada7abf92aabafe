package config

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
)

// Kubernetes is a target's cluster.
type Kubernetes struct {
	Kubeconfig       string    `json:"kubeconfig"`
	Context          string    `json:"context"`
	Namespaces       []string  `json:"namespaces"`
	DefaultNamespace string    `json:"default_namespace"`
	Interval         *Duration `json:"interval"`
}

func (*Kubernetes) defaultWriteRate() float64 { return 500 }

func (*Kubernetes) implicitPlace() string { return "the current context" }

func (k *Kubernetes) complete(c policy.Checker, dir string) {
	if k.Kubeconfig != "" {
		k.Kubeconfig = absolute(dir, k.Kubeconfig)
	}
	for i, name := range k.Namespaces {
		c.At("namespaces").Item(i).Require(name != "")
		checkNamespace(name, c.At("namespaces").Item(i))
	}
	checkNamespace(k.DefaultNamespace, c.At("default_namespace"))
	k.Interval = interval(k.Interval, 10*time.Second, c.At("interval"))
}

func checkNamespace(name string, c policy.Checker) {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		c.Fault("cannot be %q; a namespace has lower-case letters, digits and hyphens", name)
	}
}
