//go:build linux

package faults

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

// sample holds the values of one scrape, by series.
type sample map[string]float64

const (
	// anonymous is resident memory without mapped files, such as the growing audit log.
	anonymous   = "anonymous_bytes"
	elapsed     = "elapsed_seconds"
	heapGoal    = "go_memstats_next_gc_bytes" // a fixed multiple of the live heap
	goroutines  = "go_goroutines"
	descriptors = "process_open_fds"
	cpuSeconds  = "process_cpu_seconds_total"
	megabyte    = 1 << 20
)

// scraper scrapes a daemon's metrics several times a second.
type scraper struct {
	// stop ends that, and returns one last sample.
	stop func() sample

	mu      sync.Mutex
	samples []sample
}

func startScraping(w *e2e.World, d *e2e.Daemon) *scraper {
	address := regexp.MustCompile(`serving metrics.*?(127\.0\.0\.1:\d+)`).FindStringSubmatch(d.Log.String())[1]
	s, started := &scraper{}, time.Now()
	stopped, last := make(chan struct{}), make(chan sample)
	go func() {
		pace := time.NewTicker(250 * time.Millisecond)
		defer pace.Stop()
		for isLast := false; ; {
			values, err := scrape(address, d.Process.Pid)
			if err != nil {
				w.T.Errorf("scrape the metrics: %v", err)
			}
			if isLast {
				last <- values
				return
			}
			if err == nil {
				values[elapsed] = time.Since(started).Seconds()
				s.mu.Lock()
				s.samples = append(s.samples, values)
				s.mu.Unlock()
			}
			select {
			case <-stopped:
				isLast = true
			case <-pace.C:
			}
		}
	}()
	s.stop = sync.OnceValue(func() sample {
		close(stopped)
		return <-last
	})
	w.T.Cleanup(func() { s.stop() })
	return s
}

// take returns the samples since its last call.
func (s *scraper) take() (samples []sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	samples, s.samples = s.samples, nil
	return samples
}

func scrape(address string, pid int) (sample, error) {
	response, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(response.Body)
	statm, errStatm := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, resident, shared int
	_, errPages := fmt.Sscan(string(statm), &size, &resident, &shared)
	values := sample{anonymous: float64((resident - shared) * os.Getpagesize())}
	for line := range strings.Lines(string(text)) {
		series, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(number, 64); err == nil {
			values[series] = value
		}
	}
	return values, errors.Join(err, response.Body.Close(), errStatm, errPages)
}

// requireLevel compares the last quarter of some samples with the second, as the first is
// for warming up. It takes medians, since work in hand makes peaks and a reload makes dips.
func requireLevel(t *testing.T, part string, samples []sample) {
	t.Helper()
	const shortest = time.Minute
	if len(samples) == 0 || samples[len(samples)-1][elapsed]-samples[0][elapsed] < shortest.Seconds() {
		t.Logf("%s: under %s, which is too short to show a leak", part, shortest)
		return
	}
	t.Logf("%s:\n%s", part, tabulate(samples))
	quarter := len(samples) / 4
	early, late := samples[quarter:2*quarter], samples[3*quarter:]
	for name, slack := range map[string]float64{anonymous: 12 * megabyte, heapGoal: 4 * megabyte, goroutines: 20, descriptors: 8} {
		if before, after := median(early, name), median(late, name); before == 0 || after > before+slack {
			t.Errorf("%s, %s went from %.0f to %.0f", part, name, before, after)
		}
	}
}

func median(samples []sample, name string) float64 {
	var values []float64
	for _, s := range samples {
		values = append(values, s[name])
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// tabulate gives the medians of each eighth of the samples.
func tabulate(samples []sample) string {
	table := "second  anonymous MB  heap goal MB  goroutines  descriptors  CPU s\n"
	for part := range slices.Chunk(samples, (len(samples)+7)/8) {
		end := part[len(part)-1]
		table += fmt.Sprintf("%6.0f  %12.1f  %12.1f  %10.0f  %11.0f  %5.1f\n", end[elapsed], median(part, anonymous)/megabyte,
			median(part, heapGoal)/megabyte, median(part, goroutines), median(part, descriptors), end[cpuSeconds])
	}
	return table
}
