package manifest

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
)

// The collector lets the heap grow by a multiple of what is in use, so each large file that it
// finds there would cost several times its size.
const (
	// largeFile is the size from which a file is read while no other is.
	largeFile = 512 << 10
	// collectAfter is how much of such files is left to the collector's own pace.
	collectAfter = 8 << 20
)

// fileGate keeps the memory for any number of large files near that for one.
type fileGate struct {
	mu          sync.RWMutex
	uncollected int64
}

// read calls use with the content of a file, which it must not keep.
func (g *fileGate) read(fsys fs.FS, file string, use func(content []byte)) error {
	info, err := fs.Stat(fsys, file)
	if err != nil {
		return err
	}
	return g.readSized(fsys, file, info.Size(), use)
}

// readSized is read for a caller that knows the file's size.
func (g *fileGate) readSized(fsys fs.FS, file string, size int64, use func(content []byte)) error {
	switch {
	case size > maxFileSize:
		return errTooLarge
	case size < largeFile:
		g.mu.RLock()
		defer g.mu.RUnlock()
	default:
		g.mu.Lock()
		defer g.mu.Unlock()
		defer g.release(size)
	}
	content, err := fs.ReadFile(fsys, file)
	if err == nil {
		use(content)
	}
	return err
}

func (g *fileGate) release(size int64) {
	g.uncollected += size
	if g.uncollected >= collectAfter {
		g.uncollected = 0
		runtime.GC()
	}
}

func readWithinLimit(fsys fs.FS, file string) ([]byte, error) {
	if info, err := fs.Stat(fsys, file); err == nil && info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	return fs.ReadFile(fsys, file)
}

// ReadFile is like the package's ReadFile, but returns once the reader's context is done, as
// standard input or a pipe may never end.
func (r *Reader) ReadFile(name string) ([]byte, error) {
	var content []byte
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = ReadFile(name)
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-r.ctx.Done():
		return nil, r.stopped()
	}
}

// ReadFile returns the content of a file on disk, or of standard input for "-",
// and stops at the limit on size.
func ReadFile(name string) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }() // it was only read
	}
	// Parse refuses what is over the limit.
	limited := io.LimitReader(file, maxFileSize+1)
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return io.ReadAll(limited)
	}
	content := bytes.NewBuffer(make([]byte, 0, min(info.Size(), maxFileSize+1)+bytes.MinRead))
	_, err = content.ReadFrom(limited)
	return content.Bytes(), err
}
