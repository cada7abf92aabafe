//go:build linux

package faults

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/scalesync/scalesync/audit"
)

var (
	kills = flag.Int("kills", 12, "how often TestKilledAtRandom kills the daemon")
	seed  = flag.Uint64("seed", 1, "the seed of the load, and of the moments of the kills")
)

// moments gives each its share of the kills. Its length is odd, so that each meets every target.
var moments = []moment{
	beforeRequest, inFlight, beforeReply, afterReply, inFetch, inStartUp, amongWrites,
	inFlight, afterReply, beforeRequest, afterCommit, beforeReply, amongWrites, inFetch, afterReply,
}

// killer starts one daemon after another on a fleet, and kills each.
type killer struct {
	*fleet
	network *network
	// startUp is how long the last daemon took to start git.
	startUp time.Duration
	lives   []life
}

// life is that of one daemon.
type life struct {
	started, ended time.Time
	killedAt       moment
	// hadChild is set if git ran at the kill.
	hadChild bool
}

func TestKilledAtRandom(t *testing.T) {
	f := newFleet(t, *seed)
	k := &killer{fleet: f, network: newNetwork(f), startUp: 50 * time.Millisecond}
	f.commit()
	d := f.Start()
	f.converge()
	d.Stop()

	for i := 0; i < *kills && !t.Failed(); i++ {
		target := f.targets()[i%len(f.targets())]
		k.churn(target)
		k.live(target, moments[i%len(moments)])
		if len(k.lives)%100 == 0 {
			t.Logf("%d kills in %s", len(k.lives), time.Since(k.lives[0].started).Round(time.Second))
		}
	}

	k.setOperationTime(0)
	for _, m := range f.members {
		if !m.isFree() {
			f.Eventually("the last writes to land", func() bool { return k.network.isStill(m) })
			release(m)
		}
	}
	k.network.set(true, nil)
	f.caughtUp = append(f.caughtUp, time.Now())
	d = f.Start()
	f.converge()
	silentFrom := time.Now()
	f.awaitFreshReads()
	d.Kill()
	d = f.Start()
	f.converge()
	f.awaitFreshReads()
	d.Stop()
	f.Eventually("the killed daemons' git to end", func() bool { return len(processesIn(f.Dir)) == 0 })
	k.report(f.judge(silentFrom))
}

func (k *killer) setOperationTime(d time.Duration) {
	k.Google.SetOperationDuration(d)
	k.Sim.SetUpdateDuration(d)
}

func (k *killer) upTo(longest time.Duration) time.Duration {
	return time.Duration(k.random.Int64N(int64(longest)))
}

// churn changes the fleet while no daemon runs, so that the next has a write for the target.
// Holds begin only now: no cloud can refuse a write that was on its way by then.
func (k *killer) churn(target string) {
	k.setOperationTime(0)
	isStill := k.network.isStill
	for _, m := range k.pick(len(k.members), func(m *member) bool { return !m.isFree() && isStill(m) && k.random.IntN(8) == 0 }) {
		release(m)
	}
	for _, m := range k.pick(k.random.IntN(2), func(m *member) bool { return m.canSurge() && isStill(m) }) {
		m.surge()
	}
	for _, m := range k.pick(k.random.IntN(2), func(m *member) bool { return m.isFree() && isStill(m) && m.read(m.Name) != 0 }) {
		m.pause(m.Name, time.Now().Add(24*time.Hour).Format(time.RFC3339))
		m.beginHold(paused)
	}
	for _, m := range k.pick(1, func(m *member) bool { return m.isEditable() && (!m.exclusive || isStill(m)) }) {
		m.drift()
	}
	k.redeclareSome(3, 3)
	isSure := func(m *member) bool { return m.ID.Target() == target && !m.isBrief && m.isFree() }
	if len(k.pick(1, isSure)) == 0 {
		m := k.pick(1, func(m *member) bool { return m.ID.Target() == target && !m.isBrief })[0]
		k.Eventually("the last writes to land", func() bool { return isStill(m) })
		release(m)
	}
	for _, m := range k.pick(2, isSure) {
		k.redeclare(m)
	}
	k.commit()
	if k.random.IntN(2) == 0 {
		k.setOperationTime(k.upTo(longestOperation))
	}
}

func release(m *member) {
	if m.heldBy() == capacity {
		m.subside()
		return
	}
	m.endHold()
	m.pause(m.Name, time.Now().Add(-time.Hour).Format(time.RFC3339))
}

