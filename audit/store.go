package audit

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// format is the version of the file's layout, which docs/audit-format.md gives.
const format = 1

var (
	metaBucket    = []byte("meta")
	recordsBucket = []byte("records")
	byTimeBucket  = []byte("by-time")
	byIDBucket    = []byte("by-id")
	lateBucket    = []byte("late")

	formatKey = []byte("format")
	// headKey and baseKey hold the links at the chain's two ends: its last record,
	// and the one before its first.
	headKey  = []byte("head")
	baseKey  = []byte("base")
	aliveKey = []byte("alive")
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

var allBuckets = [][]byte{
	metaBucket, recordsBucket, byTimeBucket, byIDBucket, lateBucket,
	[]byte(Resources), []byte(Declarations), []byte(Targets), []byte(Cursors),
}

var (
	// errLocked means that another process has the file open.
	errLocked = errors.New("another scalesync process is using it")
	// errDamaged means that the file is not a whole audit database.
	errDamaged = errors.New("it is damaged, or is not an audit log")
)

// emptyError is for a file that holds no log yet. Callers may treat it as one that is missing.
type emptyError struct{}

func (emptyError) Error() string { return "it is empty, and holds no audit log" }
func (emptyError) Unwrap() error { return fs.ErrNotExist }

// Options say how to open a store.
type Options struct {
	ReadOnly bool
	// Timeout bounds the wait for the file's lock. The default is two seconds.
	Timeout time.Duration
	// Now gives records their time. The default is time.Now.
	Now func() time.Time
	// Log, if set, gets every record once it is on disk.
	Log *slog.Logger
}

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

// Open opens the file, and creates it unless ReadOnly is set. A file that is
// damaged or of a newer format is refused before anything is written to it.
func Open(path string, options Options) (*Store, error) {
	if options.Timeout == 0 {
		options.Timeout = 2 * time.Second
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	s := &Store{options: options, committing: make(chan struct{}, 1), appended: make(chan struct{})}
	err := guarded(func() error { return s.open(path) })
	switch {
	case err == nil:
		return s, nil
	case s.db != nil:
		_ = s.db.Close() // the first error is the one to report
	}
	return nil, withAdvice("open", path, err)
}

func (s *Store) open(path string) error {
	var lostMeta bool
	info, err := os.Stat(path)
	switch {
	case err == nil && info.Size() > 0:
		if err := s.openBolt(path, true); err != nil {
			return err
		}
		err := s.db.View(func(tx *bolt.Tx) (err error) {
			lostMeta, err = s.inspect(tx)
			return err
		})
		if err != nil || s.options.ReadOnly {
			return err
		}
		if err := s.db.Close(); err != nil {
			return err
		}
	case s.options.ReadOnly && err == nil:
		return emptyError{}
	case s.options.ReadOnly && errors.Is(err, fs.ErrNotExist):
		return fs.ErrNotExist
	case s.options.ReadOnly:
		return err
	}
	if err := s.openBolt(path, false); err != nil {
		return err
	}
	err = s.db.Update(func(tx *bolt.Tx) error {
		for _, name := range append(slices.Clip(allBuckets), []byte(Removals)) {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		sealed := sealBefore(tx)
		return errors.Join(sealed.store(tx), tx.Bucket(metaBucket).Put(formatKey, []byte(strconv.Itoa(format))))
	})
	if err == nil && lostMeta {
		return s.recordLostMeta()
	}
	return err
}

func (s *Store) openBolt(path string, readOnly bool) (err error) {
	options := &bolt.Options{Timeout: s.options.Timeout, ReadOnly: readOnly, FreelistType: bolt.FreelistMapType}
	if !readOnly {
		// Growing the map waits for every reader, such as a backup. Address
		// space is free, so take enough never to grow.
		options.InitialMmapSize = 1 << (strconv.IntSize/8 + 26)
	}
	s.db, err = bolt.Open(path, 0o640, options)
	switch _, fromSystem := errors.AsType[syscall.Errno](err); {
	case err == nil:
		s.db.AllocSize = 1 << 20
	case errors.Is(err, bolterrors.ErrTimeout):
		return errLocked
	case !fromSystem:
		return fmt.Errorf("%w (%w)", errDamaged, err)
	}
	return err
}

// inspect checks the format, and before any writing, all that a commit relies on.
// A reader opens what it can, so that the records of a damaged file can be saved.
func (s *Store) inspect(tx *bolt.Tx) (lostMeta bool, err error) {
	if info, err := os.Stat(tx.DB().Path()); err == nil && info.Size() < tx.Size() {
		return false, damaged("it has %d of its %d bytes", info.Size(), tx.Size())
	}
	if !s.options.ReadOnly {
		if lostMeta, err = checkPages(tx); err != nil {
			return false, err
		}
	}
	if first, _ := tx.Cursor().First(); first == nil {
		// Its creation was cut short.
		if s.options.ReadOnly {
			return false, emptyError{}
		}
		return lostMeta, nil
	}
	if err := checkFormat(tx); err != nil || s.options.ReadOnly {
		return false, err
	}
	return lostMeta, cmp.Or(checkState(tx), checkHead(tx))
}

func checkFormat(tx *bolt.Tx) error {
	var version int
	if meta := tx.Bucket(metaBucket); meta != nil {
		version, _ = strconv.Atoi(string(meta.Get(formatKey)))
	}
	if version > format {
		return fmt.Errorf("it has format %d, and this release reads up to %d. It was left as it is; upgrade scalesync", version, format)
	}
	for _, name := range allBuckets {
		if tx.Bucket(name) == nil || version < 1 {
			return damaged("its format number or its %s section is missing", name)
		}
	}
	return nil
}

// guarded turns the ways in which bbolt meets a damaged page into an error.
func guarded(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("%w (%v)", errDamaged, panicked)
		}
	}()
	return use()
}

func (s *Store) view(read func(*bolt.Tx) error) error {
	return guarded(func() error {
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

// withPrefix yields the entries whose keys start with prefix, in order.
func withPrefix(bucket *bolt.Bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		cursor := bucket.Cursor()
		for key, value := cursor.Seek(prefix); key != nil && bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
			if !yield(key, value) {
				return
			}
		}
	}
}

func seqKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

// seqOf returns the sequence number that ends a key of the log or an index, or
// zero if the key is too short to have one.
func seqOf(key []byte) uint64 {
	if len(key) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(key[len(key)-8:])
}

func (s *Store) now() time.Time { return s.options.Now().UTC().Truncate(time.Millisecond) }
