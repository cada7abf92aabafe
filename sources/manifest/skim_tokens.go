package manifest

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"unicode/utf8"
)

// scanner steps through one document of the usual YAML, or JSON, without building anything. It
// accepts less than the parser does, and never more: at anything else it is lost.
type scanner struct {
	// text is the file up to the document's end. With cutShort, it ends at something unusual instead.
	text           []byte
	cutShort       bool
	pos, lineStart int
	lost           bool
	// isJSON reports whether the whole file is. allowsTabs is set outside any block.
	isJSON     func() bool
	allowsTabs bool
}

// usualPrefix returns the length of a document before any character that the parser refuses or
// takes for a line break, other than LF and CRLF, and before any directive or end marker.
func usualPrefix(text []byte) int {
	for i := 0; i < len(text); {
		char, size := rune(text[i]), 1
		switch {
		case char == '%' || char == '.' && bytes.HasPrefix(text[i:], []byte("...")):
			if i == 0 || text[i-1] == '\n' {
				return i
			}
		case char >= ' ' && char <= '~', char == '\n', char == '\t', bytes.HasPrefix(text[i:], []byte("\r\n")):
		default:
			char, size = utf8.DecodeRune(text[i:])
			if size == 1 || char < 0xA0 || strings.ContainsRune("\u2028\u2029\ufeff\ufffe\uffff", char) {
				return i
			}
		}
		i += size
	}
	return len(text)
}

func (s *scanner) lose() { s.lost, s.pos = true, len(s.text) }

// peek returns a byte ahead, or 0 past the end.
func (s *scanner) peek(ahead int) byte {
	if s.pos+ahead < len(s.text) {
		return s.text[s.pos+ahead]
	}
	return 0
}

func isBreak(char byte) bool { return char == '\n' || char == '\r' || char == 0 }
func isBlank(char byte) bool { return char == ' ' || char == '\t' || isBreak(char) }
func isFlowIndicator(char byte) bool {
	return char == ',' || char == '[' || char == ']' || char == '{' || char == '}'
}

func (s *scanner) atEnd() bool { return s.pos == len(s.text) }
func (s *scanner) column() int { return s.pos - s.lineStart }

// at reports whether an indicator stands here, with a blank after it.
func (s *scanner) at(indicator byte) bool { return s.peek(0) == indicator && isBlank(s.peek(1)) }

func (s *scanner) startsLine() bool {
	return len(bytes.TrimLeft(s.text[s.lineStart:s.pos], " ")) == 0
}

func (s *scanner) skipSpaces() {
	for s.peek(0) == ' ' {
		s.pos++
	}
}

func (s *scanner) nextLine() {
	if length := bytes.IndexByte(s.text[s.pos:], '\n'); length >= 0 {
		s.pos += length + 1
		s.lineStart = s.pos
	} else {
		s.pos = len(s.text)
	}
}

// skip moves past spaces, line breaks and comments.
func (s *scanner) skip() {
	for !s.atEnd() {
		switch char := s.peek(0); {
		case char == ' ', char == '\t' && s.allowsTabs:
			s.pos++
		case isBreak(char), char == '#' && (s.pos == s.lineStart || s.text[s.pos-1] == ' '):
			s.nextLine()
		case char == '\t':
			s.lose()
		default:
			return
		}
	}
	if s.cutShort {
		s.lose()
	}
}

// properties moves past an anchor and a tag, and reports whether there were any.
func (s *scanner) properties() bool {
	start := s.pos
	for _, indicator := range [...]byte{'&', '!'} {
		if s.peek(0) == indicator {
			s.name()
			s.skipSpaces()
		}
	}
	return s.pos > start
}

// name moves past an anchor, an alias or a tag. These are left to the parser to check.
func (s *scanner) name() {
	for !isBlank(s.peek(0)) && !isFlowIndicator(s.peek(0)) {
		s.pos++
	}
	if s.text[s.pos-1] == ':' {
		s.lose()
	}
}

// token is a scalar as it is written. It is nil for one whose text cannot be told.
type token []byte

// meaning returns the text, as Node.Scalar would.
func (t token) meaning() (text []byte, ok bool) {
	switch string(t) {
	case "~", "null", "Null", "NULL":
		return nil, true
	case "":
		return nil, t != nil
	}
	switch {
	case bytes.IndexByte(t, '\n') >= 0:
		return nil, false
	case t[0] == '"' && bytes.IndexByte(t, '\\') >= 0:
		var unescaped string
		err := json.Unmarshal(t, &unescaped)
		return []byte(unescaped), err == nil
	case t[0] == '"' || t[0] == '\'':
		return t[1 : len(t)-1], bytes.IndexByte(t[1:len(t)-1], t[0]) < 0
	}
	return t, true
}

