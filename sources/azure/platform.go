// Package azure is all that Azure means to scalesync: Azure Monitor's autoscale settings,
// how they are read and written, and what the Activity Log says of who changed them. It
// works on raw JSON, since a PUT through the generated types would erase what they lack.
package azure

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// Platform describes the Azure kinds and their documents.
var Platform = &policy.Platform{
	Name: "azure", TrailName: "the Activity Log",
	Kinds:         []*policy.Kind{settingKind},
	Formats:       []*policy.Format{settingFormat},
	Export:        export,
	CheckTogether: policy.CheckExclusive(settingKind, "a resource takes one autoscale setting"),
}

const apiVersion = "azure.scalesync.io/v1"

// declaredSetting also takes what a block pasted from the Azure CLI holds.
type declaredSetting struct {
	ResourceGroup string
	settingSpec
	ID                                         any `json:"id"`
	Name, NamePropertiesName, Type, SystemData any
	Tags, TargetResourceLocation               any
}

var specSchema = policy.SchemaOf[settingSpec](nil)

var settingFormat = &policy.Format{
	APIVersion: apiVersion, Kind: "AutoscaleSetting", Declares: settingKindName, Dialect: policy.Relaxed, Telltale: targetField,
	Schema:     documentSchema(),
	SpecSchema: specSchema,
	Declare:    declare,
}

func documentSchema() *policy.Schema {
	schema := policy.SchemaOf[policy.CloudDocument[declaredSetting]](nil).WithFreeText("annotations")
	webhook := schema
	for _, name := range []string{"spec", notificationsField, "webhooks"} {
		member, _ := webhook.Member(name, false)
		webhook = cmp.Or(member.Elem, member.Schema)
	}
	for _, member := range webhook.Members {
		cmp.Or(member.Elem, member.Schema).Sensitive = true
	}
	return schema
}

var (
	groupName   = regexp.MustCompile(`^[-\pL\pN_.()]{0,89}[-\pL\pN_()]$`)
	settingName = regexp.MustCompile(`^[^\pC<>%&\\?/#]{0,259}[^\pC<>%&\\?/#. ]$`)
)

func declare(document policy.Spec, c policy.Checker) (*policy.Declaration, *policy.Kind) {
	written, name := policy.Dig[policy.Spec](document, "spec"), policy.Dig[string](document, "metadata", "name")
	if at := c.At("metadata", "name"); at.Require(name != "") && !settingName.MatchString(name) {
		at.Fault(`cannot be %q; use up to 260 characters, with none of <>%%&\?/#, and no dot or space at the end`, name)
	}
	c = c.At("spec")
	if repeated := c.At("name").Node(); repeated != nil && repeated.Type == policy.Text && !strings.EqualFold(repeated.Text, name) {
		c.At("name").Fault("is %q, but metadata.name is %q; make them the same, or remove it", repeated.Text, name)
	}
	group := policy.Dig[string](written, "resourceGroup")
	if at := c.At("resourceGroup"); written != nil && at.Require(group != "") && !groupName.MatchString(group) {
		at.Fault("cannot be %q; write the resource group's name", group)
	}
	if tags := c.At("tags").Node(); tags != nil && len(tags.Children) > 0 {
		c.At("tags").Warn("is not managed: a setting keeps the tags that it has; remove it")
	}
	declared := &policy.Declaration{Ref: refOf(group, name), Spelling: name}
	declared.Spec, declared.Secrets = specOf(written)
	for _, secret := range declared.Secrets {
		if placeholder := policy.PlaceholderIn(secret); placeholder != "" {
			c.At(notificationsField).Fault("has a webhook with a placeholder in it, and those are not filled in; render the file first, or ignore %s", notificationsField)
			break
		}
	}
	return declared, settingKind
}

func refOf(group, name string) policy.Ref {
	return policy.Ref{Kind: settingKindName, Scope: strings.ToLower(group), Name: strings.ToLower(name)}
}

// export leaves out notifications that may hold a secret, and has the file ignore them.
func export(live policy.Live) (*policy.Format, policy.Spec) {
	spec, own := policy.Dig[policy.Spec](settingKind.Compact(nil, live.Spec)), live.Native.(*record)
	spec["resourceGroup"], spec[enabledField] = own.group, policy.Dig[bool](live.Spec, enabledField)
	metadata := policy.Spec{"name": own.name}
	if policy.HoldsSecret(spec[notificationsField]) {
		delete(spec, notificationsField)
		metadata["annotations"] = policy.Spec{policy.IgnoreKey: notificationsField}
	}
	return settingFormat, policy.Spec{"apiVersion": apiVersion, "kind": settingFormat.Kind, "metadata": metadata, "spec": spec}
}
