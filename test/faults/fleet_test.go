//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/syncer"
)

// Git and outside edits draw on separate ranges, and a resource repeats a value only
// after valuesPerRange others. So a write's value says where it came from.
const (
	valuesPerRange = 250
	lowestDeclared = 110 // above KEDA's default, which would read as absent
	lowestEdited   = 400
	// A surge runs more than Git ever allows, under a maximum above that.
	atRest, surging = 3, 700
	lowestSurge     = surging + 1
)

// The holds that the load brings about, by their names in the log.
const (
	paused   = "paused"
	capacity = "capacity"
	frozen   = "frozen"
	rule     = "rule"
)

// fleet is resources of many kinds on every platform, under a load of commits and
// outside edits. It keeps the history that its judge needs.
type fleet struct {
	*e2e.World
	random  *rand.Rand
	kinds   []*kind
	members []*member
	// staged holds the files of the next commit, and revision is the last one.
	staged   []string
	revision string
	// caughtUp holds the times from which the daemon must know all earlier commits.
	caughtUp []time.Time
}

// member is one resource of a fleet.
type member struct {
	*kind
	// Its name is part of no other's.
	Name, file string
	ID         policy.ID
	isBrief    bool

	declarations []declaration
	edits        []time.Time
	holds        []hold
	// unanswered counts the edits since the last declaration.
	unanswered int
}

// declaration is the value that is due from some time on, or zero for none.
type declaration struct {
	from  time.Time
	value int
}

// hold is a time in which nothing may be written. until is zero while it lasts.
type hold struct {
	reason      string
	from, until time.Time
}

// newFleet returns one whose first commit is staged.
func newFleet(t *testing.T, seed uint64) *fleet {
	t.Helper()
	w := newWorld(t, e2e.Platforms...)
	w.Unaudited = true // the judge does that check
	w.Must(w.Cluster.InstallAddOns())
	w.Kube["kubernetes"].(e2e.Map)["extra_kinds"] = []string{"scaledobject"}
	for _, h := range w.Harnesses() {
		h.Target()["prune"], h.Target()["prune_limit"] = true, 100
	}
	f := &fleet{World: w, random: rand.New(rand.NewPCG(seed, 0)), kinds: allKinds(w)}
	for _, k := range f.kinds {
		for i := range k.steady + k.brief {
			m := f.add(k, fmt.Sprintf("%s-%02d", k.kindName, i))
			m.isBrief = i >= k.steady
			f.redeclare(m)
		}
	}
	return f
}

func (f *fleet) add(k *kind, name string) *member {
	m := &member{kind: k, Name: name, file: "fleet/" + name + ".yaml", ID: k.id(name)}
	m.prepare(name)
	f.members = append(f.members, m)
	return m
}

func (f *fleet) targets() (names []string) {
	for _, h := range f.Harnesses() {
		names = append(names, h.Target()["name"].(string))
	}
	return names
}

// pick returns up to n of the members that fit, at random.
func (f *fleet) pick(n int, fits func(*member) bool) (picked []*member) {
	for _, i := range f.random.Perm(len(f.members)) {
		if len(picked) < n && fits(f.members[i]) {
			picked = append(picked, f.members[i])
		}
	}
	return picked
}

// declared returns the latest value in Git, or zero.
func (m *member) declared() int { return m.declarations[len(m.declarations)-1].value }

// nextValue returns one for Git that it has not had lately.
func (m *member) nextValue() int { return lowestDeclared + len(m.declarations)%valuesPerRange }

func (m *member) expect(value int, from time.Time) {
	m.declarations, m.unanswered = append(m.declarations, declaration{from, value}), 0
}

// redeclare stages a new value or, for a brief member that is declared, its removal.
func (f *fleet) redeclare(m *member) {
	if m.isBrief && len(m.declarations) > 0 && m.declared() != 0 {
		m.expect(0, time.Now())
		f.stage(m.file, "")
		return
	}
	m.expect(m.nextValue(), time.Now())
	f.stage(m.file, m.declare(m.Name, m.declared()))
}

// redeclareSome stages changes to some steady and some brief members.
func (f *fleet) redeclareSome(steady, brief int) {
	for _, m := range slices.Concat(f.pick(steady, func(m *member) bool { return !m.isBrief }), f.pick(brief, func(m *member) bool { return m.isBrief })) {
		f.redeclare(m)
	}
}

func (f *fleet) stage(file, content string) { f.staged = append(f.staged, file, content) }

func (f *fleet) commit() {
	f.T.Helper()
	f.revision, f.staged = f.Commit(f.staged...), nil
}

// isEditable reports whether an edit would be plain drift. More of them would be a fight.
func (m *member) isEditable() bool {
	return !m.isBrief && m.unanswered < 3 && m.heldBy() != capacity
}

// noteEdit returns the value for an edit that is about to be made.
func (m *member) noteEdit(lowest int) int {
	m.edits = append(m.edits, time.Now())
	m.unanswered++
	return lowest + len(m.edits)%valuesPerRange
}

func (m *member) drift() { m.edit(m.Name, m.noteEdit(lowestEdited)) }

// heldBy returns the reason of the hold in force, or "".
func (m *member) heldBy() string {
	if len(m.holds) == 0 || !m.holds[len(m.holds)-1].until.IsZero() {
		return ""
	}
	return m.holds[len(m.holds)-1].reason
}

func (m *member) isFree() bool { return m.heldBy() == "" }

func (m *member) beginHold(reason string) {
	m.holds = append(m.holds, hold{reason: reason, from: time.Now()})
}

func (m *member) endHold() { m.holds[len(m.holds)-1].until = time.Now() }

func (m *member) canSurge() bool { return m.setLoad != nil && m.isFree() && m.isEditable() }

// surge raises the maximum by hand, and fills it.
func (m *member) surge() {
	most := m.noteEdit(lowestSurge)
	if m.setBoth != nil {
		m.setBoth(m.Name, most, surging)
	} else {
		m.setLoad(m.Name, surging) // first, or the edit would be reverted
		m.edit(m.Name, most)
	}
	m.beginHold(capacity)
}

// subside ends a surge, and leaves its maximum.
func (m *member) subside() {
	m.endHold()
	m.setLoad(m.Name, atRest)
}

// awaitLive waits until the servers hold what is due for the members that fit.
func (f *fleet) awaitLive(fits func(*member) bool) {
	f.T.Helper()
	for _, m := range f.members {
		if fits(m) {
			f.Eventually(fmt.Sprint(m.ID, " to be ", m.declared()), func() bool { return m.read(m.Name) == m.declared() })
		}
	}
}

// converge waits until the servers hold what Git declares, and the daemon says so.
func (f *fleet) converge() {
	f.T.Helper()
	f.awaitLive(func(*member) bool { return true })
	f.AwaitSync(f.revision)
	f.caughtUp = append(f.caughtUp, time.Now())
}

// awaitFreshReads waits until the daemon has read Git and every target anew.
func (f *fleet) awaitFreshReads() {
	f.T.Helper()
	called := time.Now()
	f.Eventually("further reads", func() bool {
		status := f.Status()
		return status.Source.LastRead.After(called) && !slices.ContainsFunc(status.Targets, func(t syncer.TargetStatus) bool { return !t.LastRead.After(called) })
	})
}
