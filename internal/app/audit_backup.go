package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/syncer"
)

// BackUp copies the log, and gives the file its name only once it is whole, on disk,
// and marked as a backup.
func BackUp(log Log, file string) (Head, error) {
	partial, err := os.CreateTemp(filepath.Dir(file), ".partial-backup-")
	if err != nil {
		return Head{}, err
	}
	defer func() { _ = os.Remove(partial.Name()) }() // it is gone if all went well
	if err := cmp.Or(log.Backup(partial), partial.Sync(), partial.Close()); err != nil {
		return Head{}, err
	}
	copied, err := audit.Open(partial.Name(), audit.Options{})
	if err != nil {
		return Head{}, err
	}
	head, err := copied.Head()
	if err := errors.Join(err, syncer.MarkBackup(copied, time.Now()), copied.Close()); err != nil {
		return Head{}, err
	}
	return head, os.Rename(partial.Name(), file)
}

// KnownDamage returns what a daemon has found wrong with its log, or "". It fails
// only if the daemon does not answer, so that the caller need not wait a second time.
func KnownDamage(ctx context.Context, log Log) (string, error) {
	daemon, fromDaemon := log.(*control.Client)
	if !fromDaemon {
		return "", nil
	}
	status, err := daemon.Status(ctx, Selection{})
	if errors.Is(err, control.ErrNoAnswer) {
		return "", err
	}
	return status.AuditDamage, nil
}
