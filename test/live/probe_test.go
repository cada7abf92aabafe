package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/azuresim"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gcpsim"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// otherWay holds for each probe the switch that gives it the other answer.
var otherWay = map[*e2e.Platform]map[string]any{
	e2e.Kubernetes: {
		"hpa-defaults":        inRequest{`"maxReplicas":5`, `"maxReplicas":5,"minReplicas":2`},
		"behavior-defaults":   inRequest{`"behavior":\{\}`, `"behavior":{"scaleDown":{"stabilizationWindowSeconds":300}}`},
		"failed-test":         inRequest{`"op":"test"`, `"op":"replace"`},
		"null-test":           inRequest{`"value":null`, `"value":[]`},
		"delete-precondition": inRequest{`"uid":"another"`, ``},
		"dry-run":             inRequest{`dryRun=All`, ``},
		"managed-fields":      inRequest{`^kubectl-edit$`, `proxy`},
		"watch":               inRequest{`&resourceVersion=\d+`, ``},
		"strict-validation":   inRequest{`fieldValidation=Strict`, ``},
		"generation":          inReply{`"generation":\d+`, `"generation":1`},
	},
	e2e.AWS: {
		"policy-replaced":     awssim.Contrary{MergesPolicies: true},
		"policy-arn":          awssim.Contrary{RenewsPolicyARN: true},
		"policy-warmup":       awssim.Contrary{FillsWarmup: true},
		"group-patched":       awssim.Contrary{ResetsCooldown: true},
		"group-warmup":        awssim.Contrary{KeepsWarmup: true},
		"schedule-replaced":   awssim.Contrary{MergesSchedules: true},
		"missing-group":       awssim.Contrary{RenamesNotFound: true},
		"target-patched":      awssim.Contrary{ResetsSuspension: true},
		"app-policy-replaced": awssim.Unverified{MergesPolicyMembers: true},
		"action-bound":        awssim.Unverified{KeepsActionBound: true},
		"action-times":        awssim.Contrary{KeepsActionTimes: true},
		"alarm-replaced":      awssim.Contrary{MergesAlarms: true},
		"alarm-tags":          awssim.Contrary{DropsAlarmTags: true},
		"omitted-flag":        awssim.Unverified{ResetsOmittedFlags: true},
		"past-start":          awssim.Unverified{RefusesPastTimes: true},
		"cloudtrail":          awssim.Contrary{LogsOtherRequestID: true},
	},
	e2e.GCP: {
		"patch-keeps":      gcpsim.Contrary{PatchResetsCoolDown: true},
		"null-signal":      gcpsim.Unverified{IgnoresNullSignals: true},
		"null-schedule":    gcpsim.Contrary{IgnoresNullSchedules: true},
		"list-replaced":    gcpsim.Contrary{AppendsMetrics: true},
		"description":      gcpsim.Contrary{DropsDescription: true},
		"default-signal":   gcpsim.Contrary{TracksHalfCPU: true},
		"new-target":       gcpsim.Unverified{RefusesNewTarget: true},
		"resent-request":   gcpsim.Contrary{RepeatsRequests: true},
		"operation-lookup": gcpsim.Contrary{HidesRequestIDs: true},
		"echoed-defaults":  gcpsim.Unverified{EchoesDefaults: true},
		"schedules-alone":  gcpsim.Unverified{SchedulesGainCPU: true},
		"metric-order":     gcpsim.Unverified{ReversesMetrics: true},
		"audit-log":        gcpsim.Contrary{LogsOtherOperation: true},
	},
	e2e.Azure: {
		"put-replaces":      azuresim.Contrary{KeepsOmitted: true},
		"put-tags":          azuresim.Contrary{DropsTags: true},
		"profile-order":     azuresim.Contrary{ReversesProfiles: true},
		"fixed-date":        azuresim.Contrary{ShiftsFixedDates: true},
		"one-per-target":    azuresim.Contrary{SharesTargets: true},
		"missing-setting":   azuresim.Contrary{RenamesNotFound: true},
		"tags-call":         azuresim.Unverified{RefusesTagsCall: true},
		"duration-spelling": azuresim.Unverified{ShortensDurations: true},
		"rule-order":        azuresim.Unverified{ReversesRules: true},
		"id-spelling":       azuresim.Unverified{LowersResourceIDs: true},
		"activity-log":      azuresim.Contrary{LogsOtherRequestID: true},
	},
}

