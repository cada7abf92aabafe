package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/kube"
)

// Kubernetes is a target's cluster.
type Kubernetes struct {
	Kubeconfig       string    `json:"kubeconfig"`
	Context          string    `json:"context"`
	Namespaces       []string  `json:"namespaces"`
	DefaultNamespace string    `json:"default_namespace"`
	ExtraKinds       []string  `json:"extra_kinds"`
	Interval         *Duration `json:"interval"`
	AuditLog         *AuditLog `json:"audit_log"`
}

func (*Kubernetes) defaultWriteRate() float64 { return 500 }

func (*Kubernetes) implicitPlace() string { return "the current context" }

func (k *Kubernetes) complete(c policy.Checker, dir string) {
	k.Kubeconfig = absolute(dir, k.Kubeconfig)
	for i, name := range k.Namespaces {
		c.At("namespaces").Item(i).Require(name != "")
		checkNamespace(name, c.At("namespaces").Item(i))
	}
	checkNamespace(k.DefaultNamespace, c.At("default_namespace"))
	for i, kind := range k.ExtraKinds {
		c.At("extra_kinds").Item(i).OneOf(kind, kube.Platform.OptInKinds()...)
	}
	k.ExtraKinds = slices.Compact(slices.Sorted(slices.Values(k.ExtraKinds)))
	k.Interval = interval(k.Interval, 10*time.Second, c.At("interval"))
	if k.AuditLog != nil {
		k.AuditLog.complete(c.At("audit_log"), dir, k.Interval)
	}
}

func checkNamespace(name string, c policy.Checker) {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		c.Fault("cannot be %q; a namespace has lower-case letters, digits and hyphens", name)
	}
}

// ExtraKindsKey is the key in Overrides of the flag --extra-kinds.
const ExtraKindsKey = "kubernetes.extra_kinds"

// ExtraKindsIn returns the kinds that the flag --extra-kinds names, if there is one.
func ExtraKindsIn(flags *pflag.FlagSet) ([]string, error) {
	if !flags.Changed("extra-kinds") {
		return nil, nil
	}
	kinds, err := flags.GetStringSlice("extra-kinds")
	for i, kind := range kinds {
		kinds[i] = strings.TrimSpace(kind)
		if !slices.Contains(kube.Platform.OptInKinds(), kinds[i]) {
			return nil, fmt.Errorf("--extra-kinds cannot have %q%s", kind, policy.Suggest(kinds[i], kube.Platform.OptInKinds()))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(kinds))), err
}

// useExtraKindsFlag gives its kinds to the target that stands in for the settings' own.
func (s *Settings) useExtraKindsFlag(flags *pflag.FlagSet) error {
	kinds, err := ExtraKindsIn(flags)
	if err != nil || len(kinds) == 0 {
		return err
	}
	i := slices.IndexFunc(s.Targets, func(t Target) bool { return t.Implicit && t.Kubernetes != nil })
	if i < 0 {
		return errors.New("--extra-kinds would have no effect, as " + s.File + " lists targets; set kubernetes.extra_kinds there")
	}
	s.Targets[i].Kubernetes.ExtraKinds, s.Overrides[ExtraKindsKey] = kinds, "--extra-kinds"
	return nil
}

// ExtraKinds returns the opt-in kinds that the target has asked for, sorted.
func (t *Target) ExtraKinds() []string {
	if t.Kubernetes == nil {
		return nil
	}
	return t.Kubernetes.ExtraKinds
}
