package awssim_test

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
)

func (l *lab) putSchedule(name, members string) error {
	l.t.Helper()
	in := parse[autoscaling.PutScheduledUpdateGroupActionInput](l.t, members)
	in.AutoScalingGroupName, in.ScheduledActionName = web, &name
	_, err := l.client.PutScheduledUpdateGroupAction(l.t.Context(), &in)
	return err
}

// starts maps each listed action to its start time.
func (l *lab) starts() map[string]string {
	l.t.Helper()
	out, err := l.client.DescribeScheduledActions(l.t.Context(), &autoscaling.DescribeScheduledActionsInput{})
	wantCode(l.t, err, "")
	starts := map[string]string{}
	for _, a := range out.ScheduledUpdateGroupActions {
		wantEqual(l.t, a.Time, a.StartTime)
		starts[*a.ScheduledActionName] = a.StartTime.Format("Jan 2 15:04")
	}
	return starts
}

func TestStartTimesAdvanceAndFinishedActionsVanish(t *testing.T) {
	l := newLab(t)
	wantCode(t, l.putSchedule("morning", `'MinSize':0,'Recurrence':'0 7 * * 1-5','TimeZone':'Europe/Berlin'`), "")
	wantCode(t, l.putSchedule("sunday", `'MinSize':0,'Recurrence':'0 7 * * 7'`), "")
	wantCode(t, l.putSchedule("once", `'MaxSize':5,'StartTime':'2030-03-04T13:00:00Z'`), "")
	wantCode(t, l.putSchedule("ending", `'MaxSize':5,'Recurrence':'30 * * * *','EndTime':'2030-03-05T00:00:00Z'`), "")
	wantEqual(t, l.starts(), map[string]string{
		"morning": "Mar 5 06:00", "sunday": "Mar 10 07:00", "once": "Mar 4 13:00", "ending": "Mar 4 12:30",
	})
	wantCode(t, l.putSchedule("twin", `'MinSize':1,'StartTime':'2030-03-04T14:00:00+01:00'`), "AlreadyExists")
	l.advance(24 * time.Hour)
	wantEqual(t, l.starts(), map[string]string{"morning": "Mar 6 06:00", "sunday": "Mar 10 07:00"})

	wantCode(t, l.putSchedule("morning", `'MinSize':0,'Recurrence':'0 7 * * 1-5'`), "")
	wantEqual(t, l.starts()["morning"], "Mar 6 07:00")
	wantCode(t, l.putSchedule("twin", `'MinSize':1,'Recurrence':'0 7 * * 1-5'`), "AlreadyExists")
	for name, code := range map[string]string{"morning": "", "once": "ValidationError"} {
		_, err := l.client.DeleteScheduledAction(t.Context(),
			&autoscaling.DeleteScheduledActionInput{AutoScalingGroupName: web, ScheduledActionName: &name})
		wantCode(t, err, code)
	}
}

func TestInvalidSchedulesAreRefused(t *testing.T) {
	l := newLab(t)
	for members, message := range map[string]string{
		`'Recurrence':'0 7 * * *'`:                                    "At least one",
		`'MinSize':1`:                                                 "must be specified",
		`'MinSize':1,'Recurrence':'0 0 7 * * *'`:                      "recurrence",
		`'MinSize':1,'Recurrence':'0 7 30 2 *'`:                       "recurrence",
		`'MinSize':1,'Recurrence':'0 7 * * *','TimeZone':'Mars/Base'`: "time zone",
		`'MinSize':2,'MaxSize':1,'Recurrence':'0 7 * * *'`:            "MaxSize",
		`'MinSize':1,'StartTime':'2030-03-04T11:00:00Z'`:              "in the past",
	} {
		wantInvalid(t, l.putSchedule("s", members), message)
	}
}

func TestBatchesFailPerAction(t *testing.T) {
	l := newLab(t)
	put := parse[autoscaling.BatchPutScheduledUpdateGroupActionInput](t, `'AutoScalingGroupName':'web','ScheduledUpdateGroupActions':[`+
		`{'ScheduledActionName':'good','MinSize':1,'Recurrence':'0 7 * * *'},{'ScheduledActionName':'bad'}]`)
	putOut, err := l.client.BatchPutScheduledUpdateGroupAction(t.Context(), &put)
	wantCode(t, err, "")
	wantEqual(t, *putOut.FailedScheduledUpdateGroupActions[0].ScheduledActionName, "bad")
	wantEqual(t, l.starts(), map[string]string{"good": "Mar 5 07:00"})

	for _, failures := range []int{1, 2} {
		out, err := l.client.BatchDeleteScheduledAction(t.Context(),
			&autoscaling.BatchDeleteScheduledActionInput{AutoScalingGroupName: web, ScheduledActionNames: []string{"good", "bad"}})
		wantCode(t, err, "")
		wantEqual(t, len(out.FailedScheduledActions), failures)
		wantEqual(t, l.lastRequest().Applied, failures == 1)
	}
}
