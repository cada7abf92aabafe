package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
)

// logSnapshot is an audit file that does not change while it is open.
type logSnapshot struct {
	audit.File
	// daemon is set if it is a copy of what a daemon holds, and copied is when that was asked for.
	daemon *control.Client
	copied time.Time
}

type logSnapshots []logSnapshot

func (logs logSnapshots) Close() (err error) {
	for _, log := range logs {
		err = errors.Join(err, log.Store.Close())
	}
	return err
}

// openSnapshots opens the named files, each once, or with none the log in the state folder.
func openSnapshots(ctx context.Context, options Options, files []string) (logs logSnapshots, err error) {
	if len(files) <= 1 && cmp.Or(files...) == "" {
		return openStateFolder(ctx, options)
	}
	if slices.Contains(files, "") {
		return nil, errors.New("one --db is empty; give it a file, or leave it out")
	}
	for i, file := range files {
		if slices.ContainsFunc(files[:i], func(earlier string) bool { return isSameFile(earlier, file) }) {
			continue
		}
		log, err := openOrCopy(ctx, file, daemonHolding(ctx, file))
		if err != nil {
			return nil, errors.Join(err, logs.Close())
		}
		logs = append(logs, log)
	}
	return logs, nil
}

func openStateFolder(ctx context.Context, options Options) (logSnapshots, error) {
	a, err := load(options)
	if err != nil {
		return nil, err
	}
	daemon, err := control.Dial(ctx, a.StateDir)
	if err != nil {
		return nil, err
	}
	log, err := openOrCopy(ctx, a.auditFile(), daemon)
	if err != nil && daemon == nil {
		return nil, a.explainNoLog(err)
	} else if err != nil {
		return nil, err
	}
	return logSnapshots{log}, nil
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// daemonHolding returns the daemon whose log a file is, or nil.
func daemonHolding(ctx context.Context, file string) *control.Client {
	folder := filepath.Dir(file)
	if !isSameFile(file, filepath.Join(folder, auditFileName)) {
		return nil
	}
	daemon, err := control.Dial(ctx, folder)
	if err != nil {
		return nil // opening the file says what is wrong, if anything
	}
	return daemon
}

// openOrCopy opens a file, or a copy of it if a daemon holds it. A daemon of any release can
// make one, and its records and working state are of the same moment.
func openOrCopy(ctx context.Context, file string, daemon *control.Client) (log logSnapshot, err error) {
	log = logSnapshot{File: audit.File{Name: file}, daemon: daemon}
	if daemon != nil {
		copied, err := os.CreateTemp("", "scalesync-audit-")
		if err != nil {
			return log, fmt.Errorf("copy the daemon's log; set TMPDIR to a folder with room for it: %w", err)
		}
		defer func() { _ = os.Remove(copied.Name()) }() // the open store needs no name
		file, log.copied = copied.Name(), time.Now()
		// Asking for the working state has the daemon store what it has deferred.
		if _, err = daemon.History(ctx); err == nil {
			err = daemon.Copy(ctx, copied)
		}
		if err := cmp.Or(err, copied.Close()); err != nil {
			return log, fmt.Errorf("copy the daemon's log to %s: %w", os.TempDir(), err)
		}
	}
	log.Store, err = audit.Open(file, audit.Options{ReadOnly: true})
	return log, err
}

// mergedLogs are audit files that are read as one.
type mergedLogs struct {
	*audit.Merged
	logSnapshots
}

// openMerged opens one file or more. Where a daemon holds one, it is asked for a copy.
func openMerged(ctx context.Context, files []string) (*mergedLogs, error) {
	logs, err := openSnapshots(ctx, Options{}, files)
	if err != nil {
		return nil, err
	}
	opened := make([]audit.File, len(logs))
	for i, log := range logs {
		opened[i] = log.File
	}
	merged, err := audit.Merge(opened)
	if err != nil {
		return nil, errors.Join(err, logs.Close())
	}
	if len(logs) < len(files) {
		merged.Notes = append(merged.Notes, "A file that --db names more than once counts once.")
	}
	return &mergedLogs{merged, logs}, nil
}
