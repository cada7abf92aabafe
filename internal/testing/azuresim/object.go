package azuresim

import (
	"bytes"
	"encoding/json"
	"errors"
)

// object is a JSON object whose numbers are [json.Number], so that they keep
// their spelling. The functions that read one give the zero value for a member
// that is absent, null or of another type.
type object = map[string]any

func decode(raw []byte) (object, error) {
	if !json.Valid(raw) {
		return nil, errors.New("not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	var o object
	if err := decoder.Decode(&o); err != nil || o == nil {
		return nil, errors.New("not a JSON object")
	}
	return o, nil
}

func mustDecode(raw []byte) object {
	o, err := decode(raw)
	if err != nil {
		panic("azuresim: " + err.Error())
	}
	return o
}

func encode(o object) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(o); err != nil {
		panic("azuresim: " + err.Error())
	}
	return bytes.TrimSpace(b.Bytes())
}

func child(o object, name string) object {
	v, _ := o[name].(object)
	return v
}

func text(o object, name string) string {
	v, _ := o[name].(string)
	return v
}

// children returns the objects in a list.
func children(o object, name string) []object {
	items, _ := o[name].([]any)
	var found []object
	for _, item := range items {
		if v, ok := item.(object); ok {
			found = append(found, v)
		}
	}
	return found
}

// fill sets the members that are absent or null.
func fill(o, defaults object) {
	for name, value := range defaults {
		if o[name] == nil {
			o[name] = value
		}
	}
}

// rewrite changes a member if it is a string.
func rewrite(o object, name string, change func(string) string) {
	if v, ok := o[name].(string); ok {
		o[name] = change(v)
	}
}
