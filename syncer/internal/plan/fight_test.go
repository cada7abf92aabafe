package plan

import (
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestTruceDoublesUpToADayAndIsForgottenAfterAQuietDay(t *testing.T) {
	kind, declared, now := &policy.Kind{}, policy.Spec{"max": 10.0}, time.Unix(1e9, 0)
	var f Fight
	truceAfter := func(reverts int, apart time.Duration) time.Duration {
		for range reverts {
			now = now.Add(apart)
			f = f.at(now, kind, declared, true).reverted(declared, now)
		}
		f = f.at(now, kind, declared, true)
		truce := max(f.Until.Sub(now), 0)
		now = now.Add(truce)
		return truce
	}
	if truce := truceAfter(20, 16*time.Minute); truce != 0 {
		t.Fatalf("four reverts an hour led to a truce of %s", truce)
	}
	now = now.Add(time.Hour)
	for _, hours := range []time.Duration{1, 2, 4, 8, 16, 24, 24} {
		if truce := truceAfter(5, time.Second); truce != hours*time.Hour {
			t.Fatalf("the truce is %s, want %s", truce, hours*time.Hour)
		}
	}
	now = now.Add(25 * time.Hour)
	if truce := truceAfter(5, time.Second); truce != time.Hour {
		t.Fatalf("after a quiet day the truce is %s", truce)
	}
}
