package audit

import (
	"testing"
	"time"
)

func TestADriftBeginsInAGapOnlyIfNothingComparedItSince(t *testing.T) {
	for name, c := range map[string]struct {
		between  Record
		together bool
		want     float64
	}{
		"another drift":          {Record{Event: Drift, ID: web}, false, 0},
		"a repair":               {Record{Event: Write, ID: web}, false, 0},
		"an edit that is undone": {Record{Event: DriftEnd, ID: web, Of: 2, Reason: Undone}, false, 0},
		"a hold":                 {Record{Event: Hold, ID: web, Reason: "grace", Fields: fields("maxReplicas", 2.0, 1.0)}, false, 0},
		"the same comparison":    {Record{Event: DriftEnd, ID: web, Of: 2, Reason: Superseded}, true, 5},
		"an earlier write's end": {Record{Event: DriftEnd, ID: web, Of: 2, Reason: Reverted}, false, 5},
		"a call in the trail":    {Record{Event: Drift, ID: web, Reason: GapTrail}, false, 5},
		"another resource":       {Record{Event: Drift, ID: cpu}, false, 5},
	} {
		t.Run(name, func(t *testing.T) {
			l, woke := newLog(t), minute(1)
			l.add(epoch, Record{Event: Start}, Record{Event: Drift, ID: web})
			l.add(woke, Record{Event: Gap, Reason: GapDaemon, Since: woke.Add(-5 * time.Second), Until: woke})
			at := woke.Add(time.Second)
			if seq := l.add(at, c.between); c.between.Event == Write {
				l.add(at, Record{Event: LateOutcome, Of: seq, Outcome: Applied})
			}
			if !c.together {
				at = at.Add(time.Second)
			}
			l.add(at, Record{Event: Drift, ID: web})
			drifts := l.report(Query{}).Drifts
			equal(t, "the gap before the last drift", drifts[len(drifts)-1].GapSeconds, c.want)
		})
	}
}

func TestAComparisonIsFoundAcrossCopiesOfALog(t *testing.T) {
	woke := minute(1)
	second := func(n time.Duration) time.Time { return woke.Add(n * time.Second) }
	l := newLog(t)
	l.add(epoch, Record{Event: Start}, Record{Event: Drift, ID: cpu})
	l.add(woke, Record{Event: Gap, Reason: GapDaemon, Since: second(-5), Until: woke})
	l.add(second(1), Record{Event: Write, ID: web}, Record{Event: LateOutcome, ID: web, Of: 4, Outcome: Applied})
	backup, restored := l.copied(), l.copied()
	l.add(second(2), Record{Event: DriftEnd, ID: cpu, Of: 2, Reason: Undone})
	l.add(second(3), Record{Event: Drift, ID: web}, Record{Event: Drift, ID: cpu})
	restored.add(second(3), Record{Event: Drift, ID: web})

	m := merged(t, "o", l, "r", restored)
	want, err := m.report(Query{Until: minute(60)}, feedAll)
	must(t, err)
	equal(t, "beside a restored backup", mergedReport(t, m), want)

	equal(t, "trimmed", l.trim(second(2)), 5)
	drifts := mergedReport(t, merged(t, "o", l, "backup", backup)).Drifts
	equal(t, "the gaps before the drifts", linesOf(drifts, func(e Episode) float64 { return e.GapSeconds }), []float64{0, 0, 0})
}
