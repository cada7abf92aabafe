package audit

import (
	"log/slog"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// TextAttrs returns the record for a line of text: "audit" with its number, and then its JSON
// keys, those that people look for first. The line itself has the time and the event.
func (l logged) TextAttrs() []slog.Attr {
	r := Record(l)
	attrs := setAttrs(
		slog.Any("audit", r.Seq), slog.Any("id", r.ID), slog.Any("of", r.Of), slog.Any("action", r.Action),
		slog.Any("cause", r.Cause), slog.Any("outcome", r.Outcome), slog.Any("reason", r.Reason),
		slog.Any("fields", strings.Join(r.fieldLines(), "; ")), slog.Any("message", r.Message),
		slog.Any("caller", r.Caller), slog.Any("since", r.Since), slog.Any("until", r.Until))
	if r.Actor != nil {
		attrs = append(attrs, slog.Attr{Key: "actor", Value: actorValue(*r.Actor)})
	}
	return append(attrs, setAttrs(
		listAttr("candidates", r.Candidates, actorValue), listAttr("faults", r.Faults, slog.StringValue),
		listAttr("overrides", linesOf(r.Overrides, Override.String), slog.StringValue),
		listAttr("windows", r.Windows, slog.StringValue), listAttr("commits", r.Commits, commitValue),
		slog.Any("generator", r.Generator), slog.Any("revision", r.Revision), slog.Any("request_id", r.RequestID), slog.Any("hash", r.Hash))...)
}

func actorValue(a policy.Actor) slog.Value {
	return slog.GroupValue(setAttrs(
		slog.Any("name", a.Name), slog.Any("person", a.Person), slog.Any("via", a.Via), slog.Any("tool", a.Tool),
		slog.Any("address", a.Address), slog.Any("time", a.Time), slog.Any("evidence", a.Evidence))...)
}

func commitValue(c policy.Commit) slog.Value {
	return slog.GroupValue(slog.Any("subject", c.Subject), slog.Any("author", c.Author), slog.Any("id", c.ID), slog.Any("time", c.Time))
}

// listAttr numbers the items from 0, as in faults.0. slog leaves out a list with none.
func listAttr[T any](key string, items []T, value func(T) slog.Value) slog.Attr {
	attrs := make([]slog.Attr, len(items))
	for i, item := range items {
		attrs[i] = slog.Attr{Key: strconv.Itoa(i), Value: value(item)}
	}
	return slog.GroupAttrs(key, attrs...)
}

// setAttrs returns those whose value is not zero.
func setAttrs(attrs ...slog.Attr) []slog.Attr {
	return slices.DeleteFunc(attrs, func(attr slog.Attr) bool { return reflect.ValueOf(attr.Value.Any()).IsZero() })
}
