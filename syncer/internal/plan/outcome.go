package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// Conclude records what came of the intended write, and returns why it was not
// applied. If the outcome is unknown, the intent stays open for a later plan.
func (p *Plan) Conclude(now time.Time, receipt policy.Receipt, err error) (audit.Outcome, error) {
	p.Input.Now = now
	record := audit.Record{RequestID: receipt.RequestID}
	switch {
	case errors.Is(err, policy.ErrUnknown):
		p.leaveOpen(record, nil, err)
		return audit.Unknown, err
	case err != nil:
		p.fail(record, err)
		return audit.Failed, err
	}
	switch unmet, met := p.unmet(receipt.Live); {
	case met:
		p.succeed(record, receipt.Live)
		return audit.Applied, nil
	case receipt.Final && len(unmet) > 0:
		if err := p.noteAltered(record, receipt.Live, unmet); err != nil {
			return audit.Failed, err
		}
		return audit.Applied, nil
	default:
		err = errors.New("the platform accepted the write, but a read does not show it yet")
		p.leaveOpen(record, unmet, err)
		return audit.Unknown, err
	}
}

// settle lets live state decide an open intent. It reports whether that is done.
func (p *Plan) settle() bool {
	in := &p.Input
	unmet, met := p.unmet(in.Live)
	if p.Next.Intent.Operation != "" {
		switch operation := in.Operation; {
		case operation == nil || operation.Running:
			return p.keepSettling(unmet, p.Next.Intent.explain("the last write is still running"))
		case operation.Err != nil:
			p.Result.Err = fmt.Errorf("look up the last write's operation: %w", operation.Err)
			return p.keepSettling(unmet, "the last write may still be running")
		case operation.Failure != nil:
			p.noteFailure(operation.Failure)
			p.fail(audit.Record{}, operation.Failure)
			return true
		}
		ended := *p.Next.Intent
		ended.Operation, ended.Settles = "", policy.Latest(ended.Settles, in.Now.Add(in.Settings.Settle))
		p.Next.Intent = &ended
	}

	intent, record := p.Next.Intent, audit.Record{Message: "judged from live state"}
	// If Settles is more than 2×Settle ahead, the clock was set back, so stop waiting.
	early := in.Live.ReadAt.Before(intent.Settles) && intent.Settles.Sub(in.Now) <= 2*in.Settings.Settle
	switch {
	case met:
		p.succeed(record, in.Live)
	case early:
		return p.keepSettling(unmet, intent.explain("the outcome of the last write is unknown")+". The first read after "+policy.ShowTime(intent.Settles)+" decides it.")
	case len(intent.Unmet) > 0 && intent.Action == policy.Update && intent.Cause == audit.CauseDrift && p.wereStored(intent.Unmet):
		// The platform has stored these values before, so something undid them. Package
		// rewind knows this case by these words.
		record.Message = "accepted, and changed again before it was read back"
		p.succeed(record, in.Live)
	case len(unmet) > 0 && slices.EqualFunc(unmet, intent.Unmet, in.Kind.SameField) && !p.hasThirdValue(unmet):
		_ = p.noteAltered(record, in.Live, unmet) // the hold that follows reports it
	case intent.Action == policy.Create && in.Live.Spec == nil, intent.Action == policy.Delete,
		slices.EqualFunc(unmet, intent.Fields, in.Kind.SameField):
		failure := errors.New(intent.explain("a later read shows that it did not take effect"))
		p.Next.Unconfirmed = intent.Fields
		p.noteFailure(failure)
		p.fail(record, failure)
	default:
		record.Message = intent.explain("live state has changed again, so it cannot be judged")
		p.noteFailure(errors.New(record.Message))
		p.endIntent(record, audit.Unknown)
	}
	return true
}

// wereStored reports whether the fields' declared values have been in sync before.
func (p *Plan) wereStored(fields []policy.Field) bool {
	kind := p.Input.Kind
	return p.Next.Managed != "" && !slices.ContainsFunc(fields, func(field policy.Field) bool {
		return !kind.Equal(field.Path, kind.Get(p.Next.Synced, field.Path), field.To) || slices.ContainsFunc(p.Next.NeverLive, field.Path.Equal)
	})
}

// hasThirdValue reports whether a written field is set, neither as it was nor as it was sent.
// Someone may have edited it before it was read back, so it gets one more write. If the
// platform did store that value, the field then stays what it was.
func (p *Plan) hasThirdValue(unmet []policy.Field) bool {
	return slices.ContainsFunc(unmet, func(now policy.Field) bool {
		return now.From != nil && slices.ContainsFunc(p.Next.Intent.Fields, func(sent policy.Field) bool {
			return p.Next.Intent.Action == policy.Update && sent.Path.Equal(now.Path) && !p.Input.Kind.Equal(now.Path, sent.From, now.From)
		})
	})
}

// explain adds what the platform said of the write.
func (i *Intent) explain(text string) string {
	if i.Error == "" {
		return text
	}
	return text + " (" + i.Error + ")"
}