// The API server has no switches, so a proxy before it replaces an expression.
type (
	inRequest struct{ expression, replacement string }
	inReply   inRequest
)

func (r inRequest) apply(text string) string {
	return regexp.MustCompile(r.expression).ReplaceAllString(text, r.replacement)
}

// switchTo sets one switch, and clears all others.
func (s *sandbox) switchTo(choice any) {
	switch s.platform {
	case e2e.Kubernetes:
		s.rewrite.Store(&choice)
	case e2e.AWS:
		s.Sim.SetContrary(policy.Dig[awssim.Contrary](choice))
		s.Sim.SetUnverified(policy.Dig[awssim.Unverified](choice))
	case e2e.GCP:
		s.Google.SetContrary(policy.Dig[gcpsim.Contrary](choice))
		s.Google.SetUnverified(policy.Dig[gcpsim.Unverified](choice))
	case e2e.Azure:
		s.Azure.SetContrary(policy.Dig[azuresim.Contrary](choice))
		s.Azure.SetUnverified(policy.Dig[azuresim.Unverified](choice))
	}
}

func (s *sandbox) interposeRewrites() {
	s.switchTo(nil)
	s.Interpose(func(reply http.ResponseWriter, r *http.Request, server http.Handler) {
		switch rewrite := (*s.rewrite.Load()).(type) {
		case inRequest:
			sent, _ := io.ReadAll(r.Body) // the server refuses a part
			body := rewrite.apply(string(sent))
			r.Body, r.ContentLength, r.URL.RawQuery = io.NopCloser(strings.NewReader(body)), int64(len(body)), rewrite.apply(r.URL.RawQuery)
			r.Header.Set("User-Agent", rewrite.apply(r.UserAgent()))
		case inReply:
			kept := httptest.NewRecorder()
			server.ServeHTTP(kept, r)
			reply.WriteHeader(kept.Code)
			_, _ = io.WriteString(reply, inRequest(rewrite).apply(kept.Body.String())) // the client reports a failure
			return
		}
		server.ServeHTTP(reply, r)
	})
	s.SaveSettings()
}

// probeOnce runs one probe in a world of its own, and returns the report.
func probeOnce(t *testing.T, test *selfTest, p probe) string {
	t.Helper()
	var output bytes.Buffer
	test.out = &output
	w := e2e.OnAccount(t, test.nextSite())
	w.Furnish()
	test.runProbe(w, p)
	return output.String()
}

func TestEveryProbeCanGoEitherWay(t *testing.T) {
	needWhole(t)
	onEach(t, e2e.Platforms, func(t *testing.T, s *sandbox) {
		if s.platform == e2e.Kubernetes {
			s.Must(s.Cluster.InstallAddOns())
			s.interposeRewrites()
		}
		test := s.open()
		for _, p := range probesOf[s.platform] {
			if p.notRun != "" {
				continue
			}
			usual, other := line(confirmed, p.String()), line(contradicted, p.String())
			if p.want == "" {
				usual, other = line(observed, p.String()+" No."), line(observed, p.String()+" Yes.")
			}
			s.switchTo(nil)
			s.Contains(probeOnce(t, test, p), usual)
			s.switchTo(otherWay[s.platform][p.name])
			s.Contains(probeOnce(t, test, p), other)
		}
	})
}

func TestAProbeWithNoAnswerDecidesNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t, e2e.AWS)
	s.Sim.SetTrailDelay(time.Hour)
	s.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Action: "UpdateAutoScalingGroup"})
	test := s.open()
	test.live.Patience = time.Second / 10
	for _, p := range awsProbes {
		if p.name == "missing-group" || p.name == "cloudtrail" {
			probeOnce(t, test, p)
		}
	}
	require.Equal(t, test.results, []result{failed, notRun})
}
