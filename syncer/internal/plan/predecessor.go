package plan

import (
	"math"

	"github.com/scalesync/scalesync/internal/policy"
)

// Predecessor is what a resource that left Git passes on to the next one that is
// declared for the same thing. Whatever runs above its maximum got there outside
// Git, so creating the next one is no commit's decision to shed that.
type Predecessor struct {
	// Maximums are by unit. A range with none is left out.
	Maximums map[string]float64 `json:"maximums,omitempty"`
	// MayHaveGrown is set if it had drifted when it left, or left a while ago.
	MayHaveGrown bool `json:"may_have_grown,omitempty"`
}

// AsPredecessor returns what a declaration passes on, or nil. state may be nil.
func (d *Declared) AsPredecessor(kind *policy.Kind, state *State) *Predecessor {
	if state == nil || state.Synced == nil {
		return d.Predecessor // it never existed
	}
	spec := state.Synced
	for _, path := range d.Ignore {
		spec = kind.Set(spec, path, kind.Get(d.Spec, path))
	}
	maximums := map[string]float64{}
	for _, r := range kind.RangesOf(spec) {
		if maximum := kind.Max(spec, r); !math.IsInf(maximum, 0) {
			maximums[r.Unit] = max(maximums[r.Unit], maximum)
		}
	}
	if len(maximums) == 0 {
		return nil
	}
	return &Predecessor{Maximums: maximums, MayHaveGrown: len(state.Drifts) > 0}
}

// outgrewPredecessor reports whether a creation meets more running than Git has
// ever allowed there, or may do so.
func (p proposal) outgrewPredecessor(r policy.Range) bool {
	if p.action != policy.Create || p.Input.Declared.Predecessor == nil {
		return false
	}
	predecessor := p.Input.Declared.Predecessor
	maximum, bounded := predecessor.Maximums[r.Unit]
	if !bounded {
		return false
	}
	running, err := p.inUseForGuard(r)
	if err != nil {
		return predecessor.MayHaveGrown
	}
	return running > maximum
}
