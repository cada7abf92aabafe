package awssim

import (
	"maps"
	"slices"
	"strings"
)

// tagSet is the tags of a scalable target, an alarm or a node group. It is no
// tree, because CloudTrail leaves the case of its keys alone.
type tagSet map[string]string

var (
	tagKey   = text(1, 128)
	tagValue = text(0, 256)
	tagKeys  = list(tagKey, 0, 200)

	tagMap = shape{decode: func(path string, n *node) (any, *apiError) {
		if n.kind != objectKind {
			return nil, invalid("%s must be a map", path)
		}
		tags := tagSet{}
		for _, key := range slices.Sorted(maps.Keys(n.below)) {
			if _, err := tagKey.decode(path+".key", leaf(textKind, key)); err != nil {
				return nil, err
			}
			value, err := tagValue.decode(path+"."+key, n.below[key])
			if err != nil {
				return nil, err
			}
			tags[key] = value.(string)
		}
		return tags, nil
	}}
)

// edit returns a changed copy. Going over the limit gives the code tooMany.
func (t tagSet) edit(put tagSet, remove []string, tooMany string) (tagSet, *apiError) {
	for _, key := range slices.Concat(slices.Collect(maps.Keys(put)), remove) {
		if strings.HasPrefix(key, "aws:") {
			return nil, invalid("Tag keys starting with 'aws:' are reserved for internal use")
		}
	}
	tags := merge(t, put)
	for _, key := range remove {
		delete(tags, key)
	}
	if len(tags) > maxTags {
		return nil, refuse(tooMany, "A resource may not have more than %d tags", maxTags)
	}
	return tags, nil
}
