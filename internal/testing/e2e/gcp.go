package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
	"github.com/scalesync/scalesync/sources/gcp"
)

// GCP is a simulator of the world's own, as the target "gcp". Its scaler and its items are
// autoscalers in Zone, each of a group with its name. The group "web" runs 3 instances.
var GCP = &Platform{Model: gcp.Platform, Subjects: gcpSubjects(Site{}), SubjectsAt: gcpSubjects, Notation: gcpNotation, start: startGCP, live: liveGCP, quicken: func(target *config.Target) {
	if target.GCP != nil {
		quickenCloud(&target.GCP.Cloud)
	}
}}

// The scopes of the tests' autoscalers.
const (
	Zone   = "zones/us-central1-a"
	Region = "regions/us-central1"
)

// Zone is the constant of that name at a site.
func (s Site) Zone() string { return "zones/" + s.locationOr(path.Base(Zone)) }

func (s Site) region() string {
	zone := path.Base(s.Zone())
	return "regions/" + zone[:max(strings.LastIndex(zone, "-"), 0)]
}

// Idle returns the line of a policy that keeps an autoscaler on a real account from acting.
func (s Site) Idle() string { return when(s.Live(), "mode: 'OFF'\n") }

// Google is a world's Google Cloud.
type Google struct {
	*gcpsim.Server
	URL string
	// Settings are those of the target.
	Settings Map
	w        *World
	project  string
	// groups holds the paths of those that exist.
	groups sync.Map
}

func startGCP(w *World) Harness {
	g := &Google{Server: gcpsim.New(), w: w, project: gcpsim.DefaultProject}
	server := httptest.NewServer(g.Server)
	w.T.Cleanup(func() {
		g.ClearFaults()
		server.Close()
	})
	g.URL, g.Settings = server.URL, cloudTarget(w, "gcp", server.URL, Map{"project": gcpsim.DefaultProject})
	g.NeedGroup(Zone, "web")
	w.Google = g
	return gcpHarness{g}
}

// NeedGroup makes a group of 3 instances, or of none on a real account, unless it has made one of that name.
func (g *Google) NeedGroup(scope, name string) {
	switch _, exists := g.groups.LoadOrStore(scope+"/"+name, true); {
	case exists:
	case g.w.Site.Live():
		g.createGroup(scope, name)
	default:
		g.AddGroup(gcpsim.Group{Scope: scope, Name: name, TargetSize: 3, HasBackendService: true})
	}
}

// Autoscaler returns the manifest of one for the group of its name. The lines go into its policy.
func Autoscaler(scope, name string, settings ...string) string {
	field, place, _ := strings.Cut(scope, "s/")
	return fmt.Sprintf("apiVersion: gcp.scalesync.io/v1\nkind: Autoscaler\nmetadata: {name: %s}\nspec:\n  %s: %s\n  target: %[1]s\n", name, field, place) +
		indented([]string{"autoscalingPolicy:", indented(settings)})
}

// Replicas returns the lines of an autoscaler's bounds.
func Replicas(least, most int) string {
	return fmt.Sprintf("minNumReplicas: %d\nmaxNumReplicas: %d", least, most)
}

// Live returns an autoscaler, or nil if it does not exist.
func (g *Google) Live(scope, name string) Map {
	if g.w.Site.Live() {
		return g.w.getJSON(fmt.Sprintf("%s/compute/v1/projects/%s/%s/autoscalers/%s", g.URL, g.project, scope, name))
	}
	return policy.As[Map](g.Autoscaler(scope, name))
}

// Policy returns an autoscaler's policy, or nil if it does not exist.
func (g *Google) Policy(scope, name string) Map {
	return policy.Dig[Map](g.Live(scope, name), "autoscalingPolicy")
}

// Put creates or replaces an autoscaler as the operator. It keeps the description.
func (g *Google) Put(scope, name string, settings ...string) {
	g.w.T.Helper()
	g.NeedGroup(scope, name)
	body, method := Map{
		"name": name, "autoscalingPolicy": *Input[Map](g.w, settings...),
		"target": fmt.Sprintf("projects/%s/%s/instanceGroupManagers/%s", g.project, scope, name),
	}, http.MethodPost
	if live := g.Live(scope, name); live != nil {
		method = http.MethodPut
		if live["description"] != nil {
			body["description"] = live["description"]
		}
	}
	g.Send(Operator, method, scope, name, body)
}

// Patch changes an autoscaler, by a merge patch in YAML, as the holder of a token would.
func (g *Google) Patch(token, scope, name, patch string) {
	g.w.T.Helper()
	body := *Input[Map](g.w, patch)
	body["name"] = name
	g.Send(token, http.MethodPatch, scope, name, body)
}

