package awssim_test

import (
	"fmt"
	"strings"
	"testing"

	aas "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	aastypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func TestEveryDimensionRegistersWithItsOwnKindOfID(t *testing.T) {
	ids := map[string]string{
		"appstream:fleet":                         "fleet/f",
		"cassandra:table":                         "keyspace/k/table/t",
		"comprehend:document-classifier-endpoint": "arn:aws:comprehend:us-east-1:111122223333:document-classifier-endpoint/e",
		"comprehend:entity-recognizer-endpoint":   "arn:aws:comprehend:us-east-1:111122223333:entity-recognizer-endpoint/e",
		"custom-resource:ResourceType":            "https://example.test/prod/scalableTargetDimensions/1",
		"dynamodb:index":                          "table/orders/index/by-day",
		"dynamodb:table":                          "table/orders",
		"ec2:spot-fleet-request":                  "spot-fleet-request/sfr-1",
		"ecs:service":                             apiID,
		"elasticache:cache-cluster":               "cache-cluster/c",
		"elasticache:replication-group":           "replication-group/g",
		"elasticmapreduce:instancegroup":          "instancegroup/j-1/ig-1",
		"kafka:broker-storage":                    "arn:aws:kafka:us-east-1:111122223333:cluster/c/1-2",
		"lambda:function":                         "function:f:live",
		"neptune:cluster":                         "cluster:c",
		"rds:cluster":                             "cluster:c",
		"sagemaker:inference-component":           "inference-component/i",
		"sagemaker:variant":                       "endpoint/e/variant/v",
		"workspaces:workspacespool":               "workspacespool/wspool-1",
	}
	a := newAccount(t)
	a.AddTable("orders", 1, "by-day")
	for _, known := range aastypes.ScalableDimension("").Values() {
		dimension := string(known)
		namespace, _, _ := strings.Cut(dimension, ":")
		id := ids[dimension[:strings.LastIndex(dimension, ":")]]
		in := member("ServiceNamespace", namespace) + "," + member("ScalableDimension", dimension) +
			`,'MinCapacity':6,'MaxCapacity':9,'RoleARN':'arn:aws:iam::111122223333:role/own'`
		wantCode(t, try(t, a.scaling.RegisterScalableTarget, in, member("ResourceId", "no shape")), "ValidationException")
		must(t, a.scaling.RegisterScalableTarget, in, member("ResourceId", id))
		wantEqual(t, a.Capacity(id, dimension), 6)
		role := *must(t, a.scaling.DescribeScalableTargets, member("ServiceNamespace", namespace)).ScalableTargets[0].RoleARN
		wantEqual(t, strings.Contains(role, "/aws-service-role/"+namespace+"."), namespace != "elasticmapreduce")
	}
}

func TestRegisterRefusals(t *testing.T) {
	a := newAccount(t)
	a.AddService("shop", "new", 1)
	a.AddTable("orders", 5)
	const (
		bounds = `'MinCapacity':1,'MaxCapacity':2`
		table  = `'ServiceNamespace':'dynamodb','ScalableDimension':'dynamodb:table:ReadCapacityUnits','ResourceId':'table/orders'`
	)
	for in, message := range map[string]string{
		`'ResourceId':'service/shop/new','MinCapacity':1`: "required",
		`'ResourceId':'service/shop/gone',` + bounds:      "doesn't exist",
		table + `,'ResourceId':'table/gone',` + bounds:    "does not exist",
		table + `,'MinCapacity':0,'MaxCapacity':2`:        "less than 1",
		`'MinCapacity':11`:         "less than minimum",
		`'Tags':{'a':'b'}`:         "already exists",
		`'ServiceNamespace':'rds'`: "Unsupported",
	} {
		err := try(t, a.scaling.RegisterScalableTarget, api, in)
		wantCode(t, err, "ValidationException")
		if !strings.Contains(err.Error(), message) {
			t.Errorf("%s: got %v, want it to say %q", in, err, message)
		}
	}
	wantEqual(t, a.bounds(), [3]int{2, 10, 4})
}

