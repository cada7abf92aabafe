package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// platformSettings is one platform's part of a target. A field of Target that has
// these methods is a platform, and its JSON key is the platform's name.
type platformSettings interface {
	// complete fills in defaults and reports faults. Relative paths start at dir.
	complete(c policy.Checker, dir string)
	defaultWriteRate() float64
	// implicitPlace says, for a message, where a target with no settings leads.
	implicitPlace() string
}

var platformFields = slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[Target]()), func(field reflect.StructField) bool {
	return !field.Type.Implements(reflect.TypeFor[platformSettings]())
})

// Platforms returns the name of every platform that a target can have.
func Platforms() (names []string) {
	for _, field := range platformFields {
		names = append(names, field.Tag.Get("json"))
	}
	return names
}

// Platform returns the name of the target's platform.
func (t *Target) Platform() string {
	name, _ := t.platform()
	return name
}

// platform returns "" and nil unless the target has exactly one.
func (t *Target) platform() (name string, settings platformSettings) {
	for _, field := range platformFields {
		value := reflect.ValueOf(t).Elem().FieldByIndex(field.Index)
		if value.IsNil() {
			continue
		}
		if settings != nil {
			return "", nil
		}
		name, settings = field.Tag.Get("json"), value.Interface().(platformSettings)
	}
	return name, settings
}

// implicitTargets returns a target for each platform, named after it, and where they lead.
func implicitTargets() (targets []Target, places []string) {
	for _, field := range platformFields {
		t, settings := Target{Name: field.Tag.Get("json"), Implicit: true}, reflect.New(field.Type.Elem())
		reflect.ValueOf(&t).Elem().FieldByIndex(field.Index).Set(settings)
		targets = append(targets, t)
		places = append(places, settings.Interface().(platformSettings).implicitPlace())
	}
	return targets, places
}

// enumerate joins two or more words as "a, b and c".
func enumerate(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " and " + words[last]
}
