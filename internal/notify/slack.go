package notify

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
)

// line words an event for a person.
func (e event) line() string {
	var details []string
	for _, field := range e.Fields {
		if e.Event == hold {
			details = append(details, fmt.Sprintf("%s (%s)", field.Path, field.LiveAndGit()))
		} else {
			details = append(details, field.String())
		}
	}
	what := cmp.Or(strings.Join(details, ", "), string(e.Action))
	switch e.Event {
	case repair:
		return fmt.Sprintf("Repaired %s: %s", e.ID, what)
	case hold:
		return fmt.Sprintf("Held %s (%s): %s. %s", e.ID, e.Reason, what, e.Message)
	case failedWrite:
		return fmt.Sprintf("Write to %s, outcome %s: %s. %s", e.ID, e.Outcome, what, e.Message)
	case invalidCommit:
		return fmt.Sprintf("Target %s refused commit %.12s, and keeps the last good one: %s", e.ID, e.Revision, strings.Join(e.Faults, "; "))
	case earlyResume:
		planned := "had no end"
		if !e.Until.IsZero() {
			planned = "was to last until " + e.Until.Format(time.RFC3339)
		}
		return fmt.Sprintf("The pause of %s ended early. It %s (%s). If that was not meant: scalesync pause %s",
			e.ID, planned, cmp.Or(e.Message, "no reason given"), e.ID.Quoted())
	}
	var names []string
	for _, actor := range e.Candidates {
		names = append(names, actor.String())
	}
	who := "possibly " + strings.Join(names, " or ")
	if e.Actor != nil {
		who = e.Actor.String()
	}
	switch audit.Event(e.Reason) {
	case audit.Pause:
		return fmt.Sprintf("%s was paused by %s", e.ID, who)
	case audit.Resume:
		return fmt.Sprintf("%s was resumed by %s", e.ID, who)
	}
	return fmt.Sprintf("%s was changed by %s: %s", e.ID, who, what)
}

// Slack reads mentions and links between angle brackets. Receivers that copy its
// format also find them in bare text, unless it is code; so each line is code,
// which no backtick of its own can end. A zero-width space covers the rest.
var slackEscaper = strings.NewReplacer(
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@\u200b", "://", ":\u200b//", "www.", "www\u200b.", "](", "]\u200b(",
)

// slack returns the body of a Slack-compatible post.
func (b batch) slack() map[string]any {
	const maxLines, longestLine = 20, 600
	shown := b.Events[:min(len(b.Events), maxLines)]
	lines := []string{"scalesync"}
	for _, e := range shown {
		line := []rune(policy.Plain(e.line()))
		if len(line) > longestLine {
			line = append(line[:longestLine], '…')
		}
		lines = append(lines, "`"+slackEscaper.Replace(string(line))+"`")
	}
	if more := len(b.Events) - len(shown) + b.Omitted; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more; see scalesync audit log", more))
	}
	return map[string]any{"text": strings.Join(lines, "\n"), "parse": "none", "link_names": false, "unfurl_links": false, "unfurl_media": false}
}
