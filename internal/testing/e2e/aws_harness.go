package e2e

import (
	"cmp"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/sources/aws"
)

// AWS is a simulator of the world's own, as the target "aws". Its scaler is the
// group "web", which exists from the start, of 2 to 20 instances with 3 running. Its
// items are simple policies of that group.
var AWS = &Platform{Model: aws.Platform, Subjects: awsSubjects(Site{}), SubjectsAt: awsSubjects, Notation: awsNotation, start: startAWS, live: liveAWS, quicken: quickenAWS}

type awsHarness struct{ w *World }

func startAWS(w *World) Harness {
	w.Sim = awssim.New()
	server := httptest.NewServer(w.Sim)
	w.T.Cleanup(func() {
		w.Sim.ClearFaults()
		server.Close()
	})
	w.SimURL, w.groupNameTags = server.URL, map[string]string{}
	w.Sim.AddGroup(awssim.Group{Name: "web", MinSize: 2, MaxSize: 20, DesiredCapacity: 3})
	w.AWS = Map{"name": "aws", "mode": "enforce", "grace": "0s", "settle": "1s", "write_rate": 100, "aws": Map{
		"region": awssim.DefaultRegion, "endpoint": w.SimURL, "interval": "1s", "cloudtrail_interval": "1s",
	}}
	return awsHarness{w}
}

func quickenAWS(target *config.Target) {
	if target.AWS != nil {
		// CloudTrail is off, as the simulator's clock does not move with the daemon's.
		target.AWS.Interval, target.AWS.CloudTrailInterval = &config.Duration{Duration: quick}, &config.Duration{}
	}
}

func (h awsHarness) Target() Map { return h.w.AWS }

func (h awsHarness) Received() (writes []Write) {
	for _, request := range h.w.AWSWrites() {
		writes = append(writes, h.w.readAWSWrite(request))
	}
	return writes
}

func (h awsHarness) ScalerID() policy.ID                  { return "aws/asg/web" }
func (h awsHarness) DeclareBounds(least, most int) string { return GroupBounds(least, most) }

func (h awsHarness) PutBounds(least, most int) {
	h.w.UpdateGroup(Operator, "web", fmt.Sprint("minSize: ", least), fmt.Sprint("maxSize: ", most))
}

func (h awsHarness) LiveBounds() string {
	group := h.w.Group("web")
	return fmt.Sprintf("%d..%d", *group.MinSize, *group.MaxSize)
}

func (h awsHarness) Load() int { return int(*h.w.Group("web").DesiredCapacity) }

func (h awsHarness) SetLoad(running int) {
	h.w.UpdateGroup(Operator, "web", fmt.Sprint("desiredCapacity: ", running))
}

func (h awsHarness) ValueField() string { return "scalingAdjustment" }
func (h awsHarness) Declare(name string, value int) string {
	return AWSDocument("ScalingPolicy", name, h.w.Site.Simple(value))
}
func (h awsHarness) Put(name string, value int) {
	h.w.PutPolicy(Operator, name, h.w.Site.Simple(value))
}

func (h awsHarness) Value(name string) int {
	if live := h.w.Policy(h.w.Site.Named("web"), name); live != nil {
		return int(*live.ScalingAdjustment)
	}
	return 0
}

func (h awsHarness) Tunables() []Tunable {
	warmup := func(seconds int) string {
		return when(seconds != Unset, fmt.Sprint("estimatedInstanceWarmup: ", seconds))
	}
	return []Tunable{{
		ID: h.ScalerID(), PausedWith: h.ScalerID(),
		Fields:  []TunableField{{"minSize", []int{2, 1, 3}}, {"maxSize", []int{20, 10, 50}}},
		Declare: func(v []int) string { return h.DeclareBounds(v[0], v[1]) },
		Put:     func(v []int) { h.PutBounds(v[0], v[1]) },
		Read: func() []int {
			group := h.w.Group("web")
			return []int{int(*group.MinSize), int(*group.MaxSize)}
		},
	}, {
		ID: "aws/policy/web/cpu", PausedWith: h.ScalerID(),
		Fields:  []TunableField{{"targetTrackingConfiguration.targetValue", []int{60, 70, 85}}, {"estimatedInstanceWarmup", []int{Unset, 0, 90}}},
		Declare: func(v []int) string { return CPUPolicy(v[0], warmup(v[1])) },
		Put:     func(v []int) { h.w.PutPolicy(Operator, "cpu", Tracking(v[0]), warmup(v[1])) },
		Read: func() []int {
			live := policy.SpecOf(h.w.Policy("web", "cpu"))
			return []int{numberAt(live, "TargetTrackingConfiguration", "TargetValue"), numberAt(live, "EstimatedInstanceWarmup")}
		},
	}}
}

func (h awsHarness) MarkPaused(id policy.ID, until string) {
	w := h.w
	ref, err := id.Ref()
	w.Must(err)
	tags := fmt.Sprintf("tags: {%s: %q}", policy.PauseUntilKey, until)
	switch ref.Kind {
	case "app-target", "app-policy", "app-schedule":
		Call(w, w.Application().TagResource, "resourceARN: "+*w.LiveTarget(w.Site.WebService()).ScalableTargetARN, tags)
	case "alarm":
		Call(w, w.CloudWatch().TagResource, "resourceARN: "+*w.Alarm(ref.Name).AlarmArn, fmt.Sprintf("tags: [{key: %s, value: %q}]", policy.PauseUntilKey, until))
	case "nodegroup":
		Call(w, w.EKS().TagResource, "resourceArn: "+*w.NodeGroup().NodegroupArn, tags)
	default:
		w.TagGroup(cmp.Or(ref.Scope, ref.Name), policy.PauseUntilKey, until)
	}
}

func (h awsHarness) OnNextUpdate(at Moment, hook func()) {
	var called atomic.Bool
	h.w.Sim.OnRequest(func(r awssim.Request) {
		due := r.Write
		if at == BeforeRequest || at == InsteadOfRequest {
			due = isFreshAWSRead(r)
		}
		if !due || !h.w.isProgram(r.AccessKey) || called.Swap(true) {
			return
		}
		hook()
		if fault, spoilt := map[Moment]awssim.FaultKind{InsteadOfRequest: awssim.AccessDenied, InsteadOfReply: awssim.LostReply}[at]; spoilt {
			h.w.Sim.Inject(awssim.Fault{Kind: fault, RequestID: r.RequestID, Times: 1})
		}
	})
}

// isFreshAWSRead picks the read that begins a write. Unlike a poll, it names a group or a dimension.
func isFreshAWSRead(r awssim.Request) bool {
	return strings.HasPrefix(r.Action, "Describe") && slices.ContainsFunc([]string{"AutoScalingGroupName", "AutoScalingGroupNames.member.1", "ScalableDimension"}, r.Params.Has)
}

func (h awsHarness) ReadOutage(kind string) (begin, end func()) {
	action := map[string]string{
		"asg": "DescribeAutoScalingGroups", "policy": "DescribePolicies", "schedule": "DescribeScheduledActions",
		"app-target": "DescribeScalableTargets", "app-policy": "DescribeScalingPolicies", "app-schedule": "DescribeScheduledActions",
		"alarm": "DescribeAlarms", "nodegroup": "DescribeNodegroup",
	}[kind]
	return func() { h.w.Sim.Inject(awssim.Fault{Kind: awssim.AccessDenied, Action: action, AccessKey: ProgramKey}) }, h.w.Sim.ClearFaults
}
