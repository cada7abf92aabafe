// Command gcpsim serves the Google Cloud simulator, for demos and for trying
// scalesync without a project. It accepts any token, so keep it off shared networks.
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
	"regexp"
	"strconv"
	"syscall"
	"time"

	"github.com/scalesync/scalesync/internal/testing/gcpsim"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gcpsim:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. It prints the URL once connections are accepted.
func run(ctx context.Context, args []string, out io.Writer) error {
	sim := gcpsim.New()
	flags := flag.NewFlagSet("gcpsim", flag.ExitOnError)
	listen := flags.String("listen", "127.0.0.1:4567", "`address` to listen on")
	flags.Func("group", "seed a group, as `scope/name:size`, such as zones/us-central1-a/web:3 (repeatable)",
		func(v string) error { return addGroup(sim, v) })
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}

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

var groupFlag = regexp.MustCompile(
	`^((?:projects/[^/]+/)?(?:zones/[a-z]+-[a-z]+\d+-[a-z]|regions/[a-z]+-[a-z]+\d+))/([a-z][-a-z0-9]*):(\d+)$`)

func addGroup(sim *gcpsim.Server, value string) error {
	m := groupFlag.FindStringSubmatch(value)
	if m == nil {
		return errors.New("want zones/ZONE/NAME:SIZE or regions/REGION/NAME:SIZE")
	}
	size, err := strconv.ParseInt(m[3], 10, 32)
	if err != nil {
		return fmt.Errorf("size: %w", err)
	}
	sim.AddGroup(gcpsim.Group{Scope: m[1], Name: m[2], TargetSize: int(size)})
	return nil
}
