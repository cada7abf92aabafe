package manifest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// Document is a valid document of a format that we read.
type Document struct {
	*policy.Declaration
	Platform *policy.Platform
	Format   *policy.Format
	// File is its file or kustomization in the file system that was read, whatever its
	// Position is later changed to.
	File string
}

// Set is what some files hold. Its declarations are shared: copy one to change it.
type Set struct {
	Documents []Document
	Problems  []policy.Problem
	// Invalid counts our documents that have faults, and PassedOver the documents
	// of other API groups.
	Invalid, PassedOver int
	// Unread lists the files and folders that may hold documents which are not in the
	// set. Each message says why, and follows the path in a sentence.
	Unread []policy.Problem
	// Missing is set where the file or folder itself does not exist. That is among the Problems.
	Missing bool
	// MayBeEmpty is set where the folder holds an EmptyMarker.
	MayBeEmpty bool
	// OptIn holds, by kind, what was found of the opt-in kinds. Until With takes them
	// in, their documents count as passed over.
	OptIn map[string]*Set
	// Autoscalers are those of the documents that were passed over, with the opt-in ones.
	Autoscalers []policy.Skipped
	// Root is the folder or file that was read, in its file system, and Matches what any globs
	// matched there. Add leaves both as they are.
	Root    string
	Matches []string
	// Bypassed lists the folders that name a kind of ours, and lie in the folder of a
	// kustomization which does not use them.
	Bypassed []string
	// Faulty lists the files and kustomizations there that have faults.
	Faulty []Faulty
	// Variables lists each use of one.
	Variables []VariableUse
}

// EmptyMarker names a file which says that its folder is meant to declare nothing.
const EmptyMarker = ".scalesync-allow-empty"

// Add appends another set.
func (s *Set) Add(other Set) {
	s.Documents = append(s.Documents, other.Documents...)
	s.Problems = append(s.Problems, other.Problems...)
	s.Invalid += other.Invalid
	s.PassedOver += other.PassedOver
	s.Unread = append(s.Unread, other.Unread...)
	s.Autoscalers = append(s.Autoscalers, other.Autoscalers...)
	s.Variables = append(s.Variables, other.Variables...)
	s.Bypassed = append(s.Bypassed, other.Bypassed...)
	s.Faulty = append(s.Faulty, other.Faulty...)
	for kind, theirs := range other.OptIn {
		s.optIn(kind).Add(*theirs)
	}
}

func (s *Set) noteUnread(name, why string) {
	s.Unread = append(s.Unread, policy.Problem{Position: policy.Position{File: name}, Message: why})
}

func faultIn(file, format string, args ...any) Set {
	return Set{Problems: []policy.Problem{{Position: policy.Position{File: file}, Message: fmt.Sprintf(format, args...)}}}
}

func warningIn(file, message string) Set {
	return Set{Problems: []policy.Problem{{Position: policy.Position{File: file}, Message: message, Warning: true}}}
}

// Decode reads the content of one file.
func (r *Reader) Decode(file string, content []byte) Set {
	var set Set
	var syntax *policy.Problem
	decode := func(root *policy.Node) { r.decodeDocument(&set, root, "", "") }
	if len(content) < r.skimFrom {
		syntax = new(expander).parseEach(content, decode)
	} else {
		// Parsing takes as long as decoding, so a long file does both at once.
		roots := make(chan *policy.Node, 64)
		var skipped Set
		go func() {
			defer close(roots)
			skipped, syntax = r.parseSkimmed(content, func(root *policy.Node) { roots <- root })
		}()
		for root := range roots {
			decode(root)
		}
		set.Add(skipped)
	}
	if syntax != nil {
		set.Problems = append(set.Problems, *syntax)
	}
	for part := range set.Parts() {
		part.placeIn(file)
	}
	return set
}

