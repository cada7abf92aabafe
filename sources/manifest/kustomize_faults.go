package manifest

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// renderFailure says why a kustomization has no result. Its Problem lies where the cause does.
type renderFailure struct {
	policy.Problem
	kustomization string
	// unsupported is set where Kustomize itself could render it, with a network or other programs.
	unsupported bool
	// autoscaler is one of its files that names a kind of ours, or "".
	autoscaler string
}

// What Kustomize can do, and we do not. Each ends a message.
const (
	refusedRemote       = "names a remote address, and scalesync fetches nothing while it renders"
	refusedPluginFolder = "names a folder, whose result cannot be checked for remote addresses; name its files"
	refusedHelm         = "renders a Helm chart, and scalesync does not run Helm"
	refusedPlugin       = "uses a plugin or a function, and scalesync renders with external plugins disabled"
)

var (
	// innerLayer matches how Kustomize wraps the fault of a base or a component.
	innerLayer = regexp.MustCompile(`(?s)^.*recursed accumulation of (?:path|component) '([^']*)': `)
	// firstAttempt matches its failure to read a path as a file, before it tried it as a folder.
	firstAttempt  = regexp.MustCompile(`(?s)^accumulating (?:resources|components): (?:accumulation err='accumulating resources from '[^']*': [^\n]*? must resolve to a file': )?`)
	faultOfFile   = regexp.MustCompile(`^accumulating resources: (?:accumulation err=')?accumulating resources from '([^']*)': `)
	encryptedKind = regexp.MustCompile(`(?m)^kind: ENC\[`)
	outsideRoot   = regexp.MustCompile(`security; file '([^']*)' is not in or below '([^']*)'`)
	failedTest    = regexp.MustCompile(`testing value (/\S*) failed|test operation does not apply: is missing path: (/\S*):`)
	unmatched     = regexp.MustCompile(`no (?:resource )?matches (?:for Id|strategic merge patch) "?([A-Za-z0-9]+)\.[^/]*/([^\s"]*)\.([^\s".;]*)`)
)

// diagnose words the error of a render. It adds to the disk's inputs the files that the
// render did not get to.
func (r *Reader) diagnose(disk *confined, file string, err error) *renderFailure {
	failure := &renderFailure{kustomization: file}
	refs := disk.references(file)
	failure.Problem = explainRender(disk, refs, file, err)
	failure.unsupported = slices.ContainsFunc([]string{refusedRemote, refusedPluginFolder, refusedHelm, refusedPlugin}, func(refusal string) bool {
		return strings.HasSuffix(failure.Message, refusal)
	})
	for name := range refs.missing {
		disk.inputs[name] = contentID(disk.fsys, name)
	}
	for name := range refs.files {
		disk.inputs[name] = contentID(disk.fsys, name)
	}
	failure.autoscaler, _ = r.firstWithOurKind(disk.fsys, slices.Sorted(maps.Keys(refs.files)))
	return failure
}

