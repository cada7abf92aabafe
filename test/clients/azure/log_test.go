package azure

import (
	"fmt"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/monitor/armmonitor"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

func TestActivityLog(t *testing.T) {
	f := start(t)
	now := time.Date(2030, 6, 1, 12, 0, 0, 123456700, time.UTC)
	f.SetClock(func() time.Time { return now })
	f.AddIdentity("ana", azuresim.Identity{Name: "Ana", AppID: "portal"})
	setting := f.create("shop", "web")
	_, err := f.settings.CreateOrUpdate(t.Context(), "shop", "second", setting, nil)
	requireRefusal(t, err, 409, "SettingAlreadyExists")
	setting.Properties.Profiles = setting.Properties.Profiles[:1]
	f.SetCapacity(*setting.Properties.TargetResourceURI, 20)
	_, err = f.settings.CreateOrUpdate(t.Context(), "shop", "web", setting, nil)
	check(t, err)
	f.SetPageSize(3)

	const filter = "eventTimestamp ge '2030-06-01T00:00:00Z' and eventTimestamp le '2030-06-02T00:00:00Z' and resourceGroupName eq 'shop'"
	for _, fields := range []*string{nil, new("caller,status,eventTimestamp")} {
		var got []string
		for pager := f.log.NewListPager(filter, &armmonitor.ActivityLogsClientListOptions{Select: fields}); pager.More(); {
			page, err := pager.NextPage(t.Context())
			check(t, err)
			f.requireLossless(page.EventDataCollection)
			for _, event := range page.Value {
				equal(t, event.EventTimestamp.Equal(now), true)
				equal(t, event.OperationName == nil, fields != nil)
				got = append(got, fmt.Sprint(*event.Caller, " ", *event.Status.Value))
			}
		}
		equal(t, got, []string{
			"Microsoft.Insights/autoscaleSettings Succeeded",
			"ana@example.com Succeeded", "ana@example.com Started",
			"ana@example.com Failed", "ana@example.com Started",
			"ana@example.com Succeeded", "ana@example.com Started",
		})
	}
}
