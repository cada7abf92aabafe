package manifest

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/scalesync/scalesync/internal/policy"
)

// A parsed file takes some forty times its size. So a large one is skimmed first, and the parser
// gets blank space in place of what is valid and plainly another tool's. Whatever the skimmer
// cannot tell, it leaves in.

// skimFrom is the size from which a file is skimmed.
const skimFrom = 64 << 10

// cut is a run of whole documents, or of entries of one mapping or sequence.
type cut struct {
	start, end int
	inBlock    bool
	// documents counts those that it holds, and unread is what they would add to Set.Unread, or "".
	documents int
	unread    string
	// doubtful is set in a document where the scanner was lost later on. It may yet be ours.
	doubtful bool
}

// skimmer finds the cuts of one file.
type skimmer struct {
	scanner
	reader    *Reader
	content   []byte
	telltales [][]byte
	cuts      []cut
	depth     int
	// inherited has the apiVersion and kind that the current list gives its items.
	inherited outline
	verdicts  map[documentType]verdict
}

// documentType is all that decides whether a document with none of ours inside is passed over.
type documentType struct {
	apiVersion, kind  string
	hasSpec, telltale bool
}

type verdict struct {
	foreign bool
	unread  string
}

func (r *Reader) skim(content []byte) *skimmer {
	s := &skimmer{reader: r, content: content, verdicts: map[documentType]verdict{}}
	s.isJSON = sync.OnceValue(func() bool { return json.Valid(content) })
	for _, platform := range r.platforms {
		for _, format := range platform.Formats {
			s.telltales = append(s.telltales, []byte(format.Telltale))
		}
	}
	for start := len(content) - len(bytes.TrimPrefix(content, []byte("\ufeff"))); start < len(content); {
		end := start + documentLength(content[start:])
		s.document(start, end)
		start = end
	}
	return s
}

// startsDocument reports a line that ends whatever is above it, or else makes that invalid.
func startsDocument(line []byte) bool {
	return bytes.HasPrefix(line, []byte("---")) && (len(line) == 3 || isBlank(line[3]))
}

func documentLength(text []byte) (length int) {
	for line := range bytes.Lines(text) {
		if length > 0 && startsDocument(line) {
			break
		}
		length += len(line)
	}
	return length
}

func (s *skimmer) document(start, end int) {
	body := start
	if startsDocument(s.content[start:end]) {
		body += len("---")
	}
	usual := start + usualPrefix(s.content[start:end])
	scan := func(as role) outline {
		s.uncut(body)
		s.scanner = scanner{text: s.content[:usual], cutShort: usual < end, pos: body, lineStart: start, isJSON: s.isJSON}
		s.skip()
		if !s.startsLine() {
			s.lose()
		}
		return s.block(-1, false, as)
	}
	s.inherited = outline{}
	root := scan(asDocument)
	itemKind, isList := bytes.CutSuffix(root.kind, []byte("List"))
	switch {
	case s.lost || !s.atEnd():
		for i := len(s.cuts) - 1; i >= 0 && s.cuts[i].start >= body; i-- {
			s.cuts[i].doubtful = true
		}
	case root.unclear, !root.isMapping && !root.isSequence, root.mayHaveKinds && !root.hasKinds, hasVariable(root):
		s.uncut(body)
	case root.hasKinds, isList && root.listsItems:
		s.inherited = outline{apiVersion: root.apiVersion, kind: itemKind}
		scan(asList)
	default:
		if whole, dull := s.judge(root, body); dull {
			s.uncut(body)
			// The marker stays unless a cut precedes it, as a directive above needs it.
			whole.start, whole.end = body, end
			if len(s.cuts) > 0 && s.cuts[len(s.cuts)-1].end == start {
				whole.start = start
			}
			s.cutOut(whole)
		}
	}
}

func hasVariable(document outline) bool {
	return bytes.IndexByte(document.apiVersion, '$') >= 0 || bytes.IndexByte(document.kind, '$') >= 0
}

// judge returns the cut for a document that is only to be counted. Of any other it keeps the cuts
// within, unless it may be ours.
func (s *skimmer) judge(document outline, start int) (cut, bool) {
	if len(document.apiVersion) == 0 {
		document.apiVersion = s.inherited.apiVersion
	}
	if len(document.kind) == 0 {
		document.kind = s.inherited.kind
	}
	found, known := s.verdicts[documentType{string(document.apiVersion), string(document.kind), document.has[specKey], document.telltale}]
	if !known {
		of := documentType{string(document.apiVersion), string(document.kind), document.has[specKey], document.telltale}
		found = s.verdictOn(of)
		s.verdicts[of] = found
	}
	if !found.foreign || document.unclear || hasVariable(document) || document.has[itemsKey] && bytes.HasSuffix(document.kind, []byte("List")) {
		s.uncut(start)
		return cut{}, false
	}
	return cut{documents: 1, unread: found.unread}, !document.needed
}

