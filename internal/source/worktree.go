package source

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// WorkTree is the repository around a path that a user gave.
type WorkTree struct {
	// Top is its real path, and Inside the place of the user's folder below that.
	Top, Inside string
	dir         string
}

// WorkTreeOf returns the repository that Kustomize is kept within, for a folder or a file.
func WorkTreeOf(path string) (WorkTree, error) {
	if !IsFolder(path) {
		path = filepath.Dir(path)
	}
	top, inside, err := repositoryOf(path)
	return WorkTree{Top: top, Inside: filepath.ToSlash(inside), dir: path}, err
}

// Shown names a file of the repository as ReadPath does.
func (w WorkTree) Shown(file string) string {
	relative, _ := filepath.Rel(w.Inside, file) // both start at the top
	return filepath.Join(w.dir, relative)
}

// File is the reverse of Shown.
func (w WorkTree) File(shown string) string {
	relative, _ := filepath.Rel(w.dir, shown) // Shown joined them
	return filepath.ToSlash(filepath.Join(w.Inside, relative))
}

// repositoryOf returns the folder that links and Kustomize bases must stay within,
// and dir's place in it. That is the Git work tree, else the working directory if
// dir is below it, else dir itself.
func repositoryOf(dir string) (top, inside string, err error) {
	if dir, err = RealPath(dir); err != nil {
		return "", "", err
	}
	top = dir
	if cwd, err := RealPath("."); err == nil && strings.HasPrefix(dir, cwd+string(filepath.Separator)) {
		top = cwd
	}
	top = cmp.Or(checkoutTop(dir), top)
	inside, err = filepath.Rel(top, dir)
	return top, inside, err
}

// checkoutTop returns the Git work tree that a real path lies in, or "".
func checkoutTop(path string) string {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
	}
	return ""
}

// RealPath returns the one absolute name that a file has through any link.
func RealPath(path string) (string, error) {
	full, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(full)
}
