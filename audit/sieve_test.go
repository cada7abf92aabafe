package audit

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

var seeds = flag.Uint64("seeds", 20, "how many random logs to report on")

// The last two have characters that JSON escapes, or does not.
var randomIDs = []policy.ID{web, "prod/hpa/shop/web-2", cpu, `aws/asg/a","of":1,<b>`, "eu/hpa/shop/caffè"}

// chronicle writes a random log, with no regard for what a daemon would write next.
type chronicle struct {
	*rand.Rand
	log *testLog
	now time.Time
	// past has the records so far.
	past []Record
}

func oneOf[T any](c *chronicle, choices ...T) T { return choices[c.IntN(len(choices))] }

func (c *chronicle) span() time.Duration {
	return oneOf(c, 0, time.Millisecond, 999*time.Millisecond, time.Second, 5*time.Second, 20*time.Second, time.Hour, 30*time.Hour)
}

// write adds n records. The clock mostly creeps, sometimes leaps, and is sometimes set back.
func (c *chronicle) write(n int) {
	must(c.log.t, c.log.Update(func(tx *Tx) {
		for range n {
			switch roll := c.IntN(100); {
			case roll < 4:
				c.now = c.now.Add(-3 * c.span())
			case roll < 25:
				c.now = c.now.Add(c.span())
			case roll < 65:
				c.now = c.now.Add(400 * time.Millisecond)
			}
			tx.now = c.now
			record := c.record()
			record.Seq, record.Time = tx.Append(record), c.now
			c.past = append(c.past, record)
		}
		tx.Beat()
	}))
	c.log.set(c.now)
}

func (c *chronicle) actor() *policy.Actor {
	return oneOf(c, nil, &policy.Actor{Name: "kubectl", Tool: true}, &policy.Actor{Name: "ada", Time: c.now.Add(oneOf(c, -c.span(), c.span()))})
}

// following returns a record about an earlier one: the latest of its kind, or any.
func (c *chronicle) following(kind Event, r Record) Record {
	earlier := slices.DeleteFunc(slices.Clone(c.past), func(r Record) bool { return r.Event != kind })
	if len(earlier) == 0 {
		return Record{Event: Revision, ID: "prod"}
	}
	of := oneOf(c, earlier[len(earlier)-1], oneOf(c, earlier...))
	r.Of, r.ID = of.Seq, of.ID
	return r
}

func (c *chronicle) record() Record {
	id, edit := oneOf(c, randomIDs...), fields("maxReplicas", 10.0, map[string]any{"of": 1.0, "id": "undone"})
	var never time.Time
	switch c.IntN(20) {
	case 0, 1, 2, 3:
		return Record{Event: Drift, ID: id, Fields: edit, Actor: c.actor(), Reason: oneOf(c, "", "", "", GapTrail), Since: oneOf(c, never, c.now.Add(-c.span()))}
	case 4, 5, 6:
		return c.following(Drift, Record{Event: DriftEnd, Reason: oneOf(c, Reverted, Adopted, Undone, Undone, Superseded, Released), Actor: c.actor()})
	case 7, 8:
		return Record{Event: Write, ID: id, Fields: edit, Cause: oneOf(c, CauseGit, CauseDrift, CauseWindow), Caller: oneOf(c, "", "ada")}
	case 9, 10:
		return c.following(Write, Record{Event: LateOutcome, Outcome: oneOf(c, Applied, Applied, Failed)})
	case 11:
		return c.following(oneOf(c, Drift, Change, Pause, Resume), Record{Event: LateActor, Actor: c.actor()})
	case 12:
		return Record{Event: Hold, ID: id, Reason: oneOf(c, "grace", "settling"), Fields: oneOf(c, nil, edit)}
	case 13:
		return c.following(oneOf(c, Hold, Hold, Drift), Record{Event: HoldEnd})
	case 14:
		pause := Record{Event: Pause, ID: id, Actor: c.actor(), Until: oneOf(c, never, c.now.Add(c.span()))}
		return oneOf(c, pause, c.following(Pause, Record{Event: Resume, Actor: c.actor()}))
	case 15, 16:
		return Record{
			Event: Gap, ID: oneOf[policy.ID](c, "", "prod"), Reason: oneOf(c, GapDaemon, GapTarget, GapGit),
			Since: c.now.Add(-c.span()), Until: oneOf(c, never, c.now, c.now, c.now),
		}
	case 17:
		return oneOf(c, Record{Event: Start}, Record{Event: Stop}, c.following(Gap, Record{Event: GapEnd}))
	}
	return Record{Event: oneOf(c, Revision, Rejected, Release, Change, Handover, "of-a-later-release"), ID: id, Actor: c.actor()}
}

func (c *chronicle) moment() time.Time {
	return oneOf(c, c.past...).Time.Add(oneOf(c, 0, c.span(), -c.span()))
}

func (c *chronicle) query() Query {
	since := c.moment()
	q := oneOf(c, Query{}, Query{Since: since}, Query{Until: since}, Query{Since: c.now.AddDate(0, 0, -1)},
		Query{Since: since, Until: since.AddDate(0, 0, 1)}, Query{Since: since, Until: since.Add(c.span())})
	q.IDs = oneOf(c, nil, nil, policy.Filter{oneOf(c, randomIDs...)}, policy.Filter{"prod/", "aws/asg"})
	q.Actor = oneOf(c, "", "", "", "ADA")
	return q
}

// requireSameReport tries DeepEqual first, which is far quicker than a diff.
func requireSameReport(t *testing.T, q Query, got, want *Report) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		equal(t, fmt.Sprintf("the report for %+v", q), got, want)
		t.FailNow()
	}
}

