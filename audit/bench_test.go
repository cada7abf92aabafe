package audit

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	benchRecords   = 1_000_000
	benchResources = 1000
	// benchPace is the time between drifts, of four records each: 28,800 records a day.
	benchPace = 12 * time.Second
)

func benchID(n int) policy.ID {
	return policy.ID(fmt.Sprintf("prod/hpa/team-%d/service-%d", n%50, n%benchResources))
}

func appendRepair(tx *Tx, id policy.ID) {
	const revision = "9f2c41d07be35a6c88e1f0b2d4a79c3e5f601b8d"
	edit := edits[1].Fields
	drift := tx.Append(Record{Event: Drift, ID: id, Revision: revision, Fields: edit, Actor: oncall})
	write := tx.Append(Record{Event: Write, ID: id, Revision: revision, Action: policy.Update, Cause: CauseDrift, Fields: policy.Reversed(edit)})
	tx.Append(Record{Event: LateOutcome, ID: id, Of: write, Outcome: Applied})
	tx.Append(Record{Event: DriftEnd, ID: id, Of: drift, Reason: Reverted})
}

func BenchmarkMillionRecords(b *testing.B) {
	l, now := newLog(b), epoch
	for n := 0; n < benchRecords/4; {
		must(b, l.Update(func(tx *Tx) {
			for end := n + 5000; n < end; n++ {
				now = now.Add(benchPace)
				tx.now = now
				appendRepair(tx, benchID(n))
			}
		}))
	}
	l.set(now)
	info, err := os.Stat(l.path)
	must(b, err)

	b.Run("VerifiedRecords", func(b *testing.B) {
		for b.Loop() {
			must(b, l.VerifiedRecords(b.Context(), func(Record) {}))
		}
	})
	query := func(q Query) func(*testing.B) {
		return func(b *testing.B) {
			var records int
			for b.Loop() {
				records = 0
				must(b, l.Records(b.Context(), q, func(Record) error { records++; return nil }))
			}
			b.ReportMetric(float64(records), "records")
		}
	}
	b.Run("AllRecords", query(Query{}))
	b.Run("OneResource", query(Query{IDs: policy.Filter{benchID(7)}}))
	b.Run("LastHour", query(Query{Since: now.Add(-time.Hour)}))
	b.Run("Export", func(b *testing.B) {
		defer reportPeakHeap(b)()
		for b.Loop() {
			w, err := NewLogWriter(io.Discard, "json", false)
			must(b, err)
			must(b, l.Records(b.Context(), Query{}, w.Write))
			must(b, w.Close())
		}
		b.ReportMetric(float64(info.Size())/1e6, "file-MB")
	})
	report := func(q Query, read func(Query) (*Report, error)) func(*testing.B) {
		return func(b *testing.B) {
			defer reportPeakHeap(b)()
			defer reportCPU(b)()
			b.ReportAllocs()
			for b.Loop() {
				r, err := read(q)
				must(b, err)
				b.ReportMetric(float64(r.Totals.Drifts), "drifts")
			}
		}
	}
	skimming := func(q Query) (*Report, error) { return l.Report(b.Context(), q) }
	lastDay := Query{Since: now.AddDate(0, 0, -1)}
	b.Run("ReportOfLastDay", report(lastDay, skimming))
	b.Run("ReportOfLastDayBaseline", report(lastDay, l.reportOfAll))
	b.Run("ReportOfEarlyDay", report(Query{Since: epoch.AddDate(0, 0, 1), Until: epoch.AddDate(0, 0, 2)}, skimming))
	b.Run("ReportOfOneResource", report(Query{IDs: policy.Filter{benchID(7)}}, skimming))
	b.Run("Verify", func(b *testing.B) {
		for b.Loop() {
			l.requireSound()
		}
	})
	b.Run("ReportOfDayWithOutage", func(b *testing.B) {
		l.add(now, Record{Event: Gap, Reason: GapDaemon, Since: now.Add(-time.Minute), Until: now})
		must(b, l.Update(func(tx *Tx) {
			for n := range benchResources {
				appendRepair(tx, benchID(n))
			}
		}))
		report(lastDay, skimming)(b)
	})
	b.Run("Write", func(b *testing.B) { measureWrites(b, l) })
	b.Run("WriteBesideStalledReader", beside(l, func(stall func()) error {
		return l.Records(b.Context(), Query{Limit: 2 * pageSize}, func(Record) error { stall(); return nil })
	}))
	b.Run("WriteBesideStalledBackup", beside(l, func(stall func()) error { return l.Backup(interrupted{io.Discard, stall}) }))
}

// beside measures writes while a reader is stuck in stall.
func beside(l *testLog, read func(stall func()) error) func(*testing.B) {
	return func(b *testing.B) {
		stalled, release, done := make(chan struct{}), make(chan struct{}), make(chan error)
		go func() { done <- read(sync.OnceFunc(func() { close(stalled); <-release })) }()
		<-stalled
		measureWrites(b, l)
		close(release)
		must(b, <-done)
	}
}

func measureWrites(b *testing.B, l *testLog) {
	var took []time.Duration
	for b.Loop() {
		start := time.Now()
		must(b, l.Update(func(tx *Tx) { appendRepair(tx, benchID(len(took))) }))
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}

// reportPeakHeap samples the heap until the function that it returns is called.
func reportPeakHeap(b *testing.B) func() {
	runtime.GC()
	runtime.GC() // pooled pages outlive one collection
	stop, result := make(chan struct{}), make(chan uint64)
	go func() {
		var peak uint64
		var stats runtime.MemStats
		for tick := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-tick:
				runtime.ReadMemStats(&stats)
				peak = max(peak, stats.HeapInuse)
			case <-stop:
				result <- peak
				return
			}
		}
	}()
	return func() { close(stop); b.ReportMetric(float64(<-result)/1e6, "peak-heap-MB") }
}

// reportCPU reports the process's time on the processors, up to when its result is called.
func reportCPU(b *testing.B) func() {
	used := func() time.Duration {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := used()
	return func() { b.ReportMetric((used()-before).Seconds()*1000/float64(b.N), "cpu-ms/op") }
}
