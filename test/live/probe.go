package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// probe asks the platform itself about one behaviour. The program has no part in it.
type probe struct {
	name, claim string
	// notRun, if set, says why it cannot be tried safely.
	notRun string
	// observe makes the calls. It must not depend on an earlier probe, though they share a world.
	observe func(*e2e.World) any
	// want is the observation, in JSON, that bears the claim out. It is "" if scalesync copes
	// with either answer; the claim is then a question, and the observation true or false.
	want string
}

var probesOf = map[*e2e.Platform][]probe{e2e.Kubernetes: kubeProbes, e2e.AWS: awsProbes, e2e.GCP: gcpProbes, e2e.Azure: azureProbes}

const needsLoad = "it needs something running"

func (s *selfTest) runProbes(ctx context.Context) {
	var due []probe
	for _, p := range probesOf[s.live.Platform()] {
		if p.notRun != "" {
			s.skip(p.String(), p.notRun)
		} else if !s.selects(p.name) {
			s.skip(p.String(), reasonUnselected)
		} else {
			due = append(due, p)
		}
	}
	if len(due) == 0 {
		return
	}
	a := try(ctx, func(t testing.TB) {
		w := e2e.OnAccount(t, s.nextSite())
		w.Furnish()
		for ; len(due) > 0 && ctx.Err() == nil; due = due[1:] {
			s.runProbe(w, due[0])
		}
	})
	reason := reasonStopped
	if a.Failed() && ctx.Err() == nil {
		s.add(failed, "the probes' set-up", a.problem())
		reason = "the set-up failed"
	}
	for _, p := range due {
		s.skip(p.String(), reason)
	}
}

func (p probe) String() string { return p.name + ": " + p.claim }

func (s *selfTest) runProbe(w *e2e.World, p probe) {
	var saw []byte
	a := tryIn(w, func() {
		var err error
		saw, err = json.Marshal(p.observe(w))
		w.Must(err)
	})
	switch {
	case saw == nil && w.T.Context().Err() != nil:
		s.skip(p.String(), reasonStopped)
	case a.Failed():
		s.add(failed, p.String(), a.problem())
	case a.skipped != "":
		s.skip(p.String(), a.skipped)
	case p.want == "":
		s.add(observed, p.String()+map[string]string{"true": " Yes.", "false": " No."}[string(saw)], "")
	case string(saw) == p.want:
		s.add(confirmed, p.String(), "")
	default:
		s.add(contradicted, p.String(), fmt.Sprintf("expected %s\nfound    %s", p.want, saw))
	}
}

// awaitRead returns the first read that shows the latest write, so that a stale one contradicts nothing.
func awaitRead[T any](w *e2e.World, read func() *T, isFresh func(*T) bool) (live *T) {
	w.Eventually("a read to show the write", func() bool {
		live = read()
		return live != nil && isFresh(live)
	})
	return live
}

// awaitLog reports whether the entries that a write leaves in a log include an ID. read returns
// the ID of each entry so far. No cloud promises when they come, so a late one decides nothing.
func awaitLog(w *e2e.World, id string, read func() []string) bool {
	var ids []string
	arrived := w.Poll(func() bool {
		ids = read()
		return len(ids) > 0
	})
	if !arrived {
		w.T.Skipf("the log did not show the write within PATIENCE")
	}
	return slices.Contains(ids, id)
}
