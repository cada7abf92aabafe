// Command awssim serves the AWS simulator, for demos and for trying scalesync
// without an account. It checks no signature, so keep it off shared networks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "awssim:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. It prints the URL once connections are accepted.
func run(ctx context.Context, args []string, out io.Writer) error {
	sim := awssim.New()
	flags := flag.NewFlagSet("awssim", flag.ExitOnError)
	listen := flags.String("listen", "127.0.0.1:4566", "`address` to listen on")
	delay := flags.Duration("trail-delay", 0, "how long CloudTrail takes to deliver an event")
	flags.Func("group", "seed a group, as `name:min:max` (repeatable)", func(v string) error { return addGroup(sim, v) })
	flags.Func("service", "seed an ECS service, as `cluster/name:desired` (repeatable)", func(v string) error { return addService(sim, v) })
	flags.Func("table", "seed a DynamoDB table, as `name:capacity` (repeatable)", func(v string) error { return addTable(sim, v) })
	flags.Func("nodegroup", "seed an EKS node group, as `cluster/name:min:max` (repeatable)",
		func(v string) error { return addNodeGroup(sim, v) })
	flags.Func("console-user", "make an access key a console session, as `key=ARN` (repeatable)",
		func(v string) error { return addConsoleUser(sim, v) })
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	sim.SetTrailDelay(*delay)
	sim.FireSchedules()

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", *listen)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", sim)
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}

	// State lives in memory only, so there is nothing to drain.
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_, _ = fmt.Fprintf(out, "listening on http://%s\n", listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
