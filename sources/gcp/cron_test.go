package gcp

import (
	"testing"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestSchedulesAreEqualIfTheyFireAtTheSameTimes(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"0 7 * * 1-5", "0 7 ? * mon-fri *"}:   true,
		{"0 7 * * *", "0 7 * * 0-6"}:           true,
		{"0 * * * *", "0 0-23 * 1-12 *"}:       true,
		{"0 7 L * *", "0  7 L * *"}:            true,
		{"0 7 1 * *", "0 7 1 * 0-6"}:           false,
		{"0 7 * * 1-5", "0 7 * * 1-6"}:         false,
		{"0 7 * * 1-5", "0 7 * * 1-5 2030"}:    false,
		{"0 7 1 1 * 2030", "0 7 1 JAN * 2030"}: true,
	} {
		t.Run(pair[0]+" and "+pair[1], func(t *testing.T) { require.Equal(t, sameSchedule(pair[0], pair[1]), want) })
	}
}

func TestOnlyTheWrongShapeOfAScheduleIsAFault(t *testing.T) {
	for text, warnings := range map[string][]bool{
		"0 7 ? * MON-FRI 2030": nil,
		"0 7 L * *":            {true},
		"0 7 * * 7":            {true},
		"0 7 * * mon-sun":      {true},
		"0 22-2 * * *":         {true},
		"0 7 * *":              {false},
		"TZ=UTC 0 7 * * *":     {false},
	} {
		t.Run(text, func(t *testing.T) {
			c := policy.NewChecker(nil)
			checkCron(text, c)
			var got []bool
			for _, problem := range c.Problems() {
				got = append(got, problem.Warning)
			}
			require.Equal(t, got, warnings)
		})
	}
}
