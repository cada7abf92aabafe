package aws

import (
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

func export(live policy.Live) (*policy.Format, policy.Spec) {
	spec := policy.Dig[policy.Spec](kindOf(live.Ref).Compact(nil, live.Spec))
	format, metadata := groupFormat, policy.Spec{"name": live.Ref.Name}
	switch live.Ref.Kind {
	case policyKind.Name:
		if rest, ignore := withoutRefused(spec); ignore != "" {
			spec, metadata["annotations"] = rest, policy.Spec{policy.IgnoreKey: ignore}
		}
		format, spec[groupField] = policyFormat, live.Ref.Scope
	case scheduleKind.Name:
		format, spec[groupField] = scheduleFormat, live.Ref.Scope
		if start, deferred := deferredStart(live, time.Now()); deferred {
			spec["startTime"] = start
		}
	case appTargetKindName:
		format, metadata["name"] = appTargetFormat, labelOf(targetOf(live.Ref))
	case appPolicyKindName:
		format = appPolicyFormat
	case appScheduleKindName:
		format = appScheduleFormat
	case alarmKindName:
		format = alarmFormat
	case nodeGroupKindName:
		format, spec[clusterField] = nodeGroupFormat, live.Ref.Scope
	}
	if kindOf(live.Ref).Subscoped {
		target := targetOf(live.Ref)
		spec[resourceField], spec[dimensionField] = target.resourceID, string(target.dimension)
	}
	return format, policy.Spec{"apiVersion": apiVersion, "kind": format.Kind, "metadata": metadata, "spec": spec}
}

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
