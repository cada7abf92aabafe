package kube

import (
	"encoding/json"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// patch is a JSON patch.
type patch []operation

type operation struct {
	Op    policy.Op       `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value,omitempty"`
}

const test policy.Op = "test"

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func (p *patch) add(op policy.Op, value any, at ...string) {
	next := operation{Op: op}
	for _, name := range at {
		next.Path += "/" + pointerEscaper.Replace(name)
	}
	if op != policy.Remove {
		next.Value = policy.As[json.RawMessage](value)
	}
	*p = append(*p, next)
}

// patchFor returns a patch of the changed leaves, which fails if the object's
// identity, owners, settings or pause are not as planned. It does not test the resource
// version, which every status update moves.
func patchFor(write policy.Write) patch {
	o := write.Live.Native.(*object)
	var p patch
	p.add(test, o.UID, "metadata", "uid")
	p.testAnnotation(o, policy.PauseUntilKey)
	p.add(test, o.OwnerReferences, "metadata", "ownerReferences") // null where there are none
	o.body.addEdits(&p, o, write)
	return p
}

func editsOf(write policy.Write) []policy.Edit {
	_, edits := resourceOf(write.Live.Ref.Kind).kind.Apply(write.Live.Spec, write.Fields)
	return edits
}

// testAnnotation relies on a test against null passing where a member is absent.
func (p *patch) testAnnotation(o *object, key string) {
	switch value, present := o.Annotations[key]; {
	case len(o.Annotations) == 0:
		p.add(test, nil, "metadata", "annotations")
	case present:
		p.add(test, value, "metadata", "annotations", key)
	default:
		p.add(test, nil, "metadata", "annotations", key)
	}
}
