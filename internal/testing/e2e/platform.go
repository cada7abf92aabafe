package e2e

import (
	"testing"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
)

// Platforms lists every platform. The invariant, the conformance suite, the model
// and the fault tests find them here, so a new platform needs only its harness.
var Platforms = []*Platform{Kubernetes, AWS, GCP, Azure}

// Platform is what the tests know of a platform before its server runs.
type Platform struct {
	// Model is the program's own description of it.
	Model *policy.Platform
	// Subjects are its cases in the conformance suite, at least one for each kind.
	Subjects []Subject
	// SubjectsAt returns the same cases for a site.
	SubjectsAt func(Site) []Subject
	// Notation reads its specs without the program's help.
	Notation Notation
	// start starts its server, unless that is shared and runs, and adds it to a world.
	start func(*World) Harness
	live  onAccount
	// quicken, if set, shortens the platform's intervals for a daemon inside the test.
	// It is given every target.
	quicken func(*config.Target)
}

// Harness drives one platform in one world. What it does to a resource, it does
// from outside, as a person or another tool would.
//
// The scaler is a resource "web" with a minimum and a maximum. An item is a
// resource of which there can be many, and which holds one number.
type Harness interface {
	// Target returns the platform's target in the world's settings.
	Target() Map
	// Received returns the program's writes from the server's own record, oldest
	// first and refused ones too, without pauses, Events and probes.
	Received() []Write

	ScalerID() policy.ID
	DeclareBounds(least, most int) string
	// PutBounds creates or edits the scaler.
	PutBounds(least, most int)
	// LiveBounds returns the scaler's bounds as "2..10".
	LiveBounds() string
	// SetLoad sets how much runs under the scaler, and Load returns it.
	SetLoad(running int)
	Load() int

	// Declare returns an item's manifest.
	Declare(name string, value int) string
	// Put creates or edits an item.
	Put(name string, value int)
	// Value returns an item's live number, or zero if it does not exist.
	Value(name string) int
	// ValueField returns the path of that number.
	ValueField() string

	// Tunables returns the resources that the model test plays with.
	Tunables() []Tunable
	// MarkPaused sets the pause mark that covers a resource.
	MarkPaused(id policy.ID, until string)

	// OnNextUpdate calls hook once, at a moment of the program's next update. The
	// hook may block. A world's first use of this method or ReadOutage may change
	// the server's address, so it must come before the program first runs.
	OnNextUpdate(at Moment, hook func())
	// ReadOutage returns what denies the program its reads of a kind, and what
	// allows them again. Its writes stay allowed.
	ReadOutage(kind string) (begin, end func())
}

// Moment is a point in the life of a write.
type Moment int

// The moments. All come after the intent.
const (
	// BeforeRequest is before the platform's last check for other edits.
	BeforeRequest Moment = iota
	// InsteadOfRequest is the same, but the write then never arrives.
	InsteadOfRequest
	// BeforeReply is once the server is bound to apply the write.
	BeforeReply
	// InsteadOfReply is the same, but the reply never comes.
	InsteadOfReply
)

// Subject is one kind, or one shape of a kind, for the conformance suite.
type Subject struct {
	Name string
	// Kind is its segment in an ID.
	Kind string
	// NeverDeleted is set where leaving Git releases the resource, even with pruning.
	NeverDeleted bool
	// NotLive, if set, says why it cannot run on a real account.
	NotLive string
	// Declare returns the manifest with one field at a value, and with or without
	// another field, which is optional.
	Declare func(value int, withOptional bool) string
	// Field and Optional are those fields' paths in a plan. A kind may have no optional field.
	Field, Optional string
	// Prepare, if set, makes what scalesync never creates.
	Prepare func(*World)
	// Edit gives the field a value from outside, and leaves the optional one unset.
	Edit func(w *World, value int)
	// Read returns the settings as the server gives them. They encode as JSON's null
	// if the resource does not exist.
	Read func(*World) any
}

// Unset is the value of a Tunable's field that is absent.
const Unset = -1

// Tunable is a resource whose fields are numbers. Its functions take and return
// one value for each field. One that is the scaler starts with its two bounds.
type Tunable struct {
	ID     policy.ID
	Fields []TunableField
	// PausedWith is the resource whose pause covers this one, which may be itself.
	PausedWith policy.ID
	Declare    func(values []int) string
	// Put creates or edits the resource.
	Put  func(values []int)
	Read func() []int
}

// TunableField is a field's path in a plan, and the values that it may take.
type TunableField struct {
	Path    string
	Choices []int
}

// OnEachPlatform runs a test once for each platform, in parallel, each in a world
// that has no other.
func OnEachPlatform(t *testing.T, test func(*testing.T, *World, Harness)) {
	t.Helper()
	t.Parallel()
	for _, platform := range Platforms {
		t.Run(platform.Model.Name, func(t *testing.T) {
			t.Parallel()
			w := On(t, platform)
			test(t, w, w.HarnessOf(platform))
		})
	}
}

// when returns text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// numberAt returns the number below nested objects, or Unset.
func numberAt(tree any, names ...string) int {
	if number, set := policy.Dig[any](tree, names...).(float64); set {
		return int(number)
	}
	return Unset
}
