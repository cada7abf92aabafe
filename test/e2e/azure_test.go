package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

const settingID = policy.ID("azure/autoscale/shop/web")

// usual returns the properties of the setting "web" with one profile, which has some rules.
func usual(least, most int, rules ...string) string {
	return e2e.Properties("web", e2e.Profile("default", least, most, "rules: ["+strings.Join(rules, ", ")+"]"))
}

func declareSetting(w *e2e.World, lines ...string) {
	w.Commit("web.yaml", e2e.AutoscaleSetting("web", lines...))
}

// syncedSetting returns a pruning world in which the setting "web" is declared and in sync.
func syncedSetting(t *testing.T, lines ...string) *e2e.World {
	t.Helper()
	w := pruning(t, e2e.Azure)
	declareSetting(w, lines...)
	w.Run(0, "sync")
	converged(t, w)
	return w
}

// seedSetting stores the setting "web" as it is given, with no checks.
func seedSetting(w *e2e.World, tags e2e.Map, properties ...string) {
	content, err := json.Marshal(e2e.Map{
		"id": azuresim.SettingID("shop", "web"), "name": "web", "location": "West Europe", "tags": tags, "properties": *e2e.Input[e2e.Map](w, properties...),
	})
	w.Must(err)
	w.Azure.AddSetting(content)
}

func TestSettingIsInSyncWhateverAzureEchoes(t *testing.T) {
	w := newWorld(t, e2e.Azure)
	w.Azure.SetUnverified(azuresim.Unverified{ShortensDurations: true, ReversesRules: true, LowersResourceIDs: true, ShowsDisplayLocation: true, AddsTypeTag: true})
	slow := strings.Replace(e2e.CPURule("web", 90, "dimensions: [{dimensionName: VMName, operator: Equals, values: [b, a]}]"), "cooldown: PT5M", "cooldown: PT60M", 1)
	properties := func(threshold int) string {
		return usual(2, 10, e2e.CPURule("web", 70, ""), slow, e2e.CPURule("web", threshold, ""))
	}
	declareSetting(w, properties(70), "notifications: [{operation: Scale, email: {sendToSubscriptionAdministrator: false, customEmails: []}, webhooks: null}]")
	w.Run(0, "sync")
	converged(t, w)
	w.Run(0, "import", "imported")
	w.Run(0, "diff", "imported")

	// Identical rules count, and a write sends no $type tag.
	w.Unaudited = true // what is sent back has Azure's spellings, and what is stored has not
	declareSetting(w, properties(80))
	w.Run(0, "sync")
	converged(t, w)
	w.Contains(string(w.Azure.Setting("shop", "web")), "70.0", "80.0", "90.0", `"DimensionName"`)
}

func TestNamesAreMatchedWithoutCase(t *testing.T) {
	w := pruning(t, e2e.Azure)
	w.Commit("web.yaml", strings.Replace(e2e.AutoscaleSetting("web", usual(2, 10)), "name: web", "name: Web", 1))
	w.Run(0, "sync")
	require.Equal(t, w.Azure.Live("web")["name"], "Web")

	w.Commit("web.yaml", strings.NewReplacer("name: web", "name: WEB", "shop", "Shop", "virtualMachineScaleSets", "virtualmachinescalesets").Replace(e2e.AutoscaleSetting("web", usual(2, 10))))
	converged(t, w)
	const typed = "azure/autoscale/Shop/Web"
	w.Run(0, "diff", "--id", typed)
	w.Contains(w.Run(0, "pause", typed, "--reason", "x", "-o", "json").Stdout, string(settingID))
	w.Contains(w.Run(0, "audit", "log", "--id", typed).Stdout, string(settingID))
}

