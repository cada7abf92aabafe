package audit

import (
	"errors"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
)

// Store is an open audit database. It is safe for concurrent use.
type Store struct {
	db      *bolt.DB
	options Options
	// committing holds a token while a commit is under way.
	committing chan struct{}

	mu    sync.Mutex
	queue []*pending
	// failure is the latest commit's error, and failedAt the first of its run.
	failure  error
	failedAt time.Time
	flusher  *time.Timer
	// appended is closed, and replaced, when the log grows.
	appended chan struct{}
	// awake is when the process was last seen to run, or zero if that is not watched.
	awake  time.Time
	damage error
}

// view runs a read transaction, which must be short: while one is open, no page is reused.
func (s *Store) view(read func(*bolt.Tx) error) error {
	return catchDamage(func() error {
		return s.db.View(func(tx *bolt.Tx) error {
			defer unpin(tx)
			return read(tx)
		})
	})
}

// Close commits what was deferred, and releases the file.
func (s *Store) Close() error {
	var err error
	if !s.options.ReadOnly {
		err = s.flush()
	}
	return errors.Join(err, s.db.Close())
}

func (s *Store) now() time.Time { return s.options.Now().UTC().Truncate(time.Millisecond) }
