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

func (a *app) auditFile() string { return filepath.Join(a.StateDir, "audit.db") }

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
