package timeline

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/memory"
	"github.com/scalesync/scalesync/syncer"
)

// step is one kind of thing that happens. It says what it did, or returns "" if
// there was nothing to do it to.
type step struct {
	name   string
	weight int
	do     func(*world, *rand.Rand) string
}

var steps = []step{
	{"commit a change", 8, (*world).commitChange},
	{"commit an addition", 5, (*world).commitAddition},
	{"commit a removal", 4, (*world).commitRemoval},
	{"commit a rename", 4, (*world).commitRename},
	{"commit a move", 5, (*world).commitMove},
	{"commit what is live", 1, (*world).commitAdoption},
	{"commit another spelling", 1, (*world).commitSpelling},
	{"commit an invalid file", 2, (*world).commitInvalid},
	{"commit an LFS pointer", 1, (*world).commitPointer},
	{"revert a commit", 2, (*world).revertCommit},
	{"Git outage", 1, (*world).breakGit},

	{"sync", 3, syncStep(syncer.Request{Write: true}, syncPatience)},
	{"forced sync", 2, syncStep(syncer.Request{Write: true, Force: true}, syncPatience)},
	{"cancelled sync", 2, syncStep(syncer.Request{Write: true}, 0)},
	{"plan", 1, syncStep(syncer.Request{}, syncPatience)},
	{"commit during a sync", 2, (*world).commitDuringSync},
	{"a move and a sync", 2, (*world).moveAndSync},

	{"outside edit", 10, (*world).edit},
	{"outside deletion", 3, (*world).remove},
	{"incident", 5, (*world).incident},
	{"rename during an incident", 2, (*world).renameDuringIncident},
	{"fight", 1, (*world).fight},
	{"pause", 3, (*world).pause},
	{"resume", 2, (*world).resume},
	{"owner", 1, (*world).changeOwner},
	{"load", 6, (*world).changeLoad},

	{string(outage), 3, ailmentStep(outage)},
	{string(refusedWrites), 2, ailmentStep(refusedWrites)},
	{string(lostWrites), 2, ailmentStep(lostWrites)},
	{string(lostReplies), 2, ailmentStep(lostReplies)},
	{string(staleReads), 2, ailmentStep(staleReads)},
	{"a move during an outage", 1, (*world).moveDuringOutage},
	{"uninstall", 1, (*world).uninstall},

	{"reload", 3, (*world).reload},
	{"crash", 1, (*world).crash},
	{"crash before a request", 1, crashStep(memory.Read)},
	{"crash before an outcome", 1, crashStep(memory.Write)},
	{"disk failure", 1, (*world).breakDisk},
}

// choose returns a resource that fits, mostly of the favourite family.
func (w *world) choose(r *rand.Rand, fits func(policy.Ref) bool) (ref policy.Ref, found bool) {
	all := slices.DeleteFunc(slices.Clone(resources), func(ref policy.Ref) bool { return !fits(ref) })
	favoured := slices.DeleteFunc(slices.Clone(all), func(ref policy.Ref) bool { return familyOf(ref) != w.favourite })
	switch {
	case len(all) == 0:
		return ref, false
	case len(favoured) > 0 && r.IntN(2) == 0:
		return pick(r, favoured...), true
	}
	return pick(r, all...), true
}

// head returns what the latest valid commit declares.
func (w *world) head() map[policy.Ref]settings {
	i := len(w.commits) - 1
	for !w.commits[i].valid {
		i--
	}
	return w.commits[i].declared
}

func (w *world) isDeclared(ref policy.Ref) bool { return w.head()[ref] != nil }

func (w *world) isLive(ref policy.Ref) bool { return settingsIn(w.cloud.State(), ref) != nil }

// commit pushes the head with some changes, in which nil removes a resource.
func (w *world) commit(r *rand.Rand, changes map[policy.Ref]settings, broken ...string) string {
	declared := maps.Clone(w.head())
	maps.Copy(declared, changes)
	maps.DeleteFunc(declared, func(_ policy.Ref, s settings) bool { return s == nil })
	w.push(declared, r.IntN(4) == 0, broken...)
	return fmt.Sprint(commitID(len(w.commits)-1), " ", changes)
}

func (w *world) commitChange(r *rand.Rand) string {
	changes := map[policy.Ref]settings{}
	for range pick(r, 1, 1, 2, 5) {
		ref, _ := w.choose(r, w.isDeclared)
		changes[ref] = drawChange(r, ref, w.head()[ref])
	}
	return w.commit(r, changes)
}

