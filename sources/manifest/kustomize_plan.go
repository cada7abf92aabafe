package manifest

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
)

// Kustomize's work grows with the square of the number of resources, and most are not ours. In its
// built-in steps, one resource bears on another in few ways. A plan follows each of those, and
// leaves out what none reaches. Where a kustomization uses anything else, there is no plan.

// plan says what Kustomize gets of each file of resources.
type plan struct {
	excerpts map[string]excerpt
	// leftOut counts the resources that the result will lack.
	leftOut int
}

// planned is a resource on its way through the layers. A base that is used twice yields two.
type planned struct {
	identity
	// names has every name that it has had, since patches and references go by any of them.
	names []string
	// extent is its document's, in an excerpt.
	extent *extent
}

func (p *planned) need(least extent) { *p.extent = max(*p.extent, least) }

func (p *planned) rename(name string) {
	if name != p.name {
		p.name, p.names = name, append(p.names, name)
	}
}

type planner struct {
	reader            *Reader
	fsys              fs.FS
	earlier, excerpts map[string]excerpt
	// otherUses has the files that are read as anything but resources.
	otherUses []string
	// embedded has the files that go whole into generated ConfigMaps, with the extents of those.
	embedded map[string][]*extent
	// named has what an autoscaler may name as its workload. With namesAny, that could be anything.
	named             map[string]bool
	namesAny, renames bool
}

// plan returns nil where all must be rendered. It reuses the surveys of an earlier plan, if any.
func (r *Reader) plan(fsys fs.FS, kustomization string, earlier *plan) *plan {
	p := &planner{reader: r, fsys: fsys, excerpts: map[string]excerpt{}, embedded: map[string][]*extent{}, named: map[string]bool{}}
	if earlier != nil {
		p.earlier = earlier.excerpts
	}
	resources, sure := p.layer(kustomization, nil, 0)
	if !sure {
		return nil
	}
	needTwins(resources)
	if p.renames {
		p.needWorkloads(resources)
	}
	p.emptyEmbedded()
	for _, file := range p.otherUses {
		for i := range p.excerpts[file].extents {
			p.excerpts[file].extents[i] = entire
		}
		delete(p.excerpts, file)
	}
	result := &plan{excerpts: p.excerpts}
	for _, resource := range resources {
		if *resource.extent == leftOut {
			result.leftOut++
		}
	}
	return result
}

// layer takes a kustomization's steps in Kustomize's order. A component starts with its parent's resources.
func (p *planner) layer(kustomization string, resources []*planned, depth int) (_ []*planned, sure bool) {
	var k types.Kustomization
	content, read := p.readSettings(kustomization)
	if !read || depth > maxReferenceDepth || p.reader.ctx.Err() != nil || k.Unmarshal(content) != nil {
		return nil, false
	}
	k.FixKustomization()
	if !isFollowed(k) {
		return nil, false
	}
	dir := path.Dir(kustomization)
	for _, entry := range k.Resources {
		more, sure := p.resourcesAt(resolve(dir, entry), depth)
		if !sure {
			return nil, false
		}
		resources = append(resources, more...)
	}
	for _, generator := range k.ConfigMapGenerator {
		resources = p.generate(dir, "ConfigMap", generator.GeneratorArgs, resources)
	}
	for _, generator := range k.SecretGenerator {
		resources = p.generate(dir, "Secret", generator.GeneratorArgs, resources)
	}
	for _, component := range k.Components {
		if resources, sure = p.layer(KustomizationIn(p.fsys, resolve(dir, component)), resources, depth+1); !sure {
			return nil, false
		}
	}
	p.renames = p.renames || k.NamePrefix+k.NameSuffix != ""
	for _, resource := range resources {
		resource.namespace = cmp.Or(k.Namespace, resource.namespace)
		if resource.kind == "Namespace" {
			resource.rename(cmp.Or(k.Namespace, resource.name))
		} else {
			resource.rename(k.NamePrefix + resource.name)
			resource.rename(resource.name + k.NameSuffix)
		}
	}
	// Some of these come before the new names. To select by those too only keeps more.
	return resources, p.needSubjects(k, dir, resources)
}

// isFollowed reports whether a kustomization has only fields whose reach a plan knows. Among the
// others are vars, plugins, and the configurations that add references between kinds.
func isFollowed(k types.Kustomization) bool {
	_, makesLocal := k.CommonAnnotations[konfig.IgnoredByKustomizeAnnotation]
	if makesLocal || slices.ContainsFunc(k.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 }) {
		return false
	}
	k.MetaData, k.BuildMetadata, k.SortOptions, k.Resources, k.Components = nil, nil, nil, nil, nil
	k.Namespace, k.NamePrefix, k.NameSuffix = "", "", ""
	k.Labels, k.CommonLabels, k.CommonAnnotations, k.Images, k.Replicas = nil, nil, nil, nil, nil //nolint:staticcheck // users still write the deprecated fields
	k.ConfigMapGenerator, k.SecretGenerator, k.GeneratorOptions = nil, nil, nil
	k.Patches, k.PatchesJson6902, k.PatchesStrategicMerge, k.Replacements = nil, nil, nil, nil //nolint:staticcheck // the same
	return k.CheckEmpty() != nil
}

// resolve returns the path that a kustomization names. That of an absolute one is not valid.
func resolve(dir, written string) string {
	if path.IsAbs(written) {
		return written
	}
	return path.Join(dir, written)
}

