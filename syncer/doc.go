// Package syncer makes what is live equal to what is declared, once or in a loop.
// It names no platform. The decisions are made in internal/plan, which is pure;
// this package gathers their inputs, stores their records and sends their writes.
// Start reading at reconcile.go.
//
// # Files
//
//   - Taking a commit: revision, desired, calendar, commits, removals, predecessors.
//   - A plan's input: planner, calls, rivals, orphans, order.
//   - Writing: reconcile, gate, retry, store, events.
//   - The daemon: run, supervise, loop, lanes, observer, upkeep.
//   - Requests: do, load, sync, status, checkup, agenda.
//   - Plans with no history: guess and, for a pull request, past*, preview*, offline.
//   - Who made a change: trail* and attribute for a cloud's trail, write_log for a
//     cluster's audit log, and onsets and sighting* for both.
//   - Stored state: history, restore, target_state.
//
// # Goroutines
//
// Run starts one that polls the source, one for heartbeats and clock steps, and
// one that trims the log. Each target then has:
//
//   - a supervisor, which connects, starts watches, and queues what events concern;
//   - one Provider.Watch for each set of kinds that a revision added;
//   - for each of its lanes, two to a service, workers that reconcile and workers
//     that wait for the write gate;
//   - one that paces the rechecks which need an API call;
//   - one that counts what runs, where health needs an API call for that;
//   - a reader of its trail or write log, if it has one.
//
// Do and Status run on their caller's goroutine, with workers of their own.
//
// # Locks
//
// Three locks are held across I/O. They are channels, so a wait for one ends with
// its context:
//
//   - Syncer.reading, for a read of the source and the acceptance of its revision.
//   - A slot of a target's writeGate, for one write within a parent.
//   - A resource's lock, for one reconcile. It guards resource.retry, and every
//     change of the resource's state. Its holder never waits for a slot.
//
// Syncer.storing is held while the targets' stored state is committed. Every other
// mutex guards only the fields declared below it, and is never held across a call
// to a provider or the store. Snapshots, states and results are replaced whole
// through atomic pointers, so readers need no lock.
package syncer
