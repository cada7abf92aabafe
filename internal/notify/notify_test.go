package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// Replies that are no HTTP status.
const (
	unreachable = -1
	hanging     = -2
)

// receiver stands in for the network, so that a test's clock can be synctest's.
// Its fields may be read once stop has returned.
type receiver struct {
	*Notifier
	stop func()

	// replies are given in turn, and then 200.
	replies []int
	began   time.Time
	seconds []int
	bodies  []string
	logged  strings.Builder
}

func start(webhook Webhook, replies ...int) *receiver {
	r := &receiver{replies: replies, began: time.Now()}
	webhook.Name, webhook.URL = "notify[0]", "https://secret-host.example.com/secret-path"
	r.Notifier = New(webhook, slog.New(slog.NewTextHandler(&r.logged, nil)))
	r.client.Transport = r
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		r.Run(ctx)
		close(ended)
	}()
	r.stop = func() {
		cancel()
		<-ended
	}
	return r
}

func (r *receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	r.seconds, r.bodies = append(r.seconds, int(time.Since(r.began).Seconds())), append(r.bodies, string(body))
	reply := &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: http.NoBody}
	if len(r.replies) > 0 {
		reply.StatusCode, r.replies = r.replies[0], r.replies[1:]
	}
	switch reply.StatusCode {
	case unreachable:
		return nil, fmt.Errorf("lookup %s: no such host", request.URL.Hostname())
	case hanging:
		<-request.Context().Done()
		return nil, request.Context().Err()
	case http.StatusTooManyRequests:
		reply.Header.Set("Retry-After", "30")
	case http.StatusFound:
		reply.Header.Set("Location", "/elsewhere")
	}
	return reply, nil
}

// finish lets every retry take place, and stops the notifier.
func (r *receiver) finish() {
	time.Sleep(10 * time.Minute)
	r.stop()
}

func decode[T any](t *testing.T, body string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(body), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func write(outcome audit.Outcome) audit.Record {
	return audit.Record{Event: audit.Write, ID: "prod/hpa/shop/web", Cause: audit.CauseDrift, Action: policy.Update, Outcome: outcome}
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		replies, seconds []int
		logged           string
	}{
		"back off":            {[]int{500, unreachable, 408}, []int{1, 2, 4, 8}, ""},
		"obey Retry-After":    {[]int{429}, []int{1, 31}, ""},
		"time out":            {[]int{hanging}, []int{1, 12}, ""},
		"not after a refusal": {[]int{404}, []int{1}, "HTTP 404"},
		"follow no redirect":  {[]int{302}, []int{1}, "HTTP 302"},
		"end":                 {slices.Repeat([]int{unreachable}, 20), []int{1, 2, 4, 8, 16, 32, 64, 124}, "no such host"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(Webhook{}, c.replies...)
				r.Recorded(write(audit.Applied))
				r.finish()
				equal(t, r.seconds, c.seconds)
				equal(t, len(slices.Compact(r.bodies)), 1)
				logged := r.logged.String()
				if !strings.Contains(logged, c.logged) || (logged == "") != (c.logged == "") || strings.Contains(logged, "secret") {
					t.Errorf("want %q and no part of the URL in the log: %s", c.logged, logged)
				}
			})
		})
	}
}

func TestBurstIsOneBoundedPost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plain, slack := start(Webhook{}), start(Webhook{Slack: true})
		for range maxWaiting + 7 {
			plain.Recorded(write(audit.Applied))
			slack.Recorded(write(audit.Applied))
		}
		plain.finish()
		slack.finish()
		equal(t, []int{len(plain.bodies), len(slack.bodies)}, []int{1, 1})
		posted := decode[batch](t, plain.bodies[0])
		equal(t, []int{len(posted.Events), posted.Omitted}, []int{maxWaiting, 7})
		lines := strings.Split(decode[struct{ Text string }](t, slack.bodies[0]).Text, "\n")
		equal(t, lines[21:], []string{"and 987 more; see scalesync audit log"})
	})
}

func TestOnlyWantedEventsAreTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, some := start(Webhook{}), start(Webhook{Events: []string{hold}})
		fromGit := write(audit.Applied)
		fromGit.Cause = audit.CauseGit
		for _, record := range []audit.Record{
			fromGit, {Event: audit.Drift}, {Event: audit.HoldEnd}, {Event: audit.Pause}, {Event: audit.Resume},
			write(audit.Applied), {Event: audit.Hold}, write(audit.Failed), {Event: audit.Rejected}, {Event: audit.LateActor},
			{Event: audit.Resume, Reason: audit.Early},
		} {
			all.Recorded(record)
			some.Recorded(record)
		}
		for r, want := range map[*receiver][]string{all: Events, some: {hold}} {
			r.finish()
			var told []string
			for _, e := range decode[batch](t, r.bodies[0]).Events {
				told = append(told, e.Event)
			}
			equal(t, told, want)
		}
	})
}

func TestEarlyResumeBringsItsActorOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(Webhook{Slack: true, Events: []string{earlyResume}})
		named := func(id policy.ID, of audit.Event, evidence string) audit.Record {
			return audit.Record{Event: audit.LateActor, ID: id, Reason: string(of), Actor: &policy.Actor{Name: "ci", Evidence: evidence}}
		}
		for _, record := range []audit.Record{
			{Event: audit.Resume, Reason: audit.Early, ID: "aws/asg/web", Until: time.Now().Add(time.Hour), Message: "a sale"},
			{Event: audit.Resume, Reason: audit.Early, ID: "aws/asg/api"},
			named("aws/asg/web", audit.Pause, "1"), named("aws/asg/web", "", "2"),
			named("aws/asg/web", audit.Resume, "3"), named("aws/asg/web", audit.Resume, "3"), named("aws/asg/api", audit.Resume, "3"),
			named("aws/asg/web", audit.Resume, "4"),
		} {
			r.Recorded(record)
		}
		r.finish()
		equal(t, strings.Split(decode[struct{ Text string }](t, r.bodies[0]).Text, "\n")[1:], []string{
			"`The pause of aws/asg/web ended early. It was to last until 2000-01-01T01:00:00Z (a sale). If that was not meant: scalesync pause aws/asg/web`",
			"`The pause of aws/asg/api ended early. It had no end (no reason given). If that was not meant: scalesync pause aws/asg/api`",
			"`aws/asg/web was resumed by ci`", "`aws/asg/api was resumed by ci`", "`aws/asg/web was resumed by ci`",
		})
	})
}

func TestSameFailureIsToldOnceAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(Webhook{})
		for range 90 {
			r.Recorded(write(audit.Failed))
			time.Sleep(time.Minute)
		}
		r.finish()
		equal(t, r.seconds, []int{1, 3601})
	})
}

func TestStopSendsWhatIsLeftAndIsBrief(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(Webhook{}, hanging, hanging)
		r.Recorded(write(audit.Applied))
		time.Sleep(2 * batchDelay)
		r.Recorded(audit.Record{Event: audit.Hold})
		r.stop()
		equal(t, time.Since(r.began), 2*batchDelay+shutdownTimeout)
		equal(t, len(decode[batch](t, r.bodies[1]).Events), 2)
	})
}

func TestSlackTextHasNoMentionOrLink(t *testing.T) {
	const text = "` <!channel> <@U1> @everyone\n<https://example.com|a> [b](http://example.com) www.example.com &lt;"
	for _, record := range []audit.Record{
		{Event: audit.Hold, ID: "aws/policy/web/" + text, Message: text},
		{Event: audit.Write, Outcome: audit.Failed, Fields: []policy.Field{{To: text}}},
		{Event: audit.Rejected, Faults: []string{text}},
		{Event: audit.Resume, Reason: audit.Early, ID: "aws/asg/" + text, Message: text},
		{Event: audit.LateActor, Actor: &policy.Actor{Name: text}},
		{Event: audit.LateActor, Candidates: []policy.Actor{{Name: text}, {Name: text}}},
	} {
		e, _ := eventOf(record)
		posted := batch{Events: []event{e}}.slack()["text"].(string)
		for _, live := range []string{"<", ">", "@e", "@U", "://", "](", "www."} {
			if strings.Contains(posted, live) {
				t.Errorf("%q is in %s", live, posted)
			}
		}
		if !strings.Contains(posted, "channel") || strings.Count(posted, "`") != 2 || strings.Count(posted, "\n") != 1 {
			t.Errorf("want the text in one line of code: %s", posted)
		}
	}
}
