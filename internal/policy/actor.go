package policy

import (
	"context"
	"slices"
	"time"
)

// Actor is who or what made a change, and how we know.
type Actor struct {
	Name string `json:"name"`
	// Tool is set where the name is a program's, and says nothing of who ran it.
	Tool bool `json:"tool,omitempty"`
	// Person is the identity behind a role session, where the platform gives one.
	Person   string    `json:"person,omitempty"`
	Via      string    `json:"via,omitempty"`
	Address  string    `json:"address,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Evidence string    `json:"evidence"`
}

func (a Actor) String() string {
	text := a.Name
	if a.Person != "" {
		text = a.Person + " as " + a.Name
	}
	switch {
	case a.Tool:
		return text + " (a tool)"
	case a.Via != "":
		return text + " via " + a.Via
	}
	return text
}

// Trail is a record of the calls made to a platform, such as CloudTrail.
type Trail interface {
	// Calls returns the successful calls that changed resources of our kinds
	// within a period, oldest first.
	Calls(ctx context.Context, from, to time.Time) ([]Call, error)
	// Reach returns how late a call may show up, and for how long it is kept.
	Reach() (delay, history time.Duration)
}

// Call is what one API call did to one resource.
type Call struct {
	// Actor has the call's time, which may be cut down to the second, and its unique Evidence.
	Actor Actor
	Ref   Ref
	// Spec is what was sent, or nil for a deletion. If Partial is set, the fields
	// left out kept their values, and a nil value cleared its field.
	Spec    Spec
	Partial bool
	// Opaque is set where the trail does not keep what was sent. Spec is then empty, or
	// nil for a deletion, and only the time ties the call to a change.
	Opaque bool
	// Unknown lists the fields that were sent with a value that cannot be read or
	// compared. Spec leaves them out, but they were not absent.
	Unknown   []Path
	RequestID string
	// Takes is how long after the call its effect may first show.
	Takes time.Duration
	// Self is set where the principal and the program look like our own.
	Self bool
	// Mark is nil unless the call may have set or cleared a pause, and OnlyMarks is set if it
	// did nothing else.
	Mark      *Mark
	OnlyMarks bool

	// The rest is set by a WriteLog alone, whose Ref has no Name for the deletion of a collection.

	// Touched, unless nil, holds all that the call may have changed. Spec says nothing of other fields.
	Touched []Path
	// Restated is set where it seems to have sent the touched fields with the values that they had.
	Restated bool
	Creates  bool
	// LikeOurs is set where the program looks like our own, whatever the principal.
	LikeOurs bool
}

// Knows reports whether all that the call sent at and below a path is known.
func (c Call) Knows(path Path) bool {
	return !slices.ContainsFunc(c.Unknown, path.Overlaps)
}

// Sets reports whether the call gave a field a value, or cleared it.
func (c Call) Sets(path Path) bool {
	var tree any = c.Spec
	for _, step := range path {
		object, isObject := tree.(Spec)
		if !isObject || !c.Partial {
			break // a list is replaced whole
		}
		var sent bool
		tree, sent = object[step.Name]
		if !sent {
			return false
		}
	}
	return true
}

// Touches reports whether a WriteLog's call may have changed a field.
func (c Call) Touches(path Path) bool {
	return !c.OnlyMarks && (c.Touched == nil || slices.ContainsFunc(c.Touched, path.Overlaps))
}
