package e2e

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/gateway"
)

// Live is a real account, and how a world may use it.
type Live struct {
	Account *gateway.Account
	// Prefix and Location are those of the Site.
	Prefix, Location string
	// Binary is the path of the program.
	Binary string
	// Patience is the longest wait for the platform.
	Patience time.Duration
}

// Platform returns the account's.
func (l Live) Platform() *Platform {
	return Platforms[slices.IndexFunc(Platforms, func(p *Platform) bool { return p.Model.Name == l.Account.Platform })]
}

// Site returns that of a world on the account.
func (l Live) Site() Site { return Site{l.Prefix, l.Account.ID, l.Location} }

// onAccount is what a platform needs on a real account, where it has no simulator to reach into.
type onAccount struct {
	// connect points the world at its gateway.
	connect func(*World) Harness
	// furnish makes what a world starts with.
	furnish func(*World)
	// read returns one of the program's writes, given those before it. It is false for a pause or an Event.
	read func(w *World, c gateway.Call, earlier []gateway.Call) (Write, bool)
	// beginsUpdate picks the call at the moment BeforeRequest.
	beginsUpdate func(gateway.Call) bool
	inventories  []Inventory
}

// Inventory finds and removes one kind of the resources that worlds make on a real account.
// Those inside them go too.
type Inventory struct {
	Kind string
	// List returns those under the world's prefix.
	List func(*World) []string
	// Remove may return before the resource has gone.
	Remove func(w *World, name string)
}

// Inventories returns those of a world on a real account, in the order of removal.
func (w *World) Inventories() []Inventory { return w.live.Platform().live.inventories }

// OnAccount returns a world on a real account, with a repository and a state folder of its own.
// All its calls, and the program's, pass a gateway that closes when t's context ends. It makes
// nothing until Furnish, and removes nothing: see Inventories.
func OnAccount(t testing.TB, live Live) *World {
	t.Helper()
	platform := live.Platform()
	w := &World{
		T: t, Binary: live.Binary, Site: live.Site(),
		Gateway: gateway.Start(t.Context(), live.Account, live.Prefix), live: live,
	}
	t.Cleanup(func() {
		w.Gateway.Close()
		for _, refusal := range w.Gateway.Refusals() {
			t.Error(refusal)
		}
	})
	w.assemble([]*Platform{platform}, func(*Platform) Harness { return liveHarness{platform.live.connect(w), w, platform.live} })
	return w
}

// Furnish makes on a real account what a simulated world has from its start, at size zero.
func (w *World) Furnish() { w.live.Platform().live.furnish(w) }

// Poll reports whether a condition comes true within the patience of a world on a real account.
func (w *World) Poll(condition func() bool) bool {
	ctx, cancel := context.WithTimeout(w.T.Context(), w.live.Patience)
	defer cancel()
	backoff := policy.Backoff{First: 100 * time.Millisecond, Longest: 10 * time.Second}
	for delay := backoff.First; !condition(); delay = backoff.After(delay) {
		if !policy.Sleep(ctx, delay) {
			return false
		}
	}
	return true
}

// key returns the access key or the token of a caller.
func (w *World) key(caller string) string {
	if w.Site.Live() {
		return w.Gateway.Key(caller)
	}
	return caller
}

// own returns the names that are under the world's prefix.
func (w *World) own(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !w.Gateway.Owns(name) })
}

// liveHarness judges by what passed the gateway.
type liveHarness struct {
	Harness
	w        *World
	platform onAccount
}

func (h liveHarness) Received() (writes []Write) {
	calls := h.w.Gateway.Writes()
	for i, c := range calls {
		if c.Caller != ProgramKey {
			continue
		}
		if write, counts := h.platform.read(h.w, c, calls[:i]); counts {
			writes = append(writes, write)
		}
	}
	return writes
}

func (h liveHarness) OnNextUpdate(at Moment, hook func()) {
	if at != BeforeRequest {
		h.w.T.Fatal("no fault is injected on a real account")
	}
	var called atomic.Bool
	h.w.Gateway.OnCall(func(c gateway.Call) {
		if c.Caller == ProgramKey && h.platform.beginsUpdate(c) && !called.Swap(true) {
			hook()
		}
	})
}

func (h liveHarness) ReadOutage(string) (begin, end func()) {
	h.w.T.Fatal("no fault is injected on a real account")
	return nil, nil
}
