package policy

import (
	"context"
	"errors"
	"slices"
)

// NeedsCount reports whether it takes a call to learn what runs under a resource.
func (k *Kind) NeedsCount(live Live) bool {
	hasCount := slices.ContainsFunc(k.RangesOf(live.Spec), func(r Range) bool { return r.Show == nil })
	return hasCount && (live.Uncounted || live.Partial) && !hasReason(live.Symptoms, NoTarget)
}

// Count is a provider's answer to what runs under a resource.
type Count struct {
	Running int
	Err     error
}

// CountsAtOnce is how many counts a command asks one target for at a time.
const CountsAtOnce = 8

// AskCount makes the call that NeedsCount speaks of.
func AskCount(ctx context.Context, provider Provider, live Live) Count {
	if inspector, ok := provider.(Inspector); ok && !live.Uncounted {
		facts, err := inspector.Inspect(ctx, live, nil)
		return Count{facts.Running, err}
	}
	if counter, ok := provider.(Counter); ok {
		running, err := counter.Count(ctx, live.Ref, live.Spec)
		return Count{running, err}
	}
	return Count{Err: ErrNoCount}
}

// WithCount returns a resource with a count among its facts.
func (k *Kind) WithCount(live Live, count Count) Live {
	live.Running, live.Uncounted = count.Running, count.Err != nil
	if errors.Is(count.Err, ErrNoTarget) {
		symptom := NoTarget.Because("Its scale target does not exist.")
		target := k.ExclusiveKeyOf(live.Spec)
		if k.TargetName != nil {
			target = k.TargetName(live.Spec)
		}
		if target != "" {
			symptom = NoTarget.Because("Its target, %s, does not exist.", target)
		}
		live.Symptoms = append(slices.Clip(live.Symptoms), symptom)
	}
	return live
}
