package azure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

const (
	settingType    = "Microsoft.Insights/autoscalesettings"
	settingVersion = "2022-10-01"
)

// monitor is Azure Monitor's autoscale settings as a poll.Service.
type monitor struct{ *session }

// record is what a read gave beside the spec.
type record struct {
	// id, group and name are spelt as Azure does.
	id, group, name string
	// raw is the whole setting, for a PUT to start from. It is nil where the resource group
	// does not exist.
	raw     json.RawMessage
	secrets map[string]string
	pause   *policy.Pause
}

func (monitor) Name() string              { return "Azure Monitor" }
func (monitor) Kinds() []*policy.Kind     { return []*policy.Kind{settingKind} }
func (monitor) Related([]string) []string { return []string{settingKindName} }

// List lets each of the resource groups that the settings name fail on its own.
func (s monitor) List(ctx context.Context, _ []string) (poll.Listing, error) {
	c, found := s.client.Load(), poll.Listing{}
	var unread poll.Partial
	for _, group := range s.groups() {
		if err := c.listSettings(ctx, group, found); err != nil {
			unread = append(unread, poll.UnreadScope{Name: group, Err: err, Covers: func(ref policy.Ref) bool { return ref.Scope == group }})
		}
	}
	switch {
	case len(unread) == 0:
		return found, nil
	case len(unread) == len(s.groups()), ctx.Err() != nil:
		return nil, unread[0].Err
	}
	return found, unread
}

func (c *client) listSettings(ctx context.Context, group string, found poll.Listing) error {
	settings, err := list[json.RawMessage](ctx, c, newRequest("autoscaleSettings.list", http.MethodGet, c.scope(group)+"/providers/"+settingType, settingVersion))
	for _, raw := range settings {
		if _, err := addSetting(found, raw); err != nil {
			return err
		}
	}
	return err
}

func (s monitor) Read(ctx context.Context, ref policy.Ref, _ poll.Listing) (*poll.Item, error) {
	if _, err := s.options.Locate(ref); err != nil {
		return nil, nil // Live says why
	}
	c, found := s.client.Load(), poll.Listing{}
	var raw json.RawMessage
	switch err := c.call(ctx, newRequest("autoscaleSettings.get", http.MethodGet, c.idOf(ref.Scope, ref.Name), settingVersion), &raw); {
	case notFoundAs(err) == noResource:
		return nil, nil
	case notFoundAs(err) == noGroup:
		return &poll.Item{Native: &record{}}, nil
	case err != nil:
		return nil, err
	}
	if read, err := addSetting(found, raw); err != nil || read != ref {
		return nil, errors.New("autoscaleSettings.get: the reply is not the setting that was asked for")
	}
	return found[ref], nil
}

func (c *client) idOf(group, name string) string {
	return c.scope(group) + "/providers/" + settingType + "/" + name
}

// parseSettingID fails for the ID of anything but a setting.
func parseSettingID(id string) (group, name string, ok bool) {
	parts := resourceID.FindStringSubmatch(id)
	if parts == nil || !strings.EqualFold(parts[2], settingType) || parts[4] != "" {
		return "", "", false
	}
	return parts[1], parts[3], true
}

func addSetting(found poll.Listing, raw json.RawMessage) (policy.Ref, error) {
	var setting struct {
		ID, Location string
		Tags         map[string]any
		Properties   policy.Spec
	}
	err := json.Unmarshal(raw, &setting)
	group, name, ok := parseSettingID(setting.ID)
	if !ok {
		return policy.Ref{}, fmt.Errorf("a setting has the ID %q, which cannot be read", setting.ID)
	}
	found.Add(refOf(group, name), func() poll.Item {
		if err != nil {
			return poll.Item{Err: errors.New("the live setting has a shape that cannot be read")} // the decoder's words may quote a secret
		}
		r := &record{id: setting.ID, group: group, name: name, raw: raw, pause: pauseIn(setting.Tags)}
		spec, secrets := specOf(policy.Merged(setting.Properties, policy.Spec{locationField: setting.Location, enabledField: setting.Properties[enabledField] == true}))
		r.secrets = secrets
		return poll.Item{Spec: spec, Native: r}
	})
	return refOf(group, name), nil
}

// aksScaleSet is how AKS names its scale sets. The surer sign is a tag, which Inspect reads.
var aksScaleSet = regexp.MustCompile(`(?i)/resourceGroups/MC_[^/]+/providers/Microsoft\.Compute/virtualMachineScaleSets/aks[^/]*$`)

func (s monitor) Live(ref policy.Ref, family poll.Listing) (policy.Live, error) {
	if _, err := s.options.Locate(ref); err != nil {
		return policy.Live{}, err
	}
	live, item := policy.Live{Ref: ref, Facts: policy.Facts{Uncounted: true, Partial: true}}, family[ref]
	if item == nil {
		return live, nil
	}
	own := item.Native.(*record)
	if own.raw == nil {
		live.Obstacle, live.Partial = noGroupObstacle(ref), false
		return live, nil
	}
	live.Spec, live.UID, live.Native, live.Pause = item.Spec, plainID(own.id), own, own.pause
	if aksScaleSet.MatchString(policy.Dig[string](item.Spec, targetField)) {
		live.Owner = "AKS"
	}
	if item.Spec[enabledField] != true {
		live.Symptoms = []policy.Symptom{policy.Suspended.Because("The setting is disabled, so it does not scale.")}
	}
	return live, nil
}

func noGroupObstacle(ref policy.Ref) string {
	return fmt.Sprintf("the resource group %s does not exist, and groups are never created", ref.Scope)
}
