package gcpsim_test

import (
	"net/url"
	"strconv"
	"testing"
	"time"
)

func TestChangeIsAppliedWhenTheOperationIsDone(t *testing.T) {
	f := start(t)
	f.insert(zone, "web", bounds).ok()
	before := f.Autoscaler(zone, "web")
	f.SetOperationDuration(time.Minute)
	op := f.patch(`"maxNumReplicas":20`).ok()
	wait := project + zone + "/operations/" + op.text("name") + "/wait"

	f.advance(59 * time.Second)
	f.do("POST", wait, "").ok("status", `"RUNNING"`)
	f.patch(`"maxNumReplicas":30`).refused(400, "resourceNotReady", "web")
	f.web().ok("autoscalingPolicy.maxNumReplicas", "10")
	equal(t, "applied early", f.Requests()[1].Applied, false)

	f.advance(time.Second)
	r := f.Requests()[1]
	equal(t, "record", []any{r.Method, r.Token, r.Project, r.Scope, r.Name, r.Write, r.Applied, r.Status, r.Operation, string(r.Replaces)},
		[]any{"autoscalers.patch", "sync", "shop-prod", zone, "web", true, true, 200, op.text("name"), string(before)})
	f.do("POST", wait, "").ok("status", `"DONE"`, "error", "null", "progress", "100")
	f.web().ok("autoscalingPolicy.maxNumReplicas", "20")
	f.get(project+region+"/operations/"+op.text("name")).refused(404, "notFound", "operations")
}

func TestResendReturnsTheFirstOperation(t *testing.T) {
	f := start(t)
	body := resource(zone, "web", "web", bounds)
	name := strconv.Quote(f.do("POST", zonal+"?requestId="+uuid, body).ok("clientOperationId", strconv.Quote(uuid)).text("name"))
	f.do("POST", zonal+"?requestId="+uuid, body).ok("name", name, "status", `"DONE"`)
	equal(t, "resend applied", f.Requests()[1].Applied, false)

	f.patch("").ok()
	f.get(project+zone+"/operations").ok("items.#", "2")
	for _, filter := range []string{`clientOperationId = "` + uuid + `"`, "clientOperationId=" + uuid} {
		query := "/operations?filter=" + url.QueryEscape(filter)
		f.get(project+zone+query).ok("items.#", "1", "items.0.name", name)
		f.get(project+region+query).ok("items", "null")
	}
}

func TestFailedOperationAppliesNothing(t *testing.T) {
	f := start(t)
	f.FailNextOperation("QUOTA_EXCEEDED", "no room")
	op := f.insert(zone, "web", bounds).ok("error", "null")
	f.follow(op).ok("status", `"DONE"`, "httpErrorStatusCode", "403", "error.errors", `[{"code":"QUOTA_EXCEEDED","message":"no room"}]`)
	equal(t, "applied", f.Requests()[0].Applied, false)
	f.entries(`"filter":""`).ok("entries.0.protoPayload.status", "null", "entries.1.protoPayload.status", `{"code":8,"message":"no room"}`)
	f.follow(f.insert(zone, "web", bounds).ok()).ok("status", `"DONE"`, "error", "null")
}
