package manifest

import (
	"io/fs"
	"regexp"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
)

// Faulty is a file, or a kustomization, with a fault.
type Faulty struct {
	File   string
	Inputs []string
	// Format is the first of the reader's whose kind its files name, or nil.
	Format *policy.Format
	// Invalid is set where it could be read, and the faults lie in documents of ours.
	Invalid bool
}

func (s *Set) hasFault() bool {
	for part := range s.Parts() {
		if slices.ContainsFunc(part.Problems, func(problem policy.Problem) bool { return !problem.Warning }) {
			return true
		}
	}
	return false
}

// noteFaulty lists a file or a kustomization under its own set's Faulty.
func (r *Reader) noteFaulty(fsys fs.FS, set *Set, file string, inputs []string) {
	faulty := Faulty{File: file, Inputs: inputs}
	for part := range set.Parts() {
		faulty.Invalid = faulty.Invalid || part.Invalid > 0
	}
	_, faulty.Format = r.firstWithOurKind(fsys, inputs)
	set.Faulty = []Faulty{faulty}
}

var kindField = regexp.MustCompile(`\bkind["']?\s*:\s*["']?(\w+)`)

// firstWithOurKind finds a file that has one of the reader's kinds anywhere: in a document,
// a patch or a patch's target. The file need not be valid.
func (r *Reader) firstWithOurKind(fsys fs.FS, files []string) (string, *policy.Format) {
	for _, file := range files {
		format := ask(r.cache, fsys, "kind", file, func(fsys fs.FS, file string) (format *policy.Format) {
			_ = r.gate.read(fsys, file, func(content []byte) { format = r.firstKindIn(content) }) // what cannot be read shows none
			return format
		})
		if format != nil {
			return file, format
		}
	}
	return "", nil
}

func (r *Reader) firstKindIn(content []byte) *policy.Format {
	for {
		match := kindField.FindSubmatchIndex(content)
		if match == nil {
			return nil
		}
		if format := r.formatOf(string(content[match[2]:match[3]])); format != nil {
			return format
		}
		content = content[match[1]:]
	}
}
