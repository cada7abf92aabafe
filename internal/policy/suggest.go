package policy

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known word that word is probably a misspelling of, or "".
func Nearest(word string, known []string) string {
	nearest, best := "", min(len(word)/3, 3)+2
	for _, candidate := range known {
		if len(word) > len(candidate)+best {
			continue
		}
		typed, meant := strings.ToLower(word), strings.ToLower(candidate)
		d := levenshtein.ComputeDistance(typed, meant)
		// Two slips turn a short word into any other, unless they only swap its letters.
		if d < best && (2*d < max(len(typed), len(meant)) || sameLetters(typed, meant)) {
			nearest, best = candidate, d
		}
	}
	return nearest
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}

// Resembles reports whether word is within two slips of known. It suits names
// that others may rightly choose, where Nearest would be too eager.
func Resembles(word, known string) bool {
	const slips = 2
	return len(word) <= len(known)+slips && levenshtein.ComputeDistance(strings.ToLower(word), known) <= slips
}

// Suggest ends a message about an unknown word with its likely mend.
func Suggest(word string, known []string) string {
	if nearest := Nearest(word, known); nearest != "" {
		return "; did you mean " + nearest + "?"
	}
	return "; use one of " + strings.Join(known, ", ")
}
