package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// deferDelay is how long a deferred change waits for a commit to ride with.
	deferDelay = 100 * time.Millisecond
	// deferBatch is how many deferred changes end that wait, as a commit holds them all in memory.
	deferBatch = 500
	// maxDeferred bounds the changes that are kept while commits fail.
	maxDeferred = 100_000
	// Heartbeat is how often a running daemon calls Beat.
	Heartbeat = 30 * time.Second
)

// pending is a change that waits for a commit. done is nil if it is deferred.
type pending struct {
	change func(*Tx)
	done   chan error
	// fault is set if the change itself failed, as it would every time.
	fault error
}

// Update returns once the change is on disk. On error, none of it is, and a write
// that it announced must not be sent. Concurrent changes share one commit, so
// change may run on another goroutine, and again if another of them fails.
func (s *Store) Update(change func(*Tx)) error {
	waiting := &pending{change: change, done: make(chan error, 1)}
	s.mu.Lock()
	s.queue = append(s.queue, waiting)
	s.mu.Unlock()
	select {
	case err := <-waiting.done:
		return err
	case s.committing <- struct{}{}:
		defer func() { <-s.committing }()
		if len(waiting.done) == 0 {
			_ = s.commit() // each change is told its own result
		}
		return <-waiting.done
	}
}

// Defer makes a change soon, in order with all others, without waiting for it. It
// runs again if its commit fails, unless it cannot be encoded.
func (s *Store) Defer(change func(*Tx)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, &pending{change: change})
	s.flushSoon()
	if len(s.queue) == deferBatch {
		s.flusher.Reset(0)
	}
}

// flushSoon has the queue committed within deferDelay. The caller holds mu.
func (s *Store) flushSoon() {
	if s.flusher == nil {
		s.flusher = time.AfterFunc(deferDelay, func() { _ = s.flush() }) // Err reports a failure
	}
}

func (s *Store) flush() error {
	s.committing <- struct{}{}
	defer func() { <-s.committing }()
	return s.commit()
}

// Err returns why the log cannot be written, or nil if the last commit worked.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil && IsDamage(s.damage) {
		return fmt.Errorf("the audit log cannot be written: %w", s.damage)
	}
	return s.failure
}

// commit writes all that is queued. The caller holds the token.
func (s *Store) commit() error {
	s.mu.Lock()
	s.noticeStall()
	batch, failure, failedAt, damage := s.queue, s.failure, s.failedAt, s.damage
	s.queue = nil
	if s.flusher != nil {
		s.flusher.Stop()
		s.flusher = nil
	}
	s.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}

	now := s.now()
	for {
		tx := &Tx{now: now}
		err := catchDamage(func() error {
			if IsDamage(damage) {
				return damage
			}
			return s.db.Update(func(boltTx *bolt.Tx) error {
				tx.begin(boltTx)
				if failure != nil {
					if err := s.checkRoom(); err != nil {
						return err
					}
					tx.Append(Record{Event: Gap, Reason: GapAudit, Since: failedAt, Until: now, Message: failure.Error()})
				}
				return tx.apply(batch)
			})
		})
		if errors.Is(err, errFaultyChange) {
			batch = slices.DeleteFunc(batch, s.refuseFaulty)
			continue
		}
		if err != nil {
			err = fmt.Errorf("the audit log cannot be written: %w", err)
		}
		s.finish(batch, tx, err)
		return err
	}
}

// refuseFaulty fails a change that has a fault of its own, and reports whether it has.
func (s *Store) refuseFaulty(p *pending) bool {
	switch {
	case p.fault == nil:
		return false
	case p.done != nil:
		p.done <- fmt.Errorf("it cannot be recorded in the audit log: %w", p.fault)
	case s.options.Log != nil:
		s.options.Log.Error("a change could not be recorded in the audit log", "error", p.fault)
	}
	return true
}

// checkRoom fails unless the file can grow. On a full disk, small commits still fit
// in its free pages; taken for a recovery, they would let writes go whose outcomes
// may not fit. The caller has the write transaction.
func (s *Store) checkRoom() error {
	file, err := os.OpenFile(s.db.Path(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = file.Write(make([]byte, s.db.AllocSize))
		err = errors.Join(err, file.Truncate(size))
	}
	return errors.Join(err, file.Close())
}

// finish tells everyone who waits how a commit went.
func (s *Store) finish(batch []*pending, tx *Tx, err error) {
	s.mu.Lock()
	began := err != nil && s.failure == nil
	s.failure = err
	if began {
		s.failedAt = tx.now
	}
	if err != nil {
		deferred := slices.DeleteFunc(slices.Clone(batch), func(p *pending) bool { return p.done != nil })
		s.queue = append(deferred[max(len(deferred)-maxDeferred, 0):], s.queue...)
	} else if len(tx.records) > 0 {
		close(s.appended)
		s.appended = make(chan struct{})
	}
	s.mu.Unlock()

	for _, waiting := range batch {
		if waiting.done != nil {
			waiting.done <- err
		}
	}
	switch log := s.options.Log; {
	case log == nil:
	case began:
		log.Error("writes to platforms stop until the audit log can be written", "error", err)
	case err == nil:
		for _, record := range tx.records {
			log.LogAttrs(context.Background(), record.level(), string(record.Event), slog.Any("audit", logged(record)))
		}
	}
}

// logged is a record that both of slog's handlers write as JSON.
type logged Record

func (l logged) MarshalJSON() ([]byte, error) { return json.Marshal(Record(l)) }
func (l logged) MarshalText() ([]byte, error) { return l.MarshalJSON() }