// verdictOn decodes a stand-in, so that there is one rule for what is ours.
func (s *skimmer) verdictOn(of documentType) verdict {
	root, spec := &policy.Node{Type: policy.Object}, &policy.Node{Type: policy.Object, Key: "spec"}
	if of.hasSpec {
		root.Children = []*policy.Node{spec}
	}
	if of.telltale {
		for _, name := range s.telltales {
			spec.Children = append(spec.Children, &policy.Node{Type: policy.Null, Key: string(name)})
		}
	}
	return s.reader.verdictOn(root, of.apiVersion, of.kind)
}

// verdictOn says whether decoding would only count a document, with at most a note under Unread.
func (r *Reader) verdictOn(root *policy.Node, apiVersion, kind string) verdict {
	var set Set
	r.Substituting(nil).decodeDocument(&set, root, apiVersion, kind)
	found := verdict{foreign: set.PassedOver == 1 && set.Read()+len(set.Problems)+len(set.OptIn)+len(set.Autoscalers) == 0}
	if len(set.Unread) > 0 {
		found.unread = set.Unread[0].Message
	}
	return found
}

// cutOut adds a cut in place of those within it, and joins it to one that it follows.
func (s *skimmer) cutOut(next cut) {
	s.uncut(next.start)
	if len(s.cuts) == 0 || s.cuts[len(s.cuts)-1].end != next.start {
		s.cuts = append(s.cuts, next)
		return
	}
	last := &s.cuts[len(s.cuts)-1]
	last.end, last.documents = next.end, last.documents+next.documents
	if last.unread == "" {
		last.unread = next.unread
	}
}

// uncut takes back the cuts from an offset on.
func (s *skimmer) uncut(from int) {
	for len(s.cuts) > 0 && s.cuts[len(s.cuts)-1].start >= from {
		s.cuts = s.cuts[:len(s.cuts)-1]
	}
}

func (s *skimmer) keepWhole(value *outline, start int) {
	value.needed, value.unclear = true, true
	s.uncut(start)
}

// parseSkimmed is like parseEach, but may hand over less of what is another tool's. skipped stands
// for the documents that it leaves out.
func (r *Reader) parseSkimmed(content []byte, each func(*policy.Node)) (skipped Set, fault *policy.Problem) {
	if len(content) > maxFileSize {
		return Set{}, new(expander).parseEach(content, each)
	}
	s := r.skim(asUTF8(content))
	sure := slices.DeleteFunc(slices.Clone(s.cuts), func(c cut) bool { return c.doubtful })
	doubted := 0
	for _, c := range s.cuts {
		if c.doubtful {
			doubted += c.end - c.start
		}
	}
	// The likeliest reason to be lost is a fault, which shows without the valid entries above it.
	if doubted >= r.skimFrom {
		if problem := new(expander).parseStream(s.without(s.cuts), s.content, discard); problem != nil {
			return Set{}, problem
		}
	}
	for _, c := range sure {
		skipped.PassedOver += c.documents
		if c.unread != "" {
			skipped.noteUnread("", c.unread)
		}
	}
	return skipped, new(expander).parseStream(s.without(sure), s.content, each)
}

// without returns the file with blank space for some cuts, so that the rest keeps its lines and columns.
func (s *skimmer) without(cuts []cut) io.Reader {
	var parts []io.Reader
	keep := func(text []byte) {
		if s.isJSON() {
			text = respellEscapes(text)
		}
		parts = append(parts, bytes.NewReader(text))
	}
	done := 0
	for _, c := range cuts {
		keep(s.content[done:c.start])
		text := s.content[c.start:c.end]
		lines, lastLine := bytes.Count(text, []byte("\n")), text[bytes.LastIndexByte(text, '\n')+1:]
		if c.inBlock && lines > 0 {
			keep([]byte("#")) // or a block scalar above would take in the blank lines
		}
		parts = append(parts, io.LimitReader(endless('\n'), int64(lines)), io.LimitReader(endless(' '), int64(utf8.RuneCount(lastLine))))
		done = c.end
	}
	keep(s.content[done:])
	return io.MultiReader(parts...)
}

// endless reads as one byte, over and over.
type endless byte

func (e endless) Read(buffer []byte) (int, error) {
	for i := range buffer {
		buffer[i] = byte(e)
	}
	return len(buffer), nil
}
