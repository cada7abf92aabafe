package policy

import (
	"context"
	"time"
)

// WriteLog is a platform's log of every write, such as the API server's audit log. Most of
// those are none of our business, so unlike a Trail's they only ever name the actor of a
// change that was seen, and get no record of their own.
type WriteLog interface {
	// Scan gives each successful call since a time that no earlier Scan gave, in about the
	// order in which they were made. It serves one caller at a time.
	Scan(ctx context.Context, since time.Time, each func(Call)) error
	// Begins returns the time before which calls may be missing from what Scan has given, as when
	// an old file was deleted. It is zero if there is no sign of that.
	Begins() time.Time
	// Reach is as a Trail's.
	Reach() (delay, history time.Duration)
	// Probe tries a read, for doctor.
	Probe(ctx context.Context) Finding
	// Close lets go of what the last Scan kept open.
	Close()
}

// Mark is what a call did to the mark of a pause. The zero Mark may have done anything.
type Mark struct {
	// Until and Reason are nil unless the call sent them.
	Until  *string `json:"until,omitempty"`
	Reason *string `json:"reason,omitempty"`
	Clears bool    `json:"clears,omitempty"`
	// Restated is set where the call sent the mark, or none, along with all else. It may
	// well have been so before.
	Restated bool `json:"restated,omitempty"`
}

// MarkOf returns the mark of a call that leaves a pause, or none if that is nil.
func MarkOf(pause *Pause) *Mark {
	if pause == nil {
		return &Mark{Clears: true}
	}
	return &Mark{Until: &pause.Until, Reason: &pause.Reason}
}

// MarkAmong returns the mark of a call that sets some tags or annotations, and removes
// those that are nil. It is nil if a pause's are not among them.
func MarkAmong(sent Spec) *Mark {
	until, sentUntil := sent[PauseUntilKey]
	reason, sentReason := sent[PauseReasonKey]
	if !sentUntil && !sentReason {
		return nil
	} else if sentUntil && until == nil {
		return &Mark{Clears: true}
	}
	mark := &Mark{}
	if sentUntil {
		mark.Until = new(Dig[string](until))
	}
	if sentReason {
		mark.Reason = new(Dig[string](reason))
	}
	return mark
}

// MarkCall returns a call that did nothing but mark a resource.
func MarkCall(ref Ref, mark *Mark) Call {
	return Call{Ref: ref, Spec: Spec{}, Partial: true, Mark: mark, OnlyMarks: true}
}

// IsKnown reports whether anything is known of what the call did to the mark.
func (m *Mark) IsKnown() bool { return m.Clears || m.Until != nil || m.Reason != nil }

// IsDeliberate reports whether the call is known to have been about the pause.
func (m *Mark) IsDeliberate() bool { return m.IsKnown() && !m.Restated }
