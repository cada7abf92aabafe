package awssim

import (
	"regexp"
	"strconv"
	"time"
)

// expression is an application action's Schedule. It has one of at, every and cron.
type expression struct {
	at    time.Time
	every time.Duration
	cron  *calendar
}

var (
	expressionForm = regexp.MustCompile(`^(at|rate|cron)\((.+)\)$`)
	rateForm       = regexp.MustCompile(`^([1-9]\d{0,4}) (minute|hour|day)s?$`)
	rateUnits      = map[string]time.Duration{"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}
)

func parseExpression(schedule, zoneName string) (expression, *apiError) {
	zone, err := parseZone(zoneName)
	if err != nil {
		return expression{}, err
	}
	var e expression
	switch parts := expressionForm.FindStringSubmatch(schedule); {
	case parts == nil:
	case parts[1] == "at":
		e.at, _ = time.ParseInLocation("2006-01-02T15:04:05", parts[2], zone) // zero on error
	case parts[1] == "cron":
		e.cron = parseCalendar(parts[2], zone)
	default:
		if rate := rateForm.FindStringSubmatch(parts[2]); rate != nil {
			n, _ := strconv.Atoi(rate[1])
			e.every = time.Duration(n) * rateUnits[rate[2]]
		}
	}
	if e.at.IsZero() && e.every == 0 && e.cron == nil {
		return e, invalid("Invalid schedule expression %s: must be at(yyyy-mm-ddThh:mm:ss), rate(value unit) or cron(fields)", schedule)
	}
	return e, nil
}
