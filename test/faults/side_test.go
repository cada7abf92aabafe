//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// side reduces a platform to named resources that each hold one number: an HPA's
// maximum, or a policy's adjustment.
type side struct {
	w        *e2e.World
	target   e2e.Map
	manifest func(name string, value int) string
	// put is an edit from outside, and value is zero for what does not exist.
	put   func(name string, value int)
	value func(name string) int
	// applied returns the daemon's writes from the server's own record.
	applied func() []write
	// trap must be called before the daemon starts.
	trap func(moment) *trap
}

// write is "web=10" or "web deleted". One that does anything else is spelt out in
// full, and so matches nothing.
type write struct {
	what     string
	received time.Time
}

func kubeSide(w *e2e.World) side {
	return side{
		w: w, target: w.Kube,
		manifest: func(name string, value int) string { return e2e.HPA(name, 1, value) },
		put: func(name string, value int) {
			if w.Get("hpa/"+name) == nil {
				w.Create("hpa", e2e.HPA(name, 1, value))
			} else {
				w.Edit("hpa/"+name, fmt.Sprintf("spec: {maxReplicas: %d}", value))
			}
		},
		value:   func(name string) int { return int(policy.Dig[float64](w.Get("hpa/"+name), "spec", "maxReplicas")) },
		applied: func() []write { return kubeApplied(w) },
		trap:    func(at moment) *trap { return kubeTrap(w, at) },
	}
}

func kubeApplied(w *e2e.World) (writes []write) {
	for _, request := range w.KubeWrites() {
		if request.Code >= http.StatusMultipleChoices {
			continue
		}
		what := " deleted"
		switch request.Verb {
		case "create":
			what = fmt.Sprint("=", policy.Dig[float64](policy.As[e2e.Map](request.Body), "spec", "maxReplicas"))
		case "patch":
			what = "=" + strings.TrimPrefix(strings.Join(e2e.Operations(request), ", "), "replace /spec/maxReplicas ")
		}
		writes = append(writes, write{request.Name + what, request.Time})
	}
	return writes
}

func awsSide(w *e2e.World) side {
	return side{
		w: w, target: w.AWS, manifest: simplePolicy,
		put: func(name string, value int) { w.PutPolicy(e2e.Operator, name, simpleSpec(value)) },
		value: func(name string) int {
			if live := w.Policy("web", name); live != nil {
				return int(*live.ScalingAdjustment)
			}
			return 0
		},
		applied: func() []write { return awsApplied(w) },
		trap:    func(at moment) *trap { return awsTrap(w, at) },
	}
}

func awsApplied(w *e2e.World) (writes []write) {
	for _, request := range w.Sim.Requests() {
		if !request.Applied || request.AccessKey == e2e.Operator {
			continue
		}
		name, what := request.Params.Get("PolicyName"), " deleted"
		if request.Action != "DeletePolicy" {
			unchanged := []string{"AdjustmentType=ChangeInCapacity", "AutoScalingGroupName=web", "PolicyName=" + name, "PolicyType=SimpleScaling", "Enabled=true"}
			rest := slices.DeleteFunc(e2e.Parameters(request), func(word string) bool { return slices.Contains(unchanged, word) })
			what = strings.TrimPrefix(strings.Join(rest, ", "), "ScalingAdjustment")
		}
		writes = append(writes, write{name + what, request.Time})
	}
	return writes
}

// intended returns what a Write record announces, in the words of write.
func intended(record audit.Record) string {
	ref, _ := record.ID.Ref() // an empty name matches nothing
	if record.Action == policy.Delete {
		return ref.Name + " deleted"
	}
	i := slices.IndexFunc(record.Fields, func(f policy.Field) bool { return f.Path.Is("maxReplicas") || f.Path.Is("scalingAdjustment") })
	if i < 0 {
		return fmt.Sprint(ref.Name, record.Fields)
	}
	return ref.Name + "=" + strconv.Itoa(int(policy.Dig[float64](record.Fields[i].To)))
}

// requireRecordsMatchServer pairs each write that the server applied with a record
// of the same value that is older, and not of a failure. No record of an applied
// write may be left over.
func (s side) requireRecordsMatchServer() {
	s.w.T.Helper()
	records := slices.DeleteFunc(s.w.Records(audit.Write), func(r audit.Record) bool { return r.ID.Target() != s.target["name"] })
	for _, write := range s.applied() {
		find := func(outcome audit.Outcome) int {
			return slices.IndexFunc(records, func(r audit.Record) bool {
				return r.Outcome == outcome && !r.Time.After(write.received) && intended(r) == write.what
			})
		}
		i := find(audit.Applied)
		if i < 0 {
			i = find(audit.Unknown)
		}
		if i < 0 {
			s.w.T.Errorf("the server applied %s at %s, and no earlier record says so", write.what, write.received)
			continue
		}
		records = slices.Delete(records, i, i+1)
	}
	for _, record := range records {
		if record.Outcome == audit.Applied {
			s.w.T.Errorf("record %d has %s as applied, and the server has not", record.Seq, intended(record))
		}
	}
}

// watchStored follows what the API server stores in the namespace from now on. Its
// result ends that, and returns all changes but those to a value of edited or more.
func watchStored(w *e2e.World, edited int32) func() []write {
	client, err := autoscalingclient.NewForConfig(w.Cluster.Config)
	w.Must(err)
	watcher, err := client.HorizontalPodAutoscalers(w.Namespace).Watch(w.T.Context(), metav1.ListOptions{})
	w.Must(err)
	var writes []write
	caughtUp := make(chan struct{})
	go func() {
		defer close(caughtUp)
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			switch hpa, ok := event.Object.(*autoscalingv2.HorizontalPodAutoscaler); {
			case !ok || hpa.Name == "end-of-watch":
				return
			case event.Type == watch.Deleted:
				writes = append(writes, write{hpa.Name + " deleted", time.Now()})
			case hpa.Spec.MaxReplicas < edited:
				writes = append(writes, write{fmt.Sprint(hpa.Name, "=", hpa.Spec.MaxReplicas), time.Now()})
			}
		}
	}()
	return sync.OnceValue(func() []write {
		w.Create("hpa", e2e.HPA("end-of-watch", 1, 1))
		<-caughtUp
		return writes
	})
}
