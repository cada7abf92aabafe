package manifest

import (
	"errors"
	"io/fs"
	"sync"
)

// cache holds what was made of files, for as long as they stay the same.
type cache struct {
	mu sync.Mutex
	// kept holds what was used before the last Sweep, and used what was used since.
	kept, used map[cacheKey]cacheEntry
}

// cacheKey is a question about a file, with the fingerprint of any variables that bear on it.
type cacheKey struct{ question, file, variables string }

type cacheEntry struct {
	answer any
	// inputs holds the content ID of each path that went into it.
	inputs map[string]string
}

// Sweep forgets the files that were not read since the previous Sweep. After a read that was
// cut short it does nothing.
func (r *Reader) Sweep() {
	if r.ctx.Err() != nil {
		return
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.cache.kept, r.cache.used = r.cache.used, make(map[cacheKey]cacheEntry, len(r.cache.used))
}

// lookUp returns the last entry for a key, and whether none of its inputs has changed.
func (c *cache) lookUp(fsys fs.FS, key cacheKey) (entry cacheEntry, current bool) {
	c.mu.Lock()
	entry, current = c.used[key]
	if !current {
		entry, current = c.kept[key]
	}
	c.mu.Unlock()
	for input, id := range entry.inputs {
		current = current && id != "" && id == contentID(fsys, input)
	}
	return entry, current
}

func (c *cache) store(key cacheKey, entry cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used[key] = entry
}

// remembered returns the earlier result for name if none of its inputs changed. Otherwise decode
// gets that result, which may be empty, to build on.
func (r *Reader) remembered(fsys fs.FS, name string, decode func(fsys fs.FS, name string, earlier decoded) (decoded, error)) (decoded, error) {
	if r.ctx.Err() != nil {
		return decoded{}, r.stopped()
	}
	key := cacheKey{"documents", name, r.fingerprint}
	entry, current := r.cache.lookUp(fsys, key)
	result, _ := entry.answer.(decoded)
	if !current {
		var err error
		if result, err = decode(fsys, name, result); err != nil {
			return decoded{}, err
		}
		r.noteFaults(fsys, name, &result)
		entry = cacheEntry{result, result.inputs}
	}
	r.cache.store(key, entry)
	return result, nil
}

// ask returns the earlier answer to a question if nothing that it looked at has changed. The
// answer is shared, and must not be changed.
func ask[T any](c *cache, fsys fs.FS, question, file string, answer func(fs.FS, string) T) T {
	key := cacheKey{question: question, file: file}
	entry, current := c.lookUp(fsys, key)
	if !current {
		watched := watchedFS{fsys, map[string]string{}}
		entry = cacheEntry{answer(watched, file), watched.inputs}
	}
	c.store(key, entry)
	return entry.answer.(T)
}

// watchedFS notes the content ID of each path that it is asked for.
type watchedFS struct {
	fs.FS
	inputs map[string]string
}

func (w watchedFS) Stat(name string) (fs.FileInfo, error) {
	if _, known := w.inputs[name]; !known {
		w.inputs[name] = contentID(w.FS, name)
	}
	return fs.Stat(w.FS, name)
}

func (w watchedFS) ReadFile(name string) ([]byte, error) {
	_, _ = w.Stat(name) // the read has the same error
	content, err := fs.ReadFile(w.FS, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.inputs[name] = "" // the next read may succeed
	}
	return content, err
}

// contentID changes whenever what stands at name does. It is "" where fsys
// cannot promise that.
func contentID(fsys fs.FS, name string) string {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return "absent"
	}
	if info.IsDir() {
		return "folder"
	}
	if identified, ok := info.(interface{ ContentID() string }); ok {
		return identified.ContentID()
	}
	return ""
}
