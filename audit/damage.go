package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// checkInterval is the time between the checks of WatchDamage.
const checkInterval = 24 * time.Hour

// errDamaged means that the file is not a whole audit database.
var errDamaged = errors.New("it is damaged, or is not an audit log")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", errDamaged, fmt.Sprintf(format, args...))
}

// catchDamage turns the ways in which bbolt meets a damaged page into an error.
func catchDamage(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%w (%v)", errDamaged, panicked)
		}
	}()
	return use()
}

// checkState checks what lies outside the chain.
func checkState(tx *bolt.Tx) error {
	if _, err := aliveAt(tx); err != nil {
		return damaged("the time of its last heartbeat cannot be read")
	}
	return checkSeal(tx, sealedBuckets[:]...)
}

// checkHead fails unless the head, which says where the next record goes, names
// the last record. Otherwise that one could be written over, or lost from the chain.
func checkHead(tx *bolt.Tx) error {
	head := linkAt(tx, headKey)
	key, value := tx.Bucket(recordsBucket).Cursor().Last()
	if key == nil && head == (link{}) || bytes.Equal(key, seqKey(head.seq)) && bytes.HasPrefix(value, head.hash[:]) {
		return nil
	}
	return damaged("it should end with record %d, and does not", head.seq)
}

// recordLostMeta notes that bbolt may have fallen back to the commit before the last.
// A power cut can cause that too, and the next commit mends the page.
func (s *Store) recordLostMeta() error {
	return s.Update(func(tx *Tx) {
		since, _ := aliveAt(tx.tx) // checkState has read it
		if last, err := newReader(tx.tx, tx.head.seq).read(tx.head.seq); err == nil && last != nil {
			since = policy.Latest(since, last.Time)
		}
		tx.Append(Record{
			Event: Gap, Reason: GapAudit, Since: earliest(since, tx.now), Until: tx.now,
			Message: "one of the file's two headers was damaged, so the records that were saved last may be lost",
		})
	})
}

// withAdvice adds the file's name to an error, and for damage the way to recover.
func withAdvice(operation, path string, err error) error {
	if errors.Is(err, errDamaged) {
		err = fmt.Errorf("%w. It was left as it is; restore a backup, or move it away to start a new log", err)
	}
	return fmt.Errorf("%s %s: %w", operation, path, err)
}

// IsDamage reports whether an error says that the file is damaged.
func IsDamage(err error) bool { return errors.Is(err, errDamaged) }

// Damage returns what has been found wrong with the file since it was opened, or nil.
func (s *Store) Damage() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.damage
}

// noteDamage keeps an error that tells of damage. A flaw in the chain lets commits
// go on, since new records are still safe. Any other damage ends them.
func (s *Store) noteDamage(err error) {
	if _, isFlaw := errors.AsType[*flaw](err); !isFlaw && !IsDamage(err) {
		return
	}
	s.mu.Lock()
	isNews := s.damage == nil || IsDamage(err) && !IsDamage(s.damage)
	if isNews {
		s.damage = err
	}
	s.mu.Unlock()
	if isNews && s.options.Log != nil {
		s.options.Log.Error("the audit log is damaged; keep a copy, then restore a backup or start a new log", "error", err)
	}
}

// WatchDamage verifies the file at once and then daily, until ctx ends. Damage
// returns what it finds.
func (s *Store) WatchDamage(ctx context.Context) {
	for {
		if _, err := s.Verify(ctx, ""); err != nil && !IsDamage(err) && ctx.Err() == nil && s.options.Log != nil {
			s.options.Log.Warn("the audit log could not be verified", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(checkInterval):
		}
	}
}
