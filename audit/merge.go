package audit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sort"

	bolt "go.etcd.io/bbolt"
)

// File is an open audit file, under the name by which its reader knows it.
type File struct {
	Name  string
	Store *Store
}

// Merged reads several logs as one. Each record names its log, to which its Seq and Of belong.
type Merged struct {
	logs []*logFiles
	// Notes say which files are copies of the same log, and what was done about that.
	Notes []string
}

// Merge finds by their hashes which files hold the same records, so that each counts once.
// The files must stay open, and must not change, for as long as the result is used.
func Merge(files []File) (*Merged, error) {
	parts := make([]part, len(files))
	for i, file := range files {
		p, err := file.Store.whole()
		p.Name = file.Name
		if err != nil {
			return nil, p.explain(err)
		}
		parts[i] = p
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(b.last, a.last) })
	m := &Merged{}
	for _, p := range parts {
		if err := m.add(p); err != nil {
			return nil, p.explain(err)
		}
	}
	given := func(l *logFiles) int { return slices.Index(files, l.newest().File) }
	slices.SortFunc(m.logs, func(a, b *logFiles) int { return given(a) - given(b) })
	return m, nil
}

// add takes in a file that goes no further than those before it.
func (m *Merged) add(p part) error {
	added, sibling := &logFiles{parts: []part{p}}, ""
	for _, l := range m.logs {
		var shared uint64
		for _, other := range l.parts {
			last, err := lastShared(p, other)
			if err != nil {
				return err
			}
			shared = max(shared, last)
		}
		name, oldest := l.newest().Name, l.parts[0].first
		switch {
		case shared > 0 && shared == p.last && p.first < oldest:
			l.parts = slices.Insert(l.parts, 0, p.within(0, oldest-1))
			m.Notes = append(m.Notes, fmt.Sprintf("%s is an earlier copy of %s. It supplies records %d to %d, which retention has trimmed there.", p.Name, name, p.first, oldest-1))
			return nil
		case shared > 0 && shared == p.last:
			m.Notes = append(m.Notes, fmt.Sprintf("Every record of %s is also in %s, and counts once.", p.Name, name))
			return nil
		case shared > added.sharedTo:
			added.sharedFrom, added.sharedTo, sibling = oldest, shared, name
		}
	}
	if sibling != "" {
		m.Notes = append(m.Notes, fmt.Sprintf("%s and %s are the same up to record %d and then differ, as after a restore. What they share counts once, under %[2]s.",
			p.Name, sibling, added.sharedTo))
	}
	m.logs = append(m.logs, added)
	return nil
}

// lastShared returns the last record at which two files have the same hash, or zero. A hash
// covers all before it, so they agree up to that one and never again.
func lastShared(a, b part) (seq uint64, err error) {
	from, to := max(a.first-1, b.first-1, 1), min(a.last, b.last)
	if from > to {
		return 0, nil
	}
	agreeing := sort.Search(int(to-from+1), func(i int) bool {
		ours, errOurs := a.Store.hashAt(from + uint64(i))
		theirs, errTheirs := b.Store.hashAt(from + uint64(i))
		err = cmp.Or(err, errOurs, errTheirs)
		return ours == nil || !bytes.Equal(ours, theirs)
	})
	if agreeing == 0 {
		return 0, err
	}
	return from + uint64(agreeing) - 1, err
}

// hashAt returns the hash of a record that is kept or was the last to be trimmed, or nil.
func (s *Store) hashAt(seq uint64) (hash []byte, err error) {
	err = s.view(func(tx *bolt.Tx) error {
		if base := linkAt(tx, baseKey); base.seq == seq {
			hash = base.hash[:]
		} else if value := tx.Bucket(recordsBucket).Get(seqKey(seq)); len(value) >= sha256.Size {
			hash = bytes.Clone(value[:sha256.Size])
		}
		return nil
	})
	return hash, err
}
