package setup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/source"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/aws"
	"github.com/scalesync/scalesync/sources/kube"
	"github.com/scalesync/scalesync/sources/manifest"
)

func TestContexts(t *testing.T) {
	// The first context is the current one, and "-" is a target that is commented out.
	for _, c := range []struct{ environments, contexts, want string }{
		{"prod staging", "kind acme-stg acme-production", "acme-production acme-stg"},
		{"prod staging", "staging", "- staging"},
		{"prod staging", "kind other", "kind -"},
		{"prod pre-prod", "pre-prod non-prod", "- pre-prod"},
		{"prod", "nonprod", "CHOOSE-A-CONTEXT"},
		{"prod", "prod-us prod-eu", "prod-us"},
		{"prod prod-eu", "eks-prod-eu eks-prod-us", "eks-prod-us eks-prod-eu"},
	} {
		var targets []*Target
		for name := range strings.FieldsSeq(c.environments) {
			targets = append(targets, &Target{Name: name, environment: source.Environment{Name: name}})
		}
		contexts := map[string]string{}
		for name := range strings.FieldsSeq(c.contexts) {
			contexts[name] = ""
		}
		assignContexts(targets, contexts, strings.Fields(c.contexts)[0])
		var got []string
		for _, target := range targets {
			got = append(got, map[bool]string{true: "-", false: target.Context}[target.Disabled])
		}
		require.Equal(t, strings.Join(got, " "), c.want)
	}
}

const hpa = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, maxReplicas: 5}}"

// guess returns what is guessed for some files, and what the file then means to the program.
func guess(t *testing.T, files map[string]string) (*Settings, *config.Settings) {
	t.Helper()
	dir, platforms := t.TempDir(), []*policy.Platform{kube.Platform, aws.Platform}
	t.Setenv("KUBECONFIG", os.DevNull)
	for name, content := range files {
		name = filepath.Join(dir, name)
		require.Equal(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o750), os.WriteFile(name, []byte(content), 0o600)), nil)
	}
	settings, err := Guess(t.Context(), dir, manifest.NewReader(platforms...), platforms)
	require.Equal(t, err, nil)
	file := filepath.Join(dir, "scalesync.yaml")
	require.Equal(t, os.WriteFile(file, settings.YAML(), 0o600), nil)
	loaded, err := config.Load(file, pflag.NewFlagSet("", pflag.ContinueOnError))
	if err != nil {
		t.Fatalf("%v\n%s", err, settings.YAML())
	}
	return settings, loaded
}

func TestAnEmptyRepositoryIsForImport(t *testing.T) {
	settings, loaded := guess(t, nil)
	require.Equal(t, settings.NeedsImport, true)
	require.Equal(t, loaded.Targets[0].Paths, []string{importFolder})
}

func TestEachPlatformGetsATargetWithItsKinds(t *testing.T) {
	settings, loaded := guess(t, map[string]string{
		"k8s: #\"a\"/web.yaml": hpa,
		"keda/web.yaml":        "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: api}, spec: {scaleTargetRef: {name: api}, maxReplicaCount: '${MAX}', triggers: [{type: cpu, metadata: {value: '1'}}]}}",
		"cloud/web.yaml":       "{apiVersion: aws.scalesync.io/v1, kind: AutoScalingGroup, metadata: {name: web}, spec: {maxSize: 5}}",
	})
	require.Equal(t, loaded.Targets[0].Paths, []string{`k8s: #"a"`, "keda"})
	require.Equal(t, loaded.Targets[0].Kubernetes.ExtraKinds, []string{"scaledobject"})
	require.Equal(t, loaded.Targets[0].Substitute, manifest.Variables{})
	require.Equal(t, loaded.Targets[1].Paths, []string{"cloud"})
	require.Equal(t, loaded.Targets[1].Substitute == nil, true)
	require.Equal(t, len(settings.Faults), 1)
	require.Equal(t, strings.Contains(settings.Faults[0], "${MAX} has no value"), true)
}

