package syncer

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

func parentNamed(name string) policy.Ref { return policy.NewRef("group", name) }

func TestGateServesByPriorityThenArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := newWriteGate(1), time.Now()
		g.tryAcquire(parentNamed("first")).spend()
		served := make(chan string, 4)
		for _, waiter := range []struct {
			name string
			priority
		}{{"commit", commitPriority}, {"sync", syncPriority}, {"repair 1", repairPriority}, {"repair 2", repairPriority}} {
			go func() {
				g.acquire(t.Context(), parentNamed(waiter.name), waiter.priority).spend()
				served <- waiter.name + " at " + time.Since(began).String()
			}()
			synctest.Wait()
		}
		got := []string{<-served, <-served, <-served, <-served}
		if want := []string{"repair 1 at 1s", "repair 2 at 2s", "sync at 3s", "commit at 4s"}; !slices.Equal(got, want) {
			t.Errorf("served %q, want %q", got, want)
		}
	})
}

func TestUnspentSlotCostsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newWriteGate(0.1)
		held := g.tryAcquire(parentNamed("a"))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if g.acquire(ctx, parentNamed("a"), repairPriority) != nil {
			t.Fatal("a second slot was granted")
		}
		held.release()
		if g.tryAcquire(parentNamed("a")) == nil {
			t.Error("the next write must wait, though none was sent")
		}
	})
}

func TestSlotThatWasHeldTooLongCannotBeSpent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newWriteGate(0.1)
		slow := g.tryAcquire(parentNamed("a"))
		if !g.acquire(t.Context(), parentNamed("b"), commitPriority).spend() || slow.spend() {
			t.Error("want only the later slot to be spent")
		}
	})
}
