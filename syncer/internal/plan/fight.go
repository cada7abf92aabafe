package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	// revertLimit reverts within fightWindow make the next drift a fight. So do
	// editLimit drifts, whatever became of them.
	revertLimit = 5
	editLimit   = 12
	fightWindow = time.Hour
)

// truce is how long the daemon stands back from a fight.
var truce = policy.Backoff{First: time.Hour, Longest: 24 * time.Hour}

// Fight tracks something else that keeps changing a resource.
type Fight struct {
	// Over is the declared spec that the reverts were made for.
	Over    policy.Spec `json:"over,omitzero"`
	Reverts []time.Time `json:"reverts,omitempty"`
	Edits   []time.Time `json:"edits,omitempty"`
	// Paths are the fields of those edits, with "" for a deletion.
	Paths []string `json:"paths,omitempty"`
	Rival string   `json:"rival,omitempty"`
	// Flapping is set where it was edits, and not reverts, that made it a fight.
	Flapping bool `json:"flapping,omitempty"`
	// We stand back until Until, which was For after the fight was noticed.
	Until time.Time     `json:"until,omitzero"`
	For   time.Duration `json:"for,omitempty"`
}

// reverted returns the fight after one more revert.
func (f Fight) reverted(declared policy.Spec, now time.Time) Fight {
	f.Over, f.Reverts = declared, append(slices.Clip(f.Reverts), now)
	return f
}

// edited returns the fight after one more drift.
func (f Fight) edited(declared policy.Spec, fields []policy.Field, now time.Time) Fight {
	f.Over, f.Edits = declared, append(slices.Clip(f.Edits), now)
	f.Paths = slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Paths, pathsOf(fields)))))
	return f
}

// covers reports whether a drift is in nothing but what has been fought over.
func (f Fight) covers(fields []policy.Field) bool {
	return !slices.ContainsFunc(pathsOf(fields), func(path string) bool { return !slices.Contains(f.Paths, path) })
}

func pathsOf(fields []policy.Field) []string {
	paths := make([]string, max(len(fields), 1))
	for i, field := range fields {
		paths[i] = field.Path.String()
	}
	return paths
}

// at returns the fight as it stands now, given whether there is drift to revert.
func (f Fight) at(now time.Time, kind *policy.Kind, declared policy.Spec, drifted bool) Fight {
	if f.Over == nil {
		return f
	}
	if len(kind.Diff(f.Over, declared)) > 0 {
		return Fight{Rival: f.Rival}
	}
	f.Reverts, f.Edits = recent(f.Reverts, now), recent(f.Edits, now)
	if f.Edits == nil && !now.Before(f.Until) {
		f.Paths = nil
	}
	if now.Sub(f.Until) > truce.Longest {
		f.Until, f.For = time.Time{}, 0
	}
	if drifted && (len(f.Reverts) >= revertLimit || len(f.Edits) >= editLimit) {
		f.For, f.Flapping = truce.After(f.For), len(f.Reverts) < revertLimit
		f.Until, f.Reverts, f.Edits = now.Add(f.For), nil, nil
	}
	return f
}

func recent(times []time.Time, now time.Time) []time.Time {
	if first := slices.IndexFunc(times, func(at time.Time) bool { return now.Sub(at) < fightWindow }); first >= 0 {
		return times[first:]
	}
	return nil
}

// fights reports whether drift now is the enforcing daemon's to revert.
func (p *Plan) fights() bool {
	return p.Input.Mode.Daemon && p.Input.Mode.Write && p.Input.Declared != nil && p.Result.Pause == nil
}

// inTruce reports whether the daemon stands back from a fight.
func (p *Plan) inTruce() bool { return p.fights() && p.Input.Now.Before(p.Next.Fight.Until) }

// truceIsRecorded reports whether one hold already stands for the rival's edits.
// Those that the fight covers then get no records of their own.
func (p *Plan) truceIsRecorded() bool {
	return p.inTruce() && slices.ContainsFunc(p.Next.Holds, func(hold *OpenHold) bool { return hold.Reason == Contested })
}

func holdContested(p proposal, field Field) string {
	if p.action == policy.Delete || !field.isDrift() || !p.Input.Now.Before(p.Next.Fight.Until) {
		return ""
	}
	return p.Next.Fight.message()
}

func (f Fight) message() string {
	did := fmt.Sprintf("undid %d reverts", revertLimit)
	if f.Flapping {
		did = fmt.Sprintf("changed this %d times", editLimit)
	}
	return fmt.Sprintf("%s %s within an hour, so until %s scalesync leaves it alone, and does not record each edit. Stop it or adopt the change; sync reverts now.",
		cmp.Or(f.Rival, "something"), did, policy.ShowTime(f.Until))
}

// StoodBackFrom reports whether an actor is the rival of a truce, and acted during
// it. s may be nil.
func (s *State) StoodBackFrom(actor policy.Actor) bool {
	return s != nil && s.Fight.Rival == actor.String() && actor.Time.Before(s.Fight.Until) && actor.Time.After(s.Fight.Until.Add(-s.Fight.For))
}
