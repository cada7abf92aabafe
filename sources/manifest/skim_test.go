package manifest_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/scalesync/scalesync/sources/manifest"
)

var seeds = flag.Int("seeds", 1, "multiplies the number of seeds that the differential tests try")

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// summary has all of a set that a caller acts on. Of several reasons why a file is unread, any serves.
func summary(set manifest.Set) (lines []string) {
	lines = append(lines, fmt.Sprint(set.PassedOver, " passed over, ", set.Invalid, " invalid, unread: ", len(set.Unread), set.Autoscalers, set.Variables, set.Problems))
	for _, document := range set.Documents {
		lines = append(lines, fmt.Sprint(document.Position, document.Ref, document.Spec, document.Labels, document.Inputs, document.ResourceFile))
	}
	for _, kind := range slices.Sorted(maps.Keys(set.OptIn)) {
		lines = append(append(lines, kind), summary(*set.OptIn[kind])...)
	}
	return lines
}

var skimmedDocuments = []string{
	hpa("web"),
	hpa("web") + "  minReplicas: 9\n",
	"spec:\n  maxReplicas: 5\n  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}\nmetadata:\n  name: late\n\"k\\u0069nd\": \"Horizontal\\x50odAutoscaler\"\napiVersion: 'autoscaling/v2'\n",
	strings.Replace(hpa("folded"), "kind: H", "kind: >-\n  H", 1),
	strings.Replace(hpa("case"), "kind:", "Kind:", 1),
	strings.Replace(hpa("typeless"), "kind: HorizontalPodAutoscaler\n", "", 1),
	strings.Replace(hpa("variable"), "kind: HorizontalPodAutoscaler", "kind: ${KIND}", 1),
	strings.Replace(hpa("kept"), "metadata: {name: kept}\n", "", 1) + "metadata:\n  name: kept\n  labels:\n    note: |+\n      text\n",
	"metadata: {name: inherits}\nspec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n",
	"apiVersion: example.com/v1\nkind: Values\ndata:\n  type: &type {apiVersion: autoscaling/v2, kind: &kind HorizontalPodAutoscaler}\n  more: [1, 2]\n  tagged: !Ref a\n",
	"<<: *type\nmetadata: {name: merged}\nspec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}\n",
	strings.Replace(hpa("alias"), "kind: HorizontalPodAutoscaler", "kind: *kind", 1),
	"apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata: {name: web}\nspec:\n  scaleTargetRef: {name: web}\n  triggers: [{type: cpu, metadata: {value: '5'}}]\n",
	"apiVersion: example.com/v1\nkind: PodScaler\nmetadata: {name: web}\nspec: {most: 4}\n",
	"apiVersion: example.com/v1\nkind: Template\nobjects:\n- a: b\n- kind: HorizontalPodAutoscaler\n  spec:\n    a: b\nafter: 1\n",
	"apiVersion: v1\nkind: Service\nmetadata:\n  name: web # a comment\nspec:\n  ports:\n  - port: 80\n    name: 'it''s'\n  -\n  - - a\n    - [b, {c: d}, ]\n",
	"apiVersion: v1\nkind: ConfigMap\ndata:\n  a: |\n    kind: HorizontalPodAutoscaler\n\n     \tb\n  b: >2-\n     c\n  c: one\n    - two\n\n    three\n  d: \"é\\\n   \\\" \\t\"\n  url: http://a/b#c\n",
	"apiVersion: apps/v1\nkind: Deployment\nspec:\n  replicas: 2\n  empty:\n  selector: {\n    a: b, \"c\":1\n  }\n",
	"title: 😀 a/b\npanels:\n- {id: 1, kind: null}\n- id: -2\n",
	"apiVersion: v1\nkind: List\nitems: {a: b}\n",
	"just a text\n",
}

