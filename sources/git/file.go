package git

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// A node is an entry of a Tree, and its own fs.FileInfo and fs.DirEntry.
type node struct {
	name     string
	id       string
	mode     fs.FileMode
	size     int64
	children []fs.DirEntry // sorted by name
}

func (n *node) Name() string               { return n.name }
func (n *node) Size() int64                { return n.size }
func (n *node) Mode() fs.FileMode          { return n.mode }
func (n *node) Type() fs.FileMode          { return n.mode.Type() }
func (n *node) IsDir() bool                { return n.mode.IsDir() }
func (n *node) ModTime() time.Time         { return time.Time{} }
func (n *node) Sys() any                   { return nil }
func (n *node) Info() (fs.FileInfo, error) { return n, nil }

// ContentID returns the hash of the Git object. It is a copy, since a caller that kept part of
// the tree's listing would keep all of it in memory.
func (n *node) ContentID() string { return strings.Clone(n.id) }

type openFile struct {
	*bytes.Reader
	node *node
}

func (f *openFile) Stat() (fs.FileInfo, error) { return f.node, nil }
func (f *openFile) Close() error               { return nil }

type openDir struct {
	node   *node
	unread []fs.DirEntry
}

func (d *openDir) Stat() (fs.FileInfo, error) { return d.node, nil }
func (d *openDir) Close() error               { return nil }
func (d *openDir) Read([]byte) (int, error)   { return 0, pathError("read", d.node.name, errIsDir) }

func (d *openDir) ReadDir(count int) ([]fs.DirEntry, error) {
	if count > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if count <= 0 || count > len(d.unread) {
		count = len(d.unread)
	}
	entries := slices.Clone(d.unread[:count])
	d.unread = d.unread[count:]
	return entries, nil
}