func TestPutKeepsTagsUnknownFieldsAndWhatIsAbsent(t *testing.T) {
	w := newWorld(t, e2e.Azure)
	seedSetting(w, e2e.Map{"team": "shop"}, usual(2, 10, e2e.CPURule("web", 70, "newerOption: 9007199254740993, metricResourceLocation: westeurope"), e2e.CPURule("web", 90, "")),
		"newerPolicy: {depth: 0}\ntargetResourceLocation: westeurope\nnotifications: null")
	declareSetting(w, usual(2, 10, e2e.CPURule("web", 90, ""), e2e.CPURule("web", 70, "")))
	converged(t, w)

	before := w.Azure.Live("web")
	declareSetting(w, usual(2, 10, e2e.CPURule("web", 90, ""), e2e.CPURule("web", 75, "")))
	w.Run(0, "sync")
	delete(before, "id")
	policy.Dig[e2e.Map](policy.Dig[[]any](policy.Dig[[]any](before, "properties", "profiles")[0], "rules")[0], "metricTrigger")["threshold"] = 75.0
	require.Equal(t, policy.As[e2e.Map](w.Azure.Writes()[0].Body), before)
}

func TestAbsentDividePerInstanceEqualsFalseAndDiffersFromTrue(t *testing.T) {
	w := syncedSetting(t, usual(2, 10, e2e.CPURule("web", 70, "dividePerInstance: false")))
	declareSetting(w, usual(2, 10, e2e.CPURule("web", 70, "")))
	converged(t, w)
	w.Azure.Put(e2e.Operator, "web", usual(2, 10, e2e.CPURule("web", 70, "dividePerInstance: true")))
	w.Contains(fields(w.Plan(0, "sync"))[0], "dividePerInstance true → false")
}

func TestProfilesThatThePortalGeneratedAreKept(t *testing.T) {
	w := newWorld(t, e2e.Azure)
	office := e2e.Profile("office", 2, 20, e2e.Weekly("Tuesday, Monday", 9))
	w.Azure.Put(e2e.Operator, "web", e2e.Properties("web", office, e2e.Profile(`{"name":"Auto created default","for":"office"}`, 2, 5, e2e.Weekly("Monday, Tuesday", 17))))
	w.Run(0, "import", "imported")
	w.Run(0, "diff", "imported")

	declareSetting(w, e2e.Properties("web", e2e.Profile(`{"name": "Auto created default", "for": "office"}`, 2, 5, e2e.Weekly("Tuesday, Monday", 18)), office))
	require.Equal(t, fields(w.Plan(0, "sync")), []string{"profiles[Auto created default for office].recurrence.schedule.hours [17] → [18]"})
	require.Equal(t, len(w.Azure.Profiles("web")), 2)
}

func TestSuccessIsReportedOnlyIfTheSettingHasTheNewValue(t *testing.T) {
	w := syncedSetting(t, usual(1, 10))
	declareSetting(w, usual(2, 10))
	w.Azure.Inject(azuresim.Fault{Kind: azuresim.IgnoresWrite, Operation: "settings.put"})
	require.Equal(t, w.Plan(2, "sync").Changes[0].Outcome, audit.Unknown)
}

func TestAdministratorFlagsAreImportedAndResentUnchanged(t *testing.T) {
	w := newWorld(t, e2e.Azure)
	const flagged = "notifications: [{operation: Scale, email: {sendToSubscriptionAdministrator: true}}]"
	seedSetting(w, nil, usual(2, 10), flagged)
	w.Run(0, "import", "imported")
	w.Contains(w.Run(0, "validate", "imported").All(), "refused in new settings since April 2024")
	declareSetting(w, usual(2, 20), flagged)
	w.Run(0, "sync")
	w.Contains(string(w.Azure.Writes()[0].Body), `"sendToSubscriptionAdministrator":true`)
}

func TestTargetHasOneSettingAndThatCannotChangeItsTarget(t *testing.T) {
	w := syncedSetting(t, usual(2, 10))
	w.Azure.AddResourceGroup("ops")
	moved := strings.Replace(e2e.AutoscaleSetting("web", usual(2, 10)), "resourceGroup: shop", "resourceGroup: ops", 1)
	w.Commit("second.yaml", moved)
	w.Contains(w.Plan(2, "sync").Errors[0], "a resource takes one autoscale setting")

	w.Azure.NeedScaleSet("api")
	w.Commit("second.yaml", "", "web.yaml", e2e.AutoscaleSetting("web", strings.Replace(usual(2, 10), "/web", "/api", 1)))
	change := w.Plan(1, "sync", "--force").Changes[0]
	require.Equal(t, []any{change.Held, len(w.Writes())}, []any{"conflict", 1})
	w.Contains(change.Message, "needs a replacement")

	w.Commit("web.yaml", moved)
	w.Run(0, "sync")
	require.Equal(t, []string{w.Azure.Writes()[1].Operation, w.Azure.Writes()[2].ResourceGroup}, []string{"settings.delete", "ops"})
}

