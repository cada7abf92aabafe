package manifest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"go.yaml.in/yaml/v3"

	"github.com/scalesync/scalesync/internal/policy"
)

// Variables are the values for ${NAME} and ${NAME:=default}, as in Flux. With nil, nothing is
// substituted; with none, the defaults are.
type Variables map[string]string

// VariableUse is a variable in a file, or in what a kustomization renders.
type VariableUse struct{ Name, File string }

// VariableName matches the names that Flux allows.
var VariableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// Fingerprint tells two sets of variables apart without showing their values. It is "" for nil.
func (v Variables) Fingerprint() string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", map[string]string(v))))
}

// Substituting returns a reader that fills in variables in the documents of its kinds, after
// any render. It shares r's cache.
func (r *Reader) Substituting(variables Variables) *Reader {
	substituting := *r
	substituting.variables, substituting.fingerprint = variables, variables.Fingerprint()
	return &substituting
}

// optOutKey, as a label or an annotation, has Flux leave a resource as it is.
const optOutKey = "kustomize.toolkit.fluxcd.io/substitute"

// fill substitutes in some nodes of a document, and below them. It leaves what it cannot fill,
// and notes in the set which variables it met.
func (v Variables) fill(set *Set, root *policy.Node, nodes ...*policy.Node) (problems []policy.Problem) {
	if v == nil {
		return nil
	}
	if metadata := root.Child("metadata"); metadata.Child("labels").Scalar(optOutKey) == "disabled" || metadata.Child("annotations").Scalar(optOutKey) == "disabled" {
		return nil
	}
	var walk func(node *policy.Node)
	walk = func(node *policy.Node) {
		key, keyErr := v.expand(set, node.Key)
		text, textErr := v.expand(set, node.Text)
		switch err := errors.Join(keyErr, textErr); {
		case err != nil:
			problems = append(problems, policy.Problem{Position: policy.Position{Line: node.Line, Column: node.Column}, Message: err.Error()})
		case text != node.Text:
			node.Key = key
			setSubstituted(node, text)
		default:
			node.Key = key
		}
		for _, child := range node.Children {
			walk(child)
		}
	}
	for _, node := range slices.DeleteFunc(nodes, func(node *policy.Node) bool { return node == nil }) {
		walk(node)
	}
	return problems
}

var (
	// The library reads these forms of the shell as defaults, so ${MAX:?must be set} would be a value.
	unsupportedForm = regexp.MustCompile(`\$\{\w+:[?+]`)
	// Each level of nesting can multiply the length of the result.
	deepNesting = regexp.MustCompile(`(\$\{[^}]*){4}`)
)

// maxPlaceholders bounds the work on one value.
const maxPlaceholders = 100

// expand returns the text itself with any error. No error repeats it, as it may be a secret.
func (v Variables) expand(set *Set, text string) (string, error) {
	switch {
	case !strings.Contains(text, "$"):
		return text, nil
	case unsupportedForm.MatchString(text):
		return text, fmt.Errorf("%s…} is not a form that Flux supports; write ${NAME} or ${NAME:=default}", unsupportedForm.FindString(text))
	case deepNesting.MatchString(text) || strings.Count(text, "${") > maxPlaceholders:
		return text, fmt.Errorf("a value may have %d variables, nested 3 deep at most; simplify it", maxPlaceholders)
	}
	var expanded, unset string
	err := policy.Recover(func() (err error) {
		expanded, err = envsubst.Eval(text, func(name string) (string, bool) {
			set.Variables = append(set.Variables, VariableUse{Name: name})
			value, isSet := v[name]
			if !isSet {
				unset = name
			}
			return value, isSet
		})
		return err
	})
	switch {
	case err == nil:
		return expanded, nil
	case strings.Contains(err.Error(), "variable not set"):
		return text, fmt.Errorf("${%s} has no value and no default; set %[1]s under the target's substitute (for validate, --substitute %[1]s=VALUE), or write ${%[1]s:=DEFAULT}", unset)
	}
	return text, errors.New("a ${…} in this value cannot be read; write ${NAME} or ${NAME:=default}, or $${ for a plain ${")
}

// setSubstituted gives a scalar its new text. Flux substitutes in YAML that it has written
// itself, with only the quotes that are needed, so "${MAX}" can become a number, and
// ${QUOTE}1${QUOTE} a text.
func setSubstituted(node *policy.Node, text string) {
	unquoted := yamlText(node.Text).Style == 0
	node.Text, node.Substituted = text, true
	var document yaml.Node
	if !unquoted || yaml.Unmarshal([]byte(text), &document) != nil {
		return
	}
	node.Text = strings.TrimSpace(text)
	if node.Text == "" {
		node.Type = policy.Null
	} else if len(document.Content) > 0 && document.Content[0].Kind == yaml.ScalarNode {
		// A # in a plain text stays, where Flux would cut the value short.
		if scalar := document.Content[0]; scalar.Style != 0 || scalar.Value == node.Text {
			node.Type, node.Text = scalarType(scalar), scalar.Value
		}
	}
}
