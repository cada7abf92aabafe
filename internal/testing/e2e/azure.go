package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/sources/azure"
)

// Azure is a simulator of the world's own, as the target "azure". Its scaler and its items are
// settings in the resource group "shop", each of a scale set with its name. The scale set
// "web" runs 3 instances.
var Azure = &Platform{Model: azure.Platform, Subjects: azureSubjects(Site{}), SubjectsAt: azureSubjects, Notation: azureNotation, start: startAzure, live: liveAzure, quicken: func(target *config.Target) {
	if target.Azure != nil {
		quickenCloud(&target.Azure.Cloud)
	}
}}

// Subscription is a world's Azure.
type Subscription struct {
	*azuresim.Server
	URL string
	// Settings are those of the target.
	Settings Map
	w        *World
	// scaleSets holds the names of those that exist.
	scaleSets sync.Map
}

func startAzure(w *World) Harness {
	s := &Subscription{Server: azuresim.New(), w: w}
	server := httptest.NewServer(s.Server)
	w.T.Cleanup(func() {
		s.ClearFaults()
		server.Close()
	})
	s.URL, s.Settings = server.URL, cloudTarget(w, "azure", server.URL, Map{"subscription": azuresim.DefaultSubscription})
	s.NeedScaleSet("web")
	w.Azure = s
	return azureHarness{s}
}

func (s Site) subscription() string {
	return "/subscriptions/" + cmp.Or(s.Account, azuresim.DefaultSubscription)
}
func (s Site) resourceGroup() string { return s.subscription() + "/resourceGroups/" + s.Named("shop") }

// AzureLocation returns that of the site's resources.
func (s Site) AzureLocation() string { return s.locationOr("westeurope") }

// Setting returns the ID of one in the resource group "shop".
func (s Site) Setting(name string) string {
	return s.resourceGroup() + "/providers/microsoft.insights/autoscalesettings/" + name
}

// SettingVersion is the query of a call on a setting.
const SettingVersion = "?api-version=2022-10-01"

// ScaleSet returns the ID of one in the resource group "shop".
func ScaleSet(name string) string { return Site{}.ScaleSet(name) }

// ScaleSet is the function of that name at a site.
func (s Site) ScaleSet(name string) string {
	return s.resourceGroup() + "/providers/Microsoft.Compute/virtualMachineScaleSets/" + name
}

// NeedScaleSet makes one of 3 instances, or of none on a real account, unless it has made one of that name.
func (s *Subscription) NeedScaleSet(name string) {
	switch _, exists := s.scaleSets.LoadOrStore(name, true); {
	case exists:
	case s.w.Site.Live():
		s.createScaleSet(name)
	default:
		s.AddTarget(azuresim.Target{ID: ScaleSet(name), Capacity: 3})
	}
}

// Profile returns one in YAML's flow style, with further members. Its default is 2.
func Profile(name string, least, most int, more string) string {
	return Site{}.Profile(name, least, most, more)
}

// Profile is the function of that name at a site.
func (s Site) Profile(name string, least, most int, more string) string {
	return fmt.Sprintf(`{name: '%s', capacity: {minimum: "%d", maximum: "%d", default: "%d"}, %s}`, name, s.floor(least), most, s.floor(2), more)
}

// CPURule returns a rule that scales a scale set out, with further members of its trigger.
func CPURule(name string, threshold int, more string) string {
	return Site{}.CPURule(name, threshold, more)
}

// CPURule is the function of that name at a site.
func (s Site) CPURule(name string, threshold int, more string) string {
	return fmt.Sprintf(`{metricTrigger: {metricName: Percentage CPU, metricResourceUri: %s, timeGrain: PT1M, statistic: Average, timeWindow: PT5M, `+
		`timeAggregation: Average, operator: GreaterThan, threshold: %d, %s}, scaleAction: {direction: Increase, type: ChangeCount, value: "1", cooldown: PT5M}}`,
		s.ScaleSet(name), threshold, more)
}

// Properties returns those of an enabled setting for the scale set of a name.
func Properties(name string, profiles ...string) string { return Site{}.Properties(name, profiles...) }

