package compat

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// TestJSONKeysAreKept reads the keys from the types that are encoded, so it also
// sees those that a run would leave out as empty. Types may be renamed and moved:
// each shape of the release must lie within some shape that has the same use now.
func TestJSONKeysAreKept(t *testing.T) {
	released, current := builds(t)
	t.Parallel()
	before, now := jsonShapes(t, released), jsonShapes(t, current)
	for _, start := range []string{"output", "stored", "socket", "webhook"} {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(use string) bool { return strings.HasPrefix(use, start) }) {
			t.Errorf("no %s JSON was found in the release, so the check itself is broken", start)
		}
	}
	for _, use := range slices.Sorted(maps.Keys(before)) {
		t.Run(use, func(t *testing.T) {
			if len(now[use]) == 0 {
				t.Fatal("this build has none; if it is only written another way, teach jsonShapes to find it")
			}
			for _, shape := range before[use] {
				requireKept(t, shape, slices.MinFunc(now[use], func(a, b facts) int {
					return cmp.Compare(len(shape.missingFrom(a)), len(shape.missingFrom(b)))
				}))
			}
		})
	}
}

// jsonShapes returns the shapes of JSON by their use: the commands' output, each
// bucket of the state, each route of the socket, and the webhooks.
func jsonShapes(t *testing.T, b build) map[string][]facts {
	shapes := map[string][]facts{}
	add := func(use string, encoded types.Type) facts {
		shape := facts{}
		shape.addJSON("$", encoded, nil)
		shapes[use] = append(shapes[use], shape)
		return shape
	}
	for _, p := range b.packages(t) {
		if shortPath(p.Package) == "internal/notify" {
			if body := p.Scope().Lookup("batch"); body != nil {
				add("webhook", body.Type())
			}
		}
		p.eachCall(func(name *ast.Ident, callee *types.Func, args []ast.Expr) {
			switch strings.ReplaceAll(callee.FullName(), module, "") {
			case "cmd/scalesync.printJSON":
				shape := add("output", p.info.TypeOf(args[0]))
				for _, key := range p.literalKeys(args[0]) {
					shape["$."+key+" is a key"] = true
				}
			case "(*audit.Tx).Put":
				add("stored in "+p.text(args[0]), p.info.TypeOf(args[2]))
			case "(*audit.Tx).Append":
				shapes["stored as a record"] = nil // every call has the same type
				add("stored as a record", callee.Signature().Params().At(0).Type())
			case "internal/control.handle", "internal/control.stream":
				route, bodies := p.text(args[1]), p.info.Instances[name].TypeArgs
				for i := 0; route != "" && i < bodies.Len(); i++ {
					add("socket "+route+[]string{" request", " reply"}[i], bodies.At(i))
				}
			}
		})
	}
	return shapes
}

// eachCall visits the calls of functions and methods by name.
func (p sourcePackage) eachCall(visit func(name *ast.Ident, callee *types.Func, args []ast.Expr)) {
	for _, file := range p.files {
		for node := range ast.Preorder(file) {
			call, isCall := node.(*ast.CallExpr)
			if !isCall {
				continue
			}
			name, _ := call.Fun.(*ast.Ident)
			if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
				name = selector.Sel
			}
			if callee, ok := p.info.Uses[name].(*types.Func); ok {
				visit(name, callee, call.Args)
			}
		}
	}
}

// text returns the value of a string constant, or "".
func (p sourcePackage) text(expr ast.Expr) string {
	if value := p.info.Types[expr].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// literalKeys returns the constant keys of a map literal.
func (p sourcePackage) literalKeys(expr ast.Expr) (keys []string) {
	if literal, ok := expr.(*ast.CompositeLit); ok {
		for _, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok && p.text(pair.Key) != "" {
				keys = append(keys, p.text(pair.Key))
			}
		}
	}
	return keys
}

// addJSON adds the keys and the kinds of value that encoding/json makes of a type.
// outer holds the structs around it, so that a recursive one ends.
func (f facts) addJSON(path string, t types.Type, outer []*types.Struct) {
	methods := types.NewMethodSet(types.NewPointer(t))
	if methods.Lookup(nil, "MarshalText") != nil {
		f[path+" is a string"] = true
		return
	}
	if methods.Lookup(nil, "MarshalJSON") != nil {
		f[path+" encodes itself"] = true
		return
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		f.addJSON(path, t.Elem(), outer)
	case *types.Slice:
		f.addJSON(path+"[]", t.Elem(), outer)
	case *types.Map:
		f.addJSON(path+".*", t.Elem(), outer)
	case *types.Struct:
		f[path+" is an object"] = true
		if !slices.Contains(outer, t) {
			f.addMembers(path, t, append(slices.Clip(outer), t))
		}
	case *types.Basic:
		kind := t.Name()
		if t.Info()&types.IsNumeric != 0 {
			kind = "number"
		}
		f[path+" is a "+kind] = true
	}
}

func (f facts) addMembers(path string, structure *types.Struct, outer []*types.Struct) {
	for i := range structure.NumFields() {
		field := structure.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(structure.Tag(i)).Get("json"), ",")
		switch {
		case field.Embedded() && name == "":
			f.addJSON(path, field.Type(), outer)
		case field.Exported() && name != "-":
			member := path + "." + cmp.Or(name, field.Name())
			f[member+" is a key"] = true
			if !strings.Contains(options, "omit") {
				f[member+" is there even if empty"] = true
			}
			f.addJSON(member, field.Type(), outer)
		}
	}
}
