package control

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestAReportIsTheSameThroughTheSocket(t *testing.T) {
	t.Parallel()
	day := func(n int) time.Time { return time.Date(2026, 3, n, 0, 0, 0, 0, time.UTC) }
	var now time.Time
	store, err := audit.Open(filepath.Join(t.TempDir(), "audit.db"), audit.Options{Now: func() time.Time { return now }})
	require.Equal(t, err, nil)
	t.Cleanup(func() { require.Equal(t, store.Close(), nil) })
	const web, api = "prod/hpa/shop/web", "prod/hpa/shop/api"
	for i, record := range []audit.Record{
		{Event: audit.Drift, ID: web}, {Event: audit.Pause, ID: api}, {Event: audit.Drift, ID: api},
		{Event: audit.DriftEnd, ID: api, Of: 3, Reason: audit.Reverted}, {Event: audit.Hold, ID: web},
		{Event: audit.Gap, Reason: audit.GapDaemon, Since: day(3), Until: day(6)},
	} {
		now = day(1 + i)
		require.Equal(t, store.Update(func(tx *audit.Tx) { tx.Append(record) }), nil)
	}
	client := serve(t, NewServer(t.Context(), Daemon{Store: store}).Handler)
	for drifts, q := range []audit.Query{{Since: day(5), IDs: policy.Filter{api}}, {Since: day(5)}, {Since: day(3), Until: day(4)}} {
		var texts [2]strings.Builder
		for i, log := range []Log{store, client} {
			report, err := log.Report(t.Context(), q)
			require.Equal(t, err, nil)
			require.Equal(t, report.Totals.Drifts, drifts)
			require.Equal(t, report.Write(&texts[i], "json"), nil)
		}
		require.Equal(t, texts[1].String(), texts[0].String())
	}
}
