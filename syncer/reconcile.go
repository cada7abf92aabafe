package syncer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

const (
	// writeTimeout bounds a write with its reads, and so the wait at shutdown.
	writeTimeout = 45 * time.Second
	// reconcileLimit is longer than any reconcile that is not stuck.
	reconcileLimit = 6 * writeTimeout
)

var (
	errNotApproved = errors.New("it changed after the plan was shown; run sync again")
	errUnsent      = errors.New("nothing was sent")
)

// job asks for one reconcile, for the daemon or for a sync.
type job struct {
	ref     policy.Ref
	planner planner
	// slot is leave to write. Without one, a write is sent only if it need not wait.
	slot *slot
	// approved, if set, is the one change that may be made.
	approved *Change
}

// report is what a reconcile did, and what is left to do.
type report struct {
	*result
	// attempt is the write that was tried, if any.
	attempt *attempt
	// due is set if a write lacks nothing but a slot.
	due bool
	// wake is how long it is until time alone changes the result, or zero.
	wake time.Duration
	// recheck is set if the result rests on something that no event tells of.
	recheck bool
	// dependent is set if a change to another resource may change the result.
	dependent bool
	// successor is the resource that takes this one's place, if it was renamed.
	successor *policy.Ref
}

// attempt is a write with its outcome. err says why that is not Applied.
type attempt struct {
	change *Change
	// seq is that of its intent's record, if that was left open, and operation is then
	// what a long write is known by.
	seq       uint64
	operation string
	outcome   audit.Outcome
	err       error
}

// reconciler is one reconcile under way. It holds the resource's lock.
type reconciler struct {
	job
	target   *target
	resource *resource
	// version is that of the view before the latest plan read it.
	version uint64
}

// reconcile brings one resource as near to its declaration as the guards allow,
// with at most one write. Every write to a platform is sent from here.
func (t *target) reconcile(ctx context.Context, j job) (done report) {
	r := &reconciler{job: j, target: t}
	defer func() { r.slot.release() }()
	locked, err := t.resources.lock(ctx, r.ref)
	if err != nil {
		return report{result: &result{err: err}}
	}
	r.resource = locked
	defer func() { t.resources.unlock(r.ref, t.isTracked(r.ref)) }()
	defer t.syncer.tasks.begin("a reconcile of "+string(r.id()), reconcileLimit)()

	if skipped := r.pinRevision(); skipped != nil {
		return report{result: skipped}
	}
	if err := policy.Recover(func() error { done = r.run(ctx); return nil }); err != nil {
		done = report{result: &result{err: err, declared: r.planner.desired().declared[r.ref], version: r.version}}
	}
	if panicked, ok := errors.AsType[*policy.PanicError](done.err); ok {
		t.syncer.options.Log.Error("a reconcile panicked", "id", r.id(), "error", panicked, "stack", string(panicked.Stack))
	}
	r.resource.result.Store(done.result)
	return done
}

// run plans, writes if it may, and records how the resource then stands. A plan
// holds a Result, which is that standing, and Next: the records and the state to
// store.
func (r *reconciler) run(ctx context.Context) (done report) {
	p := r.makePlan(ctx)
	if successor := p.Input.Orphan.Successor; successor != nil {
		done.successor = &successor.Ref
	}

	due, notSent := r.writeIsDue(ctx, p)
	if due && r.spendSlot() {
		done.attempt = &attempt{change: changeOf(p)}
		done.attempt.outcome, done.attempt.err = r.write(ctx, p)
		if p.Next.Intent != nil {
			done.attempt.seq, done.attempt.operation = p.Next.Intent.Seq, p.Next.Intent.Operation
		}
		r.resource.retry.note(p, done.attempt.outcome, done.attempt.err)
		p = r.makePlan(ctx) // from what the write left
		if errors.Is(done.attempt.err, errUnsent) {
			notSent = done.attempt.err
		}
	}

	events, err := r.store(p)
	if err == nil {
		r.resource.retry.observe(p)
		r.recordEvents(ctx, events)
	}
	if err := cmp.Or(err, notSent); err != nil {
		p.Result.Err, done.recheck = err, true
	}

	done.result, done.dependent = r.standing(p), p.Result.DependsOnOthers
	done.due, _ = r.writeIsDue(ctx, p)
	done.recheck = done.recheck || p.RestsOnCalls()
	done.wake = r.resource.retry.remaining()
	if until := p.Result.Wake.Sub(p.Input.Now); until > 0 && (done.wake == 0 || until < done.wake) {
		done.wake = until
	}
	return done
}

