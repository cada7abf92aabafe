package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Path names a field of a spec by meaning, never by position:
// metrics[Resource/cpu].target.averageUtilization.
type Path []Step

// Step is one part of a Path.
type Step struct {
	Name string
	// Keyed steps are written in brackets: a list item's key, or a map key
	// that is not a plain word.
	Keyed bool
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `]`, `\]`)

func isWordByte(c byte) bool {
	return c == '_' || c == '-' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// wordLen returns the length of the plain word that starts text.
func wordLen(text string) int {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return n
}

// Member returns the path of a member of the object at p.
func (p Path) Member(name string) Path {
	return append(slices.Clip(p), Step{Name: name, Keyed: name == "" || wordLen(name) < len(name)})
}

// Item returns the path of an item of the list at p.
func (p Path) Item(key string) Path { return append(slices.Clip(p), Step{Name: key, Keyed: true}) }

// Last returns the name of the last step, or "" for the empty path.
func (p Path) Last() string {
	if len(p) == 0 {
		return ""
	}
	return p[len(p)-1].Name
}

// Parent returns the path without its last step.
func (p Path) Parent() Path { return p[:max(len(p)-1, 0)] }

// Is reports whether p is the top-level field of that name.
func (p Path) Is(name string) bool { return len(p) == 1 && p[0].Name == name }

// Contains reports whether other is p, or a field below it. The empty path
// contains nothing.
func (p Path) Contains(other Path) bool {
	return len(p) > 0 && len(p) <= len(other) && p.Equal(other[:len(p)])
}

// Equal reports whether two paths name the same field.
func (p Path) Equal(other Path) bool { return slices.Equal(p, other) }

func (p Path) String() string {
	var text strings.Builder
	for i, step := range p {
		switch {
		case step.Keyed:
			text.WriteString("[" + keyEscaper.Replace(step.Name) + "]")
		case i > 0:
			text.WriteString("." + step.Name)
		default:
			text.WriteString(step.Name)
		}
	}
	return text.String()
}

// MarshalText implements encoding.TextMarshaler.
func (p Path) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Path) UnmarshalText(text []byte) error {
	path, rest, err := cutPath(string(text))
	if err != nil || rest != "" {
		return badPath(string(text))
	}
	*p = path
	return nil
}

// ParsePaths reads a list of paths separated by commas or white space.
func ParsePaths(text string) ([]Path, error) {
	const separators = ", \t\r\n"
	var paths []Path
	for {
		text = strings.TrimLeft(text, separators)
		if text == "" {
			return paths, nil
		}
		path, rest, err := cutPath(text)
		if err != nil || rest != "" && !strings.ContainsAny(rest[:1], separators) {
			return nil, badPath(text)
		}
		paths, text = append(paths, path), rest
	}
}

func badPath(text string) error {
	return fmt.Errorf("%q is not a field path; write it as minReplicas or metrics[Resource/cpu].target", text)
}

// cutPath reads the path that starts text.
func cutPath(text string) (path Path, rest string, err error) {
	for rest = text; ; rest = rest[1:] {
		n := wordLen(rest)
		if n == 0 {
			return nil, "", badPath(text)
		}
		path, rest = append(path, Step{Name: rest[:n]}), rest[n:]
		for strings.HasPrefix(rest, "[") {
			key, after, closed := cutKey(rest[1:])
			if !closed {
				return nil, "", badPath(text)
			}
			path, rest = append(path, Step{Name: key, Keyed: true}), after
		}
		if !strings.HasPrefix(rest, ".") {
			return path, rest, nil
		}
	}
}

func cutKey(text string) (key, rest string, closed bool) {
	var unescaped []byte
	for i := 0; i < len(text); i++ {
		if text[i] == ']' {
			return string(unescaped), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unescaped = append(unescaped, text[i])
	}
	return "", "", false
}

// PathOf returns the path through some nested members.
func PathOf(names ...string) (path Path) {
	for _, name := range names {
		path = path.Member(name)
	}
	return path
}

// Overlaps reports whether two paths name the same field, or one is below the other.
func (p Path) Overlaps(other Path) bool { return p.Contains(other) || other.Contains(p) }
