package e2e

import (
	"slices"
	"testing"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/testing/conformance"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, platform := range e2e.Platforms {
		for _, s := range platform.Subjects {
			t.Run(platform.Model.Name+"/"+s.Name, func(t *testing.T) {
				conformance.Run(newWorld(t, platform), platform, s, func(c conformance.Case) { t.Log("passed:", c.Name) })
			})
		}
	}
}

func TestEveryKindHasAConformanceSubject(t *testing.T) {
	var harnessed []string
	for _, platform := range e2e.Platforms {
		harnessed = append(harnessed, platform.Model.Name)
		for _, kind := range platform.Model.Kinds {
			if !slices.ContainsFunc(platform.Subjects, func(s e2e.Subject) bool { return s.Kind == kind.Name }) {
				t.Errorf("the kind %s of %s has no subject", kind.Name, platform.Model.Name)
			}
		}
	}
	require.Equal(t, slices.Sorted(slices.Values(harnessed)), slices.Sorted(slices.Values(config.Platforms())))
}
