package kube

import (
	"slices"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// loggedPatch is what a patch's body shows. An event does not say which type of patch it was.
type loggedPatch struct {
	resource *apiResource
	// places are those in the object that it sets or removes whole. A container is given by its
	// name, or by "" if the patch has only its position.
	places [][]string
	// values is a part of an object, with what it sets there. It is not all if isVague is set.
	values  policy.Spec
	isVague bool
}

func readPatch(r *apiResource, body any) *loggedPatch {
	p := &loggedPatch{resource: r, values: policy.Spec{}}
	if operations, isJSONPatch := body.([]any); isJSONPatch {
		for _, operation := range operations {
			p.addOperation(operation)
		}
		return p
	}
	p.values = policy.Dig[policy.Spec](body)
	if p.values == nil || p.values["kind"] != nil {
		// A server-side apply also removes what its manager set before, and now leaves out.
		p.places, p.isVague = [][]string{{}}, true
	} else {
		p.addMerge(nil, p.values)
	}
	return p
}

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

func (p *loggedPatch) addOperation(operation any) {
	pointers := []string{policy.Dig[string](operation, "path")}
	op := policy.Op(policy.Dig[string](operation, "op"))
	switch op {
	case test:
		return
	case "move":
		pointers = append(pointers, policy.Dig[string](operation, "from"))
	}
	for _, pointer := range pointers {
		at := strings.Split(pointer, "/")[1:]
		for i, step := range at {
			at[i] = pointerUnescaper.Replace(step)
		}
		position := slices.IndexFunc(at, func(step string) bool {
			_, err := strconv.Atoi(step)
			return err == nil || step == "-"
		})
		isPlain := position < 0 && len(at) > 0 && op != "move" && op != "copy"
		if position >= 0 && p.isContainerList(at[:position]) {
			at[position] = ""
		} else if position >= 0 {
			at = at[:position]
		}
		p.places = append(p.places, at)
		if isPlain {
			setBelow(p.values, at, policy.Dig[any](operation, "value"))
		} else if _, isOurs := p.pathOf(at); isOurs || len(at) < 2 || slices.Equal(at[:2], annotationsPlace) {
			p.isVague = true
		}
	}
}

func setBelow(tree policy.Spec, at []string, value any) {
	for _, name := range at[:len(at)-1] {
		if policy.Dig[policy.Spec](tree, name) == nil {
			tree[name] = policy.Spec{}
		}
		tree = tree[name].(policy.Spec)
	}
	tree[at[len(at)-1]] = value
}

// addMerge takes in a part of a merge patch, which may be strategic.
func (p *loggedPatch) addMerge(at []string, tree any) {
	members, isObject := tree.(policy.Spec)
	containers, isList := tree.([]any)
	switch {
	case isObject && members["$patch"] == nil && members["$retainKeys"] == nil:
		for name, member := range members {
			if !strings.HasPrefix(name, "$") {
				p.addMerge(append(slices.Clip(at), name), member)
			}
		}
	case isList && p.isContainerList(at) && p.resource.trimCustom == nil: // a custom resource's lists are replaced whole
		for _, container := range containers {
			p.addMerge(append(slices.Clip(at), containerName(container)), container)
		}
	default:
		p.places = append(p.places, at)
	}
}

var (
	annotationsPlace = []string{"metadata", "annotations"}
	podPlace         = []string{"spec", "template", "spec"}
)

func (p *loggedPatch) isContainerList(at []string) bool {
	return p.resource.kind.Restarts && len(at) == len(podPlace)+1 && slices.Equal(at[:len(podPlace)], podPlace) &&
		(at[len(podPlace)] == "containers" || at[len(podPlace)] == "initContainers")
}

// isWithin reports whether a place is another, or below it.
func isWithin(at, outer []string) bool {
	return len(at) >= len(outer) && slices.Equal(at[:len(outer)], outer)
}

// pathOf returns the field of a Spec that a place has a bearing on. An empty one stands for all.
func (p *loggedPatch) pathOf(at []string) (path policy.Path, isOurs bool) {
	isHPA := p.resource == hpas
	switch {
	case isWithin([]string{"spec"}, at):
		return nil, true
	case isHPA && isWithin(annotationsPlace, at):
		return policy.PathOf(annotationsField), true
	case isHPA && isWithin(at, annotationsPlace) && isMetricConfig(at[2]):
		return policy.PathOf(annotationsField).Member(at[2]), true
	// These three are how autoscaling/v1 has them.
	case isHPA && isWithin(at, annotationsPlace) && at[2] == behaviorAnnotation:
		return policy.PathOf("behavior"), true
	case isHPA && (isWithin(at, annotationsPlace) && at[2] == metricsAnnotation || isWithin(at, []string{"spec", "targetCPUUtilizationPercentage"})):
		return policy.PathOf("metrics"), true
	case at[0] != "spec":
		return nil, false
	case p.resource.kind.Restarts:
		return p.containerPathOf(at)
	}
	return policy.PathOf(at[1:]...), true
}

func (p *loggedPatch) containerPathOf(at []string) (path policy.Path, isOurs bool) {
	path, list := policy.PathOf("containers"), len(podPlace)+1
	if isWithin(podPlace, at) || p.isContainerList(at) {
		return path, true
	} else if len(at) < list || !p.isContainerList(at[:list]) {
		return nil, false
	}
	name, below := at[list], at[list+1:]
	if len(below) > 0 && below[0] != "resources" {
		return nil, false
	} else if name == "" {
		return path, true
	}
	return slices.Concat(path.Item(name), policy.PathOf(below[min(1, len(below)):]...)), true
}

// touched is as in policy.Call.
func (p *loggedPatch) touched() []policy.Path {
	paths := []policy.Path{}
	for _, at := range p.places {
		if path, isOurs := p.pathOf(at); isOurs && len(path) == 0 {
			return nil
		} else if isOurs {
			paths = append(paths, path)
		}
	}
	return paths
}

// knownValues returns nil unless it has all that the patch sets in a Spec.
func (p *loggedPatch) knownValues() policy.Spec {
	if p.isVague {
		return nil
	}
	return p.values
}

// mark is as in policy.Call.
func (p *loggedPatch) mark() *policy.Mark {
	mark := policy.MarkAmong(policy.Dig[policy.Spec](p.values, annotationsPlace...))
	switch replacesAll := slices.ContainsFunc(p.places, func(at []string) bool { return isWithin(annotationsPlace, at) }); {
	case !replacesAll:
		return mark
	case mark == nil && p.isVague:
		return &policy.Mark{}
	}
	return restatedMark(p.values)
}
