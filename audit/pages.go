package audit

import (
	"encoding/binary"
	"hash/fnv"
	"os"
	"time"

	bolt "go.etcd.io/bbolt"
)

// The layout of bbolt's file format 2, from its internal/common package.
const (
	pageHeader   = 16 // ID (8 bytes), type (2), count (2), overflow pages (4)
	elementSize  = 16
	bucketHeader = 16 // root page (8), sequence (8); an inline bucket's page follows

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketEntry  = 0x01

	// Offsets in a meta page, after its header.
	metaFreelist = 32
	metaTxID     = 48
	metaChecksum = 56
)

var native = binary.NativeEndian

// pageWalk checks that each page number, count and offset stays within bounds. bbolt
// follows them unchecked, and Tx.Check does so on a goroutine of its own, where a
// fault, a cycle or a huge count would end the process.
type pageWalk struct {
	file *os.File
	size uint64
	// used has an entry for each page of the transaction.
	used []bool
}

// checkPages checks the file's structure, and reports whether one of its two meta
// pages is unusable, which bbolt passes over in silence. Beside a writer, only the
// tree can be checked: the meta pages and the freelist change under a reader.
func checkPages(tx *bolt.Tx) (lostMeta bool, err error) {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }() // it was only read
	size := int64(tx.DB().Info().PageSize)
	w := pageWalk{file, uint64(size), make([]bool, tx.Size()/size)}
	if err := w.tree(uint64(tx.Cursor().Bucket().Root())); err != nil || !tx.DB().IsReadOnly() {
		return false, err
	}
	var freelist uint64
	for id := range int64(2) {
		meta := make([]byte, metaChecksum+8)
		if _, err := file.ReadAt(meta, id*size+pageHeader); err != nil {
			return false, err
		}
		sum := fnv.New64a()
		sum.Write(meta[:metaChecksum])
		if sum.Sum64() != native.Uint64(meta[metaChecksum:]) {
			lostMeta = true
		} else if native.Uint64(meta[metaTxID:]) == uint64(tx.ID()) {
			freelist = native.Uint64(meta[metaFreelist:])
		}
	}
	if err := w.freelist(freelist); err != nil {
		return false, err
	}
	return lostMeta, checkWithBolt(tx)
}

// checkWithBolt checks the order of keys, and that each page is either used or free.
func checkWithBolt(tx *bolt.Tx) (first error) {
	release := time.NewTicker(20 * time.Millisecond)
	defer release.Stop()
	for faults := tx.Check(); ; {
		select {
		case <-release.C:
			unpin(tx)
		case fault, more := <-faults:
			if !more {
				return first
			} else if first == nil {
				first = damaged("%.200s", fault)
			}
		}
	}
}

// read returns a page with its overflow pages, and marks them as used.
func (w *pageWalk) read(id uint64) ([]byte, error) {
	if id < 2 || id >= uint64(len(w.used)) {
		return nil, damaged("it refers to page %d, and has %d pages", id, len(w.used))
	}
	page := make([]byte, w.size)
	if _, err := w.file.ReadAt(page, int64(id*w.size)); err != nil {
		return nil, err
	}
	overflow := uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || id+overflow >= uint64(len(w.used)) {
		return nil, damaged("page %d has a wrong header", id)
	}
	for i := id; i <= id+overflow; i++ {
		if w.used[i] {
			return nil, damaged("page %d is used twice", i)
		}
		w.used[i] = true
	}
	page = append(page, make([]byte, overflow*w.size)...)
	_, err := w.file.ReadAt(page[w.size:], int64((id+1)*w.size))
	return page, err
}

func (w *pageWalk) tree(id uint64) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	return w.node(id, page)
}

// node checks a branch or a leaf that is, or lies inline in, page id.
func (w *pageWalk) node(id uint64, page []byte) error {
	kind, count := native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
	// Keys and values follow the elements, with no space between them.
	next := pageHeader + count*elementSize
	if next > uint64(len(page)) || kind != leafPage && (kind != branchPage || count == 0) {
		return damaged("page %d has a wrong type or count", id)
	}
	for i := range count {
		at := pageHeader + i*elementSize
		word := func(n uint64) uint64 { return uint64(native.Uint32(page[at+4*n:])) }
		flags, offset, keySize, valueSize := word(0), word(1), word(2), word(3)
		if kind == branchPage {
			flags, offset, keySize, valueSize = 0, word(0), word(1), 0
		}
		start := next
		next += keySize + valueSize
		if at+offset != start || keySize == 0 || next > uint64(len(page)) || flags > bucketEntry {
			return damaged("entry %d of page %d is out of place", i, id)
		}
		var err error
		if kind == branchPage {
			err = w.tree(native.Uint64(page[at+8:]))
		} else if flags == bucketEntry {
			err = w.bucket(id, page[start+keySize:next])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *pageWalk) bucket(id uint64, value []byte) error {
	switch {
	case len(value) == bucketHeader:
		return w.tree(native.Uint64(value))
	case len(value) < bucketHeader+pageHeader || native.Uint64(value) != 0 || native.Uint16(value[bucketHeader+8:]) != leafPage:
		return damaged("page %d is malformed", id)
	}
	return w.node(id, value[bucketHeader:])
}

// freelist must follow the tree, so that it finds a free page that is in use.
func (w *pageWalk) freelist(id uint64) error {
	page, err := w.read(id)
	if err != nil {
		return err
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeader:]
	if count == 0xFFFF { // a larger count takes the first ID's place
		count, ids = native.Uint64(ids), ids[8:]
	}
	if native.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return damaged("the list of free pages, page %d, has a wrong type or count", id)
	}
	for i := range count {
		free := native.Uint64(ids[8*i:])
		if free < 2 || free >= uint64(len(w.used)) || w.used[free] {
			return damaged("page %d is listed as free, and is not", free)
		}
		w.used[free] = true
	}
	return nil
}
