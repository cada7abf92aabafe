// Package vm follows docs/deployment.md under a real systemd. Each test boots a fresh
// virtual machine with no network card, in which this same program runs the test's body.
package vm

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var (
	system  = flag.String("system", "", "the `folder` that root.sh printed")
	release = flag.String("release", "", "the `folder` of the last release, with its .deb in dist/")
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	repository = "../.."
	// payload is where the machine mounts the files that it is given.
	payload = "/mnt"
	// guestMark is on the kernel's command line. The tests install packages and set the
	// clock, so no flag or variable can make them run elsewhere.
	guestMark = "scalesync_vm_test"
)

// inMachine runs a test's body in a fresh machine.
func inMachine(t *testing.T, body func(*machine)) {
	if arguments, _ := os.ReadFile("/proc/cmdline"); strings.Contains(string(arguments), guestMark) {
		body(newMachine(t))
		return
	}
	if *system == "" {
		t.Skip("make vm-test runs this")
	}
	t.Parallel()
	dir := t.TempDir()
	packPayload(t, dir)
	err := boot(t.Context(), dir)
	output, _ := os.ReadFile(filepath.Join(dir, "output")) // absent if the machine did not start
	t.Logf("in the machine:\n%s", strings.ReplaceAll(string(output), "\r", ""))
	if err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		console, _ := os.ReadFile(filepath.Join(dir, "console"))
		t.Fatalf("the test did not pass in the machine (error of qemu: %v). Its console ends:\n%s", err, console[max(len(console)-2000, 0):])
	}
}

// packScript lays out the packages, and of a built clone what make install needs.
const packScript = `
mkdir -p "$DIR/files/new" "$DIR/files/released" "$DIR/files/clone/bin"
cp dist/*_amd64.deb dist/*-linux-amd64.tar.gz "$DIR/files/new"
cp "$RELEASE"/dist/*_amd64.deb "$DIR/files/released"
cp -R Makefile configs docs packaging systemd "$DIR/files/clone"
cp bin/scalesync "$DIR/files/clone/bin"
cp "$TEST" "$DIR/files/vm.test"
printf '#!/bin/sh\n%s\n' "$COMMAND" >"$DIR/files/start"
chmod -R a+rX "$DIR/files"
chmod +x "$DIR/files/start"
PATH=$PATH:/usr/sbin mkfs.ext4 -q -d "$DIR/files" "$DIR/payload.img" 1G
`

func packPayload(t *testing.T, dir string) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := fmt.Sprintf("TEST_SCALESYNC_BINARY=%s/clone/bin/scalesync %[1]s/vm.test -test.v -test.run '^%s$' >/dev/ttyS1 2>&1", payload, t.Name())
	pack := exec.Command("sh", "-ec", packScript)
	pack.Dir, pack.Env = repository, append(os.Environ(), "DIR="+dir, "RELEASE="+*release, "TEST="+self, "COMMAND="+command)
	if output, err := pack.CombinedOutput(); err != nil {
		t.Fatalf("pack the machine's files: %v\n%s", err, output)
	}
}

// boot returns once the machine has powered off. What it wrote to its disks is dropped.
func boot(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, 40*time.Minute)
	defer cancel()
	kernelArguments := []string{
		"root=/dev/vda rw console=ttyS0 quiet panic=-1 apparmor=0 mitigations=off cryptomgr.notests", guestMark,
		// systemd makes a unit of these commands, and powers off when it ends.
		`systemd.run="/bin/mount /dev/vdb ` + payload + `" systemd.run=` + payload + "/start",
		"systemd.run_success_action=poweroff-force systemd.run_failure_action=poweroff-force",
		"systemd.unit=multi-user.target systemd.wants=kernel-command-line.service",
		// apt's timers would fire when a test sets the clock, and take its lock.
		"systemd.mask=apt-daily.timer systemd.mask=apt-daily-upgrade.timer",
		// These take most of the time to boot, and nothing here needs them.
		"systemd.mask=systemd-udev-trigger.service systemd.mask=getty.target systemd.mask=serial-getty@ttyS0.service",
	}
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64",
		"-accel", "tcg", "-m", "2048", "-nodefaults", "-nic", "none", "-display", "none", "-no-reboot", "-snapshot",
		"-kernel", filepath.Join(*system, "vmlinuz"), "-initrd", filepath.Join(*system, "initrd.img"),
		"-append", strings.Join(kernelArguments, " "),
		"-drive", "if=virtio,format=raw,file="+filepath.Join(*system, "root.img"),
		"-drive", "if=virtio,format=raw,file="+filepath.Join(dir, "payload.img"),
		"-serial", "file:"+filepath.Join(dir, "console"), "-serial", "file:"+filepath.Join(dir, "output"))
	if output, err := qemu.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
