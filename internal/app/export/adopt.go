package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Adoption is live values for one document.
type Adoption struct {
	ID       policy.ID       `json:"id"`
	Position policy.Position `json:"source"`
	// Fields go from the declared values to the live ones.
	Fields []policy.Field `json:"fields"`
}

// Adopt returns one file's content with the live values in it, and every other
// byte as it was. It checks the result by reading it back.
func Adopt(reader *manifest.Reader, content []byte, adoptions []Adoption) ([]byte, error) {
	var kinds []string
	for _, adoption := range adoptions {
		ref, _ := adoption.ID.Ref() // it is a plan's
		kinds = append(kinds, ref.Kind)
	}
	before := reader.Decode("", content).With(kinds).Documents
	expected := map[int]policy.Spec{}
	// An edit moves the lines below it, so the last document goes first.
	for _, adoption := range slices.SortedFunc(slices.Values(adoptions), func(a, b Adoption) int {
		return cmp.Or(cmp.Compare(b.Position.Line, a.Position.Line), cmp.Compare(b.Position.Column, a.Position.Column))
	}) {
		at := adoption.Position
		i := slices.IndexFunc(before, func(d manifest.Document) bool { return d.Position.Line == at.Line && d.Position.Column == at.Column })
		var err error
		switch {
		case at.Line == 0:
			err = errors.New("it is rendered by Kustomize, so its values may come from any base or patch; edit them by hand")
		case i < 0:
			err = errors.New("the file changed while it was being read")
		case expected[i] != nil:
			err = errors.New("another target's change is for the same document; adopt one of them")
		case before[i].Format.Converted:
			err = fmt.Errorf("it is written in %s, whose fields are not those that are compared; move it to the current version first", before[i].Format.APIVersion)
		default:
			content, expected[i], err = edit(content, before[i], tidied(before[i], adoption.Fields))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: cannot adopt %s: %w", at, adoption.ID, err)
		}
	}

	after := reader.Decode("", content).With(kinds)
	if len(after.Documents) != len(before) {
		return nil, fmt.Errorf("%s: the live values would make it invalid: %s", adoptions[0].Position.File, faultsOf(after))
	}
	for i, document := range after.Documents {
		want := before[i].Spec
		if expected[i] != nil {
			want = expected[i]
		}
		if fields := document.Platform.Kind(document.Ref.Kind).Diff(document.Spec, want); len(fields) > 0 {
			return nil, fmt.Errorf("%s: the edit of %s does not read back as it should", adoptions[0].Position.File, fields[0].Path)
		}
	}
	return content, nil
}

// tidied leaves out the defaults that the server filled in: those within what is
// added, and those that a file with the new values must not spell out.
func tidied(document manifest.Document, fields []policy.Field) []policy.Field {
	kind := document.Platform.Kind(document.Ref.Kind)
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i].To = kind.Compact(field.Path, field.To)
	}
	faults := func(spec policy.Spec) int {
		c := policy.NewChecker(document.Format.SpecSchema.Node(spec))
		kind.Check(spec, c)
		return len(c.Problems())
	}
	adopted, _ := kind.Apply(document.Spec, fields)
	for i, field := range fields {
		without := kind.Set(adopted, field.Path, nil)
		if kind.Check != nil && len(kind.Diff(adopted, without)) == 0 && faults(without) < faults(adopted) {
			fields[i].To = nil
		}
	}
	return fields
}

func edit(content []byte, document manifest.Document, fields []policy.Field) ([]byte, policy.Spec, error) {
	kind := document.Platform.Kind(document.Ref.Kind)
	spec, specEdits := kind.Apply(document.Spec, fields)
	var edits []policy.Edit
	for _, e := range specEdits {
		if kind.Relocate != nil {
			edits = append(edits, kind.Relocate(e)...)
		} else {
			edits = append(edits, policy.Edit{Op: e.Op, At: append([]string{"spec"}, e.At...), Value: e.Value})
		}
	}
	content, err := manifest.Edit(content, document.Position.Line, document.Position.Column, edits, document.Format.Schema)
	return content, spec, err
}