// randomFile puts some documents together in one of the forms that are read, and may then damage it.
func randomFile(r *rand.Rand) []byte {
	var text string
	for range 1 + r.IntN(3) {
		document := pick(r, skimmedDocuments...)
		if r.IntN(2) == 0 {
			indent, items := pick(r, "", "  "), ""
			for range 1 + r.IntN(4) {
				items += indent + "- " + strings.ReplaceAll(strings.TrimSuffix(pick(r, skimmedDocuments...), "\n"), "\n", "\n  "+indent) + "\n"
			}
			document = fmt.Sprintf(pick(r, "%s", "apiVersion: v1\nkind: List\nitems:\n%s", "items:\n%skind: List\n", "apiVersion: v1\nkind: ServiceList\nitems:\n%s",
				"apiVersion: autoscaling/v2\nitems:\n%skind: HorizontalPodAutoscalerList\n", "apiVersion: a.b/v1\nkind: Other\nitems:\n%s"), items)
		}
		var value any
		if r.IntN(3) == 0 && yaml.Unmarshal([]byte(document), &value) == nil {
			content, _ := json.Marshal(value) // what fails is an empty document
			if r.IntN(2) == 0 {
				content, _ = json.MarshalIndent(value, "", pick(r, " ", "\t"))
			}
			document = string(content) + "\n"
			if text == "" && r.IntN(2) == 0 {
				text = strings.NewReplacer("/", `\/`, "😀", `\ud83d\ude00`).Replace(document)
				break
			}
		}
		if text != "" || r.IntN(4) == 0 {
			text += pick(r, "---\n", "---\n", "---\n", "--- # next\n", "...\n---\n", "...\n%YAML 1.1\n---\n", "")
		}
		text += document
	}
	for range pick(r, 0, 0, 1, 1, 2, 3) {
		at := r.IntN(len(text) + 1)
		insert := pick(r, "", " ", "  ", "\n", "\n ", "\t", "\r", ":", ": ", "- ", "-", "? ", "?", ",", "#", " #", "\"", "'", "\\", "[", "]", "{", "}", "|", ">",
			"&a ", "*a", "!", "!!str ", "%", "\n---\n", "\n--- ", "\n...", "\x00", "\xff", "\u2028", "\u0085", "\ufeff", "\nkind: A\n")
		text = text[:at] + insert + text[min(at+pick(r, 0, 0, 1, 2, 9999), len(text)):]
	}
	switch r.IntN(20) {
	case 0:
		text = inUTF16(text)
	case 1:
		text = "\ufeff" + text
	case 2:
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []byte(text)
}

func TestSkimmingAgreesWithTheFullParse(t *testing.T) {
	reader, cut, total := newReader(), 0, 5000**seeds
	for seed := range total {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		content, reader := randomFile(r), reader.Substituting(pick(r, nil, manifest.Variables{"KIND": "HorizontalPodAutoscaler"}))
		got, want := summary(reader.SkimmingAll().Decode("f", content)), summary(reader.Decode("f", content))
		if _, fault := manifest.Parse(content); fault != nil {
			// What lies above the fault may not be read, and the line may be nearer to it.
			if !strings.Contains(got[0], "invalid YAML") && !strings.Contains(got[0], fault.Message) {
				t.Fatalf("seed %d: got %s, want the fault %s in\n%q", seed, got[0], fault, content)
			}
			continue
		}
		equal(t, got, want)
		if t.Failed() {
			t.Fatalf("seed %d:\n%q", seed, content)
		}
		if reader.Cuts(content) > 0 {
			cut++
		}
	}
	if cut < total/10 {
		t.Errorf("only %d of %d files were cut", cut, total)
	}
}

func TestAnUnusualDocumentIsNotTakenForABrokenOne(t *testing.T) {
	set := newReader().SkimmingAll().Decode("f", []byte("apiVersion: v1\nkind: ConfigMap\nnote:\n>\n  text\n---\n"+hpa("web")))
	wantProblems(t, set)
	equal(t, found(set), []string{"f:7:1 hpa/web"})
}

func TestLargeFilesOfOtherKindsAreNotParsed(t *testing.T) {
	const count, service = 10_000, `{"apiVersion":"v1","kind":"Service","spec":{"ports":[{"port":80,"name":"a\/b"}]}},`
	ours, entries := strings.Join(strings.Fields(hpaJSON), ""), strings.Repeat("  - name: a\n    text: |\n      b\n", count)
	for name, c := range map[string]struct {
		content                  string
		ours, passedOver, faults int
	}{
		"JSON":      {`{"panels":[` + strings.Repeat(service, count) + `1]}`, 0, 1, 0},
		"array":     {`[` + strings.Repeat(service, count) + ours + `]`, 1, count, 0},
		"JSON List": {`{"items":[` + ours + "," + strings.Repeat(service, count) + `{}],"kind":"List"}`, 1, count + 1, 0},
		"truncated": {`{"items":[` + strings.Repeat(strings.ReplaceAll(service, `\`, ""), count) + `{"kind":"Hori`, 0, 0, 1},
		"YAML":      {"spec:\n  shared: &a [1]\n  again: *a\n  all:\n" + entries + "apiVersion: a.b/v1\nkind: Large\n", 0, 1, 0},
		"bundle":    {strings.Repeat("apiVersion: v1\nkind: Service\nspec: {}\n---\n", count) + hpa("web"), 1, count, 0},
		"List":      {"apiVersion: v1\nitems:\n" + strings.Repeat("- kind: Service\n  spec: {}\n", count) + item(hpa("web")) + "kind: List\n", 1, count, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			content := []byte(c.content)
			runtime.ReadMemStats(&before)
			set := newReader().Decode("f", content)
			runtime.ReadMemStats(&after)
			equal(t, []int{len(set.Documents), set.PassedOver, len(set.Problems)}, []int{c.ours, c.passedOver, c.faults})
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > uint64(len(content)) {
				t.Errorf("%d bytes were allocated for a file of %d", allocated, len(content))
			}
		})
	}
}
