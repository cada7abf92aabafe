package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// skimSize is how many headers one read transaction covers.
const skimSize = 32 * pageSize

// header is the keys with which a stored record begins. Reading them is far quicker than
// decoding it. Its slices last only as long as the transaction.
type header struct {
	seq   uint64
	time  time.Time
	event Event
	id    []byte
	of    uint64
	// body is the record's JSON.
	body []byte
}

// skim gives each the header of every record of a part, but for late facts.
func (p part) skim(ctx context.Context, each func(*header)) error {
	task := policy.StartTask(ctx, "skimming records", p.span().len())
	defer task.End()
	var h header
	for from := p.first; from <= p.last; from += skimSize {
		end := seqKey(min(from+skimSize, p.last+1))
		err := p.Store.view(func(tx *bolt.Tx) error {
			defer readAhead(tx)()
			cursor := tx.Bucket(recordsBucket).Cursor()
			for key, value := cursor.Seek(seqKey(from)); key != nil && bytes.Compare(key, end) < 0; key, value = cursor.Next() {
				if len(key) != len(end) {
					continue
				}
				if err := h.read(seqOf(key), value); err != nil {
					return err
				}
				if !h.event.isLate() {
					each(&h)
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
		task.Add(skimSize)
	}
	return nil
}

// read takes a stored value. One that parse does not understand is decoded whole.
func (h *header) read(seq uint64, value []byte) error {
	*h = header{seq: seq, body: value[min(sha256.Size, len(value)):]}
	if h.parse() {
		return nil
	}
	record, err := decode(seq, value)
	if err != nil {
		return err
	}
	h.time, h.event, h.id, h.of = record.Time, record.Event, []byte(record.ID), record.Of
	return nil
}

// parse reads the body as encoding/json writes a Record, which is in the order of its
// fields. Of a late fact it reads only the event.
func (h *header) parse() bool {
	_, rest, hasSeq := cutDigits(h.body, `{"seq":`)
	at, rest, hasTime := cutString(rest, `,"time":"`)
	event, rest, _ := cutString(rest, `,"event":"`)
	h.event = eventNamed(event)
	switch {
	case !hasSeq || !hasTime || h.event == "":
		return false
	case h.event.isLate():
		return true
	}
	h.id, rest, _ = cutString(rest, `,"id":"`)
	of, rest, hasOf := cutDigits(rest, `,"of":`)
	var err error
	if hasOf {
		h.of, err = strconv.ParseUint(string(of), 10, 64)
	}
	isLeftOver := hasPrefix(rest, `,"id":`) || hasPrefix(rest, `,"of":`)
	isAtKey := hasPrefix(rest, `,"`) || hasPrefix(rest, `}`)
	return err == nil && isAtKey && !isLeftOver && h.time.UnmarshalText(at) == nil
}

var storedEvents = append([]Event{LateOutcome, LateActor}, Events...)

// eventNamed returns "" for a name that this release does not know.
func eventNamed(name []byte) Event {
	for _, event := range storedEvents {
		if string(name) == string(event) {
			return event
		}
	}
	return ""
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// cutString cuts key, and the rest of a string with no escapes, off the start of text.
// If they are not there, it leaves text whole.
func cutString(text []byte, key string) (value, rest []byte, found bool) {
	if !hasPrefix(text, key) {
		return nil, text, false
	}
	rest = text[len(key):]
	end := bytes.IndexByte(rest, '"')
	if end < 0 || bytes.IndexByte(rest[:end], '\\') >= 0 {
		return nil, text, false
	}
	return rest[:end], rest[end+1:], true
}

// cutDigits is cutString for a whole number.
func cutDigits(text []byte, key string) (digits, rest []byte, found bool) {
	if !hasPrefix(text, key) {
		return nil, text, false
	}
	end := len(key)
	for end < len(text) && '0' <= text[end] && text[end] <= '9' {
		end++
	}
	return text[len(key):end], text[end:], true
}
