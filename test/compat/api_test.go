package compat

import (
	"fmt"
	"go/types"
	"slices"
	"strings"
	"testing"
)

// TestGoAPIIsKept covers what is exported outside internal/, and the exported
// fields and methods of each internal type that a caller can reach from there.
func TestGoAPIIsKept(t *testing.T) { compareBuilds(t, goAPI) }

// handles are the internal types that a caller only passes from one of our packages
// to another. They keep their members, but the types of those keep only their names.
var handles = []string{"internal/policy.Format", "internal/policy.Platform", "internal/policy.Provider"}

// api gathers the facts of a Go API.
type api struct {
	facts facts
	// internal lists the internal types that spell has met.
	internal []*types.TypeName
}

func isInternal(p *types.Package) bool {
	return p != nil && strings.HasPrefix(p.Path(), module) && slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

func qualifiedName(object types.Object) string { return shortPath(object.Pkg()) + "." + object.Name() }

func goAPI(t *testing.T, b build) facts {
	a := &api{facts: facts{}}
	for _, p := range b.packages(t) {
		if isInternal(p.Package) || p.Name() == "main" {
			continue
		}
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				a.describe(object)
			}
		}
	}
	// The list grows as its types are described.
	for i := 0; i < len(a.internal); i++ {
		met := len(a.internal)
		a.describe(a.internal[i])
		if slices.Contains(handles, qualifiedName(a.internal[i])) {
			a.internal = a.internal[:met]
		}
	}
	return a.facts
}

func (a *api) add(format string, args ...any) { a.facts[fmt.Sprintf(format, args...)] = true }

func (a *api) describe(object types.Object) {
	name := qualifiedName(object)
	switch object := object.(type) {
	case *types.Const:
		a.add("const %s %s = %s", name, a.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.add("var %s %s", name, a.spell(object.Type()))
	case *types.Func:
		a.add("%s is a %s", name, a.spell(object.Type()))
	case *types.TypeName:
		if object.IsAlias() {
			a.add("type %s = %s", name, a.spell(object.Type()))
		} else {
			a.describeDefined(name, object)
		}
	}
}

func (a *api) describeDefined(name string, object *types.TypeName) {
	defined := object.Type()
	switch structure, isStruct := defined.Underlying().(*types.Struct); {
	case isStruct:
		a.add("type %s is defined as a struct", name)
		for field := range structure.Fields() {
			if field.Exported() {
				a.add("%s has the field %s", name, a.spellField(field))
			}
		}
	case types.IsInterface(defined) && isInternal(object.Pkg()):
		// Other modules cannot name the types of its methods, so it may gain more.
		a.add("type %s is defined as an interface", name)
	default:
		// Any other interface is spelt whole: a new method would break its implementations.
		a.add("type %s is defined as %s", name, a.spell(defined.Underlying()))
	}
	if types.Comparable(defined) {
		a.add("%s is comparable", name)
	}
	for receiver, t := range map[string]types.Type{name: defined, "*" + name: types.NewPointer(defined)} {
		for method := range types.NewMethodSet(t).Methods() {
			if method.Obj().Exported() {
				a.add("%s has the method %s %s", receiver, method.Obj().Name(), a.spell(method.Type()))
			}
		}
	}
}

// spell writes a type without the names of parameters, which no caller depends on.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if isInternal(t.Obj().Pkg()) && !slices.Contains(a.internal, t.Obj()) {
			a.internal = append(a.internal, t.Obj())
		}
		return types.TypeString(t, shortPath)
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Signature:
		parameters := a.spellTuple(t.Params())
		if t.Variadic() {
			parameters += "..."
		}
		return "func(" + parameters + ") (" + a.spellTuple(t.Results()) + ")"
	case *types.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, a.spellField(field))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name()+" "+a.spell(method.Type()))
		}
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		return types.TypeString(t, shortPath)
	}
}

func (a *api) spellField(field *types.Var) string {
	if field.Embedded() {
		return a.spell(field.Type())
	}
	return field.Name() + " " + a.spell(field.Type())
}

func (a *api) spellTuple(tuple *types.Tuple) string {
	var spelt []string
	for variable := range tuple.Variables() {
		spelt = append(spelt, a.spell(variable.Type()))
	}
	return strings.Join(spelt, ", ")
}
