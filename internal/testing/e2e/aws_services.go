package e2e

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	apptypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	alarmtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
)

// Scalable is something that Application Auto Scaling scales.
type Scalable struct{ ResourceID, Dimension string }

// WebService is the ECS service "web" of the cluster "prod".
var WebService = ECSService("web")

// WebService is the variable of that name at a site.
func (s Site) WebService() Scalable {
	return Scalable{"service/" + s.Named("prod") + "/web", WebService.Dimension}
}

// ECSService returns a service of the cluster "prod".
func ECSService(name string) Scalable {
	return Scalable{"service/prod/" + name, "ecs:service:DesiredCount"}
}

func (s Scalable) namespace() string { return strings.Split(s.Dimension, ":")[0] }

// Below returns the ID of its target, or of a child, without the name of scalesync's target.
func (s Scalable) Below(kind string, name ...string) string {
	return strings.Join(append([]string{kind, s.namespace(), s.ResourceID, s.Dimension}, name...), "/")
}

// ID returns the ID of its target, or of a child.
func (s Scalable) ID(kind string, name ...string) policy.ID {
	return policy.ID("aws/" + s.Below(kind, name...))
}

// Names returns the lines that name it in a spec or a request.
func (s Scalable) Names() string {
	return fmt.Sprintf("serviceNamespace: %s\nresourceId: %q\nscalableDimension: %s", s.namespace(), s.ResourceID, s.Dimension)
}

// Target returns the manifest of its target, with further lines of spec.
func (s Scalable) Target(least, most int, more ...string) string {
	return AWSDocument("ScalableTarget", "target", append([]string{s.Names(), fmt.Sprintf("minCapacity: %d\nmaxCapacity: %d", least, most)}, more...)...)
}

// Policy returns the manifest of one of its policies.
func (s Scalable) Policy(name, spec string) string {
	return AWSDocument("ApplicationScalingPolicy", name, s.Names(), spec)
}

// Action returns the manifest of one of its scheduled actions.
func (s Scalable) Action(name string, spec ...string) string {
	return AWSDocument("ApplicationScheduledAction", name, append([]string{s.Names()}, spec...)...)
}

// AppTracking returns the settings of a policy that tracks an ECS service's CPU, with
// further members of its configuration.
func AppTracking(target int, more ...string) string {
	return fmt.Sprintf(`policyType: TargetTrackingScaling
targetTrackingScalingPolicyConfiguration:
  predefinedMetricSpecification: {predefinedMetricType: ECSServiceAverageCPUUtilization}
  targetValue: %d
`, target) + indented(more)
}

// AppStep returns the settings of a step policy, with further members of its configuration.
func AppStep(adjustment int, more ...string) string {
	return fmt.Sprintf(`policyType: StepScaling
stepScalingPolicyConfiguration:
  adjustmentType: ChangeInCapacity
  stepAdjustments: [{metricIntervalLowerBound: 0, scalingAdjustment: %d}]
`, adjustment) + indented(more)
}

// QueueMetric returns the settings of an alarm on a queue's length.
func QueueMetric(threshold int) string {
	return fmt.Sprintf(`namespace: AWS/SQS
metricName: ApproximateNumberOfMessagesVisible
dimensions: [{name: QueueName, value: orders}]
statistic: Average
period: 60
evaluationPeriods: 2
comparisonOperator: GreaterThanThreshold
threshold: %d`, threshold)
}

// QueueAlarm returns the manifest of the alarm "queue", which triggers one policy.
func QueueAlarm(policyID string, threshold int, more ...string) string {
	return AWSDocument("Alarm", "queue", append([]string{fmt.Sprintf("policies: [%q]", policyID), QueueMetric(threshold)}, more...)...)
}

// NodeGroupID is that of the node group "general" of the cluster "prod".
const NodeGroupID = policy.ID("aws/nodegroup/prod/general")

// NodeGroupBounds returns the manifest of that node group.
func NodeGroupBounds(least, most int) string {
	return AWSDocument("NodeGroup", "general", fmt.Sprintf("clusterName: prod\nminSize: %d\nmaxSize: %d", least, most))
}

// AWSConfig is for a client that calls with an access key.
func (w *World) AWSConfig(accessKey string) aws.Config {
	w.outsiders.Store(accessKey, true)
	config := aws.Config{
		Region: awssim.DefaultRegion, BaseEndpoint: &w.SimURL, Retryer: func() aws.Retryer { return aws.NopRetryer{} },
		Credentials: credentials.NewStaticCredentialsProvider(w.key(accessKey), "dummy", ""),
	}
	if w.Site.Live() {
		config.Region, config.Retryer = w.live.Account.Region, nil // a real account throttles
	}
	return config
}

// Application returns the operator's client of Application Auto Scaling.
func (w *World) Application() *applicationautoscaling.Client {
	return applicationautoscaling.NewFromConfig(w.AWSConfig(Operator))
}

// CloudWatch returns the operator's client of CloudWatch.
func (w *World) CloudWatch() *cloudwatch.Client {
	return cloudwatch.NewFromConfig(w.AWSConfig(Operator))
}

// ECS returns the operator's client of ECS.
func (w *World) ECS() *ecs.Client { return ecs.NewFromConfig(w.AWSConfig(Operator)) }

