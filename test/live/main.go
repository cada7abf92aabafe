// Command live is the self-test of docs/self-test.md. It runs the conformance suite on a real
// cluster, account, project or subscription, and probes what scalesync assumes of it.
//
// It is a program and takes only flags, so that no test run and no variable can start it.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/gateway"
	"github.com/scalesync/scalesync/internal/testing/sim"
)

const prefixStart = "scalesync-test-"

var (
	runPrefix    = regexp.MustCompile(`^` + prefixStart + `[a-z2-7]{8}$`)
	locationName = regexp.MustCompile(`^[a-z0-9-]*$`)
	zoneName     = regexp.MustCompile(`^[a-z]+-[a-z]+\d+-[a-z]$`)
)

// The exit codes.
const (
	exitPassed = iota
	// exitFound is for a failed case, or a contradiction.
	exitFound
	// exitIncomplete is for a run that was refused or stopped, or that left something behind.
	exitIncomplete
)

// options are named in messages as the variables of make conformance-live.
type options struct {
	settings, account, target, location, only, remove, binary string
	timeout, patience                                         time.Duration
}

func main() {
	var o options
	flags := flag.NewFlagSet("conformance-live", flag.ExitOnError)
	flags.StringVar(&o.settings, "settings", "", "the settings `file`, which says how to reach the account")
	flags.StringVar(&o.account, "account", "", "the `ID` of the only account that may be used; for Kubernetes, the UID of kube-system")
	flags.StringVar(&o.target, "target", "", "the target's `name`, if the settings have several")
	flags.StringVar(&o.location, "location", "", "a Google Cloud zone or an Azure location")
	flags.StringVar(&o.only, "only", "", "run only the kinds and probes whose names match this `expression`")
	flags.StringVar(&o.remove, "remove", "", "only remove what the run with this `prefix` left")
	flags.StringVar(&o.binary, "binary", "bin/scalesync", "the `program` to test")
	flags.DurationVar(&o.timeout, "timeout", 2*time.Hour, "when to stop the run and clean up")
	flags.DurationVar(&o.patience, "patience", 20*time.Minute, "the longest single wait, and that for the clean-up")

	// These stay caught to the end, so that a second Ctrl-C cannot cut the clean-up short. Nor can
	// the end of a pipe, as in make conformance-live | tee.
	signal.Ignore(syscall.SIGPIPE)
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	var s *selfTest
	err := sim.Parse(flags, os.Args[1:])
	if err == nil {
		s, err = o.open(ctx)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "The self-test did not start, and wrote nothing: %v\n", err)
		os.Exit(exitIncomplete)
	}
	os.Exit(s.run(ctx))
}

// open checks the options, and then that the platform is the one that they name.
func (o options) open(ctx context.Context) (*selfTest, error) {
	switch {
	case o.settings == "" || o.account == "":
		return nil, errors.New("give both SETTINGS=FILE and ACCOUNT=ID on make's command line; see docs/self-test.md")
	case o.remove != "" && !runPrefix.MatchString(o.remove):
		return nil, fmt.Errorf("REMOVE is %q, and must be one run's prefix: %s and 8 characters", o.remove, prefixStart)
	case !locationName.MatchString(o.location):
		return nil, fmt.Errorf("LOCATION is %q; write it as europe-west1-b or westus2", o.location)
	case o.timeout <= 0 || o.patience <= 0:
		return nil, errors.New("TIMEOUT and PATIENCE must be above zero")
	}
	only, err := regexp.Compile(o.only)
	if err != nil {
		return nil, fmt.Errorf("ONLY: %w", err)
	}
	binary, err := filepath.Abs(o.binary)
	if err == nil && o.remove == "" {
		_, err = exec.LookPath(binary)
	}
	if err != nil {
		return nil, err
	}
	target, err := o.readTarget()
	if err != nil {
		return nil, err
	}
	if o.location != "" && target.GCP == nil && target.Azure == nil {
		return nil, errors.New("LOCATION is for Google Cloud and Azure only")
	}
	if o.location != "" && target.GCP != nil && !zoneName.MatchString(o.location) {
		return nil, fmt.Errorf("LOCATION is %q, and must be a zone such as europe-west1-b", o.location)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	account, err := gateway.Open(ctx, target, o.account)
	if err != nil {
		return nil, err
	}
	live := e2e.Live{Account: account, Prefix: o.remove, Location: o.location, Binary: binary, Patience: o.patience}
	if o.remove == "" {
		live.Prefix = prefixStart + strings.ToLower(rand.Text()[:8])
	}
	return &selfTest{options: o, live: live, selects: only.MatchString, report: &report{out: os.Stdout}}, nil
}

// readTarget takes nothing else from the settings, so their source and state are never used.
func (o options) readTarget() (config.Target, error) {
	settings, err := config.Load(o.settings, pflag.NewFlagSet("", pflag.ContinueOnError))
	if err != nil {
		return config.Target{}, err
	}
	targets := slices.DeleteFunc(settings.Targets, func(t config.Target) bool { return t.Implicit || o.target != "" && t.Name != o.target })
	switch {
	case len(targets) == 1:
		return targets[0], nil
	case len(targets) > 1:
		return config.Target{}, fmt.Errorf("%s has %d targets; name one with TARGET=NAME", o.settings, len(targets))
	}
	return config.Target{}, fmt.Errorf("%s has no %s", o.settings, strings.TrimSpace("target "+o.target))
}

// removeCommand returns what removes all that is under a prefix.
func (o options) removeCommand(prefix string) string {
	command := fmt.Sprintf("make conformance-live SETTINGS=%s ACCOUNT=%s", quoted(o.settings), quoted(o.account))
	if o.target != "" {
		command += " TARGET=" + quoted(o.target)
	}
	return command + " REMOVE=" + prefix
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

func quoted(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.NewReplacer("'", `'\''`, "$", "$$").Replace(word) + "'"
}
