package poll

import (
	"fmt"
	"os"
	"strings"
	"unicode"
)

// ReadToken returns the bearer token in a file. It is read for each request, so that a new
// one is used at once. No error repeats the content.
func ReadToken(file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("read token_file: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\uFEFF"))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r > unicode.MaxASCII || r <= ' ' || r == '"' }) {
		return "", fmt.Errorf("token_file %s must hold one access token, in ASCII and with nothing around it", file)
	}
	return token, nil
}
