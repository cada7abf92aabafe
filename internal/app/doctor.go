package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/scalesync/scalesync/internal/control"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/git"
	"github.com/scalesync/scalesync/syncer"
)

// CheckResult is how a check ended.
type CheckResult string

// The results of a check.
const (
	CheckOK      CheckResult = "ok"
	CheckWarning CheckResult = "warning"
	CheckFailed  CheckResult = "failed"
	// CheckBlocked is a failure that stopped further checks.
	CheckBlocked CheckResult = "blocked"
)

// Check is one thing that Doctor tried.
type Check struct {
	// Subject is "state", "git", "notify" or a target's name.
	Subject string      `json:"subject"`
	What    string      `json:"check"`
	Result  CheckResult `json:"result"`
	Problem string      `json:"problem,omitempty"`
	// Hint says how to fix the problem.
	Hint string `json:"mend,omitempty"`
}

func newCheck(subject, what string, err error, severity CheckResult, hint string) Check {
	if err == nil {
		return Check{Subject: subject, What: what, Result: CheckOK}
	}
	return Check{subject, what, severity, err.Error(), hint}
}

// Doctor tries the state folder, Git, each selected target, and each permission
// that its mode needs. It changes nothing.
func Doctor(ctx context.Context, options Options, selection Selection) ([]Check, error) {
	a, err := load(options)
	if err != nil {
		return nil, err
	}
	targets, err := selectTargets(a.targets(), selection)
	if err != nil {
		return nil, err
	}
	checks := a.examine(ctx, targets, selection)
	if err := interruptOr(ctx, nil); err != nil {
		return nil, err
	}
	return checks, nil
}

func (a *app) examine(ctx context.Context, targets []target, selection Selection) []Check {
	checks := []Check{a.examineState(ctx)}
	revision, err := a.readGit(ctx, targets)
	revision = cmp.Or(revision, &syncer.Revision{})
	checks = append(checks, newCheck("git", "fetch "+cmp.Or(git.Redact(a.Source.URL), "the source"), err, CheckBlocked, fetchHint(err)))
	if err == nil { // a failed fetch has named an old Git itself
		checks = append(checks, examineGitVersion(ctx)...)
	}
	for i, webhook := range a.Notify {
		_, err := webhook.Address()
		checks = append(checks, newCheck("notify", fmt.Sprintf("have a URL for notify[%d]", i), err, CheckFailed, "set the variable in the daemon's environment"))
	}

	byTarget := make([][]Check, len(targets))
	var examining sync.WaitGroup
	for i, t := range targets {
		if documents, read := revision.Targets[t.Name]; selection.Narrows() || !t.Implicit || len(documents.Declarations)+len(documents.Faults) > 0 {
			examining.Go(func() { byTarget[i] = examineTarget(ctx, t, documents, read, selection.IDs) })
		}
	}
	examining.Wait()
	return append(checks, slices.Concat(byTarget...)...)
}

// examineGitVersion has a check only for a Git that is too old.
func examineGitVersion(ctx context.Context) []Check {
	err := git.CheckVersion(ctx)
	if !errors.Is(err, git.ErrVersion) {
		return nil
	}
	const hint = "until then, SSH signatures and diff --base fail, and this user's Git settings also apply to the cache"
	return []Check{newCheck("git", "check the version", err, CheckWarning, hint)}
}

func fetchHint(err error) string {
	switch {
	case errors.Is(err, git.ErrVersion):
		return "put such a git on this user's PATH"
	case errors.Is(err, git.ErrCache):
		return "commands keep that cache in this user's home: make the folder, or set XDG_CACHE_HOME to one that this user can write"
	}
	return "check source.url and source.ref, and that git ls-remote works for this user with no prompt"
}

func (a *app) examineState(ctx context.Context) Check {
	severity, hint := CheckFailed, "set state_dir to a folder that this user can write"
	err := a.checkState(ctx)
	if errors.Is(err, control.ErrNoAnswer) {
		severity, hint = CheckBlocked, "look at the daemon's process, as with systemctl status scalesync"
	} else if isDamage(err) {
		hint = recoveryHint
	} else if errors.Is(err, errNoStateDir) {
		hint += ", or make this one: " + makeFolderCommand(a.StateDir)
	}
	return newCheck("state", "keep the audit log in "+a.StateDir, err, severity, hint)
}

