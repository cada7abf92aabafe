package policy

import "slices"

// Field is one difference between two specs. A nil side is absent. Where
// several items of a list share a key, the sides are lists of those items.
type Field struct {
	Path Path `json:"path"`
	From any  `json:"from,omitempty"`
	To   any  `json:"to,omitempty"`
}

func (f Field) String() string {
	return f.Path.String() + " " + Show(f.From) + " → " + Show(f.To)
}

// LiveAndGit words the sides of a field that is not written, where an arrow would
// read as a write.
func (f Field) LiveAndGit() string { return "live " + Show(f.From) + ", Git " + Show(f.To) }

// Diff returns what must change in from for it to mean the same as to. Order,
// spelling and defaults make no difference. A subtree that only one side has is
// one field, and so is an ordered list.
func (k *Kind) Diff(from, to Spec) []Field {
	if Identical(from, to) {
		return nil
	}
	return k.diff(nil, nil, from, to)
}

// Equal reports whether two values of the field at path mean the same.
func (k *Kind) Equal(path Path, a, b any) bool {
	if len(path) > 0 && path[len(path)-1].Keyed {
		return len(k.diffItems(nil, path, asItems(a), asItems(b))) == 0
	}
	return len(k.diff(nil, path, a, b)) == 0
}

// SameField reports whether two fields are the same change.
func (k *Kind) SameField(a, b Field) bool {
	return a.Path.Equal(b.Path) && k.Equal(a.Path, a.From, b.From) && k.Equal(a.Path, a.To, b.To)
}

func (k *Kind) diff(fields []Field, path Path, from, to any) []Field {
	switch a := from.(type) {
	case Spec:
		if b, ok := to.(Spec); ok && IsSameMap(a, b) {
			return fields
		} else if ok {
			for _, name := range sortedKeys(a, b) {
				member := path.Member(name)
				fields = k.diff(fields, member, k.member(a, member), k.member(b, member))
			}
			return fields
		}
	case []any:
		if b, ok := to.([]any); ok && k.IsOrdered(path) {
			if slices.EqualFunc(a, b, func(x, y any) bool { return k.sameItem(path, x, y) }) {
				return fields
			}
		} else if ok {
			before, after := k.byKey(path, a), k.byKey(path, b)
			for _, key := range sortedKeys(before, after) {
				fields = k.diffItems(fields, path.Item(key), before[key], after[key])
			}
			return fields
		}
	case string:
		if b, ok := to.(string); ok && (a == b || k.Same != nil && k.Same(path, a, b)) {
			return fields
		}
	default:
		if from == to {
			return fields
		}
	}
	return append(fields, Field{Path: path, From: from, To: to})
}

// sameItem reports whether two items of the list at path mean the same.
func (k *Kind) sameItem(list Path, a, b any) bool {
	key := k.KeyOf(list, a)
	return key == k.KeyOf(list, b) && k.Equal(list.Item(key), a, b)
}

// diffItems compares the items that share one key, as multisets.
func (k *Kind) diffItems(fields []Field, path Path, from, to []any) []Field {
	if len(from) == 1 && len(to) == 1 {
		return k.diff(fields, path, k.body(path, from[0]), k.body(path, to[0]))
	}
	if surplus, missing := k.unmatched(path, from, to); len(surplus)+len(missing) == 0 {
		return fields
	}
	return append(fields, Field{Path: path, From: asValue(from), To: asValue(to)})
}

// unmatched pairs off equal items. It returns the indexes left over in from,
// and the items left over in to.
func (k *Kind) unmatched(path Path, from, to []any) (surplus []int, missing []any) {
	missing = slices.Clone(to)
	for i, item := range from {
		match := slices.IndexFunc(missing, func(other any) bool { return k.Equal(path, item, other) })
		if match < 0 {
			surplus = append(surplus, i)
		} else {
			missing = slices.Delete(missing, match, match+1)
		}
	}
	return surplus, missing
}

// Get returns the value at path, its default if it is absent, or nil.
func (k *Kind) Get(spec Spec, path Path) any {
	if spec == nil {
		return nil
	}
	var value any = spec
	for i, step := range path {
		switch parent := value.(type) {
		case Spec:
			value = k.member(parent, path[:i+1])
		case []any:
			value = asValue(k.byKey(path[:i], parent)[step.Name])
			if i+1 < len(path) {
				value = k.body(path[:i+1], value)
			}
		default:
			return nil
		}
	}
	return value
}

// Leaves returns every scalar of a spec as a field that gains its value.
func (k *Kind) Leaves(spec Spec) []Field { return k.leaves(nil, nil, spec) }

func (k *Kind) leaves(fields []Field, path Path, value any) []Field {
	switch v := value.(type) {
	case Spec:
		for _, name := range sortedKeys(v) {
			fields = k.leaves(fields, path.Member(name), v[name])
		}
	case []any:
		for _, item := range v {
			at := path.Item(k.KeyOf(path, item))
			fields = k.leaves(fields, at, k.body(at, item))
		}
	default:
		fields = append(fields, Field{Path: path, To: value})
	}
	return fields
}

// Reversed returns the fields that undo the given ones.
func Reversed(fields []Field) []Field {
	reversed := make([]Field, len(fields))
	for i, field := range fields {
		reversed[i] = Field{Path: field.Path, From: field.To, To: field.From}
	}
	return reversed
}

func (k *Kind) member(object Spec, path Path) any {
	if value := object[path.Last()]; value != nil {
		return value
	}
	return k.defaultAt(path)
}

func (k *Kind) byKey(list Path, items []any) map[string][]any {
	keyed := make(map[string][]any, len(items))
	for _, item := range items {
		key := k.KeyOf(list, item)
		keyed[key] = append(keyed[key], item)
	}
	return keyed
}

// asValue turns the items of one key into a Field's side, and asItems back.
func asValue(items []any) any {
	switch len(items) {
	case 0:
		return nil
	case 1:
		return items[0]
	}
	return items
}

func asItems(value any) []any {
	if items, several := value.([]any); several || value == nil {
		return items
	}
	return []any{value}
}
