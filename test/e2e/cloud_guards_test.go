package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestDaemonDeletesNothingForASuccessorThatCannotBeCreated(t *testing.T) {
	t.Parallel()
	const foreign = "target: projects/stage/zones/us-central1-a/instanceGroupManagers/web"
	for says, c := range map[string]struct {
		platform *e2e.Platform
		slip     []string
	}{
		"resource group shpo does not exist": {e2e.Azure, []string{"resourceGroup: shop", "resourceGroup: shpo"}},
		"resource group shpa does not exist": {e2e.Azure, []string{"shop", "shpa"}},
		"of the project stage":               {e2e.GCP, []string{"name: web", "name: shop", "target: web", foreign}},
		"does not exist in us-central1-b":    {e2e.GCP, []string{"us-central1-a", "us-central1-b"}},
	} {
		t.Run(says, func(t *testing.T) {
			w := pruning(t, c.platform)
			h := w.HarnessOf(c.platform)
			h.PutBounds(2, 10)
			revision := w.Commit("web.yaml", h.DeclareBounds(2, 10))
			w.Start()
			w.AwaitSync(revision)
			w.Commit("web.yaml", strings.NewReplacer(c.slip...).Replace(h.DeclareBounds(2, 10)))
			w.Contains(awaitHold(w, h.ScalerID(), "conflict").Message, says)
			require.Equal(t, len(w.Writes()), 0)
		})
	}
}

// afterEdit starts a daemon with a grace on a world that is in sync, and requires that it
// holds all of an edit, or else that it repairs it.
func afterEdit(w *e2e.World, id policy.ID, held bool, edit func()) {
	w.T.Helper()
	before := len(w.Writes())
	edit()
	newRig(w, time.Hour).restart()
	if held {
		awaitHold(w, id, "grace")
		require.Equal(w.T, len(w.Writes()), before)
	} else {
		w.Eventually("a repair", func() bool { return len(w.Writes()) > before })
	}
}

func TestGraceCoversAnAutoscalerThatKeepsMoreRunning(t *testing.T) {
	t.Parallel()
	settings := twoToTen + "\ncpuUtilization: {utilizationTarget: 0.6}\nscaleInControl: {maxScaledInReplicas: {fixed: 5}, timeWindowSec: 600}\n" + fmt.Sprintf(morning, "")
	for edit, held := range map[string]bool{
		"durationSec: 3600 → durationSec: 36000":    true,
		"* * 1-5 → * * *":                           true,
		"fixed: 5 → fixed: 0":                       true,
		"timeWindowSec: 600 → timeWindowSec: 3600":  true,
		"durationSec: 3600 → durationSec: 600":      false,
		"fixed: 5 → fixed: 9":                       false,
		"timeWindowSec: 600 → timeWindowSec: 60":    false,
		"Replicas: 5 → Replicas: 5, disabled: true": false,
	} {
		t.Run(edit, func(t *testing.T) {
			w := syncedAutoscaler(t, settings)
			from, to, _ := strings.Cut(edit, " → ")
			afterEdit(w, autoscalerID, held, func() { w.Google.Put(e2e.Zone, "web", strings.Replace(settings, from, to, 1)) })
		})
	}
}

func TestGraceCoversASettingThatKeepsMoreRunning(t *testing.T) {
	t.Parallel()
	atLeast := func(least int, profile string) string {
		return strings.Replace(profile, `minimum: "2"`, fmt.Sprintf(`minimum: "%d"`, least), 1)
	}
	scaleIn := func(threshold int) string {
		return strings.NewReplacer("Increase", "Decrease", "GreaterThan", "LessThan").Replace(e2e.CPURule("web", threshold, ""))
	}
	low, high := e2e.Profile("default", 1, 10, ""), e2e.Profile("default", 2, 10, "")
	for name, c := range map[string]struct {
		git, live string
		held      bool
	}{
		"a high minimum was extended":  {e2e.Properties("web", low, fixed("sale", 10, -5, -2)), e2e.Properties("web", low, fixed("sale", 10, -5, 3)), true},
		"a low minimum was removed":    {e2e.Properties("web", high, atLeast(1, fixed("quiet", 10, -2, 3))), e2e.Properties("web", high), true},
		"a high minimum was cut short": {e2e.Properties("web", low, fixed("sale", 10, -5, 3)), e2e.Properties("web", low, fixed("sale", 10, -5, -2)), false},
		"one of two rules was removed": {usual(2, 10, scaleIn(30), scaleIn(10)), usual(2, 10, scaleIn(10)), true},
		"a threshold was set to zero":  {usual(2, 10, scaleIn(30)), usual(2, 10, scaleIn(0)), true},
	} {
		t.Run(name, func(t *testing.T) {
			w := syncedSetting(t, c.git)
			afterEdit(w, settingID, c.held, func() { w.Azure.Put(e2e.Operator, "web", c.live) })
		})
	}
}

func TestRenameSaysWhatItLosesAndKeepsASecret(t *testing.T) {
	w := pruning(t, e2e.Azure)
	named := func(name string) string {
		return strings.Replace(e2e.AutoscaleSetting("web", usual(2, 10)), "{name: web}", "{name: "+name+", annotations: {scalesync.io/ignore: notifications}}", 1)
	}
	w.Azure.Put(e2e.Operator, "web", usual(2, 10), "notifications: [{operation: Scale, webhooks: [{serviceUri: 'https://hooks.example.com/hush'}]}]")
	w.Azure.Tag("web", "team", "shop")
	w.Commit("web.yaml", named("web"))
	w.Run(0, "sync")
	w.Commit("web.yaml", named("www"))
	w.Contains(w.Run(1, "sync").Stdout, "a rename would lose it")
	require.Equal(t, len(w.Writes()), 0)

	w.Azure.Put(e2e.Operator, "web", usual(2, 10), "notifications: [{operation: Scale, email: {customEmails: [ops@example.com]}}]")
	w.Contains(w.Run(0, "sync").Stdout, "loses notifications", "deletes its tags too: team")
}

func TestErrorThatRespellsAWebhookShowsNoSecret(t *testing.T) {
	w := syncedSetting(t, usual(2, 10))
	w.Unaudited = true // the simulator never sees the write
	proxy := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPut {
			w.Azure.ServeHTTP(reply, r)
			return
		}
		http.Error(reply, `{"code": "BadUri", "message": "1 of 10: https://example.com/run?sp=/a&sig=hush is refused"}`, http.StatusBadRequest)
	}))
	t.Cleanup(proxy.Close)
	w.Azure.Settings["azure"].(e2e.Map)["endpoint"] = proxy.URL
	declareSetting(w, usual(2, 10), "notifications: [{webhooks: [{serviceUri: 'https://example.com/run?sp=%2Fa&sig=hush', properties: {count: '1'}}]}]")
	w.Contains(w.Run(2, "sync").All(), "1 of 10: https://example.com/(secret) is refused")
}
