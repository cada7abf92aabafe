package azure

import (
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/monitor/armmonitor"

	"github.com/scalesync/scalesync/internal/testing/azuresim"
)

// fullSetting sets every field that the client can write.
func fullSetting(target string) armmonitor.AutoscaleSettingResource {
	capacity := &armmonitor.ScaleCapacity{Minimum: new("1"), Maximum: new("8"), Default: new("2")}
	rules := []*armmonitor.ScaleRule{{
		MetricTrigger: &armmonitor.MetricTrigger{
			MetricName: new("Percentage CPU"), MetricNamespace: new("microsoft.compute/virtualmachinescalesets"),
			MetricResourceURI: &target, MetricResourceLocation: new("westus"),
			TimeGrain: new("PT1M"), Statistic: new(armmonitor.MetricStatisticTypeAverage),
			TimeWindow: new("PT10M"), TimeAggregation: new(armmonitor.TimeAggregationTypeMaximum),
			Operator: new(armmonitor.ComparisonOperationTypeGreaterThan), Threshold: new(70.0), DividePerInstance: new(true),
			Dimensions: []*armmonitor.ScaleRuleMetricDimension{{
				DimensionName: new("VMName"), Operator: new(armmonitor.ScaleRuleMetricDimensionOperationTypeNotEquals),
				Values: to.SliceOfPtrs("canary"),
			}},
		},
		ScaleAction: &armmonitor.ScaleAction{
			Direction: new(armmonitor.ScaleDirectionIncrease), Type: new(armmonitor.ScaleTypeChangeCount),
			Value: new("2"), Cooldown: new("PT5M"),
		},
	}}
	sale := time.Date(2030, 11, 29, 6, 0, 0, 0, time.UTC)
	return armmonitor.AutoscaleSettingResource{
		Location: new("westus"),
		Tags:     map[string]*string{"team": new("shop")},
		Properties: &armmonitor.AutoscaleSetting{
			Name: new("shop front"), Enabled: new(true), TargetResourceURI: &target, TargetResourceLocation: new("westus"),
			Profiles: []*armmonitor.AutoscaleProfile{
				{Name: new("usual"), Capacity: capacity, Rules: rules},
				{Name: new("sale"), Capacity: capacity, Rules: rules, FixedDate: &armmonitor.TimeWindow{
					TimeZone: new("Pacific Standard Time"), Start: &sale, End: new(sale.Add(12 * time.Hour)),
				}},
				{Name: new("weekend"), Capacity: capacity, Rules: []*armmonitor.ScaleRule{}, Recurrence: &armmonitor.Recurrence{
					Frequency: new(armmonitor.RecurrenceFrequencyWeek),
					Schedule: &armmonitor.RecurrentSchedule{
						TimeZone: new("UTC"), Days: to.SliceOfPtrs("Saturday"),
						Hours: to.SliceOfPtrs[int32](7), Minutes: to.SliceOfPtrs[int32](30),
					},
				}},
			},
			Notifications: []*armmonitor.AutoscaleNotification{{
				Operation: new("Scale"),
				Email: &armmonitor.EmailNotification{
					CustomEmails:                    to.SliceOfPtrs("ops@example.com"),
					SendToSubscriptionAdministrator: new(false), SendToSubscriptionCoAdministrators: new(false),
				},
				Webhooks: []*armmonitor.WebhookNotification{{
					ServiceURI: new("https://example.com/hook?a=1&b=2"), Properties: map[string]*string{"k": new("v")},
				}},
			}},
			PredictiveAutoscalePolicy: &armmonitor.PredictiveAutoscalePolicy{
				ScaleMode: new(armmonitor.PredictiveAutoscalePolicyScaleModeForecastOnly), ScaleLookAheadTime: new("PT15M"),
			},
		},
	}
}

