package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/syncer"
)

const auditFileName = "audit.db"

func (a *app) auditFile() string { return filepath.Join(a.StateDir, auditFileName) }

// openStore takes the state's lock, and creates the state if there is none.
func (a *app) openStore() (*audit.Store, error) {
	if err := os.MkdirAll(a.StateDir, 0o750); err != nil {
		return nil, fmt.Errorf("nothing is written without an audit log; set state_dir to a folder that you can write: %w", err)
	}
	return audit.Open(a.auditFile(), audit.Options{Log: a.log, Now: a.now})
}

// history returns the working state, which is empty if there is none yet.
func (a *app) history(ctx context.Context) (syncer.History, error) {
	daemon, err := control.Dial(ctx, a.StateDir)
	if err != nil {
		return syncer.History{}, err
	} else if daemon != nil {
		return daemon.History(ctx)
	}
	store, err := audit.Open(a.auditFile(), audit.Options{ReadOnly: true})
	if errors.Is(err, fs.ErrNotExist) {
		return syncer.History{}, nil
	} else if err != nil {
		return syncer.History{}, err
	}
	history, err := syncer.ReadHistory(store)
	return history, errors.Join(err, store.Close())
}

const recoveryHint = "stop the daemon, move audit.db away and keep it, then restore a backup or start a new log"

var errUnsound = errors.New("the audit log does not verify")

func isDamage(err error) bool { return errors.Is(err, errUnsound) || audit.IsDamage(err) }

// verify returns a broken chain as an error too.
func verify(ctx context.Context, log Log) error {
	found, err := log.Verify(ctx, "")
	if err == nil && !found.OK {
		return fmt.Errorf("%w: %s", errUnsound, found.Problem)
	}
	return err
}

// verifyFile verifies the log in the state folder, if there is one.
func (a *app) verifyFile(ctx context.Context) error {
	log, err := openReadOnly(a.auditFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(verify(ctx, log), log.Close())
}
