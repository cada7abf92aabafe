package compat

import (
	"errors"
	"fmt"
	"go/ast"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

var (
	metricsAddress = regexp.MustCompile(`serving metrics.*?(127\.0\.0\.1:\d+)`)
	metricType     = regexp.MustCompile(`(?m)^# TYPE (scalesync_\w+) (\w+)$`)
	metricSeries   = regexp.MustCompile(`(?m)^(scalesync_\w+)(\S*) `)
	// These labels hold what one run happened to do, and not a fixed set of words.
	freeLabel = regexp.MustCompile(`\b(operation|version)="[^"]*"`)
)

func TestMetricsAreKept(t *testing.T) {
	released, current := builds(t)
	t.Parallel()
	before := scrape(t, released)
	for _, name := range metricNames(t, released) {
		if !before[name+" is served"] {
			t.Errorf("the release has %s, and this test does not make it appear", name)
		}
	}
	requireKept(t, before, scrape(t, current))
}

// scrape runs a daemon on every platform of the release, and returns its series.
func scrape(t *testing.T, b build) facts {
	w := e2e.On(t, releasedPlatforms...)
	w.Binary = b.binary()
	var manifests []string
	for _, h := range w.Harnesses() {
		manifests = append(manifests, h.Declare("item", 5))
	}
	revision := w.Commit("all.yaml", strings.Join(manifests, "---\n"))
	daemon := w.Start("--listen", "127.0.0.1:0")
	defer daemon.Stop()
	w.AwaitSync(revision)
	awaitFreshReads(w)

	response, err := http.Get("http://" + metricsAddress.FindStringSubmatch(daemon.Log.String())[1] + "/metrics")
	w.Must(err)
	body, err := io.ReadAll(response.Body)
	w.Must(errors.Join(err, response.Body.Close()))
	page, found := freeLabel.ReplaceAllString(string(body), "$1"), facts{}
	for _, match := range metricType.FindAllStringSubmatch(page, -1) {
		found[match[1]+" is served"] = true
		found[fmt.Sprintf("%s is a %s", match[1], match[2])] = true
	}
	for _, match := range metricSeries.FindAllStringSubmatch(page, -1) {
		found[match[1]+match[2]+" is a series"] = true
	}
	return found
}

// metricNames returns those in a build's source.
func metricNames(t *testing.T, b build) (names []string) {
	for _, p := range b.packages(t) {
		for expr := range p.info.Types {
			if _, isLiteral := expr.(*ast.BasicLit); isLiteral && strings.HasPrefix(p.text(expr), "scalesync_") {
				names = append(names, p.text(expr))
			}
		}
	}
	return names
}
