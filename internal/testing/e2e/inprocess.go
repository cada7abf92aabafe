package e2e

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/scalesync/scalesync/internal/app"
	"github.com/scalesync/scalesync/internal/config"
)

// quick is the time that a daemon inside the test waits where the settings allow no
// less than a second.
const quick = 100 * time.Millisecond

// StartInProcess runs the daemon inside the test, on the world's settings and its
// Clock, with shorter intervals. The program's commands reach it through its socket.
// It is stopped at the end, unless the test has called stop.
func (w *World) StartInProcess() (stop func()) {
	w.T.Helper()
	w.SaveSettings()
	log, started := &Output{}, make(chan struct{})
	w.outputs = append(w.outputs, log)
	options := app.DaemonOptions{
		Options: app.Options{File: filepath.Join(w.Dir, "scalesync.yaml"), Adjust: w.quicken, Now: w.Clock.Now, Log: log, LogLevel: slog.LevelInfo},
		Started: func() { close(started) },
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- app.RunDaemon(ctx, options) }()
	select {
	case <-started:
	case err := <-ended:
		w.T.Fatalf("the daemon ended at its start: %v", err)
	}
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			w.T.Errorf("the daemon failed: %v", err)
		}
	})
	w.T.Cleanup(stop)
	return stop
}

func (w *World) quicken(settings *config.Settings) {
	settings.Source.Interval.Duration = 3 * quick
	for i := range settings.Targets {
		target := &settings.Targets[i]
		target.Settle = &config.Duration{Duration: quick}
		for _, platform := range w.platforms {
			if platform.quicken != nil {
				platform.quicken(target)
			}
		}
	}
}
