package app

import (
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestParseTimeReadsEveryFormThatIsPrinted(t *testing.T) {
	want := time.Date(2030, time.March, 2, 18, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2030-03-02 18:00:00Z", "2030-03-02 18:00:00", "2030-03-02 18:00:00 UTC", "2030-03-02 18:00 UTC",
		"Sat 2030-03-02 18:00 UTC", "Sat 2030-03-02 18:00:00 UTC", "20300302T180000Z",
		"2030-03-02T18:00:00Z", "2030-03-02T18:00:00.000Z", "2030-03-02T19:00:00.000+01:00", "2030-03-02T18:00",
		"1h0m0s ago", "1h", " 2030-03-02 18:00 ",
	} {
		at, ok := ParseTime(text, want.Add(time.Hour))
		require.Equal(t, []any{text, at, ok}, []any{text, want, true})
	}
	for _, text := range []string{"2030-03-02 18:00 CET", "Mon 2030-03-02 18:00 UTC", "18:00", "ago", ""} {
		_, ok := ParseTime(text, want)
		require.Equal(t, []any{text, ok}, []any{text, false})
	}
}