func TestTheFoldersOfAnImportAreNoEnvironments(t *testing.T) {
	inNamespace := func(namespace string) string {
		return "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: " + namespace + "}, " +
			"spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}"
	}
	for folder, documents := range map[string][]int{"policies/kubernetes": {3}, "envs": {1, 1, 1}} {
		files := map[string]string{}
		for _, namespace := range []string{"production", "staging", "shop"} {
			files[folder+"/"+namespace+"/hpa-web.yaml"] = inNamespace(namespace)
		}
		settings, _ := guess(t, files)
		var got []int
		for _, target := range settings.Targets {
			got = append(got, target.Documents)
		}
		require.Equal(t, got, documents)
	}
}

func TestTheBaseOfASkippedOverlayIsNotManagedInItsPlace(t *testing.T) {
	settings, loaded := guess(t, map[string]string{
		"apps/web/base/kustomization.yaml": "resources: [hpa.yaml]", "apps/web/base/hpa.yaml": hpa,
		"apps/web/live/kustomization.yaml": "resources: [../base]\nhelmCharts: [{name: a}]",
		"apps/api/hpa.yaml":                strings.ReplaceAll(hpa, "web", "api"),
	})
	require.Equal(t, loaded.Targets[0].Exclude, []string{"apps/web/live", "apps/web/base"})
	require.Equal(t, settings.Targets[0].Documents, 1)
	require.Equal(t, strings.Contains(strings.Join(settings.Guesses, "\n"), "its HorizontalPodAutoscaler is not managed"), true)
}

func flux(folder, more string) string {
	return "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: a}, spec: {path: ./" + folder + ", " + more + "}}"
}

func named(name string) string { return strings.ReplaceAll(hpa, "web", name) }

func TestFoldersThatOnlyFluxReachesAreNamed(t *testing.T) {
	settings, loaded := guess(t, map[string]string{
		"apps/media/kustomization.yaml": "resources: [web/ks.yaml]", "apps/media/web/ks.yaml": flux("apps/media/web/app", "targetNamespace: media, patches: [{}]"),
		"apps/media/web/app/kustomization.yaml": "resources: [hpa.yaml]", "apps/media/web/app/hpa.yaml": hpa,
		"components/scaling/hpa.yaml": named("unused"),
	})
	require.Equal(t, loaded.Targets[0].Paths, []string{"apps/media/web/app"})
	require.Equal(t, loaded.Targets[0].Kubernetes.DefaultNamespace, "media")
	for _, part := range []string{"does not see the patches that Flux sets for apps/media/web/app", "No target reads components/scaling/hpa.yaml"} {
		require.Equal(t, strings.Contains(strings.Join(settings.Guesses, "\n"), part), true)
	}
}

func TestWhatOnlyAnotherEnvironmentAppliesIsExcluded(t *testing.T) {
	_, loaded := guess(t, map[string]string{
		"apps/production/web.yaml": hpa, "apps/staging/api.yaml": named("api"), "tools/debug/hpa.yaml": named("debug"),
		"clusters/staging/debug.yaml": flux("tools/debug", ""),
	})
	require.Equal(t, len(loaded.Targets), 1)
	require.Equal(t, loaded.Targets[0].Paths, []string{"apps/production", "tools"})
	require.Equal(t, loaded.Targets[0].Exclude, []string{"tools/debug/hpa.yaml"})
}

