package azure

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// specOf returns the settings in a document, or in the API's properties with their location.
// Azure spells "nothing" in many ways, and all become absence. Lists keep their items in
// their places, but for a schedule's. The secrets are by the digests that stand for them.
func specOf(tree policy.Spec) (spec policy.Spec, secrets map[string]string) {
	spec = policy.Dig[policy.Spec](specSchema.Take(tree))
	for _, notification := range policy.Dig[[]any](spec, notificationsField) {
		maps.DeleteFunc(policy.Dig[policy.Spec](notification, "email"), func(_ string, value any) bool { return value == false })
	}
	spec = policy.Dig[policy.Spec](policy.WithoutEmpty(spec, nil))
	notifications := policy.Dig[[]any](spec, notificationsField)
	if !slices.ContainsFunc(notifications, func(item any) bool { return len(policy.Dig[policy.Spec](item)) > 0 }) {
		delete(spec, notificationsField) // the CLI makes one with nobody in it
	}
	for _, profile := range profilesOf(spec) {
		tidyTimes(profile)
	}
	return spec, conceal(notifications)
}

func tidyTimes(profile any) {
	dates, schedule := policy.Dig[policy.Spec](profile, "fixedDate"), policy.Dig[policy.Spec](profile, "recurrence", "schedule")
	for _, field := range []string{"start", "end"} {
		if clock, ok := parseClock(policy.Dig[string](dates, field)); ok {
			dates[field] = clock.Format(time.RFC3339Nano)
		}
	}
	for _, field := range []string{"days", "hours", "minutes"} {
		slices.SortStableFunc(policy.Dig[[]any](schedule, field), func(a, b any) int {
			return cmp.Or(cmp.Compare(policy.Dig[float64](a), policy.Dig[float64](b)), cmp.Compare(weekdayOf(a), weekdayOf(b)))
		})
	}
}

// conceal puts digests in place of what in a webhook may be a secret: its properties, and
// any URL that is more than a bare host.
func conceal(notifications []any) (secrets map[string]string) {
	secrets = map[string]string{}
	hide := func(object policy.Spec, name string) {
		secret := policy.Dig[string](object, name)
		object[name], secrets[policy.DigestOf(secret)] = policy.DigestOf(secret), secret
	}
	for _, notification := range notifications {
		for _, item := range policy.Dig[[]any](notification, "webhooks") {
			webhook, properties := policy.Dig[policy.Spec](item), policy.Dig[policy.Spec](item, "properties")
			if address, set := webhook["serviceUri"].(string); set && !isBareHost(address) {
				hide(webhook, "serviceUri")
			}
			for name := range properties {
				hide(properties, name)
			}
		}
	}
	return secrets
}

func isBareHost(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && strings.TrimSuffix(address, "/") == parsed.Scheme+"://"+parsed.Host
}

// parseClock reads a fixed date's time, which is that on the clock of its zone, as if it were
// UTC. Azure ends it with a Z whatever the zone, and its CLI with +00:00.
func parseClock(text string) (clock time.Time, ok bool) {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.Replace(text, " ", "T", 1), "Z"), "+00:00")
	clock, err := time.Parse("2006-01-02T15:04:05", text)
	return clock, err == nil
}

var isoDuration = regexp.MustCompile(`^P(?:(\d+)W)?(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$`)

// parseDuration reads ISO 8601, without years or months.
func parseDuration(text string) (length time.Duration, ok bool) {
	parts := isoDuration.FindStringSubmatch(text)
	if parts == nil || text == "P" || strings.HasSuffix(text, "T") {
		return 0, false
	}
	var total float64
	for i, unit := range []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, time.Hour, time.Minute, time.Second} {
		count, _ := strconv.ParseFloat(parts[i+1], 64) // one that is left out is zero
		total += count * float64(unit)
	}
	return time.Duration(min(total, math.MaxInt64/2)), true
}
