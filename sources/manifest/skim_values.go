package manifest

import (
	"bytes"
	"slices"
)

// outline is what decodeDocument would ask of a value.
type outline struct {
	// token is a scalar's. That of a mapping or a list is empty.
	token                 token
	isMapping, isSequence bool
	// needed is set if the parser must see some of it. An unclear value is needed whole: it has an
	// alias, an anchor or a tag of its own, or members that only the parser can tell.
	needed, unclear bool

	// These are a mapping's.
	apiVersion, kind     []byte
	has                  [otherKey]bool
	listsItems, telltale bool
	// These are a sequence's: an item has a kind, or an item is unclear.
	hasKinds, mayHaveKinds bool
}

// field is a member that says what a document is.
type field int

const (
	apiVersionKey field = iota
	kindKey
	specKey
	itemsKey
	otherKey
)

var fieldNames = [otherKey][]byte{[]byte("apiVersion"), []byte("kind"), []byte("spec"), []byte("items")}

// role is what a value is to the document that it lies in.
type role int

const (
	asData role = iota
	asDocument
	asSpec
	// asList is a document that is known to be a list, and asItems the sequence of its documents.
	asList
	asItems
)

// block moves to the first token after a value in a block whose entries start at the parent column.
func (s *skimmer) block(parent int, afterKey bool, as role) outline {
	isAbsent := func() bool {
		// The parser takes a block scalar as the value even where it is not indented.
		if (s.peek(0) == '|' || s.peek(0) == '>') && s.column() <= parent {
			s.lose()
		}
		return s.atEnd() || s.startsLine() && s.column() <= parent && (s.column() < parent || !afterKey || !s.at('-'))
	}
	s.skip()
	start, value := s.pos, outline{token: token{}}
	if isAbsent() {
		return value
	}
	decorated := s.properties()
	s.skip()
	if !isAbsent() {
		value = s.blockContent(parent, s.startsLine() || !afterKey && !decorated, as)
	}
	if decorated {
		s.keepWhole(&value, start)
	}
	return value
}

func (s *skimmer) blockContent(parent int, mayNest bool, as role) (value outline) {
	before := s.scanner
	_, isKey := s.key(false)
	s.scanner = before
	switch char := s.peek(0); {
	case mayNest && s.at('-'):
		return s.sequence(false, as)
	case mayNest && isKey:
		return s.mapping(false, as)
	case char == '|' || char == '>':
		s.blockScalar(parent)
	default:
		s.allowsTabs = parent < 0
		value = s.inline(false, as)
		s.allowsTabs = false
		if len(value.token) > 0 && char != '"' && char != '\'' && s.plainRest(parent) {
			value.token = nil
		}
	}
	s.skip()
	if !s.atEnd() && !s.startsLine() {
		s.lose()
	}
	return value
}

// flow moves to the first token after a value within brackets.
func (s *skimmer) flow(as role) outline {
	s.skip()
	start, decorated := s.pos, s.properties()
	value := s.inline(true, as)
	if decorated {
		s.keepWhole(&value, start)
	}
	s.skip()
	return value
}

func (s *skimmer) inline(inFlow bool, as role) outline {
	switch s.peek(0) {
	case '{':
		return s.mapping(true, as)
	case '[':
		return s.sequence(true, as)
	case '*':
		s.name()
		return outline{needed: true, unclear: true}
	}
	return outline{token: s.scalar(inFlow)}
}