func (s *Set) placeIn(file string) {
	slices.SortStableFunc(s.Problems, func(a, b policy.Problem) int { return cmp.Compare(a.Line, b.Line) })
	for i := range s.Problems {
		s.Problems[i].File = file
	}
	for i := range s.Documents {
		s.Documents[i].File, s.Documents[i].Position.File = file, file
	}
	for i := range s.Autoscalers {
		s.Autoscalers[i].Position.File = file
	}
	for i := range s.Variables {
		s.Variables[i].File = file
	}
	if len(s.Unread) > 0 {
		s.Unread = s.Unread[:1]
		s.Unread[0].File = file
	}
}

// decodeDocument takes the apiVersion and kind that a list gives its items.
func (r *Reader) decodeDocument(set *Set, root *policy.Node, apiVersion, kind string) {
	r.variables.fill(set, root, root.Child("apiVersion"), root.Child("kind")) // checkForeign reports what is left
	apiVersion, kind = cmp.Or(root.Scalar("apiVersion"), apiVersion), cmp.Or(root.Scalar("kind"), kind)
	if problem := runTogether(root); problem != nil {
		set.Problems = append(set.Problems, *problem)
		set.Invalid++
		return
	}
	if items, itemKind, isList := listItems(root, kind); isList {
		for _, item := range items {
			r.decodeDocument(set, item, apiVersion, itemKind)
		}
		return
	}
	for platform, format := range r.formats(false) {
		if format.APIVersion == apiVersion && format.Kind == kind {
			set.decode(platform, format, root, r.variables)
			return
		}
	}
	c := policy.NewChecker(root)
	r.checkForeign(c, root, apiVersion, kind)
	if c.Failed() {
		set.Invalid++
	} else {
		set.PassedOver++
		r.decodeOptIn(set, root, apiVersion, kind)
		r.noteAutoscaler(set, root, apiVersion, kind)
		if why := cmp.Or(r.whyUnclear(apiVersion, kind), r.whyNested(root, kind)); why != "" {
			set.noteUnread("", why)
		}
	}
	set.Problems = append(set.Problems, c.Problems()...)
}

func (s *Set) decode(platform *policy.Platform, format *policy.Format, root *policy.Node, variables Variables) {
	unfilled := variables.fill(s, root, root)
	declared, problems := format.Decode(root)
	if len(unfilled) > 0 {
		declared, problems = nil, append(unfilled, slices.DeleteFunc(problems, func(problem policy.Problem) bool {
			return slices.ContainsFunc(unfilled, func(cause policy.Problem) bool { return cause.Position == problem.Position })
		})...)
	}
	s.Problems = append(s.Problems, problems...)
	if declared == nil {
		s.Invalid++
		s.Problems = append(s.Problems, otherVersion(platform, format.Kind, root, problems)...)
	} else {
		s.Documents = append(s.Documents, Document{Declaration: declared, Platform: platform, Format: format})
	}
}

var (
	apiVersionForm = regexp.MustCompile(`^([a-z0-9.-]+/)?v[a-z0-9]+$`)
	kindForm       = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
)

// whyUnclear says why a document that was skipped may yet stand for one of ours.
// It is "" for what is plainly another tool's.
func (r *Reader) whyUnclear(apiVersion, kind string) string {
	if !apiVersionForm.MatchString(apiVersion) || !kindForm.MatchString(kind) {
		return "holds something with no readable apiVersion and kind, as a Git LFS pointer, an encrypted file or a template does"
	}
	for _, format := range r.formats(false) {
		if format.Kind == kind {
			return fmt.Sprintf("holds a %s of %s, which is not read", kind, apiVersion)
		}
	}
	return ""
}

// whyNested finds one of our documents inside one of another kind, such as a template.
func (r *Reader) whyNested(parent *policy.Node, outerKind string) string {
	for _, child := range parent.Children {
		if child.Type == policy.Object && child.Child("spec") != nil && r.formatOf(child.Scalar("kind")) != nil {
			return fmt.Sprintf("holds a %s inside a %s, where it is not read", child.Scalar("kind"), outerKind)
		}
		if why := r.whyNested(child, outerKind); why != "" {
			return why
		}
	}
	return ""
}

