package manifest

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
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
	inputs []input
}

// input is a path that went into an answer.
type input struct{ path, contentID string }

func listInputs(contentIDs map[string]string) []input {
	inputs := make([]input, 0, len(contentIDs))
	for path, id := range contentIDs {
		inputs = append(inputs, input{path, id})
	}
	return inputs
}

// Sweep forgets the files that were not read since the previous Sweep. After a read that was
// cut short it does nothing.
func (r *Reader) Sweep() {
	if r.ctx.Err() != nil {
		return
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.cache.kept, r.cache.used = r.cache.used, map[cacheKey]cacheEntry{}
}

// lookUp returns the last entry for a key, and whether none of its inputs has changed.
func (c *cache) lookUp(fsys fs.FS, key cacheKey) (entry cacheEntry, current bool) {
	c.mu.Lock()
	entry, current = c.used[key]
	if !current {
		entry, current = c.kept[key]
	}
	c.mu.Unlock()
	for _, in := range entry.inputs {
		current = current && in.contentID != "" && in.contentID == contentID(fsys, in.path)
	}
	return entry, current
}

func (c *cache) store(key cacheKey, entry cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used[key] = entry
}

// cachedFile returns what a file holds. The set is shared, and must not be changed.
func (r *Reader) cachedFile(fsys fs.FS, file string) (*Set, error) {
	if r.ctx.Err() != nil {
		return nil, r.stopped()
	}
	key := cacheKey{"documents", file, r.fingerprint}
	entry, current := r.cache.lookUp(fsys, key)
	if !current {
		info, err := fs.Stat(fsys, file)
		if err != nil {
			return nil, err
		}
		set, err := r.readFile(fsys, file, info.Size())
		if err != nil || contentIDOf(info) == "" {
			return set, err
		}
		entry = cacheEntry{set, []input{{file, contentIDOf(info)}}}
	}
	r.cache.store(key, entry)
	return entry.answer.(*Set), nil
}

// cachedRender returns a kustomization's earlier result if none of its inputs changed. Otherwise
// the render builds on that result.
func (r *Reader) cachedRender(fsys fs.FS, file string) (rendering, error) {
	if r.ctx.Err() != nil {
		return rendering{}, r.stopped()
	}
	key := cacheKey{"render", file, r.fingerprint}
	entry, current := r.cache.lookUp(fsys, key)
	if !current {
		earlier, _ := entry.answer.(rendering)
		result, err := r.render(fsys, file, earlier)
		if err != nil {
			return rendering{}, err
		}
		if result.failure != nil || result.hasFault() {
			r.noteFaulty(fsys, &result.Set, file, slices.Sorted(maps.Keys(result.inputs)))
		}
		entry = cacheEntry{result, listInputs(result.inputs)}
	}
	r.cache.store(key, entry)
	return entry.answer.(rendering), nil
}

// ask returns the earlier answer to a question if nothing that it looked at has changed. The
// answer is shared, and must not be changed.
func ask[T any](c *cache, fsys fs.FS, question, file string, answer func(fs.FS, string) T) T {
	key := cacheKey{question: question, file: file}
	entry, current := c.lookUp(fsys, key)
	if !current {
		watched := watchedFS{fsys, map[string]string{}}
		entry.answer = answer(watched, file)
		entry.inputs = listInputs(watched.inputs)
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
	return contentIDOf(info)
}

func contentIDOf(info fs.FileInfo) string {
	if info.IsDir() {
		return "folder"
	}
	if identified, ok := info.(interface{ ContentID() string }); ok {
		return identified.ContentID()
	}
	return ""
}
