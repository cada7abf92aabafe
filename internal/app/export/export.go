// Package export brings live state into files: whole resources for import, and
// single values for adopt.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Render returns a live resource as a tidy file. It fails unless that file is
// valid, and means exactly what is live.
func Render(platform *policy.Platform, live policy.Live, now time.Time) ([]byte, error) {
	if live.Spec == nil {
		return nil, errors.New(cmp.Or(live.Ambiguous, live.Obstacle, "it no longer exists"))
	}
	if live.Owner != "" {
		return nil, fmt.Errorf("%s generates it", live.Owner)
	}
	format, document := platform.Export(live)
	leaves := platform.Kind(live.Ref.Kind).Leaves(live.Spec)
	if secret := slices.IndexFunc(leaves, func(leaf policy.Field) bool { return policy.HoldsSecret(leaf.To) }); secret >= 0 && policy.HoldsSecret(document) {
		return nil, fmt.Errorf("%s seems to hold a secret, which must not go into Git; move it to a Secret, or write this file yourself", leaves[secret].Path)
	}
	content, err := manifest.Render(format.Schema.Node(document))
	if err != nil {
		return nil, err
	}
	set := manifest.NewReader(platform).Decode("", content).With(platform.OptInKinds())
	if len(set.Documents) != 1 {
		return nil, errors.New("it is not valid: " + faultsOf(set))
	}
	if err := Matches(platform, set.Documents[0].Declaration, live, now); err != nil {
		return nil, err
	}
	return content, nil
}

// Matches fails unless a declaration means what is live.
func Matches(platform *policy.Platform, declared *policy.Declaration, live policy.Live, now time.Time) error {
	kind := platform.Kind(live.Ref.Kind)
	have, want, err := kind.Sides(declared, live, now)
	if err != nil {
		return err
	}
	if fields := kind.Diff(have, want); len(fields) > 0 {
		return fmt.Errorf("its file would differ from it in %s", fields[0].Path)
	}
	return nil
}

func faultsOf(set manifest.Set) string {
	var faults []string
	for _, problem := range set.Problems {
		if !problem.Warning {
			faults = append(faults, problem.Message)
		}
	}
	return strings.Join(faults, "; ")
}
