package syncer

import (
	"context"
	"fmt"
	"strings"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// event is a note for the people who look at the object itself.
type event struct {
	live            policy.Live
	reason, message string
}

func pauseAdvice(id policy.ID) string {
	return fmt.Sprintf("To keep an edit, commit it, or first run: scalesync pause %s --for 4h --reason TEXT.", id.Quoted())
}

func holdEvent(p *plan.Plan, hold audit.Record) event {
	text := fmt.Sprintf("scalesync holds a change (%s): %s", hold.Reason, hold.Message)
	if p.Result.Pause == nil && p.Result.Change.Cause == audit.CauseDrift {
		text += " " + pauseAdvice(p.Input.ID)
	}
	return event{p.Input.Live, "Held", text}
}

// revertEvents returns the event of a write that was applied, if it undid drift.
func revertEvents(p *plan.Plan, live policy.Live) []event {
	fields, cause := p.Result.Change.Free()
	if cause != audit.CauseDrift || p.Input.Revision.Local {
		return nil
	}
	did := "created this again, as Git declares it"
	if p.Result.Change.Action == policy.Update {
		changes := make([]string, len(fields))
		for i, field := range fields {
			changes[i] = field.String()
		}
		did = "reverted an edit to what Git declares: " + strings.Join(changes, ", ")
	}
	// The advice comes first, as a long note is cut short.
	return []event{{live, "DriftReverted", pauseAdvice(p.Input.ID) + " scalesync " + did + "."}}
}

func (r *reconciler) recordEvents(ctx context.Context, events []event) {
	recorder, ok := r.target.Provider.(policy.EventRecorder)
	if !ok {
		return
	}
	for _, e := range events {
		if err := recorder.RecordEvent(ctx, e.live, e.reason, e.message); err != nil {
			r.target.syncer.options.Log.Debug("could not leave a note on the object", "id", r.id(), "error", err)
		}
	}
}
