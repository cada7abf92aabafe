package awssim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

const nightly = `'ScheduledActionName':'night','Schedule':'cron(0 22 * * ? *)','ScalableTargetAction':{'MinCapacity':0,'MaxCapacity':1}`

func TestPutActionKeepsAllButItsTimes(t *testing.T) {
	for keeps, bounds := range map[bool]string{false: `'MaxCapacity':3`, true: `'MinCapacity':0,'MaxCapacity':3`} {
		a := newAccount(t)
		a.SetUnverified(awssim.Unverified{KeepsActionBound: keeps})
		must(t, a.scaling.PutScheduledAction, api, nightly,
			`'Timezone':'Asia/Tokyo','StartTime':'2030-03-04T14:00:00+01:00','EndTime':'2031-01-01T00:00:00Z'`)
		want := a.actions()[0]
		wantEqual(t, *want.StartTime, epoch.Add(time.Hour))

		must(t, a.scaling.PutScheduledAction, api, `'ScheduledActionName':'night'`)
		want.StartTime, want.EndTime = nil, nil
		wantEqual(t, a.actions()[0], want)

		must(t, a.scaling.PutScheduledAction, api, `'ScheduledActionName':'night','ScalableTargetAction':{'MaxCapacity':3}`)
		wantMembers(t, a.actions()[0].ScalableTargetAction, bounds)

		must(t, a.scaling.DeleteScheduledAction, api, `'ScheduledActionName':'night'`)
		wantCode(t, try(t, a.scaling.DeleteScheduledAction, api, `'ScheduledActionName':'night'`), "ObjectNotFoundException")
	}
}

func TestActionRefusals(t *testing.T) {
	a := newAccount(t)
	for _, in := range []string{
		`'ScheduledActionName':'a:b'`, `'ScheduledActionName':'a '`, `'Timezone':'Mars/Base'`, `'Schedule':null`,
		`'ScalableTargetAction':null`, `'ScalableTargetAction':{'MinCapacity':2}`,
		`'StartTime':'2031-01-02T00:00:00Z','EndTime':'2031-01-01T00:00:00Z'`,
		`'Schedule':'0 22 * * *'`, `'Schedule':'cron(0 22 * * *)'`, `'Schedule':'cron(0 24 * * ? *)'`,
		`'Schedule':'cron(0 1 ? * 0 *)'`, `'Schedule':'cron(0 1 1 * 2 *)'`, `'Schedule':'cron(0/0 1 * * ? *)'`,
		`'Schedule':'rate(0 minutes)'`, `'Schedule':'rate(1 week)'`, `'Schedule':'at(2031-01-01T00:00:00Z)'`,
	} {
		t.Run(in, func(t *testing.T) {
			wantCode(t, try(t, a.scaling.PutScheduledAction, api, nightly, in), "ValidationException")
		})
	}
}

func TestPastTimesAndSpentActions(t *testing.T) {
	a := newAccount(t)
	for _, past := range []string{`'Schedule':'at(2030-01-01T00:00:00)'`, `'StartTime':'2030-01-01T00:00:00Z'`, `'EndTime':'2030-01-01T00:00:00Z'`} {
		a.SetUnverified(awssim.Unverified{RefusesPastTimes: true})
		wantCode(t, try(t, a.scaling.PutScheduledAction, api, nightly, past), "ValidationException")
		a.SetUnverified(awssim.Unverified{})
		must(t, a.scaling.PutScheduledAction, api, nightly, past)
	}
	must(t, a.scaling.PutScheduledAction, api, nightly, `'ScheduledActionName':'once','Schedule':'at(2030-03-04T13:00:00)'`)
	wantEqual(t, len(a.actions()), 2)
	a.SetUnverified(awssim.Unverified{DropsSpentActions: true})
	wantEqual(t, len(a.actions()), 1)
	a.FireSchedules()
	a.advance(time.Hour)
	wantEqual(t, len(a.actions()), 0)
	wantEqual(t, a.bounds(), [3]int{0, 1, 1})
}