// fixed returns a profile whose fixed date runs between two hours from now, on Tokyo's clock.
func fixed(name string, most, from, until int) string {
	clock := func(hours int) string {
		return time.Now().UTC().Truncate(time.Hour).Add(time.Duration(hours+9) * time.Hour).Format("2006-01-02T15:04:05")
	}
	return e2e.Profile(name, 2, most, fmt.Sprintf("fixedDate: {timeZone: Tokyo Standard Time, start: '%s', end: '%s'}", clock(from), clock(until)))
}

func TestCapacityGuardGoesByTheProfileInForce(t *testing.T) {
	t.Parallel()
	small, large := e2e.Profile("default", 2, 10, ""), e2e.Profile("default", 2, 50, "")
	today := time.Now().UTC().Weekday()
	since := func(name string, most, daysAgo int) string {
		return e2e.Profile(name, 2, most, e2e.Weekly(((today+7-time.Weekday(daysAgo))%7).String(), 12))
	}
	disabled := strings.Replace(e2e.Properties("web", small), "enabled: true", "enabled: false", 1)
	for name, c := range map[string]struct {
		git, live string
		held      bool
	}{
		"a profile was added for now":      {e2e.Properties("web", small), e2e.Properties("web", small, fixed("incident", 50, -2, 3)), true},
		"a profile was added for later":    {e2e.Properties("web", large), e2e.Properties("web", large, fixed("sale", 99, 5, 8)), false},
		"a lower profile was removed":      {e2e.Properties("web", large, fixed("quiet", 10, -2, 3)), e2e.Properties("web", large), true},
		"a lower profile was put off":      {e2e.Properties("web", large, fixed("quiet", 10, -2, 3)), e2e.Properties("web", large, fixed("quiet", 10, 5, 8)), true},
		"an idle profile was raised":       {e2e.Properties("web", small, fixed("sale", 50, -2, 3)), e2e.Properties("web", large, fixed("sale", 50, -2, 3)), false},
		"autoscaling was turned off":       {e2e.Properties("web", small), disabled, true},
		"the latest recurrence was raised": {e2e.Properties("web", since("a", 10, 2), since("b", 99, 4)), e2e.Properties("web", since("a", 50, 2), since("b", 99, 4)), true},
		"an earlier recurrence was raised": {e2e.Properties("web", since("a", 99, 2), since("b", 10, 4)), e2e.Properties("web", since("a", 99, 2), since("b", 50, 4)), false},
		"overlapping dates were reordered": {
			e2e.Properties("web", fixed("a", 10, -2, 3), fixed("b", 50, -3, 4)), e2e.Properties("web", fixed("b", 50, -3, 4), fixed("a", 10, -2, 3)), true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := syncedSetting(t, c.git)
			w.Azure.Put(e2e.Operator, "web", c.live)
			w.Azure.SetCapacity(e2e.ScaleSet("web"), 43)
			if !c.held {
				require.Equal(t, w.Plan(0, "sync").Changes[0].Effects, nil)
				return
			}
			require.Equal(t, []any{w.Plan(1, "sync").Changes[0].Held, len(w.Writes())}, []any{"capacity", 1})
			require.Equal(t, w.Plan(0, "sync", "--force").Changes[0].Effects, []string{"sheds 33 of the 43 running instances"})
			converged(t, w)
		})
	}
}

func TestPlansAreCountedAndOtherTargetsAreUnknown(t *testing.T) {
	w := newWorld(t, e2e.Azure)
	const gateway = "/subscriptions/" + azuresim.DefaultSubscription + "/resourceGroups/shop/providers/Microsoft.ApiManagement/service/gateway"
	for id, message := range map[string]string{azuresim.PlanID("shop", "plan"): "43 instances", gateway: "counts only scale sets and App Service plans"} {
		properties := func(most int) string { return strings.Replace(usual(2, most), e2e.ScaleSet("web"), id, 1) }
		w.Azure.AddTarget(azuresim.Target{ID: id, Capacity: 43})
		w.Azure.Put(e2e.Operator, "web", properties(50))
		declareSetting(w, properties(10))
		w.Contains(w.Plan(1, "sync").Changes[0].Message, message)
		w.Azure.Send(e2e.Operator, http.MethodDelete, "web", nil)
	}
}

