package input

import (
	"testing"

	"github.com/scalesync/scalesync/internal/testing/e2e"
)

func TestARangeToSundayIsImportedAndEqualsItsOtherSpellings(t *testing.T) {
	w := newWorld(t, e2e.AWS)
	w.PutSchedule(e2e.Operator, "daily", "autoScalingGroupName: web", "recurrence: 30 6 * * MON-SUN", "minSize: 1")
	runImport(w, 0)
	w.Contains(filesIn(w, "out")["aws/web/schedule-daily.yaml"], "30 6 * * MON-SUN")
	for recurrence, code := range map[string]int{"30 6 * * MON-SUN": 0, "30 6 * * *": 0, "30 6 * * 0-6": 0, "30 6 * * TUE-SUN": 1} {
		w.WriteFile("out/aws/web/schedule-daily.yaml", e2e.AWSDocument("ScheduledAction", "daily", "autoScalingGroupName: web", "recurrence: "+recurrence, "minSize: 1"))
		w.Run(code, "diff", "out")
	}
}
