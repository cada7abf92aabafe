package awssim_test

import (
	"testing"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

const workersUpdates = `'Name':'prod','NodegroupName':'workers'`

func (a *account) nodeGroup() *ekstypes.Nodegroup {
	a.t.Helper()
	return must(a.t, a.eks.DescribeNodegroup, workers).Nodegroup
}

// sizes returns the minimum, maximum and desired size of the node group, then of
// the group behind it.
func (a *account) sizes() [6]int32 {
	a.t.Helper()
	n := a.nodeGroup().ScalingConfig
	g := must(a.t, a.client.DescribeAutoScalingGroups, `'AutoScalingGroupNames':['`+a.workersGroup+`']`).AutoScalingGroups[0]
	return [6]int32{*n.MinSize, *n.MaxSize, *n.DesiredSize, *g.MinSize, *g.MaxSize, *g.DesiredCapacity}
}

func (a *account) reread(u *ekstypes.Update) *ekstypes.Update {
	a.t.Helper()
	return must(a.t, a.eks.DescribeUpdate, workersUpdates, member("UpdateId", *u.Id)).Update
}

func TestNodeGroupsAreListedAndTagged(t *testing.T) {
	a := newAccount(t)
	a.AddNodeGroup(awssim.NodeGroup{Cluster: "prod", Name: "gpu", MaxSize: 1})
	a.AddNodeGroup(awssim.NodeGroup{Cluster: "dev", Name: "workers", MaxSize: 1})
	wantEqual(t, must(t, a.eks.ListClusters).Clusters, []string{"dev", "prod"})
	first := must(t, a.eks.ListNodegroups, `'ClusterName':'prod','MaxResults':1`)
	rest := must(t, a.eks.ListNodegroups, `'ClusterName':'prod'`, member("NextToken", *first.NextToken))
	wantEqual(t, [][]string{first.Nodegroups, rest.Nodegroups}, [][]string{{"gpu"}, {"workers"}})
	wantEqual(t, a.lastRequest().Params.Get("NextToken"), *first.NextToken)
	wantCode(t, try(t, a.eks.ListNodegroups, `'ClusterName':'gone'`), "ResourceNotFoundException")
	wantCode(t, try(t, a.eks.DescribeNodegroup, workers, `'NodegroupName':'gone'`), "ResourceNotFoundException")

	behind := must(t, a.client.DescribeAutoScalingGroups,
		`'Filters':[{'Name':'tag:eks:cluster-name','Values':['prod']},{'Name':'tag:eks:nodegroup-name','Values':['workers']}]`)
	wantEqual(t, *behind.AutoScalingGroups[0].AutoScalingGroupName, *a.nodeGroup().Resources.AutoScalingGroups[0].Name)

	arn := member("ResourceArn", *a.nodeGroup().NodegroupArn)
	must(t, a.eks.TagResource, arn, `'Tags':{'a':'1','b':'2','c/d':'3'}`)
	must(t, a.eks.UntagResource, arn, `'TagKeys':['b','c/d']`)
	wantEqual(t, a.nodeGroup().Tags, map[string]string{"a": "1"})
	wantCode(t, try(t, a.eks.TagResource, `'ResourceArn':'arn:gone','Tags':{'a':'1'}`), "NotFoundException")
}

func TestNodeGroupUpdatesTakeTime(t *testing.T) {
	a := newAccount(t)
	a.SetUpdateDuration(time.Minute)
	const grow = `'ClientRequestToken':'once','ScalingConfig':{'MinSize':4,'DesiredSize':5}`
	u := must(t, a.eks.UpdateNodegroupConfig, workers, grow).Update
	wantEqual(t, []any{string(a.reread(u).Status), string(a.nodeGroup().Status), a.sizes()}, []any{"InProgress", "UPDATING", [6]int32{1, 5, 3, 1, 5, 3}})
	wantEqual(t, must(t, a.eks.UpdateNodegroupConfig, workers, grow).Update, u)
	wantEqual(t, a.lastRequest().Applied, false)
	wantCode(t, try(t, a.eks.UpdateNodegroupConfig, workers, `'ScalingConfig':{'MaxSize':9}`), "ResourceInUseException")

	a.advance(time.Minute)
	wantEqual(t, []any{string(a.reread(u).Status), string(a.nodeGroup().Status), a.sizes()}, []any{"Successful", "ACTIVE", [6]int32{4, 5, 5, 4, 5, 5}})
	wantEqual(t, must(t, a.eks.ListUpdates, workersUpdates).UpdateIds, []string{*u.Id})
}

func TestNodeGroupUpdatesDoNotClampAndCanFail(t *testing.T) {
	a := newAccount(t)
	a.FailNextUpdate("no room")
	for _, sizes := range []string{`'MinSize':4`, `'MaxSize':2`, `'DesiredSize':6`, ``} {
		wantCode(t, try(t, a.eks.UpdateNodegroupConfig, workers, `'ScalingConfig':{`+sizes+`}`), "InvalidParameterException")
	}
	u := must(t, a.eks.UpdateNodegroupConfig, workers, `'ScalingConfig':{'MaxSize':9}`).Update
	wantEqual(t, u.Status, "InProgress")
	u = a.reread(u)
	wantEqual(t, []any{string(u.Status), *u.Errors[0].ErrorMessage, a.sizes()}, []any{"Failed", "no room", [6]int32{1, 5, 3, 1, 5, 3}})
	must(t, a.eks.UpdateNodegroupConfig, workers, `'ScalingConfig':{'MaxSize':9}`)
	wantEqual(t, a.sizes(), [6]int32{1, 9, 3, 1, 9, 3})
}

func TestDesiredSizeFollowsOrLags(t *testing.T) {
	for lags, desired := range map[bool]int32{false: 5, true: 3} {
		a := newAccount(t)
		a.SetUnverified(awssim.Unverified{DesiredSizeLags: lags})
		must(t, a.client.SetDesiredCapacity, member("AutoScalingGroupName", a.workersGroup), `'DesiredCapacity':5`)
		must(t, a.eks.UpdateNodegroupConfig, workers, `'ScalingConfig':{'MaxSize':9}`)
		wantEqual(t, a.sizes(), [6]int32{1, 9, desired, 1, 9, 5})
	}
}
