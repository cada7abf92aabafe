package policy

// SetAsideUnknown returns a live spec without the fields that the kind does not know
// and that none of some declared specs has, and the paths of those fields. They come
// from a newer version of the platform, and may be its defaults, so they are neither
// drift nor ours to erase.
func (k *Kind) SetAsideUnknown(live Spec, declared ...Spec) (rest Spec, setAside []Path) {
	if k.Known == nil || live == nil {
		return live, nil
	}
	isDeclared := map[string]bool{}
	for _, spec := range declared {
		k.filterUnknown(k.Known, nil, spec, func(path Path) bool {
			isDeclared[path.String()] = true
			return true
		})
	}
	rest = Dig[Spec](k.filterUnknown(k.Known, nil, live, func(path Path) bool {
		if !isDeclared[path.String()] {
			setAside = append(setAside, path)
		}
		return isDeclared[path.String()]
	}))
	return rest, setAside
}

// filterUnknown copies a tree, with those of its unknown members that keep accepts.
func (k *Kind) filterUnknown(schema *Schema, path Path, tree any, keep func(Path) bool) any {
	switch value := tree.(type) {
	case Spec:
		if schema.Members == nil {
			return value
		}
		filtered := make(Spec, len(value))
		for _, name := range sortedKeys(value) {
			if member, known := schema.Member(name, false); known {
				filtered[name] = k.filterUnknown(member.Schema, path.Member(name), value[name], keep)
			} else if keep(path.Member(name)) {
				filtered[name] = value[name]
			}
		}
		return filtered
	case []any:
		if schema.Elem == nil {
			return value
		}
		filtered := make([]any, len(value))
		for i, item := range value {
			filtered[i] = k.filterUnknown(schema.Elem, path.Item(k.KeyOf(path, item)), item, keep)
		}
		return filtered
	}
	return tree
}

// Has reports whether a schema lists the field at path.
func (s *Schema) Has(path Path) bool {
	for _, step := range path {
		member, known := s.Member(step.Name, false)
		switch {
		case s.Elem != nil:
			s = s.Elem
		case known:
			s = member.Schema
		default:
			return false
		}
	}
	return true
}

// Opened returns a copy of a schema whose objects, at any depth, also take members
// that it does not list.
func (s *Schema) Opened() *Schema {
	opened := *s
	if s.Elem != nil {
		opened.Elem = s.Elem.Opened()
	}
	opened.Open, opened.Members = s.Members != nil, nil
	for _, member := range s.Members {
		opened.Members = append(opened.Members, Member{member.Name, member.Opened()})
	}
	return &opened
}
