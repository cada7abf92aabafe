package poll

import (
	"errors"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// kindsOnly is a service for a view that is never asked to describe a resource.
type kindsOnly struct {
	Service
	kind *policy.Kind
}

func (s kindsOnly) Kinds() []*policy.Kind { return []*policy.Kind{s.kind} }

// claimView returns a view of one kind, whose exclusive key panics on a target that is no text.
func claimView(kind policy.Kind) *view {
	kind.Name, kind.ExclusiveKey = "scaler", func(spec policy.Spec) string { return spec["target"].(string) }
	return newView(kindsOnly{kind: &kind})
}

func scaler(scope, name string) policy.Ref { return policy.NewRef("scaler", scope, name) }

func scaling(target any) *Item { return &Item{Spec: policy.Spec{"target": target}} }

func applyPollAt(v *view, second int64, found Listing) {
	v.applyPoll(extent{kinds: []string{"scaler"}}, found, time.Unix(second, 0))
}

func TestClaimsFollowEachRead(t *testing.T) {
	v, a, b := claimView(policy.Kind{}), scaler("shop", "a"), scaler("shop", "b")
	expect := func(web, api []policy.Ref) {
		t.Helper()
		require.Equal(t, [][]policy.Ref{v.claimants(a, "web"), v.claimants(a, "api")}, [][]policy.Ref{web, api})
	}
	applyPollAt(v, 1, Listing{b: scaling("web"), a: scaling("web")})
	expect([]policy.Ref{a, b}, nil)

	applyPollAt(v, 2, Listing{a: {Spec: policy.Spec{"target": "web", "max": 9.0}}, b: scaling("api")})
	expect([]policy.Ref{a}, []policy.Ref{b})

	// A poll that began before a write's own read does not undo it.
	v.applyDirect(a, Listing{a: scaling("api")}, time.Unix(4, 0))
	applyPollAt(v, 3, Listing{a: scaling("web"), b: scaling("api")})
	expect(nil, []policy.Ref{a, b})

	v.applyDirect(a, Listing{a: nil}, time.Unix(5, 0))
	expect(nil, []policy.Ref{b})

	applyPollAt(v, 6, Listing{})
	require.Equal(t, len(v.claims), 0)
}

func TestResourceWithNoReadableKeyClaimsNothing(t *testing.T) {
	for name, item := range map[string]*Item{"empty": scaling(""), "panics": scaling(1.0), "unreadable": {Err: errors.New("bad shape")}} {
		t.Run(name, func(t *testing.T) {
			v, a := claimView(policy.Kind{}), scaler("shop", "a")
			applyPollAt(v, 1, Listing{a: scaling("web")})
			applyPollAt(v, 2, Listing{a: item})
			require.Equal(t, len(v.claims), 0)
		})
	}
}

func TestClaimantsAreThoseOfTheKeysScope(t *testing.T) {
	a, b, far := scaler("shop", "a"), scaler("shop", "b"), scaler("staging", "a")
	byName := func(ref policy.Ref) policy.Ref { return policy.NewRef("group", ref.Name) }
	for name, c := range map[string]struct {
		kind policy.Kind
		want []policy.Ref
	}{
		"one scope":  {policy.Kind{}, []policy.Ref{a, b}},
		"all scopes": {policy.Kind{KeysSpanScopes: true}, []policy.Ref{a, b, far}},
		"one family": {policy.Kind{Parent: byName}, []policy.Ref{a}},
	} {
		t.Run(name, func(t *testing.T) {
			v := claimView(c.kind)
			applyPollAt(v, 1, Listing{a: scaling("web"), b: scaling("web"), far: scaling("web")})
			require.Equal(t, v.claimants(a, "web"), c.want)
		})
	}
}
