package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/sources/manifest"
)

// Adoption is live values for one document.
type Adoption struct {
	ID policy.ID `json:"id"`
	// Position is that of the document. Once a rendered one is adopted, it is the first of Files.
	Position policy.Position `json:"source"`
	// Fields go from the declared values to the live ones.
	Fields []policy.Field `json:"fields"`
	// Files are those that were edited, and Patched is set if one of them gained a patch.
	Files   []string `json:"files"`
	Patched bool     `json:"patched,omitempty"`
}

// Outcome is what Adopt has prepared. No file has changed until its Draft is saved.
type Outcome struct {
	Draft   Draft
	Adopted []Adoption
	// Errors has the reason for each resource that cannot be adopted.
	Errors, Warnings []string
	// Obstacles says, for each resource that is refused or taken only in part, why.
	Obstacles map[policy.ID]string
	// LeftToVariables is set if a field is not adopted because a variable supplies it.
	LeftToVariables bool
}

// adopter edits the files at one path.
type adopter struct {
	Outcome
	reader  *manifest.Reader
	targets []source.Target
	// edited has the documents of plain files that have been edited, by their real paths.
	edited map[policy.Position]bool
}

// Adopt puts live values into the files at path, in memory, and keeps every other byte.
// It checks each result by reading or rendering it again. targets are all that the settings have.
func Adopt(ctx context.Context, reader *manifest.Reader, path string, targets []source.Target, adoptions []Adoption) Outcome {
	a := &adopter{Outcome: Outcome{Draft: Draft{}, Obstacles: map[policy.ID]string{}}, reader: reader.Until(ctx), targets: targets, edited: map[policy.Position]bool{}}
	// An edit moves the lines below it, so the last document goes first. Rendered ones have no line.
	adoptions = slices.SortedStableFunc(slices.Values(adoptions), func(a, b Adoption) int {
		return cmp.Or(cmp.Compare(b.Position.Line, a.Position.Line), cmp.Compare(b.Position.Column, a.Position.Column))
	})
	overlays := &overlays{adopter: a, path: path, adoptions: adoptions}
	defer overlays.close()
	var batches [][]Adoption
	for _, adoption := range adoptions {
		if adoption.Position.Line == 0 {
			batches = addToBatch(batches, adoption)
		} else if err := a.adoptPlain(&adoption); err != nil {
			a.refuse(adoption, err)
		} else if len(adoption.Fields) > 0 {
			a.Adopted = append(a.Adopted, adoption)
			overlays.warnOfUsers(ctx, adoption)
		}
	}
	for _, batch := range batches {
		overlays.adopt(ctx, batch)
	}
	slices.SortFunc(a.Adopted, func(a, b Adoption) int {
		return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.ID, b.ID))
	})
	slices.Sort(a.Errors)
	return a.Outcome
}

// addToBatch keeps together the adoptions of one target into one overlay.
func addToBatch(batches [][]Adoption, adoption Adoption) [][]Adoption {
	for i, batch := range batches {
		if batch[0].Position == adoption.Position && batch[0].ID.Target() == adoption.ID.Target() {
			batches[i] = append(batch, adoption)
			return batches
		}
	}
	return append(batches, []Adoption{adoption})
}

func (a *adopter) refuse(adoption Adoption, err error) {
	a.Errors = append(a.Errors, fmt.Sprintf("%s: cannot adopt %s: %v", adoption.Position, adoption.ID, err))
	a.Obstacles[adoption.ID] = err.Error()
}

var errChanged = errors.New("the file changed while it was being read; run adopt again")

func (a *adopter) adoptPlain(adoption *Adoption) error {
	at := adoption.Position
	// Two targets may reach one file through links.
	file, err := source.RealPath(at.File)
	if err != nil {
		return err
	}
	content, err := a.Draft.readWritable(file)
	if err != nil {
		return err
	}
	before := a.decode(adoption.ID, content).Documents
	i := slices.IndexFunc(before, func(d manifest.Document) bool { return d.Position.Line == at.Line && d.Position.Column == at.Column })
	place := policy.Position{File: file, Line: at.Line, Column: at.Column}
	if a.edited[place] {
		return errors.New("another target's change is for the same document; adopt one of them")
	} else if i < 0 {
		return errChanged
	}
	roots, _ := manifest.Parse(content) // it has been decoded
	want, edits, err := a.editsFor(adoption, before[i], mappingAt(roots, at))
	if err != nil || len(adoption.Fields) == 0 {
		return err
	}
	content, err = manifest.Edit(content, at.Line, at.Column, edits, before[i].Format.Schema)
	if err != nil {
		return err
	}
	if err := readsBack(before, a.decode(adoption.ID, content), map[int]policy.Spec{i: want}); err != nil {
		return err
	}
	a.Draft[file], a.edited[place], adoption.Files = content, true, []string{at.File}
	return nil
}

func (a *adopter) targetNamed(name string) source.Target {
	return a.targets[slices.IndexFunc(a.targets, func(t source.Target) bool { return t.Name == name })]
}

// decode reads content as the target of a resource does.
func (a *adopter) decode(id policy.ID, content []byte) manifest.Set {
	t := a.targetNamed(id.Target())
	return a.reader.Substituting(t.Substitute).Decode("", content).With(t.ExtraKinds)
}

// mappingAt finds a document, which may be an item of a list.
func mappingAt(nodes []*policy.Node, at policy.Position) *policy.Node {
	for _, node := range nodes {
		if node.Type == policy.Object && node.Line == at.Line && node.Column == at.Column {
			return node
		}
		if found := mappingAt(node.Children, at); found != nil {
			return found
		}
	}
	return nil
}
