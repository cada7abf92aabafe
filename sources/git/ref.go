package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A resolvedRef is what Options.Ref means at the remote just now.
type resolvedRef struct {
	// name is the full name of a remote ref, or "" for a commit ID.
	name string
	// id is the commit that the ref leads to, or else Options.Ref itself.
	id string
	// objectFormat is the remote's hash function.
	objectFormat string
}

// pin returns what Pinned says of it.
func (t resolvedRef) pin() string {
	if tag, isTag := strings.CutPrefix(t.name, "refs/tags/"); isTag {
		return "tag " + tag
	} else if t.name == "" {
		return fmt.Sprintf("commit %.10s", t.id)
	}
	return ""
}

// Pinned names the tag or commit that the last Fetch found Options.Ref to be, as in
// "tag v1". It is "" for a branch.
func (r *Repository) Pinned() string {
	if pin := r.pin.Load(); pin != nil {
		return *pin
	}
	return ""
}

// resolve asks the remote for its refs. It leaves the cache out of it, so a
// failure here says nothing about the cache.
func (r *Repository) resolve(ctx context.Context, via transport) (resolvedRef, error) {
	ref := r.opts.Ref
	var flags, patterns, names []string
	switch {
	case ref == "" || ref == "HEAD":
		ref = "HEAD"
		names = []string{ref}
		patterns = names
	case strings.HasPrefix(ref, "refs/"):
		names = []string{ref}
		patterns = []string{ref, ref + "^{}"}
	default:
		// With these the server leaves out the refs of pull requests.
		flags = []string{"--heads", "--tags"}
		names = []string{"refs/heads/" + ref, "refs/tags/" + ref}
	}
	out, err := r.git(ctx, via.env, slices.Concat([]string{"ls-remote"}, flags, via.flags, []string{"--", r.opts.URL}, patterns)...)
	if err != nil {
		return resolvedRef{}, err
	}

	ids := map[string]string{}
	format := "sha1"
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		ids[strings.TrimSuffix(name, "^{}")] = id // an annotated tag is followed by its commit
		if len(id) == 2*sha256.Size {
			format = "sha256"
		}
	}
	var found []resolvedRef
	for _, name := range names {
		if id, ok := ids[name]; ok {
			found = append(found, resolvedRef{name: name, id: id, objectFormat: format})
		}
	}
	switch {
	// No ref may stand in for a whole commit ID by taking it as its name.
	case isWholeCommitID(ref), len(found) == 0 && IsCommitID(ref):
		return resolvedRef{id: strings.ToLower(ref), objectFormat: format}, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		// git would take the tag, and so let a tag override a protected branch.
		return resolvedRef{}, fmt.Errorf("%q is both a branch and a tag; set the ref to %s or %s", ref, names[0], names[1])
	case ref == "HEAD":
		return resolvedRef{}, errors.New("the remote's HEAD names no commit; push one, or set the ref to a branch")
	}
	return resolvedRef{}, fmt.Errorf("the remote has no branch or tag %q", ref)
}
