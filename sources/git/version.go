package git

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// Git 2.34 is the first to verify SSH signatures, and those before 2.32 cannot be kept
// from reading the user's settings.
const neededMajor, neededMinor = 2, 34

// ErrVersion means that the git program is missing, or too old.
var ErrVersion = fmt.Errorf("scalesync needs Git %d.%d or later", neededMajor, neededMinor)

// CheckVersion returns ErrVersion if the git program is missing or too old.
func CheckVersion(ctx context.Context) error { return OpenCheckout("").repo.checkVersion(ctx) }

// checkVersion remembers only a success, so an upgrade of Git needs no restart.
func (r *Repository) checkVersion(ctx context.Context) error {
	if r.versionOK.Load() {
		return nil
	}
	out, err := r.git(ctx, userEnv(), "version")
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w, and there is no git on PATH; install it", ErrVersion)
	} else if err != nil {
		return err
	}
	// A version that cannot be parsed is accepted.
	var major, minor int
	_, err = fmt.Sscanf(out, "git version %d.%d", &major, &minor)
	if err == nil && (major < neededMajor || major == neededMajor && minor < neededMinor) {
		return fmt.Errorf("%w, and the git on PATH is %s; upgrade it", ErrVersion, strings.Fields(out)[2])
	}
	r.versionOK.Store(true)
	return nil
}
