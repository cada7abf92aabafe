package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/awssim"
	"github.com/scalesync/scalesync/internal/testing/gateway"
)

var liveAWS = onAccount{
	connect: connectAWS, furnish: furnishAWS, read: readLiveAWSWrite, inventories: awsInventories,
	beginsUpdate: func(c gateway.Call) bool { return isFreshAWSRead(c.AWS) },
}

func connectAWS(w *World) Harness {
	w.SimURL, w.Env = w.Gateway.URL, append(w.Env, "AWS_ACCESS_KEY_ID="+w.key(ProgramKey))
	w.AWS = Map{"name": "aws", "mode": "enforce", "grace": "0s", "settle": "1s", "aws": Map{
		"region": w.live.Account.Region, "endpoint": w.SimURL, "account_id": w.Site.Account,
	}}
	return awsHarness{w}
}

// furnishAWS makes the group "web". With a maximum of zero, no alarm or policy can start an
// instance. AWS checks the launch template all the same, so that has a real image.
func furnishAWS(w *World) {
	var subnets struct {
		IDs []string `xml:"subnetSet>item>subnetId"`
	}
	w.callEC2("DescribeSubnets", url.Values{}, &subnets)
	if len(subnets.IDs) == 0 {
		w.T.Fatal("the region has no subnet, and a group must name one; create a default VPC")
	}
	name := w.Site.Named("web")
	w.callEC2("CreateLaunchTemplate", url.Values{
		"LaunchTemplateName":              {name},
		"LaunchTemplateData.ImageId":      {"resolve:ssm:/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-x86_64"},
		"LaunchTemplateData.InstanceType": {"t3.micro"},
	}, &struct{}{})
	w.Eventually("the launch template to be listed", func() bool { return len(listLaunchTemplates(w)) > 0 })
	scaling := w.Scaling(Operator)
	Call(w, scaling.CreateAutoScalingGroup, fmt.Sprintf(
		"{autoScalingGroupName: %s, minSize: 0, maxSize: 0, vpcZoneIdentifier: %s, launchTemplate: {launchTemplateName: %[1]s, version: $Latest}}", name, subnets.IDs[0]))
	w.Eventually("the group to be listed", func() bool {
		return len(Call(w, scaling.DescribeAutoScalingGroups, "autoScalingGroupNames: ["+name+"]").AutoScalingGroups) > 0
	})
}

// AddWebService makes the ECS service "web". On a real account it has no tasks, and its cluster
// no instances to run one on.
func (w *World) AddWebService() {
	if !w.Site.Live() {
		w.Sim.AddService("prod", "web", 3)
		return
	}
	client, cluster, family := w.ECS(), w.Site.Named("prod"), w.Site.Named("web")
	Call(w, client.CreateCluster, "clusterName: "+cluster)
	Call(w, client.RegisterTaskDefinition, "family: "+family, "containerDefinitions: [{name: app, image: never-pulled, memory: 64}]")
	Call(w, client.CreateService, fmt.Sprintf("{cluster: %s, serviceName: web, taskDefinition: %s, launchType: EC2, desiredCount: 0}", cluster, family))
	w.Eventually("the service to be listed", func() bool {
		return len(Call(w, client.DescribeServices, "cluster: "+cluster, "services: [web]").Services) > 0
	})
}

// AddWebTarget makes that service and its scalable target, with a maximum of 20.
func (w *World) AddWebTarget() {
	service := w.Site.WebService()
	if !w.Site.Live() {
		w.AddTarget(service, 2, 20, 3)
		return
	}
	w.AddWebService()
	w.Register(service, "minCapacity: 0", "maxCapacity: 20")
	w.Eventually("the scalable target to be listed", func() bool { return w.LiveTarget(service) != nil })
}

// readLiveAWSWrite takes what a write replaces from the earlier writes to its resource. Those
// are all that it has had, as it was made behind the same gateway.
func readLiveAWSWrite(w *World, c gateway.Call, earlier []gateway.Call) (Write, bool) {
	request := awsRequestOf(c)
	if isAWSPause(request) {
		return Write{}, false
	}
	ref := w.readAWSWrite(request).Ref
	var stored Map
	for _, before := range earlier {
		if !before.Applied || isAWSPause(before.AWS) || awsWriteReaders[before.AWS.Service] == nil {
			continue
		}
		switch write := w.readAWSWrite(awsRequestOf(before)); {
		case write.Ref != ref:
		case write.Action == policy.Delete:
			stored = nil
		case stored != nil && (before.AWS.Action == "RegisterScalableTarget" || before.AWS.Action == "PutScheduledAction"):
			// These two are patches, but for an action's times.
			maps.DeleteFunc(stored, func(name string, _ any) bool { return strings.HasSuffix(name, "Time") })
			maps.Copy(stored, policy.As[Map](before.AWS.Input))
		default:
			stored = policy.As[Map](before.AWS.Input)
		}
	}
	if stored != nil {
		request.Replaces = policy.As[json.RawMessage](stored)
	}
	return w.readAWSWrite(request), true
}

var passingAWSError = regexp.MustCompile(`Throttling|ConcurrentUpdateException|FailedResourceAccessException`)

func awsRequestOf(c gateway.Call) awssim.Request {
	request := c.AWS
	request.Time, request.Applied = c.Time, c.Applied
	if !c.Applied {
		request.ErrorCode = string(passingAWSError.Find(c.Reply))
	}
	return request
}