// Properties is the function of that name at a site. On a real account the setting is disabled.
func (s Site) Properties(name string, profiles ...string) string {
	lines := fmt.Sprintf("targetResourceUri: %s\nenabled: %t\nprofiles:\n", s.ScaleSet(name), !s.Live())
	for _, profile := range profiles {
		lines += "- " + profile + "\n"
	}
	return lines
}

// AutoscaleSetting returns the manifest of one in the resource group "shop". The lines go into its spec.
func AutoscaleSetting(name string, lines ...string) string {
	return Site{}.autoscaleSetting(name, lines...)
}

func (s Site) autoscaleSetting(name string, lines ...string) string {
	return fmt.Sprintf("apiVersion: azure.scalesync.io/v1\nkind: AutoscaleSetting\nmetadata: {name: %s}\nspec:\n  resourceGroup: %s\n  location: %s\n",
		name, s.Named("shop"), s.AzureLocation()) + indented(lines)
}

// Live returns a setting of the resource group "shop", or nil if it does not exist.
func (s *Subscription) Live(name string) Map {
	if s.w.Site.Live() {
		return s.w.getJSON(s.URL + s.w.Site.Setting(name) + SettingVersion)
	}
	return policy.As[Map](s.Setting("shop", name))
}

// Profiles returns a setting's.
func (s *Subscription) Profiles(name string) []any {
	return policy.Dig[[]any](s.Live(name), "properties", "profiles")
}

// Put creates or replaces a setting as the holder of a token would. It keeps the tags.
func (s *Subscription) Put(token, name string, lines ...string) {
	s.w.T.Helper()
	s.NeedScaleSet(name)
	s.Send(token, http.MethodPut, name, s.Body(tagsOf(s.Live(name)), lines...))
}

// tagsOf leaves out the tag that only a reply may have.
func tagsOf(setting Map) Map {
	tags := Map{}
	maps.Copy(tags, policy.Dig[Map](setting, "tags"))
	delete(tags, "$type")
	return tags
}

// Body returns that of a PUT of a setting. The lines are its properties.
func (s *Subscription) Body(tags Map, lines ...string) Map {
	s.w.T.Helper()
	properties := *Input[Map](s.w, lines...)
	for _, profile := range policy.Dig[[]any](properties, "profiles") {
		if profile := profile.(Map); profile["rules"] == nil {
			profile["rules"] = []any{}
		}
	}
	return Map{"location": s.w.Site.AzureLocation(), "tags": tags, "properties": properties}
}

// Send makes a call on a setting as the holder of a token would.
func (s *Subscription) Send(token, method, name string, body Map) {
	s.w.T.Helper()
	s.w.sendJSON(token, method, s.URL+s.w.Site.Setting(name)+SettingVersion, body)
}

// Tag sets a tag on a setting.
func (s *Subscription) Tag(name, key, value string) {
	s.w.T.Helper()
	if s.TryTagsCall(name, key, value) {
		return
	}
	live := s.Live(name)
	tags := tagsOf(live)
	tags[key] = value
	s.Send(Operator, http.MethodPut, name, Map{"location": live["location"], "tags": tags, "properties": live["properties"]})
}

// TryTagsCall sets a tag with Resource Manager's own call, which may not serve settings.
func (s *Subscription) TryTagsCall(name, key, value string) (accepted bool) {
	s.w.T.Helper()
	code, _ := s.Try(http.MethodPatch, s.w.Site.Setting(name)+"/providers/Microsoft.Resources/tags/default?api-version=2021-04-01",
		Map{"operation": "Merge", "properties": Map{"tags": Map{key: value}}})
	return code < http.StatusMultipleChoices
}

// Writes returns those that the simulator received from scalesync, refused ones too, without pauses.
func (s *Subscription) Writes() []azuresim.Request {
	return slices.DeleteFunc(s.Requests(), func(r azuresim.Request) bool { return !r.Write || r.Token != ProgramKey || isAzurePause(r) })
}

type azureHarness struct{ s *Subscription }

func (h azureHarness) Target() Map { return h.s.Settings }