// entries calls read at the start of each entry of a collection. read stops at the token after the
// entry's value, and returns what may be cut. closer is the closing bracket, or 0 in a block.
func (s *skimmer) entries(closer byte, isEntry func() bool, read func() (cut, bool)) {
	s.depth++
	defer func() { s.depth-- }()
	if s.depth >= maxDepth {
		s.lose()
		return
	}
	column, more := s.column(), true
	if closer != 0 {
		s.pos++
		s.skip()
		more = s.peek(0) != closer
	}
	for more && !s.lost {
		start := s.pos
		entry, dull := read()
		switch {
		case closer == 0:
			if !s.atEnd() && s.column() > column {
				s.lose()
			}
			more = !s.atEnd() && s.column() == column && isEntry()
		case s.peek(0) == ',':
			s.pos++
			s.skip()
			more = s.peek(0) != closer
		case s.peek(0) == closer:
			more = false
		default:
			s.lose()
		}
		if dull && !s.lost {
			entry.start, entry.end, entry.inBlock = start, s.pos, closer == 0
			s.cutOut(entry)
		}
	}
	if closer != 0 && !s.lost {
		s.pos++
	}
}

func closerIf(inFlow bool, closer byte) byte {
	if inFlow {
		return closer
	}
	return 0
}

func (s *skimmer) sequence(inFlow bool, as role) outline {
	list, column, itemRole := outline{token: token{}, isSequence: true}, s.column(), asData
	if as == asItems || as == asList {
		itemRole = asDocument
	}
	s.entries(closerIf(inFlow, ']'), func() bool { return s.at('-') }, func() (cut, bool) {
		var item outline
		start := s.pos
		if inFlow {
			item = s.flow(itemRole)
		} else {
			s.pos++
			item = s.block(column, false, itemRole)
		}
		// A bare array is a list of documents only while one of them shows its kind.
		showsKind := as == asList && !list.hasKinds && len(item.kind) > 0
		list.hasKinds = list.hasKinds || len(item.kind) > 0 && !item.unclear
		list.needed, list.mayHaveKinds = list.needed || item.needed, list.mayHaveKinds || item.unclear
		if itemRole == asData {
			return cut{}, !item.needed
		}
		list.needed, item.needed, item.unclear = true, item.needed || showsKind, item.unclear || item.isSequence
		return s.judge(item, start)
	})
	return list
}

func (s *skimmer) mapping(inFlow bool, as role) outline {
	mapping, start, column := outline{token: token{}, isMapping: true}, s.pos, s.column()
	s.entries(closerIf(inFlow, '}'), func() bool { return true }, func() (cut, bool) {
		key, found := s.key(inFlow)
		if !found {
			s.lose()
			return cut{}, false
		}
		// Node.Child takes a member in any letter case.
		name, isClear := key.meaning()
		isName := func(known []byte) bool { return bytes.EqualFold(known, name) }
		member := otherKey
		if i := slices.IndexFunc(fieldNames[:], isName); i >= 0 {
			member = field(i)
		}
		mapping.unclear = mapping.unclear || !isClear || string(name) == "<<"
		mapping.telltale = mapping.telltale || as == asSpec && slices.ContainsFunc(s.telltales, isName)
		var value outline
		if inFlow {
			value = s.flow(as.of(member))
		} else {
			value = s.block(column, true, as.of(member))
		}
		mapping.add(member, value, as)
		return cut{}, !value.needed && as != asList && (as != asDocument || member > kindKey)
	})
	if mapping.unclear || as != asDocument && mapping.has[specKey] && s.reader.formatOf(string(mapping.kind)) != nil {
		s.keepWhole(&mapping, start)
	}
	return mapping
}

// of returns the role of a member.
func (r role) of(member field) role {
	switch {
	case r == asDocument && member == specKey:
		return asSpec
	case r == asList && member == itemsKey:
		return asItems
	}
	return asData
}

// add takes in the value of a mapping's member.
func (o *outline) add(member field, value outline, as role) {
	o.needed = o.needed || value.needed
	if member == otherKey {
		return
	}
	isClear := !o.has[member]
	o.has[member] = true
	switch member {
	case specKey:
		o.telltale = o.telltale || as == asDocument && (value.telltale || value.unclear)
	case itemsKey:
		o.listsItems = value.isSequence && !value.unclear
	default:
		text, ok := value.token.meaning()
		isClear = isClear && ok && !value.unclear
		if member == kindKey {
			o.kind = text
		} else {
			o.apiVersion = text
		}
	}
	o.unclear = o.unclear || !isClear
}