// readSettings returns a file that is not one of resources, if Kustomize's parser may be given it.
func (p *planner) readSettings(file string) (content []byte, ok bool) {
	p.otherUses = append(p.otherUses, file)
	content, err := readWithinLimit(p.fsys, file)
	if err != nil || hasInternalAnnotations(content) {
		return nil, false
	}
	if slices.Contains(content, '&') && slices.Contains(content, '*') {
		return content, new(expander{shadowed: true}).parseEach(content, discard) == nil
	}
	return content, true
}

func (p *planner) resourcesAt(name string, depth int) (resources []*planned, sure bool) {
	id := contentID(p.fsys, name)
	if id == "folder" {
		return p.layer(KustomizationIn(p.fsys, name), nil, depth+1)
	}
	file, known := p.excerpts[name]
	if !known {
		file.survey = p.earlier[name].survey
		if file.survey == nil || id == "" || id != file.contentID {
			file.survey = nil
			_ = p.reader.gate.read(p.fsys, name, func(content []byte) { file.survey = p.reader.survey(content) }) // the render reports it
			if file.survey == nil || p.reader.ctx.Err() != nil {
				return nil, false
			}
			file.contentID = id
		}
		file.extents = make([]extent, len(file.documents))
		p.excerpts[name] = file
	}
	for i, document := range file.documents {
		if !document.foreign {
			file.extents[i] = entire
		}
		p.noteNames(document.names)
		for _, resource := range document.resources {
			resources = append(resources, &planned{resource, []string{resource.name}, &file.extents[i]})
		}
	}
	return resources, true
}

func (p *planner) noteNames(names []string) {
	for _, name := range names {
		p.named[name] = true
	}
}

// generate adds a generator's resource. It may merge into one of the same name.
func (p *planner) generate(dir, kind string, generator types.GeneratorArgs, resources []*planned) []*planned {
	needNamed(resources, kind, generator.Name)
	generated := &planned{identity{kind: kind, namespace: generator.Namespace, name: generator.Name}, []string{generator.Name}, new(identityOnly)}
	if kind == "Secret" || generator.Behavior != "" {
		generated.need(entire)
	}
	for _, source := range generator.EnvSources {
		p.otherUses = append(p.otherUses, resolve(dir, source))
	}
	for _, source := range generator.FileSources {
		file := resolve(dir, source[strings.Index(source, "=")+1:]) // a key may precede it
		p.embedded[file] = append(p.embedded[file], generated.extent)
	}
	return append(resources, generated)
}

// emptyEmbedded gives Kustomize no content for the files of ConfigMaps that nothing reads, such
// as dashboards. That changes the hashes in their names, which no autoscaler refers to.
func (p *planner) emptyEmbedded() {
	for file, extents := range p.embedded {
		_, isResource := p.excerpts[file]
		info, err := fs.Stat(p.fsys, file)
		if isResource || err != nil || info.IsDir() || slices.ContainsFunc(extents, func(e *extent) bool { return *e == entire }) {
			p.otherUses = append(p.otherUses, file)
		} else {
			p.excerpts[file] = excerpt{survey: &survey{}}
		}
	}
}

// needTwins keeps the resources that are there twice, for Kustomize to refuse.
func needTwins(resources []*planned) {
	first := map[identity]*planned{}
	for _, resource := range resources {
		key := identity{kind: resource.kind, namespace: cmp.Or(resource.namespace, "default"), name: resource.name}
		if twin := first[key]; twin != nil {
			twin.need(identityOnly)
			resource.need(identityOnly)
		}
		first[key] = resource
	}
}

// scaledKinds are those whose new name Kustomize writes into an HPA's scaleTargetRef. It knows no
// other reference of an autoscaler, unless a configuration adds one.
var scaledKinds = []string{"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"}

// needWorkloads keeps those that an HPA may name. Kustomize tries each kind in turn, whichever the
// HPA gives, so one workload's new name can lead on to another.
func (p *planner) needWorkloads(resources []*planned) {
	for known := -1; known < len(p.named); {
		known = len(p.named)
		for _, resource := range resources {
			if slices.Contains(scaledKinds, resource.kind) && (p.namesAny || slices.ContainsFunc(resource.names, func(name string) bool { return p.named[name] })) {
				resource.need(identityOnly)
				p.named[resource.name] = true
			}
		}
	}
}

// reuse returns an earlier result if Kustomize would be given the same again. One with problems
// does not serve, as their lines may have moved.
func (p *plan) reuse(fsys fs.FS, earlier rendering) (result rendering, ok bool) {
	if p == nil || earlier.plan == nil || !maps.EqualFunc(p.excerpts, earlier.plan.excerpts, excerpt.sameAs) {
		return rendering{}, false
	}
	for part := range earlier.Parts() {
		if len(part.Problems) > 0 {
			return rendering{}, false
		}
	}
	result = earlier
	result.plan, result.inputs = p, make(map[string]string, len(earlier.inputs))
	result.PassedOver += p.leftOut - earlier.plan.leftOut
	for input, id := range earlier.inputs {
		result.inputs[input] = contentID(fsys, input)
		if _, compared := p.excerpts[input]; !compared && (id == "" || id != result.inputs[input]) {
			return rendering{}, false
		}
	}
	return result, true
}
