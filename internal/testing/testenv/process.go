package testenv

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// A workspace is a temporary folder whose servers end with this process,
// however it ends: they watch a FIFO of which it holds the only writing end.
type workspace struct {
	dir      string
	lifeline *os.File
}

// launcherScript runs a server, and must lead a process group of its own.
// envtest starts its servers itself, so a script is the only place for this.
// SIGTERM kills at once, because a graceful API server waits a minute for its
// watchers.
const launcherScript = `#!/bin/sh
program=%s dir=%s
[ "$1" = --help ] && exec "$program" "$@"
"$program" "$@" >>"$0.log" 2>&1 &
server=$!
(read -r _ <"$dir/lifeline"; rm -rf "$dir"; kill -KILL -$$) >/dev/null 2>&1 &
trap 'kill -KILL $server; wait $server' TERM
wait $server
kill -KILL -$$
`

func newWorkspace() (*workspace, error) {
	dir, err := os.MkdirTemp("", "scalesync-lab-")
	if err != nil {
		return nil, err
	}
	w := &workspace{dir: dir}
	if err = syscall.Mkfifo(w.path("lifeline"), 0o600); err == nil {
		w.lifeline, err = os.OpenFile(w.path("lifeline"), os.O_RDWR, 0)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return w, nil
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) close() error {
	return errors.Join(os.RemoveAll(w.dir), w.lifeline.Close())
}

// launcher writes the script that runs the named program, and returns its path.
func (w *workspace) launcher(name string) (string, error) {
	program, err := exec.LookPath(name)
	if err != nil {
		return "", notInstalled(name)
	}
	// A child forked while the script is open for writing would make running
	// it fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	script := fmt.Appendf(nil, launcherScript, policy.ShellWord(program), policy.ShellWord(w.dir))
	return w.path(name), os.WriteFile(w.path(name), script, 0o700)
}

// logTail returns the last of what the named program printed.
func (w *workspace) logTail(name string) string {
	log, _ := os.ReadFile(w.path(name + ".log")) // absent if it never ran
	return string(log[max(0, len(log)-2000):])
}

func notInstalled(name string) error {
	return fmt.Errorf("%s is %w; scripts/tools.sh provides it", name, ErrNotInstalled)
}

// startServer runs a program and returns once healthURL answers. stop may be
// called more than once.
func startServer(name, healthURL string, args ...string) (stop func(), err error) {
	w, err := newWorkspace()
	if err != nil {
		return nil, err
	}
	launcher, err := w.launcher(name)
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	cmd := exec.Command(launcher, args...)
	cmd.Env = Env()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, w.close())
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // the log says more than the status
		close(exited)
	}()
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		<-exited
		_ = w.close()
	})

	var ready bool
	poll(patience, func() bool {
		select {
		case <-exited:
			return true
		default:
			ready = answers(loopbackClient, healthURL)
			return ready
		}
	})
	if !ready {
		defer stop()
		return nil, fmt.Errorf("%s did not start:\n%s", name, w.logTail(name))
	}
	return stop, nil
}

// loopbackClient talks to the lab's own servers, some of which make up their
// certificate at start.
var loopbackClient = &http.Client{
	Timeout: 30 * time.Second,
	Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	},
}

func answers(client *http.Client, url string) bool {
	resp, err := client.Get(url)
	if err != nil {
		return false
	}
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

// freePort returns a loopback port that was free a moment ago. It lies below those that the
// kernel hands out, which other tests would take while a slow server starts.
func freePort() (string, error) {
	const lowest, span, tries = 10_000, 20_000, 20
	var err error
	for range tries {
		port := strconv.Itoa(lowest + rand.IntN(span))
		var l net.Listener
		if l, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, l.Close()
		}
	}
	return "", err
}
