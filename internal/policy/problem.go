package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Position is a place in a file. Line and Column are zero where they are unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, max(p.Column, 1))
}

// Problem is a fault in a file, or a warning about what works but is probably
// a mistake.
type Problem struct {
	Position
	Message string `json:"message"`
	Warning bool   `json:"-"`
}

func (p Problem) String() string {
	if p.File == "" {
		return p.Message
	}
	return p.Position.String() + ": " + p.Message
}

// Checker collects the problems of one document. It points at a field, which
// gives each problem its place and the start of its message.
type Checker struct {
	// node is the field, or its nearest ancestor that the document has.
	node   *Node
	absent bool
	parent *Checker
	name   string
	isItem bool
	found  *findings
}

type findings struct {
	problems []Problem
	// unread lists the fields whose values were faulty and left out of the tree.
	// They would otherwise be reported a second time, as missing.
	unread []string
}

// NewChecker points at the root of a document, which may be nil.
func NewChecker(root *Node) Checker { return Checker{node: root, found: &findings{}} }

// Problems returns what this checker and all that came from it have collected.
func (c Checker) Problems() []Problem { return c.found.problems }

// Failed reports whether any problem is a fault.
func (c Checker) Failed() bool {
	return slices.ContainsFunc(c.found.problems, func(p Problem) bool { return !p.Warning })
}

// At points at a member, through any members named before it.
func (c Checker) At(names ...string) Checker {
	for _, name := range names {
		c = c.into(name, c.node.Child(name))
	}
	return c
}

// Item points at an item of a list.
func (c Checker) Item(index int) Checker {
	item := c.At(strconv.Itoa(index))
	item.isItem = true
	return item
}

func (c Checker) into(name string, child *Node) Checker {
	inner := Checker{node: child, parent: &c, name: name, found: c.found}
	if c.absent || child == nil {
		inner.node, inner.absent = c.node, true
	}
	return inner
}

// Node returns the field as the document holds it, or nil if it is left out.
func (c Checker) Node() *Node {
	if c.absent {
		return nil
	}
	return c.node
}

// Field returns the field's name from the root, such as spec.metrics[0].type.
func (c Checker) Field() string {
	switch {
	case c.parent == nil:
		return ""
	case c.isItem:
		return c.parent.Field() + "[" + c.name + "]"
	}
	return strings.TrimPrefix(c.parent.Field()+"."+c.name, ".")
}

// Fault reports a fault. The message continues a sentence that starts with the
// field's name.
func (c Checker) Fault(format string, args ...any) {
	c.report(false, c.word(format, args))
}

// Warn reports a warning, worded as for Fault.
func (c Checker) Warn(format string, args ...any) {
	c.report(true, c.word(format, args))
}

// word writes numbers as files have them, and not as 2.147483647e+09.
func (c Checker) word(format string, args []any) string {
	shown := slices.Clone(args)
	for i, arg := range args {
		if number, ok := arg.(float64); ok {
			shown[i] = Show(number)
		}
	}
	return strings.TrimSpace(c.Field() + " " + fmt.Sprintf(format, shown...))
}

// Require reports the field as missing unless it is present.
func (c Checker) Require(present bool) bool {
	if !present {
		c.Fault("is required; add it")
	}
	return present
}

// OneOf reports a value that is missing, or not among those allowed.
func (c Checker) OneOf(value string, allowed ...string) bool {
	switch {
	case slices.Contains(allowed, value):
		return true
	case value == "":
		c.Fault("is required; set it to one of %s", strings.Join(allowed, ", "))
	default:
		c.Fault("cannot be %q%s", value, Suggest(value, allowed))
	}
	return false
}

// Between reports a number outside its range. Absent is within any range.
func (c Checker) Between(value any, low, high float64) {
	if number, set := value.(float64); set && (number < low || number > high) {
		c.Fault("is %s; it must be from %s to %s", Show(number), Show(low), Show(high))
	}
}

// AtLeast reports a number below its floor. Absent is above any floor.
func (c Checker) AtLeast(value any, low float64) {
	if number, set := value.(float64); set && number < low {
		c.Fault("is %s; it must be at least %s", Show(number), Show(low))
	}
}

// Skipped reports whether the field, or one above it, had a faulty value. That
// has been reported, and the field is absent from the tree.
func (c Checker) Skipped() bool {
	if len(c.found.unread) == 0 {
		return false
	}
	return slices.Contains(c.found.unread, c.Field()) || c.parent != nil && c.parent.Skipped()
}

func (c Checker) report(warning bool, message string) {
	if c.Skipped() {
		return
	}
	problem := Problem{Message: message, Warning: warning}
	if c.node != nil {
		problem.Line, problem.Column = c.node.Line, c.node.Column
	}
	c.found.problems = append(c.found.problems, problem)
}

// skip silences further reports on the field and all below it.
func (c Checker) skip() { c.found.unread = append(c.found.unread, c.Field()) }

// RequireIn reports each of some fields that the object which c points at lacks.
func (c Checker) RequireIn(object Spec, fields ...string) {
	for _, field := range fields {
		c.At(field).Require(object[field] != nil)
	}
}

// ExactlyOne reports the object that c points at, unless it sets exactly one of some fields.
func (c Checker) ExactlyOne(object Spec, fields ...string) {
	set := slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return object[field] == nil && !c.At(field).Skipped() })
	if len(set) == 0 {
		c.Fault("needs %s", strings.Join(fields, " or "))
	} else if len(set) > 1 {
		c.Fault("sets %s; keep one", strings.Join(set, " and "))
	}
}

// OneOfIn reports a field of object that is set to anything else.
func (c Checker) OneOfIn(object Spec, field string, allowed ...string) {
	if value, set := object[field].(string); set {
		c.At(field).OneOf(value, allowed...)
	}
}
