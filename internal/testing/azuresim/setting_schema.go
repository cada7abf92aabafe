package azuresim

import "time"

var settingSchema = record(
	members{"location": nonEmpty, "properties": propertiesSchema},
	// A client may send back what it read. Of these, only the tags are stored.
	members{"tags": stringMap, "id": anyString, "name": anyString, "type": anyString, "systemData": scalar[object]("an object", nil)},
)

// The properties of a PATCH are checked once they are merged.
var patchSchema = record(nil, members{"tags": stringMap, "properties": scalar[object]("an object", nil)})

var propertiesSchema = record(
	members{"profiles": list(profileSchema, 1, 20), "targetResourceUri": resource},
	members{
		"enabled":                boolean,
		"name":                   anyString,
		"notifications":          list(notificationSchema, 0, unlimited),
		"targetResourceLocation": anyString,
		"predictiveAutoscalePolicy": record(
			members{"scaleMode": oneOf("Disabled", "ForecastOnly", "Enabled")},
			members{"scaleLookAheadTime": minuteUpTo(time.Hour)},
		),
	},
)

var profileSchema = record(
	members{
		"name":     nonEmpty,
		"capacity": record(members{"minimum": count, "maximum": count, "default": count}, nil),
		"rules":    list(record(members{"metricTrigger": triggerSchema, "scaleAction": actionSchema}, nil), 0, 10),
	},
	members{
		"fixedDate":  record(members{"start": dateTime, "end": dateTime}, members{"timeZone": timeZone}),
		"recurrence": record(members{"frequency": oneOf("Week"), "schedule": scheduleSchema}, nil),
	},
)

var scheduleSchema = record(members{
	"timeZone": timeZone,
	"days":     list(oneOf("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"), 1, unlimited),
	"hours":    list(integerUpTo(23), 1, unlimited),
	"minutes":  list(integerUpTo(59), 1, unlimited),
}, nil)

var triggerSchema = record(
	members{
		"metricName":        nonEmpty,
		"metricResourceUri": resource,
		"timeGrain":         minuteUpTo(12 * time.Hour),
		"statistic":         oneOf("Average", "Min", "Max", "Sum", "Count"),
		// The documented minimum is five minutes, but live settings have less.
		"timeWindow":      minuteUpTo(12 * time.Hour),
		"timeAggregation": oneOf("Average", "Minimum", "Maximum", "Total", "Count", "Last"),
		"operator":        oneOf("Equals", "NotEquals", "GreaterThan", "GreaterThanOrEqual", "LessThan", "LessThanOrEqual"),
		"threshold":       number,
	},
	members{
		"metricNamespace":        anyString,
		"metricResourceLocation": anyString,
		"dividePerInstance":      boolean,
		"dimensions": list(record(members{
			"DimensionName": nonEmpty,
			"Operator":      oneOf("Equals", "NotEquals"),
			"Values":        list(anyString, 0, unlimited),
		}, nil), 0, unlimited),
	},
)

var actionSchema = record(
	members{
		"direction": oneOf("Increase", "Decrease", "None"),
		"type":      oneOf("ChangeCount", "PercentChangeCount", "ExactCount", "ServiceAllowedNextValue"),
		"cooldown":  minuteUpTo(7 * day),
	},
	members{"value": count},
)

const (
	adminFlag    = "sendToSubscriptionAdministrator"
	coAdminsFlag = "sendToSubscriptionCoAdministrators"
)

var notificationSchema = record(
	members{"operation": oneOf("Scale")},
	members{
		"email":    record(nil, members{adminFlag: boolean, coAdminsFlag: boolean, "customEmails": list(nonEmpty, 0, unlimited)}),
		"webhooks": list(record(nil, members{"serviceUri": nonEmpty, "properties": stringMap}), 0, unlimited),
	},
)