func (a *app) checkState(ctx context.Context) error {
	if daemon, err := control.Dial(ctx, a.StateDir); err != nil {
		return err
	} else if daemon != nil {
		return checkDaemon(ctx, daemon)
	}
	if err := a.verifyFile(ctx); err != nil {
		return err
	}
	for path := a.auditFile(); ; path = filepath.Dir(path) {
		switch err := unix.Access(path, unix.W_OK); {
		case err == nil:
			return nil
		case errors.Is(err, fs.ErrNotExist):
		case len(path) < len(filepath.Clean(a.StateDir)):
			return fmt.Errorf("%s %w in %s: %w", a.StateDir, errNoStateDir, path, err)
		default:
			return fmt.Errorf("%s: %w", path, err)
		}
	}
}

var errNoStateDir = errors.New("does not exist, and this user cannot make it")

// makeFolderCommand returns the command that makes a folder for this user.
func makeFolderCommand(dir string) string {
	return fmt.Sprintf("sudo install -d -o %d -g %d -m 750 %s", os.Geteuid(), os.Getegid(), policy.ShellWord(dir))
}

func checkDaemon(ctx context.Context, daemon *control.Client) error {
	// The daemon's own last check may be a day old. Its status keeps what this one finds.
	verifyErr := verify(ctx, daemon)
	if errors.Is(verifyErr, control.ErrNoAnswer) {
		return verifyErr
	}
	switch status, err := daemon.Status(ctx, Selection{}); {
	case err != nil:
		return err
	case status.AuditDamage != "":
		return fmt.Errorf("%w: %s", errUnsound, status.AuditDamage)
	case status.AuditError != "":
		return errors.New(status.AuditError)
	}
	return verifyErr
}

func examineTarget(ctx context.Context, t target, documents syncer.Documents, read bool, only policy.Filter) (checks []Check) {
	if read {
		var err error
		if len(documents.Faults) > 0 {
			err = fmt.Errorf("%s, the first: %s", Count(len(documents.Faults), "error"), documents.Faults[0])
		}
		checks = append(checks, newCheck(t.Name, "read the files at "+t.files.Where(), err, CheckFailed, "fix them; scalesync diff lists every error"))
	}
	place, err := t.Provider.Connect(ctx)
	checks = append(checks, newCheck(t.Name, "use "+cmp.Or(place.Label, "the credentials"), err, CheckBlocked, t.accessHint))
	if err != nil {
		return checks
	}
	needs := policy.Needs{Write: t.Enforce, Prune: t.Prune}
	for _, declaration := range documents.Declarations {
		if only.Selects(declaration.Ref.In(t.Name)) {
			needs.Refs, needs.Specs = append(needs.Refs, declaration.Ref), append(needs.Specs, declaration.Spec)
		}
	}
	for _, prefix := range only {
		under := func(ref policy.Ref) bool { return ref.In(t.Name).Under(prefix) }
		if read && len(documents.Faults) == 0 && prefix.Target() == t.Name && !slices.ContainsFunc(needs.Refs, under) {
			err := fmt.Errorf("nothing is declared under %s", prefix)
			checks = append(checks, newCheck(t.Name, "find "+string(prefix), err, CheckFailed, "check --id; "+policy.WholeNames))
		}
	}
	findings := t.Provider.Probe(ctx, needs)
	if t.WriteLog != nil {
		findings = append(findings, t.WriteLog.Probe(ctx))
	}
	for _, finding := range findings {
		severity := CheckFailed
		if finding.Optional {
			severity = CheckWarning
		} else if finding.Mend == "" {
			severity = CheckBlocked
		}
		checks = append(checks, newCheck(t.Name, finding.What, finding.Err, severity, cmp.Or(finding.Mend, t.accessHint)))
	}
	return checks
}
