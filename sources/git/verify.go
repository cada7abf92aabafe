package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// ErrUntrusted reports a commit that none of the listed keys has signed.
var ErrUntrusted = errors.New("not trusted")

// gpgConfig trusts the imported keys, and keeps gpg from starting an agent or
// looking for other keys.
const gpgConfig = "trust-model always\nno-autostart\nno-auto-key-retrieve\n"

// Verify checks a fetched commit's signature against Options.AllowedSigners and
// Options.GPGKeys alone, and returns nil when neither is set. The error is
// ErrUntrusted if the fault is the commit's, and not, say, an unreadable key file.
func (r *Repository) Verify(ctx context.Context, sha string) error {
	if r.opts.AllowedSigners == "" && r.opts.GPGKeys == "" {
		return nil
	}
	if err := checkCommitID(sha); err != nil {
		return err
	}
	err := r.verify(ctx, sha)
	switch {
	case errors.Is(err, ErrUntrusted):
		return fmt.Errorf("commit %.12s is %w", sha, err)
	case err != nil:
		return fmt.Errorf("verify commit %.12s: %w", sha, err)
	}
	return nil
}

func (r *Repository) verify(ctx context.Context, sha string) error {
	commit, err := r.read(ctx, "cat-file", "commit", sha)
	if err != nil {
		return err
	}
	signature := signatureStart(commit)
	switch {
	case signature == "":
		return untrusted("it is not signed")
	case strings.HasPrefix(signature, "-----BEGIN SSH "):
		if err := r.checkVersion(ctx); err != nil {
			return err
		}
		return r.verifySSH(ctx, sha)
	case strings.HasPrefix(signature, "-----BEGIN PGP "):
		return r.verifyGPG(ctx, sha)
	}
	return untrusted("its signature is neither SSH nor OpenPGP")
}

func untrusted(why string) error { return fmt.Errorf("%w: %s", ErrUntrusted, why) }

// signatureStart returns the first line of a raw commit's signature, if any.
func signatureStart(commit string) string {
	headers, _, _ := strings.Cut(commit, "\n\n")
	for line := range strings.Lines(headers) {
		if name, value, _ := strings.Cut(line, " "); name == "gpgsig" || name == "gpgsig-sha256" {
			return value
		}
	}
	return ""
}

func (r *Repository) verifySSH(ctx context.Context, sha string) error {
	if r.opts.AllowedSigners == "" {
		return untrusted("it has an SSH signature, and only GPG keys are listed")
	}
	// git would report these two as a bad signature.
	if _, err := os.ReadFile(r.opts.AllowedSigners); err != nil {
		return err
	}
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		return err
	}
	return r.verifyCommit(ctx, r.localEnv(), sha, r.opts.AllowedSigners,
		"gpg.ssh.program=ssh-keygen", "gpg.ssh.allowedSignersFile="+r.opts.AllowedSigners, "gpg.minTrustLevel=fully")
}

func (r *Repository) verifyGPG(ctx context.Context, sha string) error {
	if r.opts.GPGKeys == "" {
		return untrusted("it has a GPG signature, and only SSH keys are listed")
	}
	home, err := os.MkdirTemp("", "scalesync-gpg-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	if err := os.WriteFile(filepath.Join(home, "gpg.conf"), []byte(gpgConfig), 0o600); err != nil {
		return err
	}
	env := append(r.localEnv(), "GNUPGHOME="+home)
	if _, err := r.run(ctx, env, "gpg", "--batch", "--quiet", "--import", "--", r.opts.GPGKeys); err != nil {
		return fmt.Errorf("import %s: %w", r.opts.GPGKeys, err)
	}
	return r.verifyCommit(ctx, env, sha, r.opts.GPGKeys, "gpg.openpgp.program=gpg")
}

// verifyCommit runs git verify-commit with every kind of signature turned off
// but the one that settings turn on.
func (r *Repository) verifyCommit(ctx context.Context, env []string, sha, keyFile string, settings ...string) error {
	args := []string{"-c", "gpg.openpgp.program=false", "-c", "gpg.ssh.program=false", "-c", "gpg.x509.program=false"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	_, err := r.git(ctx, env, append(args, "verify-commit", "--", sha)...)
	if isExit(err) {
		return untrusted(fmt.Sprintf("it has no valid signature by a key in %s (%v)", keyFile, err))
	}
	return err
}
