package audit

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// The edges of a small plot, in the units of its SVG in report.html.
const (
	smallLeft, smallRight = 48.0, 374.0
	smallTop, smallBottom = 8.0, 92.0
	// labelHeight is the least distance between two labels of levels.
	labelHeight = 13.0
)

// boundsChart is two step lines, with a band between them.
type boundsChart struct {
	Name, Range, Summary string
	From, To             string
	Levels               []mark
	Bands                []box
	Lines                []stroke
}

type stroke struct{ Class, Path string }

func (r *Report) boundsCharts() []boundsChart { return linesOf(r.Bounds, r.boundsChart) }

func (r *Report) boundsChart(h BoundsHistory) boundsChart {
	var values []float64
	for _, p := range h.Points {
		values = append(values, p.Min, p.Max)
	}
	values = slices.DeleteFunc(values, math.IsNaN)
	top := slices.Max(append(values, math.SmallestNonzeroFloat64))
	y := func(value float64) float64 { return tenths(smallBottom - max(value, 0)/top*(smallBottom-smallTop)) }
	// x returns where a point begins, or the right edge for the one after the last.
	x := func(i int) float64 {
		if i == len(h.Points) {
			return smallRight
		}
		return tenths(smallLeft + secondsBetween(r.Since, h.Points[i].Time)/max(secondsBetween(r.Since, r.Until), 0.001)*(smallRight-smallLeft))
	}

	c := boundsChart{Name: r.resourceName(h.Log, h.ID), Range: h.Range, From: showTime(r.Since), To: showTime(r.Until)}
	// The values that it ends on come first, since a label that would overlap is left out.
	slices.Reverse(values)
	for _, value := range slices.Concat([]float64{slices.Max(append(values, 0))}, values, []float64{0}) {
		if !slices.ContainsFunc(c.Levels, func(level mark) bool { return math.Abs(level.At-y(value)) < labelHeight }) {
			c.Levels = append(c.Levels, mark{y(value), h.Show(value)})
		}
	}
	for i, p := range h.Points {
		if math.IsNaN(p.Min) && math.IsNaN(p.Max) {
			continue
		}
		upper, lower := smallTop, smallBottom
		if !math.IsNaN(p.Max) {
			upper = y(p.Max)
		}
		if !math.IsNaN(p.Min) {
			lower = y(p.Min)
		}
		title := "From " + showTime(p.Time) + ": " + h.describe(p)
		c.Summary = c.Name + " ended with " + h.describe(p) + "."
		if x(i+1) > x(i) {
			c.Bands = append(c.Bands, box{X: x(i), Y: upper, Width: tenths(x(i+1) - x(i)), Height: tenths(max(lower-upper, 0)), Title: title})
		}
	}
	c.Lines = slices.Concat(
		h.stepLines("upper", func(p BoundsPoint) float64 { return p.Max }, x, y),
		h.stepLines("lower", func(p BoundsPoint) float64 { return p.Min }, x, y))
	return c
}

func (h BoundsHistory) describe(p BoundsPoint) string {
	var parts []string
	if !math.IsNaN(p.Min) {
		parts = append(parts, "minimum "+h.Show(p.Min))
	}
	if !math.IsNaN(p.Max) {
		parts = append(parts, "maximum "+h.Show(p.Max))
	}
	if p.Unsure {
		parts = append(parts, "unsure")
	}
	return strings.Join(parts, ", ")
}

// stepLines draws one bound: a solid line, and a dashed one for where it is unsure. A value
// that stood only for a moment is still a spike.
func (h BoundsHistory) stepLines(class string, bound func(BoundsPoint) float64, x func(int) float64, y func(float64) float64) []stroke {
	var sure, unsure strings.Builder
	before := math.NaN()
	for i, p := range h.Points {
		value, level := bound(p), &sure
		if p.Unsure {
			level = &unsure
		}
		if !math.IsNaN(value) && !math.IsNaN(before) && value != before {
			fmt.Fprintf(&sure, "M%g %gV%g", x(i), y(before), y(value))
		}
		before = value
		if !math.IsNaN(value) && x(i+1) > x(i) {
			fmt.Fprintf(level, "M%g %gH%g", x(i), y(value), x(i+1))
		}
	}
	return slices.DeleteFunc([]stroke{{class, sure.String()}, {class + " unsure", unsure.String()}}, func(s stroke) bool { return s.Path == "" })
}
