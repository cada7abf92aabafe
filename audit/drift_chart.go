package audit

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// The plot's edges, in the units of the SVG in report.html.
const (
	plotLeft, plotRight = 64.0, 1090.0
	plotTop, plotBottom = 10.0, 170.0
	maxBars, maxLabels  = 62, 9
)

// driftChart is the drift first seen in each slice of the period, stacked by ending,
// above a strip that shows the gaps.
type driftChart struct {
	// Unit names the length of a slice.
	Unit          string
	Bars, Gaps    []box
	Levels, Times []mark
}

type box struct {
	X, Y, Width, Height float64
	Class, Title        string
}

// mark is a label at a place on an axis.
type mark struct {
	At    float64
	Label string
}

// barParts orders the parts of a bar from the bottom up. The last takes the rest.
var barParts = []string{Reverted, Adopted, Undone, stillOpen, "other"}

// timeSlice is the time that one bar stands for, with its name and the layout of its labels.
type timeSlice struct {
	seconds      int64
	unit, layout string
}

// sliceFor returns the finest slice that keeps a period within maxBars.
func sliceFor(period float64) timeSlice {
	const hour, day = 3600, 24 * 3600
	for _, s := range []timeSlice{
		{1, "second", time.TimeOnly}, {10, "10 seconds", time.TimeOnly}, {60, "minute", "15:04"}, {600, "10 minutes", "15:04"},
		{hour, "hour", "Jan 2 15:04"}, {6 * hour, "6 hours", "Jan 2 15:04"}, {day, "day", "Jan 2"}, {7 * day, "week", time.DateOnly},
	} {
		if period <= float64(s.seconds*maxBars) {
			return s
		}
	}
	weeks := int64(math.Ceil(period / (7 * day * maxBars)))
	return timeSlice{weeks * 7 * day, fmt.Sprintf("%d weeks", weeks), time.DateOnly}
}

func (r *Report) driftChart() driftChart {
	s := sliceFor(secondsBetween(r.Since, r.Until))
	// Weeks begin on Monday, as Truncate counts from one.
	origin := r.Since.Truncate(time.Duration(min(s.seconds, 7*24*3600)) * time.Second)
	slicesTo := func(at time.Time) float64 { return secondsBetween(origin, at) / float64(s.seconds) }
	counts := make([][5]int, max(int(math.Ceil(slicesTo(r.Until))), 1))
	width := (plotRight - plotLeft) / float64(len(counts))

	tallest := 0
	totals := make([]int, len(counts))
	for _, drift := range r.Drifts {
		if i := int(slicesTo(drift.Time)); !drift.Time.Before(r.Since) && i < len(counts) {
			part := slices.Index(barParts, drift.Ending)
			if part < 0 {
				part = len(barParts) - 1
			}
			counts[i][part]++
			totals[i]++
			tallest = max(tallest, totals[i])
		}
	}

	c := driftChart{Unit: s.unit}
	step := levelStep(tallest)
	top := max((tallest+step-1)/step, 1) * step
	height := (plotBottom - plotTop) / float64(top)
	for level := 0; level <= top; level += step {
		c.Levels = append(c.Levels, mark{tenths(plotBottom - float64(level)*height), strconv.Itoa(level)})
	}
	for i, parts := range counts {
		x, y := plotLeft+float64(i)*width, plotBottom
		label := time.Unix(origin.Unix()+int64(i)*s.seconds, 0).UTC().Format(s.layout)
		if i%((len(counts)+maxLabels-1)/maxLabels) == 0 {
			c.Times = append(c.Times, mark{tenths(x + width/2), label})
		}
		for part, n := range parts {
			y -= float64(n) * height
			if n > 0 {
				title := fmt.Sprintf("%s: %d %s", label, n, barParts[part])
				c.Bars = append(c.Bars, box{tenths(x + width*0.12), tenths(y), tenths(width * 0.76), tenths(float64(n) * height), barParts[part], title})
			}
		}
	}
	watched := box{X: tenths(plotLeft + slicesTo(r.Since)*width), Width: tenths((slicesTo(r.Until) - slicesTo(r.Since)) * width), Class: "watched", Title: "No gap"}
	c.Gaps = []box{watched}
	for _, gap := range r.Gaps {
		from, to := slicesTo(gap.Since)*width, slicesTo(gap.Until)*width
		title := fmt.Sprintf("%s: %s, for %s%s", showTime(gap.Since), gap.meaning(), showSeconds(gap.Seconds), labelled(", in ", gap.Log))
		// However short it was, a gap stays visible.
		c.Gaps = append(c.Gaps, box{X: tenths(plotLeft + from), Width: tenths(max(to-from, 2)), Class: "gap", Title: title})
	}
	return c
}

// levelStep returns a round distance at which five grid lines reach tallest.
func levelStep(tallest int) int {
	for magnitude := 1; ; magnitude *= 10 {
		for _, factor := range []int{1, 2, 5} {
			if 5*factor*magnitude >= tallest {
				return factor * magnitude
			}
		}
	}
}

func tenths(x float64) float64 { return math.Round(x*10) / 10 }
