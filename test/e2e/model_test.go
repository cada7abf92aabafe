package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/testenv"
	"github.com/scalesync/scalesync/syncer"
)

var modelSeeds = flag.Int("model.seeds", 3, "how many seeds the model test plays")

const (
	modelSteps = 30
	// A step is long enough that reverts never come to a fight.
	stepLength = 31 * time.Minute
	graceSteps = 2
	pauseSteps = 3
	absent     = -1
)

// modelField is one field as the manual says that it behaves.
type modelField struct {
	path              string
	choices           []int
	git, synced, live int
	// seen is the step at which the live value drifted.
	seen int
}

// modelResource is a resource, with the means to change and read it at its server.
type modelResource struct {
	id       policy.ID
	fields   []*modelField
	manifest func(values []int) string
	edit     func(values []int)
	read     func() []int
	// bounded is set where the first two fields are the minimum and the maximum.
	bounded *platform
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
	if value == absent {
		return "(absent)"
	}
	return fmt.Sprint(value)
}

// settle does what the daemon should, and returns the holds that should be left.
func (m *modelResource) settle(step int) (held []string) {
	var written []string
	for i, f := range m.fields {
		drifted, reason := f.live != f.synced, ""
		switch {
		case f.live == f.git:
			f.synced = f.git
			continue
		case step < *m.pausedUntil:
			reason = "paused"
		case m.bounded == nil || !drifted || f.live < f.git:
		case i == 0 && step < f.seen+graceSteps:
			reason = "grace"
		case i == 1 && m.running >= f.git:
			reason = "capacity"
		}
		change := fmt.Sprintf("%s %s → %s", f.path, shown(f.live), shown(f.git))
		if reason != "" {
			held = append(held, change+" "+reason)
		} else {
			written, f.live, f.synced = append(written, change), f.git, f.git
		}
	}
	if slices.Sort(written); len(written) > 0 {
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

func optionalLine(format string, value int) string {
	return when(value != absent, fmt.Sprintf(format, value))
}

func newModel(r *rig, seed uint64) *model {
	field := func(path string, choices ...int) *modelField {
		return &modelField{path: path, choices: choices, git: choices[0], synced: choices[0], live: choices[0]}
	}
	number := func(value any) int { return int(cmp.Or[any](value, float64(absent)).(float64)) }
	const window = "behavior: {scaleDown: {stabilizationWindowSeconds: %s}}"
	windowOf := func(value int) string { return fmt.Sprintf(window, cmp.Or(optionalLine("%d", value), "null")) }
	kube, aws, groupPause := platforms["kubernetes"], platforms["aws"], new(0)
	return &model{rig: r, random: rand.New(rand.NewPCG(seed, 0)), resources: []*modelResource{{
		id: r.HPAID("web"), bounded: &kube, pausedUntil: new(0),
		fields: []*modelField{
			field("minReplicas", 2, 1, 3), field("maxReplicas", 20, 10, 50), field("behavior.scaleDown.stabilizationWindowSeconds", absent, 0, 300),
		},
		manifest: func(v []int) string { return e2e.HPA("web", v[0], v[1], windowOf(v[2])) },
		edit: func(v []int) {
			r.Edit("hpa/web", fmt.Sprintf("spec: {minReplicas: %d, maxReplicas: %d, %s}", v[0], v[1], windowOf(v[2])))
		},
		read: func() []int {
			spec := policy.Dig[e2e.Map](r.Get("hpa/web"), "spec")
			return []int{number(spec["minReplicas"]), number(spec["maxReplicas"]), number(policy.Dig[any](spec, "behavior", "scaleDown", "stabilizationWindowSeconds"))}
		},
	}, {
		id: "aws/asg/web", bounded: &aws, pausedUntil: groupPause, running: 3,
		fields:   []*modelField{field("minSize", 2, 1, 3), field("maxSize", 20, 10, 50)},
		manifest: func(v []int) string { return aws.declare(v[0], v[1]) },
		edit:     func(v []int) { aws.edit(r.World, v[0], v[1]) },
		read:     func() []int { return []int{int(*r.Group("web").MinSize), int(*r.Group("web").MaxSize)} },
	}, {
		id: "aws/policy/web/cpu", pausedUntil: groupPause,
		fields:   []*modelField{field("targetTrackingConfiguration.targetValue", 60, 70, 85), field("estimatedInstanceWarmup", absent, 0, 90)},
		manifest: func(v []int) string { return e2e.CPUPolicy(v[0], optionalLine("estimatedInstanceWarmup: %d", v[1])) },
		edit: func(v []int) {
			r.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(v[0]), optionalLine("estimatedInstanceWarmup: %d", v[1]))
		},
		read: func() []int {
			live := policy.SpecOf(r.Policy("web", "cpu"))
			return []int{number(policy.Dig[any](live, "TargetTrackingConfiguration", "TargetValue")), number(live["EstimatedInstanceWarmup"])}
		},
	}}}
}

func (m *model) commit() {
	files := []string{"step.txt", fmt.Sprint(m.step), "broken.yaml", "# mended"}
	for i, resource := range m.resources {
		files = append(files, fmt.Sprint(i, ".yaml"), resource.manifest(resource.values(gitValue)))
	}
	m.revision = m.Commit(files...)
}

func (m *model) pick(choices []int) int { return choices[m.random.IntN(len(choices))] }

func (m *model) changeGit(resource *modelResource) {
	for _, field := range resource.fields {
		wasDrift := field.live != field.git && field.live != field.synced
		if field.git = m.pick(field.choices); !wasDrift {
			field.seen = m.step
		}
	}
	m.commit()
}

func (m *model) changeLive(resource *modelResource) {
	for _, field := range resource.fields {
		if next := m.pick(field.choices); next != field.live {
			field.live, field.seen = next, m.step
		}
	}
	resource.edit(resource.values(liveValue))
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
		resource.fields[1].live, resource.running = 50, m.pick([]int{3, 10, 43})
		resource.edit(resource.values(liveValue))
		resource.bounded.run(m.World, resource.running)
		m.restart()
		return "raise under load while stopped"
	case roll < 8 && resource.bounded != nil:
		*resource.pausedUntil = m.step + pauseSteps
		resource.bounded.mark(m.World, m.now().Add(pauseSteps*stepLength-stepLength/2).Format(time.RFC3339))
		return "pause"
	case roll < 9:
		m.stop()
		m.changeLive(resource)
		m.restart()
		return "edit while stopped"
	case roll < 10:
		// An invalid commit also drops every file, and takes a restart.
		broken := m.Commit("0.yaml", "", "1.yaml", "", "2.yaml", "", "broken.yaml", e2e.HPA("new", 9, 1))
		m.restart()
		m.Eventually("the commit to be refused", func() bool {
			rejected := m.Status().Targets[0].Rejected
			return rejected != nil && rejected.Revision == broken
		})
		m.changeLive(resource)
		m.check()
		m.commit()
		return "edit under an invalid commit"
	case roll < 11:
		m.Sim.Inject(awssim.Fault{AccessKey: "scalesync", Action: "DescribePolicies", Kind: awssim.AccessDenied})
		m.Eventually("the account to be unknown", func() bool { return m.Status().Targets[1].Counts[syncer.Unknown] == 2 })
		m.changeLive(m.resources[2])
		m.Sim.ClearFaults()
		return "edit while unreadable"
	}
	m.Sim.Inject(awssim.Fault{AccessKey: "scalesync", Action: "PutScalingPolicy", Times: 1,
		Kind: []awssim.FaultKind{awssim.LostReply, awssim.ServerError, awssim.AccessDenied, awssim.Throttle}[m.random.IntN(4)]})
	m.changeGit(m.resources[2])
	return "commit with a failing write"
}

