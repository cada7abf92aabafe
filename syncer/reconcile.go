package syncer

import (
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
	change  *Change
	outcome audit.Outcome
	err     error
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
	r, id := &reconciler{job: j, target: t}, j.ref.In(t.Name)
	defer func() { r.slot.release() }()
	var err error
	if r.resource, err = t.resources.lock(ctx, j.ref); err != nil {
		return report{result: &result{err: err}}
	}
	defer func() { t.resources.unlock(j.ref, t.isTracked(j.ref)) }()
	defer t.syncer.tasks.begin("a reconcile of "+string(id), reconcileLimit)()

	if j.planner.mode.Daemon {
		// The daemon pins its revision only now, so that it never follows a newer write
		// with an older one. It leaves an orphan to a sync that still declares it.
		r.planner.pinned = t.syncer.latest.Load()
		if r.planner.desired().declared[j.ref] == nil && t.syncer.requests.declare(t.Name, j.ref) {
			return report{result: &result{}}
		}
	} else if later := t.overtakenBy(j.planner.pinned, j.ref); later != "" {
		return report{result: &result{warnings: []string{"left to commit " + later + ", which changed its declaration during this sync"}}}
	}
	if err := policy.Recover(func() error { done = r.run(ctx); return nil }); err != nil {
		done = report{result: &result{err: err, declared: r.planner.desired().declared[j.ref], version: r.version}}
	}
	if panicked, ok := errors.AsType[*policy.PanicError](done.err); ok {
		t.syncer.options.Log.Error("a reconcile panicked", "id", id, "error", panicked, "stack", string(panicked.Stack))
	}
	r.resource.result.Store(done.result)
	return done
}

// run plans, writes if it may, and records how the resource then stands.
func (r *reconciler) run(ctx context.Context) (done report) {
	p := r.plan(ctx)
	if successor := p.Input.Orphan.Successor; successor != nil {
		done.successor = &successor.Ref
	}
	if r.mayWrite(ctx, p) && r.spendSlot() {
		change := changeOf(p)
		outcome, err := r.write(ctx, p)
		done.attempt = &attempt{change, outcome, err}
		r.resource.retry.note(p, outcome, err)
		if p = r.plan(ctx); errors.Is(err, errUnsent) {
			p.Result.Err, done.recheck = err, true
		}
	}

	events, err := r.commit(p)
	if err != nil {
		p.Result.Err, done.recheck = err, true
	} else {
		r.resource.retry.observe(p)
		r.recordEvents(ctx, events)
	}
	done.due = r.mayWrite(ctx, p)
	done.recheck = done.recheck || p.Input.Count != nil || p.Next.Operation() != ""
	done.dependent = p.Result.DependsOnOthers
	done.wake = r.resource.retry.remaining()
	if until := p.Result.Wake.Sub(p.Input.Now); until > 0 && (done.wake == 0 || until < done.wake) {
		done.wake = until
	}
	done.result = r.resultOf(p)
	return done
}

func (r *reconciler) plan(ctx context.Context) *plan.Plan {
	r.version = r.target.viewVersion(r.resource)
	return r.planner.planWithCalls(ctx, r.ref)
}

// mayWrite reports whether the plan's write is to be sent now. If a sync cannot
// send it, the plan gets the reason as its error.
func (r *reconciler) mayWrite(ctx context.Context, p *plan.Plan) bool {
	switch mode := p.Input.Mode; {
	case !mode.Write || !p.Result.Writes():
		return false
	case mode.Daemon:
		return ctx.Err() == nil && !r.resource.retry.waits(p)
	case ctx.Err() != nil:
		p.Result.Err = context.Cause(ctx)
	case r.approved != nil && !r.approved.allows(p):
		p.Result.Err = errNotApproved
	}
	return p.Result.Err == nil
}

// spendSlot reports whether the gate lets a write leave now.
func (r *reconciler) spendSlot() bool {
	if r.slot == nil {
		r.slot = r.target.gate.tryAcquire(r.target.parentOf(r.ref))
	}
	return r.slot != nil && r.slot.spend()
}

// write records the intent, sends it, and records the outcome. Once the intent is
// on disk, the end of ctx does not cut that short.
func (r *reconciler) write(ctx context.Context, p *plan.Plan) (audit.Outcome, error) {
	t := r.target
	if err := r.tryRename(ctx, p); err != nil {
		return audit.Failed, err
	}
	var operation string
	if p.Input.Kind.LongRunning {
		operation = rand.Text()
	}
	write := p.Intend(operation)
	events, err := r.commit(p)
	if err != nil {
		return audit.Failed, fmt.Errorf("%w: %w", errUnsent, err)
	}
	t.syncer.requests.noteWrite(p.Input.ID, r.planner.pinned)
	// The last result may show a hold that has just ended.
	r.resource.result.Store(r.resultOf(p).underWay())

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
	if _, commitErr := r.commit(p); commitErr != nil {
		return audit.Unknown, errors.Join(err, commitErr)
	}
	if outcome == audit.Applied {
		events = append(events, revertEvents(p, receipt.Live)...)
	}
	r.recordEvents(ctx, events)
	return outcome, err
}

// tryRename fails if the platform would refuse an orphan's successor, so that a
// rename cannot leave nothing in its place.
func (r *reconciler) tryRename(ctx context.Context, p *plan.Plan) error {
	dryRunner, ok := r.target.Provider.(policy.DryRunner)
	successor := p.Input.Orphan.Successor
	if !ok || successor == nil {
		return nil
	}
	live, err := r.target.get(successor.Ref)
	if err == nil && live.Spec == nil {
		err = dryRunner.DryRun(ctx, successor.Declaration)
	}
	if err != nil {
		return fmt.Errorf("it stays, as %s could not take its place: %w", successor.Ref.In(r.target.Name), err)
	}
	return nil
}

// resultOf returns how the resource stands. Where writes are made, it is failing
// from one that fails until one succeeds.
func (r *reconciler) resultOf(p *plan.Plan) *result {
	res := resultOf(p, r.version)
	pending := p.Result.Writes() || p.Result.Change != nil && p.Result.Change.Hold.Reason == plan.Settling
	if res.err == nil && pending && p.Input.Mode.Write {
		res.err = r.resource.retry.failure(p)
	}
	return res
}
