package rewind

import (
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// gap is a time in which changes could not be seen or recorded.
type gap struct {
	doubt
	seq uint64
	// target is "" for all of them.
	target string
}

// watch is when a daemon was looking.
type watch struct {
	// first is the first record's time, last the latest of any, and previous the last record's.
	first, last, previous time.Time
	trimmed               bool
	// began is the first daemon's start, and ended the last one's last sign of life.
	began, ended time.Time
	stopped      bool
	// starts divide the log into runs, in each of which the settings are the same.
	starts []time.Time
	gaps   []gap
	// stalls only delay what the daemon sees. Unlike a gap, they lose no change that lasts.
	stalls []audit.Stall
}

var gapCauses = map[string]string{
	audit.GapDaemon: "No daemon was watching",
	audit.GapTarget: "The target could not be read",
	audit.GapAudit:  "The audit log could not be written",
}

func (w *watch) add(r audit.Record) {
	if w.first.IsZero() {
		w.first, w.trimmed = r.Time, r.Seq > 1
	}
	if r.Time.Before(w.previous) {
		w.addGap(r, period{r.Time, w.last}, "The host's clock was set back, so the order of changes is unclear")
	}
	w.last, w.previous = policy.Latest(w.last, r.Time), r.Time
	switch cause := gapCauses[r.Reason]; {
	case r.Event == audit.Start:
		w.starts, w.ended, w.stopped = append(w.starts, r.Time), r.Time, false
		w.noteStart(r.Time)
	case r.Event == audit.Stop:
		w.ended, w.stopped = r.Time, true
		if !r.Since.IsZero() {
			w.addGap(r, period{r.Since, r.Time}, "The daemon was stopping")
		}
	case r.Event == audit.Checkpoint && !r.Since.IsZero():
		w.noteStart(r.Since)
	case r.Event == audit.Gap && cause != "" && !r.Since.IsZero():
		w.addGap(r, period{r.Since, r.Until}, cause)
	case r.Event == audit.Gap && cause != "": // it had never been read
		w.addGap(r, period{w.runStart(), r.Until}, cause)
	case r.Event == audit.GapEnd && cause != "":
		if i := slices.IndexFunc(w.gaps, func(g gap) bool { return g.seq == r.Of }); i >= 0 {
			w.gaps[i].until = r.Time
		} else {
			w.addGap(r, period{w.first, r.Time}, cause)
		}
	case isRestore(r):
		w.addGap(r, period{w.runStart(), r.Time}, "The daemon had started from a backup, and was waiting for Git")
	}
}

// isRestore reports whether a record is the first revision since a backup was restored.
func isRestore(r audit.Record) bool { return r.Event == audit.Revision && r.Message != "" }

func (w *watch) noteStart(at time.Time) {
	if w.began.IsZero() || at.Before(w.began) {
		w.began = at
	}
}

func (w *watch) addGap(r audit.Record, p period, cause string) {
	w.gaps = append(w.gaps, gap{doubt{p, cause}, r.Seq, r.ID.Target()})
}

func (w *watch) runStart() time.Time {
	if len(w.starts) == 0 {
		return w.first
	}
	return w.starts[len(w.starts)-1]
}

func (w *watch) runAt(at time.Time) (run int) {
	for run < len(w.starts) && !w.starts[run].After(at) {
		run++
	}
	return run
}

func (w *watch) finish(alive time.Time) {
	// Records long after the last beat are those of a sync.
	w.ended = policy.Latest(w.ended, alive)
	if !w.stopped && w.last.Sub(w.ended) < audit.Heartbeat {
		w.ended = policy.Latest(w.ended, w.last)
	}
}
