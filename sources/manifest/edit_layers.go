package manifest

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// Layer is a kustomization that a rendered document may have passed through.
type Layer struct {
	Kustomization string
	// Files are itself and what it brings in, but for other layers and the bases of other documents.
	Files []string
	// document is as the layer renders it, and name is what its patches know that by.
	document *policy.Node
	name     string
	// hasOthers is set where it renders several documents of that kind.
	hasOthers bool
}

// Tracer finds the layers of documents. It reads and renders each kustomization once, so it
// serves for as long as no edit renames a resource or adds a file.
type Tracer struct {
	reader *Reader
	fsys   fs.FS
	known  map[string]*traced
}

type traced struct {
	settings *policy.Node
	named    []string
	// documents are nil for a component, and where it cannot be rendered alone.
	documents []*policy.Node
}

// Tracer returns one for a repository.
func (r *Reader) Tracer(fsys fs.FS) *Tracer {
	return &Tracer{reader: r, fsys: fsys, known: map[string]*traced{}}
}

func (t *Tracer) read(kustomization string) *traced {
	if t.known[kustomization] == nil {
		k := &traced{settings: SettingsOf(t.fsys, kustomization), named: NamedBy(t.fsys, kustomization)}
		if k.settings.Scalar("kind") != "Component" {
			content, _ := t.reader.Build(t.fsys, kustomization) // it is then no layer
			k.documents, _ = Parse(content)
		}
		t.known[kustomization] = k
	}
	return t.known[kustomization]
}

// Layers returns those of a document that a kustomization renders, deepest first, and so with
// that kustomization last. It goes by names, so only a render proves an edit of one.
func (t *Tracer) Layers(kustomization string, document *policy.Node) (layers []Layer) {
	k := t.read(kustomization)
	name := strings.TrimSuffix(strings.TrimPrefix(nameOf(document), k.settings.Scalar("namePrefix")), k.settings.Scalar("nameSuffix"))
	own := Layer{Kustomization: kustomization, Files: []string{kustomization}, document: document, name: name}
	own.hasOthers = len(slices.DeleteFunc(slices.Clone(k.documents), func(d *policy.Node) bool { return d.Scalar("kind") != document.Scalar("kind") })) > 1
	var bases []string
	best := 0
	for _, file := range k.named {
		if !IsKustomization(file) || t.read(file).documents == nil {
			own.Files = append(own.Files, t.filesOf(file)...)
			continue
		}
		bases = append(bases, file)
		for _, candidate := range t.read(file).documents {
			best = max(best, own.likeness(candidate))
		}
	}
	for _, base := range bases {
		documents := t.read(base).documents
		if best == 0 { // A patch may have renamed it.
			own.Files = append(own.Files, t.filesOf(base)...)
		} else if i := slices.IndexFunc(documents, func(d *policy.Node) bool { return own.likeness(d) == best }); i >= 0 {
			layers = append(layers, t.Layers(base, documents[i])...)
		}
	}
	return append(layers, own)
}

func (t *Tracer) filesOf(file string) []string {
	if IsKustomization(file) {
		return FilesOf(t.fsys, file)
	}
	return []string{file}
}

// likeness is greatest for the document of a base that the layer's was made from: that with the
// most of its name, and then with its namespace. It is 0 for an unrelated one.
func (l Layer) likeness(candidate *policy.Node) int {
	if candidate.Scalar("kind") != l.document.Scalar("kind") || !strings.Contains(l.name, nameOf(candidate)) {
		return 0
	}
	if namespaceOf(candidate) == namespaceOf(l.document) {
		return 2*len(nameOf(candidate)) + 1
	}
	return 2 * len(nameOf(candidate))
}

// InputsOf returns the files of some layers, each once.
func InputsOf(layers []Layer) (inputs []string) {
	for _, layer := range layers {
		for _, file := range layer.Files {
			if !slices.Contains(inputs, file) {
				inputs = append(inputs, file)
			}
		}
	}
	return inputs
}

// MayChange reports whether a kustomization has more to do with a document of its bases than
// to list and name it. It renders nothing.
func MayChange(fsys fs.FS, kustomization string, document *policy.Node) bool {
	settings := SettingsOf(fsys, kustomization)
	return slices.ContainsFunc([]string{"components", "replacements", "transformers"}, func(field string) bool { return len(settings.Child(field).Items()) > 0 }) ||
		slices.ContainsFunc(partsOf(fsys, []string{kustomization}), func(p part) bool {
			// A patch may also know it by an earlier name.
			return p.isPatch && (p.mayBeFor(document, []string{nameOf(document)}) || p.mayBeFor(document, nil) && strings.Contains(nameOf(document), p.name()))
		})
}

// Renames reports whether a kustomization sets its resources' names or namespace.
func Renames(fsys fs.FS, kustomization string) bool {
	settings := SettingsOf(fsys, kustomization)
	return settings.Scalar("namePrefix")+settings.Scalar("nameSuffix")+settings.Scalar("namespace") != ""
}
