package source

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer"
)

// merged returns our documents with the changes that theirs have made since a fork.
func (t Target) merged(fork, ours, theirs syncer.Documents, base string) syncer.Documents {
	if len(ours.Faults) > 0 {
		return ours
	}
	conflict := func(at policy.Position, what string) {
		ours.Faults = append(ours.Faults, policy.Problem{Position: at, Message: fmt.Sprintf("%s, so the result of the merge is unknown; merge %s first", what, base)})
	}
	if len(fork.Faults)+len(theirs.Faults) > 0 {
		if !reflect.DeepEqual(fork.Faults, theirs.Faults) {
			conflict(policy.Position{File: t.Path}, "is invalid at "+base+" or where the checkout branched off")
		}
		return ours
	}
	changedByBoth := func(d *policy.Declaration) { conflict(d.Position, fmt.Sprintf("%s has changed %s too", base, d.Ref)) }
	ours.Declarations = mergeDeclarations(t.Platform, fork.Declarations, ours.Declarations, theirs.Declarations, changedByBoth)
	ours.Calendar = mergeDeclarations(policy.CalendarPlatform, fork.Calendar, ours.Calendar, theirs.Calendar, changedByBoth)
	ours.Unread = mergeUnread(fork.Unread, ours.Unread, theirs.Unread)
	if t.Platform.CheckTogether != nil {
		ours.Faults = append(ours.Faults, slices.DeleteFunc(t.Platform.CheckTogether(ours.Declarations), func(p policy.Problem) bool { return p.Warning })...)
	}
	return ours
}

// mergeUnread returns the files that either side has stopped reading, and those that neither reads.
func mergeUnread(fork, ours, theirs []policy.Problem) []policy.Problem {
	atFork, inOurs, inTheirs := filesOf(fork), filesOf(ours), filesOf(theirs)
	return slices.DeleteFunc(slices.Concat(ours, theirs), func(p policy.Problem) bool {
		return atFork[p.File] && (!inOurs[p.File] || !inTheirs[p.File])
	})
}

func filesOf(problems []policy.Problem) map[string]bool {
	files := map[string]bool{}
	for _, problem := range problems {
		files[problem.File] = true
	}
	return files
}

func mergeDeclarations(platform *policy.Platform, fork, ours, theirs []*policy.Declaration, conflict func(*policy.Declaration)) (merged []*policy.Declaration) {
	versions := map[policy.Ref][3]*policy.Declaration{}
	for side, declarations := range [][]*policy.Declaration{fork, ours, theirs} {
		for _, d := range declarations {
			known := versions[d.Ref]
			known[side] = d
			versions[d.Ref] = known
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(versions), policy.Ref.Compare) {
		v := versions[ref]
		if d, ok := mergeDeclaration(platform.Kind(ref.Kind), v[0], v[1], v[2]); !ok {
			conflict(cmp.Or(v[1], v[2]))
		} else if d != nil {
			merged = append(merged, d)
		}
	}
	return merged
}

// mergeDeclaration takes nil for a side that has none. It fails where both sides have
// changed one thing, or their changes are invalid together.
func mergeDeclaration(kind *policy.Kind, fork, ours, theirs *policy.Declaration) (merged *policy.Declaration, ok bool) {
	switch {
	case theirs.SameAs(fork), theirs.SameAs(ours):
		return ours, true
	case ours.SameAs(fork):
		return theirs, true
	case fork == nil || ours == nil || theirs == nil:
		return nil, false
	}
	ourChanges, theirChanges := kind.Diff(fork.Spec, ours.Spec), kind.Diff(fork.Spec, theirs.Spec)
	for _, their := range theirChanges {
		if slices.ContainsFunc(ourChanges, func(our policy.Field) bool {
			return (our.Path.Contains(their.Path) || their.Path.Contains(our.Path)) && !kind.SameField(our, their)
		}) {
			return nil, false
		}
	}
	merged = new(*ours)
	merged.Spec, _ = kind.Apply(ours.Spec, theirChanges)
	merged.Secrets = maps.Collect(maps.All(theirs.Secrets))
	maps.Copy(merged.Secrets, ours.Secrets)
	if reflect.DeepEqual(ours.Ignore, fork.Ignore) {
		merged.Ignore = theirs.Ignore
	}
	if reflect.DeepEqual(ours.Confirmed, fork.Confirmed) {
		merged.Confirmed = theirs.Confirmed
	}
	return merged, len(kind.Faults(merged.Spec)) == 0
}
