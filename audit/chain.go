package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	bolt "go.etcd.io/bbolt"
)

// link is a place in the hash chain. The zero link comes before the first record.
type link struct {
	seq  uint64
	hash [sha256.Size]byte
}

// next returns the link of the record that follows, given as JSON.
func (l link) next(body []byte) link {
	return link{l.seq + 1, sha256.Sum256(append(l.hash[:], body...))}
}

// check returns the stored record and its link, if it is the one that follows l.
func (l link) check(key, value []byte) (Record, link, error) {
	seq := l.seq + 1
	record, err := decode(seq, value)
	switch {
	case len(key) != 8:
		err = flawAt(seq, "data that is not a record was inserted near record %d", seq)
	case seqOf(key) != seq:
		err = flawAt(seq, "record %d was removed; the next one is %d", seq, seqOf(key))
	case err != nil:
		err = flawAt(seq, "record %d was altered, and cannot be read", seq)
	case record.Seq != seq:
		err = flawAt(seq, "record %d is out of order: record %d stands in its place", seq, record.Seq)
	}
	if err != nil {
		return Record{}, link{}, err
	}
	next := l.next(value[sha256.Size:])
	if !bytes.HasPrefix(value, next.hash[:]) {
		return Record{}, link{}, flawAt(seq, "record %d was altered, or else the hash before it was", seq)
	}
	return record.Record, next, nil
}

func (l link) hex() string { return hex.EncodeToString(l.hash[:]) }

func (l link) head() Head { return Head{l.seq, l.hex()} }

func (l link) bytes() []byte { return append(seqKey(l.seq), l.hash[:]...) }

// linkAt reads one of the chain's ends from the meta bucket.
func linkAt(tx *bolt.Tx, key []byte) (l link) {
	if value := tx.Bucket(metaBucket).Get(key); len(value) == 8+sha256.Size {
		l.seq = binary.BigEndian.Uint64(value)
		copy(l.hash[:], value[8:])
	}
	return l
}

// Head is the end of the chain. Its hash covers every record up to it.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

// Head returns the end of the chain.
func (s *Store) Head() (head Head, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		head = linkAt(tx, headKey).head()
		return nil
	})
	return head, err
}
