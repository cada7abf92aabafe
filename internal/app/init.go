package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/scalesync/scalesync/internal/app/setup"
	"github.com/scalesync/scalesync/internal/source"
)

// InitResult is a first settings file, with what was guessed for it.
type InitResult struct {
	File    string `json:"file"`
	Content string `json:"content"`
	*setup.Settings
}

// Init guesses the settings of the repository that dir lies in, and unless dryRun is set,
// writes them at its root. It overwrites nothing.
func Init(ctx context.Context, dir string, dryRun bool) (InitResult, error) {
	if !source.IsFolder(dir) {
		return InitResult{}, fmt.Errorf("%s is not a folder; give a folder of the repository, or run init in one", dir)
	}
	tree, err := source.WorkTreeOf(dir)
	if err != nil {
		return InitResult{}, err
	}
	result := InitResult{File: filepath.Join(tree.Top, "scalesync.yaml")}
	if _, err := os.Lstat(result.File); err == nil && !dryRun {
		return InitResult{}, fmt.Errorf("%s exists, and is left as it is; init --dry-run prints what it would have written", result.File)
	}
	if result.Settings, err = setup.Guess(ctx, tree.Top, newReader(), allPlatforms()); err != nil {
		return InitResult{}, err
	}
	result.Content = string(result.YAML())
	if dryRun {
		return result, nil
	}
	// The file is for the repository, so all may read it.
	file, err := os.OpenFile(result.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return InitResult{}, err
	}
	_, err = file.WriteString(result.Content)
	return result, errors.Join(err, file.Close())
}
