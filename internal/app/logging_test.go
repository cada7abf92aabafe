package app

import (
	"encoding/json"
	"log/slog"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// logOf returns what the store logs for a record.
func logOf(t *testing.T, format string, record audit.Record) string {
	t.Helper()
	var out strings.Builder
	store, err := audit.Open(filepath.Join(t.TempDir(), "audit.db"), audit.Options{Log: slog.New(newLogHandler(&out, format, slog.LevelInfo))})
	require.Equal(t, err, nil)
	require.Equal(t, store.Update(func(tx *audit.Tx) { tx.Append(record) }), nil)
	require.Equal(t, store.Close(), nil)
	return out.String()
}

var repair = audit.Record{
	Event: audit.Write, ID: "prod/hpa/shop/web", Action: policy.Update, Cause: audit.CauseDrift,
	Fields: []policy.Field{{Path: policy.Path{{Name: "maxReplicas"}}, From: 5.0, To: 10.0}}, Revision: "41be07",
}

func TestTextLogSpreadsARecord(t *testing.T) {
	_, line, _ := strings.Cut(logOf(t, "text", repair), " ")
	require.Equal(t, line, `level=INFO msg=write audit=1 id=prod/hpa/shop/web action=update cause=drift fields="maxReplicas 5 → 10" revision=41be07`+"\n")
}

func TestJSONLogHasTheRecordUnderAudit(t *testing.T) {
	var line struct{ Audit audit.Record }
	require.Equal(t, json.Unmarshal([]byte(logOf(t, "json", repair)), &line), nil)
	want := repair
	want.Seq, want.Time = 1, line.Audit.Time
	require.Equal(t, line.Audit, want)
}

func TestTextLogHasEveryKeyOnOnePlainLine(t *testing.T) {
	const text = "a\nlevel=ERROR \x1b[2J\u202e\""
	now := time.Now()
	actor := policy.Actor{Name: text, Tool: true, Person: text, Via: text, Address: text, Time: now, Evidence: text}
	line := logOf(t, "text", audit.Record{
		Event: audit.Write, ID: text, Of: 1, Revision: text, Action: text, Cause: text, Outcome: text, Reason: text,
		Fields: []policy.Field{{Path: repair.Fields[0].Path, To: text}}, Actor: &actor, Candidates: []policy.Actor{actor},
		Commits: []policy.Commit{{ID: text, Author: text, Subject: text, Time: now}}, Caller: text, Since: now, Until: now, Message: text,
		Faults: []string{text}, RequestID: text, Hash: text, Overrides: []audit.Override{{Message: text}}, Windows: []string{text}, Generator: text,
	})
	require.Equal(t, policy.Plain(line), strings.TrimSuffix(line, "\n")+`\n`)

	elsewhere := map[string]bool{"seq": true, "event": true, "log": true}
	for prefix, of := range map[string]any{" ": audit.Record{}, " actor.": actor, " candidates.0.": actor, " commits.0.": policy.Commit{}} {
		for field := range reflect.TypeOf(of).Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.IsExported() && !elsewhere[key] && !strings.Contains(" "+line, prefix+key+"=") && !strings.Contains(line, prefix+key+".") {
				t.Errorf("the line lacks%s%s: %s", prefix, key, line)
			}
		}
	}
}

func TestJournalGetsEachLevelsPriority(t *testing.T) {
	var out strings.Builder
	log := slog.New(newLogHandler(priorityWriter{&out}, "text", slog.LevelDebug))
	for level, want := range map[slog.Level]string{slog.LevelDebug: "<7>", slog.LevelInfo: "", slog.LevelWarn: "<4>", slog.LevelError: "<3>"} {
		out.Reset()
		log.Log(t.Context(), level, " level=ERROR ")
		priority, _, _ := strings.Cut(out.String(), "time=")
		require.Equal(t, priority, want)
	}
}
