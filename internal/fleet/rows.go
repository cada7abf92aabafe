package fleet

import (
	"io"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/render"
)

// Row is one line of the table. A resource has one for each of its ranges, and at least one.
type Row struct {
	*Resource
	// First is set on the first of its resource.
	First   bool
	Amounts Amounts
	gauge   policy.Gauge
}

// Rows returns the lines of the table.
func (f *Fleet) Rows() []Row {
	rows := make([]Row, 0, len(f.Resources))
	for i := range f.Resources {
		r := &f.Resources[i]
		if len(r.gauges) == 0 {
			rows = append(rows, Row{Resource: r, First: true})
		}
		for j, g := range r.gauges {
			rows = append(rows, Row{r, j == 0, amountsOf(g), g})
		}
	}
	return rows
}

// Word words one of the row's amounts. It is "" for nil.
func (r Row) Word(amount *float64) string {
	if amount == nil {
		return ""
	}
	return r.gauge.Word(*amount)
}

// Number is Word with no unit, for sorting and for CSV.
func (Row) Number(amount *float64) string { return Row{}.Word(amount) }

// InGit says yes, no or unknown.
func (r Row) InGit() string {
	switch {
	case r.Declared == nil:
		return "unknown"
	case *r.Declared:
		return "yes"
	}
	return "no"
}

// WriteCSV writes the rows with plain numbers, so memory is in bytes.
func (f *Fleet) WriteCSV(w io.Writer) error {
	var text strings.Builder
	text.WriteString(render.CSVLine([]string{"id", "declared", "min", "max", "running", "headroom", "unit", "health", "details", "owner", "file"}))
	for _, r := range f.Rows() {
		var declared, file string
		if r.Declared != nil {
			declared = policy.Show(*r.Declared)
		}
		if r.Source != nil {
			file = r.Source.File
		}
		a := r.Amounts
		text.WriteString(render.CSVLine([]string{
			string(r.ID), declared, r.Number(a.Min), r.Number(a.Max), r.Number(a.Running), r.Number(a.Headroom), a.Unit,
			r.State(), strings.Join(r.Sentences(), " "), r.Owner, file,
		}))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
