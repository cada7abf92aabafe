package policy

import (
	"slices"
	"strconv"
	"strings"
)

// Type is the type of a value, in JSON Schema's words.
type Type string

// The types of nodes and schemas. A node's number is always Number.
const (
	Null    Type = "null"
	Text    Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
	Object  Type = "object"
	List    Type = "array"
)

// Node is a value as a file holds it, before any schema has given it a meaning.
type Node struct {
	Type Type
	// Key is the node's name in its object.
	Key string
	// Text is a scalar as it was written, without quotes.
	Text     string
	Children []*Node
	// Line and Column, from 1, point at the key where there is one. They are zero
	// in a generated document.
	Line, Column int
	// Substituted is set on a scalar whose text comes from a variable. It takes its field's type.
	Substituted bool
}

// Child returns the member or the item at an index, or nil. A member in another
// letter case serves if there is none in the given one. n may be nil.
func (n *Node) Child(name string) *Node {
	if n == nil {
		return nil
	}
	i := n.indexOf(name)
	if i < 0 || i >= len(n.Children) {
		return nil
	}
	return n.Children[i]
}

// indexOf returns -1, or an index out of range, for a child that is absent.
func (n *Node) indexOf(name string) int {
	if n.Type == List {
		i, err := strconv.Atoi(name)
		if err != nil {
			return -1
		}
		return i
	}
	if i := slices.IndexFunc(n.Children, func(c *Node) bool { return c.Key == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(n.Children, func(c *Node) bool { return strings.EqualFold(c.Key, name) })
}

// Items returns a list's items or an object's members. n may be nil.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Scalar returns the text of a member, or "" if it has none.
func (n *Node) Scalar(name string) string {
	if child := n.Child(name); child != nil && child.Type != Null {
		return child.Text
	}
	return ""
}
