package policy

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Schema is the form that a value must have. One schema serves strict decoding,
// the check of ignore paths, the order of written files and JSON Schema.
type Schema struct {
	// Type is empty where any value will do. Such a value is not read.
	Type Type
	// Members are an object's fields. An object with an Elem is a map instead.
	Members []Member
	Elem    *Schema
	Enum    []string
	// CheckKey, on a map, refuses the keys that it cannot have.
	CheckKey func(key string) error
	// Parse, on a Text schema, reads a scalar of any type: a quantity or a time.
	Parse func(text string) (string, error)
	// Open, on an object, lets it have other members, as a newer version may. They are
	// read as they are written, with a warning, unless they are a slip for a known one.
	Open bool
	// Sensitive, on a Text schema, keeps the value out of messages. It may hold what
	// looks like a placeholder.
	Sensitive bool
	// freeText is set where what looks like a placeholder can be a real value.
	freeText bool
	untyped  bool
}

// Member is a named field of an object.
type Member struct {
	Name string
	*Schema
}

// Leaves gives the schemas of the Go types that are not read as their structure.
type Leaves map[reflect.Type]*Schema

// SchemaOf describes a Go type. A field's name is its JSON tag, or else its Go
// name with the first letter lowered.
func SchemaOf[T any](leaves Leaves) *Schema { return leaves.describe(reflect.TypeFor[T]()) }

func (l Leaves) describe(t reflect.Type) *Schema {
	if leaf := l[t]; leaf != nil {
		return leaf
	}
	switch t.Kind() {
	case reflect.Pointer:
		return l.describe(t.Elem())
	case reflect.Interface:
		return &Schema{}
	case reflect.Bool:
		return &Schema{Type: Boolean}
	case reflect.Int, reflect.Int32, reflect.Int64:
		return &Schema{Type: Integer}
	case reflect.Float64:
		return &Schema{Type: Number}
	case reflect.String:
		return &Schema{Type: Text, Enum: enumOf(t)}
	case reflect.Slice:
		return &Schema{Type: List, Elem: l.describe(t.Elem())}
	case reflect.Map:
		return &Schema{Type: Object, Elem: l.describe(t.Elem())}
	case reflect.Struct:
		return l.describeStruct(t)
	}
	panic("no schema for " + t.String())
}

func (l Leaves) describeStruct(t reflect.Type) *Schema {
	schema := &Schema{Type: Object}
	for field := range t.Fields() {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && tag == "":
			schema.Members = append(schema.Members, l.describe(field.Type).Members...)
		case field.IsExported() && tag != "-":
			schema.Members = append(schema.Members, Member{cmp.Or(tag, LowerFirst(field.Name)), l.describe(field.Type)})
		}
	}
	return schema
}

// enumOf returns the values of a string type that lists them, as the AWS SDK's do.
func enumOf(t reflect.Type) []string {
	method := reflect.Zero(t).MethodByName("Values")
	if !method.IsValid() {
		return nil
	}
	var enum []string
	for _, value := range method.Call(nil)[0].Seq2() {
		enum = append(enum, value.String())
	}
	return enum
}

// LowerFirst lowers the first letter of an ASCII name.
func LowerFirst(name string) string {
	if name == "" {
		return ""
	}
	return strings.ToLower(name[:1]) + name[1:]
}

// Member returns the field of that name, in any letter case if anyCase is set.
func (s *Schema) Member(name string, anyCase bool) (Member, bool) {
	i := slices.IndexFunc(s.Members, func(m Member) bool {
		return m.Name == name || anyCase && strings.EqualFold(m.Name, name)
	})
	if i < 0 {
		return Member{}, false
	}
	return s.Members[i], true
}

func (s *Schema) names() []string {
	names := make([]string, len(s.Members))
	for i, member := range s.Members {
		names[i] = member.Name
	}
	return names
}

func (s *Schema) checkKey(key string) error {
	if s.CheckKey == nil {
		return nil
	}
	return s.CheckKey(key)
}

// resolve checks that path names a field, and returns it as Diff would spell it.
func (s *Schema) resolve(path Path, anyCase bool, kind *Kind, declared Spec) (Path, error) {
	var resolved Path
	body := ""
	for _, step := range path {
		// An item's body may be named, as it is in the file, or left out.
		if step.Name == body && body != "" {
			body = ""
			continue
		}
		body = ""
		switch {
		case s.Type == List:
			resolved, s = resolved.Item(step.Name), s.Elem
			if kind.Get(declared, resolved) == nil {
				return nil, fmt.Errorf("this document declares no %s", resolved)
			}
			if member, found := s.Member(kind.bodyName(resolved), false); found {
				body, s = member.Name, member.Schema
			}
		case s.Elem != nil:
			if err := s.checkKey(step.Name); err != nil {
				return nil, fmt.Errorf("%s %w", resolved.Member(step.Name), err)
			}
			resolved, s = resolved.Member(step.Name), s.Elem
		case s.untyped:
			resolved = append(resolved, step)
		case s.Type != Object:
			return nil, fmt.Errorf("%s has no fields", resolved)
		default:
			member, known := s.Member(step.Name, anyCase)
			if !known && s.Open && kind.Get(declared, resolved.Member(step.Name)) != nil {
				member = Member{step.Name, Untyped}
			} else if !known {
				return nil, fmt.Errorf("there is no field %s%s", resolved.Member(step.Name), Suggest(step.Name, s.names()))
			}
			resolved, s = resolved.Member(member.Name), member.Schema
		}
	}
	return resolved, nil
}

// Node returns a tree as a node, with members in the schema's order. Those that
// the schema does not list follow by name. s may be nil.
func (s *Schema) Node(value any) *Node {
	if s == nil {
		s = &Schema{}
	}
	switch v := value.(type) {
	case Spec:
		node := &Node{Type: Object}
		others := slices.DeleteFunc(sortedKeys(v), func(name string) bool { return slices.Contains(s.names(), name) })
		for _, name := range append(s.names(), others...) {
			if item, present := v[name]; present {
				member, _ := s.Member(name, false)
				child := cmp.Or(member.Schema, s.Elem).Node(item)
				child.Key = name
				node.Children = append(node.Children, child)
			}
		}
		return node
	case []any:
		node := &Node{Type: List}
		for _, item := range v {
			node.Children = append(node.Children, s.Elem.Node(item))
		}
		return node
	case string:
		return &Node{Type: Text, Text: v}
	case float64:
		return &Node{Type: Number, Text: Show(v)}
	case bool:
		return &Node{Type: Boolean, Text: Show(v)}
	}
	return &Node{Type: Null, Text: "null"}
}

// Take returns what the schema lists of an API's JSON, spelt as in a spec: with the
// schema's names, and numbers for text that stands for one. Unlike Read, it refuses no
// value. A null member stays, as nil, and the items of a list keep their places.
func (s *Schema) Take(tree any) any {
	switch value := tree.(type) {
	case Spec:
		taken := make(Spec, len(value))
		for name, member := range value {
			if known, listed := s.Member(name, true); listed && known.Type != "" {
				taken[known.Name] = known.Take(member)
			} else if s.Elem != nil {
				taken[name] = s.Elem.Take(member)
			}
		}
		return taken
	case []any:
		taken := slices.Clone(value)
		for i := 0; s.Elem != nil && i < len(taken); i++ {
			taken[i] = s.Elem.Take(taken[i])
		}
		return taken
	case string:
		if s.Type != Integer && s.Type != Number {
			return tree
		}
		if number, ok := parseNumber(value); ok {
			return number
		}
	}
	return tree
}
