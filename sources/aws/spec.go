package aws

import "github.com/scalesync/scalesync/internal/policy"

// normalized returns a copy with the first letter of each key lowered, and without
// empty members. AWS treats those as absent, but the SDK would send them.
func normalized(object policy.Spec) policy.Spec {
	result := policy.Spec{}
	for name, value := range object {
		switch v := value.(type) {
		case policy.Spec:
			v = normalized(v)
			if len(v) > 0 {
				result[policy.LowerFirst(name)] = v
			}
		case []any:
			items := make([]any, len(v))
			for i, item := range v {
				if _, isText := item.(string); isText {
					items[i] = item
				} else {
					items[i] = normalized(policy.Dig[policy.Spec](item))
				}
			}
			if len(items) > 0 {
				result[policy.LowerFirst(name)] = items
			}
		default:
			if value != nil && value != "" {
				result[policy.LowerFirst(name)] = value
			}
		}
	}
	return result
}

// specOf returns the fields of an SDK struct that the shape S has.
func specOf[S any](described any) policy.Spec {
	return normalized(policy.SpecOf(policy.As[S](described)))
}
