package app

import (
	"fmt"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/sources/kube"
)

func TestCombiningLogsOfOneTargetName(t *testing.T) {
	const id = "prod/hpa/shop/web"
	says := func(log, place, gap string, most float64) targetView {
		resource := PastResource{ID: id, Kind: kube.Platform.Kind("hpa"), Spec: policy.Spec{"maxReplicas": most}}
		if gap != "" {
			resource.Unsure = []string{gap}
		}
		if most == 0 {
			resource.Spec = nil
		}
		return targetView{log: log, target: "prod", place: place, gap: gap, resources: map[policy.ID]PastResource{id: resource}}
	}
	for name, c := range map[string]struct {
		views []targetView
		want  []string
	}{
		"they agree":        {[]targetView{says("a", "eu", "", 5), says("b", "eu", "", 5)}, []string{"5 []"}},
		"one was watching":  {[]targetView{says("a", "eu", "Down.", 5), says("b", "eu", "", 7)}, []string{"7 []"}},
		"it saw a deletion": {[]targetView{says("a", "eu", "Down.", 5), says("b", "eu", "", 0)}, nil},
		"they disagree":     {[]targetView{says("a", "eu", "", 5), says("b", "eu", "", 7)}, []string{"5 [The logs disagree: b has it otherwise.]"}},
		"two clusters": {[]targetView{says("a", "eu", "", 5), says("b", "us", "", 7)}, []string{
			"5 [This is the one in a. Another log has a different target named prod.]",
			"7 [This is the one in b. Another log has a different target named prod.]",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, r := range combine(c.views, true).Resources {
				got = append(got, fmt.Sprint(r.Spec["maxReplicas"], " ", r.Unsure))
			}
			require.Equal(t, got, c.want)
		})
	}
}

// The past is told by a kind's name alone.
func TestKindNamesAreUnique(t *testing.T) {
	owners := map[string]string{}
	for _, p := range platforms {
		for _, kind := range p.Kinds {
			if owners[kind.Name] != "" {
				t.Errorf("%s and %s both have the kind %s", owners[kind.Name], p.Name, kind.Name)
			}
			owners[kind.Name] = p.Name
		}
	}
}
