package audit

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"
)

// Backup writes a consistent copy of the whole file.
//
// While a reader is open bbolt reuses no page, so the file grows faster with each
// commit. The copy therefore goes to a nameless file first, and w may be as slow
// as it likes.
func (s *Store) Backup(w io.Writer) error {
	if s.options.ReadOnly {
		return s.copyTo(w)
	}
	spool, err := s.spool()
	if err != nil {
		// A full or read-only disk is when a backup is wanted most.
		return s.copyTo(w)
	}
	_, err = io.Copy(w, spool)
	return errors.Join(err, spool.Close())
}

func (s *Store) spool() (*os.File, error) {
	file, err := os.CreateTemp(filepath.Dir(s.db.Path()), ".backup-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	if err == nil {
		err = s.copyTo(file)
	}
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (s *Store) copyTo(w io.Writer) error {
	return s.view(func(tx *bolt.Tx) error {
		_, err := tx.WriteTo(w)
		return err
	})
}