// live starts a daemon and kills it at a moment, which may be that of a write to the target.
func (k *killer) live(target string, at moment) {
	k.T.Helper()
	this := life{started: time.Now().Truncate(time.Millisecond), killedAt: at} // as the log has times
	k.caughtUp = append(k.caughtUp, this.started)
	delay := k.upTo(map[moment]time.Duration{
		inStartUp: k.startUp, inFetch: k.startUp, beforeRequest: 1, inFlight: longestTransit, beforeReply: 1,
		afterReply: time.Millisecond, amongWrites: 40 * time.Millisecond, afterCommit: 1500 * time.Millisecond,
	}[at])

	process, wait := k.Background("run")
	killed := make(chan struct{})
	kill := sync.OnceFunc(func() {
		this.hadChild = hasChild(process)
		_ = process.Kill() // the result tells if it had ended
		wait()
		close(killed)
	})
	switch at {
	case inStartUp:
		k.network.set(true, nil)
		time.AfterFunc(delay, kill)
	case inFetch:
		k.network.set(true, nil)
		k.awaitChild(process)
		k.startUp = time.Since(this.started)
		time.AfterFunc(delay, kill)
	case afterCommit:
		k.network.set(true, nil)
		time.AfterFunc(delay, kill)
		k.awaitChild(process)
		k.redeclareSome(3, 3)
		k.commit()
	default:
		k.network.set(true, &ambush{target: target, at: at, delay: delay, kill: kill})
	}

	// Edits go on beside the daemon, and may cross its writes.
	const patience = time.Minute
	for edits, isDead := 0, false; !isDead; edits++ {
		select {
		case <-killed:
			isDead = true
		case <-time.After(k.upTo(300 * time.Millisecond)):
			if time.Since(this.started) > patience {
				kill()
				k.T.Fatalf("daemon %d sent %s no write in %s:\n%s", len(k.lives)+1, target, patience, wait().Stderr)
			}
			for _, m := range k.pick(1, func(m *member) bool { return edits == 0 && m.isEditable() && !m.exclusive }) {
				m.drift()
			}
		}
	}
	k.network.set(false, nil)
	if result := wait(); result.Code != -1 || strings.Contains(result.Stderr, "panic") {
		k.T.Fatalf("daemon %d panicked or ended by itself, with code %d:\n%s", len(k.lives)+1, result.Code, result.Stderr)
	}
	this.ended = time.Now()
	k.lives = append(k.lives, this)
}

func hasChild(process *os.Process) bool { return len(childrenOf(process)) > 0 }

// awaitChild waits until the daemon starts git. It gives up on one that is dead, or that was too quick.
func (k *killer) awaitChild(process *os.Process) {
	for deadline := time.Now().Add(2 * time.Second); !hasChild(process) && time.Now().Before(deadline); {
		if process.Signal(syscall.Signal(0)) != nil {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

// report prints what the kills hit, and requires that they hit every platform.
func (k *killer) report(intents []*intent) {
	type row struct {
		intents, unsent, sent int
		outcomes              map[audit.Outcome]int
		kills                 map[int]bool
	}
	rows := map[string]*row{}
	rowOf := func(name string) *row {
		if rows[name] == nil {
			rows[name] = &row{outcomes: map[audit.Outcome]int{}, kills: map[int]bool{}}
		}
		return rows[name]
	}
	for _, in := range intents {
		n := countBefore(k.lives, in.Time, func(l life) time.Time { return l.started })
		isOpen := n > 0 && in.Time.Before(k.lives[n-1].ended) && in.closedAt().After(k.lives[n-1].ended)
		for _, r := range []*row{rowOf(in.ID.Target()), rowOf("  " + in.member.kindName), rowOf(string(in.Action)), rowOf("all")} {
			r.intents++
			if !isOpen {
				continue
			}
			r.kills[n] = true
			r.outcomes[in.Outcome]++
			if len(in.received) == 0 {
				r.unsent++
			} else {
				r.sent++
			}
		}
	}

	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\tintents\tkills that left one open\topen, never received\topen, received\tthen applied\tfailed\tunknown")
	show := func(name string) {
		r := rowOf(name)
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\n", name, r.intents, len(r.kills), r.unsent, r.sent,
			r.outcomes[audit.Applied], r.outcomes[audit.Failed], r.outcomes[audit.Unknown])
	}
	for _, target := range k.targets() {
		show(target)
		for _, kind := range k.kinds {
			if kind.id("any").Target() == target {
				show("  " + kind.kindName)
			}
		}
		if len(k.lives) >= len(k.Harnesses()) && len(rowOf(target).kills) == 0 {
			k.T.Errorf("no kill left an intent of %s open", target)
		}
	}
	for _, name := range []string{"create", "update", "delete", "all"} {
		show(name)
	}
	k.Must(table.Flush())

	byMoment, inGit := map[moment]int{}, 0
	for _, l := range k.lives {
		byMoment[l.killedAt]++
		if l.hadChild {
			inGit++
		}
	}
	k.T.Logf("%d kills with seed %d: %v; git ran at %d\nholds: %v\ngaps: %v\n%s",
		len(k.lives), *seed, byMoment, inGit, countReasons(k.Records(audit.Hold)), countReasons(k.Records(audit.Gap)), &text)
}

func countReasons(records []audit.Record) map[string]int {
	counts := map[string]int{}
	for _, record := range records {
		counts[record.Reason]++
	}
	return counts
}
