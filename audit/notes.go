package audit

import (
	"fmt"
	"slices"
)

// notes say what a finished report cannot know.
func (r *Report) notes() []string {
	var nameless, doubtful, unseen, carried int
	for _, drift := range r.Drifts {
		switch {
		case drift.Actor != nil:
		case len(drift.Candidates) > 0:
			doubtful++
		default:
			nameless++
		}
		if drift.Unseen {
			unseen++
		} else if drift.Time.Before(r.Since) {
			carried++
		}
	}
	notes := []string{
		"Drift is timed from first sight. The edit itself may be earlier, by one poll or by the length of a gap.",
		"A commit's author is what the commit says, which Git does not check.",
	}
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(slices.ContainsFunc(r.Drifts, func(drift Episode) bool { return drift.Actor != nil && drift.Actor.Tool }),
		"Some Kubernetes edits name a tool, not a person. The cluster's audit log says who ran it, and kubernetes.audit_log reads that.")
	add(nameless > 0, "No evidence names the actor of %s. A name is never guessed.", plural(nameless, "drift"))
	add(doubtful > 0, "The evidence fits several actors for %s. They are listed as candidates, and none is counted.", plural(doubtful, "drift"))
	add(unseen > 0, "Only the cloud's own log shows %s made and undone between two polls, whose length is unknown.", plural(unseen, "drift"))
	add(carried > 0, "The counts include %s that began before the period, timed from first sight.", plural(carried, "drift"))
	add(r.Totals.Unknown > 0, "The outcome of %s is unknown: the platform may or may not have taken the change.", plural(r.Totals.Unknown, "write"))
	add(slices.ContainsFunc(r.Gaps, func(gap CoverageGap) bool { return gap.Reason != GapGit }),
		"A change that was made and undone within a gap may have left no record.")
	add(r.Actor != "", "Only records that name the actor are included, and all gaps. Drift without an actor may be theirs too.")
	return notes
}

// fileNotes say where the log of a finished report falls short of its period.
func (b *builder) fileNotes() (notes []string) {
	if b.trimmed > 0 {
		notes = append(notes, fmt.Sprintf("Retention has trimmed the records up to %d. Whatever began in them and is still open is missing here; scalesync status lists it.", b.trimmed))
	}
	switch known := b.coverage.knownUntil(); {
	case known.IsZero():
		notes = append(notes, "The log is empty.")
	case b.report.Until.Sub(known) > 2*Heartbeat:
		notes = append(notes, fmt.Sprintf("This file knows nothing after %s UTC. What is open is timed up to then.", showTime(known)))
	}
	return notes
}
