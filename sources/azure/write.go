package azure

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/scalesync/scalesync/internal/policy"
)

// Send returns its request ID also on error, so that a write whose reply was lost is still
// known as ours in the Activity Log.
func (s monitor) Send(ctx context.Context, write policy.Write, spec policy.Spec) (requestID string, err error) {
	c, ref := s.client.Load(), write.Live.Ref
	live, exists := write.Live.Native.(*record)
	if !exists {
		live = &record{id: c.idOf(ref.Scope, cmp.Or(write.Declared.Spelling, ref.Name))}
	}
	secrets := map[string]string{}
	maps.Copy(secrets, live.secrets)
	r := newRequest("autoscaleSettings.delete", http.MethodDelete, live.id, settingVersion)
	if write.Action != policy.Delete {
		maps.Copy(secrets, write.Declared.Secrets)
		body := newSetting(spec)
		if exists {
			body = editedSetting(live, write, spec)
		}
		if r, err = putRequest(live.id, body, secrets); err != nil {
			return "", err
		}
	}
	r.id = uuid.NewString()
	return r.id, redact(outcomeOf(c.call(ctx, r, nil)), secrets)
}

// putRequest puts the secrets back in the place of their digests.
func putRequest(id string, body policy.Spec, secrets map[string]string) (r request, err error) {
	r = newRequest("autoscaleSettings.put", http.MethodPut, id, settingVersion)
	r.body = policy.MapTexts(body, func(text string) string {
		if policy.IsDigest(text) && secrets[text] == "" {
			err = policy.ErrSecretNotStored
		}
		return cmp.Or(secrets[text], text)
	})
	return r, err
}

func newSetting(spec policy.Spec) policy.Spec {
	return policy.Spec{locationField: spec[locationField], "properties": onWire(nil, policy.Without(spec, locationField))}
}

// sendable returns a copy of the live setting without what only a reply may have. Its
// numbers stay as they were written.
func (r *record) sendable() (setting policy.Spec) {
	decoder := json.NewDecoder(bytes.NewReader(r.raw))
	decoder.UseNumber()
	_ = decoder.Decode(&setting) // it has been decoded before
	for _, field := range []string{"id", "type", "systemData"} {
		delete(setting, field)
	}
	delete(policy.Dig[policy.Spec](setting, "tags"), "$type") // terraform-provider-azurerm#1770
	return setting
}

// editedSetting makes a write's changes in the live setting's own JSON. A PUT replaces all of
// it, so its tags, its spellings and the fields that we do not know must go back as they came.
func editedSetting(live *record, write policy.Write, next policy.Spec) policy.Spec {
	setting := live.sendable()
	properties := policy.Dig[policy.Spec](setting, "properties")
	_, edits := settingKind.Apply(write.Live.Spec, slices.DeleteFunc(slices.Clone(write.Fields), func(field policy.Field) bool { return field.Path.Is(orderField) }))
	for _, edit := range edits {
		edit.Value = onWire(edit.At, edit.Value)
		policy.Edited(properties, edit)
		if last := len(edit.At) - 1; edit.At[last] == "metricResourceUri" { // the location was the old resource's
			policy.Edited(properties, policy.Edit{Op: policy.Remove, At: append(edit.At[:last:last], "metricResourceLocation")})
		}
	}
	properties[profilesField] = inProfileOrder(profilesOf(properties), next)
	return setting
}

// onWire returns a value at some position of a spec as Azure wants it: counts as text, a
// dimension's keys in capitals, and with the members that it demands.
func onWire(at []string, value any) any {
	name := func(back int) string {
		if back >= len(at) {
			return ""
		}
		return at[len(at)-1-back]
	}
	switch v := value.(type) {
	case float64:
		if name(1) == "capacity" || name(1) == actionField {
			return policy.Show(v)
		}
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = onWire(append(slices.Clip(at), "0"), item)
		}
		return items
	case policy.Spec:
		object := demandedIn(name(0), name(1))
		for member, inner := range v {
			key := member
			if name(1) == "dimensions" {
				key = strings.ToUpper(member[:1]) + member[1:]
			}
			object[key] = onWire(append(slices.Clip(at), member), inner)
		}
		return object
	}
	return value
}

// demandedIn returns the members that an object must have though a spec may leave them out,
// by the object's name and by that of the list or object that holds it.
func demandedIn(name, holder string) policy.Spec {
	switch {
	case holder == profilesField:
		return policy.Spec{"rules": []any{}}
	case holder == notificationsField:
		return policy.Spec{"operation": "Scale"}
	case name == predictiveField:
		return policy.Spec{"scaleMode": "Disabled"}
	case name == "fixedDate":
		return policy.Spec{"timeZone": "UTC"}
	}
	return policy.Spec{}
}