func (h azureHarness) Received() (writes []Write) {
	for _, request := range h.s.Writes() {
		writes = append(writes, readAzureWrite(request))
	}
	return writes
}

func (h azureHarness) ScalerID() policy.ID { return "azure/autoscale/shop/web" }

func webBounds(least, most int) string {
	return Properties("web", Profile("default", least, most, "rules: ["+CPURule("web", 75, "")+"]"))
}

func (h azureHarness) DeclareBounds(least, most int) string {
	return AutoscaleSetting("web", webBounds(least, most))
}
func (h azureHarness) PutBounds(least, most int) { h.s.Put(Operator, "web", webBounds(least, most)) }

func (h azureHarness) bounds() (bounds []int) {
	for _, field := range []string{"minimum", "maximum"} {
		bound, err := strconv.Atoi(policy.Dig[string](h.s.Profiles("web")[0], "capacity", field))
		h.s.w.Must(err)
		bounds = append(bounds, bound)
	}
	return bounds
}

func (h azureHarness) LiveBounds() string {
	bounds := h.bounds()
	return fmt.Sprintf("%d..%d", bounds[0], bounds[1])
}

func (h azureHarness) Load() int           { return h.s.Capacity(ScaleSet("web")) }
func (h azureHarness) SetLoad(running int) { h.s.SetCapacity(ScaleSet("web"), running) }
func (h azureHarness) ValueField() string  { return cpuTrigger + "threshold" }

const cpuTrigger = "profiles[default].rules[Percentage CPU/Increase].metricTrigger."

func (s Site) withThreshold(name string, threshold int, more string) string {
	return s.Properties(name, s.Profile("default", 2, 20, "rules: ["+s.CPURule(name, threshold, more)+"]"))
}

func (h azureHarness) Declare(name string, value int) string {
	h.s.NeedScaleSet(name)
	return h.s.w.Site.autoscaleSetting(name, h.s.w.Site.withThreshold(name, value, ""))
}
func (h azureHarness) Put(name string, value int) {
	h.s.Put(Operator, name, h.s.w.Site.withThreshold(name, value, ""))
}

func (h azureHarness) Value(name string) int {
	if profiles := h.s.Profiles(name); profiles != nil {
		return numberAt(policy.Dig[[]any](profiles[0], "rules")[0], "metricTrigger", "threshold")
	}
	return 0
}

func (h azureHarness) Tunables() []Tunable {
	return []Tunable{{
		ID: h.ScalerID(), PausedWith: h.ScalerID(),
		Fields:  []TunableField{{"profiles[default].capacity.minimum", []int{2, 1, 3}}, {"profiles[default].capacity.maximum", []int{20, 10, 50}}},
		Declare: func(v []int) string { return h.DeclareBounds(v[0], v[1]) },
		Put:     func(v []int) { h.PutBounds(v[0], v[1]) },
		Read:    h.bounds,
	}}
}

func (h azureHarness) MarkPaused(id policy.ID, until string) {
	h.s.Tag(path.Base(string(id)), "scalesync.io-pause-until", until)
}

func (h azureHarness) OnNextUpdate(at Moment, hook func()) {
	var called atomic.Bool
	h.s.OnRequest(func(r azuresim.Request) {
		// A write begins with a fresh read. A poll makes one only of what does not exist.
		if due := r.Write && at >= BeforeReply || r.Operation == "settings.get" && at < BeforeReply; !due || r.Token != ProgramKey || called.Swap(true) {
			return
		}
		hook()
		if fault, spoilt := map[Moment]azuresim.FaultKind{InsteadOfRequest: azuresim.AccessDenied, InsteadOfReply: azuresim.LostReply}[at]; spoilt {
			h.s.Inject(azuresim.Fault{Kind: fault, RequestID: r.ID, Times: 1})
		}
	})
}

func (h azureHarness) ReadOutage(string) (begin, end func()) {
	return func() {
		h.s.Inject(azuresim.Fault{Kind: azuresim.AccessDenied, Operation: "settings.list", Token: ProgramKey})
	}, h.s.ClearFaults
}