func TestOnlyACertainValueIsTaken(t *testing.T) {
	const inline, configMap, secret = "postBuild: {substitute: {MAX: '40'}}", "{kind: ConfigMap, name: vars}", "{kind: Secret, name: vars}"
	from := func(sources ...string) string {
		return "postBuild: {substituteFrom: [" + strings.Join(sources, ", ") + "]}"
	}
	for _, c := range []struct{ web, api, want string }{
		{inline, inline, "40"}, {inline, from(secret, configMap), "40"}, {inline, "", ""}, {inline, from(configMap, secret), ""},
	} {
		_, loaded := guess(t, map[string]string{
			"apps/web/hpa.yaml": strings.Replace(hpa, "5", "'${MAX:=4}'", 1), "apps/api/hpa.yaml": strings.Replace(named("api"), "5", "'${MAX:=4}'", 1),
			"flux/web.yaml": flux("apps/web", c.web), "flux/api.yaml": flux("apps/api", c.api),
			"flux/vars.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {MAX: '40'}}",
		})
		require.Equal(t, loaded.Targets[0].Substitute["MAX"], c.want)
	}
}

func overlays(more map[string]string) map[string]string {
	for _, app := range []string{"web", "api"} {
		more["apps/"+app+"/base/kustomization.yaml"], more["apps/"+app+"/base/hpa.yaml"] = "resources: [hpa.yaml]", named(app)
		more["apps/"+app+"/overlays/prod/kustomization.yaml"] = "resources: [../../base]"
	}
	return more
}

func TestAListThatCannotBeRenderedGivesWayToItsFolders(t *testing.T) {
	const list = "resources: [../../apps/web/overlays/prod, ../../apps/api/overlays/prod, 'https://example.com/infra']\n"
	settings, loaded := guess(t, overlays(map[string]string{"clusters/prod/kustomization.yaml": list}))
	require.Equal(t, loaded.Targets[0].Paths, []string{"apps/*/overlays/prod"})
	require.Equal(t, settings.Faults, []string{})

	settings, _ = guess(t, overlays(map[string]string{"clusters/prod/kustomization.yaml": list + "namespace: shop"}))
	require.Equal(t, settings.Faults, []string{"scalesync.yaml: target prod has nothing left that it can read; see its excludes, or remove it"})
}

func TestAnOverlayThatItsClusterDoesNotListIsNamed(t *testing.T) {
	settings, _ := guess(t, overlays(map[string]string{"clusters/prod/kustomization.yaml": "resources: [../../apps/web/overlays/prod]"}))
	require.Equal(t, strings.Contains(strings.Join(settings.Guesses, "\n"), "also reads apps/api/overlays/prod, which clusters/prod does not list"), true)
}

func TestProdKeepsAnOverlayThatAnotherEnvironmentBuildsOn(t *testing.T) {
	for _, other := range []string{"envs/preview", "clusters/dr"} {
		settings, loaded := guess(t, overlays(map[string]string{other + "/kustomization.yaml": "resources: [../../apps/web/overlays/prod]\nnamespace: other"}))
		require.Equal(t, loaded.Targets[0].Name, "prod")
		require.Equal(t, settings.Targets[0].Documents, 2)
	}
}

func TestAnEnvironmentKeepsAFolderThatAClusterOfAnotherNameApplies(t *testing.T) {
	const folder = "apps/overlays/"
	for _, c := range []struct {
		overlay, cluster string
		documents        int
		namespace        string
	}{
		{"prod-eu", "prod", 1, "shop"},
		{"eu", "production", 1, "shop"},
		{"prod", "staging", 0, ""},
		{"eu", "us", 0, ""},
	} {
		t.Run(c.overlay+" from "+c.cluster, func(t *testing.T) {
			settings, loaded := guess(t, map[string]string{
				folder + c.overlay + "/hpa.yaml": hpa, folder + "us/hpa.yaml": hpa,
				"clusters/" + c.cluster + "/apps.yaml": flux(folder+c.overlay, "targetNamespace: shop"),
			})
			require.Equal(t, settings.Targets[0].Name, c.overlay)
			require.Equal(t, settings.Targets[0].Documents, c.documents)
			require.Equal(t, loaded.Targets[0].Kubernetes.DefaultNamespace, c.namespace)
		})
	}
}
