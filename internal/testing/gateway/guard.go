package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var errUnknownWrite = errors.New("it is not a write that the self-test makes")

// Owns reports whether a name is under the gateway's prefix.
func (g *Gateway) Owns(name string) bool { return strings.HasPrefix(name+"-", g.prefix+"-") }

// requireOwn fails unless there are names, and all are under the prefix.
func (g *Gateway) requireOwn(names ...string) error {
	if len(names) == 0 {
		return errors.New("it names no resource")
	}
	for _, name := range names {
		if !g.Owns(name) {
			return fmt.Errorf("%q is not under the prefix %s", name, g.prefix)
		}
	}
	return nil
}

// treeOf decodes a write's body, which may be empty.
func treeOf(body []byte) (tree any, err error) {
	if len(body) > 0 && json.Unmarshal(body, &tree) != nil {
		return nil, errors.New("its body is not JSON")
	}
	return tree, nil
}

// valuesOf returns as text the values of the members with some names, at any depth. Each item
// of a list is a value.
func valuesOf(tree any, names ...string) (values []string) {
	switch node := tree.(type) {
	case []any:
		for _, item := range node {
			values = append(values, valuesOf(item, names...)...)
		}
	case map[string]any:
		for name, member := range node {
			items, isList := member.([]any)
			if !slices.Contains(names, name) {
				values = append(values, valuesOf(member, names...)...)
			} else if !isList {
				values = append(values, fmt.Sprint(member))
			} else {
				for _, item := range items {
					values = append(values, fmt.Sprint(item))
				}
			}
		}
	}
	return values
}

// requireOnly fails if a member with one of the names has any value but the idle one.
func requireOnly(tree any, idle string, names ...string) error {
	for _, name := range names {
		for _, value := range valuesOf(tree, name) {
			if value != idle {
				return fmt.Errorf("%s is %s, and anything but %s could start something", name, value, idle)
			}
		}
	}
	return nil
}
