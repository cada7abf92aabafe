package azuresim

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	tagsSuffix = "/providers/Microsoft.Resources/tags/default"
	// typeTag is a serializer's note that older replies carry among the tags.
	typeTag = "$type"

	maxTags     = 50
	maxTagName  = 512
	maxTagValue = 256
)

var tagsSchema = record(members{
	"operation":  oneOf("Merge", "Delete", "Replace"),
	"properties": record(members{"tags": stringMap}, nil),
}, nil)

func checkTags(tags object) *apiError {
	if len(tags) > maxTags {
		return armError(http.StatusBadRequest, "TooManyTags", "A resource can have at most %d tags.", maxTags)
	}
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		switch {
		case name == "" || name == typeTag || strings.ContainsAny(name, `<>%&\?/`):
			return armError(http.StatusBadRequest, "InvalidTagNameCharacters",
				"The tag name '%s' is empty or reserved, or has one of the characters '%s'.", name, `<>%&\?/`)
		case utf8.RuneCountInString(name) > maxTagName:
			return armError(http.StatusBadRequest, "InvalidTagNameLength", "The tag name '%s' is over %d characters.", name, maxTagName)
		case utf8.RuneCountInString(text(tags, name)) > maxTagValue:
			return armError(http.StatusBadRequest, "InvalidTagValueLength", "The value of tag '%s' is over %d characters.", name, maxTagValue)
		case seen[strings.ToLower(name)]:
			return armError(http.StatusBadRequest, "DuplicateTagName", "The tag '%s' is given twice. Names do not differ by case.", name)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

// patchTags serves the generic tags call. Delete removes a tag whose value is
// given as it is stored, or as empty.
func (c *call) patchTags() (reply, *apiError) {
	if c.server.unverified.RefusesTagsCall {
		return reply{}, c.methodNotAllowed()
	}
	body, err := c.readBody(tagsSchema, nil)
	if err != nil {
		return reply{}, err
	}
	doc := c.replaced()
	if doc == nil {
		return reply{}, c.notFound()
	}
	operation, given := text(body, "operation"), child(child(body, "properties"), "tags")
	if err := checkTags(given); err != nil {
		return reply{}, err
	}
	tags := object{}
	if operation != "Replace" {
		maps.Copy(tags, child(doc, "tags"))
		delete(tags, typeTag)
	}
	for name, value := range given {
		name = storedSpelling(tags, name)
		if operation != "Delete" {
			tags[name] = value
		} else if value == "" || value == tags[name] {
			delete(tags, name)
		}
	}
	if err := checkTags(tags); err != nil {
		return reply{}, err
	}
	doc["tags"] = tags
	c.store(doc)
	return success(object{
		"id": text(doc, "id") + tagsSuffix, "name": "default", "type": "Microsoft.Resources/tags",
		"properties": object{"tags": tags},
	}), nil
}

func storedSpelling(tags object, name string) string {
	for stored := range tags {
		if strings.EqualFold(stored, name) {
			return stored
		}
	}
	return name
}
