package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

var modelSeeds = flag.Int("model.seeds", 3, "how many seeds the model test plays")

const (
	modelSteps = 30
	// A step is long enough that reverts never come to a fight.
	stepLength = 31 * time.Minute
	graceSteps = 2
	pauseSteps = 3
)

// modelField is one field as the manual says that it behaves.
type modelField struct {
	e2e.TunableField
	git, synced, live int
	// seen is the step at which the live value drifted.
	seen int
	// A raised maximum is busy once it has been under load, and pressed while the load
	// reaches Git's. freed is the step at which that last ended.
	busy, pressed bool
	freed         int
}

func (f *modelField) noteLoad(step, running int) {
	raised := f.live != f.synced && f.live > f.git
	pressed := raised && running >= f.git
	if raised && f.pressed && !pressed {
		f.freed = step
	}
	f.busy, f.pressed = raised && (f.busy || 10*running >= 7*f.git), pressed
}

// modelResource is a resource as the manual says that it behaves.
type modelResource struct {
	e2e.Tunable
	fields []*modelField
	// bounded is set on a platform's scaler.
	bounded e2e.Harness
	running int
	// pausedUntil is a step. A group shares it with its policy.
	pausedUntil *int
	// writes are the fields of each write that should have been applied.
	writes []string
}

func (m *modelResource) values(of func(*modelField) int) (values []int) {
	for _, field := range m.fields {
		values = append(values, of(field))
	}
	return values
}

func liveValue(field *modelField) int { return field.live }
func gitValue(field *modelField) int  { return field.git }

func shown(value int) string {
	if value == e2e.Unset {
		return "(absent)"
	}
	return fmt.Sprint(value)
}

// settle does what the daemon should, and returns the holds that should be left.
func (m *modelResource) settle(step int) (held []string) {
	var written []string
	for i, f := range m.fields {
		drifted, reason := f.live != f.synced, ""
		if m.bounded != nil && i == 1 {
			f.noteLoad(step, m.running)
		}
		switch {
		case f.live == f.git:
			f.synced = f.git
			continue
		case step < *m.pausedUntil:
			reason = "paused"
		case m.bounded == nil || !drifted || f.live < f.git:
		case i == 0 && step < f.seen+graceSteps:
			reason = "grace"
		case f.pressed:
			reason = "capacity"
		case f.busy && step < max(f.seen, f.freed)+graceSteps:
			reason = "grace"
		}
		change := fmt.Sprintf("%s %s → %s", f.Path, shown(f.live), shown(f.git))
		if reason != "" {
			held = append(held, change+" "+reason)
		} else {
			written, f.live, f.synced, f.busy = append(written, change), f.git, f.git, false
		}
	}
	slices.Sort(written)
	if len(written) > 0 {
		m.writes = append(m.writes, strings.Join(written, ", "))
	}
	slices.Sort(held)
	return held
}

type model struct {
	*rig
	random    *rand.Rand
	resources []*modelResource
	step      int
	revision  string
	history   []string
}

func newModel(r *rig, seed uint64) *model {
	m := &model{rig: r, random: rand.New(rand.NewPCG(seed, 0))}
	pauses := map[policy.ID]*int{}
	for _, harness := range r.Harnesses() {
		for _, tunable := range harness.Tunables() {
			pauses[tunable.PausedWith] = cmp.Or(pauses[tunable.PausedWith], new(0))
			resource := &modelResource{Tunable: tunable, pausedUntil: pauses[tunable.PausedWith]}
			for _, field := range tunable.Fields {
				first := field.Choices[0]
				resource.fields = append(resource.fields, &modelField{TunableField: field, git: first, synced: first, live: first})
			}
			resource.Put(resource.values(liveValue))
			if tunable.ID == harness.ScalerID() {
				resource.bounded = harness
			}
			m.resources = append(m.resources, resource)
		}
	}
	return m
}

// cpuPolicy returns the resource whose reads and writes the AWS simulator spoils.
func (m *model) cpuPolicy() *modelResource {
	return m.resources[slices.IndexFunc(m.resources, func(r *modelResource) bool { return r.ID == "aws/policy/web/cpu" })]
}

func (m *model) statusOf(target string) syncer.TargetStatus {
	targets := m.Status().Targets
	return targets[slices.IndexFunc(targets, func(t syncer.TargetStatus) bool { return t.Name == target })]
}

func (m *model) commit() {
	files := []string{"step.txt", fmt.Sprint(m.step), "broken.yaml", "# mended"}
	for i, resource := range m.resources {
		files = append(files, fmt.Sprint(i, ".yaml"), resource.Declare(resource.values(gitValue)))
	}
	m.revision = m.Commit(files...)
}

func (m *model) pick(choices []int) int { return choices[m.random.IntN(len(choices))] }

func (m *model) changeGit(resource *modelResource) {
	for _, field := range resource.fields {
		wasDrift := field.live != field.git && field.live != field.synced
		field.git = m.pick(field.Choices)
		if !wasDrift {
			field.seen = m.step
		}
	}
	m.commit()
}

func (m *model) changeLive(resource *modelResource) {
	for _, field := range resource.fields {
		if next := m.pick(field.Choices); next != field.live {
			field.live, field.seen = next, m.step
		}
	}
	resource.Put(resource.values(liveValue))
}

