//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// write is "web=10" or "web deleted". One that does anything else is spelt out in
// full, and so matches nothing.
type write struct {
	what     string
	received time.Time
}

// appliedBy returns the writes that a platform's server applied.
func appliedBy(h e2e.Harness) (writes []write) {
	for _, received := range h.Received() {
		value, setsValue := received.Sets[h.ValueField()]
		switch name := received.Ref.Name; {
		case received.Outcome != audit.Applied:
		case received.Action == policy.Delete:
			writes = append(writes, write{name + " deleted", received.Time})
		case setsValue && (len(received.Sets) == 1 || received.Action == policy.Create):
			writes = append(writes, write{name + "=" + value, received.Time})
		default:
			writes = append(writes, write{received.String(), received.Time})
		}
	}
	return writes
}

// intended returns what a Write record announces, in the words of write.
func intended(record audit.Record, field string) string {
	ref, _ := record.ID.Ref() // an empty name matches nothing
	if record.Action == policy.Delete {
		return ref.Name + " deleted"
	}
	i := slices.IndexFunc(record.Fields, func(f policy.Field) bool { return f.Path.String() == field })
	if i < 0 {
		return fmt.Sprint(ref.Name, record.Fields)
	}
	return ref.Name + "=" + strconv.Itoa(int(policy.Dig[float64](record.Fields[i].To)))
}

// requireRecordsMatch pairs each write that the server applied with a record
// of the same value that is older, and not of a failure. No record of an applied
// write may be left over.
func requireRecordsMatch(w *e2e.World, h e2e.Harness, applied []write) {
	w.T.Helper()
	records := slices.DeleteFunc(w.Records(audit.Write), func(r audit.Record) bool { return r.ID.Target() != h.Target()["name"] })
	for _, write := range applied {
		find := func(outcome audit.Outcome) int {
			return slices.IndexFunc(records, func(r audit.Record) bool {
				return r.Outcome == outcome && !r.Time.After(write.received) && intended(r, h.ValueField()) == write.what
			})
		}
		i := find(audit.Applied)
		if i < 0 {
			i = find(audit.Unknown)
		}
		if i < 0 {
			w.T.Errorf("the server applied %s at %s, and no earlier record says so", write.what, write.received)
			continue
		}
		records = slices.Delete(records, i, i+1)
	}
	for _, record := range records {
		if record.Outcome == audit.Applied {
			w.T.Errorf("record %d has %s as applied, and the server has not", record.Seq, intended(record, h.ValueField()))
		}
	}
}
