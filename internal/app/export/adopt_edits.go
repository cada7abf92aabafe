package export

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

// editsFor returns the spec with the live values, and the edits of the document that lead
// there. It takes the fields that a variable supplies out of the adoption, with a warning.
// written is the document before its variables are filled in.
func (a *adopter) editsFor(adoption *Adoption, document manifest.Document, written *policy.Node) (policy.Spec, []policy.Edit, error) {
	if document.Format.Converted {
		return nil, nil, fmt.Errorf("it is written in %s, whose fields are not those that are compared; move it to the current version first", document.Format.APIVersion)
	}
	adoption.Fields = slices.DeleteFunc(slices.Clone(adoption.Fields), func(field policy.Field) bool {
		var variables []string
		_, edits := apply(document, []policy.Field{field})
		for _, edit := range edits {
			variables = append(variables, manifest.VariablesAt(written, edit.At)...)
		}
		if len(variables) > 0 {
			why := fmt.Sprintf("%s is left as it is, since it comes from ${%s}; to keep %s, set %s under the target's substitute",
				field.Path, strings.Join(variables, "} and ${"), policy.Show(field.To), strings.Join(variables, " and "))
			a.Warnings, a.Obstacles[adoption.ID] = append(a.Warnings, fmt.Sprintf("%s: %s", adoption.ID, why)), why
			a.LeftToVariables = true
		}
		return len(variables) > 0
	})
	spec, edits := apply(document, tidied(document, adoption.Fields))
	return spec, edits, nil
}

// readsBack fails unless the documents at some indexes now have their specs, and the others what they had.
func readsBack(before []manifest.Document, after manifest.Set, specs map[int]policy.Spec) error {
	if len(after.Documents) != len(before) {
		return fmt.Errorf("the live values would make it invalid: %s", faultsOf(after))
	}
	for i, document := range after.Documents {
		want, isEdited := specs[i]
		if !isEdited {
			want = before[i].Spec
		}
		if fields := document.Platform.Kind(document.Ref.Kind).Diff(document.Spec, want); len(fields) > 0 {
			return fmt.Errorf("the edit of %s does not read back as it should; make it by hand", fields[0].Path)
		}
	}
	return nil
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

// apply returns a document's spec with the fields set, and the edits from the document's root.
func apply(document manifest.Document, fields []policy.Field) (spec policy.Spec, edits []policy.Edit) {
	kind := document.Platform.Kind(document.Ref.Kind)
	spec, specEdits := kind.Apply(document.Spec, fields)
	for _, e := range specEdits {
		if kind.Relocate != nil {
			edits = append(edits, kind.Relocate(e)...)
		} else {
			edits = append(edits, policy.Edit{Op: e.Op, At: append([]string{"spec"}, e.At...), Value: e.Value})
		}
	}
	return spec, edits
}
