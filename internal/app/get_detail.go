package app

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/manifest"
)

// recentRecords is how much of its history one resource is shown with.
const recentRecords = 10

// addHistory gives the table's one resource its latest records, where there is a log.
func addHistory(ctx context.Context, options Options, request GetRequest, f *Fleet) {
	r := &f.Resources[0]
	r.Detailed = true
	query := Query{IDs: policy.Filter{r.ID}, Limit: recentRecords}
	if f.Past {
		query.Until = request.At.Add(time.Millisecond)
	}
	log, err := openRecords(ctx, options, request.Files)
	if err == nil {
		err = errors.Join(log.Records(ctx, query, func(record audit.Record) error {
			r.History = append(r.History, record)
			return nil
		}), log.Close())
	}
	if err != nil && !errors.Is(err, errNoLog) {
		f.Warnings = append(f.Warnings, "its history could not be read: "+err.Error())
	}
}

// recordSource is one log, or several that are merged.
type recordSource interface {
	Records(ctx context.Context, q audit.Query, each func(audit.Record) error) error
	io.Closer
}

// openRecords opens the named files, or with none the log that OpenLog finds.
func openRecords(ctx context.Context, options Options, files []string) (recordSource, error) {
	if cmp.Or(files...) == "" {
		return OpenLog(ctx, options, "")
	}
	return openMerged(ctx, files)
}

// SpecText returns a resource's spec as YAML.
func SpecText(r *FleetResource) (string, error) {
	text, err := manifest.Render(policy.Untyped.Node(r.Spec))
	return string(text), err
}

// WriteHistory writes a resource's records as audit log does.
func WriteHistory(r *FleetResource, out io.Writer, colour bool) error {
	writer, err := audit.NewLogWriter(out, "text", colour)
	for i := 0; err == nil && i < len(r.History); i++ {
		err = writer.Write(r.History[i])
	}
	return err
}