// scalar moves past a quoted scalar, or the first line of a plain one.
func (s *scanner) scalar(inFlow bool) token {
	start := s.pos
	switch first := s.peek(0); {
	case first == '"' || first == '\'':
		s.quoted(first)
	case isBlank(first), strings.IndexByte("?:,[]{}#&*!|>%@`", first) >= 0, first == '-' && (isBlank(s.peek(1)) || isFlowIndicator(s.peek(1))):
		s.lose()
	default:
		s.plainLine(inFlow)
	}
	if s.lost {
		return nil
	}
	return bytes.TrimRight(s.text[start:s.pos], " \t")
}

func (s *scanner) plainLine(inFlow bool) {
	for ; ; s.pos++ {
		switch char := s.peek(0); {
		case isBreak(char), s.at(':'), char == ' ' && s.peek(1) == '#', inFlow && isFlowIndicator(char):
			return
		case char == '\t' && s.peek(1) == '#', inFlow && (char == '?' || char == ':' && isFlowIndicator(s.peek(1))):
			s.lose()
			return
		}
	}
}

// plainRest moves past the further lines of a plain scalar in a block, and reports whether it has any.
func (s *scanner) plainRest(parent int) (found bool) {
	for isBreak(s.peek(0)) && !s.atEnd() {
		s.nextLine()
		s.skipSpaces()
		switch char := s.peek(0); {
		case isBreak(char):
		case char == '#', char == '\t', s.column() <= parent:
			return found
		default:
			s.plainLine(false)
			found = true
		}
	}
	return found
}

func (s *scanner) quoted(quote byte) {
	for s.pos++; !s.atEnd(); {
		switch char := s.peek(0); {
		case char == '\'' && quote == '\'' && s.peek(1) == '\'':
			s.pos += 2
		case char == quote:
			s.pos++
			return
		case char == '\\' && quote == '"':
			s.escape()
		default:
			s.pos++
		}
	}
	s.lose()
}

func (s *scanner) escape() {
	switch char := s.peek(1); {
	case strings.IndexByte("0abtnvfre \"\\N_LP\r\n", char) >= 0, char == '/' && s.isJSON():
		s.pos += 2
	case char == 'x' && s.hex(2) >= 0:
		s.pos += 4
	case char == 'U' && utf8.ValidRune(s.hex(8)):
		s.pos += 10
	case char == 'u' && utf8.ValidRune(s.hex(4)):
		s.pos += 6
	case char == 'u' && s.hex(4)>>10 == 0xD800>>10 && s.peek(6) == '\\' && s.peek(7) == 'u' && s.isJSON():
		s.pos += 12 // a surrogate pair
	default:
		s.lose()
	}
}

// hex returns the number that an escape's digits spell, or -1.
func (s *scanner) hex(digits int) rune {
	if end := s.pos + len(`\x`) + digits; end <= len(s.text) {
		if number, err := strconv.ParseUint(string(s.text[end-digits:end]), 16, 31); err == nil {
			return rune(number)
		}
	}
	return -1
}

// blockScalar moves past a scalar that starts with | or >.
func (s *scanner) blockScalar(parent int) {
	indent, chomps := 0, false
	for s.pos++; !isBlank(s.peek(0)); s.pos++ {
		switch char := s.peek(0); {
		case (char == '+' || char == '-') && !chomps:
			chomps = true
		case char >= '1' && char <= '9' && indent == 0:
			indent = max(parent, 0) + int(char-'0')
		default:
			s.lose()
			return
		}
	}
	s.skipSpaces()
	if !isBreak(s.peek(0)) && s.peek(0) != '#' {
		s.lose()
	}
	// With no indicator, the first line that has text sets the indentation, or a longer blank one above it.
	least := max(parent+1, 1)
	for s.nextLine(); !s.atEnd(); s.nextLine() {
		s.skipSpaces()
		least = max(least, s.column())
		if isBreak(s.peek(0)) {
			continue
		}
		if indent == 0 && s.peek(0) != '\t' {
			indent = least
		}
		if indent == 0 || s.column() < indent {
			return
		}
	}
}

// key moves past a key and its colon, if that is what stands here.
func (s *scanner) key(inFlow bool) (key token, found bool) {
	const longest = 1000 // the parser looks no further than 1,024 for the colon
	before := *s
	key = s.scalar(inFlow)
	s.skipSpaces()
	if s.peek(0) != ':' || !inFlow && !isBlank(s.peek(1)) || s.pos-before.pos > longest || bytes.IndexByte(key, '\n') >= 0 {
		*s = before
		return nil, false
	}
	s.pos++
	return key, true
}
