// Command azuresim serves the Azure simulator, for demos and for trying scalesync
// without a subscription. It accepts any token, so keep it off shared networks.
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

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "azuresim:", err)
		os.Exit(1)
	}
}

// run serves until ctx ends. It prints the URL once connections are accepted.
func run(ctx context.Context, args []string, out io.Writer) error {
	sim := azuresim.New()
	flags := flag.NewFlagSet("azuresim", flag.ExitOnError)
	listen := flags.String("listen", "127.0.0.1:4568", "`address` to listen on")
	flags.Func("scale-set", "seed a scale set, as `group/name:capacity` (repeatable)",
		func(v string) error { return addTarget(sim, azuresim.ScaleSetID, v) })
	flags.Func("plan", "seed an App Service plan, as `group/name:capacity` (repeatable)",
		func(v string) error { return addTarget(sim, azuresim.PlanID, v) })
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

var targetPattern = regexp.MustCompile(`^([^/:]+)/([^/:]+):(\d+)$`)

func addTarget(sim *azuresim.Server, id func(group, name string) string, value string) error {
	m := targetPattern.FindStringSubmatch(value)
	if m == nil {
		return errors.New("want group/name:capacity, with a whole number")
	}
	capacity, err := strconv.Atoi(m[3])
	if err != nil {
		return err
	}
	sim.AddTarget(azuresim.Target{ID: id(m[1], m[2]), Capacity: capacity})
	return nil
}
