package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"unsafe"
)

func (o origin) symlinks(targets map[string]string) {
	for name, target := range targets {
		check(o.t, os.Symlink(target, filepath.Join(o.dir, name)))
	}
	o.commit("Link")
}

func TestTreeIsAFileSystem(t *testing.T) {
	o := newOrigin(t)
	files := map[string]string{"a.yaml": "a", "a/b.yaml": "b\n", "a/c/empty": "", "tab\tand\nnewline ü": "x"}
	for name, content := range files {
		o.commit("Add", name, content)
	}
	o.symlinks(map[string]string{"a/link": "../a.yaml"})
	tree := fetchTree(t, o.open(""))
	check(t, fstest.TestFS(tree, "a.yaml", "a/b.yaml", "a/c/empty", "a/link"))

	var wg sync.WaitGroup
	for name, want := range files {
		wg.Go(func() {
			for range 50 {
				if got, err := tree.ReadFile(name); err != nil || string(got) != want {
					t.Errorf("%q holds %q, %v; want %q", name, got, err, want)
				}
			}
		})
	}
	wg.Wait()

	info, err := tree.Stat("a/link")
	check(t, err)
	if got, want := info.(interface{ ContentID() string }).ContentID(), o.git("rev-parse", "HEAD:a.yaml"); got != want {
		t.Errorf("ContentID() = %s, want %s", got, want)
	}
	check(t, tree.Close())
	if _, err := tree.ReadFile("a.yaml"); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("read after Close: %v", err)
	}
}

func TestTreeLinksAndSubmodules(t *testing.T) {
	o := newOrigin(t)
	first := o.commit("Add", "a/b/file", "deep", "a/file", "shallow", "big", strings.Repeat("x", 1<<20))
	o.symlinks(map[string]string{
		"dir": "a/b/", "chain": "dir/file", "up": "dir/../file",
		"absolute": "/a/file", "a/escape": "../../file", "loop": "loop", "dangling": "nothing",
	})
	o.git("update-index", "--add", "--cacheinfo", "160000,"+first+",module")
	o.git("commit", "--message", "Add a submodule")
	tree := fetchTree(t, o.open(""))

	for name, want := range map[string]string{"dir/file": "deep", "chain": "deep", "up": "shallow", "big": strings.Repeat("x", 1<<20)} {
		if got, err := tree.ReadFile(name); err != nil || string(got) != want {
			t.Errorf("%s holds %.20q, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{
		"absolute": "absolute target", "a/escape": "out of the repository", "loop": "form a loop",
		"dangling": "does not exist", "big/file": "does not exist", "../a": "invalid",
		"module": "submodule", "module/file": "submodule",
	} {
		_, err := tree.Open(name)
		wantError(t, err, want)
	}
	for name, want := range map[string]fs.FileMode{"loop": fs.ModeSymlink, "module": fs.ModeIrregular, "dir/file": 0} {
		if info, err := tree.Lstat(name); err != nil || info.Mode().Type() != want {
			t.Errorf("Lstat(%s) = %v, %v; want the type %v", name, info, err, want)
		}
	}
}

func TestTreeOfAnEmptyCommit(t *testing.T) {
	o := newOrigin(t)
	o.commit("Nothing")
	check(t, fstest.TestFS(fetchTree(t, o.open(""))))
}

// A reader keeps each file's ID from the commit that last changed it.
func TestContentIDDoesNotKeepItsTreeInMemory(t *testing.T) {
	o := newOrigin(t)
	o.commit("Add", "a.yaml", "a")
	r := o.open("")
	sha, err := r.Fetch(t.Context())
	check(t, err)
	tree, err := r.Tree(t.Context(), sha)
	check(t, err)
	file := tree.nodes["a.yaml"]
	if id := file.ContentID(); unsafe.StringData(id) == unsafe.StringData(file.id) {
		t.Errorf("the ID %s is part of the listing, and so keeps it", id)
	}
}

func BenchmarkTenThousandFiles(b *testing.B) {
	o := newOrigin(b)
	var files []string
	for i := range 10_000 {
		files = append(files, fmt.Sprintf("ns%d/hpa%d.yaml", i%100, i), fmt.Sprintf("maxReplicas: %d\n", i))
	}
	r, sha := o.open("main"), o.commit("Add", files...)
	wantFetch(b, r, sha)
	walk := func(read bool) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				tree, err := r.Tree(b.Context(), sha)
				check(b, err)
				check(b, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
					if err == nil && read && !entry.IsDir() {
						_, err = tree.ReadFile(name)
					}
					return err
				}))
				check(b, tree.Close())
			}
		}
	}
	b.Run("list", walk(false))
	b.Run("read", walk(true))
	b.Run("poll", func(b *testing.B) {
		for b.Loop() {
			wantFetch(b, r, sha)
		}
	})
}