func TestScaleSetOfAKSIsHeldAsOwner(t *testing.T) {
	w := newWorld(t, e2e.Azure)
	w.Azure.AddTarget(azuresim.Target{ID: e2e.ScaleSet("web"), Capacity: 3, Tags: map[string]string{"aks-managed-poolName": "general"}})
	declareSetting(w, usual(2, 10))
	require.Equal(t, w.Plan(1, "sync", "--force").Changes[0].Held, "owner")
	w.Azure.Deny(e2e.ProgramKey, "Microsoft.Compute/virtualMachineScaleSets/read")
	w.Run(2, "sync", "--force")
	require.Equal(t, len(w.Writes()), 0)
}

func TestWebhookSecretsAreSentAndNeverShownOrStored(t *testing.T) {
	hook := func(token string) string {
		return "notifications: [{operation: Scale, webhooks: [{serviceUri: 'https://hooks.example.com/T1/" + token + "', properties: {key: k-" + token + "}}]}]"
	}
	w := syncedSetting(t, usual(2, 10), hook("first-secret"))
	w.Azure.Put(e2e.Operator, "web", usual(2, 10), hook("second-secret"))
	shown := w.Run(1, "diff").All() + w.Run(0, "import", "imported").All() + w.Run(0, "adopt", "repo", string(settingID)).All()
	w.Run(0, "diff", "imported")
	shown += w.Run(0, "sync", "-o", "json").All()
	w.Contains(string(w.Azure.Setting("shop", "web")), "T1/first-secret", "k-first-secret")
	w.Contains(shown, policy.Masked, "leaves notifications as it is live")
	for _, file := range []string{w.StateDir + "/audit.db", w.Dir + "/imported/azure/shop/autoscale-web.yaml"} {
		content, err := os.ReadFile(file)
		w.Must(err)
		shown += string(content)
	}
	require.Equal(t, strings.Contains(shown, "-secret"), false)
}

func TestPauseTagsAreSetWhicheverCallAzureTakes(t *testing.T) {
	t.Parallel()
	for name, refuses := range map[string]bool{"the tags call": false, "a put": true} {
		t.Run(name, func(t *testing.T) {
			w := syncedSetting(t, usual(2, 10))
			w.Azure.Tag("web", "team", "shop")
			w.Azure.Tag("web", "Scalesync.io-Pause-Until", "2020-01-01T00:00:00Z")
			w.Azure.SetUnverified(azuresim.Unverified{RefusesTagsCall: refuses, AddsTypeTag: true})
			w.Run(0, "pause", string(settingID), "--reason", "a sale")
			require.Equal(t, policy.Dig[string](w.Azure.Live("web"), "tags", "scalesync.io-pause-reason"), "a sale")
			declareSetting(w, usual(2, 20))
			require.Equal(t, w.Plan(1, "sync").Changes[0].Held, "paused")
			w.Run(0, "resume", string(settingID))
			require.Equal(t, w.Azure.Live("web")["tags"], any(e2e.Map{"team": "shop"}))
		})
	}
}

func TestWriteIsSentOnceAndRegistersNoProvider(t *testing.T) {
	w := syncedSetting(t, usual(2, 10))
	declareSetting(w, usual(2, 20))
	for i, kind := range []azuresim.FaultKind{azuresim.Throttle, azuresim.ServerError} {
		w.Azure.Inject(azuresim.Fault{Kind: kind, Operation: "settings.put", Times: 1})
		w.Run(2, "sync")
		require.Equal(t, len(w.Writes()), 2+i)
	}
	w.Azure.SetUnregistered(true)
	w.Contains(w.Run(2, "sync").All(), "MissingSubscriptionRegistration")
	require.Equal(t, slices.ContainsFunc(w.Azure.Requests(), func(r azuresim.Request) bool { return strings.HasPrefix(r.Operation, "provider.") }), false)
}

