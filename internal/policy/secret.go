package policy

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A spec never holds a secret, but a digest that stands for it. So specs can be
// compared and stored. A weak secret could be guessed from its digest, so whatever
// is shown or recorded has Masked in its place.
const (
	digestPrefix = "\x00secret:"
	// Masked is how any secret is shown.
	Masked = "(secret)"
)

// DigestOf returns what stands for a secret in a spec.
func DigestOf(secret string) string {
	return fmt.Sprintf("%s%x", digestPrefix, sha256.Sum256([]byte(secret)))
}

// IsDigest reports whether a text stands for a secret.
func IsDigest(text string) bool { return strings.HasPrefix(text, digestPrefix) }

// HoldsSecret reports whether a tree has a digest, or a masked one.
func HoldsSecret(tree any) (holds bool) {
	MapTexts(tree, func(text string) string {
		holds = holds || IsDigest(text) || text == Masked
		return text
	})
	return holds
}

// Mask returns the field as it may be shown and recorded.
func (f Field) Mask() Field {
	mask := func(text string) string {
		if IsDigest(text) {
			return Masked
		}
		return text
	}
	return Field{Path: f.Path, From: MapTexts(f.From, mask), To: MapTexts(f.To, mask)}
}

// MaskAll masks each of some fields.
func MaskAll(fields []Field) (masked []Field) {
	for _, field := range fields {
		masked = append(masked, field.Mask())
	}
	return masked
}
