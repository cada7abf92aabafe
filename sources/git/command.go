package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// transportVariables are the prefixes of the GIT_ variables that say how to
// reach a remote. The rest would point git at another repository, change its
// output or trace secrets, and are dropped.
var transportVariables = []string{
	"GIT_SSH", "GIT_SSL_", "GIT_HTTP_", "GIT_PROXY_", "GIT_ALLOW_PROTOCOL=", "GIT_EXEC_PATH=",
	"GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=",
	"GIT_CONFIG_COUNT=", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_",
}

// userEnv is the environment for git with the user's settings, but no prompts
// and no repository.
func userEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") &&
			!slices.ContainsFunc(transportVariables, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return append(env,
		"GIT_DIR="+os.DevNull, // else git would look for one above the working directory
		"GIT_TERMINAL_PROMPT=0",
		"GIT_ASKPASS=", // set but empty, it also overrides core.askPass and SSH_ASKPASS
		"SSH_ASKPASS_REQUIRE=never",
		"GCM_INTERACTIVE=never",
		"GIT_NO_REPLACE_OBJECTS=1",
		"GIT_LITERAL_PATHSPECS=1",
		"LC_ALL=C",
	)
}

// A transport is how ls-remote and fetch reach the remote.
type transport struct{ env, flags []string }

// remoteEnv is the environment for talking to the remote.
func (r *Repository) remoteEnv(ctx context.Context) []string {
	env := userEnv()
	if os.Getenv("GIT_SSH_COMMAND") != "" || os.Getenv("GIT_SSH") != "" {
		return env
	}
	if _, err := r.git(ctx, env, "config", "--get", "core.sshCommand"); err == nil {
		return env
	}
	return append(env, "GIT_SSH_COMMAND=ssh -o BatchMode=yes")
}

// localEnv is the environment for work on the cache, in which the user's
// settings have no say. A checkout is found and read as the user's own git would.
func (r *Repository) localEnv() []string {
	if r.workTree != "" {
		return append(slices.DeleteFunc(userEnv(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_DIR=") }), "GIT_OPTIONAL_LOCKS=0")
	}
	return append(userEnv(),
		"GIT_DIR="+r.cache.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_COUNT=0")
}

// command prepares a process that ctx kills along with its children. A session
// of its own also leaves it no terminal to prompt on.
func command(ctx context.Context, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // an SSH control master may keep the pipes open
	return cmd
}

// exitError is the failure of a program that ran to its end, as opposed to one
// that could not start or was cut short.
type exitError struct {
	message string
	// refusedOwner is set if git would not enter a repository because of its owner.
	refusedOwner bool
}

func (e *exitError) Error() string { return e.message }

func isExit(err error) bool {
	_, exited := errors.AsType[*exitError](err)
	return exited
}

// run returns a program's output. Its errors hold no credentials.
func (r *Repository) run(ctx context.Context, env []string, program string, args ...string) (string, error) {
	return r.runWithInput(ctx, env, nil, program, args...)
}

func (r *Repository) runWithInput(ctx context.Context, env []string, input io.Reader, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.opts.Timeout, r.timeoutError())
	defer cancel()
	var stdout strings.Builder
	var stderr bytes.Buffer
	cmd := command(ctx, env, program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.workTree, input, &stdout, &stderr

	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.As(err, &exit):
		refused := refusedFolder(stderr.String())
		if refused != "" && r.workTree != "" {
			return "", otherOwnerError(refused)
		}
		message := oneLine(scrub(stderr.String(), r.opts.URL))
		if message == "" {
			message = program + ": " + exit.Error()
		}
		return "", &exitError{message: message, refusedOwner: refused != ""}
	}
	return "", err
}

func (r *Repository) timeoutError() error {
	return fmt.Errorf("no answer in %s: %w", r.opts.Timeout, context.DeadlineExceeded)
}

func (r *Repository) git(ctx context.Context, env []string, args ...string) (string, error) {
	return r.run(ctx, env, "git", args...)
}

// read runs a git command that fails only if the cache is damaged or lacks the
// commit it is asked about. After a failure, the next Fetch finds out which.
func (r *Repository) read(ctx context.Context, args ...string) (string, error) {
	out, err := r.git(ctx, r.localEnv(), args...)
	if isExit(err) {
		r.cache.markSuspect()
	}
	return out, err
}

// oneLine fits a program's complaints into one line of a log.
func oneLine(stderr string) string {
	const maxLines = 8
	var lines []string
	for line := range strings.Lines(stderr) {
		line = strings.Join(strings.Fields(strings.TrimPrefix(line, "fatal: ")), " ")
		if line != "" && len(lines) < maxLines {
			lines = append(lines, strings.TrimSuffix(line, "."))
		}
	}
	return strings.Join(lines, "; ")
}

// succeeds runs a git command that answers by its exit code.
func (r *Repository) succeeds(ctx context.Context, args ...string) (bool, error) {
	_, err := r.git(ctx, r.localEnv(), args...)
	if isExit(err) {
		return false, nil
	}
	return err == nil, err
}
