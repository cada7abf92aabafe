package policy

import (
	"strconv"
	"strings"
	"unicode"
)

// Plain returns other people's text as one line that a terminal will only show:
// control and direction characters are spelt out.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return plain.String()
}

// Markdown returns other people's text so that Markdown shows it as it is, in a
// paragraph or a table cell, with no link, mention or markup.
func Markdown(text string) string {
	var escaped strings.Builder
	var previous rune
	for _, r := range Plain(text) {
		// Escapes do not stop code hosts from linking @name, #1, www. and ://.
		// A zero-width space does.
		if previous == '@' || previous == '#' || previous == ':' && r == '/' || r == '.' && unicode.ToLower(previous) == 'w' {
			escaped.WriteString("&#8203;")
		}
		if strings.ContainsRune("\\`*_[]<>|~&!#$", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
		previous = r
	}
	return escaped.String()
}

// ShellWord returns text as one word of a shell command, in quotes where it needs them.
func ShellWord(text string) string {
	if text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./%") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
