//go:build linux

package faults

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// intent is a write record, with what the log and the server later said of it.
type intent struct {
	audit.Record
	member *member
	// outcomes are its late facts, oldest first.
	outcomes []audit.Record
	// received are the requests that it announced, and applied counts those that took effect.
	received []e2e.Write
	applied  int
}

// closedAt returns the time of its first outcome, which a killed daemon leaves to the next.
func (i *intent) closedAt() time.Time {
	if len(i.outcomes) == 0 {
		return time.Now()
	}
	return i.outcomes[0].Time
}

// judge holds the servers' records against the fleet's history and the audit log, and
// returns the intents. The daemon must have stopped, and sent nothing since silentFrom.
func (f *fleet) judge(silentFrom time.Time) []*intent {
	f.T.Helper()
	f.Run(0, "audit", "verify")
	f.Run(0, "diff")
	faults := f.Violations(f.Records(audit.Write))

	intents := f.readIntents()
	byRef := map[policy.Ref][]*intent{}
	for _, in := range intents {
		ref, err := in.ID.Ref()
		f.Must(err)
		byRef[ref] = append(byRef[ref], in)
	}
	for _, write := range f.Writes() {
		// A resource has one intent open at a time.
		own := byRef[write.Ref]
		next := countBefore(own, write.Time, func(in *intent) time.Time { return in.Time })
		if next == 0 {
			faults = append(faults, fmt.Sprint("no intent came before ", write))
			continue
		}
		in := own[next-1]
		in.received = append(in.received, write)
		if write.Outcome == audit.Applied {
			in.applied++
		}
		if write.Time.After(silentFrom) {
			faults = append(faults, fmt.Sprint("everything had converged before ", write))
		}
		if fault := cmp.Or(in.member.judgeHolds(write), in.member.judgeValue(write, f.caughtUpBy(in.Time))); fault != "" {
			faults = append(faults, fmt.Sprintf("%s: %s, of record %d", fault, write, in.Seq))
		}
	}
	for _, in := range intents {
		if fault := in.judgeOutcome(f.caughtUpBy(in.Time)); fault != "" {
			faults = append(faults, fmt.Sprintf("record %d, %s %s %v at %s, %s. Its outcomes: %s. Received: %v",
				in.Seq, in.Action, in.ID, in.Fields, in.Time.Format(time.RFC3339Nano), fault, in.describeOutcomes(), in.received))
		}
	}

	const shown = 20
	if len(faults) > 0 {
		f.T.Errorf("%d faults, beginning with:\n%s", len(faults), strings.Join(faults[:min(len(faults), shown)], "\n"))
	}
	return intents
}

// countBefore returns how many of some items, which are in order of time, are not after a moment.
func countBefore[T any](items []T, moment time.Time, timeOf func(T) time.Time) int {
	n, _ := slices.BinarySearchFunc(items, moment, func(item T, moment time.Time) int { return cmp.Or(timeOf(item).Compare(moment), -1) })
	return n
}

// caughtUpBy returns the last time, up to a moment, at which the daemon had to know all of Git.
func (f *fleet) caughtUpBy(moment time.Time) time.Time {
	if n := countBefore(f.caughtUp, moment, func(at time.Time) time.Time { return at }); n > 0 {
		return f.caughtUp[n-1]
	}
	return time.Time{}
}

// readIntents goes to the file, since a query does not say when an outcome was recorded.
func (f *fleet) readIntents() (intents []*intent) {
	f.T.Helper()
	db, err := bbolt.Open(filepath.Join(f.StateDir, "audit.db"), 0, &bbolt.Options{ReadOnly: true, Timeout: time.Minute})
	f.Must(err)
	defer func() { f.Must(db.Close()) }()
	bySeq := map[uint64]*intent{}
	take := func(_, stored []byte) error {
		var record audit.Record
		if err := json.Unmarshal(stored[sha256.Size:], &record); err != nil {
			return err
		}
		switch record.Event {
		case audit.Write:
			i := slices.IndexFunc(f.members, func(m *member) bool { return m.ID == record.ID })
			if i < 0 {
				return fmt.Errorf("record %d writes to %s, which Git never declared", record.Seq, record.ID)
			}
			bySeq[record.Seq] = &intent{Record: record, member: f.members[i]}
			intents = append(intents, bySeq[record.Seq])
		case audit.LateOutcome:
			in := bySeq[record.Of]
			in.outcomes, in.Outcome = append(in.outcomes, record), record.Outcome
		}
		return nil
	}
	f.Must(db.View(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("records")).ForEach(take) }))
	return intents
}

func (m *member) judgeHolds(write e2e.Write) (fault string) {
	for _, h := range m.holds {
		if write.Time.After(h.from) && write.Time.Before(h.until) {
			return fmt.Sprintf("it was held (%s) from %s", h.reason, h.from.Format(time.RFC3339Nano))
		}
	}
	return ""
}

// judgeValue requires that a write asks for what was due at some time since the daemon caught up.
func (m *member) judgeValue(write e2e.Write, caughtUp time.Time) (fault string) {
	from := func(d declaration) time.Time { return d.from }
	var due []int
	for _, d := range m.declarations[max(countBefore(m.declarations, caughtUp, from)-1, 0):countBefore(m.declarations, write.Time, from)] {
		due = append(due, d.value)
	}
	value := integer(cmp.Or(write.Sets[m.field], write.Whole[m.field]))
	switch {
	case write.Action == policy.Delete && !slices.Contains(due, 0):
		return "it was declared"
	case write.Action == policy.Delete, write.Sets == nil && write.Outcome != audit.Applied:
		return ""
	case value == 0 || !slices.Contains(due, value):
		return fmt.Sprint("Git declared ", due)
	}
	manifest := strings.ToLower(m.declare(m.Name, value))
	for path, set := range write.Sets {
		if path != m.field && (write.Action != policy.Create || !strings.Contains(manifest, strings.ToLower(strings.Trim(set, `"`)))) {
			return "Git did not ask for " + path
		}
	}
	return ""
}

func (i *intent) judgeOutcome(caughtUp time.Time) (fault string) {
	switch {
	case len(i.outcomes) == 0:
		return "was never closed"
	case i.applied > 1:
		return "was applied more than once"
	case i.Outcome == audit.Applied && i.applied == 0:
		return "was not applied by the server"
	case i.Outcome == audit.Failed && i.applied > 0:
		return "was applied by the server"
	case i.Outcome != audit.Unknown:
		return ""
	}
	// Only an edit that the daemon had not seen can hide what became of a write.
	last := i.outcomes[len(i.outcomes)-1]
	isEdited := slices.ContainsFunc(i.member.edits, func(at time.Time) bool { return at.After(caughtUp) && at.Before(last.Time) })
	if !isEdited || !strings.Contains(last.Message, "cannot be judged") {
		return "is still unknown"
	}
	return ""
}

func (i *intent) describeOutcomes() string {
	var parts []string
	for _, outcome := range i.outcomes {
		parts = append(parts, fmt.Sprintf("%s at %s (%s)", outcome.Outcome, outcome.Time.Format(time.RFC3339Nano), outcome.Message))
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}
