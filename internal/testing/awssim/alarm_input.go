package awssim

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	alarmActions = list(matching(regexp.MustCompile(`^arn:.{1,1000}$`)), 0, 5)
	alarmState   = oneOf("OK", "ALARM", "INSUFFICIENT_DATA")
	alarmTags    = list(structure(fields{"Key": required(tagKey), "Value": required(tagValue)}), 0, maxTags)
	alarmPeriod  = scalar("10, 20, 30 or a multiple of 60", func(s string) (any, bool) {
		n, _ := strconv.Atoi(s)
		return n, n == 10 || n == 20 || n == 30 || n > 0 && n%60 == 0 && n <= maxWindow
	})
	unit = oneOf(strings.Fields(`Seconds Microseconds Milliseconds Percent Count Count/Second None
		Bytes Kilobytes Megabytes Gigabytes Terabytes Bits Kilobits Megabits Gigabits Terabits
		Bytes/Second Kilobytes/Second Megabytes/Second Gigabytes/Second Terabytes/Second
		Bits/Second Kilobits/Second Megabits/Second Gigabits/Second Terabits/Second`)...)

	staticComparisons = []string{
		"GreaterThanOrEqualToThreshold", "GreaterThanThreshold", "LessThanThreshold", "LessThanOrEqualToThreshold",
	}
	bandComparisons = []string{"LessThanLowerOrGreaterThanUpperThreshold", "LessThanLowerThreshold", "GreaterThanUpperThreshold"}

	putAlarmInput = fields{
		"AlarmName":                        required(shortText),
		"AlarmDescription":                 text(0, 1024),
		"ActionsEnabled":                   boolean,
		"AlarmActions":                     alarmActions,
		"OKActions":                        alarmActions,
		"InsufficientDataActions":          alarmActions,
		"Namespace":                        shortText,
		"MetricName":                       shortText,
		"Dimensions":                       dimensions,
		"Statistic":                        statistic,
		"ExtendedStatistic":                shortText,
		"Period":                           alarmPeriod,
		"Unit":                             unit,
		"EvaluationPeriods":                positive,
		"DatapointsToAlarm":                positive,
		"Threshold":                        double,
		"ThresholdMetricId":                shortText,
		"ComparisonOperator":               oneOf(slices.Concat(staticComparisons, bandComparisons)...),
		"TreatMissingData":                 oneOf("breaching", "notBreaching", "ignore", "missing"),
		"EvaluateLowSampleCountPercentile": oneOf("evaluate", "ignore"),
		"EvaluationInterval":               alarmPeriod,
		"Tags":                             alarmTags,
		"Metrics": list(structure(fields{
			"Id":         required(matching(queryID)),
			"AccountId":  shortText,
			"Expression": text(1, 2048),
			"Label":      text(0, 2047),
			"Period":     alarmPeriod,
			"ReturnData": boolean,
			"MetricStat": structure(fields{
				"Stat":   required(text(1, 100)),
				"Period": required(alarmPeriod),
				"Unit":   unit,
				"Metric": required(structure(fields{
					"MetricName": required(shortText), "Namespace": required(shortText), "Dimensions": dimensions,
				})),
			}),
		}), 1, 20),
		"EvaluationCriteria": union(fields{"PromQLCriteria": structure(fields{
			"Query": required(text(1, 10_000)), "PendingPeriod": natural, "RecoveryPeriod": natural,
		})}),
		"EvaluationWindow": union(fields{
			"SlidingWindow": structure(nil), "WallClockWindow": structure(fields{"Timezone": shortText}),
		}),
		"WarmUpConfiguration": structure(fields{
			"WarmUpPeriodDurationInMinutes": required(positive), "OnlyStartEvaluatingAfterWarmUpPeriodEnds": boolean,
		}),
		"ActionConfiguration": structure(fields{"AlarmTagsPropagation": structure(fields{
			"Enabled": required(boolean), "IncludedTagKeys": list(tagKey, 1, maxTags), "ExcludedTagKeys": list(tagKey, 1, maxTags),
		})}),
	}
	describeAlarmsInput = fields{
		"AlarmNames":      list(shortText, 0, 100),
		"AlarmNamePrefix": shortText,
		"ActionPrefix":    text(1, 1024),
		"AlarmTypes":      list(oneOf("MetricAlarm", "CompositeAlarm", "LogAlarm"), 0, 3),
		"StateValue":      alarmState,
		"MaxRecords":      integer(1, 100),
		"NextToken":       pageToken,
	}
	alarmNamesInput    = fields{"AlarmNames": required(list(shortText, 1, 100))}
	setAlarmStateInput = fields{
		"AlarmName": required(shortText), "StateValue": required(alarmState),
		"StateReason": required(text(0, 1023)), "StateReasonData": text(0, 4000),
	}
	alarmARNField   = fields{"ResourceARN": required(text(1, 1024))}
	tagAlarmInput   = merge(alarmARNField, fields{"Tags": required(alarmTags)})
	untagAlarmInput = merge(alarmARNField, fields{"TagKeys": required(tagKeys)})
)