// otherVersion names the version in which a document with unknown fields would be valid.
func otherVersion(platform *policy.Platform, kind string, root *policy.Node, problems []policy.Problem) []policy.Problem {
	if !slices.ContainsFunc(problems, func(p policy.Problem) bool { return strings.HasPrefix(p.Message, policy.UnknownField) }) {
		return nil
	}
	c := policy.NewChecker(root)
	for _, format := range platform.Formats {
		if format.Kind != kind {
			continue
		}
		if declared, _ := format.Decode(root); declared != nil {
			c.At("apiVersion").Fault("does not fit the fields, which are those of %s; change the one or the other", format.APIVersion)
			break
		}
	}
	return c.Problems()
}

// listItems opens a List, a typed list, whose items may leave out their kind,
// or a bare array of documents.
func listItems(root *policy.Node, kind string) (items []*policy.Node, itemKind string, isList bool) {
	if root.Type == policy.List {
		return root.Children, "", slices.ContainsFunc(root.Children, func(item *policy.Node) bool { return item.Scalar("kind") != "" })
	}
	itemKind, isList = strings.CutSuffix(kind, "List")
	if list := root.Child("items"); isList && list != nil && (list.Type == policy.List || list.Type == policy.Null) {
		return list.Children, itemKind, true
	}
	return nil, "", false
}

// runTogether finds two documents with no separator, where the first one's kind
// could hide the second.
func runTogether(root *policy.Node) *policy.Problem {
	seen := false
	for _, member := range root.Children {
		if member.Key != "kind" {
			continue
		}
		if seen {
			position := policy.Position{Line: member.Line, Column: member.Column}
			return &policy.Problem{Position: position, Message: "kind is set twice; separate documents with a --- line"}
		}
		seen = true
	}
	return nil
}

// checkForeign reports a document that matches no format, yet is meant for us.
func (r *Reader) checkForeign(c policy.Checker, root *policy.Node, apiVersion, kind string) {
	var versions, groupKinds, groups []string
	var hinted *policy.Format
	group := groupOf(apiVersion)
	for _, format := range r.formats(false) {
		groups = append(groups, groupOf(format.APIVersion))
		if format.Kind == kind {
			versions = append(versions, format.APIVersion)
		}
		if groupOf(format.APIVersion) == group && !slices.Contains(groupKinds, format.Kind) {
			groupKinds = append(groupKinds, format.Kind)
		}
		if hinted == nil && format.Telltale != "" && root.Child("spec").Child(format.Telltale) != nil {
			hinted = format
		}
	}
	misspelt := strings.Contains(group, "scalesync") || slices.ContainsFunc(groups, func(ours string) bool { return policy.Resembles(group, ours) })
	switch {
	case versions != nil && (misspelt || !strings.Contains(group, ".")):
		c.At("apiVersion").OneOf(apiVersion, versions...)
	case groupKinds != nil:
		c.At("kind").OneOf(kind, groupKinds...)
	case misspelt:
		c.At("apiVersion").Fault("has the unknown group %q%s", group, policy.Suggest(group, slices.Compact(groups)))
	case hinted != nil && (kind == "" || apiVersion == ""):
		c.Fault("the document lacks its apiVersion or kind; it looks like %s %s", hinted.APIVersion, hinted.Kind)
	case hinted != nil && policy.PlaceholderIn(kind) != "":
		c.At("kind").RefusePlaceholder(policy.PlaceholderIn(kind))
	case hinted != nil && policy.PlaceholderIn(apiVersion) != "":
		c.At("apiVersion").RefusePlaceholder(policy.PlaceholderIn(apiVersion))
	case apiVersion == "v1" && kind == "List":
		c.At("items").Fault("must list the documents of a List")
	case versions != nil && strings.HasPrefix(group, groupOf(versions[0])+"."):
		c.At("apiVersion").Warn("is of another API group, so this %s is skipped; did you mean %s?", kind, versions[0])
	}
}

func groupOf(apiVersion string) string {
	group, _, _ := strings.Cut(apiVersion, "/")
	return group
}
