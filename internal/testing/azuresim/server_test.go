package azuresim_test

import (
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

const permissions = "/providers/Microsoft.Authorization/permissions?api-version=2022-04-01"

func TestCallsAreChecked(t *testing.T) {
	f := start(t)
	f.as("").refused(401, "AuthenticationFailed", "GET", allSettings, "")
	f.refused(400, "MissingApiVersionParameter", "GET", subscription+settings, "")
	f.refused(400, "InvalidApiVersionParameter", "GET", webTarget+version, "")
	f.refused(400, "InvalidQueryParameter", "GET", allSettings+"&$top=1", "")
	f.refused(404, "InvalidResourceType", "GET", subscription+"/things"+version, "")
	f.refused(405, "MethodNotAllowed", "POST", web, "")
	equal(t, f.last().Write, true)

	request, recorder := httptest.NewRequest("PUT", web, strings.NewReader(setting())), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer ana")
	f.ServeHTTP(recorder, request)
	equal(t, recorder.Code, 415)
}

func TestRequestsAreRecorded(t *testing.T) {
	f := start(t)
	created := f.call(201, "PUT", web, setting())
	equal(t, f.last().Replaces, nil)
	reply := f.call(200, "PUT", web, setting("tags", `{"a":"b"}`))
	got := f.last()
	equal(t, got.Header.Get("x-ms-client-request-id"), "from-ana")
	equal(t, got, azuresim.Request{
		Time: noon, ID: reply.header.Get("x-ms-request-id"), CorrelationID: reply.header.Get("x-ms-correlation-request-id"),
		Operation: "settings.put", Method: "PUT", Path: strings.TrimSuffix(web, version),
		Actions:       []string{"Microsoft.Insights/autoscalesettings/write"},
		LinkedActions: []string{"Microsoft.Compute/virtualMachineScaleSets/write"},
		Token:         "ana", Subscription: azuresim.DefaultSubscription, ResourceGroup: "Shop", Name: "web",
		Query: map[string][]string{"api-version": {"2022-10-01"}}, Header: got.Header,
		Body: []byte(setting("tags", `{"a":"b"}`)), Write: true, Applied: true, Replaces: []byte(created.body), Status: 200,
	})
}

func TestHookRunsBeforeTheCallAndItsFault(t *testing.T) {
	f := start(t)
	f.OnRequest(func(azuresim.Request) { f.seed("Shop", "web") })
	f.call(200, "PUT", web, setting())
	equal(t, at(f.last().Replaces, "name"), `"web"`)

	f.OnRequest(func(r azuresim.Request) { f.Inject(azuresim.Fault{RequestID: r.ID, Kind: azuresim.ServerError}) })
	f.call(500, "GET", web, "")
	f.OnRequest(nil)
	f.get(web)
}

func TestOneOfConcurrentCreatesGetsTheTarget(t *testing.T) {
	f := start(t)
	statuses := make([]int, 4)
	var wg sync.WaitGroup
	for i := range statuses {
		wg.Go(func() {
			r, _ := f.try("PUT", strings.Replace(web, "/web", "/web"+strconv.Itoa(i), 1), setting())
			statuses[i] = r.status
		})
	}
	wg.Wait()
	slices.Sort(statuses)
	equal(t, statuses, []int{201, 409, 409, 409})
}

func TestDeny(t *testing.T) {
	f := start(t)
	f.Deny("ana", "microsoft.insights/*/write")
	contains(t, f.refused(403, "AuthorizationFailed", "PUT", web, setting()).body, "'Microsoft.Insights/autoscalesettings/write'")
	f.get(allSettings)
	equal(t, at(f.get(subscription+permissions), "value"),
		`[{"actions":["*"],"dataActions":[],"notActions":["microsoft.insights/*/write"],"notDataActions":[]}]`)
	f.as("bo").call(201, "PUT", web, setting())

	f.AllowAll()
	f.call(200, "PUT", web, setting())
	f.Deny("ana", "Microsoft.Compute/*")
	f.refused(403, "LinkedAuthorizationFailed", "PUT", web, setting())
}

func TestConfine(t *testing.T) {
	f := start(t)
	f.seed("Bank", "web")
	f.Confine("ana", "shop")
	f.call(201, "PUT", web, setting())
	f.get(shopSettings)
	f.get(logPath(" and resourceGroupName eq 'Shop'"))
	for _, path := range []string{allSettings, strings.Replace(web, "Shop", "Bank", 1), logPath("")} {
		f.refused(403, "AuthorizationFailed", "GET", path, "")
	}
	equal(t, at(f.get(subscription+permissions), "value"), "[]")
	equal(t, at(f.get(subscription+"/resourceGroups/Shop"+permissions), "value.0.actions"), `["*"]`)
}

func TestRegistration(t *testing.T) {
	f := start(t)
	const provider = subscription + "/providers/Microsoft.Insights"
	f.SetUnregistered(true)
	f.refused(409, "MissingSubscriptionRegistration", "GET", allSettings, "")
	equal(t, at(f.get(provider+"?api-version=2021-04-01"), "registrationState"), `"NotRegistered"`)
	f.call(200, "POST", provider+"/register?api-version=2021-04-01", "")
	equal(t, []any{f.last().Operation, f.last().Write}, []any{"provider.register", true})
	f.get(allSettings)
}

func TestRefusingFaultsStoreNothing(t *testing.T) {
	f := start(t)
	for kind, status := range map[azuresim.FaultKind]int{
		azuresim.Throttle: 429, azuresim.AccessDenied: 403, azuresim.Unauthenticated: 401, azuresim.ServerError: 500,
	} {
		f.Inject(azuresim.Fault{Kind: kind, Times: 1})
		r := f.call(status, "PUT", web, setting())
		equal(t, r.header.Get("Retry-After") == "1", kind == azuresim.Throttle)
		equal(t, f.Setting("Shop", "web"), nil)
	}
}

func TestFaultsMatchAndRunOut(t *testing.T) {
	f := start(t)
	f.seed("Shop", "web")
	f.seed("Shop", "api")
	f.Inject(azuresim.Fault{Operation: "settings.get", Token: "ana", Kind: azuresim.ServerError, Skip: 1, Times: 2})
	f.get(allSettings)
	f.as("bo").get(web)
	for _, status := range []int{200, 500, 500, 200} {
		f.call(status, "GET", web, "")
	}

	f.SetPageSize(1)
	f.Inject(azuresim.Fault{Kind: azuresim.Throttle, LaterPages: true})
	next := strings.TrimPrefix(unquote(at(f.get(allSettings), "nextLink")), f.server.URL)
	f.call(429, "GET", next, "")
	f.ClearFaults()
	f.get(next)
}

func TestHangEndsUnappliedWhenCleared(t *testing.T) {
	f := start(t)
	f.Inject(azuresim.Fault{Kind: azuresim.Hang, Times: 1})
	done := make(chan int, 2)
	for range 2 {
		go func() {
			r, _ := f.try("PUT", web, setting())
			done <- r.status
		}()
	}
	// The call that gets through shows that the other has taken the fault.
	equal(t, <-done, 201)
	f.call(200, "DELETE", web, "")
	f.ClearFaults()
	equal(t, <-done, 503)
	equal(t, f.Setting("Shop", "web"), nil)
}

func TestLostReplyIsApplied(t *testing.T) {
	f := start(t)
	f.Inject(azuresim.Fault{Kind: azuresim.LostReply, Times: 1})
	if r, err := f.try("PUT", web, setting()); err == nil {
		t.Fatalf("got status %d, want no reply", r.status)
	}
	equal(t, f.last().Applied, true)
	f.get(web)
}

func TestStaleReadIsOneWriteBehind(t *testing.T) {
	f := start(t)
	f.Inject(azuresim.Fault{Kind: azuresim.StaleRead})
	first := f.call(201, "PUT", web, setting()).body
	f.call(404, "GET", web, "")
	second := f.call(200, "PUT", web, setting("tags", `{"a":"b"}`)).body
	equal(t, f.get(web), first)
	f.call(200, "DELETE", web, "")
	equal(t, at(f.get(allSettings), "value"), "["+second+"]")
}

func TestMisleadingFaults(t *testing.T) {
	f := start(t)
	f.Inject(azuresim.Fault{Kind: azuresim.IgnoresWrite})
	old := f.call(201, "PUT", web, setting()).body
	equal(t, f.call(200, "PUT", web, setting("tags", `{"a":"b"}`)).body, old)
	equal(t, f.last().Applied, false)

	f.Inject(azuresim.Fault{Kind: azuresim.OmitsSettings, Times: 1})
	equal(t, f.get(web), old)
	equal(t, f.get(allSettings), `{"value":[]}`)

	link := start(t).server.URL + allSettings
	f.SetForeignLink(link)
	f.Inject(azuresim.Fault{Kind: azuresim.ForeignNextLink})
	equal(t, unquote(at(f.get(allSettings), "nextLink")), link)
	equal(t, unquote(at(f.get(logPath("")), "nextLink")), link)
}
