package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// maxLinks is how many symbolic links one path may pass through, as on Linux.
const maxLinks = 40

var (
	errSubmodule = errors.New("submodules are not read")
	errIsDir     = errors.New("is a directory")
	errNotDir    = errors.New("not a directory")
	errLinkLoop  = errors.New("symbolic links form a loop")
)

// Tree is the files of one commit. It is safe for concurrent use.
//
// Symbolic links are followed only within the tree. A submodule is listed with
// fs.ModeIrregular, and cannot be opened. Every fs.FileInfo has its size without
// reading the file, and a method ContentID() string that returns the object's
// hash, which is equal exactly when the content is.
type Tree struct {
	nodes map[string]*node // by path; the root is "."
	blobs blobReader
}

var _ interface {
	fs.ReadDirFS
	fs.ReadFileFS
	fs.StatFS
	fs.ReadLinkFS
} = (*Tree)(nil)

// Tree lists the files of a fetched commit. ctx governs only the listing:
// contents are read on demand until Close.
func (r *Repository) Tree(ctx context.Context, sha string) (*Tree, error) {
	if err := checkCommitID(sha); err != nil {
		return nil, err
	}
	t := &Tree{blobs: blobReader{repo: r}}
	listing, err := r.read(ctx, "ls-tree", "-r", "-t", "-l", "-z", "--", sha)
	if err == nil {
		t.nodes, err = parseListing(sha, listing)
	}
	if errors.Is(err, errDamaged) {
		r.cache.markSuspect()
	}
	if err != nil {
		return nil, fmt.Errorf("read commit %.12s: %w", sha, err)
	}
	return t, nil
}

// parseListing reads entries of the form "MODE TYPE ID SIZE\tPATH\0", in which a
// folder comes before its files. The root goes by the commit's ID.
func parseListing(sha, listing string) (map[string]*node, error) {
	nodes := make(map[string]*node, strings.Count(listing, "\x00")+1)
	nodes["."] = &node{name: ".", id: sha, mode: fs.ModeDir | 0o555}
	for entry := range strings.SplitSeq(listing, "\x00") {
		if entry == "" {
			continue
		}
		meta, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(meta)
		parent := nodes[path.Dir(name)]
		if len(fields) != 4 || !validPath(name) || nodes[name] != nil || parent == nil || !parent.IsDir() {
			return nil, fmt.Errorf("malformed tree entry %q", name)
		}
		n := &node{name: path.Base(name), id: fields[2], mode: fileMode(fields[0])}
		if fields[1] == "blob" {
			var err error
			if n.size, err = strconv.ParseInt(fields[3], 10, 64); err != nil {
				return nil, fmt.Errorf("%s: %w", name, errDamaged) // git prints BAD for an unreadable blob
			}
		}
		nodes[name] = n
		parent.children = append(parent.children, n)
	}
	for _, n := range nodes {
		// git sorts a folder as if its name ended in a slash.
		slices.SortFunc(n.children, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	}
	return nodes, nil
}

// validPath is fs.ValidPath, but for names in any encoding, as git allows them.
func validPath(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "?")) }

func fileMode(gitMode string) fs.FileMode {
	switch gitMode {
	case "040000":
		return fs.ModeDir | 0o555
	case "100644":
		return 0o444
	case "100755":
		return 0o555
	case "120000":
		return fs.ModeSymlink | 0o777
	}
	return fs.ModeIrregular
}

// Close ends the process that reads contents. Files already open stay readable.
func (t *Tree) Close() error {
	t.blobs.close()
	return nil
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	n, err := t.find(name, true)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	if n.IsDir() {
		return &openDir{node: n, unread: n.children}, nil
	}
	content, err := t.content(n)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return &openFile{node: n, Reader: bytes.NewReader(content)}, nil
}

// ReadFile implements fs.ReadFileFS.
func (t *Tree) ReadFile(name string) ([]byte, error) {
	n, err := t.find(name, true)
	if err != nil {
		return nil, pathError("read", name, err)
	}
	content, err := t.content(n)
	return content, pathError("read", name, err)
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	n, err := t.find(name, true)
	switch {
	case err != nil:
		return nil, pathError("readdir", name, err)
	case n.mode == fs.ModeIrregular:
		return nil, pathError("readdir", name, errSubmodule)
	case !n.IsDir():
		return nil, pathError("readdir", name, errNotDir)
	}
	return slices.Clone(n.children), nil
}

// Stat implements fs.StatFS.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	n, err := t.find(name, true)
	if err != nil {
		return nil, pathError("stat", name, err)
	}
	return n, nil
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	n, err := t.find(name, false)
	if err != nil {
		return nil, pathError("lstat", name, err)
	}
	return n, nil
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	n, err := t.find(name, false)
	if err == nil && n.Type() != fs.ModeSymlink {
		err = fs.ErrInvalid
	}
	if err != nil {
		return "", pathError("readlink", name, err)
	}
	target, err := t.content(n)
	return string(target), pathError("readlink", name, err)
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func (t *Tree) content(n *node) ([]byte, error) {
	switch n.Type() {
	case fs.ModeDir:
		return nil, errIsDir
	case fs.ModeIrregular:
		return nil, errSubmodule
	}
	return t.blobs.read(n.id, n.size)
}

// find looks up a path. follow says whether to follow a link at its end.
func (t *Tree) find(name string, follow bool) (*node, error) {
	if !validPath(name) {
		return nil, fs.ErrInvalid
	}
	if n := t.nodes[name]; n != nil && (!follow || n.Type() != fs.ModeSymlink) {
		return n, nil
	}
	resolved, err := t.resolve(name, follow)
	if err != nil {
		return nil, err
	}
	n := *t.nodes[resolved]
	n.name = path.Base(name) // as os.Stat has it
	return &n, nil
}

// resolve returns the path without links that name leads to. It goes a step at
// a time, because ".." after a link means the parent of the link's target.
func (t *Tree) resolve(name string, follow bool) (string, error) {
	at, steps, links := ".", strings.Split(name, "/"), 0
	var lastLink string
	for len(steps) > 0 {
		if t.nodes[at].mode == fs.ModeIrregular {
			return "", fmt.Errorf("%s: %w", at, errSubmodule)
		}
		next := path.Join(at, steps[0])
		steps = steps[1:]
		if next == ".." {
			return "", fmt.Errorf("symbolic link %s leads out of the repository", lastLink)
		}
		n := t.nodes[next]
		if n == nil || !t.nodes[at].IsDir() {
			return "", fs.ErrNotExist
		}
		if n.Type() != fs.ModeSymlink || (len(steps) == 0 && !follow) {
			at = next
			continue
		}
		links++
		if links > maxLinks {
			return "", errLinkLoop
		}
		target, err := t.content(n)
		if err != nil {
			return "", err
		}
		if path.IsAbs(string(target)) {
			return "", fmt.Errorf("symbolic link %s has the absolute target %s", next, target)
		}
		lastLink = next
		steps = append(strings.Split(string(target), "/"), steps...)
	}
	return at, nil
}