func TestSettingLifecycle(t *testing.T) {
	f, ctx := start(t), t.Context()
	created := f.create("shop", "web")
	f.requireLossless(created)
	equal(t, plain(t, created.Properties), plain(t, fullSetting(azuresim.ScaleSetID("shop", "web")).Properties))

	read, err := f.settings.Get(ctx, "shop", "web", nil)
	check(t, err)
	f.requireLossless(read.AutoscaleSettingResource)
	stored := string(f.Setting("shop", "web"))
	_, err = f.settings.CreateOrUpdate(ctx, "shop", "web", read.AutoscaleSettingResource, nil)
	check(t, err)
	equal(t, string(f.Setting("shop", "web")), stored)

	patch := armmonitor.AutoscaleSettingResourcePatch{Tags: map[string]*string{"team": new("bank")}}
	updated, err := f.settings.Update(ctx, "shop", "web", patch, nil)
	check(t, err)
	f.requireLossless(updated.AutoscaleSettingResource)
	equal(t, *updated.Tags["team"], "bank")

	for range 2 {
		_, err = f.settings.Delete(ctx, "shop", "web", nil)
		check(t, err)
	}
	_, err = f.settings.Get(ctx, "shop", "web", nil)
	requireRefusal(t, err, 404, "ResourceNotFound")
}

func TestDefaultsAndUnverifiedSpellingsAreDecoded(t *testing.T) {
	f := start(t)
	f.SetUnverified(azuresim.Unverified{ShortensDurations: true, LowersResourceIDs: true, ShowsDisplayLocation: true, AddsTypeTag: true})
	full := f.create("shop", "web").Properties
	trigger := full.Profiles[0].Rules[0].MetricTrigger
	trigger.MetricNamespace, trigger.Dimensions, trigger.DividePerInstance = nil, nil, nil
	bare, err := f.settings.CreateOrUpdate(t.Context(), "shop", "web", armmonitor.AutoscaleSettingResource{
		Location:   new("westus"),
		Properties: &armmonitor.AutoscaleSetting{TargetResourceURI: full.TargetResourceURI, Profiles: full.Profiles[:1]},
	}, nil)
	check(t, err)
	f.requireLossless(bare.AutoscaleSettingResource)
	equal(t, *bare.Properties.Enabled, false)
	equal(t, *bare.Location, "West US")
}

func TestPagersFollowNextLink(t *testing.T) {
	f := start(t)
	f.create("bank", "a")
	f.create("shop", "b")
	f.create("shop", "c")
	f.SetPageSize(1)
	var names []string
	for pager := f.settings.NewListBySubscriptionPager(nil); pager.More(); {
		page, err := pager.NextPage(t.Context())
		check(t, err)
		f.requireLossless(page.AutoscaleSettingResourceCollection)
		names = append(names, *page.Value[0].Name)
	}
	for pager := f.settings.NewListByResourceGroupPager("shop", nil); pager.More(); {
		page, err := pager.NextPage(t.Context())
		check(t, err)
		f.requireLossless(page.AutoscaleSettingResourceCollection)
		names = append(names, *page.Value[0].Name)
	}
	equal(t, names, []string{"a", "b", "c", "b", "c"})
}

func TestErrorCodesAreDecoded(t *testing.T) {
	f := start(t)
	setting := f.create("shop", "web")
	_, err := f.settings.CreateOrUpdate(t.Context(), "shop", "second", setting, nil)
	requireRefusal(t, err, 409, "SettingAlreadyExists")
	f.Deny("ana", "*/delete")
	_, err = f.settings.Delete(t.Context(), "shop", "web", nil)
	requireRefusal(t, err, 403, "AuthorizationFailed")
}

// The client registers a provider unless told not to, so a test that sees no
// registration from the product is able to fail.
func TestAutomaticRegistrationIsRecorded(t *testing.T) {
	f := start(t)
	f.SetUnregistered(true)
	f.create("shop", "web")
	var writes []string
	for _, request := range f.Requests() {
		if request.Write {
			writes = append(writes, request.Operation)
		}
	}
	equal(t, writes, []string{"settings.put", "provider.register", "settings.put"})
}
