package audit

import (
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// unpin gives the pages that were read back to the page cache. They would count
// as the daemon's memory otherwise, which would then grow with the log.
func unpin(tx *bolt.Tx) { advise(tx, syscall.MADV_DONTNEED) }

// readAhead has the kernel read the file in long runs, until stop is called. bbolt turns that
// off, so a pass over a file that is not cached would wait for the disk at each page.
func readAhead(tx *bolt.Tx) (stop func()) {
	advise(tx, syscall.MADV_NORMAL)
	return func() { advise(tx, syscall.MADV_RANDOM) }
}

func advise(tx *bolt.Tx, advice uintptr) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), advice) // it is only advice
}
