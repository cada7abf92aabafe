// Package manifest turns files into documents with positions, and writes
// changes back to them. It knows no kind: platforms bring their own formats.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/scalesync/scalesync/internal/policy"
)

// Limits on one file, far above real use.
const (
	maxFileSize = 32 << 20
	maxDepth    = 100
	// maxAliased bounds the values that aliases and merge keys may add.
	maxAliased = 1_000_000
	// maxAliasedText bounds the bytes of those values.
	maxAliasedText = maxFileSize
)

var errTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB; split or exclude it", maxFileSize>>20)

// Parse returns the documents of a YAML or JSON file, with aliases and merge
// keys expanded and empty documents left out. The problem has no file set.
func Parse(content []byte) ([]*policy.Node, *policy.Problem) {
	return new(expander).parse(content)
}

func (e *expander) parse(content []byte) ([]*policy.Node, *policy.Problem) {
	var roots []*policy.Node
	problem := e.parseEach(content, func(root *policy.Node) { roots = append(roots, root) })
	return roots, problem
}

func discard(*policy.Node) {}

// parseEach hands over each document as soon as it is parsed.
func (e *expander) parseEach(content []byte, each func(*policy.Node)) *policy.Problem {
	if len(content) > maxFileSize {
		return &policy.Problem{Message: errTooLarge.Error()}
	}
	content = asUTF8(content)
	if json.Valid(content) {
		return e.parseStream(bytes.NewReader(respellEscapes(content)), content, each)
	}
	return e.parseStream(bytes.NewReader(content), content, each)
}

// asUTF8 converts what has the byte order mark of UTF-16.
func asUTF8(content []byte) []byte {
	if !utf8.Valid(content) { // valid text needs no copy
		content, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), content) // it refuses nothing
	}
	return content
}

// parseStream parses a stream that has the lines and columns of a file's content.
func (e *expander) parseStream(stream io.Reader, content []byte, each func(*policy.Node)) *policy.Problem {
	decoder := yaml.NewDecoder(stream)
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return syntaxProblem(err, content)
		}
		root := e.expand(document.Content[0], 0, false)
		if e.problem != nil {
			return e.problem
		}
		if root.Type != policy.Null {
			each(root)
		}
	}
}

var (
	jsonString     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	jsonOnlyEscape = regexp.MustCompile(`\\(/|u[dD][89abAB])`)
)

