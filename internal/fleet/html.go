package fleet

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed" // for the page and its script
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"math"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/render"
	"github.com/scalesync/scalesync/syncer"
)

var (
	//go:embed page.html
	pageSource string
	//go:embed page.js
	script string
)

// page is what page.html shows.
type page struct {
	*Fleet
	Tiles   []tile
	Reasons []policy.Reason
	Script  template.JS
	// ScriptHash lets the page's content policy allow that one script.
	ScriptHash string
}

type tile struct {
	Label, Detail string
	Value         any
	Alert         bool
}

// WriteHTML writes the table as one page that needs no network.
func (f *Fleet) WriteHTML(w io.Writer) error {
	hash := sha256.Sum256([]byte(script))
	buffered := bufio.NewWriter(w)
	err := render.Page(pageSource).Execute(buffered, page{f, f.tiles(), policy.Reasons, template.JS(script), base64.StdEncoding.EncodeToString(hash[:])})
	return cmp.Or(err, buffered.Flush())
}

func (f *Fleet) tiles() []tile {
	tiles := []tile{
		{Label: "Resources", Value: len(f.Resources), Detail: "in this table"},
		f.gitTile(),
	}
	if f.Past {
		unsure := f.count((*Resource).isUnsure)
		return append(tiles, tile{"Unsure", "may have been otherwise", unsure, unsure > 0})
	}
	unhealthy := f.unhealthy()
	atMax := syncer.CountReasons(unhealthy)[policy.AtMax]
	return append(tiles,
		tile{"Unhealthy", DescribeReasons(unhealthy), len(unhealthy), len(unhealthy) > 0},
		tile{"At the maximum", "cannot scale out", atMax, atMax > 0})
}

func (f *Fleet) gitTile() tile {
	t := tile{Label: "In Git", Value: f.count((*Resource).IsDeclared), Detail: "declared there"}
	switch unknown := f.count(func(r *Resource) bool { return r.Declared == nil }); unknown {
	case 0:
	case len(f.Resources):
		t.Value, t.Detail = "unknown", "what Git declares is not known"
	default:
		t.Detail += fmt.Sprintf("; %d unknown", unknown)
	}
	return t
}

// Bar is a row's headroom bar. Its lengths are percentages of the maximum.
type Bar struct {
	Used, Free, Min float64
	// Tone is full, tight or roomy.
	Tone string
}

// Bar returns nil unless the maximum and what runs are known.
func (r Row) Bar() *Bar {
	a := r.Amounts
	if a.Headroom == nil || *a.Max <= 0 {
		return nil
	}
	share := func(amount float64) float64 { return math.Round(min(amount / *a.Max, 1)*1000) / 10 }
	bar := &Bar{Used: share(*a.Running), Free: share(*a.Headroom), Tone: "roomy"}
	if a.Min != nil {
		bar.Min = share(*a.Min)
	}
	switch fixed := a.Min != nil && *a.Min >= *a.Max; {
	case fixed:
	case *a.Headroom == 0:
		bar.Tone = "full"
	case bar.Used >= 80:
		bar.Tone = "tight"
	}
	return bar
}
