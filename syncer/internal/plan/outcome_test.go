package plan

import (
	"errors"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

func TestConclude(t *testing.T) {
	readBack := func(minimum, maximum float64, final bool) policy.Receipt {
		return policy.Receipt{Live: policy.Live{Spec: scaling(minimum, maximum), UID: "uid"}, Final: final}
	}
	for _, c := range []struct {
		name    string
		receipt policy.Receipt
		err     error
		outcome audit.Outcome
		// next is the plan that follows, on what was read back.
		next string
	}{
		{"applied", readBack(3, 20, false), nil, audit.Applied, ""},
		{"refused", readBack(2, 10, false), errors.New("denied"), audit.Failed, "max:git min:git"},
		{"no reply", readBack(2, 10, false), policy.ErrUnknown, audit.Unknown, "max::settling min::settling"},
		{"a read that may lag", readBack(2, 10, false), nil, audit.Unknown, "max::settling min::settling"},
		{"stored in part", readBack(3, 15, true), nil, audit.Applied, "max:git:dropped"},
		{"not stored at all", readBack(2, 10, true), nil, audit.Failed, "max:git:dropped min:git:dropped"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := inSync(git("min", 3.0), git("max", 20.0))
			p := Make(in)
			p.Intend("")
			outcome, err := p.Conclude(start, c.receipt, c.err)
			equal(t, "the outcome", outcome, c.outcome)
			equal(t, "whether there is an error", err != nil, c.outcome != audit.Applied)
			equal(t, "the records", records(p), "write outcome:"+string(c.outcome))
			in.State, in.Live = &p.Next.State, c.receipt.Live
			equal(t, "the next plan", summary(Make(in).Result.Change), c.next)
		})
	}
}

func TestDroppedValueWasNeverInSync(t *testing.T) {
	// dropped sends a commit's write, of whose maximum the server keeps 15.
	dropped := func(in *Input) {
		git("max", 20.0)(in)
		p := Make(*in)
		p.Intend("")
		in.Live.Spec = scaling(2, 15)
		_, _ = p.Conclude(start, policy.Receipt{Live: in.Live, Final: true}, nil)
		in.State = &p.Next.State
	}
	for _, c := range []struct {
		name   string
		in     Input
		change string
	}{
		{"Git stays", inSync(dropped), "max:git:dropped"},
		{"Git moves on at once", inSync(dropped, git("max", 30.0)), "max:git"},
		{"it is renamed at once", inSync(dropped, renamed(scaling(2, 30))), "delete:git"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := Make(c.in)
			equal(t, "the change", summary(p.Result.Change), c.change)
			equal(t, "the open drifts", len(p.Next.Drifts), 0)
		})
	}
}

func TestIntentHoldsOnlyTheFreeFields(t *testing.T) {
	p := Make(inSync(git("max", 20.0), live("min", 5.0)))
	want := []policy.Field{{Path: at("max"), From: 10.0, To: 20.0}}
	equal(t, "the write", p.Intend("").Fields, want)
	equal(t, "its record", p.Next.Entries[len(p.Next.Entries)-1].Record.Fields, want)
}

func TestOpenIntentIsSettledByItsOwnRead(t *testing.T) {
	// unanswered sends a commit's write, which gets a 500.
	unanswered := func(operation string) edit {
		return func(in *Input) {
			git("max", 20.0)(in)
			p := Make(*in)
			p.Intend(operation)
			_, _ = p.Conclude(start, policy.Receipt{}, errors.Join(policy.ErrUnknown, errors.New("the webhook is down")))
			in.State = &p.Next.State
		}
	}
	clock := func(now, read time.Duration) edit {
		return func(in *Input) { in.Now, in.Live.ReadAt = start.Add(now), start.Add(read) }
	}
	operation := func(o Operation) edit { return func(in *Input) { in.Operation = &o } }
	appears := func(maximum float64) edit { return func(in *Input) { in.Live.Spec = scaling(2, maximum) } }
	const settling = "max::settling"
	for _, c := range []struct {
		name                     string
		in                       Input
		change, records, failure string
	}{
		{"it shows at once", inSync(unanswered(""), live("max", 20.0)), "", "outcome:applied", ""},
		{"too early to say", inSync(unanswered(""), clock(settle/2, settle/2)), settling, "", ""},
		{"the last read is too old", inSync(unanswered(""), clock(time.Hour, settle/2)), settling, "", ""},
		{"a late read does not show it", inSync(unanswered(""), clock(settle, settle)), "max:git", "outcome:failed", "the webhook is down"},
		{"the clock was set back", inSync(unanswered(""), clock(-time.Hour, -time.Hour)), "max:git", "outcome:failed", "the webhook is down"},
		{"Git has moved on", inSync(unanswered(""), clock(settle, settle), git("max", 30.0)), "max:git", "outcome:failed", ""},
		{"someone set a third value", inSync(unanswered(""), clock(settle, settle), live("max", 15.0)), "max:drift", "outcome:unknown drift", "cannot be judged"},
		{"a creation that was edited since", inSync(absent, noHistory, unanswered(""), clock(settle, settle), appears(15)), "max:drift", "outcome:unknown drift", "cannot be judged"},
		{"its operation runs", inSync(unanswered("op"), clock(time.Hour, time.Hour), operation(Operation{Operation: policy.Operation{Running: true}})), settling, "", ""},
		{"its operation cannot be looked up", inSync(unanswered("op"), clock(time.Hour, time.Hour), operation(Operation{Err: errors.New("denied")})), settling, "", ""},
		{"its operation failed", inSync(unanswered("op"), operation(Operation{Operation: policy.Operation{Failure: errors.New("quota")}})), "max:git", "outcome:failed", "quota"},
		{"its operation has just ended", inSync(unanswered("op"), clock(time.Hour, time.Hour), operation(Operation{})), settling, "", ""},
		{"its operation ended, and it shows", inSync(unanswered("op"), live("max", 20.0), operation(Operation{})), "", "outcome:applied", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := Make(c.in)
			equal(t, "the change", summary(p.Result.Change), c.change)
			equal(t, "the records", records(p), c.records)
			equal(t, "whether it failed", p.Result.Failure != nil, c.failure != "")
			contains(t, "the failure", p.Result.Failure, c.failure)
			if c.change == settling && !p.RestsOnCalls() && !p.Result.Wake.After(c.in.Now) {
				t.Error("nothing wakes it")
			}
		})
	}
}