// respellEscapes respells the two escapes of JSON that the YAML parser lacks: \/
// and surrogate pairs. Spaces after the string keep the columns as they were.
func respellEscapes(content []byte) []byte {
	if !jsonOnlyEscape.Match(content) {
		return content
	}
	return jsonString.ReplaceAllFunc(content, func(written []byte) []byte {
		var text string
		if !jsonOnlyEscape.Match(written) || json.Unmarshal(written, &text) != nil {
			return written
		}
		return fmt.Appendf(nil, "%-*q", utf8.RuneCount(written), text)
	})
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// syntaxProblem words the parser's error, with the likely cause where it shows.
func syntaxProblem(err error, content []byte) *policy.Problem {
	problem := &policy.Problem{Position: policy.Position{Line: 1, Column: 1}, Message: err.Error()}
	if parts := syntaxError.FindStringSubmatch(problem.Message); parts != nil {
		line, _ := strconv.Atoi(parts[1])
		problem.Line, problem.Message = max(line, 1), parts[2]
	}
	// The parser gives no line, and repeats the name, which may be an unquoted password.
	if parts := unknownAnchor.FindStringSubmatch(problem.Message); parts != nil {
		before, _, _ := bytes.Cut(content, []byte("*"+parts[1]))
		problem.Line = bytes.Count(before, []byte("\n")) + 1
		problem.Message = "invalid YAML: a value starts with *, and no anchor has that name; put it in quotes, or define the anchor above it"
		return problem
	}
	problem.Message = "invalid YAML: " + problem.Message
	problem.Message += likelyCause(content, problem.Line)
	return problem
}

// likelyCause looks from just above the parser's line, since that is where the
// faulty construct starts, and a harmless sign may stand earlier in the file.
func likelyCause(content []byte, near int) string {
	const above, longestSearch = 2, 1 << 20
	number, searched := 0, 0
	for line := range bytes.Lines(content) {
		number++
		if number < near-above {
			continue
		}
		searched += len(line)
		if searched > longestSearch {
			break
		}
		for _, cause := range syntaxCauses {
			if cause.sign.Match(line) {
				return fmt.Sprintf("; line %d has %s", number, cause.explanation)
			}
		}
	}
	return ""
}

var syntaxCauses = []struct {
	sign        *regexp.Regexp
	explanation string
}{
	{regexp.MustCompile(`^(<{7} |={7}\s|>{7} )`), "a merge conflict marker; resolve the conflict"},
	{regexp.MustCompile("^```"), "a Markdown fence; remove it"},
	{regexp.MustCompile(`\{\{`), "a template; render it first, or exclude the file"},
	{regexp.MustCompile(`^ *\t`), "a tab in its indentation; indent with spaces"},
	{regexp.MustCompile(`\x{FFFD}`), "bytes that are not UTF-8; save the file as UTF-8"},
	{regexp.MustCompile(`\x{A0}`), "a no-break space; replace it with a plain one"},
	{regexp.MustCompile(`:\s+\*[ /]`), "a value that starts with *; put it in quotes"},
}

// expander converts the parser's nodes within the limits on one file.
type expander struct {
	// shadowed keeps the merged members that another of the same name hides.
	shadowed bool
	// lenient goes on past every fault but a limit, as another parser might.
	lenient bool

	aliased, aliasedText int
	problem              *policy.Problem
}

func (e *expander) fail(at *yaml.Node, message string) {
	if !e.lenient {
		e.stop(at, "%s", message)
	}
}

func (e *expander) stop(at *yaml.Node, format string, args ...any) {
	if e.problem == nil {
		position := policy.Position{Line: at.Line, Column: at.Column}
		e.problem = &policy.Problem{Position: position, Message: fmt.Sprintf(format, args...)}
	}
}

func (e *expander) expand(source *yaml.Node, depth int, aliased bool) *policy.Node {
	node := &policy.Node{Type: policy.Null, Line: source.Line, Column: source.Column}
	if aliased {
		e.aliased, e.aliasedText = e.aliased+1, e.aliasedText+len(source.Value)
	}
	switch {
	case e.problem != nil:
	case depth > maxDepth:
		e.stop(source, "values are nested deeper than the limit of %d, or an anchor holds its own alias", maxDepth)
	case e.aliased > maxAliased:
		e.stop(source, "aliases expand to more than the limit of %d values", maxAliased)
	case e.aliasedText > maxAliasedText:
		e.stop(source, "aliases expand to more than the limit of %d MiB of text", maxAliasedText>>20)
	case source.Kind == yaml.AliasNode:
		return e.expand(source.Alias, depth, true)
	case source.Kind == yaml.SequenceNode:
		node.Type, node.Children = policy.List, make([]*policy.Node, len(source.Content))
		for i, item := range source.Content {
			node.Children[i] = e.expand(item, depth+1, aliased)
		}
	case source.Kind == yaml.MappingNode:
		node.Type, node.Children = policy.Object, e.members(source, depth, aliased)
	default:
		node.Type, node.Text = scalarType(source), source.Value
		if source.Tag == "!!binary" && source.Decode(&node.Text) != nil {
			e.fail(source, "the !!binary value is not base64")
		}
	}
	return node
}

// members keeps keys that are written twice, for strict decoding to report.
func (e *expander) members(mapping *yaml.Node, depth int, aliased bool) []*policy.Node {
	members := make([]*policy.Node, 0, len(mapping.Content)/2)
	var merged []*policy.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := pair[0], e.expand(pair[1], depth+1, aliased)
		if key.Tag != "!!merge" {
			value.Key, value.Line, value.Column = e.expand(key, depth+1, aliased).Text, key.Line, key.Column
			members = append(members, value)
			continue
		}
		sources := []*policy.Node{value}
		if value.Type == policy.List {
			sources = value.Children
		}
		for _, source := range sources {
			if source.Type != policy.Object {
				e.fail(key, "a merge key takes a mapping or a list of mappings")
			}
			merged = append(merged, source.Children...)
		}
	}
	if len(merged) == 0 || e.shadowed {
		return append(members, merged...)
	}
	taken := map[string]bool{}
	for _, member := range members {
		taken[member.Key] = true
	}
	for _, member := range merged {
		if !taken[member.Key] {
			taken[member.Key], members = true, append(members, member)
		}
	}
	return members
}

func scalarType(scalar *yaml.Node) policy.Type {
	switch strings.TrimPrefix(scalar.ShortTag(), "!!") {
	case "null":
		return policy.Null
	case "bool":
		return policy.Boolean
	case "int", "float":
		return policy.Number
	}
	return policy.Text
}
