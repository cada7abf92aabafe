package kube

import (
	"encoding/json"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// fieldOwners reads managedFields, which name the program that set a field and never
// the person. A removed field leaves no trace there.
func fieldOwners(live policy.Live, fields []policy.Field) (tools []policy.Actor, complete bool) {
	o, exists := live.Native.(*object)
	if !exists {
		return nil, false
	}
	accounted := make([]bool, len(fields))
	for _, entry := range o.ManagedFields {
		var owned policy.Spec
		if entry.Manager == fieldManager || entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) != nil {
			continue
		}
		for i, field := range fields {
			if !slices.ContainsFunc(o.body.ownershipPaths(field.Path), func(at []string) bool { return policy.Dig[policy.Spec](owned, at...) != nil }) {
				continue
			}
			accounted[i] = true
			if !slices.ContainsFunc(tools, func(tool policy.Actor) bool { return tool.Name == entry.Manager }) {
				tools = append(tools, policy.Actor{Name: entry.Manager, Tool: true, Evidence: "managedFields"})
			}
		}
	}
	return tools, !slices.Contains(accounted, false)
}
