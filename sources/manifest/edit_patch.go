package manifest

import (
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/scalesync/scalesync/internal/policy"
)

// inOperations changes the operations of a JSON patch that may supply the value.
func (e RenderedEdit) inOperations(p part) (rewrites []Rewrite) {
	for i, operation := range slices.Backward(p.root.Children) {
		at := stepsOf(operation.Scalar("path"))
		leadsThere := len(at) > 0 && len(at) <= len(e.At) && slices.EqualFunc(at, e.At[:len(at)], func(a, b string) bool { return a == b || a == "-" })
		if !leadsThere {
			continue
		}
		index, rest, schema := strconv.Itoa(i), e.At[len(at):], e.patchSchema(at)
		setOp := func(op policy.Op) policy.Edit {
			return policy.Edit{Op: policy.Replace, At: []string{index, "op"}, Value: string(op)}
		}
		ofValue := policy.Edit{Op: e.Op, At: append([]string{index, "value"}, rest...), Value: e.Value}
		switch op := policy.Op(operation.Scalar("op")); {
		case op == policy.Remove && e.Op == policy.Add && len(rest) == 0:
			rewrites = append(rewrites, p.withoutOperation(i), p.edit(schema, setOp(policy.Add), ofValue))
		case op != policy.Add && op != policy.Replace, !e.maySupply(operation.Child("value"), rest):
		case e.Op == policy.Remove && len(rest) == 0:
			rewrites = append(rewrites, p.withoutOperation(i), p.edit(schema, setOp(policy.Remove), ofValue))
		case e.Op != policy.Add || len(rest) > 0:
			rewrites = append(rewrites, p.edit(schema, ofValue))
		}
	}
	return rewrites
}

// withoutOperation removes an inline patch whole once it changes nothing.
func (p part) withoutOperation(i int) Rewrite {
	others := slices.Delete(slices.Clone(p.root.Children), i, i+1)
	if len(p.inline) != 3 || slices.ContainsFunc(others, func(other *policy.Node) bool { return other.Scalar("op") != "test" }) {
		return p.edit(nil, policy.Edit{Op: policy.Remove, At: []string{strconv.Itoa(i)}})
	}
	entry := p.inline[:2]
	if len(p.holder.Child(entry[0]).Items()) == 1 {
		entry = entry[:1]
	}
	return part{file: p.file, content: p.content, root: p.holder}.edit(nil, policy.Edit{Op: policy.Remove, At: entry})
}

func (e RenderedEdit) appendedTo(p part) Rewrite {
	var edits []policy.Edit
	schema := e.patchSchema(e.At)
	for _, operation := range e.operations() {
		isRepeat := func(old *policy.Node) bool {
			return old.Scalar("op") == "test" && sameValue(old, schema.Elem.Node(operation))
		}
		if !slices.ContainsFunc(p.root.Children, isRepeat) {
			edits = append(edits, policy.Edit{Op: policy.Add, At: []string{strconv.Itoa(len(p.root.Children) + len(edits))}, Value: operation})
		}
	}
	return p.edit(schema, edits...)
}

var kustomizationSchema = policy.SchemaOf[struct{ Patches, PatchesJson6902 []patchEntry }](nil) //nolint:revive // Kustomize spells it so

type patchEntry struct {
	Target struct{ Kind, Name, Namespace string }
	Patch  string
}

// asNewPatch adds an inline patch to a kustomization: a new file would be left out of
// git commit -a. parts are those that may go into the document.
func (e RenderedEdit) asNewPatch(fsys fs.FS, layer Layer, parts []part) (rewrites []Rewrite) {
	file := layer.Kustomization
	content, errRead := readWithinLimit(fsys, file)
	text, err := Render(e.patchSchema(e.At).Node(e.operations()))
	roots, _ := Parse(content) // it has been rendered
	if errRead != nil || err != nil || len(roots) == 0 {
		return nil
	}
	kustomization := part{file: file, content: content, root: roots[0]}
	for _, field := range []string{"patches", "patchesJson6902"} {
		entries := kustomization.root.Child(field).Items()
		// The deprecated field is applied later, so only another of its kind overrides one there.
		if field != "patches" && len(entries) == 0 {
			continue
		}
		for _, target := range layer.targets(kustomization.root, parts) {
			entry := policy.Spec{"target": target, "patch": strings.TrimSpace(string(text))}
			rewrite := kustomization.edit(kustomizationSchema, policy.Edit{Op: policy.Add, At: []string{field, strconv.Itoa(len(entries))}, Value: entry})
			rewrite.IsNewPatch = true
			rewrites = append(rewrites, rewrite)
		}
	}
	return rewrites
}

