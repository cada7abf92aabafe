package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/sources/git"
)

const (
	// searchedCommits is how far back a checkout's history is searched.
	searchedCommits = 100
	// largestFile keeps what can be no policy file out of memory.
	largestFile = 64 << 20
)

// EachEarlierFile calls each with the content that the files at or below some paths had
// before each recent change, newest first. The first path says which checkout is
// meant. Outside one there is nothing to give; a shallow one ends in an error.
func EachEarlierFile(ctx context.Context, paths []string, each func(replacedBy string, content []byte)) error {
	return searchHistory(ctx, paths, func(checkout *git.Checkout, inside []string) error {
		files, err := checkout.EarlierFiles(ctx, inside, searchedCommits)
		if err != nil {
			return err
		}
		files = slices.DeleteFunc(files, func(file git.EarlierFile) bool {
			return !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file.Name)))
		})
		return checkout.ReadEarlier(ctx, files, largestFile, func(file git.EarlierFile, content []byte) {
			each(showChange(file.ReplacedBy), content)
		})
	})
}

// EachEarlierTree is like EachEarlierFile, but passes the whole repository, as a render needs it.
func EachEarlierTree(ctx context.Context, paths []string, each func(replacedBy string, tree fs.FS) error) error {
	return searchHistory(ctx, paths, func(checkout *git.Checkout, inside []string) error {
		changes, err := checkout.Changes(ctx, inside, searchedCommits)
		if err != nil {
			return err
		}
		for _, change := range changes {
			tree, err := checkout.Tree(ctx, change.Parent)
			if err != nil {
				return err
			}
			if err := errors.Join(each(showChange(change.Commit), tree), tree.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}

func showChange(commit string) string {
	if commit == "" {
		return "an edit that is not committed"
	}
	return fmt.Sprintf("commit %.7s", commit)
}

// searchHistory runs search if the first path is in a checkout that has a commit.
func searchHistory(ctx context.Context, paths []string, search func(checkout *git.Checkout, inside []string) error) error {
	top, inside := checkoutOf(paths)
	if top == "" {
		return nil
	}
	checkout := git.OpenCheckout(top)
	_, err := checkout.Resolve(ctx, "HEAD")
	if errors.Is(err, git.ErrNoCommit) {
		return nil
	} else if err == nil {
		err = search(checkout, inside)
	}
	if err != nil {
		return fmt.Errorf("the checkout's history cannot be read: %w", err)
	}
	if checkout.IsShallow(ctx) {
		return errors.New("the checkout is shallow, so not all earlier values are known; git fetch --unshallow gets them")
	}
	return nil
}

// checkoutOf returns the work tree of the first path, and the real paths within it.
func checkoutOf(paths []string) (top string, inside []string) {
	for i, path := range paths {
		path, err := RealPath(path)
		if err != nil {
			continue
		}
		if i == 0 {
			top = checkoutTop(path)
		}
		relative, err := filepath.Rel(top, path)
		covered := len(inside) > 0 && (inside[0] == "." || strings.HasPrefix(relative+"/", inside[0]+"/"))
		if err == nil && filepath.IsLocal(relative) && !covered {
			inside = append(inside, relative)
		}
	}
	return top, inside
}
