package main

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/scalesync/scalesync/internal/app"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the daemon",
		Long: `Run the daemon: poll Git, watch the targets, record drift, and in enforce mode
repair it. SIGHUP reloads the settings. SIGTERM ends it once the writes in flight
are recorded.`,
		Example: "  scalesync run --config /etc/scalesync/scalesync.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reloads := make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			daemon := app.DaemonOptions{Options: options(cmd), Version: version(), Reloads: reloads}
			daemon.LogLevel = slog.LevelInfo
			return app.RunDaemon(cmd.Context(), daemon)
		},
	}
	sourceFlags(cmd)
	cmd.Flags().String("listen", "", "`address` of /metrics, /healthz and /readyz (default: off)")
	return cmd
}
