package awssim

import (
	"cmp"
	"encoding/base64"
	"iter"
	"maps"
	"slices"
	"strings"
)

const defaultPageSize = 50

var pageToken = text(1, 8192)

var pagingFields = fields{
	"MaxRecords":              integer(1, 100),
	"NextToken":               pageToken,
	"IncludeManagedResources": boolean,
}

// lister yields a group's items by name, in name order, from the name "from" on.
type lister func(g *group, from string) iter.Seq2[string, tree]

// page answers a Describe call with one page of items under the given field.
// A token names the next item, so writes between pages cause no skip or repeat.
func (c *call) page(in tree, field string, list lister) (tree, *apiError) {
	names := slices.Sorted(maps.Keys(c.groups))
	if only := in.text("AutoScalingGroupName"); only != "" {
		if c.groups[only] == nil {
			return nil, groupNotFound(only)
		}
		names = []string{only}
	}
	fromGroup, fromItem := "", ""
	if in.has("NextToken") {
		parts, ok := readToken(in.text("NextToken"), c.Action, 2)
		if !ok {
			return nil, refuse("InvalidNextToken", "The token '%s' is invalid.", in.text("NextToken"))
		}
		fromGroup, fromItem = parts[0], parts[1]
	}
	size := defaultPageSize
	if in.has("MaxRecords") {
		size = in.number("MaxRecords")
	}

	found := []any{}
	for _, name := range names {
		g := c.groups[name]
		if name < fromGroup || g.settings.has("Operator") && in["IncludeManagedResources"] == false {
			continue
		}
		if name != fromGroup {
			fromItem = ""
		}
		for itemName, item := range list(g, fromItem) {
			if len(found) == size {
				return tree{field: found, "NextToken": makeToken(c.Action, name, itemName)}, nil
			}
			found = append(found, item)
		}
	}
	return tree{field: found}, nil
}

// listItems is the body of a lister. It passes over items described as nil.
func listItems[T any](byName map[string]T, from string, describe func(name string, item T) tree) iter.Seq2[string, tree] {
	return func(yield func(string, tree) bool) {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if name < from {
				continue
			}
			if t := describe(name, byName[name]); t != nil && !yield(name, t) {
				return
			}
		}
	}
}

// listing names the members of a paged call, and gives its default page size.
type listing struct {
	items, token, size string
	defaultSize        int
}

// paginate answers a call with one page of items, in the order of their keys.
func paginate[T any](c *call, in tree, l listing, byKey map[string]T, describe func(T) any) (tree, *apiError) {
	keys := slices.Sorted(maps.Keys(byKey))
	if in.has(l.token) {
		parts, ok := readToken(in.text(l.token), c.Action, 1)
		if !ok {
			return nil, refuse("InvalidNextToken", "The token '%s' is invalid.", in.text(l.token))
		}
		from, _ := slices.BinarySearch(keys, parts[0])
		keys = keys[from:]
	}
	result, found := tree{}, []any{}
	if size := cmp.Or(in.number(l.size), l.defaultSize); len(keys) > size {
		result[l.token], keys = makeToken(c.Action, keys[size]), keys[:size]
	}
	for _, key := range keys {
		found = append(found, describe(byKey[key]))
	}
	result[l.items] = found
	return result, nil
}

// selects reports whether a filter lets the value through; an empty one does.
func selects(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

// makeToken packs a position, which readToken gives back only for the same scope.
func makeToken(scope string, parts ...string) string {
	return base64.StdEncoding.EncodeToString([]byte(scope + "\x00" + strings.Join(parts, "\x00")))
}

func readToken(token, scope string, count int) (parts []string, ok bool) {
	raw, err := base64.StdEncoding.DecodeString(token)
	parts = strings.Split(string(raw), "\x00")
	return parts[1:], err == nil && parts[0] == scope && len(parts) == count+1
}
