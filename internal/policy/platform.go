package policy

import (
	"fmt"
	"strings"
)

// Platform is the offline half of a platform: its kinds and their documents.
type Platform struct {
	Name string
	// TrailName is what the platform calls its Trail, if it has one.
	TrailName string
	Kinds     []*Kind
	Formats   []*Format
	// Export returns a live resource as a document, and the format that it has.
	Export func(Live) (*Format, Spec)
	// CheckTogether, if set, reports what is wrong only between the declarations of
	// one target.
	CheckTogether func([]*Declaration) []Problem
}

// Kind returns the kind with that ID segment, or nil.
func (p *Platform) Kind(name string) *Kind {
	for _, kind := range p.Kinds {
		if kind.Name == name {
			return kind
		}
	}
	return nil
}

// DocumentKind returns what a kind is called in files, or "".
func (p *Platform) DocumentKind(kind string) string {
	for _, format := range p.Formats {
		if format.Declares == kind {
			return format.Kind
		}
	}
	return ""
}

// IsOptIn reports whether a format declares a kind that a target must ask for.
func (p *Platform) IsOptIn(format *Format) bool {
	kind := p.Kind(format.Declares)
	return kind != nil && kind.OptIn
}

// OptInKinds returns the names of the kinds that a target must ask for.
func (p *Platform) OptInKinds() (names []string) {
	for _, kind := range p.Kinds {
		if kind.OptIn {
			names = append(names, kind.Name)
		}
	}
	return names
}

// CheckPrefix fails if a prefix names a kind that the platform does not have.
func (p *Platform) CheckPrefix(prefix ID) error {
	if segments := splitSegments(strings.TrimSuffix(string(prefix), "/")); len(segments) > 1 && p.Kind(segments[1]) == nil {
		return p.noSuchKind(segments[1])
	}
	return nil
}

func (p *Platform) noSuchKind(name string) error {
	var names []string
	for _, kind := range p.Kinds {
		names = append(names, kind.Name)
	}
	return fmt.Errorf("there is no kind %q%s", name, Suggest(name, names))
}

// CheckRef fails unless a ref that a user typed has the form of one of the kinds'.
func (p *Platform) CheckRef(ref Ref) error {
	switch kind := p.Kind(ref.Kind); {
	case kind == nil:
		return p.noSuchKind(ref.Kind)
	case kind.Unscoped && ref.Scope != "":
		return fmt.Errorf("write its ID as TARGET/%s/NAME", ref.Kind)
	case !kind.Unscoped && ref.Scope == "", !kind.Subscoped && ref.Subscope != "":
		return fmt.Errorf("write its ID with the namespace, group, cluster or zone, as TARGET/%s/SCOPE/NAME", ref.Kind)
	}
	return nil
}

// CheckExclusive returns a Platform.CheckTogether that refuses two declarations of a kind
// with one exclusive key. why ends the message.
func CheckExclusive(kind *Kind, why string) func([]*Declaration) []Problem {
	return func(declarations []*Declaration) (problems []Problem) {
		type claim struct {
			scope Ref
			key   string
		}
		first := map[claim]*Declaration{}
		for _, declared := range declarations {
			claimed := claim{kind.KeyScope(declared.Ref), kind.ExclusiveKeyOf(declared.Spec)}
			if other := first[claimed]; other == nil {
				first[claimed] = declared
			} else {
				problems = append(problems, Problem{Position: declared.Position, Message: fmt.Sprintf(
					"%s and %s (%s) both scale %s, and %s; keep one", declared.Ref, other.Ref, other.Position, claimed.key, why)})
			}
		}
		return problems
	}
}
