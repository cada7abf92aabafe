package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"

	"github.com/scalesync/scalesync/internal/policy"
)

// IsKustomization reports whether a file's name is one that Kustomize looks for.
func IsKustomization(file string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(file))
}

// kustomizing serialises renders: Kustomize keeps its schemas in globals.
var kustomizing = make(chan struct{}, 1)

// rendering is the result of a kustomization.
type rendering struct {
	Set
	// inputs holds the content ID of each file that went into it.
	inputs map[string]string
	// failure is set if it could not be rendered. warnings are Kustomize's own.
	failure  *renderFailure
	warnings []policy.Problem
	// plan is what the render went by, or nil.
	plan *plan
}

// renderOutermost renders the kustomizations that no other one builds on, so
// that a base does not count beside its overlay. It also returns the files used.
func (r *Reader) renderOutermost(found *finder) (Set, map[string]bool, error) {
	// An overlay has more files than its base, which need not be rendered once the overlay has been.
	order := slices.Clone(found.kustomizations)
	if len(order) > 1 {
		sizes := map[string]int{}
		for _, file := range order {
			sizes[file] = len(found.filesOf(file))
		}
		slices.SortStableFunc(order, func(a, b string) int { return sizes[b] - sizes[a] })
	}
	results, covered := map[string]rendering{}, map[string]bool{}
	for _, file := range order {
		if covered[file] {
			continue
		}
		result, err := r.cachedRender(found.fsys, file)
		if err != nil {
			return Set{}, nil, err
		}
		results[file] = result
		for input := range result.inputs {
			if result.failure == nil && IsKustomization(input) {
				covered[input] = true
			}
		}
	}
	used := map[string]bool{}
	for file, result := range results {
		for input := range result.inputs {
			// In a cycle each is used by another, and the fault must still show.
			hides := result.failure == nil || results[input].failure == nil
			used[input] = used[input] || input != file && hides
		}
	}
	var set Set
	var failures []*renderFailure
	var warnings []policy.Problem
	for _, file := range found.kustomizations {
		if result := results[file]; !used[file] {
			set.Add(result.Set)
			warnings = append(warnings, result.warnings...)
			if result.failure != nil {
				failures = append(failures, result.failure)
			}
		}
	}
	set.Add(found.explain(failures))
	set.Problems = append(set.Problems, oncePerMessage(warnings)...)
	return set, used, nil
}

// resource is one result of a render.
type resource struct {
	kind, namespace, name string
	content               []byte
}

func (r resource) String() string { return r.kind + " " + path.Join(r.namespace, r.name) }

// render leaves out what it safely can. A failure is always that of a full render.
func (r *Reader) render(fsys fs.FS, file string, earlier rendering) (rendering, error) {
	var plan *plan
	if !r.rendersInFull {
		plan = r.plan(fsys, file, earlier.plan)
	}
	if result, ok := plan.reuse(fsys, earlier); ok {
		return result, nil
	}
	result, err := r.renderBy(plan, fsys, file)
	if result.failure != nil && plan != nil {
		return r.renderBy(nil, fsys, file)
	}
	return result, err
}

func (r *Reader) renderBy(plan *plan, fsys fs.FS, file string) (rendering, error) {
	disk := confine(r.ctx, fsys, plan)
	resources, secretHashes, err := r.build(disk, file)
	if failure := r.failureOf(disk); failure != nil {
		return rendering{}, failure
	}
	result := rendering{inputs: disk.inputs, warnings: disk.warnings.in(file), plan: plan}
	if err != nil {
		result.failure = r.diagnose(disk, file, err)
		return result, nil
	}
	if plan != nil {
		result.PassedOver = plan.leftOut
	}
	inputs := slices.Sorted(maps.Keys(disk.inputs))
	sources := sourceFinder{disk: disk, kustomization: file}
	for _, resource := range resources {
		set := r.Decode(file, resource.content)
		for part := range set.Parts() {
			for i := range part.Problems {
				sources.place(&part.Problems[i], resource)
			}
			for _, document := range part.Documents {
				document.Position, document.Inputs, document.ResourceFile = policy.Position{File: file}, inputs, sources.resourceFile(resource)
			}
			if len(part.Documents) > 0 && resource.holdsAny(secretHashes) {
				part.Add(faultIn(file, "%s refers to a generated Secret, whose name cannot be known without the files that secretGenerator reads; "+
					"set disableNameSuffixHash on that generator", resource))
				part.Documents, part.Invalid = nil, 1
			}
		}
		for i := range set.Autoscalers {
			set.Autoscalers[i].Position = policy.Position{File: file}
		}
		result.Add(set)
	}
	result.Unread = result.Unread[:min(len(result.Unread), 1)]
	return result, nil
}

// Build returns all that a kustomization renders. Generated Secrets lack what their
// files hold, unless one of the reader's kinds depends on them.
func (r *Reader) Build(fsys fs.FS, kustomization string) ([]byte, error) {
	disk := confine(r.ctx, fsys, nil)
	resources, _, err := r.build(disk, kustomization)
	if failure := r.failureOf(disk); failure != nil {
		return nil, failure
	} else if err != nil {
		return nil, errors.New(r.diagnose(disk, kustomization, err).String())
	}
	documents := make([][]byte, len(resources))
	for i, resource := range resources {
		documents[i] = resource.content
	}
	return bytes.Join(documents, []byte("---\n")), nil
}

// failureOf returns why a render says nothing about its files, or nil.
func (r *Reader) failureOf(disk *confined) error {
	if r.ctx.Err() != nil {
		return r.stopped()
	}
	return disk.failure
}

// run returns as soon as the context is done, and c must then be left alone. Kustomize cannot be
// interrupted: it goes on until it asks for its next file, and no other render starts before that.
func (c *confined) run(file string) ([]resource, error) {
	select {
	case kustomizing <- struct{}{}:
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	}
	var resources []resource
	ended := make(chan error, 1)
	go func() {
		defer func() { <-kustomizing }()
		var err error
		resources, err = c.kustomize(file)
		ended <- err
	}()
	select {
	case err := <-ended:
		return resources, err
	case <-c.ctx.Done():
		c.warnings.unmute()
		return nil, c.ctx.Err()
	}
}

func (c *confined) kustomize(file string) (resources []resource, err error) {
	defer c.warnings.capture()()
	defer func() {
		// Kustomize panics on some malformed input, which must not end the daemon.
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%v", panicked)
		}
	}()
	// The default options allow no plugin, function or Helm.
	rendered, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(c, path.Join(mountPoint, path.Dir(file)))
	if err != nil {
		return nil, err
	}
	if c.refusal != nil {
		return nil, errors.New(c.refusal.Message)
	}
	for _, item := range rendered.Resources() {
		content, err := item.AsYAML()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", item.CurId(), err)
		}
		resources = append(resources, resource{item.GetKind(), item.GetNamespace(), item.GetName(), content})
	}
	return resources, nil
}
