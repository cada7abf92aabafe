//go:build linux

package faults

import (
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var (
	kills    = flag.Int("kills", 12, "how often TestKilledAtRandom kills the daemon")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of TestKilledAtRandom's moments and edits")
)

// revive restarts a killed daemon, and requires that the time between is a gap.
func (s *scene) revive() {
	s.T.Helper()
	s.daemon = s.Start()
	s.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapDaemon })
}

func TestKilledBeforeTheIntent(t *testing.T) {
	onBothSides(t, func(t *testing.T, s *scene) {
		revision := s.begin()
		s.Must(s.daemon.Process.Signal(syscall.SIGSTOP))
		s.Eventually("the daemon to stand still", func() bool {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.daemon.Process.Pid))
			return err == nil && strings.Contains(string(stat), ") T ")
		})
		s.put("web", 15)
		s.daemon.Kill()
		equal(t, s.outcomes(), nil)
		s.requireWrites()

		s.revive()
		s.requireRecovered(revision, "web=10")
		equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
	})
}

// killAt kills the daemon during a repair, and returns the revision.
func (s *scene) killAt(at moment) string {
	s.T.Helper()
	held := s.trap(at)
	revision := s.begin()
	s.put("web", 15)
	held.await()
	s.daemon.Kill()
	held.release()
	equal(s.T, s.outcomes(), []audit.Outcome{audit.Unknown})
	return revision
}

func TestKilledBetweenIntentAndRequest(t *testing.T) {
	onBothSides(t, func(t *testing.T, s *scene) {
		revision := s.killAt(beforeRequest)
		s.requireWrites()
		s.revive()
		s.requireRecovered(revision, "web=10")
		equal(t, s.outcomes(), []audit.Outcome{audit.Failed, audit.Applied})
		equal(t, len(s.Records(audit.Drift)), 1)
	})
}

func TestKilledBetweenRequestAndOutcome(t *testing.T) {
	onBothSides(t, func(t *testing.T, s *scene) {
		revision := s.killAt(beforeReply)
		s.awaitRepair("web")
		s.revive()
		s.requireRecovered(revision, "web=10")
		equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
		equal(t, s.AwaitRecord(audit.DriftEnd, nil).Reason, audit.Reverted)
	})
}

func TestKilledAtRandom(t *testing.T) {
	w := newWorld(t)
	for _, target := range []e2e.Map{w.Kube, w.AWS} {
		target["prune"], target["prune_limit"] = true, *kills
	}
	const steady, edited = 15, 100_000
	sides := []side{kubeSide(w), awsSide(w)}
	// The API server logs a timeout for a caller that died, though its write may be stored.
	sides[0].applied, w.Unaudited = watchStored(w, edited), true
	random := mathrand.New(mathrand.NewPCG(*killSeed, 0))
	// No value comes twice, so that a write can be told from every other, and from an edit.
	declare := func(round int) string {
		var manifests []string
		for _, s := range sides {
			for i := range steady {
				manifests = append(manifests, s.manifest(fmt.Sprint("steady-", i), 10+round))
			}
			manifests = append(manifests, s.manifest(fmt.Sprint("brief-", round), 5))
		}
		return w.Commit("all.yaml", strings.Join(manifests, "---\n"))
	}
	revision := declare(0)
	d := w.Start()
	w.AwaitSync(revision)
	d.Stop()

	for round := 1; round <= *kills; round++ {
		revision = declare(round)
		for _, s := range sides {
			s.put(fmt.Sprint("steady-", random.IntN(steady)), edited+round)
		}
		// Most kills fall among the writes; the rest in the start and the fetch.
		killAfter(w, random.IntN(5) > 0, time.Duration(random.Int64N(int64(80*time.Millisecond))))
	}

	d = w.Start()
	w.AwaitSync(revision)
	d.Stop()
	w.Eventually("the killed daemons' git to end", func() bool { return len(processesIn(w.Dir)) == 0 })
	for _, s := range sides {
		s.requireRecordsMatchServer()
		for i := range steady {
			equal(t, s.value(fmt.Sprint("steady-", i)), 10+*kills)
		}
	}
	w.Run(0, "audit", "verify")
	w.Run(0, "diff")
	outcomes, open := map[audit.Outcome]int{}, 0
	for _, record := range w.Records(audit.Write) {
		if outcomes[record.Outcome]++; strings.Contains(record.Message, "live state") {
			open++
		} else if record.Outcome == audit.Unknown {
			t.Errorf("the write of record %d was never judged", record.Seq)
		}
	}
	left := slices.DeleteFunc(w.Records(audit.Release), func(r audit.Record) bool { return !strings.Contains(r.Message, "stays live") })
	equal(t, left, nil)
	t.Logf("%d kills with seed %d; the servers applied %d writes; the log has %v, of which %d were open at a kill",
		*kills, *killSeed, len(sides[0].applied())+len(sides[1].applied()), outcomes, open)
}

// killAfter starts a daemon, and kills it a delay after its start or its first intent.
func killAfter(w *e2e.World, firstIntent bool, delay time.Duration) {
	w.T.Helper()
	cmd, log := w.Command("run"), &e2e.Output{}
	cmd.Stderr = log
	w.Must(cmd.Start())
	defer func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // the state says how it ended
		if cmd.ProcessState.Exited() {
			w.T.Fatalf("the daemon ended by itself:\n%s", log)
		}
	}()
	w.Eventually("the first intent", func() bool { return !firstIntent || strings.Contains(log.String(), "msg=write") })
	time.Sleep(delay)
}

func TestTerminatedWithAWriteInFlight(t *testing.T) {
	onBothSides(t, func(t *testing.T, s *scene) {
		// What the daemon tells systemd shows that the signal has arrived.
		socket := "@scalesync-" + rand.Text()
		systemd, err := net.ListenPacket("unixgram", socket)
		s.Must(err)
		defer func() { s.Must(systemd.Close()) }()
		told := &e2e.Output{}
		go func() { _, _ = io.Copy(told, systemd.(net.Conn)) }() // it ends when the socket is closed
		s.Env = append(s.Env, "NOTIFY_SOCKET="+socket)

		held := s.trap(beforeReply)
		s.begin()
		s.put("web", 15)
		held.await()
		go func() {
			for !strings.Contains(told.String(), "STOPPING=1") && t.Context().Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			held.release()
		}()
		s.daemon.Stop()

		s.requireWrites("web=10")
		equal(t, s.outcomes(), []audit.Outcome{audit.Applied})
		records := s.Records()
		equal(t, records[len(records)-1].Event, audit.Stop)
	})
}

func TestSecondDaemonIsRefused(t *testing.T) {
	s := newScene(newWorld(t), kubeSide)
	revision := s.begin()
	s.Contains(s.Run(2, "run").Stderr, "another daemon is already running", s.StateDir)

	// With the socket gone, the file's lock is what refuses it.
	socket := filepath.Join(s.StateDir, "control.sock")
	s.Must(os.Rename(socket, socket+".away"))
	s.Contains(s.Run(2, "run").Stderr, "another scalesync process is using it")
	s.Must(os.Rename(socket+".away", socket))

	s.requireLastGoodEnforced(revision)
	s.requireRecovered(revision, "web=10")
	equal(t, len(s.Records(audit.Start)), 1)
}
