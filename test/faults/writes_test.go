//go:build linux

package faults

import (
	"fmt"
	"slices"
	"strconv"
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

// write is "web=10" or "web deleted". One that does anything else is spelt out in
// full, and so matches nothing.
type write struct {
	what     string
	received time.Time
}

// appliedBy returns the writes that a platform's server applied.
func appliedBy(h e2e.Harness) (writes []write) {
	for _, received := range h.Received() {
		value, setsValue := received.Sets[h.ValueField()]
		switch name := received.Ref.Name; {
		case received.Outcome != audit.Applied:
		case received.Action == policy.Delete:
			writes = append(writes, write{name + " deleted", received.Time})
		case setsValue && (len(received.Sets) == 1 || received.Action == policy.Create):
			writes = append(writes, write{name + "=" + value, received.Time})
		default:
			writes = append(writes, write{received.String(), received.Time})
		}
	}
	return writes
}

// intended returns what a Write record announces, in the words of write.
func intended(record audit.Record, field string) string {
	ref, _ := record.ID.Ref() // an empty name matches nothing
	if record.Action == policy.Delete {
		return ref.Name + " deleted"
	}
	i := slices.IndexFunc(record.Fields, func(f policy.Field) bool { return f.Path.String() == field })
	if i < 0 {
		return fmt.Sprint(ref.Name, record.Fields)
	}
	return ref.Name + "=" + strconv.Itoa(int(policy.Dig[float64](record.Fields[i].To)))
}

// requireRecordsMatch pairs each write that the server applied with a record
// of the same value that is older, and not of a failure. No record of an applied
// write may be left over.
func requireRecordsMatch(w *e2e.World, h e2e.Harness, applied []write) {
	w.T.Helper()
	records := slices.DeleteFunc(w.Records(audit.Write), func(r audit.Record) bool { return r.ID.Target() != h.Target()["name"] })
	for _, write := range applied {
		find := func(outcome audit.Outcome) int {
			return slices.IndexFunc(records, func(r audit.Record) bool {
				return r.Outcome == outcome && !r.Time.After(write.received) && intended(r, h.ValueField()) == write.what
			})
		}
		i := find(audit.Applied)
		if i < 0 {
			i = find(audit.Unknown)
		}
		if i < 0 {
			w.T.Errorf("the server applied %s at %s, and no earlier record says so", write.what, write.received)
			continue
		}
		records = slices.Delete(records, i, i+1)
	}
	for _, record := range records {
		if record.Outcome == audit.Applied {
			w.T.Errorf("record %d has %s as applied, and the server has not", record.Seq, intended(record, h.ValueField()))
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
