package aws

import (
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// withoutRefused leaves out of a live policy what AWS refuses in a request, yet
// may hold from before it did. It also returns the paths that a file must then
// ignore, to be both valid and equal to what is live.
func withoutRefused(spec policy.Spec) (_ policy.Spec, ignore string) {
	var queryPeriods []policy.Path
	for _, query := range policy.Dig[[]any](spec, trackingField, customField, "metrics") {
		at := policy.PathOf(trackingField, customField, "metrics").Item(policy.Dig[string](query, "id"))
		queryPeriods = append(queryPeriods, at.Member("period"), at.Member("metricStat").Member("period"))
	}
	var ignored []string
	for _, paths := range [][]policy.Path{
		{policy.PathOf(trackingField, predefinedField, "resourceLabel")},
		{policy.PathOf(trackingField, customField, "period")},
		{policy.PathOf(predictiveField, "metricSpecifications").Item("0").Member(capacityMetric)},
		queryPeriods,
	} {
		rest, names := spec, ignored
		for _, path := range paths {
			if !policyKind.Equal(path, policyKind.Get(spec, path), policyDefault(path)) && policyKind.Get(spec, path.Parent()) != nil {
				rest, names = policyKind.Set(rest, path, nil), append(names, path.String())
			}
		}
		if len(policyKind.NewFaults(rest, spec)) > 0 {
			spec, ignored = rest, names
		}
	}
	return spec, strings.Join(ignored, ", ")
}
