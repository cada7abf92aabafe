package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/metrics"
	"github.com/scalesync/scalesync/internal/notify"
	"github.com/scalesync/scalesync/syncer"
)

// DaemonOptions are the options of RunDaemon.
type DaemonOptions struct {
	Options
	// Version is shown in the log and the metrics.
	Version string
	// Reloads, if set, asks for the settings to be read again.
	Reloads <-chan os.Signal
	// Started, if set, is called once, when the daemon answers on its sockets.
	Started func()
}

// daemon is what outlasts a reload.
type daemon struct {
	options DaemonOptions
	store   *audit.Store
	metrics *metrics.Metrics
	current atomic.Pointer[syncer.Syncer]
	// settings change as soon as a reload is accepted.
	settings atomic.Pointer[control.Settings]
	// serve starts answering on the sockets, once there is a syncer to ask.
	serve func()
}

// generation is what one reading of the settings builds.
type generation struct {
	*app
	targets   []target
	source    syncer.Source
	notifiers []*notify.Notifier
}

// RunDaemon runs the daemon until ctx ends. It returns once the writes in flight
// are recorded, and the sockets and the store are closed.
func RunDaemon(ctx context.Context, options DaemonOptions) error {
	d := &daemon{options: options}
	d.metrics = metrics.New(options.Version, d.current.Load)
	g, err := d.build()
	if err != nil {
		return err
	}
	if running, err := control.Dial(ctx, g.StateDir); err != nil {
		return err
	} else if running != nil {
		return fmt.Errorf("another daemon is already running on %s; stop it, or give this one its own state_dir", g.StateDir)
	}
	if d.store, err = g.openStore(); err != nil {
		return err
	}
	defer func() { _ = d.store.Close() }() // the stop was the last thing to commit
	defer d.watchStore(ctx)()
	d.settings.Store(g.forCallers())
	closeSockets, err := d.listen(ctx, g.app)
	if err != nil {
		return err
	}
	defer closeSockets()

	for g != nil && err == nil && ctx.Err() == nil {
		g, err = d.runGeneration(ctx, g)
	}
	return err
}

// watchStore has the store look for its own damage, and for stalls of the process.
func (d *daemon) watchStore(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { d.store.RecordStalls(ctx) })
	watching.Go(func() { d.store.WatchDamage(ctx) })
	return func() {
		cancel()
		watching.Wait()
	}
}

func (d *daemon) build() (*generation, error) {
	a, err := load(d.options.Options)
	if err != nil {
		return nil, err
	}
	g := &generation{app: a, targets: a.targetsWith(targetOptions{observerOf: d.metrics.Calls})}
	if g.source, err = a.gitSource(g.targets, true); err != nil {
		return nil, errors.New("the daemon needs a Git source; set source.url")
	}
	for i, webhook := range a.Notify {
		address, err := webhook.Address()
		if err != nil {
			return nil, err
		}
		receiver := notify.Webhook{Name: fmt.Sprintf("notify[%d]", i), URL: address, Slack: webhook.Format == "slack", Events: webhook.Events}
		g.notifiers = append(g.notifiers, notify.New(receiver, a.log))
	}
	return g, nil
}

func (d *daemon) listen(ctx context.Context, a *app) (closeSockets func(), err error) {
	socket, err := control.Listen(ctx, a.StateDir)
	if err != nil {
		return nil, err
	}
	served := control.Daemon{Store: d.store, Syncer: d.current.Load, Settings: d.settings.Load, Owner: os.Geteuid()}
	servers := map[net.Listener]*http.Server{socket: control.NewServer(ctx, served)}
	closeSockets = func() {
		// A caller of sync still gets its answer; a stalled reader is cut off.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		for listener, server := range servers {
			_, _, _ = server.Shutdown(ctx), server.Close(), listener.Close() // whichever comes first does it
		}
	}
	if a.Listen != "" {
		port, err := new(net.ListenConfig).Listen(ctx, "tcp", a.Listen)
		if err != nil {
			closeSockets()
			return nil, err
		}
		a.log.Info("serving metrics", "address", port.Addr().String())
		servers[port] = &http.Server{Handler: d.metrics.Handler(d.store), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	}
	d.serve = sync.OnceFunc(func() {
		for listener, server := range servers {
			go func() { _ = server.Serve(listener) }() // it ends only when it is closed
		}
		if d.options.Started != nil {
			d.options.Started()
		}
	})
	return closeSockets, nil
}

// runGeneration runs until the daemon stops, or until new settings are accepted,
// and then returns those.
func (d *daemon) runGeneration(ctx context.Context, g *generation) (*generation, error) {
	history, err := syncer.ReadHistory(d.store)
	if err != nil {
		return nil, err
	}
	for _, t := range g.targets {
		d.metrics.AddTarget(t.Name)
	}
	s, err := g.newSyncer(g.targets, syncer.Options{Source: g.source, Store: d.store, History: history, Recorded: func(record audit.Record) {
		d.metrics.Recorded(record)
		for _, notifier := range g.notifiers {
			notifier.Recorded(record)
		}
	}})
	if err != nil {
		return nil, err
	}

	// Notifiers end last, to tell of the writes that were in flight.
	notifying, stopNotifying := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	for _, notifier := range g.notifiers {
		background.Go(func() { notifier.Run(notifying) })
	}
	ctx, stop := context.WithCancel(ctx)
	var next *generation
	background.Go(func() {
		defer stop()
		next = d.awaitReload(ctx, g)
	})
	err = s.Run(ctx, syncer.Daemon{
		Reloaded: d.current.Load() != nil,
		Interval: g.Source.Interval.Duration, Retention: g.Audit.Retention.Duration,
		Progress: func() { tellSystemd(systemd.SdNotifyWatchdog) },
		Started: func() {
			d.current.Store(s)
			d.serve()
			g.log.Info("running", "version", d.options.Version, "settings", g.File, "state_dir", g.StateDir, "targets", len(g.targets))
			tellSystemd(systemd.SdNotifyReady + "\nSTATUS=running")
		},
	})
	stop()
	stopNotifying()
	background.Wait()
	return next, err
}

// awaitReload returns the first new settings that are valid, or nil once ctx ends.
func (d *daemon) awaitReload(ctx context.Context, g *generation) *generation {
	for {
		select {
		case <-ctx.Done():
			tellSystemd(systemd.SdNotifyStopping)
			return nil
		case <-d.options.Reloads:
		}
		tellSystemd(systemd.SdNotifyReloading + "\n" + systemd.SdNotifyMonotonicUsec())
		next, err := d.rebuild(g)
		d.metrics.SetReloadRefused(err != nil)
		if err == nil {
			d.settings.Store(next.forCallers())
			g.log.Info("reloading the settings")
			return next
		}
		g.log.Error("the new settings are refused, and the old ones kept", "error", err)
		// systemctl reload succeeds either way, so the status has to say it.
		tellSystemd(systemd.SdNotifyReady + "\nSTATUS=running on the old settings; the log says why the new ones were refused")
	}
}

// rebuild reads the settings again, and refuses those that cannot replace g's.
func (d *daemon) rebuild(g *generation) (*generation, error) {
	// A generation that cannot record its start would end the daemon.
	if err := d.store.Err(); err != nil {
		return nil, err
	}
	next, err := d.build()
	if err == nil && (next.StateDir != g.StateDir || next.Listen != g.Listen || next.Log != g.Log) {
		return nil, errors.New("state_dir, listen and log change only at a restart")
	}
	return next, err
}

// tellSystemd does nothing outside a unit. If it fails within one, systemd notices.
func tellSystemd(state string) { _, _ = systemd.SdNotify(false, state) }