// EKS returns the operator's client of EKS.
func (w *World) EKS() *eks.Client { return eks.NewFromConfig(w.AWSConfig(Operator)) }

// Call makes one request of an SDK client, with its input in YAML.
func Call[In, Out, Option any](w *World, operation func(context.Context, *In, ...Option) (Out, error), lines ...string) Out {
	w.T.Helper()
	reply, err := operation(context.Background(), Input[In](w, lines...))
	w.Must(err)
	return reply
}

// AddTarget seeds a target, and what it scales at some capacity.
func (w *World) AddTarget(s Scalable, least, most, capacity int) {
	w.Sim.AddTarget(awssim.Target{ResourceID: s.ResourceID, Dimension: s.Dimension, Min: least, Max: most})
	w.SetCapacity(s, capacity)
}

// SetCapacity scales something by hand, whatever its target's bounds.
func (w *World) SetCapacity(s Scalable, capacity int) {
	w.Sim.SetCapacity(s.ResourceID, s.Dimension, capacity)
}

// Capacity returns how much of something runs.
func (w *World) Capacity(s Scalable) int { return w.Sim.Capacity(s.ResourceID, s.Dimension) }

// Register creates or changes a target, as the operator.
func (w *World) Register(s Scalable, fields ...string) {
	w.T.Helper()
	Call(w, w.Application().RegisterScalableTarget, append(fields, s.Names())...)
}

// PutAppPolicy replaces a policy as the operator, and returns its ARN.
func (w *World) PutAppPolicy(s Scalable, name, spec string) string {
	w.T.Helper()
	return aws.ToString(Call(w, w.Application().PutScalingPolicy, s.Names(), "policyName: "+name, spec).PolicyARN)
}

// PutAction puts a scheduled action as the operator.
func (w *World) PutAction(s Scalable, name string, spec ...string) {
	w.T.Helper()
	Call(w, w.Application().PutScheduledAction, append(spec, s.Names(), "scheduledActionName: "+name)...)
}

// PutAlarm replaces an alarm as the operator.
func (w *World) PutAlarm(name string, actions []string, settings ...string) {
	w.T.Helper()
	input := Input[cloudwatch.PutMetricAlarmInput](w, settings...)
	input.AlarmName, input.AlarmActions = &name, actions
	_, err := w.CloudWatch().PutMetricAlarm(context.Background(), input)
	w.Must(err)
}

// UpdateNodeGroup changes some sizes of the node group "general", as the operator.
func (w *World) UpdateNodeGroup(sizes string) {
	w.T.Helper()
	Call(w, w.EKS().UpdateNodegroupConfig, "{clusterName: prod, nodegroupName: general, scalingConfig: {"+sizes+"}}")
}

// first returns nil if there is no item that keep picks.
func first[T any](items []T, keep func(T) bool) *T {
	for _, item := range items {
		if keep == nil || keep(item) {
			return &item
		}
	}
	return nil
}

// LiveTarget returns nil if the target is not registered.
func (w *World) LiveTarget(s Scalable) *apptypes.ScalableTarget {
	w.T.Helper()
	return first(Call(w, w.Application().DescribeScalableTargets, s.Names(), fmt.Sprintf("resourceIds: [%q]", s.ResourceID)).ScalableTargets, nil)
}

// TargetBounds returns a live target's bounds as "2..10".
func (w *World) TargetBounds(s Scalable) string {
	w.T.Helper()
	if live := w.LiveTarget(s); live != nil {
		return fmt.Sprintf("%d..%d", *live.MinCapacity, *live.MaxCapacity)
	}
	return "none"
}

// AppPolicy returns a live policy, or nil if it does not exist.
func (w *World) AppPolicy(s Scalable, name string) *apptypes.ScalingPolicy {
	w.T.Helper()
	found := Call(w, w.Application().DescribeScalingPolicies, s.Names()).ScalingPolicies
	return first(found, func(p apptypes.ScalingPolicy) bool { return *p.PolicyName == name })
}

// Action returns a live scheduled action, or nil if it does not exist.
func (w *World) Action(s Scalable, name string) *apptypes.ScheduledAction {
	w.T.Helper()
	return first(Call(w, w.Application().DescribeScheduledActions, s.Names(), "scheduledActionNames: ["+name+"]").ScheduledActions, nil)
}

// Alarm returns a live alarm, or nil if it does not exist.
func (w *World) Alarm(name string) *alarmtypes.MetricAlarm {
	w.T.Helper()
	return first(Call(w, w.CloudWatch().DescribeAlarms, fmt.Sprintf("alarmNames: [%q]", name)).MetricAlarms, nil)
}

// NodeGroup returns the live node group "general".
func (w *World) NodeGroup() *ekstypes.Nodegroup {
	w.T.Helper()
	return Call(w, w.EKS().DescribeNodegroup, "{clusterName: prod, nodegroupName: general}").Nodegroup
}

// NodeGroupSizes returns that node group's minimum, desired size and maximum, as "1..3..10".
func (w *World) NodeGroupSizes() string {
	w.T.Helper()
	sizes := w.NodeGroup().ScalingConfig
	return fmt.Sprintf("%d..%d..%d", *sizes.MinSize, *sizes.DesiredSize, *sizes.MaxSize)
}
