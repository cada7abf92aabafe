package policy

import (
	"crypto/sha256"
	"reflect"
	"slices"
	"time"
)

// The annotations, and on AWS the tags, that scalesync reads.
const (
	IgnoreKey      = "scalesync.io/ignore"
	ConfirmKey     = "scalesync.io/confirm"
	PauseUntilKey  = "scalesync.io/pause-until"
	PauseReasonKey = "scalesync.io/pause-reason"
)

// Declaration is what one valid document asks for.
type Declaration struct {
	Ref  Ref  `json:"ref"`
	Spec Spec `json:"spec"`
	// Ignore lists the fields that stay as they are live.
	Ignore []Path `json:"ignore,omitempty"`
	// Confirmed lists the declared values that may pass a rule or a freeze.
	Confirmed []Confirmation `json:"confirmed,omitempty"`
	// StaleConfirmed lists the annotation's other entries, which confirm nothing. It is not stored.
	StaleConfirmed []Confirmation `json:"-"`
	// Labels and Annotations are set at creation and not compared.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Spelling is the name as it is written, for the creation of a kind with AnyCase.
	Spelling string   `json:"spelling,omitempty"`
	Position Position `json:"position"`
	// Inputs lists the files that a generated document was made from.
	Inputs []string `json:"-"`
	// ResourceFile is the one of them that holds it before any patch, if that is known.
	ResourceFile string `json:"resource_file,omitempty"`
	// Unmanaged holds the rest of the document's spec, where a kind is managed in part,
	// and Secrets the values that the digests in Spec stand for. Neither is stored.
	Unmanaged Spec              `json:"-"`
	Secrets   map[string]string `json:"-"`
}

// SameAs reports whether two declarations, which may be nil, ask for the same in the same words.
func (d *Declaration) SameAs(other *Declaration) bool {
	if d == nil || other == nil || d == other {
		return d == other
	}
	return Identical(d.Spec, other.Spec) && reflect.DeepEqual(d.Ignore, other.Ignore) && reflect.DeepEqual(d.Confirmed, other.Confirmed)
}

// Ignores reports whether a field stays as it is live.
func (d *Declaration) Ignores(path Path) bool {
	return slices.ContainsFunc(d.Ignore, func(ignored Path) bool { return ignored.Contains(path) })
}

// Skipped is a document that scales something, and is of a kind that is not read by default.
type Skipped struct {
	// Name is its kind, and its namespace and name.
	Name     string
	Position Position
	// OptIn is the kind that a target must ask for to manage it, or "" if none can.
	OptIn string
	// Digest changes with its spec.
	Digest [sha256.Size]byte
}

// Commit is a commit that changed a declaration.
type Commit struct {
	ID      string    `json:"id"`
	Author  string    `json:"author"`
	Subject string    `json:"subject"`
	Time    time.Time `json:"time"`
}
