package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n%s\n", apiVersion, kind, name, rest)
}

func deployment(name string, replicas int) string {
	return object("apps/v1", "Deployment", name, fmt.Sprintf("spec: {replicas: %d}", replicas))
}

// Few names, so that resources meet, also through a prefix.
func randomName(r *rand.Rand) string { return pick(r, "web", "web", "api", "db", "p-web", "web-s") }

func randomResource(r *rand.Rand) string {
	name, target := randomName(r), "{apiVersion: apps/v1, kind: Deployment, name: "+randomName(r)+"}"
	autoscaler := object("autoscaling/v2", "HorizontalPodAutoscaler", name, "spec: {maxReplicas: 5, scaleTargetRef: "+target+"}")
	if r.IntN(12) > 0 {
		return pick(r, autoscaler, autoscaler, deployment(name, 1+r.IntN(9)), deployment(name, 2),
			object("apps/v1", "StatefulSet", name, pick(r, "", "  namespace: other\n")+"spec: {replicas: 3}"),
			object("v1", "Service", name, "spec: {replicas: 4, target: "+randomName(r)+"}"),
			object("v1", "ConfigMap", name, fmt.Sprintf("data: {most: '%d'}", 6+r.IntN(3))),
			object("keda.sh/v1alpha1", "ScaledObject", name, "spec: {scaleTargetRef: "+target+", triggers: [{type: cpu, metadata: {value: '5'}}]}"),
			object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", name, "spec: {targetRef: "+target+"}"))
	}
	return pick(r, "apiVersion: v1\nkind: List\nitems:\n"+item(autoscaler)+item(deployment(name, 2)),
		object("example.com/v1", "Draft", name, "spec: {maxReplicas: 5, scaleTargetRef: "+target+"}"),
		object("example.com/v1", "Template", name, "objects:\n"+item(autoscaler)),
		object("example.com/v1", "PodScaler", name, "spec: {most: 1}"),
		object("v1", "Namespace", name, ""),
		object("v1", "Service", name, "  annotations: {config.kubernetes.io/local-config: 'true'}"),
		object("v1", "Service", name, "spec: {ports: [null]}"),
		object("v1", "Service", name, "spec: {a: 1, a: 2}"),
		object("v1", "Service", "''", ""),
		deployment("&name "+name, 2)+"status: {name: *name}\n",
		autoscaler+"status: {a: [\n",
		strings.Replace(autoscaler, "maxReplicas: 5", "maxReplicas: 0", 1),
		"# nothing\n")
}

func randomSetting(r *rand.Rand) string {
	name, kind := randomName(r), pick(r, "Deployment", "Service", "HorizontalPodAutoscaler", "HorizontalPodAutoscaler")
	target := pick(r, "{kind: "+kind+"}", "{kind: "+kind+", name: "+name+"}", "{name: 'w.*'}", "{labelSelector: team=a}")
	jsonPatch := func(field, target, operations string) string {
		return fmt.Sprintf("%s: [{target: %s, patch: %q}]", field, target, operations)
	}
	const autoscalers = "{kind: HorizontalPodAutoscaler}"
	replacement := func(source, target, field string) string {
		return fmt.Sprintf("replacements: [{source: {name: %s, %s}, targets: [{select: %s, fieldPaths: [%s]}]}]", name, source, target, field)
	}
	if r.IntN(2) == 0 {
		return pick(r, "namePrefix: p-", "namePrefix: p-", "nameSuffix: -s", "namespace: shop", "labels: [{pairs: {team: a}}]", "commonLabels: {team: a}")
	}
	return pick(r,
		"labels: [{pairs: {name: "+name+"}, fields: [{kind: HorizontalPodAutoscaler, path: spec/scaleTargetRef}]}]",
		"replicas: [{name: "+name+", count: 7}]",
		"configMapGenerator: [{name: "+name+", literals: [most=9]"+pick(r, "", ", behavior: merge")+"}]",
		"configMapGenerator: [{name: "+name+", files: ["+pick(r, "most", "most=most", "most=r.yaml", "most, missing")+"]"+pick(r, "", "", ", behavior: merge")+"}]",
		"configurations: [references.yaml]", "transformers: [prefix.yaml]", "patches: [{path: patch.yaml}]", "patchesStrategicMerge: [patch.yaml]",
		"replacements: [{path: replacement.yaml}]",
		"vars: [{name: V, objref: {apiVersion: v1, kind: Service, name: "+name+"}}]",
		jsonPatch("patches", target, "{kind: Any, metadata: {name: any}, $patch: delete}"),
		jsonPatch("patches", target, "- {op: replace, path: /spec/replicas, value: 8}"),
		jsonPatch("patches", "{kind: "+kind+", name: "+name+"}", "- {op: replace, path: /metadata/name, value: "+randomName(r)+"}"),
		jsonPatch("patches", "{kind: Draft}", "- {op: replace, path: /kind, value: HorizontalPodAutoscaler}\n- {op: replace, path: /apiVersion, value: autoscaling/v2}"),
		"patches: [{target: {kind: Service}, options: {allow"+pick(r, "Kind", "Name")+"Change: true}, patch: '{kind: Deployment, metadata: {name: "+name+"}}'}]",
		jsonPatch("patches", autoscalers, "- {op: replace, path: /spec/scaleTargetRef/name, value: "+name+"}"),
		jsonPatch("patches", autoscalers, "{kind: Any, metadata: {name: any}, spec: {scaleTargetRef: {name: "+name+"}}}"),
		jsonPatch("patchesJson6902", "{kind: HorizontalPodAutoscaler, name: '.*'}", "- {op: copy, from: /metadata/name, path: /spec/scaleTargetRef/name}"),
		replacement("kind: Deployment, fieldPath: spec.replicas", autoscalers, "spec.maxReplicas"),
		replacement("kind: ConfigMap, fieldPath: data.most", target, "spec.maxReplicas"),
		replacement("kind: Service, fieldPath: spec.target", autoscalers, "spec.scaleTargetRef.name"),
		replacement("kind: Service, fieldPath: spec.target", "{kind: Deployment}", "metadata.name"))
}

// randomLayers returns an overlay on two bases, which share a third, and on a component.
func randomLayers(r *rand.Rand) map[string]string {
	tree, taken := map[string]string{}, map[string]bool{}
	for _, layer := range []struct {
		dir, settings   string
		resources, more int
	}{
		{"a/", pick(r, "resources: [r.yaml]", "resources: [r.yaml, ../shared]"), 9, r.IntN(2)},
		{"shared/", "resources: [r.yaml]", 2, 0},
		{"b/", pick(r, "namePrefix: p-\nresources: [r.yaml]", "namespace: b\nbases: [../shared]", "nameSuffix: -s\nresources: [r.yaml, ../shared]"), 2, 0},
		{"part/", "kind: Component\nresources: [r.yaml]", 1, 1},
		{"prod/", pick(r, "resources: [../a]", "resources: [../a, ../b]", "resources: [../a, r.yaml]", "resources: [../a]\ncomponents: [../part]"), 2, 1 + r.IntN(2)},
	} {
		dir, settings := layer.dir, layer.settings
		for range layer.more {
			if setting := randomSetting(r); !strings.Contains(settings, setting[:strings.Index(setting, ":")+1]) {
				settings += "\n" + setting
			}
		}
		tree[dir+"kustomization.yaml"], tree[dir+"r.yaml"] = settings, randomResources(r, layer.resources, taken)
		tree[dir+"patch.yaml"], tree[dir+"most"] = deployment(randomName(r), 6), "9"
		tree[dir+"replacement.yaml"] = "- {source: {kind: StatefulSet, fieldPath: spec.replicas}, targets: [{select: {kind: HorizontalPodAutoscaler}, fieldPaths: [spec.maxReplicas]}]}"
		tree[dir+"prefix.yaml"] = object("builtin", "PrefixTransformer", "p", "prefix: p-\nfieldSpecs: [{path: metadata/name}]")
		tree[dir+"references.yaml"] = "nameReference: [{kind: Deployment, fieldSpecs: [{kind: ScaledObject, path: spec/scaleTargetRef/name}, {kind: VerticalPodAutoscaler, path: spec/targetRef/name}]}]"
	}
	return tree
}

// randomResources seldom repeats a kind and a name that are taken.
func randomResources(r *rand.Rand, count int, taken map[string]bool) string {
	var documents []string
	for range count {
		document := randomResource(r)
		if head := regexp.MustCompile(`kind: .*\n.*\n.*`).FindString(document); !taken[head] || r.IntN(30) == 0 {
			taken[head], documents = true, append(documents, document)
		}
	}
	return strings.Join(documents, pick(r, "---\n", "--- # next\n"))
}

func TestLeavingOutAgreesWithTheFullRender(t *testing.T) {
	total, shortened := 100**seeds, 0
	for seed := range total {
		r, reader := rand.New(rand.NewPCG(uint64(seed), 0)), newReader()
		tree := randomLayers(r)
		// The later commits meet what the reader remembers.
		for commit := range 3 {
			fsys := &identified{MapFS: fstest.MapFS{}}
			for name, content := range tree {
				fsys.MapFS[name] = &fstest.MapFile{Data: []byte(content)}
			}
			got, want := read(t, reader, fsys, "prod"), read(t, reader.RenderingInFull(), fsys, "prod")
			equal(t, summary(got), summary(want))
			if t.Failed() {
				t.Fatalf("seed %d, commit %d:\n%q", seed, commit, tree)
			}
			shortened += min(reader.LeftOut(fsys, "prod/kustomization.yaml"), 1)
			file := pick(r, "a/r.yaml", "a/r.yaml", "shared/r.yaml", "a/patch.yaml")
			added := object("v1", "Secret", fmt.Sprint("s", commit), "")
			tree[file] = pick(r, tree[file]+"---\n"+randomResource(r), added+"---\n"+tree[file], strings.Replace(tree[file], "replicas: ", "replicas: 1", 1))
		}
	}
	if shortened < total/2 {
		t.Errorf("only %d of %d renders left anything out", shortened, 3*total)
	}
}

func TestWhatReachesAnAutoscalerIsNotLeftOut(t *testing.T) {
	const autoscalers = "{kind: HorizontalPodAutoscaler}"
	patch := func(target, text string) string {
		return fmt.Sprintf("patches: [{target: %s, patch: %q}]", target, text)
	}
	resources := strings.Join([]string{
		hpa("db"), deployment("db", 1), deployment("api", 1), object("v1", "Service", "s", "spec: {target: api}"),
		object("example.com/v1", "Draft", "draft", "spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}}"),
	}, "---\n")
	for _, c := range []struct{ settings, more, workloads string }{
		{"", deployment("web", 1), "p-web"},
		{"", deployment("web", 1) + "---\n" + object("apps/v1", "StatefulSet", "p-web", ""), "p-p-web"},
		{patch(autoscalers, "- {op: replace, path: /spec/scaleTargetRef/name, value: api}"), "", "p-api"},
		{patch(autoscalers, "{kind: Any, metadata: {name: any}, spec: {scaleTargetRef: {name: api}}}"), "", "p-api"},
		{"replacements: [{source: {kind: Service, fieldPath: spec.target}, targets: [{select: " + autoscalers + ", fieldPaths: [spec.scaleTargetRef.name]}]}]", "", "p-api"},
		{"labels: [{pairs: {name: api}, fields: [{kind: HorizontalPodAutoscaler, path: spec/scaleTargetRef}]}]", "", "p-api"},
		{patch("{kind: Draft}", "- {op: replace, path: /kind, value: HorizontalPodAutoscaler}\n- {op: replace, path: /apiVersion, value: autoscaling/v2}"), "", "web api"},
		{patch("{kind: Deployment, name: web}", "- {op: replace, path: /metadata/name, value: new}"), deployment("web", 1) + "---\n" + object("apps/v1", "StatefulSet", "p-new", ""), "p-p-new"},
		{patch("{kind: Service}", "- {op: remove, path: /spec/absent}"), "", ""},
		{"", deployment("api", 2), ""},
	} {
		fsys := files("kustomization.yaml", "namePrefix: p-\nresources: [r.yaml]\n"+c.settings, "r.yaml", resources+"---\n"+c.more)
		set := read(t, newReader(), fsys, ".")
		var workloads []string
		for _, document := range set.Documents {
			workloads = append(workloads, policy.Dig[string](document.Spec, "scaleTargetRef", "name"))
		}
		equal(t, strings.Join(workloads, " "), c.workloads)
		equal(t, summary(set), summary(read(t, newReader().RenderingInFull(), fsys, ".")))
	}
}

func TestOnlyWhatBearsOnAnAutoscalerIsRenderedAgain(t *testing.T) {
	reader, fsys := newReader(), &identified{MapFS: files(
		"base/kustomization.yaml", "resources: [hpa.yaml, web.yaml, other.yaml]", "base/hpa.yaml", hpa("web"),
		"base/web.yaml", deployment("web", 1), "base/other.yaml", deployment("other", 1),
		"prod/kustomization.yaml", "namePrefix: p-\nresources: [../base]",
		"prod/unused/a.yaml", deployment("unused", 1), "old/kustomization.yaml", "resources: [../prod]",
	)}
	commit := func(file, content string, passedOver int) (opened []string) {
		t.Helper()
		fsys.opened, fsys.MapFS[file].Data = nil, []byte(content)
		set := read(t, reader, fsys, ".", "old")
		reader.Sweep()
		equal(t, set.PassedOver, passedOver)
		equal(t, fmt.Sprint(set.Documents[0].Spec["scaleTargetRef"]), "map[apiVersion:apps/v1 kind:Deployment name:p-web]")
		return fsys.opened
	}
	commit("base/web.yaml", deployment("web", 1), 2)
	equal(t, reader.LeftOut(fsys, "prod/kustomization.yaml"), 1)
	equal(t, reader.LeftOut(fsys, "base/kustomization.yaml"), 0) // it is not rendered by itself
	equal(t, commit("base/web.yaml", deployment("web", 1), 2), nil)
	for _, opened := range [][]string{
		commit("base/web.yaml", deployment("web", 2), 2),
		commit("base/other.yaml", deployment("other", 2)+"---\n"+deployment("more", 2), 3),
	} {
		equal(t, slices.Contains(opened, "base/hpa.yaml"), false)
	}
	equal(t, slices.Contains(commit("base/hpa.yaml", hpa("new"), 3), "base/other.yaml"), false)
}

func TestAConfigMapsFileIsReadOnlyIfItReachesAnAutoscaler(t *testing.T) {
	fsys := &identified{MapFS: files("hpa.yaml", hpa("web"), "dashboard.json", "{}", "most", "9", "kustomization.yaml", `resources: [hpa.yaml]
configMapGenerator: [{name: dashboards, files: [dashboard.json]}, {name: limits, files: [most]}]
replacements: [{source: {name: limits, fieldPath: data.most}, targets: [{select: {name: web}, fieldPaths: [spec.maxReplicas]}]}]`)}
	reader := newReader()
	equal(t, policy.Dig[float64](read(t, reader, fsys, ".").Documents[0].Spec, "maxReplicas"), 9)
	equal(t, slices.Contains(fsys.opened, "dashboard.json"), false)
	delete(fsys.MapFS, "dashboard.json")
	equal(t, len(read(t, reader, fsys, ".").Problems), 1)
}

// stalling holds up each read of h.yaml, as a long step of Kustomize does a render.
type stalling struct {
	fstest.MapFS
	reads   chan string
	release chan struct{}
}

func (s stalling) ReadFile(name string) ([]byte, error) {
	s.reads <- name
	if name == "h.yaml" {
		<-s.release
	}
	return s.MapFS.ReadFile(name)
}

func TestARenderIsGivenUpAndNonePileUp(t *testing.T) {
	fsys := stalling{files("kustomization.yaml", "resources: [h.yaml, i.yaml]", "h.yaml", hpa("h"), "i.yaml", hpa("i")), make(chan string, 100), make(chan struct{})}
	start := func(ctx context.Context, fsys fs.FS) <-chan error {
		ended := make(chan error)
		go func() {
			_, err := newReader().RenderingInFull().Until(ctx).Read(fsys, ".", nil)
			ended <- err
		}()
		return ended
	}
	ctx, cancel := context.WithCancel(t.Context())
	first := start(ctx, fsys)
	equal(t, []string{<-fsys.reads, <-fsys.reads}, []string{"kustomization.yaml", "h.yaml"})
	cancel()
	equal(t, errors.Is(<-first, context.Canceled), true)

	// The next one waits for its turn, and is given up before it has read anything.
	ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	equal(t, errors.Is(<-start(ctx, fsys), context.DeadlineExceeded), true)
	close(fsys.release)
	equal(t, <-start(t.Context(), fsys.MapFS), nil)
	equal(t, len(fsys.reads), 0)
}
