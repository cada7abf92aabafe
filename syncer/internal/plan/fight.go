package plan

import (
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	// revertLimit reverts within fightWindow make the next drift a fight.
	revertLimit = 5
	fightWindow = time.Hour
)

// truce is how long the daemon stands back from a fight.
var truce = policy.Backoff{First: time.Hour, Longest: 24 * time.Hour}

// Fight tracks reverts that something else keeps undoing.
type Fight struct {
	// Over is the declared spec that the reverts were made for.
	Over    policy.Spec `json:"over,omitzero"`
	Reverts []time.Time `json:"reverts,omitempty"`
	Rival   string      `json:"rival,omitempty"`
	// We stand back until Until, which was For after the fight was noticed.
	Until time.Time     `json:"until,omitzero"`
	For   time.Duration `json:"for,omitempty"`
}

// reverted returns the fight after one more revert.
func (f Fight) reverted(declared policy.Spec, now time.Time) Fight {
	f.Over, f.Reverts = declared, append(slices.Clip(f.Reverts), now)
	return f
}

// at returns the fight as it stands now, given whether there is drift to revert.
func (f Fight) at(now time.Time, kind *policy.Kind, declared policy.Spec, drifted bool) Fight {
	if f.Over == nil {
		return f
	}
	if len(kind.Diff(f.Over, declared)) > 0 {
		return Fight{Rival: f.Rival}
	}
	if recent := slices.IndexFunc(f.Reverts, func(at time.Time) bool { return now.Sub(at) < fightWindow }); recent < 0 {
		f.Reverts = nil
	} else {
		f.Reverts = f.Reverts[recent:]
	}
	if now.Sub(f.Until) > truce.Longest {
		f.Until, f.For = time.Time{}, 0
	}
	if drifted && len(f.Reverts) >= revertLimit {
		f.For = truce.After(f.For)
		f.Until, f.Reverts = now.Add(f.For), nil
	}
	return f
}
