package audit

import (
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