func (c *chronicle) checkReports(t *testing.T, files ...File) {
	m, err := Merge(files)
	must(t, err)
	for range 6 {
		q := c.query()
		want, err := c.log.reportOfAll(q)
		must(t, err)
		requireSameReport(t, q, c.log.report(q), want)

		want, err = m.report(q, feedAll)
		must(t, err)
		got, err := m.Report(t.Context(), q)
		must(t, err)
		requireSameReport(t, q, got, want)
		summaries, err := m.Summaries(t.Context(), q)
		must(t, err)
		equal(t, fmt.Sprintf("the summaries for %+v", q), summaries, want.Logs)
	}
}

// A failing seed replays with -run 'WholeLog/^SEED$', and -seeds if it is beyond the default.
func TestAReportIsThatOfTheWholeLog(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			c, other := &chronicle{Rand: random, log: newLog(t), now: epoch}, &chronicle{Rand: random, log: newLog(t), now: epoch}
			c.write(1 + c.IntN(120))
			other.write(1 + c.IntN(40))
			own := File{"own", c.log.Store}
			c.checkReports(t, own, File{"other", other.log.Store})

			backup := File{"backup", c.log.copied().Store}
			restored := &chronicle{Rand: random, log: c.log.copied(), now: c.now, past: slices.Clone(c.past)}
			restored.write(1 + c.IntN(60))
			c.write(1 + c.IntN(60))
			c.checkReports(t, own, File{"restored", restored.log.Store})

			c.log.trim(c.moment())
			c.write(1 + c.IntN(60))
			c.checkReports(t, own, backup)
			c.checkReports(t, backup, own, File{"restored", restored.log.Store})
		})
	}
}

func TestFormat1IsReportedAsAWhole(t *testing.T) {
	l := openLog(t, format1(t), Options{ReadOnly: true})
	for _, record := range l.records(Query{}) {
		for _, q := range []Query{{Since: record.Time}, {Until: record.Time}, {Since: record.Time, IDs: policy.Filter{web}}} {
			want, err := l.reportOfAll(q)
			must(t, err)
			requireSameReport(t, q, l.report(q), want)
		}
	}
}

func TestAReportFailsOnARecordThatItCannotPlace(t *testing.T) {
	for _, body := range []string{"", "x", `{"seq":2,"time":"2026-03-01T00:6`, `{"seq":2,"time":"2026-13-01T00:00:00Z","event":"change"}`, `{"seq":2,"time":"2026-03-01T00:00:00Z","event":"drift-end","of":}`} {
		l := newLog(t)
		l.add(epoch, Record{Event: Start}, Record{Event: Change, ID: web}, Record{Event: Stop})
		must(t, l.Update(func(tx *Tx) { tx.put(recordsBucket, seqKey(2), append(make([]byte, sha256.Size), body...)) }))
		_, err := l.Report(t.Context(), Query{Since: minute(5)})
		equal(t, body, fmt.Sprint(err), "record 2 cannot be read; run scalesync audit verify")
	}
}

func TestAReportCrossesPagesOfHeaders(t *testing.T) {
	l := newLog(t)
	l.add(epoch, Record{Event: Start})
	l.add(minute(1), slices.Repeat([]Record{{Event: Revision}}, skimSize+1)...)
	equal(t, "revisions", l.report(Query{}).Totals.Revisions, skimSize+1)
}

func TestAReportDecodesOnlyWhatBearsOnIt(t *testing.T) {
	l := newLog(t)
	l.add(epoch, Record{Event: Start}, Record{Event: Hold, ID: cpu})
	for _, at := range []time.Time{minute(1), minute(10), minute(20)} {
		l.set(at)
		must(t, l.Update(func(tx *Tx) { appendRepair(tx, web) }))
	}
	whole, err := l.whole()
	must(t, err)
	s := newSieve(newBuilder(Query{Since: minute(5), Until: minute(15)}))
	must(t, whole.skim(t.Context(), s.add))
	equal(t, "the picked records", s.finish(), []uint64{1, 2, 7, 8, 10})
}

func TestAReportBesideATrimIsThatOfTheTrimmedLog(t *testing.T) {
	l := newLog(t)
	l.add(epoch, Record{Event: Change, ID: web}, Record{Event: Drift, ID: web})
	l.add(minute(10), Record{Event: Change, ID: web})
	l.add(minute(30), Record{Event: DriftEnd, ID: web, Of: 2, Reason: Reverted})
	trimmed, q := 0, Query{Since: minute(20)}
	ctx := policy.WithProgress(t.Context(), func(line string) {
		if trimmed == 0 && strings.HasPrefix(line, "reading records") {
			trimmed = l.trim(minute(5))
		}
	})
	got, err := l.Report(ctx, q)
	must(t, err)
	equal(t, "trimmed meanwhile", trimmed, 2)
	want, err := l.reportOfAll(q)
	must(t, err)
	requireSameReport(t, q, got, want)
}

func TestEveryHeaderThatWeWriteIsParsed(t *testing.T) {
	for _, event := range Events {
		for _, record := range []Record{{}, {ID: web}, {Of: 7}, {ID: web, Of: 7, Revision: "9f2c", Reason: Undone}} {
			record.Seq, record.Time, record.Event = 9, epoch.Add(time.Millisecond), event
			body, err := json.Marshal(record)
			must(t, err)
			h := header{body: body}
			equal(t, string(body)+" is parsed", h.parse(), true)
			equal(t, string(body), []any{h.time, h.event, policy.ID(h.id), h.of}, []any{record.Time, event, record.ID, record.Of})
		}
	}
}