func explainRender(disk *confined, refs *references, file string, err error) policy.Problem {
	if disk.refusal != nil {
		return *disk.refusal
	}
	// A path that the render never asked for, such as a secret's file, is not the cause.
	for _, name := range slices.Sorted(maps.Keys(refs.missing)) {
		if _, asked := disk.inputs[name]; asked {
			return policy.Problem{Position: refs.missing[name].Position, Message: "Kustomize cannot render it: " + refs.missing[name].Message}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(refs.resources)) {
		if content, _ := readWithinLimit(disk.fsys, name); encryptedKind.Match(content) { // what cannot be read is not this cause
			return policy.Problem{Position: policy.Position{File: name}, Message: "is encrypted whole, so Kustomize cannot render it; have SOPS encrypt only data and stringData"}
		}
	}
	problem, text := policy.Problem{Position: policy.Position{File: file}}, strings.ReplaceAll(err.Error(), mountPoint+"/", "")
	if layer := innerLayer.FindStringSubmatch(text); layer != nil {
		text = strings.TrimPrefix(text, layer[0])
		for input := range refs.files {
			if IsKustomization(input) && path.Dir(input) == layer[1] && !strings.Contains(text, "cycle detected") {
				problem.File = input
			}
		}
	}
	outside, patch := outsideRoot.FindStringSubmatch(text), unmatched.FindStringSubmatch(text)
	test, inFile := failedTest.FindStringSubmatch(text), faultOfFile.FindStringSubmatch(text)
	switch {
	case strings.Contains(text, "already defined at line"):
		return explainRepeatedKey(disk.fsys, refs, problem.File)
	case strings.Contains(text, "unable to parse SM or JSON patch"):
		problem.Message = "Kustomize cannot render it: a patch cannot be read. Give it a kind and a name, or make it a list of operations; one that starts with [ must be strict JSON"
	case strings.Contains(text, "number of previous names"):
		problem.Message = "Kustomize cannot render it: a resource's name, namespace or kind has a comma; remove it"
	case test != nil:
		return explainTest(disk.fsys, problem.File, test[1]+test[2])
	case strings.Contains(text, "--enable-helm"):
		problem.Message = refusedHelm
	case strings.Contains(text, "external plugins disabled"):
		problem.Message = refusedPlugin
	case outside != nil:
		problem.Message = fmt.Sprintf("Kustomize cannot render it: the file %s lies outside this folder; name a folder that has a kustomization, or move the file here", outside[1])
	case patch != nil:
		name := path.Join(strings.TrimPrefix(patch[3], "[noNs]"), patch[2])
		problem.Message = fmt.Sprintf("Kustomize cannot render it: a patch is for %s %s, which is not among its resources; check the patch's apiVersion, name and namespace", patch[1], name)
	case inFile != nil && refs.resources[path.Join(path.Dir(problem.File), inFile[1])]:
		// It goes on to try the file as a folder.
		cause, _, _ := strings.Cut(strings.TrimPrefix(text, inFile[0]), "': must build at directory")
		problem.File, problem.Message = path.Join(path.Dir(problem.File), inFile[1]), "Kustomize cannot render it: "+withoutContent(cause)
	default:
		problem.Message = "Kustomize cannot render it: " + withoutContent(firstAttempt.ReplaceAllString(text, ""))
	}
	return problem
}

// explainRepeatedKey finds a key that is set twice. Kustomize's lines for it are those of its own copy.
func explainRepeatedKey(fsys fs.FS, refs *references, kustomization string) policy.Problem {
	for _, file := range slices.Sorted(maps.Keys(refs.files)) {
		if first, second := repeatedKey(&policy.Node{Type: policy.List, Children: documentsIn(fsys, file)}); second != nil {
			return policy.Problem{
				Position: policy.Position{File: file, Line: second.Line, Column: second.Column},
				Message:  fmt.Sprintf("Kustomize cannot render it: this key is also set on line %d; keep one", first.Line),
			}
		}
	}
	return policy.Problem{Position: policy.Position{File: kustomization}, Message: "Kustomize cannot render it: an inline patch sets a key twice; keep one"}
}

func repeatedKey(node *policy.Node) (first, second *policy.Node) {
	seen := map[string]*policy.Node{}
	for _, child := range node.Children {
		if node.Type == policy.Object && seen[child.Key] != nil {
			return seen[child.Key], child
		}
		seen[child.Key] = child
		if first, second := repeatedKey(child); second != nil {
			return first, second
		}
	}
	return nil, nil
}

// explainTest words the failure of a test in one of a kustomization's JSON patches. Kustomize
// gives only the path, so it names each patch that tests that.
func explainTest(fsys fs.FS, kustomization, pointer string) policy.Problem {
	at, which := policy.Position{File: kustomization}, "a patch"
	patches := slices.DeleteFunc(partsOf(fsys, []string{kustomization}), func(p part) bool {
		return !p.isJSONPatch() || !slices.ContainsFunc(p.root.Children, func(operation *policy.Node) bool {
			return operation.Scalar("op") == "test" && operation.Scalar("path") == pointer
		})
	})
	var subjects []string
	for _, p := range slices.Backward(patches) {
		subjects = append(subjects, cmp.Or(strings.TrimSpace(p.target.Scalar("kind")+" "+p.name()), "several resources"))
	}
	if len(patches) > 0 {
		which = "the patch for " + strings.Join(slices.Compact(subjects), " or for ")
	}
	if len(patches) == 1 {
		start := cmp.Or(nodeAt(patches[0].holder, patches[0].inline), patches[0].root)
		at = policy.Position{File: patches[0].file, Line: start.Line, Column: start.Column}
	}
	return policy.Problem{Position: at, Message: fmt.Sprintf("Kustomize cannot render it: %s tests %s, which no longer has the value that it expects. "+
		"If the list was reordered, correct the index in each of the patch's paths; if the item is gone, remove its operations", which, pointer)}
}

// quotedContent matches where Kustomize's errors repeat what a file holds: a plugin's
// settings, an inline patch, a scalar, an alias, a literal, or the dump of an object.
var quotedContent = regexp.MustCompile("(?s)`.*`|" + `\[patch: "(?:[^"\\]|\\.)*"\]|anchor '[^']*'|(literal source|\n|map\[|\{).*`)

// withoutContent keeps a file's secrets out of a message that goes to the audit log.
func withoutContent(message string) string {
	message = strings.ReplaceAll(message, "errors:\n ", "errors:")
	if cut := quotedContent.ReplaceAllString(message, "(…)"); cut != message {
		return cut + ". The text left out may hold secrets; kustomize build shows it"
	}
	return message
}