// act takes one random step.
func (m *model) act() string {
	resource := m.resources[m.random.IntN(len(m.resources))]
	switch roll := m.random.IntN(12); {
	case roll < 2:
		m.changeGit(resource)
		return "commit"
	case roll < 5:
		m.changeLive(resource)
		return "edit"
	case roll < 7 && resource.bounded != nil:
		m.stop()
		if maximum := resource.fields[1]; maximum.live != 50 {
			maximum.live, maximum.seen = 50, m.step
		}
		resource.running = m.pick([]int{3, 10, 43})
		resource.Put(resource.values(liveValue))
		resource.bounded.SetLoad(resource.running)
		m.restart()
		return "raise under load while stopped"
	case roll < 8 && resource.bounded != nil:
		*resource.pausedUntil = m.step + pauseSteps
		resource.bounded.MarkPaused(resource.ID, m.Clock.Now().Add(pauseSteps*stepLength-stepLength/2).Format(time.RFC3339))
		return "pause"
	case roll < 9:
		m.stop()
		m.changeLive(resource)
		m.restart()
		return "edit while stopped"
	case roll < 10:
		// An invalid commit also drops every file, and takes a restart.
		files := []string{"broken.yaml", e2e.HPA("new", 9, 1)}
		for i := range m.resources {
			files = append(files, fmt.Sprint(i, ".yaml"), "")
		}
		broken := m.Commit(files...)
		m.restart()
		m.Eventually("the commit to be refused", func() bool {
			rejected := m.statusOf("prod").Rejected
			return rejected != nil && rejected.Revision == broken
		})
		m.changeLive(resource)
		m.check()
		m.commit()
		return "edit under an invalid commit"
	case roll < 11:
		m.Sim.Inject(awssim.Fault{AccessKey: e2e.ProgramKey, Action: "DescribePolicies", Kind: awssim.AccessDenied})
		m.Eventually("the account to be unknown", func() bool { return m.statusOf("aws").Counts[syncer.Unknown] == 2 })
		m.changeLive(m.cpuPolicy())
		m.Sim.ClearFaults()
		return "edit while unreadable"
	}
	m.Sim.Inject(awssim.Fault{AccessKey: e2e.ProgramKey, Action: "PutScalingPolicy", Times: 1,
		Kind: []awssim.FaultKind{awssim.LostReply, awssim.ServerError, awssim.AccessDenied, awssim.Throttle}[m.random.IntN(4)]})
	m.changeGit(m.cpuPolicy())
	return "commit with a failing write"
}

// check waits for the servers, the status and the log to be as the model says.
// Exact live values show that no change is missed and nothing held is reverted;
// the exact list of writes, that there is no phantom change and no side effect.
func (m *model) check() {
	m.T.Helper()
	want, writes := map[string]string{}, 0
	for _, resource := range m.resources {
		held := resource.settle(m.step)
		want[string(resource.ID)] = fmt.Sprint(resource.values(liveValue), held, m.step < *resource.pausedUntil, resource.writes)
		writes += len(resource.writes)
	}
	var got map[string]string
	defer func() {
		if m.T.Failed() {
			m.T.Logf("after %q\nwant %v\ngot  %v", m.history, want, got)
		}
	}()
	m.Eventually("the world to match the model", func() bool {
		got = m.observe()
		return maps.Equal(got, want)
	})
	m.RequireEveryWriteRecorded()
	if applied := m.AppliedWrites(); applied != writes {
		m.T.Fatalf("the servers applied %d writes, want %d", applied, writes)
	}
	for _, resource := range m.resources {
		if resource.bounded != nil {
			resource.running = resource.bounded.Load() // a platform's bounds may drag it along
		}
	}
}

func (m *model) observe() map[string]string {
	status, records := m.Status(), m.Records(audit.Write)
	got := map[string]string{}
	for _, resource := range m.resources {
		target := status.Targets[slices.IndexFunc(status.Targets, func(t syncer.TargetStatus) bool { return t.Name == resource.ID.Target() })]
		if target.Revision != m.revision || !target.Reachable {
			return nil
		}
		var held, writes []string
		for _, standing := range target.Resources {
			for _, field := range standing.Fields {
				if standing.ID == resource.ID {
					held = append(held, field.String()+" "+field.Held)
				}
			}
		}
		for _, record := range records {
			if record.ID == resource.ID && record.Outcome == audit.Applied {
				var changes []string
				for _, field := range record.Fields {
					changes = append(changes, field.String())
				}
				writes = append(writes, strings.Join(changes, ", "))
			}
		}
		paused := slices.ContainsFunc(target.Pauses, func(p syncer.Paused) bool { return p.ID == resource.ID })
		got[string(resource.ID)] = fmt.Sprint(resource.Read(), held, paused, writes)
	}
	return got
}

func TestDaemonFollowsTheModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*modelSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(newRig(newWorld(t, e2e.Platforms...), graceSteps*stepLength-stepLength/2), seed)
			m.commit()
			m.restart()
			m.check()
			for range modelSteps {
				m.history = append(m.history, m.act())
				m.check()
				m.step++
				m.Clock.Move(stepLength)
				m.check()
			}
			require.Equal(t, m.Bounds("new"), "absent")
		})
	}
}
