package aws

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail"
	"github.com/aws/aws-sdk-go-v2/service/cloudtrail/types"
	"golang.org/x/time/rate"

	"github.com/scalesync/scalesync/internal/policy"
)

// trailEvents are the calls that change what we manage. Each is a query of its
// own: one by event source would return every Describe call too.
var trailEvents = []string{
	"PutScalingPolicy", "DeletePolicy", "UpdateAutoScalingGroup",
	"PutScheduledUpdateGroupAction", "BatchPutScheduledUpdateGroupAction",
	"DeleteScheduledAction", "BatchDeleteScheduledAction",
}

// trailPace keeps LookupEvents under its two requests a second, with room for
// requests that overtake each other.
const trailPace = 550 * time.Millisecond

// trailLimiters holds a *rate.Limiter for each account and region, which several
// targets may share.
var trailLimiters sync.Map

// Reach implements policy.Trail. Events are usually there within 15 minutes.
func (*provider) Reach() (delay, history time.Duration) { return 30 * time.Minute, 90 * 24 * time.Hour }

// Calls implements policy.Trail.
func (p *provider) Calls(ctx context.Context, from, to time.Time) ([]policy.Call, error) {
	client := p.client.Load()
	var calls []policy.Call
	for _, name := range trailEvents {
		input := &cloudtrail.LookupEventsInput{
			StartTime: &from, EndTime: &to, MaxResults: aws.Int32(50),
			LookupAttributes: []types.LookupAttribute{{AttributeKey: types.LookupAttributeKeyEventName, AttributeValue: &name}},
		}
		for more := true; more; more = aws.ToString(input.NextToken) != "" {
			page, err := p.lookup(ctx, input)
			if err != nil {
				return nil, err
			}
			for _, found := range page.Events {
				// One record that we cannot read must not stop the rest for good.
				_ = policy.Recover(func() error {
					var event trailEvent
					err := json.Unmarshal([]byte(aws.ToString(found.CloudTrailEvent)), &event)
					if err == nil {
						calls = append(calls, event.calls(client.arn)...)
					}
					return err
				})
			}
			input.NextToken = page.NextToken
		}
	}
	slices.Reverse(calls) // CloudTrail gives the newest first, which orders calls within a second
	slices.SortStableFunc(calls, func(a, b policy.Call) int { return a.Actor.Time.Compare(b.Actor.Time) })
	return calls, nil
}

// lookup retries by itself, since the SDK's retries would not keep the pace.
func (p *provider) lookup(ctx context.Context, input *cloudtrail.LookupEventsInput) (*cloudtrail.LookupEventsOutput, error) {
	const attempts = 4
	client := p.client.Load()
	limiter, _ := trailLimiters.LoadOrStore(p.options.Endpoint+" "+client.account+" "+client.region, rate.NewLimiter(rate.Every(trailPace), 1))
	for attempt := 1; ; attempt++ {
		for range attempt {
			if err := limiter.(*rate.Limiter).Wait(ctx); err != nil {
				return nil, err
			}
		}
		page, err := client.trail.LookupEvents(ctx, input, func(o *cloudtrail.Options) { o.Retryer = aws.NopRetryer{} })
		if !isThrottle(err) || attempt == attempts {
			return page, explain(err)
		}
	}
}
