package syncer

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// goOffline gives each target a provider whose live state is what a revision declares.
func (s *Syncer) goOffline(revision *Revision) {
	platforms := map[*policy.Platform]*policy.Platform{}
	for _, t := range s.targets {
		if platforms[t.Platform] == nil {
			platforms[t.Platform] = withoutLiveFacts(t.Platform)
		}
		t.Platform = platforms[t.Platform]
		view := &offline{target: t, specs: map[policy.Ref]policy.Spec{}, byKey: map[exclusiveKey][]policy.Ref{}}
		entries, _ := policy.NewCalendar(revision.Targets[t.Name].Calendar) // acceptRevision reports an invalid entry
		for _, declaration := range revision.Targets[t.Name].Declarations {
			declaration = t.effective(entries, declaration, s.now())
			ref, kind := declaration.Ref, t.Platform.Kind(declaration.Ref.Kind)
			key := exclusiveKey{kind.KeyScope(ref), kind.ExclusiveKeyOf(declaration.Spec)}
			view.specs[ref], view.byKey[key] = declaration.Spec, append(view.byKey[key], ref)
		}
		t.Provider = view
	}
}

// withoutLiveFacts returns a platform whose kinds ask nothing of what only a server knows.
func withoutLiveFacts(platform *policy.Platform) *policy.Platform {
	plain := *platform
	plain.Kinds = nil
	for _, original := range platform.Kinds {
		kind := *original
		kind.Entails, kind.Clamps, kind.NeverSheds = nil, false, false
		if original.Align != nil {
			kind.Align = func(declared policy.Spec, live policy.Live, now time.Time) (have, want policy.Spec, err error) {
				have, want, err = original.Align(declared, live, now)
				if err != nil {
					return live.Spec, declared, nil // the real resource may have what the earlier declaration lacks
				}
				return have, want, nil
			}
		}
		plain.Kinds = append(plain.Kinds, &kind)
	}
	return &plain
}

// wordOffline corrects what a plan takes for granted where the base is all that it has seen.
func wordOffline(kind *policy.Kind, before, after *result) *result {
	if change := after.change; change != nil && change.Action == policy.Create && kind.Fixed {
		change.Action = policy.Update
		for i := range change.Fields {
			change.Fields[i].Held, change.Fields[i].Message = change.Held, change.Message
		}
		if kind.Restarts {
			change.Effects = append(change.Effects, "restarts the workload's "+kind.Unit+", unless it has these values")
		}
		return after.warned("it is new to Git, so the values that these replace are unknown")
	}
	if change := after.change; change != nil && change.Action == policy.Create && after.declared.Predecessor.AllowedNoMore(kind, after.declared.Spec) {
		change.Effects = slices.DeleteFunc(change.Effects, func(effect string) bool { return strings.HasPrefix(effect, "may shed") })
	}
	if before.declared != nil && after.declared != nil {
		for _, entry := range after.declared.Confirmed {
			if value := kind.Get(before.declared.Spec, entry.Path); after.declared.Confirms(entry.Path, value) && !before.declared.Confirms(entry.Path, value) {
				after = after.warned("it now confirms " + entry.String() + ", which is written if it has been held so far")
			}
		}
	}
	return after
}

// offline is a provider that reads from Git alone. Nothing but a plan may use it.
type offline struct {
	// Provider is nil. It stands for the methods that no plan calls.
	policy.Provider
	target *target
	specs  map[policy.Ref]policy.Spec
	byKey  map[exclusiveKey][]policy.Ref
}

func (o *offline) Connect(context.Context) (policy.Place, error) {
	return policy.Place{ID: "offline", Label: "offline"}, nil
}

func (o *offline) Load(context.Context, policy.Interest) error { return nil }

func (o *offline) Get(ref policy.Ref) (policy.Live, error) {
	return policy.Live{Ref: ref, Spec: o.specs[ref], UID: string(ref.In(o.target.Name)), Facts: policy.Facts{Uncounted: true}}, nil
}

func (o *offline) Claimants(ref policy.Ref, key string) []policy.Ref {
	return slices.Clone(o.byKey[exclusiveKey{o.target.Platform.Kind(ref.Kind).KeyScope(ref), key}])
}

func (o *offline) Count(context.Context, policy.Ref, policy.Spec) (int, error) {
	return 0, policy.ErrOffline
}
