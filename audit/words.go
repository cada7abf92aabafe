package audit

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

func (r *Record) fieldLines() []string { return linesOf(r.Fields, policy.Field.String) }

func (r *Record) windowLines() []string {
	return linesOf(r.Windows, func(name string) string { return "window " + name })
}

func (r *Record) commitLines() []string {
	return linesOf(r.Commits, func(c policy.Commit) string { return fmt.Sprintf("%s %s (%s)", shortHash(c.ID), c.Subject, c.Author) })
}

func (r *Record) candidateLines() []string {
	return linesOf(r.Candidates, func(a policy.Actor) string { return "possibly " + a.String() })
}

func linesOf[T, L any](items []T, show func(T) L) []L {
	lines := make([]L, len(items))
	for i, item := range items {
		lines[i] = show(item)
	}
	return lines
}

func shortHash(hash string) string {
	if strings.HasPrefix(hash, "local:") {
		return hash // a path, for files that did not come from Git
	}
	return fmt.Sprintf("%.8s", hash)
}

// labelled returns text behind its label, or nothing if text is empty.
func labelled(label, text string) string {
	if text == "" {
		return ""
	}
	return label + text
}

// joinSet joins the parts that are not empty.
func joinSet(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// showTime is a time for people, in UTC.
func showTime(at time.Time) string { return at.UTC().Format(time.DateTime) }

// showSeconds is a length of time for people, in its two largest units.
func showSeconds(seconds float64) string {
	const minute, hour, day = 60, 60 * 60, 24 * 60 * 60
	switch whole := int64(math.Round(seconds)); {
	case seconds > 0 && seconds < 1:
		return fmt.Sprintf("%.0fms", seconds*1000)
	case whole < minute:
		return fmt.Sprintf("%ds", whole)
	case whole < hour:
		return fmt.Sprintf("%dm %02ds", whole/minute, whole%minute)
	case whole < day:
		return fmt.Sprintf("%dh %02dm", whole/hour, whole%hour/minute)
	default:
		return fmt.Sprintf("%dd %02dh", whole/day, whole%day/hour)
	}
}
