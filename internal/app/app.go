// Package app turns the settings into a running syncer, and does the work of each
// command. It holds the one table of platforms, and prints nothing but its log.
package app

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/scalesync/scalesync/internal/config"
)

// Options say where the settings come from, and what they run with. Each may be left out.
type Options struct {
	// File is the settings file. The default is the first that config.Load finds.
	File string
	// Flags override the settings of their names.
	Flags *pflag.FlagSet
	// Adjust changes the settings after each reading. What it sets is not checked.
	Adjust func(*config.Settings)
	// Now is the clock of the syncer and the store. The default is time.Now.
	Now func() time.Time
	// At is the time that a plan is for, if not now. It is for commands that write nothing.
	At time.Time

	// Log receives the structured log. The default is standard error.
	Log io.Writer
	// LogLevel applies unless the settings have one.
	LogLevel slog.Level
	// RouteLibraryLogs replaces klog's global logger. That is safe only before any
	// client runs in the process.
	RouteLibraryLogs bool
}

// app is one reading of the settings.
type app struct {
	*config.Settings
	log *slog.Logger
	now func() time.Time
	at  time.Time
}

// klogRouted guards klog's global logger, which a reload must not race with.
var klogRouted sync.Once

func load(options Options) (*app, error) {
	settings, err := config.Load(options.File, cmp.Or(options.Flags, new(pflag.FlagSet)))
	if err != nil {
		return nil, err
	}
	if err := checkRuleKinds(settings); err != nil {
		return nil, err
	}
	if options.Adjust != nil {
		options.Adjust(settings)
	}
	level := options.LogLevel
	if settings.Log.Level != "" {
		if err := level.UnmarshalText([]byte(settings.Log.Level)); err != nil {
			return nil, err
		}
	}
	if options.Log == nil {
		options.Log = os.Stderr
	}
	handler := newLogHandler(options.Log, settings.Log.Format, level)
	if options.RouteLibraryLogs {
		// What client-go would log reaches us as errors, so it shows only when debugging.
		libraries := slog.DiscardHandler
		if level == slog.LevelDebug {
			libraries = handler
		}
		klogRouted.Do(func() { klog.SetSlogLogger(slog.New(libraries)) })
	}
	return &app{Settings: settings, log: slog.New(handler), now: options.Now, at: options.At}, nil
}

// TargetNames lists the targets of the settings.
func TargetNames(options Options) (names []string, err error) {
	a, err := load(options)
	if err != nil {
		return nil, err
	}
	for _, t := range a.Targets {
		names = append(names, t.Name)
	}
	return names, nil
}
