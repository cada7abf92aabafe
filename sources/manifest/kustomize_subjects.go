package manifest

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	"sigs.k8s.io/yaml"

	"github.com/scalesync/scalesync/internal/policy"
)

// needSubjects keeps whole each resource that a patch, a replacement or a count of replicas may
// read or change, so that these work and fail as in a full render. It reports false if one of them
// cannot be told, or may change a kind or a name.
func (p *planner) needSubjects(k types.Kustomization, dir string, resources []*planned) bool {
	for _, replicas := range k.Replicas {
		needNamed(resources, "", replicas.Name)
	}
	patches := slices.Concat(k.Patches, k.PatchesJson6902) //nolint:staticcheck // users still write the deprecated fields
	for _, entry := range k.PatchesStrategicMerge {        //nolint:staticcheck // the same
		if strings.Contains(string(entry), ":") {
			patches = append(patches, types.Patch{Patch: string(entry)})
		} else {
			patches = append(patches, types.Patch{Path: string(entry)})
		}
	}
	for _, patch := range patches {
		if !p.needPatched(patch, dir, resources) {
			return false
		}
	}
	for _, entry := range k.Replacements {
		replacements := []types.Replacement{entry.Replacement}
		if entry.Path != "" {
			content, read := p.readSettings(resolve(dir, entry.Path))
			if !read || yaml.Unmarshal(content, &replacements[0]) != nil && yaml.Unmarshal(content, &replacements) != nil {
				return false
			}
		}
		p.namesAny = true
		for _, replacement := range replacements {
			if !needReplaced(replacement, resources) {
				return false
			}
		}
	}
	return true
}

func (p *planner) needPatched(patch types.Patch, dir string, resources []*planned) bool {
	content, read := []byte(strings.TrimSpace(patch.Patch)), true
	if patch.Path != "" {
		content, read = p.readSettings(resolve(dir, patch.Path))
	}
	roots, problem := new(expander{shadowed: true}).parse(content)
	if !read || problem != nil || patch.Options != nil && (patch.Options.AllowKindChange || patch.Options.AllowNameChange) {
		return false
	}
	for _, root := range roots {
		var subject surveyed
		switch _, repeated := repeatedKey(root); {
		case repeated != nil:
			return false
		case root.Type == policy.List:
			if !p.followOperations(root.Children) {
				return false
			}
		case patch.Target == nil && !subject.identify(root):
			return false
		}
		for _, resource := range subject.resources {
			needNamed(resources, resource.kind, resource.name)
		}
		p.noteNames(namesIn(root, nil))
	}
	return patch.Target == nil || needSelected(resources, patch.Target)
}

func (p *planner) followOperations(operations []*policy.Node) bool {
	for _, operation := range operations {
		op := operation.Scalar("op")
		p.namesAny = p.namesAny || op == "copy" || op == "move"
		if op != "test" && !sparesIdentity(operation.Scalar("path")) || op == "move" && !sparesIdentity(operation.Scalar("from")) {
			return false
		}
	}
	return true
}

func needReplaced(replacement types.Replacement, resources []*planned) bool {
	if source := replacement.Source; source != nil {
		needNamed(resources, source.Kind, source.Name)
	}
	for _, target := range replacement.Targets {
		// With no field, it is the name that is replaced.
		if target == nil || target.Select == nil || len(target.FieldPaths) == 0 || !needSelected(resources, target.Select) {
			return false
		}
		for _, field := range target.FieldPaths {
			if !sparesIdentity("/" + strings.ReplaceAll(field, ".", "/")) {
				return false
			}
		}
	}
	return true
}

var plainField = regexp.MustCompile(`^/(metadata/(?:labels|annotations)|\w+)(?:/|$)`)

// sparesIdentity reports whether a write at a JSON pointer leaves a resource's type and name alone.
func sparesIdentity(pointer string) bool {
	field := plainField.FindStringSubmatch(pointer)
	return field != nil && !slices.Contains([]string{"apiVersion", "kind", "metadata"}, field[1])
}

// needNamed keeps the resources of a kind that have had a name. "" stands for any.
func needNamed(resources []*planned, kind, name string) {
	for _, resource := range resources {
		if (kind == "" || kind == resource.kind) && (name == "" || slices.Contains(resource.names, name)) {
			resource.need(entire)
		}
	}
}

// needSelected goes by a selector's kind and name. Its other parts could only select fewer.
func needSelected(resources []*planned, selector *types.Selector) (valid bool) {
	matcher, err := types.NewSelectorRegex(&types.Selector{ResId: resid.ResId{Gvk: resid.Gvk{Kind: selector.Kind}, Name: selector.Name}})
	if err != nil {
		return false
	}
	for _, resource := range resources {
		if *resource.extent != entire && matcher.MatchGvk(resid.Gvk{Kind: resource.kind}) && slices.ContainsFunc(resource.names, matcher.MatchName) {
			resource.need(entire)
		}
	}
	return true
}
