package gcpsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"time"
)

// object is decoded JSON, with numbers as [json.Number]. Unlike a struct, it
// keeps absent, zero and null apart, and keeps a seed's unknown fields.
type object = map[string]any

func decode(data []byte) (object, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var o object
	if err := decoder.Decode(&o); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); o == nil || !errors.Is(err, io.EOF) {
		return nil, errors.New("want exactly one JSON object")
	}
	return o, nil
}

func mustDecode(data []byte) object {
	o, err := decode(data)
	if err != nil {
		panic("gcpsim: " + err.Error())
	}
	return o
}

func encode(o object) json.RawMessage {
	data, err := json.Marshal(o)
	if err != nil {
		panic("gcpsim: " + err.Error())
	}
	return data
}

// member returns the value at a path, or the zero value if there is no T there.
func member[T any](o object, path ...string) T {
	var value any = o
	for _, name := range path {
		parent, _ := value.(object)
		value = parent[name]
	}
	typed, _ := value.(T)
	return typed
}

// integer returns the number at a path, or 0.
func integer(o object, path ...string) int {
	n, _ := member[json.Number](o, path...).Int64()
	return int(n)
}

// elements returns the objects in a list.
func elements(o object, name string) []object {
	var objects []object
	for _, item := range member[[]any](o, name) {
		if element, ok := item.(object); ok {
			objects = append(objects, element)
		}
	}
	return objects
}

func sortedKeys(o object) []string { return slices.Sorted(maps.Keys(o)) }

// setDefault does nothing to a nil object.
func setDefault(o object, name string, value any) {
	if o != nil && o[name] == nil {
		o[name] = value
	}
}

// merge applies a JSON merge patch (RFC 7396). It modifies target, and the
// result shares nothing with patch.
func merge(target, patch any) any {
	switch patch := patch.(type) {
	case object:
		merged, _ := target.(object)
		if merged == nil {
			merged = object{}
		}
		for name, value := range patch {
			if value == nil {
				delete(merged, name)
			} else {
				merged[name] = merge(merged[name], value)
			}
		}
		return merged
	case []any:
		list := make([]any, len(patch))
		for i, item := range patch {
			list[i] = merge(nil, item)
		}
		return list
	default:
		return patch
	}
}

// computeTime is in Pacific time, as Compute Engine's timestamps are.
func computeTime(t time.Time) string {
	return t.In(time.FixedZone("", -7*60*60)).Format("2006-01-02T15:04:05.000-07:00")
}

// setText leaves an empty string out, as Google's replies do.
func setText(o object, name, value string) {
	if value != "" {
		o[name] = value
	}
}
