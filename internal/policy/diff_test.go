package policy_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/scalesync/scalesync/internal/policy"
)

// sample has a list keyed by name, an ordered one, defaults, and a field whose
// letter case has no meaning.
var sample = &policy.Kind{
	ItemKey: func(_ string, item any) string { return policy.Dig[string](item, "name") },
	Ordered: func(list policy.Path) bool { return list.Is("steps") },
	Same:    func(path policy.Path, a, b string) bool { return path.Is("mode") && strings.EqualFold(a, b) },
	Default: func(path policy.Path) any {
		return map[string]any{"min": 1.0, "metrics": []any{}, "down": policy.Spec{}, "down.window": 300.0}[path.String()]
	},
}

func specOf(t *testing.T, text string) (spec policy.Spec) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		t.Fatal(err)
	}
	return spec
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // it was read from JSON
	return string(text)
}

func TestDiffAndApply(t *testing.T) {
	for _, c := range []struct {
		name, from, to string
		// fields are what Diff finds. Applied to from, they make the edits and the result.
		fields, edits []string
		result        string
	}{
		{name: "the same", from: `{"max":5}`, to: `{"max":5}`},
		{name: "a default is absent", from: `{"min":1,"down":{"window":300},"metrics":[]}`, to: `{}`},
		{name: "another spelling", from: `{"mode":"Auto"}`, to: `{"mode":"auto"}`},
		{name: "keyed items in another order", from: `{"metrics":[{"name":"a"},{"name":"b"}]}`, to: `{"metrics":[{"name":"b"},{"name":"a"}]}`},
		{name: "scalars in another order", from: `{"zones":["a","b"]}`, to: `{"zones":["b","a"]}`},
		{
			name: "a changed value, and the rest keeps its spelling", from: `{"max":5,"mode":"Auto"}`, to: `{"max":7,"mode":"auto"}`,
			fields: []string{"max: 5 to 7"}, edits: []string{"replace max 7"}, result: `{"max":7,"mode":"Auto"}`,
		},
		{
			name: "spelling counts elsewhere", from: `{"role":"A"}`, to: `{"role":"a"}`,
			fields: []string{`role: "A" to "a"`}, edits: []string{`replace role "a"`}, result: `{"role":"a"}`,
		},
		{
			name: "zero is not absent", from: `{}`, to: `{"warmup":0}`,
			fields: []string{"warmup: null to 0"}, edits: []string{"add warmup 0"}, result: `{"warmup":0}`,
		},
		{
			name: "a removed field", from: `{"warmup":0}`, to: `{}`,
			fields: []string{"warmup: 0 to null"}, edits: []string{"remove warmup null"}, result: `{}`,
		},
		{
			name: "a removed field goes back to its default", from: `{"min":4}`, to: `{}`,
			fields: []string{"min: 4 to 1"}, edits: []string{"replace min 1"}, result: `{"min":1}`,
		},
		{
			name: "a field under an absent parent", from: `{}`, to: `{"down":{"window":60}}`,
			fields: []string{"down.window: 300 to 60"}, edits: []string{`add down {"window":60}`}, result: `{"down":{"window":60}}`,
		},
		{
			name: "a subtree on one side", from: `{}`, to: `{"up":{"a":1,"b":2}}`,
			fields: []string{`up: null to {"a":1,"b":2}`}, edits: []string{`add up {"a":1,"b":2}`}, result: `{"up":{"a":1,"b":2}}`,
		},
		{
			name: "an item is edited where it stands",
			from: `{"metrics":[{"name":"b","at":1},{"name":"a","at":2}]}`, to: `{"metrics":[{"name":"a","at":3},{"name":"b","at":1}]}`,
			fields: []string{"metrics[a].at: 2 to 3"}, edits: []string{"replace metrics/1/at 3"},
			result: `{"metrics":[{"at":1,"name":"b"},{"at":3,"name":"a"}]}`,
		},
		{
			name: "each edit sees the list as the last one left it",
			from: `{"metrics":[{"name":"a"},{"name":"b","at":1}]}`, to: `{"metrics":[{"name":"b","at":2},{"name":"c"}]}`,
			fields: []string{`metrics[a]: {"name":"a"} to null`, "metrics[b].at: 1 to 2", `metrics[c]: null to {"name":"c"}`},
			edits:  []string{"remove metrics/0 null", "replace metrics/0/at 2", `add metrics/1 {"name":"c"}`},
			result: `{"metrics":[{"at":2,"name":"b"},{"name":"c"}]}`,
		},
		{
			name: "items of one key are a multiset", from: `{"metrics":[{"name":"a"},{"name":"a"}]}`, to: `{"metrics":[{"name":"a"}]}`,
			fields: []string{`metrics[a]: [{"name":"a"},{"name":"a"}] to {"name":"a"}`}, edits: []string{"remove metrics/1 null"},
			result: `{"metrics":[{"name":"a"}]}`,
		},
		{
			name: "an ordered list is one field", from: `{"steps":[1,2]}`, to: `{"steps":[2,1]}`,
			fields: []string{"steps: [1,2] to [2,1]"}, edits: []string{"replace steps [2,1]"}, result: `{"steps":[2,1]}`,
		},
		{
			name: "another type", from: `{"at":{"a":1}}`, to: `{"at":[1]}`,
			fields: []string{`at: {"a":1} to [1]`}, edits: []string{"replace at [1]"}, result: `{"at":[1]}`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			from := specOf(t, c.from)
			fields := sample.Diff(from, specOf(t, c.to))
			result, edits := sample.Apply(from, fields)

			var gotFields, gotEdits []string
			for _, field := range fields {
				gotFields = append(gotFields, fmt.Sprintf("%s: %s to %s", field.Path, toJSON(field.From), toJSON(field.To)))
			}
			for _, edit := range edits {
				gotEdits = append(gotEdits, fmt.Sprintf("%s %s %s", edit.Op, strings.Join(edit.At, "/"), toJSON(edit.Value)))
			}
			if c.result == "" {
				c.result = c.from
			}
			for what, difference := range map[string]string{
				"fields": cmp.Diff(c.fields, gotFields), "edits": cmp.Diff(c.edits, gotEdits),
				"result": cmp.Diff(specOf(t, c.result), result), "the input after Apply": cmp.Diff(specOf(t, c.from), from),
			} {
				if difference != "" {
					t.Errorf("%s (-want +got):\n%s", what, difference)
				}
			}
		})
	}
}

func TestIdenticalTellsEverySpellingApart(t *testing.T) {
	texts := []string{`null`, `{}`, `{"a":null}`, `{"a":1}`, `{"a":"1"}`, `{"b":1}`, `{"a":[]}`, `{"a":{}}`, `{"a":[1,2]}`, `{"a":[2,1]}`, `{"a":[{"b":true}]}`}
	for _, a := range texts {
		for _, b := range texts {
			if got := policy.Identical(specOf(t, a), specOf(t, b)); got != (a == b) {
				t.Errorf("Identical(%s, %s) = %v", a, b, got)
			}
		}
	}
}
