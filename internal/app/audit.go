package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
)

// OpenLog opens the database file if one is named. Otherwise it asks the daemon
// where one listens, or opens the log in the state folder.
func OpenLog(ctx context.Context, options Options, file string) (Log, error) {
	if file != "" {
		return openReadOnly(file)
	}
	a, err := load(options)
	if err != nil {
		return nil, err
	}
	if daemon, err := control.Dial(ctx, a.StateDir); err != nil {
		return nil, err
	} else if daemon != nil {
		return daemon, nil
	}
	log, err := openReadOnly(a.auditFile())
	return log, a.explainNoLog(err)
}

var errNoLog = errors.New("there is no audit log")

// explainNoLog rewords the error of opening a log that the state folder does not have.
func (a *app) explainNoLog(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w in %s yet; sync or run makes one, and --state-dir or --db names another", errNoLog, a.StateDir)
	}
	return err
}

func openReadOnly(file string) (Log, error) {
	store, err := audit.Open(file, audit.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	return store, nil
}

// LogFilter returns a selection as ID prefixes. Its targets are not held against
// the settings, since the log may be older than those.
func LogFilter(selection Selection) (policy.Filter, error) {
	if len(selection.IDs) == 0 {
		return Select(nil, selection.Targets).IDs, nil
	}
	if slices.ContainsFunc(selection.IDs, func(id policy.ID) bool { return !selection.Reaches(id.Target()) }) {
		return nil, errors.New("--id names a target that --target leaves out")
	}
	return selection.IDs, nil
}
