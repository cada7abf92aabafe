package policy

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Dialect says how strictly a document's spelling is read.
type Dialect int

const (
	// Exact is Kubernetes' way: letter case counts, and quotes decide the type.
	Exact Dialect = iota
	// Relaxed takes field names in any case, and scalars with or without quotes.
	Relaxed
)

// Read returns the tree of the node that c points at, and reports every way in
// which it departs from the schema. Nulls and faulty values are left out.
func (s *Schema) Read(c Checker, dialect Dialect) any {
	node := c.Node()
	if node == nil || node.Type == Null || s.Type == "" && !s.untyped {
		return nil
	}
	switch {
	case s.untyped:
		return readUntyped(c)
	// YAML reads {{ x }} as a mapping whose one key is a mapping, and so has no name.
	case node.Type == Object && len(node.Children) == 1 && node.Children[0].Key == "":
		c.Fault("is a template; render it first, or exclude the file")
	case s.Type == Object && node.Type == Object:
		return s.readObject(c, dialect)
	case s.Type == List && node.Type == List:
		return s.readList(c, dialect)
	case s.Type == Object || s.Type == List || node.Type == Object || node.Type == List:
		c.Fault("must be %s, not %s", typeNames[s.Type], typeNames[node.Type])
	case !s.freeText && !s.Sensitive && c.RefusePlaceholder(PlaceholderIn(node.Text)):
	default:
		if value := s.readScalar(c, node, dialect); value != nil {
			return value
		}
	}
	c.skip()
	return nil
}

// readList leaves a nil in a faulty item's place, so that the rest keep theirs.
func (s *Schema) readList(c Checker, dialect Dialect) []any {
	items := make([]any, len(c.Node().Children))
	for i, child := range c.Node().Children {
		if child.Type == Null && s.Elem.Type != "" {
			c.Item(i).Fault("is empty; fill it in or remove its dash")
			c.Item(i).skip()
		}
		items[i] = s.Elem.Read(c.Item(i), dialect)
	}
	return items
}

var typeNames = map[Type]string{
	Text: "text", Integer: "a whole number", Number: "a number", Boolean: "true or false",
	Object: "a mapping of fields", List: "a list",
}

// UnknownField starts the message about a field that the schema does not have.
const UnknownField = "unknown field "

func (s *Schema) readObject(c Checker, dialect Dialect) Spec {
	children := c.Node().Children
	object, faulty := make(Spec, len(children)), len(c.found.unread)
	lines := make(map[string]int, len(children))
	for _, child := range children {
		member, known := Member{child.Key, s.Elem}, s.Elem != nil
		if !known {
			member, known = s.Member(child.Key, dialect == Relaxed)
		}
		if !known && s.Open && !slices.ContainsFunc(s.names(), func(name string) bool { return Resembles(child.Key, strings.ToLower(name)) }) {
			member, known = Member{child.Key, Untyped}, true
			hint := ""
			if meant := Nearest(child.Key, s.names()); meant != "" {
				hint = "; did you mean " + meant + "?"
			}
			c.into(child.Key, child).Warn("is not a field that scalesync knows, so it is taken as it stands; the server refuses a field that it lacks%s", hint)
		}
		if !known {
			name := child.Key
			if scheme, _, isURL := strings.Cut(name, "://"); isURL { // a value that lacks its field's name
				name = scheme + "://" + Masked
			}
			at := c.into(name, child)
			at.report(false, UnknownField+Show(at.Field())+Suggest(child.Key, s.names()))
			// The field that was meant is not missing as well.
			meant := Nearest(child.Key, s.names())
			if written := c.Node().Child(meant); meant != "" && (written == nil || written == child) {
				c.At(meant).skip()
			}
			continue
		}
		at := c.into(member.Name, child)
		if line, twice := lines[member.Name]; twice {
			at.Fault("is also set on line %d; keep one", line)
			continue
		}
		lines[member.Name] = child.Line
		if at.RefusePlaceholder(PlaceholderIn(child.Key)) {
			continue
		}
		if err := s.checkKey(child.Key); err != nil {
			at.Fault("%v", err)
			continue
		}
		if value := member.Read(at, dialect); value != nil {
			object[member.Name] = value
		}
	}
	// What has lost all its members to faults must not count as missing too.
	if dialect == Relaxed && len(object) == 0 && len(c.found.unread) > faulty && c.parent != nil {
		c.skip()
	}
	return object
}

