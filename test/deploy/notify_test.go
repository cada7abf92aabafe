package deploy

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/require"
)

const secretPath = "/hooks/very-secret"

// webhook returns the URL of a receiver.
func webhook(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL + secretPath
}

func collectInto(posts *e2e.Output) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(posts, r.Body) }
}

func TestEachEventIsToldInBothFormats(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes, e2e.AWS)
	var plain, slack e2e.Output
	var tried atomic.Bool
	w.Env = []string{"WEBHOOK=" + webhook(t, collectInto(&slack))}
	w.Settings["notify"] = []e2e.Map{{"url_env": "WEBHOOK", "format": "slack"}, {"url": webhook(t, func(reply http.ResponseWriter, r *http.Request) {
		if tried.Swap(true) {
			collectInto(&plain)(reply, r)
		} else {
			reply.WriteHeader(http.StatusBadGateway)
		}
	})}}
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10), "cpu.yaml", e2e.CPUPolicy(60))
	w.Start()
	w.AwaitSync(revision)

	repairHPA(w)
	w.Sim.Inject(awssim.Fault{Action: "PutScalingPolicy", AccessKey: "scalesync", Kind: awssim.AccessDenied, Times: 1})
	w.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
	w.SetRunning("web", 30)
	w.Edit("hpa/web", "spec: {maxReplicas: 40}")
	invalid := w.Commit("web.yaml", e2e.HPA("web", 2, 10, `"<!channel> https://example.com": 1`))

	hpa := string(w.HPAID("web"))
	for _, told := range []struct{ event, line string }{
		{"repair", "Repaired " + hpa + ": maxReplicas 5 → 10"},
		{"hold", "Held " + hpa + " (capacity): maxReplicas (live 40, Git 10)"},
		{"failed-write", "Write to aws/policy/web/cpu, outcome failed: targetTrackingConfiguration.targetValue 85 → 60. PutScalingPolicy: AccessDenied"},
		{"invalid-commit", "Target prod refused commit " + invalid[:12]},
		{"actor", "aws/policy/web/cpu was changed by arn:aws:iam::111122223333:user/operator"},
	} {
		w.Eventually("the event "+told.event, func() bool { return strings.Contains(plain.String(), `"event":"`+told.event+`"`) })
		w.Eventually("the line "+told.line, func() bool { return strings.Contains(slack.String(), told.line) })
	}
	w.Contains(plain.String(), `{"path":"maxReplicas","from":5,"to":10}`, `"from":40,"to":10`, `"from":85,"to":60`, `"from":60,"to":85`)
	w.Contains(slack.String(), "targetValue 60 → 85", "lt;!channel")
	if text := slack.String(); strings.Contains(text, `\u003c`) || strings.Contains(text, "://") {
		t.Errorf("a mention or a link got through: %s", text)
	}
}

func TestBadWebhooksDelayNoRepairAndStaySecret(t *testing.T) {
	w := newWorld(t, e2e.Kubernetes)
	var hanging, ended atomic.Int32
	w.Settings["notify"] = []e2e.Map{
		{"url": webhook(t, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a hang-up
			hanging.Add(1)
			<-r.Context().Done()
			ended.Add(1)
		})},
		{"url": webhook(t, http.NotFound)},
		{"url": "http://127.0.0.1:0" + secretPath},
	}
	revision := w.Commit("web.yaml", e2e.HPA("web", 2, 10))
	d := w.Start("--log-level", "debug")
	w.AwaitSync(revision)
	repairHPA(w)
	w.Eventually("a post to hang", func() bool { return hanging.Load() > 0 })
	repairHPA(w)
	require.Equal(t, ended.Load(), 0)

	outputs := w.Run(0, "doctor").All() + w.Run(0, "status").All() + w.Run(0, "audit", "log").All()
	d.Stop()
	w.Contains(d.Log.String(), "not delivered", "notify[0]", "notify[1]", "notify[2]", "HTTP 404")
	if all := outputs + d.Log.String(); strings.Contains(all, "very-secret") {
		t.Errorf("the URL is in:\n%s", all)
	}
}