func TestListThatOmitsASettingCreatesAndReleasesNothing(t *testing.T) {
	w := syncedSetting(t, usual(2, 10))
	w.Azure.Inject(azuresim.Fault{Kind: azuresim.OmitsSettings})
	converged(t, w)
	w.Commit("web.yaml", "", ".scalesync-allow-empty", "\n")
	w.Azure.Inject(azuresim.Fault{Kind: azuresim.AccessDenied, Operation: "settings.get"})
	require.Equal(t, w.Plan(2, "sync").Targets[0].Unknown, 1)
	require.Equal(t, w.Records(audit.Drift, audit.Release), nil)
}

func TestNextPageIsNeverFetchedFromAnotherHost(t *testing.T) {
	w := syncedSetting(t, usual(2, 10))
	w.Azure.Put(e2e.Operator, "api", e2e.Properties("api", e2e.Profile("default", 2, 10, "")))
	w.Azure.SetPageSize(1)
	w.Contains(w.Run(0, "import", "imported").Stdout, "Wrote 2 files")

	var reached atomic.Bool
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer other.Close()
	w.Azure.SetForeignLink(other.URL + "/next")
	w.Azure.Inject(azuresim.Fault{Kind: azuresim.ForeignNextLink})
	w.Contains(w.Plan(2, "diff").Errors[0], "is not followed")
	require.Equal(t, reached.Load(), false)
}

func TestEachResourceGroupFailsOnItsOwn(t *testing.T) {
	w := syncedSetting(t, usual(2, 10))
	w.Azure.AddResourceGroup("ops")
	w.Azure.Confine(e2e.ProgramKey, "shop")
	w.Azure.Settings["azure"].(e2e.Map)["resource_groups"] = []string{"Shop", "ops"}
	inGroup := func(group string) string {
		return strings.Replace(e2e.AutoscaleSetting("api", e2e.Properties("api", e2e.Profile("default", 2, 10, ""))), "resourceGroup: shop", "resourceGroup: "+group, 1)
	}
	w.Commit("api.yaml", inGroup("ops"), "web.yaml", e2e.AutoscaleSetting("web", usual(2, 20)))
	result := w.Plan(2, "sync")
	require.Equal(t, []any{result.Targets[0].Unknown, result.Changes[0].Outcome}, []any{1, audit.Applied})

	w.Commit("api.yaml", inGroup("elsewhere"))
	w.Contains(w.Plan(2, "diff").Errors[0], "add it to azure.resource_groups")
}

func TestMissingGroupOrTargetIsAnErrorAndNoWrite(t *testing.T) {
	w := newWorld(t, e2e.Azure)
	w.Commit("web.yaml", strings.Replace(e2e.AutoscaleSetting("web", usual(2, 10)), "resourceGroup: shop", "resourceGroup: shpo", 1),
		"api.yaml", e2e.AutoscaleSetting("api", e2e.Properties("api", e2e.Profile("default", 2, 10, ""))))
	w.Contains(strings.Join(w.Plan(2, "sync").Errors, "\n"), "the resource group shpo does not exist", "virtualMachineScaleSets/api, does not exist")
	require.Equal(t, len(w.Writes()), 0)
}

func TestActivityLogNamesWhoChangedASetting(t *testing.T) {
	w := syncedSetting(t, usual(2, 10))
	w.Start()
	awaitTrail(w, time.Now().Add(7*time.Second)) // the creation is by then no candidate for anything
	w.Azure.Inject(azuresim.Fault{Kind: azuresim.LostReply, Operation: "settings.put", Token: e2e.ProgramKey, Times: 1})
	w.Azure.Put("night-shift", "web", usual(2, 2)) // the engine scales in, and logs that too
	require.Equal(t, w.AwaitRecord(audit.Drift, hasSuspects).Actor.Name, "night-shift@example.com")
	w.AwaitRecord(audit.DriftEnd, nil)
	awaitTrail(w, time.Now().Add(6*time.Second))
	require.Equal(t, []int{len(w.Records(audit.Change)), len(w.Records(audit.Drift)[0].Candidates)}, []int{0, 0})

	w.Azure.Put("tidy", "web", usual(2, 10))
	w.Contains(w.AwaitRecord(audit.Change, nil).Message, "does not say what it set")
	require.Equal(t, w.Status().Targets[0].Counts[syncer.InSync], 1)
}