func (w *world) commitAddition(r *rand.Rand) string {
	changes := map[policy.Ref]settings{}
	for range pick(r, 1, 3) {
		if ref, found := w.choose(r, func(ref policy.Ref) bool {
			return !w.isDeclared(ref) && !hasSuccessor(w.head(), ref) && !hasSuccessor(changes, ref)
		}); found {
			changes[ref] = drawSettings(r, ref)
		}
	}
	if len(changes) == 0 {
		return ""
	}
	return w.commit(r, changes)
}

func (w *world) commitRemoval(r *rand.Rand) string {
	changes := map[policy.Ref]settings{}
	for range pick(r, 1, 1, 4) {
		ref, _ := w.choose(r, w.isDeclared)
		changes[ref] = nil
	}
	return w.commit(r, changes)
}

func (w *world) commitPointer(r *rand.Rand) string {
	ref, _ := w.choose(r, w.isDeclared)
	w.pointers[ref] = true
	return w.commit(r, map[policy.Ref]settings{ref: nil})
}

func (w *world) commitRename(r *rand.Rand) string {
	ref, found := w.choose(r, func(ref policy.Ref) bool { return memory.ScalesWorkload(ref) && w.isDeclared(ref) })
	if !found {
		return ""
	}
	return w.rename(r, ref)
}

func (w *world) rename(r *rand.Rand, ref policy.Ref) string {
	same := w.head()[ref]
	return w.commit(r, map[policy.Ref]settings{ref: nil, twinOf(ref): pick(r, same, same, drawChange(r, ref, same))})
}

func (w *world) commitAdoption(r *rand.Rand) string {
	state := w.cloud.State()
	ref, found := w.choose(r, func(ref policy.Ref) bool {
		return w.isDeclared(ref) && w.isLive(ref) && !w.head()[ref].equal(settingsIn(state, ref))
	})
	if !found {
		return ""
	}
	return w.commit(r, map[policy.Ref]settings{ref: settingsIn(state, ref)})
}

func (w *world) commitSpelling(*rand.Rand) string {
	w.push(w.head(), true)
	return commitID(len(w.commits) - 1)
}

// commitInvalid breaks one resource's file, so that it is missing from what can be
// read, and changes another.
func (w *world) commitInvalid(r *rand.Rand) string {
	changed, _ := w.choose(r, w.isDeclared)
	missing, _ := w.choose(r, w.isDeclared)
	const start = "apiVersion: memory.scalesync.io/v1\nkind: Group\nmetadata: {name: other}\n"
	broken := pick(r, start+"spec: {min: 9, max: 1}", start+"spec: {min: 1, max: 2, mux: 3}", start+"spec: {min: [")
	return w.commit(r, map[policy.Ref]settings{changed: drawChange(r, changed, w.head()[changed]), missing: nil}, broken)
}

func (w *world) revertCommit(r *rand.Rand) string {
	back := max(len(w.commits)-pick(r, 2, 2, 3), 0)
	if !w.commits[back].valid {
		return ""
	}
	w.push(w.commits[back].declared, false)
	return fmt.Sprintf("%s is as %s", commitID(len(w.commits)-1), commitID(back))
}

func drawLength(r *rand.Rand) time.Duration {
	return between(r, time.Second, pick(r, 20*time.Second, time.Minute, 6*time.Minute)).Round(time.Second)
}

func (w *world) breakGit(r *rand.Rand) string {
	length := drawLength(r)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gitDownUntil = time.Now().Add(length)
	return "for " + length.String()
}

// syncPatience is more than any sync needs.
const syncPatience = 30 * time.Minute

// syncStep starts a sync of everything or of one resource. With no patience, it is
// cancelled at some point on its way.
func syncStep(request syncer.Request, patience time.Duration) func(*world, *rand.Rand) string {
	return func(w *world, r *rand.Rand) string {
		request, patience := request, patience
		if ref, _ := w.choose(r, w.isDeclared); r.IntN(4) == 0 {
			request.IDs = policy.Filter{ref.In(targetName)}
		}
		if patience == 0 {
			patience = between(r, 0, pick[time.Duration](r, 1, 4, 12)*w.slowest)
		}
		return w.sync(request, patience)
	}
}

// commitDuringSync gives a sync work to do, and takes it back or changes it while
// the sync runs.
func (w *world) commitDuringSync(r *rand.Rand) string {
	w.perform(r, "first, commit", pick(r, (*world).commitChange, (*world).commitRemoval, (*world).commitAddition))
	w.perform(r, "then", syncStep(syncer.Request{Write: true, Force: r.IntN(3) == 0}, syncPatience))
	w.sleep(between(r, 0, 3*w.slowest))
	w.perform(r, "meanwhile, commit", pick(r, (*world).commitChange, (*world).commitRemoval, (*world).revertCommit))
	return "a plan fetches it: " + w.sync(syncer.Request{}, syncPatience)
}

