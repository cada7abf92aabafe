package app

import (
	"cmp"
	"context"
	"errors"
)

// ReadReport reports on the named files, or with none on the log that OpenLog finds.
// withBounds adds the histories that the HTML charts.
func ReadReport(ctx context.Context, options Options, files []string, q Query, withBounds bool) (*Report, error) {
	if len(files) > 1 {
		logs, err := openMerged(ctx, files)
		if err != nil {
			return nil, err
		}
		report, err := logs.Report(ctx, q)
		if err == nil && withBounds {
			noteNoCharts(report, addBounds(ctx, report, logs.logSnapshots))
		}
		return report, errors.Join(err, ctx.Err(), logs.Close())
	}
	log, err := OpenLog(ctx, options, cmp.Or(files...))
	if err != nil {
		return nil, err
	}
	report, err := log.Report(ctx, q)
	if err := cmp.Or(err, log.Close()); err != nil {
		return nil, err
	}
	report.File = cmp.Or(files...)
	if !withBounds || len(report.Changed()) == 0 {
		return report, nil
	}
	logs, err := openSnapshots(ctx, options, files)
	if err == nil {
		err = errors.Join(addBounds(ctx, report, logs), logs.Close())
	}
	noteNoCharts(report, err)
	return report, ctx.Err()
}

// noteNoCharts lets a report stand without its charts.
func noteNoCharts(report *Report, err error) {
	if err != nil {
		report.Bounds, report.Notes = nil, append(report.Notes, "The charts of bounds could not be made: "+err.Error())
	}
}