// check waits for the servers, the status and the log to be as the model says.
// Exact live values show that no change is missed and nothing held is reverted;
// the exact list of writes, that there is no phantom change and no side effect.
func (m *model) check() {
	m.T.Helper()
	want := map[string]string{}
	for _, resource := range m.resources {
		held := resource.settle(m.step)
		want[string(resource.id)] = fmt.Sprint(resource.values(liveValue), held, m.step < *resource.pausedUntil, resource.writes)
	}
	// A group's bounds drag its capacity along.
	group := m.resources[1]
	group.running = int(*m.Group("web").DesiredCapacity)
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
	applied := slices.DeleteFunc(m.AWSWrites(), func(request awssim.Request) bool { return !request.Applied })
	accepted := slices.DeleteFunc(m.KubeWrites(), func(write testenv.Write) bool { return write.Code >= http.StatusMultipleChoices })
	if want := len(m.resources[0].writes) + len(group.writes) + len(m.resources[2].writes); len(applied)+len(accepted) != want {
		m.T.Fatalf("the servers applied %d writes, want %d", len(applied)+len(accepted), want)
	}
}

func (m *model) observe() map[string]string {
	status, records := m.Status(), m.Records(audit.Write)
	got := map[string]string{}
	for _, resource := range m.resources {
		target := status.Targets[slices.IndexFunc(status.Targets, func(t syncer.TargetStatus) bool { return t.Name == resource.id.Target() })]
		if target.Revision != m.revision || !target.Reachable {
			return nil
		}
		var held, writes []string
		for _, standing := range target.Resources {
			for _, field := range standing.Fields {
				if standing.ID == resource.id {
					held = append(held, field.String()+" "+field.Held)
				}
			}
		}
		for _, record := range records {
			if record.ID == resource.id && record.Outcome == audit.Applied {
				var changes []string
				for _, field := range record.Fields {
					changes = append(changes, field.String())
				}
				writes = append(writes, strings.Join(changes, ", "))
			}
		}
		paused := slices.ContainsFunc(target.Pauses, func(p syncer.Paused) bool { return p.ID == resource.id })
		got[string(resource.id)] = fmt.Sprint(resource.read(), held, paused, writes)
	}
	return got
}

func TestDaemonFollowsTheModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*modelSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(newRig(t, graceSteps*stepLength-stepLength/2), seed)
			hpa, cpu := m.resources[0], m.resources[2]
			m.Create("hpa", hpa.manifest(hpa.values(gitValue)))
			cpu.edit(cpu.values(gitValue))
			m.commit()
			m.restart()
			m.check()
			for range modelSteps {
				m.history = append(m.history, m.act())
				m.check()
				m.step++
				m.advance(stepLength)
				m.check()
			}
			equal(t, m.Bounds("new"), "absent")
		})
	}
}
