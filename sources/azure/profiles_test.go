package azure

import (
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/scalesync/scalesync/internal/policy"
)

func TestEveryWindowsZoneLoads(t *testing.T) {
	for name := range windowsZones {
		if zoneNamed(strings.ToUpper(name)) == nil {
			t.Errorf("%s does not load", name)
		}
	}
}

// Berlin's clocks go from 02:00 to 03:00 on Sunday 31 March 2030.
const weekInBerlin = `
enabled: true
profiles:
- {name: unused}
- {name: office, recurrence: {schedule: {timeZone: W. Europe Standard Time, days: [Monday, Friday], hours: [9], minutes: [0]}}}
- {name: quiet, recurrence: {schedule: {timeZone: W. Europe Standard Time, days: [Monday, Friday], hours: [17], minutes: [30]}}}
- {name: sale, fixedDate: {timeZone: Tokyo Standard Time, start: "2030-04-03T09:00:00Z", end: "2030-04-04T09:00:00Z"}}
- {name: later, fixedDate: {start: "2030-04-03T12:00:00Z", end: "2030-04-04T12:00:00Z"}}
`

func TestProfileInForce(t *testing.T) {
	var tree any
	if err := yaml.Unmarshal([]byte(weekInBerlin), &tree); err != nil {
		t.Fatal(err)
	}
	for at, want := range map[string]string{
		"2030-03-29T07:59:59Z": "quiet",
		"2030-03-29T08:00:00Z": "office",
		"2030-03-29T16:29:59Z": "office",
		"2030-03-29T16:30:00Z": "quiet",
		"2030-04-01T06:59:59Z": "quiet",
		"2030-04-01T07:00:00Z": "office",
		"2030-04-02T23:59:59Z": "quiet",
		"2030-04-03T00:00:00Z": "sale",
		"2030-04-03T12:00:00Z": "sale",
		"2030-04-04T00:00:00Z": "later",
		"2030-04-04T12:00:00Z": "quiet",
	} {
		now, err := time.Parse(time.RFC3339, at)
		if got := rangesInForce(policy.SpecOf(tree), now); err != nil || len(got) != 1 || got[0].Max.String() != "profiles["+want+"].capacity.maximum" {
			t.Errorf("at %s: got %v, %v; want %s", at, got, err, want)
		}
	}
}
