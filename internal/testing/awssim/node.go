package awssim

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aws/smithy-go/encoding/cbor"
)

// node is a call's parameters before they are checked, in any protocol: a form
// split at the dots of its keys, or a document laid out as its form would be.
type node struct {
	kind   kind
	values []string
	below  map[string]*node
}

// kind is the type that a value had on the wire.
type kind int

const (
	untyped kind = iota // from a form, a path or a query string
	textKind
	numberKind
	boolKind
	listKind
	objectKind
	otherKind // no shape takes it
)

func (n *node) is(k kind) bool { return n.kind == untyped || n.kind == k }

// kindOf is the kind that a decoded scalar has in a document.
func kindOf(value any) kind {
	switch value.(type) {
	case int, float64, time.Time:
		return numberKind
	case bool:
		return boolKind
	default:
		return textKind
	}
}

func leaf(k kind, value string) *node { return &node{kind: k, values: []string{value}} }

func formNode(form url.Values) *node {
	root := &node{below: map[string]*node{}}
	for key, values := range form {
		n := root
		for part := range strings.SplitSeq(key, ".") {
			if n.below[part] == nil {
				n.below[part] = &node{below: map[string]*node{}}
			}
			n = n.below[part]
		}
		n.values = values
	}
	return root
}

// documentNode takes decoded JSON or CBOR. It is nil for a null.
func documentNode(value any) *node {
	switch v := value.(type) {
	case nil, *cbor.Nil, *cbor.Undefined:
		return nil
	case map[string]any:
		return objectNode(v)
	case cbor.Map:
		return objectNode(v)
	case []any:
		return listNode(v)
	case cbor.List:
		return listNode(v)
	case string:
		return leaf(textKind, v)
	case cbor.String:
		return leaf(textKind, string(v))
	case bool:
		return leaf(boolKind, strconv.FormatBool(v))
	case cbor.Bool:
		return leaf(boolKind, strconv.FormatBool(bool(v)))
	case json.Number:
		return leaf(numberKind, v.String())
	case cbor.Uint:
		return leaf(numberKind, strconv.FormatUint(uint64(v), 10))
	case cbor.NegInt:
		return leaf(numberKind, "-"+strconv.FormatUint(uint64(v), 10))
	case cbor.Float32:
		return documentNode(cbor.Float64(v))
	case cbor.Float64:
		// The exponent keeps a whole float from passing for an integer.
		return leaf(numberKind, strconv.FormatFloat(float64(v), 'e', -1, 64))
	default:
		return leaf(otherKind, "")
	}
}

// objectNode takes a null member for an absent one.
func objectNode[V any](members map[string]V) *node {
	n := &node{kind: objectKind, below: map[string]*node{}}
	for name, member := range members {
		if child := documentNode(member); child != nil {
			n.below[name] = child
		}
	}
	return n
}

func listNode[V any](items []V) *node {
	if len(items) == 0 {
		return leaf(listKind, "")
	}
	members := &node{below: map[string]*node{}}
	for i, item := range items {
		child := documentNode(item)
		if child == nil {
			child = leaf(otherKind, "null")
		}
		members.below[strconv.Itoa(i+1)] = child
	}
	return &node{kind: listKind, below: map[string]*node{"member": members}}
}

// addTo spells what is below the node as a form.
func (n *node) addTo(form url.Values, prefix string) {
	for name, child := range n.below {
		if child.values != nil {
			form[prefix+name] = child.values
		}
		child.addTo(form, prefix+name+".")
	}
}
