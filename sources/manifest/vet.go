package manifest

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/scalesync/scalesync/internal/policy"
)

// Kustomize fetches any path that looks like a URL or a Git address, with no
// option to forbid it. So such paths are refused before it sees them.
var remote = regexp.MustCompile(`(?i)^\s*(git::|[a-z][a-z0-9+.-]*:/|https?:|[^/\s]+@|github\.com[/:])`)

// pathFields are the fields of a kustomization, and of the settings of a built-in
// plugin, whose values Kustomize loads.
var pathFields = []string{
	"resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators",
	"patches", "patchesstrategicmerge", "path", "paths", "files", "envs", "env", "targetfilepath",
}

// pluginFields list plugins, each by a path or by its settings as inline text.
var pluginFields = []string{"generators", "transformers", "validators"}

// maxEmbedding is how deep in text within text Kustomize expands aliases: a patch
// in an inline plugin, and a value in that patch.
const maxEmbedding = 3

// A JSON patch can double a resource with each "copy", and its library has no
// other way to be given a limit.
func init() { jsonpatch.AccumulatedCopySizeLimit = 1 << 20 }

// vet returns why Kustomize must not read a file, or nil.
func (c *confined) vet(file string, content []byte) *policy.Problem {
	// Kustomize's parser lets a merge key override the members before it.
	v := vetter{disk: c, dir: path.Dir(file), expander: &expander{shadowed: true, aliased: c.aliased, aliasedText: c.aliasedText}}
	defer func() { c.aliased, c.aliasedText = v.expander.aliased, v.expander.aliasedText }()
	isKustomization := IsKustomization(file)
	if !isKustomization && !isPolicyFile(file) {
		// Generators read files of any kind, which need not parse.
		return v.vetText(string(content))
	}
	roots, problem := v.expander.parse(content)
	if problem != nil {
		return problem
	}
	c.vetted[file] = roots
	return v.vetRoots(roots, isKustomization)
}

// vetter checks one file. The YAML in its strings counts against the same limits.
type vetter struct {
	disk     *confined
	dir      string
	expander *expander
	// embedding counts the strings that the current text lies within.
	embedding int
}

// vetText checks what Kustomize could make of a text that need not be YAML. It
// trims a patch first, and parses resources a document at a time, so it may read
// what does not parse as a whole.
func (v vetter) vetText(text string) *policy.Problem {
	v.expander.lenient = true
	readings := []string{text}
	if trimmed := strings.TrimSpace(text); trimmed != strings.Trim(text, "\r\n") {
		readings = append(readings, trimmed)
	}
	var roots []*policy.Node
	for _, reading := range readings {
		whole, problem := v.expander.parse([]byte(reading))
		roots = append(roots, whole...)
		if problem == nil {
			continue
		}
		for _, document := range documentSeparator.Split(reading, -1) {
			if v.expander.problem == nil && document != reading {
				parsed, _ := v.expander.parse([]byte(document))
				roots = append(roots, parsed...)
			}
		}
	}
	if v.expander.problem != nil {
		return v.expander.problem
	}
	return v.vetRoots(roots, false)
}

// documentSeparator is where Kustomize splits resources.
var documentSeparator = regexp.MustCompile(`\n---.*\n`)

func (v vetter) vetRoots(roots []*policy.Node, settings bool) *policy.Problem {
	for _, root := range roots {
		if problem := v.vetNode(root, "", settings); problem != nil {
			return problem
		}
	}
	return nil
}

// vetNode checks a node that stands under the named field. Its paths are loaded
// only if it is within Kustomize's own settings.
func (v vetter) vetNode(node *policy.Node, field string, settings bool) *policy.Problem {
	settings = settings || slices.ContainsFunc(node.Children, func(member *policy.Node) bool {
		return member.Key == "apiVersion" && strings.HasSuffix(member.Text, "builtin")
	})
	for _, child := range node.Children {
		childField := field
		if node.Type == policy.Object {
			childField = child.Key
		}
		if problem := v.vetNode(child, childField, settings); problem != nil {
			return problem
		}
	}
	if node.Type == policy.Object || node.Type == policy.List {
		return nil
	}
	is := func(name string) bool { return strings.EqualFold(name, field) }
	refuse := func(message string) *policy.Problem {
		return &policy.Problem{Position: policy.Position{Line: node.Line, Column: node.Column}, Message: message}
	}
	// A generator's file may be written as key=path.
	_, keyed, _ := strings.Cut(node.Text, "=")
	if settings && slices.ContainsFunc(pathFields, is) && (remote.MatchString(node.Text) || is("files") && remote.MatchString(keyed)) {
		return refuse(field + " " + refusedRemote)
	}
	isPlugin := settings && node.Type == policy.Text && slices.ContainsFunc(pluginFields, is)
	// A folder would be rendered first, into settings that we never see.
	if isPlugin && v.disk.IsDir(path.Join(mountPoint, v.dir, node.Text)) {
		return refuse(field + " " + refusedPluginFolder)
	}
	// Kustomize parses inline plugins, patches in five fields, some annotations, and
	// any string that a replacement reaches into. So no field is taken to be safe.
	hasAliases := strings.Contains(node.Text, "&") && strings.Contains(node.Text, "*")
	v.embedding++
	if v.embedding > maxEmbedding || !isPlugin && !hasAliases {
		return nil
	}
	if problem := v.vetText(node.Text); problem != nil {
		return refuse("in the text of " + cmp.Or(field, "the document") + ": " + problem.Message)
	}
	return nil
}
