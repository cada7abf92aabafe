package bench

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// BenchmarkReport runs the whole command on a million records. The audit package has the
// same report beside its baseline.
func BenchmarkReport(b *testing.B) {
	w, revision := ownFleet(b, 1)
	w.Unaudited = true // the check would decode every record
	writeMillionRecords(w)
	measureReport(b, w, "file")

	daemon, _ := startTimed(w, revision)
	before := w.CPUTime(daemon.Process)
	measureReport(b, w, "socket")
	b.ReportMetric(milliseconds(w.CPUTime(daemon.Process)-before)/reportRuns, "daemon-cpu-ms")
	b.ReportMetric(peakMegabytes(w, daemon), "daemon-peak-MB")
}

// writeMillionRecords makes a log that ends now, with 7,200 repairs a day of four records each.
func writeMillionRecords(w *e2e.World) {
	const commits, repairs, pace = 5000, 50, 10 * time.Minute
	paths, err := policy.ParsePaths("maxReplicas")
	w.Must(err)
	edit, actor := []policy.Field{{Path: paths[0], From: 10, To: 50}}, &policy.Actor{Name: "kubectl-edit", Tool: true, Evidence: "managedFields"}
	now := time.Now().Add(-commits * pace)
	w.Must(os.MkdirAll(w.StateDir, 0o750))
	store, err := audit.Open(filepath.Join(w.StateDir, "audit.db"), audit.Options{Now: func() time.Time { return now }})
	w.Must(err)
	for commit := range commits {
		now = now.Add(pace)
		w.Must(store.Update(func(tx *audit.Tx) {
			const revision = "9f2c41d07be35a6c88e1f0b2d4a79c3e5f601b8d"
			for i := range repairs {
				id := policy.ID("prod/hpa/shop/" + name((commit*repairs+i)%1000))
				drift := tx.Append(audit.Record{Event: audit.Drift, ID: id, Revision: revision, Fields: edit, Actor: actor})
				write := tx.Append(audit.Record{Event: audit.Write, ID: id, Revision: revision, Action: policy.Update, Cause: audit.CauseDrift, Fields: policy.Reversed(edit)})
				tx.Append(audit.Record{Event: audit.LateOutcome, ID: id, Of: write, Outcome: audit.Applied})
				tx.Append(audit.Record{Event: audit.DriftEnd, ID: id, Of: drift, Reason: audit.Reverted})
			}
		}))
	}
	w.Must(store.Close())
}

const reportRuns = 7

func measureReport(b *testing.B, w *e2e.World, label string) {
	b.Helper()
	var wall, cpu []time.Duration
	var peak float64
	for range reportRuns {
		cmd := w.Command("audit", "report", "--since", "1d")
		cmd.Stderr = os.Stderr
		out, err := cmd.StdoutPipe()
		w.Must(err)
		wall = append(wall, timed(func() {
			w.Must(cmd.Start())
			// The report is whole before its first byte, and too long for the pipe, so the process waits.
			_, err := io.CopyN(io.Discard, out, 1)
			w.Must(err)
			peak = max(peak, peakMegabytes(w, &e2e.Daemon{Process: cmd.Process}))
			_, err = io.Copy(io.Discard, out)
			w.Must(err)
			w.Must(cmd.Wait())
		}))
		cpu = append(cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	b.ReportMetric(milliseconds(median(wall)), label+"-ms")
	b.ReportMetric(milliseconds(median(cpu)), label+"-cpu-ms")
	b.ReportMetric(peak, label+"-peak-MB")
}