func (w *world) put(ref policy.Ref, s settings) string {
	w.cloud.Put(ref, dropTolerance(policy.SpecOf(s.spec(ref, false))))
	return fmt.Sprint(ref, " ", s)
}

// edit changes a resource, puts it back as Git has it, or creates it.
func (w *world) edit(r *rand.Rand) string {
	anything := r.IntN(5) == 0
	ref, found := w.choose(r, func(ref policy.Ref) bool {
		return (anything || w.isDeclared(ref)) && (ref.Kind != memory.RuleKind || w.isLive(fleet)) &&
			(ref.Kind != memory.DriverKind || !w.cloud.State().Uninstalled)
	})
	switch {
	case !found:
		return ""
	case w.isDeclared(ref) && r.IntN(8) == 0:
		return w.put(ref, w.head()[ref])
	case !w.isLive(ref):
		return w.put(ref, drawSettings(r, ref))
	}
	return w.put(ref, drawChange(r, ref, settingsIn(w.cloud.State(), ref)))
}

func (w *world) remove(r *rand.Rand) string {
	groupToo := r.IntN(4) == 0
	ref, found := w.choose(r, func(ref policy.Ref) bool { return w.isLive(ref) && (ref != fleet || groupToo) })
	if !found {
		return ""
	}
	w.cloud.Delete(ref)
	return ref.String()
}

// incident raises a maximum, a minimum or both, and the load moves.
func (w *world) incident(r *rand.Rand) string {
	ref, found := w.choose(r, func(ref policy.Ref) bool { return w.isLive(ref) && boundsOf[ref.Kind] != nil })
	if !found {
		return ""
	}
	return w.raise(r, ref)
}

// renameDuringIncident gives a rename a raised bound to take away. The load may
// then move again.
func (w *world) renameDuringIncident(r *rand.Rand) string {
	ref, found := w.choose(r, func(ref policy.Ref) bool { return memory.ScalesWorkload(ref) && w.isDeclared(ref) && w.isLive(ref) })
	if !found {
		return ""
	}
	w.notef("first, an incident: %s", w.raise(r, ref))
	w.sleep(between(r, 0, 2*pollInterval))
	w.notef("then a rename: %s", w.rename(r, ref))
	w.sleep(between(r, 0, 4*pollInterval))
	return w.setLoad(r, ref)
}

func (w *world) raise(r *rand.Rand, ref policy.Ref) string {
	s, b := settingsIn(w.cloud.State(), ref), pick(r, boundsOf[ref.Kind]...)
	if r.IntN(4) > 0 {
		s = s.with(b.max, strconv.Itoa(s.number(b.max)+1+r.IntN(100)))
	}
	if r.IntN(2) == 0 {
		s = s.with(b.min, strconv.Itoa(min(s.number(b.min)+1+r.IntN(30), s.number(b.max))))
	}
	return w.put(ref, s) + "; " + w.setLoad(r, ref)
}

// fight is another controller that keeps setting a field.
func (w *world) fight(r *rand.Rand) string {
	ref, found := w.choose(r, func(ref policy.Ref) bool {
		return w.isDeclared(ref) && w.isLive(ref) && (ref.Kind == memory.RuleKind || memory.ScalesWorkload(ref))
	})
	if !found {
		return ""
	}
	field := map[string]string{memory.RuleKind: "target", memory.ScalerKind: "cooldown", memory.DriverKind: "cooldown"}[ref.Kind]
	for round := 0; round < 8 && w.isLive(ref); round++ {
		w.notef("another controller sets %s", w.put(ref, settingsIn(w.cloud.State(), ref).with(field, "777")))
		w.sleep(pollInterval + 5*w.slowest)
	}
	return "over " + ref.String()
}

func (w *world) pause(r *rand.Rand) string {
	ref, found := w.choose(r, w.isLive)
	if !found {
		return ""
	}
	until := time.Now().Add(drawLength(r)).UTC().Format(time.RFC3339)
	if r.IntN(8) == 0 {
		until = "tomorrow"
	}
	w.cloud.SetPause(ref, &policy.Pause{Until: until})
	return fmt.Sprint(ref, " until ", until)
}

func (w *world) resume(r *rand.Rand) string {
	ref, found := w.choose(r, func(ref policy.Ref) bool { return w.cloud.State().Objects[ref].Pause != nil })
	if !found {
		return ""
	}
	w.cloud.SetPause(ref, nil)
	return ref.String()
}

