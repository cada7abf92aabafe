package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/syncer"
)

// Awaited says whether a commit, or a later one that contains it, is in force with the
// selection in sync.
type Awaited struct {
	Revision string `json:"revision"`
	Live     bool   `json:"live"`
	// Refused is set where only another commit can help. Outstanding then has the cause.
	Refused     bool     `json:"refused"`
	Outstanding []string `json:"outstanding"`
	// Later are the commits that are in force in its place, and may have undone it.
	Later []string `json:"later"`

	// inForce is set where every target has accepted it, in sync or not.
	inForce bool
}

// awaitedIn returns what a status says of a commit. contains reports whether a revision has it.
func awaitedIn(status Status, commit string, contains func(revision string) (bool, error)) (awaited Awaited, err error) {
	has := func(revision string) bool {
		found, failure := contains(revision)
		err = errors.Join(err, failure)
		return found
	}
	var behind, refusals, differences []string
	later := []string{}
	noteInForce := func(revision string) {
		if !strings.HasPrefix(revision, strings.ToLower(commit)) && !slices.Contains(later, revision) {
			later = append(later, revision)
		}
	}
	if len(status.Targets) == 0 && !has(status.Source.Revision) {
		behind = append(behind, "Git is at "+revisionOrNone(status.Source.Revision)+", which does not contain it")
	} else if len(status.Targets) == 0 {
		noteInForce(status.Source.Revision)
	}
	for _, t := range status.Targets {
		switch {
		case has(t.Revision) && (commit != "" || t.Rejected == nil):
			noteInForce(t.Revision)
			differences = append(differences, outstandingIn(t)...)
		case t.Rejected != nil && has(t.Rejected.Revision):
			refusals = append(refusals, fmt.Sprintf("%s refused commit %s: %s", t.Name, ShortRevision(t.Rejected.Revision), t.Rejected.Faults[0]))
		default:
			behind = append(behind, fmt.Sprintf("%s is at %s, which does not contain it", t.Name, revisionOrNone(t.Revision)))
		}
	}
	if behind != nil && status.Source.Pinned != "" {
		behind = append(behind, "source.ref is pinned to "+status.Source.Pinned)
	}
	if status.Source.Error != "" && (behind != nil || commit == "") {
		behind = append(behind, status.Source.Error)
	}
	outstanding := append(append(append([]string{}, refusals...), behind...), differences...)
	return Awaited{Revision: commit, Live: len(outstanding) == 0, Refused: refusals != nil, Outstanding: outstanding, Later: later, inForce: refusals == nil && behind == nil}, err
}

func revisionOrNone(revision string) string {
	if revision == "" {
		return "no commit"
	}
	return ShortRevision(revision)
}

func outstandingIn(t TargetStatus) (lines []string) {
	t.Rejected = nil // a later commit's fault takes nothing from this one
	lines = problemsOf(t)
	for _, r := range t.Resources {
		switch {
		case r.Held != "":
			lines = append(lines, fmt.Sprintf("%s is held (%s)", r.ID, r.Held))
		case r.State == syncer.Differs && t.Mode != "enforce":
			lines = append(lines, fmt.Sprintf("%s differs, and %s only observes", r.ID, t.Name))
		case r.State == syncer.Differs:
			lines = append(lines, fmt.Sprintf("%s is yet to be written", r.ID))
		default:
			lines = append(lines, fmt.Sprintf("%s is %s", r.ID, r.State))
		}
	}
	return lines
}
