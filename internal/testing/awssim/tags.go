package awssim

import (
	"maps"
	"slices"
	"strings"
)

const (
	maxTags         = 50
	tagResourceType = "auto-scaling-group"
)

var (
	tagFields = fields{
		"Key":               required(text(1, 128)),
		"Value":             text(0, 256),
		"PropagateAtLaunch": boolean,
		"ResourceId":        shortText,
		"ResourceType":      oneOf(tagResourceType),
	}
	tagsInput = fields{"Tags": required(list(structure(merge(tagFields, fields{
		"ResourceId":   groupField,
		"ResourceType": required(tagFields["ResourceType"]),
	})), 1, 1000))}

	tagFilter = structure(fields{
		"Name": required(scalar("tag-key, tag-value or tag:KEY", func(s string) (any, bool) {
			return s, s == "tag-key" || s == "tag-value" || strings.HasPrefix(s, "tag:")
		})),
		"Values": list(text(0, 256), 0, 100),
	})
)

func putTags(c *call, in tree) (tree, *apiError) {
	for _, tag := range in.children("Tags") {
		g, err := c.edit(tag.text("ResourceId"))
		if err != nil {
			return nil, err
		}
		if err := g.putTag(tag); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func deleteTags(c *call, in tree) (tree, *apiError) {
	for _, tag := range in.children("Tags") {
		g, err := c.edit(tag.text("ResourceId"))
		if err != nil {
			return nil, err
		}
		delete(g.tags, tag.text("Key"))
	}
	return nil, nil
}

// putTag is setTag under the rules that bind API callers.
func (g *group) putTag(tag tree) *apiError {
	if strings.HasPrefix(tag.text("Key"), "aws:") {
		return invalid("Tag keys starting with 'aws:' are reserved for internal use")
	}
	g.setTag(tag)
	if len(g.tags) > maxTags {
		return refuse("LimitExceeded", "A group may not have more than %d tags", maxTags)
	}
	return nil
}

func (g *group) setTag(tag tree) {
	g.tags[tag.text("Key")] = tree{
		"Key":               tag.text("Key"),
		"Value":             tag.text("Value"),
		"PropagateAtLaunch": get[bool](tag, "PropagateAtLaunch"),
		"ResourceId":        g.name,
		"ResourceType":      tagResourceType,
	}
}

func (g *group) describeTags() []any {
	tags := []any{}
	for _, key := range slices.Sorted(maps.Keys(g.tags)) {
		tags = append(tags, g.tags[key])
	}
	return tags
}

// matchesTags reports whether every filter is met by some tag.
func (g *group) matchesTags(filters []tree) bool {
	for _, filter := range filters {
		name, values := filter.text("Name"), filter.texts("Values")
		met := false
		for key, tag := range g.tags {
			switch name {
			case "tag-key":
				met = met || selects(values, key)
			case "tag-value", "tag:" + key:
				met = met || selects(values, tag.text("Value"))
			}
		}
		if !met {
			return false
		}
	}
	return true
}