func TestWhenActionsFire(t *testing.T) {
	for in, want := range map[string][]string{
		`'Schedule':'at(2030-03-05T09:00:00)','Timezone':'Asia/Tokyo'`:       {"03-05 00:00:00"},
		`'Schedule':'rate(90 minutes)'`:                                      {"03-04 13:30:00", "03-04 15:00:00"},
		`'Schedule':'rate(1 day)','StartTime':'2030-03-06T01:00:00Z'`:        {"03-06 01:00:00", "03-07 01:00:00"},
		`'Schedule':'cron(0 7 * * ? *)','StartTime':'2030-03-06T01:00:00Z'`:  {"03-06 01:00:00", "03-06 07:00:00"},
		`'Schedule':'cron(0 9 ? * SAT-SUN *)','Timezone':'America/New_York'`: {"03-09 14:00:00", "03-10 13:00:00"},
		`'Schedule':'cron(30 6 * * 2 *)'`:                                    {"03-11 06:30:00", "03-18 06:30:00"},
		`'Schedule':'cron(15 10/25 13 * * ? 2030)'`:                          {"03-04 13:10:15", "03-04 13:35:15", "03-05 13:10:15"},
		`'Schedule':'cron(0 0 L * ? *)'`:                                     {"03-31 00:00:00", "04-30 00:00:00"},
		`'Schedule':'cron(0 0 LW * ? *)'`:                                    {"03-29 00:00:00", "04-30 00:00:00"},
		`'Schedule':'cron(0 0 1W JUN,SEP ? *)'`:                              {"06-03 00:00:00", "09-02 00:00:00"},
		`'Schedule':'cron(0 0 ? * 6#3 *)'`:                                   {"03-15 00:00:00", "04-19 00:00:00"},
		`'Schedule':'cron(0 0 ? * 6L *)'`:                                    {"03-29 00:00:00", "04-26 00:00:00"},
	} {
		t.Run(in, func(t *testing.T) {
			a := newAccount(t)
			a.FireSchedules()
			must(t, a.scaling.PutScheduledAction, api, nightly, in)
			now := epoch
			for _, text := range want {
				due, err := time.Parse(time.DateTime, "2030-"+text)
				wantCode(t, err, "")
				a.advance(due.Sub(now) - time.Second)
				wantEqual(t, a.Capacity(apiID, desiredCount), 4)
				a.advance(time.Second)
				wantEqual(t, a.bounds(), [3]int{0, 1, 1})
				a.SetCapacity(apiID, desiredCount, 4)
				now = due
			}
		})
	}
}

func TestMissedFiringsAreNotMadeUp(t *testing.T) {
	const day = 24 * time.Hour
	a := newAccount(t)
	suspend := func(on bool) {
		must(t, a.scaling.RegisterScalableTarget, api, fmt.Sprintf(`'SuspendedState':{'ScheduledScalingSuspended':%t}`, on))
	}
	must(t, a.scaling.PutScheduledAction, api, nightly, `'EndTime':'2030-03-06T21:00:00Z'`)
	a.advance(day) // before firing is on
	a.FireSchedules()
	suspend(true)
	a.advance(day)
	suspend(false)
	a.advance(day) // after EndTime
	wantEqual(t, a.bounds(), [3]int{2, 10, 4})
}

func TestFiringsRunInOrderAndLeaveNoEvent(t *testing.T) {
	a := newAccount(t)
	a.FireSchedules()
	must(t, a.scaling.PutScheduledAction, api, `'ScheduledActionName':'z','Schedule':'cron(0 13 * * ? *)','ScalableTargetAction':{'MinCapacity':8}`)
	must(t, a.scaling.PutScheduledAction, api, `'ScheduledActionName':'a','Schedule':'cron(0 14 * * ? *)','ScalableTargetAction':{'MinCapacity':1}`)
	must(t, a.client.PutScheduledUpdateGroupAction,
		`'AutoScalingGroupName':'web','ScheduledActionName':'z','Recurrence':'0 22 * * *','TimeZone':'Asia/Tokyo','MinSize':7`)
	must(t, a.client.PutScheduledUpdateGroupAction,
		`'AutoScalingGroupName':'web','ScheduledActionName':'a','StartTime':'2030-03-04T14:00:00Z','MinSize':2`)
	a.advance(3 * time.Hour)
	wantEqual(t, a.bounds(), [3]int{1, 10, 8})
	wantEqual(t, []int32{*a.group().MinSize, *a.group().DesiredCapacity}, []int32{2, 7})
	wantEqual(t, len(a.records()), 4)
}
