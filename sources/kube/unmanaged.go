package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// untyped is a field that is read as it is written.
type untyped struct{}

// unmanagedKind compares a Job's or a node's template, for a warning. The CRDs
// fill in some fields, and the operators respell quantities and durations.
var unmanagedKind = &policy.Kind{
	ItemKey: func(_ string, item any) string {
		return cmp.Or(policy.Dig[string](item, "name"), policy.Dig[string](item, "key"))
	},
	Ordered: func(list policy.Path) bool {
		return slices.Contains([]string{"command", "args", "initContainers"}, list.Last())
	},
	Same: func(path policy.Path, a, b string) bool {
		isQuantity := slices.Contains([]string{"requests", "limits"}, path.Parent().Last()) || path.Last() == "sizeLimit" || path.Last() == "divisor"
		isDuration := path.Last() == "expireAfter" || path.Last() == "terminationGracePeriod"
		return isQuantity && sameQuantity(a, b) || isDuration && sameDuration(a, b)
	},
	Default: func(path policy.Path) any { return templateDefaults[path.Last()] },
}

// templateDefaults are the CRDs' defaults, and the zeros that an operator drops or
// adds when it rewrites a pod template.
var templateDefaults = map[string]any{
	"expireAfter": "720h", "protocol": "TCP", "divisor": "0", "hostPort": "0", "initialDelaySeconds": "0",
	"readOnly": false, "stdin": false, "stdinOnce": false, "tty": false, "hostNetwork": false, "hostPID": false, "hostIPC": false,
}

// normalizeTemplate drops all that is empty from a tree, and spells its numbers as text.
func normalizeTemplate(tree any) any {
	switch value := tree.(type) {
	case float64:
		return policy.Show(value)
	case policy.Spec:
		object := policy.Spec{}
		for name, member := range value {
			member = normalizeTemplate(member)
			if member != nil && member != "" {
				object[name] = member
			}
		}
		if len(object) > 0 {
			return object
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = normalizeTemplate(item)
		}
		if len(items) > 0 {
			return items
		}
	default:
		return tree
	}
	return nil
}

// unmanagedWarnings gives no values, since a template may hold secrets. A document
// with only the managed fields says nothing of the others.
func unmanagedWarnings(declared, live policy.Spec) []string {
	const named = 5
	if len(declared) == 0 {
		return nil
	}
	var paths []string
	for _, field := range unmanagedKind.Diff(policy.Dig[policy.Spec](normalizeTemplate(live)), policy.Dig[policy.Spec](normalizeTemplate(declared))) {
		paths = append(paths, field.Path.String())
	}
	if len(paths) == 0 {
		return nil
	}
	if len(paths) > named {
		paths = append(paths[:named], fmt.Sprintf("and %d more", len(paths)-named))
	}
	return []string{"it differs from Git in what scalesync does not write, so apply that with another tool: " + strings.Join(paths, ", ")}
}