// targets returns the selectors that may pick the document. A patch is applied before its
// kustomization's prefix, suffix and namespace, and also matches a resource's first name.
func (l Layer) targets(kustomization *policy.Node, parts []part) (targets []policy.Spec) {
	names := []string{l.name}
	for _, p := range parts {
		if name := nameOf(p.root); !p.isPatch && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	kind, namespace := l.document.Scalar("kind"), namespaceOf(l.document)
	for _, name := range names {
		if namespace != "" && kustomization.Scalar("namespace") == "" {
			targets = append(targets, policy.Spec{"kind": kind, "name": regexp.QuoteMeta(name), "namespace": regexp.QuoteMeta(namespace)})
		}
		targets = append(targets, policy.Spec{"kind": kind, "name": regexp.QuoteMeta(name)})
	}
	return targets
}

// operations returns the edit as a JSON patch. An item of a list is found by its index, so
// the patch first tests what identifies it: if the base is reordered, the render fails,
// and does not change another item.
func (e RenderedEdit) operations() (operations []any) {
	at := slices.Clone(e.At)
	for i := 1; i < len(at); i++ {
		list := nodeAt(e.Document, at[:i])
		if list == nil || list.Type != policy.List {
			continue
		}
		item := list.Child(at[i])
		if item == nil {
			at[i] = "-"
			break
		}
		for _, leaf := range e.identity(at[i-1], item, nil) {
			operations = append(operations, policy.Spec{"op": "test", "path": pointerTo(slices.Concat(at[:i+1], leaf)), "value": valueOf(nodeAt(item, leaf), nil)})
		}
	}
	operation := policy.Spec{"op": string(e.Op), "path": pointerTo(at)}
	if e.Op != policy.Remove {
		operation["value"] = e.Value
	}
	return append(operations, operation)
}

// identity returns the paths, at or below one in an item, of the scalars that its key is made of.
func (e RenderedEdit) identity(list string, item *policy.Node, at []string) (leaves [][]string) {
	node := nodeAt(item, at)
	for i, child := range node.Children {
		name := child.Key
		if node.Type == policy.List {
			name = strconv.Itoa(i)
		}
		leaves = append(leaves, e.identity(list, item, append(slices.Clip(at), name))...)
	}
	isScalar := node.Type != policy.Object && node.Type != policy.List
	if isScalar && (node == item || e.ItemKey != nil && e.ItemKey(list, valueOf(item, nil)) != e.ItemKey(list, valueOf(item, node))) {
		leaves = append(leaves, at)
	}
	return leaves
}

// valueOf returns a node as a tree, with nil in the place of without.
func valueOf(node, without *policy.Node) any {
	switch {
	case node == without, node.Type == policy.Null:
		return nil
	case node.Type == policy.Object:
		object := policy.Spec{}
		for _, member := range node.Children {
			object[member.Key] = valueOf(member, without)
		}
		return object
	case node.Type == policy.List:
		var items []any
		for _, item := range node.Children {
			items = append(items, valueOf(item, without))
		}
		return items
	case node.Type == policy.Boolean:
		return node.Text == "true"
	}
	if number, err := strconv.ParseFloat(node.Text, 64); err == nil && node.Type == policy.Number {
		return number
	}
	return node.Text
}

// patchSchema is that of a JSON patch whose values lie at a path of the document.
func (e RenderedEdit) patchSchema(at []string) *policy.Schema {
	value := e.Schema
	for _, name := range at {
		value = schemaBelow(value, name)
	}
	members := []policy.Member{{Name: "op"}, {Name: "path"}, {Name: "value", Schema: value}}
	return &policy.Schema{Type: policy.List, Elem: &policy.Schema{Type: policy.Object, Members: members}}
}

func pointerTo(steps []string) (pointer string) {
	for _, step := range steps {
		pointer += "/" + jsonpointer.Escape(step)
	}
	return pointer
}

func stepsOf(pointer string) []string {
	parsed, _ := jsonpointer.New(pointer) // Kustomize has applied it
	return parsed.DecodedTokens()
}

// AfterPatches names the fields of a kustomization that can override its patches, or is "".
func AfterPatches(fsys fs.FS, kustomization string) string {
	settings := SettingsOf(fsys, kustomization)
	return strings.Join(slices.DeleteFunc([]string{"commonAnnotations", "replacements", "transformers"}, func(field string) bool {
		return settings.Child(field) == nil
	}), " and ")
}
