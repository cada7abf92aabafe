package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var highWaterMark = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// peakOf returns a process's peak resident memory in megabytes, or false once it has ended.
func peakOf(process *os.Process) (float64, bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid)) // the file goes with the process
	found := highWaterMark.FindSubmatch(status)
	if found == nil {
		return 0, false
	}
	kilobytes, err := strconv.ParseFloat(string(found[1]), 64)
	return kilobytes * 1024 / 1e6, err == nil
}

func peakMegabytes(w *e2e.World, daemon *e2e.Daemon) float64 {
	megabytes, running := peakOf(daemon.Process)
	if !running {
		w.T.Fatal("the daemon has ended")
	}
	return megabytes
}

// cost is what one command took.
type cost struct {
	wall, cpu time.Duration
	megabytes float64
}

// measure runs a command, which must exit 0. It samples the kernel's high-water mark, as
// the peak that wait(2) gives starts from that of the parent.
func measure(w *e2e.World, args ...string) (used cost) {
	w.T.Helper()
	cmd, output, started := w.Command(args...), &e2e.Output{}, time.Now()
	cmd.Stdout, cmd.Stderr = output, output
	w.Must(cmd.Start())
	for range time.Tick(time.Millisecond) {
		megabytes, running := peakOf(cmd.Process)
		if !running {
			break
		}
		used.megabytes = megabytes
	}
	used.wall = time.Since(started)
	if err := cmd.Wait(); err != nil {
		w.T.Fatalf("scalesync %s: %v\n%.2000s", args[0], err, output)
	}
	used.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return used
}
