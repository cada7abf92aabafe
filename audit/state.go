package audit

import (
	"bytes"
	"encoding/json"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Bucket is a part of the working state. Its values are JSON.
type Bucket string

// The buckets of the working state.
const (
	Resources    Bucket = "resources"
	Declarations Bucket = "declarations"
	Targets      Bucket = "targets"
	Cursors      Bucket = "cursors"
	// Removals is optional: a file gains it when it is first opened for writing.
	Removals Bucket = "removals"
)

// Alive returns when a daemon last said that it was running, or zero.
func (s *Store) Alive() (alive time.Time, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		alive, err = aliveAt(tx)
		return err
	})
	return alive, err
}

func aliveAt(tx *bolt.Tx) (alive time.Time, err error) {
	if text := tx.Bucket(metaBucket).Get(aliveKey); text != nil {
		err = alive.UnmarshalText(text)
	}
	return alive, err
}

// State returns the values of a bucket whose keys start with prefix. A whole
// bucket is held against its checksum.
func (s *Store) State(bucket Bucket, prefix string) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	err := s.view(func(tx *bolt.Tx) error {
		if bucket == Removals && tx.Bucket([]byte(bucket)) == nil {
			return nil
		}
		for key, value := range withPrefix(tx.Bucket([]byte(bucket)), []byte(prefix)) {
			values[string(key)] = bytes.Clone(value)
		}
		if prefix != "" {
			return nil
		}
		return checkSeal(tx, bucket)
	})
	if err != nil {
		s.noteDamage(err)
		return nil, withAdvice("read", s.db.Path(), err)
	}
	return values, nil
}
