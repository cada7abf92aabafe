package poll

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestAwaitKnowsTheOutcomeOnlyOfAnOperationThatEndsInTime(t *testing.T) {
	const unknown = "the platform did not confirm the write: "
	for name, c := range map[string]struct {
		takes            time.Duration
		failure, lookErr error
		want             string
	}{
		"succeeds":       {takes: time.Minute, want: "<nil>"},
		"fails":          {takes: time.Minute, failure: errors.New("no quota"), want: "no quota"},
		"outlasts":       {takes: time.Hour, want: unknown + "the update is still running"},
		"cannot be read": {lookErr: errors.New("no answer"), want: unknown + "no answer"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ends := time.Now().Add(c.takes)
				err := Await(t.Context(), 2*time.Minute, "the update", policy.Operation{Running: true}, func() (policy.Operation, error) {
					return policy.Operation{Running: time.Now().Before(ends), Failure: c.failure}, c.lookErr
				})
				require.Equal(t, fmt.Sprint(err), c.want)
			})
		})
	}
}