func TestEveryRegisterClampsAndFlagsAreKeptOrReset(t *testing.T) {
	for _, resets := range []bool{false, true} {
		a := newAccount(t)
		a.SetUnverified(awssim.Unverified{ResetsOmittedFlags: resets})
		a.SetCapacity(apiID, desiredCount, 40)
		wantEqual(t, a.bounds(), [3]int{2, 10, 40})
		must(t, a.scaling.RegisterScalableTarget, api, `'SuspendedState':{'DynamicScalingInSuspended':true}`)
		wantEqual(t, a.bounds(), [3]int{2, 10, 10})
		must(t, a.scaling.RegisterScalableTarget, api, `'SuspendedState':{'ScheduledScalingSuspended':true}`)
		must(t, a.scaling.RegisterScalableTarget, api, `'MaxCapacity':7`)
		wantEqual(t, a.bounds(), [3]int{2, 7, 7})
		wantMembers(t, a.target().SuspendedState,
			fmt.Sprintf(`'DynamicScalingInSuspended':%t,'DynamicScalingOutSuspended':false,'ScheduledScalingSuspended':true`, !resets))
	}
}

func TestDeregisterTakesPoliciesActionsAndAlarms(t *testing.T) {
	a := newAccount(t)
	must(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'cpu'`, trackCPU)
	must(t, a.scaling.PutScheduledAction, api, nightly)
	must(t, a.scaling.DeregisterScalableTarget, api)
	wantCode(t, try(t, a.scaling.DeregisterScalableTarget, api), "ObjectNotFoundException")
	wantCode(t, try(t, a.scaling.PutScalingPolicy, api, `'PolicyName':'cpu'`, trackCPU), "ObjectNotFoundException")
	wantCode(t, try(t, a.scaling.PutScheduledAction, api, nightly), "ObjectNotFoundException")
	must(t, a.scaling.RegisterScalableTarget, api, `'MinCapacity':0,'MaxCapacity':9`)
	wantEqual(t, []int{len(a.targetPolicies()), len(a.actions()), len(a.alarms()), a.Capacity(apiID, desiredCount)}, []int{0, 0, 0, 4})
}

func TestTargetTags(t *testing.T) {
	a := newAccount(t)
	a.AddService("shop", "new", 1)
	out := must(t, a.scaling.RegisterScalableTarget, api, `'ResourceId':'service/shop/new','MinCapacity':1,'MaxCapacity':2,'Tags':{'A':'1','b':'2'}`)
	arn := member("ResourceARN", *out.ScalableTargetARN)
	must(t, a.scaling.TagResource, arn, `'Tags':{'a.b/c':''}`)
	must(t, a.scaling.UntagResource, arn, `'TagKeys':['b']`)
	wantEqual(t, must(t, a.scaling.ListTagsForResource, arn).Tags, map[string]string{"A": "1", "a.b/c": ""})
	wantCode(t, try(t, a.scaling.TagResource, arn, `'Tags':{'a':'`+strings.Repeat("x", 257)+`'}`), "ValidationException")
	wantCode(t, try(t, a.scaling.TagResource, arn, `'Tags':{'aws:a':''}`), "ValidationException")

	old := member("ResourceARN", *a.target().ScalableTargetARN)
	a.AddTarget(awssim.Target{ResourceID: apiID, Dimension: desiredCount, Min: 2, Max: 10, NoARN: true})
	wantEqual(t, a.target().ScalableTargetARN, nil)
	wantCode(t, try(t, a.scaling.ListTagsForResource, old), "ResourceNotFoundException")
}

func TestApplicationPageSizes(t *testing.T) {
	a := newAccount(t)
	for i := range 51 {
		a.AddTarget(awssim.Target{ResourceID: fmt.Sprint("service/shop/s", i), Dimension: desiredCount, Max: 1})
		must(t, a.scaling.PutScheduledAction, api, nightly, member("ScheduledActionName", fmt.Sprint(i)))
	}
	for i := range 50 {
		must(t, a.scaling.PutScalingPolicy, api, stepOut, member("PolicyName", fmt.Sprint(i)))
	}
	wantCode(t, try(t, a.scaling.PutScalingPolicy, api, stepOut, `'PolicyName':'extra'`), "LimitExceededException")

	const all = `'ServiceNamespace':'ecs'`
	targets := must(t, a.scaling.DescribeScalableTargets, all)
	rest := must(t, a.scaling.DescribeScalableTargets, all, member("NextToken", *targets.NextToken))
	wantEqual(t, []int{len(targets.ScalableTargets), len(rest.ScalableTargets), len(a.actions())}, []int{50, 2, 50})
	seen := map[string]bool{}
	for pages := aas.NewDescribeScalingPoliciesPaginator(a.scaling, fromMembers[aas.DescribeScalingPoliciesInput](t, all)); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		wantCode(t, err, "")
		wantEqual(t, len(page.ScalingPolicies), 10)
		for _, p := range page.ScalingPolicies {
			seen[*p.PolicyName] = true
		}
	}
	wantEqual(t, len(seen), 50)
	wantCode(t, try(t, a.scaling.DescribeScalingPolicies, all, `'MaxResults':11`), "ValidationException")
	wantCode(t, try(t, a.scaling.DescribeScalingPolicies, all, member("NextToken", *targets.NextToken)), "InvalidNextTokenException")
}

func TestOverlappingWritesToOneTarget(t *testing.T) {
	a := newAccount(t)
	a.AddTarget(awssim.Target{ResourceID: "service/shop/other", Dimension: desiredCount, Max: 1})
	outsider := aas.NewFromConfig(a.config("outsider"))
	held, release, done := make(chan struct{}), make(chan struct{}), make(chan error)
	a.OnRequest(func(awssim.Request) {
		a.OnRequest(nil)
		close(held)
		<-release
	})
	go func() { done <- try(t, a.scaling.RegisterScalableTarget, api, `'MaxCapacity':20`) }()
	<-held
	same := try(t, a.scaling.PutScheduledAction, api, nightly)
	elsewhere := try(t, a.scaling.PutScheduledAction, api, nightly, `'ResourceId':'service/shop/other'`)
	outside := try(t, outsider.RegisterScalableTarget, api, `'MinCapacity':3`)
	close(release)
	wantCode(t, <-done, "")
	wantCode(t, same, "ConcurrentUpdateException")
	wantCode(t, elsewhere, "")
	wantCode(t, outside, "")
	wantEqual(t, a.bounds(), [3]int{3, 20, 4})
	must(t, a.scaling.PutScheduledAction, api, nightly)
}

func TestDescribeServices(t *testing.T) {
	a := newAccount(t)
	const both = `'Cluster':'shop','Services':['api','gone']`
	out := must(t, a.ecs.DescribeServices, both)
	wantEqual(t, []any{*out.Services[0].ServiceName, out.Services[0].DesiredCount, *out.Failures[0].Reason}, []any{"api", int32(4), "MISSING"})
	wantCode(t, try(t, a.ecs.DescribeServices, `'Services':['api']`), "ClusterNotFoundException")
	wantCode(t, try(t, a.ecs.DescribeServices, `'Cluster':'shop','Services':[`+strings.Repeat(`'a',`, 10)+`'a']`), "InvalidParameterException")

	a.RemoveResource(apiID)
	wantEqual(t, len(must(t, a.ecs.DescribeServices, both).Failures), 2)
	wantEqual(t, *a.target().MaxCapacity, 10)
	wantCode(t, try(t, a.scaling.RegisterScalableTarget, api, `'MaxCapacity':3`), "ValidationException")
}

func TestDescribeTable(t *testing.T) {
	a := newAccount(t)
	a.AddTable("orders", 5, "by-day")
	a.AddTarget(awssim.Target{ResourceID: "table/orders/index/by-user", Dimension: "dynamodb:index:ReadCapacityUnits", Min: 7, Max: 9})
	a.SetCapacity("table/orders", "dynamodb:table:WriteCapacityUnits", 8)
	table := must(t, a.dynamo.DescribeTable, `'TableName':'orders'`).Table
	wantMembers(t, table.ProvisionedThroughput, `'ReadCapacityUnits':5,'WriteCapacityUnits':8,'NumberOfDecreasesToday':0`)
	indexes := map[string]int64{}
	for _, index := range table.GlobalSecondaryIndexes {
		indexes[*index.IndexName] = *index.ProvisionedThroughput.ReadCapacityUnits
	}
	wantEqual(t, indexes, map[string]int64{"by-day": 5, "by-user": 7})
	a.RemoveResource("table/orders")
	wantCode(t, try(t, a.dynamo.DescribeTable, `'TableName':'orders'`), "ResourceNotFoundException")
}
