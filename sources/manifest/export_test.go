package manifest

import "io/fs"

// SkimmingAll returns a reader that skims files of any size.
func (r *Reader) SkimmingAll() *Reader {
	skimming := *r
	skimming.skimFrom = 0
	return &skimming
}

// Cuts counts the parts of a file that skimming keeps from the parser.
func (r *Reader) Cuts(content []byte) int { return len(r.skim(content).cuts) }

// RenderingInFull returns a reader, with a cache of its own, that gives Kustomize every resource.
func (r *Reader) RenderingInFull() *Reader {
	full := NewReader(r.platforms...)
	full.rendersInFull = true
	return full
}

// LeftOut counts the resources that the last render of a kustomization did without.
func (r *Reader) LeftOut(fsys fs.FS, kustomization string) int {
	entry, _ := r.cache.lookUp(fsys, cacheKey{"render", kustomization, r.fingerprint})
	result, _ := entry.answer.(rendering)
	if result.plan == nil {
		return 0
	}
	return result.plan.leftOut
}
