package gcpsim_test

import (
	"context"
	"fmt"
	"sync"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

func TestTokenAndPermissions(t *testing.T) {
	f := start(t)
	const probe, asked = "/v1/projects/shop-prod:testIamPermissions", `["compute.autoscalers.get","compute.regionOperations.get"]`
	op := f.insert(region, "web", bounds).ok()
	f.Deny("sync", "compute.regionOperations.get")
	f.follow(op).refused(403, "forbidden", "compute.regionOperations.get")
	f.do("POST", probe, `{"permissions":`+asked+`}`).ok("permissions", `["compute.autoscalers.get"]`)
	f.do("POST", probe, `{"permissions":["compute.*"]}`).refused(400, "invalid", "wildcard")
	f.token = "other"
	f.follow(op).ok()
	f.token = "sync"
	f.AllowAll()
	f.do("POST", probe, `{"permissions":`+asked+`}`).ok("permissions", asked)
	f.token = ""
	f.follow(op).refused(401, "required", "token")
}

func TestFaultsThatRefuse(t *testing.T) {
	f := start(t)
	for _, c := range []struct {
		kind         gcpsim.FaultKind
		compute, log int
		reason       string
	}{
		{gcpsim.Throttle, 403, 429, "rateLimitExceeded"},
		{gcpsim.AccessDenied, 403, 403, "forbidden"},
		{gcpsim.Unauthenticated, 401, 401, "authError"},
		{gcpsim.ServerError, 500, 500, "internalError"},
	} {
		f.Inject(gcpsim.Fault{Kind: c.kind, Times: 2})
		f.insert(zone, "web", bounds).refused(c.compute, c.reason, "")
		f.entries(`"filter":""`).refused(c.log, c.reason, "")
		f.get(zonal).ok("items", "null")
	}
}

func TestFaultMatching(t *testing.T) {
	f := start(t)
	f.insert(zone, "a", bounds).ok()
	f.insert(zone, "b", bounds).ok()
	f.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Token: "other"})
	f.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, Method: "autoscalers.get", Skip: 1, Times: 1})
	f.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, LaterPages: true})
	f.Inject(gcpsim.Fault{Kind: gcpsim.ServerError, RequestID: uuid})
	next := zonal + "?pageToken=" + f.get(zonal+"?maxResults=1").ok().text("nextPageToken")
	equal(t, "statuses", []int{f.get(zonal + "/a").status, f.get(zonal + "/a").status, f.get(zonal + "/a").status,
		f.get(next).status, f.do("DELETE", zonal+"/a?requestId="+uuid, "").status}, []int{200, 500, 200, 500, 500})
	f.ClearFaults()
	f.get(next).ok()
	f.OnRequest(func(r gcpsim.Request) { f.Inject(gcpsim.Fault{Kind: gcpsim.Throttle, RequestID: r.ID}) })
	f.get(next).refused(403, "rateLimitExceeded", "")
	f.OnRequest(nil)
	f.get(next).ok()
}

func TestLostReplyIsApplied(t *testing.T) {
	f := start(t)
	f.Inject(gcpsim.Fault{Kind: gcpsim.LostReply, Times: 1})
	if r, err := f.try(t.Context(), "POST", zonal, resource(zone, "web", "web", bounds)); err == nil {
		t.Fatalf("got a reply: %v", r.body)
	}
	f.web().ok("name", `"web"`)
}

func TestHangIsNeverApplied(t *testing.T) {
	f := start(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.Inject(gcpsim.Fault{Kind: gcpsim.Hang})
	f.OnRequest(func(gcpsim.Request) { cancel() })
	if r, err := f.try(ctx, "POST", zonal, resource(zone, "web", "web", bounds)); err == nil {
		t.Fatalf("got a reply: %v", r.body)
	}
	f.http.Close() // waits for the handler
	equal(t, "status", f.Requests()[0].Status, 503)
	equal(t, "stored", f.Autoscaler(zone, "web"), nil)
}

func TestStaleReadPredatesTheLatestWrite(t *testing.T) {
	f := start(t)
	f.Inject(gcpsim.Fault{Kind: gcpsim.StaleRead, Times: 3})
	f.insert(zone, "web", bounds).ok()
	f.get(zonal).ok("items", "null")
	f.patch(`"maxNumReplicas":2`).ok()
	f.web().ok("autoscalingPolicy.maxNumReplicas", "10")
	f.get(project+zone+"/instanceGroupManagers/web").ok("targetSize", "5")
	f.web().ok("autoscalingPolicy.maxNumReplicas", "2")
}

func TestConcurrentInsertsLeaveOneAutoscalerPerGroup(t *testing.T) {
	f := start(t)
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if _, err := f.try(t.Context(), "POST", zonal, resource(zone, fmt.Sprint("web-", i), "web", bounds)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	f.get(zonal).ok("items.#", "1")
	f.entries(`"filter":""`).ok("entries.#", "32")
}
