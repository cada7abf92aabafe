package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// AWS removes policies, schedules and target tracking's alarms with their group or target.
var awsInventories = []Inventory{
	{"alarm", listAlarms, func(w *World, name string) { Call(w, w.CloudWatch().DeleteAlarms, "alarmNames: ["+name+"]") }},
	{"scalable target", listScalableTargets, func(w *World, id string) {
		Call(w, w.Application().DeregisterScalableTarget, Scalable{id, WebService.Dimension}.Names())
	}},
	{"ECS cluster", listECSClusters, func(w *World, name string) {
		for _, service := range Call(w, w.ECS().ListServices, "cluster: "+name).ServiceArns {
			Call(w, w.ECS().DeleteService, "cluster: "+name, "service: "+path.Base(service), "force: true")
		}
		Call(w, w.ECS().DeleteCluster, "cluster: "+name)
	}},
	{"task definition", listTaskDefinitions(ecstypes.TaskDefinitionStatusActive), func(w *World, name string) {
		Call(w, w.ECS().DeregisterTaskDefinition, "taskDefinition: "+name)
	}},
	{"inactive task definition", listTaskDefinitions(ecstypes.TaskDefinitionStatusInactive), func(w *World, name string) {
		for _, failure := range Call(w, w.ECS().DeleteTaskDefinitions, fmt.Sprintf("taskDefinitions: [%q]", name)).Failures {
			w.T.Fatal(*failure.Reason)
		}
	}},
	{"Auto Scaling group", listGroups, func(w *World, name string) {
		Call(w, w.Scaling(Operator).DeleteAutoScalingGroup, "autoScalingGroupName: "+name, "forceDelete: true")
	}},
	{"launch template", listLaunchTemplates, func(w *World, name string) {
		w.callEC2("DeleteLaunchTemplate", url.Values{"LaunchTemplateName": {name}}, &struct{}{})
	}},
}

type paginator[Page, Option any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...Option) (Page, error)
}

// Pages returns all of an SDK paginator's.
func Pages[Page, Option any](w *World, p paginator[Page, Option]) (pages []Page) {
	w.T.Helper()
	for p.HasMorePages() {
		page, err := p.NextPage(context.Background())
		w.Must(err)
		pages = append(pages, page)
	}
	return pages
}

func listAlarms(w *World) (names []string) {
	for _, page := range Pages(w, cloudwatch.NewDescribeAlarmsPaginator(w.CloudWatch(), &cloudwatch.DescribeAlarmsInput{AlarmNamePrefix: &w.Site.Prefix})) {
		for _, alarm := range page.MetricAlarms {
			names = append(names, *alarm.AlarmName)
		}
	}
	return w.own(names)
}

func listScalableTargets(w *World) (ids []string) {
	input := &applicationautoscaling.DescribeScalableTargetsInput{ServiceNamespace: "ecs"}
	for _, page := range Pages(w, applicationautoscaling.NewDescribeScalableTargetsPaginator(w.Application(), input)) {
		for _, target := range page.ScalableTargets {
			if cluster := path.Base(path.Dir(*target.ResourceId)); w.Gateway.Owns(cluster) {
				ids = append(ids, *target.ResourceId)
			}
		}
	}
	return ids
}

func listECSClusters(w *World) (names []string) {
	for _, page := range Pages(w, ecs.NewListClustersPaginator(w.ECS(), &ecs.ListClustersInput{})) {
		for _, arn := range page.ClusterArns {
			names = append(names, path.Base(arn))
		}
	}
	// A deleted cluster may stay in view for a while.
	return slices.DeleteFunc(w.own(names), func(name string) bool {
		found := Call(w, w.ECS().DescribeClusters, "clusters: ["+name+"]").Clusters
		return len(found) == 0 || *found[0].Status == "INACTIVE"
	})
}

func listTaskDefinitions(status ecstypes.TaskDefinitionStatus) func(*World) []string {
	return func(w *World) (names []string) {
		for _, page := range Pages(w, ecs.NewListTaskDefinitionsPaginator(w.ECS(), &ecs.ListTaskDefinitionsInput{Status: status})) {
			for _, arn := range page.TaskDefinitionArns {
				names = append(names, path.Base(arn))
			}
		}
		return w.own(names)
	}
}

func listGroups(w *World) (names []string) {
	input := &autoscaling.DescribeAutoScalingGroupsInput{IncludeInstances: new(false)}
	for _, page := range Pages(w, autoscaling.NewDescribeAutoScalingGroupsPaginator(w.Scaling(Operator), input)) {
		for _, group := range page.AutoScalingGroups {
			names = append(names, *group.AutoScalingGroupName)
		}
	}
	return w.own(names)
}

func listLaunchTemplates(w *World) (names []string) {
	for query := (url.Values{}); ; {
		var page struct {
			Names     []string `xml:"launchTemplates>item>launchTemplateName"`
			NextToken string   `xml:"nextToken"`
		}
		w.callEC2("DescribeLaunchTemplates", query, &page)
		names = append(names, page.Names...)
		if page.NextToken == "" {
			return w.own(names)
		}
		query.Set("NextToken", page.NextToken)
	}
}

// callEC2 makes one call that must succeed. EC2's SDK is too large to build for four calls.
func (w *World) callEC2(action string, query url.Values, result any) {
	w.T.Helper()
	query.Set("Action", action)
	query.Set("Version", "2016-11-15")
	body, config := query.Encode(), w.AWSConfig(Operator)
	request, err := http.NewRequest(http.MethodPost, w.SimURL+"/", strings.NewReader(body))
	w.Must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	keys, err := config.Credentials.Retrieve(context.Background())
	w.Must(err)
	w.Must(v4.NewSigner().SignHTTP(context.Background(), keys, request, fmt.Sprintf("%x", sha256.Sum256([]byte(body))), "ec2", config.Region, time.Now()))
	code, reply := w.exchange(request)
	if code != http.StatusOK {
		w.T.Fatalf("ec2:%s: %d %s", action, code, reply)
	}
	w.Must(xml.Unmarshal(reply, result))
}
