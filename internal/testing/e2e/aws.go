package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"go.yaml.in/yaml/v3"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
)

const (
	// Operator is the access key, and so the IAM user, of a test's own AWS calls.
	Operator = "operator"
	// ProgramKey is the access key that the environment gives the program.
	ProgramKey = "scalesync"
)

// AWSDocument returns a manifest of an AWS kind. The lines go into its spec.
func AWSDocument(kind, name string, lines ...string) string {
	return fmt.Sprintf("apiVersion: aws.scalesync.io/v1\nkind: %s\nmetadata: {name: %s}\nspec:\n", kind, name) + indented(lines)
}

// Tracking returns the spec of a policy that tracks CPU in the group "web".
func Tracking(target int) string {
	return fmt.Sprintf(`autoScalingGroupName: web
policyType: TargetTrackingScaling
targetTrackingConfiguration:
  predefinedMetricSpecification: {predefinedMetricType: ASGAverageCPUUtilization}
  targetValue: %d`, target)
}

// CPUPolicy returns the manifest of the policy "cpu", with further lines of spec.
func CPUPolicy(target int, more ...string) string {
	return AWSDocument("ScalingPolicy", "cpu", append([]string{Tracking(target)}, more...)...)
}

// Simple returns the spec of a policy of which the group "web" may have many.
func Simple(adjustment int) string { return Site{}.Simple(adjustment) }

// Simple is the function of that name at a site.
func (s Site) Simple(adjustment int) string {
	return fmt.Sprintf("autoScalingGroupName: %s\npolicyType: SimpleScaling\nadjustmentType: ChangeInCapacity\nscalingAdjustment: %d", s.Named("web"), adjustment)
}

// SimplePolicy returns the manifest of such a policy.
func SimplePolicy(name string, adjustment int) string {
	return AWSDocument("ScalingPolicy", name, Simple(adjustment))
}

// GroupBounds returns the manifest of the group "web".
func GroupBounds(least, most int) string {
	return AWSDocument("AutoScalingGroup", "web", fmt.Sprint("minSize: ", least), fmt.Sprint("maxSize: ", most))
}

// isProgram reports whether an access key is the program's: one that the test
// itself has not called with.
func (w *World) isProgram(accessKey string) bool {
	_, isOutsider := w.outsiders.Load(accessKey)
	return accessKey == ProgramKey || !isOutsider
}

// Scaling returns a client of the simulator that calls with an access key.
func (w *World) Scaling(accessKey string) *autoscaling.Client {
	return autoscaling.NewFromConfig(w.AWSConfig(accessKey))
}

// Input reads YAML as one of the SDK's request types.
func Input[T any](w *World, lines ...string) *T {
	w.T.Helper()
	var tree any
	w.Must(yaml.Unmarshal([]byte(strings.Join(lines, "\n")), &tree))
	return policy.As[*T](tree)
}

// PutPolicy replaces a policy as the holder of an access key would.
func (w *World) PutPolicy(accessKey, name string, spec ...string) {
	w.T.Helper()
	input := Input[autoscaling.PutScalingPolicyInput](w, spec...)
	input.PolicyName = &name
	_, err := w.Scaling(accessKey).PutScalingPolicy(context.Background(), input)
	w.Must(err)
}

// PutSchedule replaces a scheduled action as the holder of an access key would.
func (w *World) PutSchedule(accessKey, name string, spec ...string) {
	w.T.Helper()
	input := Input[autoscaling.PutScheduledUpdateGroupActionInput](w, spec...)
	input.ScheduledActionName = &name
	_, err := w.Scaling(accessKey).PutScheduledUpdateGroupAction(context.Background(), input)
	w.Must(err)
}

// UpdateGroup changes a group as the holder of an access key would.
func (w *World) UpdateGroup(accessKey, name string, fields ...string) {
	w.T.Helper()
	input := Input[autoscaling.UpdateAutoScalingGroupInput](w, fields...)
	input.AutoScalingGroupName = &name
	_, err := w.Scaling(accessKey).UpdateAutoScalingGroup(context.Background(), input)
	w.Must(err)
}

