package policy_test

import (
	"slices"
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestIDRef(t *testing.T) {
	for id, want := range map[policy.ID]policy.Ref{
		"prod/hpa/shop/web":           {Kind: "hpa", Scope: "shop", Name: "web"},
		"aws/asg/web":                 {Kind: "asg", Name: "web"},
		"aws/policy/a%2fb/50%25 load": {Kind: "policy", Scope: "a/b", Name: "50% load"},
		"prod/hpa":                    {},
		"prod/hpa//web":               {},
		"aws/t/ecs/service/a%2fb/x:y": policy.NewRef("t", "ecs", "service", "a/b", "x:y"),
	} {
		if got, err := id.Ref(); got != want || (err != nil) != (want == policy.Ref{}) {
			t.Errorf("%s names %+v, %v; want %+v", id, got, err, want)
		}
	}
}

func TestLongIDKeepsItsSegmentsApart(t *testing.T) {
	segments := []string{"ecs", "service", "a/b", "100%", "ecs:service:DesiredCount"}
	ref := policy.NewRef("app-target", segments...)
	if id := ref.In("aws"); id != "aws/app-target/ecs/service/a%2Fb/100%25/ecs:service:DesiredCount" || !id.Under("aws/app-target/ecs/service") {
		t.Errorf("its ID is %s", id)
	}
	if !slices.Equal(ref.Segments(), segments) {
		t.Errorf("its segments are %q", ref.Segments())
	}
	if other := policy.NewRef("app-target", "ecs", "service", "a", "b", "100%", "ecs:service:DesiredCount"); other.Compare(ref) == 0 {
		t.Errorf("%s is taken for %s", other, ref)
	}
}

func TestOnlySubscopedKindsTakeLongIDs(t *testing.T) {
	platform := policy.Platform{Kinds: []*policy.Kind{{Name: "hpa"}, {Name: "asg", Unscoped: true}, {Name: "app-target", Subscoped: true}}}
	for kind, want := range map[string]bool{"hpa": false, "asg": false, "app-target": true} {
		if err := platform.CheckRef(policy.NewRef(kind, "shop", "web", "more")); (err == nil) != want {
			t.Errorf("%s: %v", kind, err)
		}
	}
}

func TestPrefixesAreWholeSegments(t *testing.T) {
	const id policy.ID = "prod/hpa/shop/web"
	for prefix, want := range map[policy.ID]bool{"prod": true, "prod/hpa/": true, id: true, "pro": false, "prod/hpa/sh": false, id + "2": false, "": false} {
		if got := id.Under(prefix); got != want {
			t.Errorf("under %q: %v", prefix, got)
		}
	}
}

func FuzzIDOfAnyName(f *testing.F) {
	f.Add("shop", "web")
	f.Add("", "a/b%2F%25")
	f.Fuzz(func(t *testing.T, scope, name string) {
		ref := policy.Ref{Kind: "policy", Scope: scope, Name: "n" + name}
		id := ref.In("aws")
		if got, err := id.Ref(); err != nil || got != ref || id.Target() != "aws" || !id.Under("aws/policy") {
			t.Fatalf("%+v has the ID %q, which names %+v, %v", ref, id, got, err)
		}
	})
}

func FuzzTypedID(f *testing.F) {
	f.Add("prod/hpa/shop/web")
	f.Add("aws/asg/%2f%")
	f.Fuzz(func(t *testing.T, text string) {
		if ref, err := policy.ID(text).Ref(); err == nil {
			if again, err := ref.In(policy.ID(text).Target()).Ref(); err != nil || again != ref {
				t.Fatalf("%q names %+v, whose ID names %+v, %v", text, ref, again, err)
			}
		}
	})
}