// write records the intent, sends it, and records the outcome. Once the intent is
// on disk, the end of ctx does not cut that short.
func (r *reconciler) write(ctx context.Context, p *plan.Plan) (audit.Outcome, error) {
	t := r.target
	if successor := p.Input.Orphan.Successor; successor != nil {
		if err := t.dryRunSuccessor(ctx, successor); err != nil {
			return audit.Failed, err
		}
	}
	var operation string
	if p.Input.Kind.LongRunning {
		operation = rand.Text()
	}
	write := p.Intend(operation)
	events, err := r.store(p)
	if err != nil {
		return audit.Failed, fmt.Errorf("%w: %w", errUnsent, err)
	}
	t.syncer.requests.noteWrite(r.id(), r.planner.pinned)
	// The last result may show a hold that has just ended.
	r.resource.result.Store(r.standing(p).underWay())

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), writeTimeout)
	defer cancel()
	var receipt policy.Receipt
	err = policy.Recover(func() (err error) {
		receipt, err = t.Provider.Write(ctx, write)
		return err
	})
	if _, panicked := errors.AsType[*policy.PanicError](err); panicked {
		err = fmt.Errorf("%w: %w", policy.ErrUnknown, err)
	}
	r.slot.release()

	outcome, err := p.Conclude(t.syncer.now(), receipt, err)
	if _, storeErr := r.store(p); storeErr != nil {
		return audit.Unknown, errors.Join(err, storeErr)
	}
	if outcome == audit.Applied {
		events = append(events, revertEvents(p, receipt.Live)...)
	}
	r.recordEvents(ctx, events)
	return outcome, err
}

func (r *reconciler) id() policy.ID { return r.ref.In(r.target.Name) }

// pinRevision settles which revision the reconcile is for. It returns a result if
// the resource must be left to whoever works on another one.
func (r *reconciler) pinRevision() (skipped *result) {
	t := r.target
	if !r.planner.mode.Daemon { // a sync brings its own
		if later := t.overtakenBy(r.planner.pinned, r.ref); later != "" {
			return &result{warnings: []string{"skipped, as commit " + later + " changed its declaration during this sync"}}
		}
		return nil
	}
	// Pinned under the resource's lock, it cannot be older than that of the last write.
	r.planner.pinned = t.syncer.latest.Load()
	if r.planner.desired().declared[r.ref] == nil && t.syncer.requests.isDeclaredForSync(t.Name, r.ref) {
		return &result{}
	}
	return nil
}

func (r *reconciler) makePlan(ctx context.Context) *plan.Plan {
	r.version = r.target.viewVersion(r.resource)
	return r.planner.planWithCalls(ctx, r.ref)
}

// writeIsDue reports whether the plan's write is to be sent now. The error says why
// a sync cannot send one that no guard holds.
func (r *reconciler) writeIsDue(ctx context.Context, p *plan.Plan) (bool, error) {
	switch mode := p.Input.Mode; {
	case !mode.Write || !p.Result.Writes():
		return false, nil
	case mode.Daemon:
		return ctx.Err() == nil && !r.resource.retry.waits(p), nil
	case ctx.Err() != nil:
		return false, context.Cause(ctx)
	case r.approved != nil && !r.approved.allows(p):
		return false, errNotApproved
	}
	return true, nil
}

// spendSlot reports whether the gate lets a write leave now.
func (r *reconciler) spendSlot() bool {
	if r.slot == nil {
		r.slot = r.target.gate.tryAcquire(r.target.parentOf(r.ref))
	}
	return r.slot != nil && r.slot.spend()
}

// standing returns the plan's result. Where the daemon enforces, a resource is
// failing from a write that fails until one succeeds.
func (r *reconciler) standing(p *plan.Plan) *result {
	res := resultOf(p, r.version)
	res.calendar = r.planner.desired().calendar
	pending := p.Result.Writes() || p.Result.Change != nil && p.Result.Change.Hold.Reason == plan.Settling
	if res.err == nil && pending && p.Input.Mode.Daemon && p.Input.Mode.Write {
		res.err = r.resource.retry.failure(p)
	}
	return res
}
