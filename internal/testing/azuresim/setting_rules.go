package azuresim

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// checkSetting applies the rules that span fields or resources to a body that
// fits the schema. Old is the stored setting, or nil.
func (c *call) checkSetting(body, old object) *apiError {
	if err := checkTags(child(body, "tags")); err != nil {
		return err
	}
	if was := text(old, "location"); was != "" && shortLocation(was) != shortLocation(text(body, "location")) {
		return armError(http.StatusConflict, "InvalidResourceLocation", "The resource '%s' already exists in location '%s'.", c.Name, was)
	}
	properties, oldProperties := child(body, "properties"), child(old, "properties")
	if err := checkProfiles(children(properties, "profiles")); err != nil {
		return err
	}
	for _, flag := range []string{adminFlag, coAdminsFlag} {
		tolerated := hasFlag(oldProperties, flag) && !c.server.unverified.RefusesOldAdminFlags
		if hasFlag(properties, flag) && !tolerated {
			return serviceError(http.StatusBadRequest, "SendEmailsToAdminCoAdminsNotSupported",
				"%s is no longer supported. Use customEmails.", flag)
		}
	}
	target := targetOf(body)
	mode := text(child(properties, "predictiveAutoscalePolicy"), "scaleMode")
	if mode != "" && mode != "Disabled" && !strings.EqualFold(mustParseID(target).kind, scaleSetType) {
		return invalidSetting("Predictive autoscale is supported only for virtual machine scale sets.")
	}
	return c.checkTarget(target, targetOf(old))
}

func (c *call) checkTarget(target, was string) *apiError {
	if was != "" && !strings.EqualFold(was, target) {
		return serviceError(http.StatusBadRequest, "TargetResourceIdIsImmutable",
			"The target of an autoscale setting cannot change from '%s' to '%s'.", was, target)
	}
	key, own := strings.ToLower(target), c.resource.key()
	if c.server.targets[key] == nil {
		return serviceError(http.StatusBadRequest, "TargetResourceNotFound", "The target resource '%s' was not found.", target)
	}
	for id, other := range c.server.settings {
		if other.target == key && id != own && !c.server.contrary.SharesTargets {
			return serviceError(http.StatusConflict, "SettingAlreadyExists",
				"An autoscale setting already exists for the target resource '%s'.", target)
		}
	}
	return nil
}

func checkProfiles(profiles []object) *apiError {
	unscheduled := 0
	for _, profile := range profiles {
		name, date := text(profile, "name"), child(profile, "fixedDate")
		start, _ := parseTime(text(date, "start"))
		end, _ := parseTime(text(date, "end"))
		least, most := bounds(profile)
		if !isScheduled(profile) {
			unscheduled++
		}
		switch {
		case least > most:
			return invalidSetting("The minimum of profile '%s' is above its maximum.", name)
		case date != nil && profile["recurrence"] != nil:
			return invalidSetting("Profile '%s' has both a fixed date and a recurrence.", name)
		case end.Before(start):
			return invalidSetting("Profile '%s' ends before it starts.", name)
		case end.Sub(start) > 365*day:
			return invalidSetting("Profile '%s' spans more than 365 days.", name)
		case unscheduled > 1:
			return invalidSetting("Profile '%s' is the second without a schedule.", name)
		}
	}
	return nil
}

func isScheduled(profile object) bool {
	return profile["fixedDate"] != nil || profile["recurrence"] != nil
}

// bounds reads a profile that fits the schema.
func bounds(profile object) (least, most int) {
	capacity := child(profile, "capacity")
	least, _ = strconv.Atoi(text(capacity, "minimum"))
	most, _ = strconv.Atoi(text(capacity, "maximum"))
	return least, most
}

func hasFlag(properties object, flag string) bool {
	return slices.ContainsFunc(children(properties, "notifications"), func(n object) bool { return child(n, "email")[flag] == true })
}

func targetOf(setting object) string { return text(child(setting, "properties"), "targetResourceUri") }

func shortLocation(location string) string {
	return strings.ToLower(strings.ReplaceAll(location, " ", ""))
}
