package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/sources/manifest"
	"github.com/scalesync/scalesync/syncer"
)

// PullRequest is a checkout's files, as they will be once they are merged into a base.
// Files are named from the top of the work tree.
type PullRequest struct {
	// Past has the base. Warnings say where the merge may turn out otherwise.
	Past     syncer.Past
	Warnings []string
	// Unmanaged lists the autoscalers that it changes, and that no target manages.
	Unmanaged []policy.Problem

	checkout    *git.Checkout
	top, inside string
	reader      *manifest.Reader
	targets     []Target
	forkPoint   string
	merged      *syncer.Revision
}

// OpenPullRequest reads dir, which stands for the repository's root, and the same folder
// at base.
func OpenPullRequest(ctx context.Context, dir, base string, reader *manifest.Reader, targets []Target) (*PullRequest, error) {
	if !IsFolder(dir) {
		return nil, fmt.Errorf("--base compares a folder of a Git checkout with a commit, and %s is not a folder", displayName(dir))
	}
	pr := &PullRequest{reader: reader.Until(ctx), targets: targets}
	var err error
	if pr.top, pr.inside, err = repositoryOf(dir); err != nil {
		return nil, err
	}
	pr.checkout = git.OpenCheckout(pr.top)
	commit, err := pr.resolve(ctx, dir, base)
	if err != nil {
		return nil, err
	}
	if pr.forkPoint, err = pr.checkout.ForkPoint(ctx, commit); err != nil {
		return nil, err
	}
	pr.Past = syncer.Past{Proposed: true, Shallow: pr.checkout.IsShallow(ctx), Earlier: earlier(ctx, pr.checkout.Before, commit, pr.readCommit)}
	if pr.Past.Base, err = pr.readCommit(ctx, commit); err != nil {
		return nil, err
	}
	if pr.merged, err = pr.readWorkTree(); err != nil {
		return nil, err
	}
	return pr, pr.merge(ctx, base)
}

func (pr *PullRequest) resolve(ctx context.Context, dir, base string) (string, error) {
	commit, err := pr.checkout.Resolve(ctx, base)
	switch {
	case err == nil:
		return commit, nil
	case errors.Is(err, git.ErrOtherOwner), errors.Is(err, git.ErrVersion):
		return "", err
	case !errors.Is(err, git.ErrNoCommit):
		return "", fmt.Errorf("--base needs %s to be in a Git checkout: %w", dir, err)
	}
	message := fmt.Sprintf("the checkout has no commit %s", policy.Show(base))
	if pr.checkout.IsShallow(ctx) {
		message += ", as it is shallow"
	}
	if _, err := pr.checkout.Resolve(ctx, "origin/"+base); err == nil {
		return "", fmt.Errorf("%s; did you mean --base origin/%s?", message, base)
	}
	if command := pr.checkout.FetchCommand(ctx, base); command != "" {
		return "", fmt.Errorf("%s. Check the name, or run: %s", message, command)
	}
	return "", errors.New(message + "; check the name")
}

// merge brings in what the base has gained since the checkout branched off. Without that,
// other people's commits would look undone.
func (pr *PullRequest) merge(ctx context.Context, base string) (err error) {
	fork := pr.Past.Base
	switch pr.forkPoint {
	case fork.ID:
	case "":
		if pr.Past.Shallow {
			return fmt.Errorf("the checkout is too shallow to show where it branched off %s, so its changes cannot be told from that one's; run: git fetch --unshallow", base)
		}
		pr.forkPoint = fork.ID
		pr.Warnings = append(pr.Warnings, fmt.Sprintf("the checkout shares no history with %s, so whatever it lacks of that counts as removed", base))
	default:
		if fork, err = pr.readCommit(ctx, pr.forkPoint); err != nil {
			return err
		}
	}
	pr.Unmanaged = changedAutoscalers(fork, pr.merged, pr.targets)
	if fork != pr.Past.Base {
		pr.Warnings = append(pr.Warnings, fmt.Sprintf("%s has commits that the checkout lacks, so the plan is for the two merged field by field", base))
		for _, t := range pr.targets {
			pr.merged.Targets[t.Name] = t.merged(fork.Targets[t.Name], pr.merged.Targets[t.Name], pr.Past.Base.Targets[t.Name], base)
		}
	}
	return nil
}

func (pr *PullRequest) readCommit(ctx context.Context, commit string) (*syncer.Revision, error) {
	tree, err := pr.checkout.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tree.Close() }() // every read has reported its own error
	return pr.read(commit, tree)
}

func (pr *PullRequest) readWorkTree() (*syncer.Revision, error) {
	root, err := os.OpenRoot(pr.top)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }() // it was only read
	return pr.read("local:"+filepath.Join(pr.top, pr.inside), root.FS())
}

func (pr *PullRequest) read(id string, files fs.FS) (*syncer.Revision, error) {
	defer pr.reader.Sweep()
	return readRevision(id, pr.targets, func(t Target) (manifest.Set, string, error) {
		set, err := t.ReadFrom(pr.reader, files, filepath.ToSlash(pr.inside))
		if set.Missing && pr.inside != "." {
			set.Problems = []policy.Problem{{Position: policy.Position{File: path.Join(filepath.ToSlash(pr.inside), t.Where())}, Message: fmt.Sprintf(
				"does not exist. The folder given stands for the repository's root, below which the settings have the path %s; give %s", t.Where(), pr.top)}}
		}
		return set, path.Join(filepath.ToSlash(pr.inside), t.Path), err
	})
}

// Read implements syncer.Source.
func (pr *PullRequest) Read(context.Context) (*syncer.Revision, error) { return pr.merged, nil }

// Commits implements syncer.Source. A plan names none.
func (pr *PullRequest) Commits(context.Context, string, string) (map[string][]policy.Commit, error) {
	return nil, nil
}

// Moves implements syncer.MoveTracker. The step to the pull request's files is from where it branched off.
func (pr *PullRequest) Moves(ctx context.Context, from, to string) (map[string]string, error) {
	if to != pr.merged.ID {
		return pr.checkout.MovesBetween(ctx, from, to)
	}
	return pr.checkout.Moves(ctx, pr.forkPoint)
}

// Edits implements syncer.MoveTracker, for the same steps.
func (pr *PullRequest) Edits(ctx context.Context, from, to, word string) (added, removed map[string]string, err error) {
	if to != pr.merged.ID {
		return pr.checkout.EditsBetween(ctx, from, to, word)
	}
	return pr.checkout.Edits(ctx, pr.forkPoint, word)
}

// AtBase returns the content that a file on disk has at the base, which is nil if it has
// none there. inCheckout is false for a file outside the work tree.
func (pr *PullRequest) AtBase(ctx context.Context, file string) (content []byte, inCheckout bool, err error) {
	// The file itself may be a link that the pull request has added.
	folder, err := RealPath(filepath.Dir(file))
	if err != nil {
		return nil, false, err
	}
	name, err := filepath.Rel(pr.top, filepath.Join(folder, filepath.Base(file)))
	if err != nil || !filepath.IsLocal(name) {
		return nil, false, err
	}
	tree, err := pr.checkout.Tree(ctx, pr.Past.Base.ID)
	if err != nil {
		return nil, true, err
	}
	defer func() { _ = tree.Close() }() // the read reports its own error
	if content, err = tree.ReadFile(filepath.ToSlash(name)); errors.Is(err, fs.ErrNotExist) {
		return nil, true, nil
	}
	return content, true, err
}