// TagGroup sets a tag on a group.
func (w *World) TagGroup(group, key, value string) {
	w.T.Helper()
	tag := types.Tag{ResourceType: new("auto-scaling-group"), ResourceId: &group, Key: &key, Value: &value, PropagateAtLaunch: new(false)}
	_, err := w.Scaling(Operator).CreateOrUpdateTags(context.Background(), &autoscaling.CreateOrUpdateTagsInput{Tags: []types.Tag{tag}})
	w.Must(err)
}

// AddNamedGroup seeds a group that has a Name tag, as one with a generated name does.
func (w *World) AddNamedGroup(name, value string, least, most int) {
	w.groupNameTags[name] = value
	w.Sim.AddGroup(awssim.Group{Name: name, MinSize: least, MaxSize: most, Tags: map[string]string{"Name": value}})
}

// Schedule returns a live scheduled action, or nil if it does not exist.
func (w *World) Schedule(group, name string) *types.ScheduledUpdateGroupAction {
	w.T.Helper()
	input := &autoscaling.DescribeScheduledActionsInput{AutoScalingGroupName: &group, ScheduledActionNames: []string{name}}
	found, err := w.Scaling(Operator).DescribeScheduledActions(context.Background(), input)
	w.Must(err)
	if len(found.ScheduledUpdateGroupActions) == 0 {
		return nil
	}
	return &found.ScheduledUpdateGroupActions[0]
}

// Policy returns a live policy, or nil if it does not exist.
func (w *World) Policy(group, name string) *types.ScalingPolicy {
	w.T.Helper()
	input := &autoscaling.DescribePoliciesInput{AutoScalingGroupName: &group, PolicyNames: []string{name}}
	found, err := w.Scaling(Operator).DescribePolicies(context.Background(), input)
	w.Must(err)
	if len(found.ScalingPolicies) == 0 {
		return nil
	}
	return &found.ScalingPolicies[0]
}

// Group returns a live group.
func (w *World) Group(name string) types.AutoScalingGroup {
	w.T.Helper()
	input := &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}}
	found, err := w.Scaling(Operator).DescribeAutoScalingGroups(context.Background(), input)
	w.Must(err)
	return found.AutoScalingGroups[0]
}

// CPUTarget returns the live target of the policy "cpu", or 0 if it does not exist.
func (w *World) CPUTarget() float64 {
	w.T.Helper()
	if live := w.Policy("web", "cpu"); live != nil {
		return *live.TargetTrackingConfiguration.TargetValue
	}
	return 0
}

// AwaitCPUTarget waits for the live target of the policy "cpu".
func (w *World) AwaitCPUTarget(target float64) {
	w.T.Helper()
	w.Eventually(fmt.Sprint("the cpu policy's target to be ", target), func() bool { return w.CPUTarget() == target })
}

// AWSWrites returns the writes that the simulator received from scalesync,
// refused ones too, without pauses and doctor's probes.
func (w *World) AWSWrites() []awssim.Request {
	return slices.DeleteFunc(w.Sim.Requests(), func(request awssim.Request) bool {
		isProbe := strings.Contains(string(request.Input), "scalesync-doctor-")
		return !request.Write || !w.isProgram(request.AccessKey) || isAWSPause(request) || isProbe
	})
}

func isAWSPause(request awssim.Request) bool {
	return strings.Contains(strings.ToLower(request.Action), "tag")
}

// Parameters returns a request's parameters as sorted "Key=value" words.
func Parameters(request awssim.Request) (words []string) {
	for _, key := range slices.Sorted(maps.Keys(request.Params)) {
		words = append(words, key+"="+request.Params.Get(key))
	}
	return words
}

// AwaitPolls waits for a number of further polls of the simulator to begin.
func (w *World) AwaitPolls(more int) {
	w.T.Helper()
	polls := func() int {
		return len(slices.DeleteFunc(w.Sim.Requests(), func(request awssim.Request) bool {
			isPoll := !request.Params.Has("AutoScalingGroupNames.member.1") && !request.Params.Has("NextToken")
			return request.Action != "DescribeAutoScalingGroups" || !isPoll
		}))
	}
	want := polls() + more
	w.Eventually("further polls", func() bool { return polls() >= want })
}
