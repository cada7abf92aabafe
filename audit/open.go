package audit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// errLocked means that another process has the file open.
var errLocked = errors.New("another scalesync process is using it")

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
	err := catchDamage(func() error { return s.open(path) })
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