// keepSettling holds the resource, and returns false: the intent is not settled.
func (p *Plan) keepSettling(unmet []policy.Field, message string) bool {
	change := &Change{Action: p.Next.Intent.Action, Cause: p.Next.Intent.Cause}
	for _, field := range unmet {
		change.Fields = append(change.Fields, Field{Field: field})
	}
	change.holdRest(Hold{Settling, message})
	p.Result.Change = change
	return false
}

// noteFailure reports that the open intent did not succeed, unless Git has asked
// for something else since.
func (p *Plan) noteFailure(failure error) {
	var declared policy.Spec
	if p.Input.Declared != nil {
		declared = p.Input.Declared.Spec
	}
	if was := p.Next.Intent.Declared; (declared == nil) == (was == nil) && len(p.Input.Kind.Diff(was, declared)) == 0 || p.isStillDueBelowWindows() {
		p.Result.Failure = failure
	}
}

// isStillDueBelowWindows reports whether the open intent is for what Git still declares, with
// no turn of the calendar since, although it left out a value that is held.
func (p *Plan) isStillDueBelowWindows() bool {
	kind, intent := p.Input.Kind, p.Next.Intent
	return intent.BelowWindows != nil && p.AsDeclared != nil && len(kind.Diff(intent.BelowWindows, p.AsDeclared.Spec)) == 0 &&
		!slices.ContainsFunc(intent.Fields, func(field policy.Field) bool {
			b := p.bound(field.Path)
			return b != nil && field.To != b.value && field.To != b.free.value
		})
}

// unmet returns what of the intent live does not show, and whether it shows all.
func (p *Plan) unmet(live policy.Live) (fields []policy.Field, met bool) {
	kind, intent := p.Input.Kind, p.Next.Intent
	if live.Spec == nil || intent.Action == policy.Delete {
		return nil, (live.Spec == nil) == (intent.Action == policy.Delete)
	}
	live.Spec, _ = kind.SetAsideUnknown(live.Spec, intent.Declared, p.Next.Synced)
	have, want, err := kind.Sides(&policy.Declaration{Spec: intent.Declared}, live, p.Input.Now)
	if err != nil {
		return nil, false
	}
	if intent.Action == policy.Update {
		want, _ = kind.Apply(have, intent.Fields)
	}
	fields = kind.Diff(have, want)
	return fields, len(fields) == 0
}

func (p *Plan) endIntent(record audit.Record, outcome audit.Outcome) {
	record.ID, record.Event, record.Of, record.Outcome = p.Next.ID, audit.LateOutcome, p.Next.Intent.Seq, outcome
	p.Next.Entries = append(p.Next.Entries, Entry{Record: record, Concludes: p.Next.Intent})
	p.Next.Intent = nil
}

func (p *Plan) fail(record audit.Record, err error) {
	record.Message = err.Error()
	p.endIntent(record, audit.Failed)
}

func (p *Plan) leaveOpen(record audit.Record, unmet []policy.Field, err error) {
	open := *p.Next.Intent
	open.Unmet, open.Settles, open.Error = unmet, p.Input.Now.Add(p.Input.Settings.Settle), err.Error()
	record.Message = err.Error()
	p.endIntent(record, audit.Unknown)
	p.Next.Intent = &open
}

// noteAltered ends a write that the platform accepted, and stored otherwise. It
// fails if none of the write took effect. Package rewind parses its message.
func (p *Plan) noteAltered(record audit.Record, live policy.Live, unmet []policy.Field) error {
	kept := make([]string, len(unmet))
	for i, field := range unmet {
		kept[i] = fmt.Sprintf("%s as %s, not %s", field.Path, policy.Show(field.From), policy.Show(field.To))
	}
	err := errors.New("the server stored " + strings.Join(kept, "; "))
	p.Next.ServerAltered = slices.Concat(p.Next.ServerAltered, unmet)
	if slices.EqualFunc(unmet, p.Next.Intent.Fields, p.Input.Kind.SameField) {
		p.fail(record, err)
		return err
	}
	record.Message = err.Error()
	p.succeed(record, live)
	// What the server kept is no drift, even if Git changes before the next plan.
	for _, field := range unmet {
		p.Next.Synced = p.Input.Kind.Set(p.Next.Synced, field.Path, field.From)
	}
	return nil
}

func (p *Plan) succeed(record audit.Record, live policy.Live) {
	next, done := &p.Next, p.Next.Intent
	p.endIntent(record, audit.Applied)
	if done.Action == policy.Delete {
		next.Reset(p.Input.Place)
		next.Deleted, next.Forget = live.Terminating, !live.Terminating
		return
	}
	next.endDrifts(func(was policy.Field) string {
		if done.Action == policy.Create || hasPath(done.Fields, was.Path) {
			return audit.Reverted
		}
		return ""
	})
	if done.Action == policy.Create {
		next.Synced, next.Local = done.Declared, p.Input.Revision.Local
	} else {
		next.Synced, _ = p.Input.Kind.Apply(next.Synced, done.Fields)
	}
	next.NeverLive = slices.DeleteFunc(slices.Clone(next.NeverLive), func(path policy.Path) bool { return done.Action == policy.Create || hasPath(done.Fields, path) })
	next.Managed = live.UID
	if done.Revert {
		next.Fight = next.Fight.reverted(done.Declared, p.Input.Now)
	}
}
