package aws

import (
	"math"
	"regexp"

	"github.com/scalesync/scalesync/internal/policy"
)

func checkMetric(metric policy.Spec, c policy.Checker) {
	c.RequireIn(metric, "metricName", "namespace")
	for i, dimension := range policy.Dig[[]any](metric, "dimensions") {
		c.At("dimensions").Item(i).RequireIn(policy.Dig[policy.Spec](dimension), "name", "value")
	}
}

// checkPeriod only warns of longer periods: AWS has been seen to store them in a query.
func checkPeriod(object policy.Spec, c policy.Checker) {
	switch period, set := object["period"].(float64); {
	case !set || period == 10 || period == 30 || period == 60:
	case period > 0 && math.Mod(period, 60) == 0:
		c.At("period").Warn("is %v, but AWS documents only 10, 30 and 60", period)
	default:
		c.At("period").Fault("is %v; it must be 10, 30 or 60", period)
	}
}

var queryID = regexp.MustCompile(`^[a-z][A-Za-z0-9_]{0,254}$`)

func checkQueries(queries []any, c policy.Checker, checkPeriod func(policy.Spec, policy.Checker)) {
	seen := map[string]bool{}
	returning := 0
	for i, item := range queries {
		query, c := policy.Dig[policy.Spec](item), c.Item(i)
		switch id := policy.Dig[string](query, "id"); {
		case !c.At("id").Require(id != ""):
		case !queryID.MatchString(id):
			c.At("id").Fault("cannot be %q; start with a lower-case letter, then use letters, digits and _", id)
		case seen[id]:
			c.At("id").Fault("is %q a second time; give each query its own", id)
		default:
			seen[id] = true
		}
		c.ExactlyOne(query, "expression", "metricStat")
		checkPeriod(query, c)
		if stat, set := query["metricStat"].(policy.Spec); set {
			c.At("metricStat").RequireIn(stat, "metric", "stat")
			checkPeriod(stat, c.At("metricStat"))
			if metric, set := stat["metric"].(policy.Spec); set {
				checkMetric(metric, c.At("metricStat", "metric"))
			}
		}
		if query["returnData"] != false {
			returning++
		}
	}
	if returning != 1 {
		c.Fault("has %d queries that return data; set returnData to false on all but the final one", returning)
	}
}