var (
	leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]+$`)
	yesWords    = []string{"true", "yes", "on", "y"}
	noWords     = []string{"false", "no", "off", "n"}
)

func (s *Schema) readScalar(c Checker, node *Node, dialect Dialect) any {
	if node.Substituted {
		dialect = Relaxed
	}
	switch {
	case s.Parse != nil:
		if node.Type == Number && leadingZero.MatchString(node.Text) {
			return readNumber(c, node.Text, Number)
		}
		text, err := s.Parse(node.Text)
		if err != nil {
			c.Fault("cannot be %q: %v", node.Text, err)
			return nil
		}
		return text
	case s.Sensitive && node.Type != Text && !node.Substituted:
		c.Fault("must be text, and YAML reads it as %s; put it in quotes", typeNames[node.Type])
	case s.Type == Text && node.Type != Text && dialect == Exact:
		c.Fault("must be text, and Kubernetes reads %s as %s; put it in quotes", node.Text, typeNames[node.Type])
	case s.Type == Text:
		if s.Enum == nil || c.OneOf(node.Text, s.Enum...) {
			return node.Text
		}
	case s.Type == Boolean:
		word := strings.ToLower(node.Text)
		if yes := slices.Contains(yesWords, word); yes || slices.Contains(noWords, word) {
			return yes
		}
		c.Fault("must be true or false, not %q", node.Text)
	default:
		number := readNumber(c, node.Text, s.Type)
		if number == nil || node.Type == Number || dialect == Relaxed {
			return number
		}
		c.Fault("must be a number, and Kubernetes reads %q as text; remove the quotes", node.Text)
	}
	return nil
}

func readNumber(c Checker, text string, want Type) any {
	if leadingZero.MatchString(text) {
		c.Fault("is %s, which YAML tools read as octal or decimal; remove the leading zero", text)
		return nil
	}
	switch number, ok := parseNumber(text); {
	case !ok || want == Integer && number != math.Trunc(number):
		c.Fault("must be %s, not %q", typeNames[want], text)
	case want == Integer && math.Abs(number) > math.MaxInt32:
		c.Fault("is %s; the largest allowed is %d", text, math.MaxInt32)
	default:
		return number
	}
	return nil
}

func parseNumber(text string) (number float64, ok bool) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if whole, intErr := strconv.ParseInt(text, 0, 64); intErr == nil {
		number, err = float64(whole), nil
	}
	if number == 0 {
		number = 0 // never -0, which would print and key differently
	}
	return number, err == nil && !math.IsInf(number, 0) && !math.IsNaN(number)
}

// Untyped is the schema of a value that is read as it is written, whatever its form.
var Untyped = &Schema{untyped: true}

func readUntyped(c Checker) any {
	switch node := c.Node(); node.Type {
	case Object:
		object := make(Spec, len(node.Children))
		for _, child := range node.Children {
			if value := Untyped.Read(c.into(child.Key, child), Exact); value != nil {
				object[child.Key] = value
			}
		}
		return object
	case List:
		items := make([]any, len(node.Children))
		for i := range items {
			items[i] = Untyped.Read(c.Item(i), Exact)
		}
		return items
	case Text:
		return node.Text
	case Number:
		// A file mode such as 0644 is octal to Kubernetes.
		if number, ok := parseNumber(node.Text); ok {
			return number
		}
		return node.Text
	default:
		return (&Schema{Type: Boolean}).readScalar(c, node, Exact)
	}
}
