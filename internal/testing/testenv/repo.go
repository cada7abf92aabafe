package testenv

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Repo is a Git repository with a checkout. Dir also serves as its URL.
type Repo struct{ Dir string }

// NewRepo creates an empty repository in dir, on the branch main.
func NewRepo(dir string) (*Repo, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	r := &Repo{Dir: dir}
	for _, args := range [][]string{
		{"init", "--quiet", "--initial-branch=main"},
		{"config", "user.name", "Lab"},
		{"config", "user.email", "lab@example.com"},
		{"config", "receive.denyCurrentBranch", "updateInstead"},
		// Background maintenance would race with the folder's removal.
		{"config", "maintenance.auto", "false"},
	} {
		if _, err := r.Git(args...); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Commit writes files, deleting those whose content is empty, and commits all
// that is in the checkout. author is "Name <mail>", or "" for a default.
func (r *Repo) Commit(author, subject string, files map[string]string) (sha string, err error) {
	for name, content := range files {
		if err := writeOrRemove(filepath.Join(r.Dir, name), content); err != nil {
			return "", err
		}
	}
	if _, err := r.Git("add", "--all"); err != nil {
		return "", err
	}
	args := []string{"commit", "--quiet", "--allow-empty", "--message", subject}
	if author != "" {
		args = append(args, "--author", author)
	}
	if _, err := r.Git(args...); err != nil {
		return "", err
	}
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the repository and returns its output, trimmed of space.
func (r *Repo) Git(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.Dir, Env(), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(out)), nil
}

func writeOrRemove(path, content string) error {
	if content == "" {
		return os.RemoveAll(path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
