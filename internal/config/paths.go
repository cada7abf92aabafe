package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// resolvePaths makes the file's relative paths start at its folder.
func resolvePaths(tree policy.Spec, dir string) {
	resolve := func(parent any, key string) {
		if path := policy.Dig[string](parent, key); path != "" {
			policy.Dig[policy.Spec](parent)[key] = absolute(dir, path)
		}
	}
	resolve(tree, "state_dir")
	resolve(policy.Dig[any](tree, "source", "verify"), "allowed_signers")
	resolve(policy.Dig[any](tree, "source", "verify"), "gpg_keys")
	if isLocal(policy.Dig[string](tree, "source", "url")) {
		resolve(tree["source"], "url")
	}
}

// absolute starts a relative path at dir, and ~/ at the home directory. An unset path stays "".
func absolute(dir, path string) string {
	if path == "" {
		return ""
	}
	if rest, fromHome := strings.CutPrefix(path, "~/"); fromHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}

// isLocal follows git's rule: a URL or an scp address has a colon before any slash.
func isLocal(url string) bool {
	first, _, _ := strings.Cut(url, "/")
	return url != "" && !strings.Contains(first, ":")
}

func defaultStateDir() string {
	if dirs := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(dirs) > 0 {
		return dirs[0]
	}
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), "~/.local/state"), "scalesync")
}
