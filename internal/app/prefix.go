package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// IsPrefix reports whether what a user typed stops short of one resource's ID.
func IsPrefix(text string) bool {
	id := normalizeID(text)
	ref, err := id.Ref()
	if err != nil {
		return text != "" && !strings.Contains(text, "//")
	}
	for _, p := range platforms {
		if kind := p.Kind(ref.Kind); kind != nil {
			return !kind.Unscoped && ref.Scope == "" || kind.CheckWhole != nil && kind.CheckWhole(ref) != nil
		}
	}
	return false
}

// interestUnder returns what must be read to list a prefix. It names one scope at most,
// so that a role for one namespace is enough.
func interestUnder(t target, prefix policy.ID) (interest policy.Interest, err error) {
	prefix = policy.ID(strings.TrimSuffix(string(prefix), "/"))
	_, rest, _ := strings.Cut(string(prefix), "/")
	named, _, _ := strings.Cut(rest, "/")
	if named != "" && t.Platform.Kind(named) == nil {
		return interest, t.Platform.CheckRef(policy.Ref{Kind: named})
	}
	for _, kind := range t.Platform.Kinds {
		switch {
		case t.serves(kind) && (named == "" || named == kind.Name):
			interest.Kinds = append(interest.Kinds, kind.Name)
		case named == kind.Name:
			return interest, fmt.Errorf("the target does not read this kind; add it to extra_kinds or, with no settings, give --extra-kinds %s", named)
		}
	}
	if ref, err := prefix.Ref(); err == nil && !t.Platform.Kind(named).Unscoped {
		interest.Scopes = ref.Segments()[:1]
	}
	return interest, nil
}

// listUnder returns the live resources under a prefix, and why there may be more.
func listUnder(ctx context.Context, t target, prefix policy.ID, interest policy.Interest) (refs []policy.Ref, unread []error) {
	loadErr := t.Provider.Load(ctx, interest)
	if loadErr != nil && ctx.Err() != nil {
		return nil, []error{loadErr}
	}
	if len(interest.Scopes) == 0 {
		unread = describeParts(unreadParts(t, interest.Kinds))
	} else if err := checkScopeRead(t, interest); err != nil {
		return nil, []error{err}
	}
	for _, kind := range interest.Kinds {
		listed := slices.DeleteFunc(t.Provider.List(kind), func(ref policy.Ref) bool { return !ref.In(t.Name).Under(prefix) })
		refs = append(refs, slices.SortedFunc(slices.Values(listed), policy.Ref.Compare)...)
	}
	return refs, unread
}

// checkScopeRead fails unless the one scope of an interest was read. Others do not matter.
func checkScopeRead(t target, interest policy.Interest) error {
	// Get fails for any name in a scope that was not read.
	ref := policy.Ref{Kind: interest.Kinds[0], Scope: interest.Scopes[0], Name: "-"}
	if len(interest.Refs) > 0 {
		ref = interest.Refs[0]
	}
	_, err := t.Provider.Get(ref)
	return err
}

// spellingHint ends a message about a prefix that matched nothing. It may have been
// meant as a whole ID.
func spellingHint(t target, prefix policy.ID) string {
	ref, err := prefix.Ref()
	if err != nil {
		return "give a shorter prefix"
	}
	if err = t.Platform.CheckRef(ref); err == nil {
		err = t.Platform.Kind(ref.Kind).CheckWhole(ref)
	}
	return fmt.Sprintf("for one resource %v", err)
}

// Select returns the selection of some targets and ID prefixes. An empty list selects all.
func Select(targets, prefixes []string) Selection {
	selection := Selection{Targets: targets}
	for _, prefix := range prefixes {
		selection.IDs = append(selection.IDs, normalizeID(prefix))
	}
	return selection
}

// normalizeID returns a typed ID or prefix as it is stored: in lower case, if its kind ignores case.
func normalizeID(text string) policy.ID {
	target, rest, _ := strings.Cut(text, "/")
	name, _, _ := strings.Cut(strings.ToLower(rest), "/")
	for _, p := range platforms {
		if kind := p.Kind(name); kind != nil && kind.AnyCase {
			return policy.ID(target + "/" + strings.ToLower(rest))
		}
	}
	return policy.ID(text)
}

// namesKind reports whether a prefix goes beyond a target's name. A workload is no
// autoscaler, so it is listed only then.
func namesKind(prefix policy.ID) bool {
	return strings.Contains(strings.TrimSuffix(string(prefix), "/"), "/")
}