// Send makes a write as the holder of a token would.
func (g *Google) Send(token, method, scope, name string, body Map) {
	g.w.T.Helper()
	address := scope + "/autoscalers"
	if method == http.MethodDelete {
		address += "/" + name
	} else if method != http.MethodPost {
		address += "?autoscaler=" + name
	}
	if g.w.Site.Live() {
		g.Do(method, address, body) // a real operation takes time
		return
	}
	g.w.sendJSON(token, method, g.URL+"/compute/v1/projects/"+g.project+"/"+address, body)
}

// Writes returns those that the simulator received from scalesync, refused ones too, without pauses.
func (g *Google) Writes() []gcpsim.Request {
	return slices.DeleteFunc(g.Requests(), func(r gcpsim.Request) bool { return !r.Write || r.Token != ProgramKey || isGCPPause(r) })
}

type gcpHarness struct{ g *Google }

func (h gcpHarness) Target() Map { return h.g.Settings }

func (h gcpHarness) Received() (writes []Write) {
	for _, request := range h.g.Writes() {
		writes = append(writes, readGCPWrite(request))
	}
	return writes
}

func (h gcpHarness) ScalerID() policy.ID { return "gcp/autoscaler/us-central1-a/web" }

func (h gcpHarness) DeclareBounds(least, most int) string {
	return Autoscaler(Zone, "web", Replicas(least, most))
}
func (h gcpHarness) PutBounds(least, most int) { h.g.Put(Zone, "web", Replicas(least, most)) }

func (h gcpHarness) LiveBounds() string {
	live := h.g.Policy(Zone, "web")
	return fmt.Sprintf("%d..%d", numberAt(live, "minNumReplicas"), numberAt(live, "maxNumReplicas"))
}

func (h gcpHarness) Load() int           { return h.g.TargetSize(Zone, "web") }
func (h gcpHarness) SetLoad(running int) { h.g.SetTargetSize(Zone, "web", running) }
func (h gcpHarness) ValueField() string  { return "autoscalingPolicy.coolDownPeriodSec" }

func (s Site) coolDown(seconds int) string {
	return fmt.Sprintf("%s%s\ncoolDownPeriodSec: %d", s.Idle(), Replicas(s.floor(2), 20), seconds)
}

func (h gcpHarness) Declare(name string, value int) string {
	site := h.g.w.Site
	h.g.NeedGroup(site.Zone(), site.Named(name))
	return Autoscaler(site.Zone(), site.Named(name), site.coolDown(value))
}

func (h gcpHarness) Put(name string, value int) {
	site := h.g.w.Site
	h.g.Put(site.Zone(), site.Named(name), site.coolDown(value))
}

func (h gcpHarness) Value(name string) int {
	return max(numberAt(h.g.Policy(h.g.w.Site.Zone(), h.g.w.Site.Named(name)), "coolDownPeriodSec"), 0)
}

func (h gcpHarness) Tunables() []Tunable {
	return []Tunable{{
		ID: h.ScalerID(), PausedWith: h.ScalerID(),
		Fields:  []TunableField{{"autoscalingPolicy.minNumReplicas", []int{2, 1, 3}}, {"autoscalingPolicy.maxNumReplicas", []int{20, 10, 50}}},
		Declare: func(v []int) string { return h.DeclareBounds(v[0], v[1]) },
		Put:     func(v []int) { h.PutBounds(v[0], v[1]) },
		Read: func() []int {
			live := h.g.Policy(Zone, "web")
			return []int{numberAt(live, "minNumReplicas"), numberAt(live, "maxNumReplicas")}
		},
	}}
}

func (h gcpHarness) MarkPaused(id policy.ID, until string) {
	scope := h.g.w.Site.region()
	if zone := h.g.w.Site.Zone(); strings.HasSuffix(path.Dir(string(id)), path.Base(zone)) {
		scope = zone
	}
	h.g.Patch(Operator, scope, path.Base(string(id)), fmt.Sprintf("description: %s=%s", policy.PauseUntilKey, until))
}

func (h gcpHarness) OnNextUpdate(at Moment, hook func()) {
	var called atomic.Bool
	h.g.OnRequest(func(r gcpsim.Request) {
		// A write begins with a fresh read, and a poll makes none.
		if due := r.Write && at >= BeforeReply || r.Method == "autoscalers.get" && at < BeforeReply; !due || r.Token != ProgramKey || called.Swap(true) {
			return
		}
		hook()
		if fault, spoilt := map[Moment]gcpsim.FaultKind{InsteadOfRequest: gcpsim.AccessDenied, InsteadOfReply: gcpsim.LostReply}[at]; spoilt {
			h.g.Inject(gcpsim.Fault{Kind: fault, RequestID: r.ID, Times: 1})
		}
	})
}

func (h gcpHarness) ReadOutage(string) (begin, end func()) {
	return func() { h.g.Deny(ProgramKey, "compute.autoscalers.list") }, h.g.AllowAll
}
