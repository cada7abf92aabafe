package syncer

import (
	"context"
	"fmt"
	"strings"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// notice is a note for the people who look at the object itself.
type notice struct {
	live            policy.Live
	reason, message string
}

func pauseAdvice(id policy.ID) string {
	return fmt.Sprintf("To keep an edit, commit it, or first run: scalesync pause %s --for 4h --reason TEXT.", id.Quoted())
}

func holdNotice(p *plan, hold audit.Record) string {
	text := fmt.Sprintf("scalesync holds a change (%s): %s", hold.Reason, hold.Message)
	if p.paused == nil && p.change.Cause == audit.CauseDrift {
		text += " " + pauseAdvice(p.id)
	}
	return text
}

func revertNotice(id policy.ID, action policy.Action, fields []policy.Field) string {
	did := "created this again, as Git declares it"
	if action == policy.Update {
		changes := make([]string, len(fields))
		for i, field := range fields {
			changes[i] = field.String()
		}
		did = "reverted an edit to what Git declares: " + strings.Join(changes, ", ")
	}
	// The advice comes first, as a long note is cut short.
	return pauseAdvice(id) + " scalesync " + did + "."
}

func (t *target) announce(ctx context.Context, p *plan) {
	if announcer, ok := t.Provider.(policy.EventRecorder); ok {
		for _, n := range p.notices {
			if err := announcer.RecordEvent(ctx, n.live, n.reason, n.message); err != nil {
				t.syncer.options.Log.Debug("could not leave a note on the object", "id", p.id, "error", err)
			}
		}
	}
	p.notices = nil
}