func (w *world) changeOwner(r *rand.Rand) string {
	if ref, found := w.choose(r, func(ref policy.Ref) bool { return w.cloud.State().Objects[ref].Owner != "" }); found {
		w.cloud.SetOwner(ref, "")
		return ref.String() + " has none"
	}
	ref, found := w.choose(r, w.isLive)
	if !found {
		return ""
	}
	w.cloud.SetOwner(ref, "an operator")
	return ref.String() + " has one"
}

func (w *world) changeLoad(r *rand.Rand) string {
	ref, found := w.choose(r, func(ref policy.Ref) bool {
		return memory.ScalesWorkload(ref) || boundsOf[ref.Kind] != nil && w.isLive(ref)
	})
	if !found {
		return ""
	}
	return w.setLoad(r, ref)
}

// setLoad draws what runs, often at or just below Git's maximum.
func (w *world) setLoad(r *rand.Rand, ref policy.Ref) string {
	load := memory.Load{Running: map[string]int{}}
	_, next := successorIn(w.head(), ref)
	for _, b := range boundsOf[ref.Kind] {
		limit := max(w.head()[ref].number(b.max), next.number(b.max), 1)
		load.Running[b.unit] = pick(r, 0, r.IntN(limit), limit-1, limit, limit+1, limit+r.IntN(100))
	}
	if memory.ScalesWorkload(ref) {
		load.Visibility = pick(r, memory.Reported, memory.Reported, memory.Countable, memory.Hidden)
	}
	w.cloud.SetLoad(familyOf(ref), load)
	return fmt.Sprintf("%s runs %+v", familyOf(ref), w.cloud.State().Loads[familyOf(ref)])
}

func ailmentStep(a ailment) func(*world, *rand.Rand) string {
	return func(w *world, r *rand.Rand) string {
		ref, _ := w.choose(r, w.isDeclared)
		service := memory.ServiceOf(ref)
		if a == outage {
			service = pick(r, service, service, pick(r, services...), pick(r, services...), connectService)
		}
		return w.afflict(a, service, pick(r, 1, 1, 0.5), drawLength(r))
	}
}

// connectService is the service of a call of Connect.
const connectService = ""

func (w *world) afflict(a ailment, service string, share float64, length time.Duration) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spells = append(w.spells, spell{a, service, share, time.Now().Add(length)})
	return fmt.Sprintf("%q, for %v of calls and %v", service, share, length)
}

// heal ends every spell, and Git's outage.
func (w *world) heal() {
	w.notef("all faults end")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spells, w.gitDownUntil = nil, time.Time{}
}

func (w *world) reload(r *rand.Rand) string {
	p := w.daemon()
	w.notef("%s is told to stop", p.name)
	w.stop()
	w.start(p.disk.Load(), pick(r, p.config, drawConfig(r, p.pruneLimit, p.settle), drawConfig(r, p.pruneLimit, p.settle)), true)
	return "done"
}

func (w *world) crash(r *rand.Rand) string {
	disk, _ := w.freezeDisk()
	w.kill()
	w.sleep(between(r, 0, pick(r, time.Second, 30*time.Second)))
	w.start(disk, w.daemon().config, false)
	return "restarted"
}

// crashStep provokes a write, and crashes during the next call with a verb.
func crashStep(verb memory.Verb) func(*world, *rand.Rand) string {
	return func(w *world, r *rand.Rand) string {
		w.provoke(r)
		trap := make(chan time.Duration, 1)
		w.mu.Lock()
		w.traps = map[memory.Verb]chan time.Duration{verb: trap}
		w.mu.Unlock()
		select {
		case latency := <-trap:
			w.sleep(between(r, 0, latency))
			return w.crash(r)
		case <-time.After(2 * pollInterval):
			return ""
		}
	}
}

func (w *world) provoke(r *rand.Rand) {
	w.perform(r, "first", pick(r, (*world).edit, (*world).commitChange, (*world).commitRename, (*world).commitMove,
		(*world).commitRemoval, (*world).commitAddition))
}

// breakDisk has every commit of the store fail while there is work to do, until a
// restart.
func (w *world) breakDisk(r *rand.Rand) string {
	disk, former := w.freezeDisk()
	w.notef("the disk fails")
	w.must(former.Close())
	w.provoke(r)
	w.sleep(2 * pollInterval)
	w.kill()
	w.start(disk, w.daemon().config, false)
	return "restarted"
}

// perform does a step, and reports whether it did anything.
func (w *world) perform(r *rand.Rand, name string, do func(*world, *rand.Rand) string) bool {
	what := do(w, r)
	if what != "" {
		w.notef("%s: %s", name, what)
	}
	return what != ""
}
