package e2e

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

var awsNotation = Notation{key: awsItemKey, spell: spellAWS}

// awsDefaults holds the constant defaults of AWS's API references,
// and the warmup that stands for none.
var awsDefaults = map[string]string{
	"policyType": "SimpleScaling", "enabled": "true", "metricAggregationType": "Average", "disableScaleIn": "false",
	"period": "60", "returnData": "true", "mode": "ForecastOnly", "schedulingBufferTime": "300",
	"maxCapacityBreachBehavior": "HonorMaxCapacity", "timeZone": "UTC", "defaultInstanceWarmup": "-1",
	"timezone": "UTC", "stepScalingPolicyConfiguration.cooldown": "300", "actionsEnabled": "true", "treatMissingData": "missing",
	"dynamicScalingInSuspended": "false", "dynamicScalingOutSuspended": "false", "scheduledScalingSuspended": "false",
}

func awsItemKey(list string, item Map) string {
	// The API starts a name with a capital, and a record does not.
	member := func(name string) any { return cmp.Or(item[name], item[policy.LowerFirst(name)]) }
	switch list {
	case "stepAdjustments":
		return showAWS(cmp.Or[any](member("MetricIntervalLowerBound"), "-inf"))
	case "dimensions":
		return policy.Dig[string](member("Name"))
	case "metricSpecifications":
		return "0"
	}
	return policy.Dig[string](member("Id"))
}

func showAWS(value any) string {
	if value == 0.0 {
		return "0" // which may be negative
	}
	return policy.Show(value)
}

func spellAWS(at policy.Path, value any) string {
	text, _ := value.(string)
	switch at.Last() {
	case "timeZone", "timezone":
		value = strings.TrimPrefix(text, "Etc/")
	case "recurrence":
		value = strings.Join(strings.Fields(text), " ")
	case "startTime", "endTime":
		instant, err := time.Parse(time.RFC3339, text)
		if err != nil {
			break
		}
		if at.Is("startTime") && instant.Before(time.Now()) {
			return "" // a start that has passed defers nothing
		}
		value = instant.UTC().Format(time.RFC3339)
	}
	// The SDK gives an absent enum as empty text.
	return when(value != "" && showAWS(value) != cmp.Or(awsDefaults[at.String()], awsDefaults[at.Last()]), showAWS(value))
}

// AWSSettings returns a resource or a request, in the API's JSON,
// without what names the resource and what AWS adds to it.
func AWSSettings(resource any) Map {
	settings := policy.As[Map](resource)
	maps.DeleteFunc(settings, func(name string, value any) bool {
		switch name {
		case "AutoScalingGroupName", "PolicyName", "ScheduledActionName", "PolicyARN", "ScheduledActionARN", "Alarms", "Time",
			"ServiceNamespace", "ResourceId", "ScalableDimension", "AlarmName":
			return true
		}
		return value == nil
	})
	return settings
}
