package main

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// listingLag is how long the lists must stay empty, as one may not show at once what was just made.
const listingLag = 2 * time.Second

// eachResource calls visit for all that is under a world's prefix, in the order of removal. It
// returns the error of each list that failed, by kind.
func eachResource(w *e2e.World, visit func(label string, remove func())) map[string]string {
	unlisted := map[string]string{}
	for _, inventory := range w.Inventories() {
		var names []string
		if listing := tryIn(w, func() { names = inventory.List(w) }); listing.Failed() {
			unlisted["any "+inventory.Kind] = "listing each " + inventory.Kind + " failed: " + listing.problem()
		}
		for _, name := range names {
			visit(inventory.Kind+" "+name, func() { inventory.Remove(w, name) })
		}
	}
	return unlisted
}

// leftIn returns a line for each resource under a world's prefix, and for each list that failed.
func leftIn(w *e2e.World) map[string]string {
	found := map[string]string{}
	maps.Copy(found, eachResource(w, func(label string, _ func()) { found[label] = "" }))
	return found
}

// sweep removes all that is under the run's prefix, and reports whether that has gone. It goes by
// the platform's lists and not by its memory, so it also serves for a run that was killed.
func (s *selfTest) sweep(w *e2e.World) (clean bool) {
	// refusals holds the latest error of each list and each removal, or "" once one was accepted.
	refusals, lastFound := map[string]string{}, time.Now()
	w.Poll(func() bool {
		started, found := time.Now(), false
		unlisted := eachResource(w, func(label string, remove func()) {
			found = true
			if before, tried := refusals[label]; !tried || before != "" {
				refusals[label] = tryIn(w, remove).problem()
				if !tried && refusals[label] != "" {
					s.say("Trying %s again: %s", label, refusals[label])
				}
			}
		})
		for label, problem := range unlisted {
			if refusals[label] == "" {
				s.say("Trying again, as %s", problem)
			}
			refusals[label] = problem
		}
		if found || len(unlisted) > 0 {
			lastFound = time.Now()
		}
		return started.Sub(lastFound) >= listingLag
	})

	remaining := leftIn(w)
	for _, label := range slices.Sorted(maps.Keys(refusals)) {
		if _, remains := remaining[label]; !remains && refusals[label] == "" {
			s.add(removed, label, "")
		}
	}
	for _, label := range slices.Sorted(maps.Keys(remaining)) {
		s.add(left, label, cmp.Or(remaining[label], refusals[label], "its removal has not finished"))
	}
	if len(remaining) > 0 {
		s.say("To try again:\n  %s", s.removeCommand(s.live.Prefix))
		return false
	}
	s.say("Nothing is left under %s.", s.live.Prefix)
	return true
}
