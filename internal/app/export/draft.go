package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/source"
)

// Draft holds new contents for files, by their real paths.
type Draft map[string][]byte

// Save writes the files. Each exists, so it keeps its mode, and a link stays a link.
func (d Draft) Save() error {
	files := slices.Sorted(maps.Keys(d))
	for i, file := range files {
		if err := os.WriteFile(file, d[file], 0); err != nil {
			return fmt.Errorf("%w; check %s with git diff", err, strings.Join(files[:i+1], ", "))
		}
	}
	return nil
}

// readWritable finds out that a file is read-only before any other is changed.
func (d Draft) readWritable(name string) ([]byte, error) {
	if content, drafted := d[name]; drafted {
		return content, nil
	}
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	return content, errors.Join(err, file.Close())
}

// draftFS is a folder as it will be once a draft is saved.
type draftFS struct {
	root  *os.Root
	draft Draft
}

// real returns the one name that a file has through any link, or "" if it does not exist.
func (f draftFS) real(name string) string {
	file, _ := source.RealPath(filepath.Join(f.root.Name(), name))
	return file
}

func (f draftFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(f.root.FS(), name) }

func (f draftFS) Open(name string) (fs.File, error) {
	file, err := f.root.FS().Open(name)
	if content, drafted := f.draft[f.real(name)]; drafted && err == nil {
		return draftFile{file, bytes.NewReader(content)}, nil
	}
	return file, err
}

type draftFile struct {
	fs.File
	content *bytes.Reader
}

func (f draftFile) Read(p []byte) (int, error) { return f.content.Read(p) }
