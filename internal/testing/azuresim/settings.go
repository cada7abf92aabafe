package azuresim

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

// setting is never modified once stored.
type setting struct {
	id     resourceID
	target string // the lower-case ID
	raw    json.RawMessage
}

// undo is what the latest write replaced, for stale reads.
type undo struct {
	key    string
	before *setting // nil if the write created it
}

// AddSetting stores a setting in the shape of a reply exactly as given, with no
// checks, request or event. Its id says where it goes. Its target is created if
// missing, with a capacity of 1.
func (s *Server) AddSetting(raw json.RawMessage) {
	doc := mustDecode(raw)
	id, target := mustParseID(text(doc, "id")), targetOf(doc)
	if !strings.EqualFold(id.kind, settingType) {
		panic(fmt.Sprintf("azuresim: %s is not an autoscale setting", id))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.groups[id.groupKey()] = true
	s.settings[id.key()] = &setting{id, strings.ToLower(target), slices.Clone(raw)}
	if _, ok := parseID(target); ok && s.targets[strings.ToLower(target)] == nil {
		s.addTarget(Target{ID: target, Capacity: 1})
	}
}

// Setting returns a setting as it is stored, without the changes that
// [Unverified] makes to replies, or nil if there is none. If several
// subscriptions have it, the lowest, and so [DefaultSubscription], wins.
func (s *Server) Setting(group, name string) json.RawMessage {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found *setting
	for key, candidate := range s.settings {
		if strings.EqualFold(candidate.id.group, group) && strings.EqualFold(candidate.id.name, name) &&
			(found == nil || key < found.id.key()) {
			found = candidate
		}
	}
	if found == nil {
		return nil
	}
	return slices.Clone(found.raw)
}

// describeWrite notes what a write to a setting replaces, and what it needs on
// the target.
func (c *call) describeWrite() {
	if !c.Write || c.resource.kind != settingType {
		return
	}
	c.Replaces, c.LinkedActions = nil, nil
	if old := c.server.settings[c.resource.key()]; old != nil {
		c.Replaces = slices.Clone(old.raw)
	}
	if target, ok := c.linkedTarget(); ok {
		c.LinkedActions = []string{target.kind + "/write"}
	}
}

// linkedTarget is the target that the body of a PUT or PATCH names, if any.
func (c *call) linkedTarget() (resourceID, bool) {
	if !c.route.storesSetting {
		return resourceID{}, false
	}
	body, _ := decode(c.Body)
	return parseID(targetOf(body))
}

// replaced returns a copy of the setting that a write names, or nil.
func (c *call) replaced() object {
	if c.Replaces == nil {
		return nil
	}
	return mustDecode(c.Replaces)
}

// store replaces the call's setting, or deletes it if doc is nil.
func (c *call) store(doc object) {
	s, key := c.server, c.resource.key()
	s.lastWrite, c.Applied = undo{key, s.settings[key]}, true
	if doc == nil {
		delete(s.settings, key)
		return
	}
	s.settings[key] = &setting{c.resource, strings.ToLower(targetOf(doc)), encode(doc)}
}

// visibleSettings returns what a read sees. The map must not be modified.
func (c *call) visibleSettings() map[string]*setting {
	s := c.server
	switch c.fault {
	case OmitsSettings:
		return nil
	case StaleRead:
		stale := maps.Clone(s.settings)
		delete(stale, s.lastWrite.key)
		if s.lastWrite.before != nil {
			stale[s.lastWrite.key] = s.lastWrite.before
		}
		return stale
	default:
		return s.settings
	}
}

func (c *call) getSetting() (reply, *apiError) {
	found := c.visibleSettings()[c.resource.key()]
	if found == nil && c.server.contrary.RenamesNotFound {
		return reply{}, serviceError(http.StatusNotFound, "SettingNotFound", "There is no setting '%s'.", c.Name)
	} else if found == nil {
		return reply{}, c.notFound()
	}
	return reply{http.StatusOK, c.server.unverified.present(found.raw)}, nil
}

func (c *call) listSettings() (reply, *apiError) {
	var items []listItem
	for key, found := range c.visibleSettings() {
		if strings.EqualFold(found.id.subscription, c.Subscription) &&
			(c.ResourceGroup == "" || strings.EqualFold(found.id.group, c.ResourceGroup)) {
			items = append(items, listItem{key, found.raw})
		}
	}
	slices.SortFunc(items, byPosition)
	return c.page(items, c.server.unverified.present)
}

func (c *call) putSetting() (reply, *apiError) {
	old := c.replaced()
	body, err := c.readBody(settingSchema, old)
	if err != nil {
		return reply{}, err
	}
	return c.replaceSetting(body, old)
}

// patchSetting replaces the tags, and each property that is given, whole.
func (c *call) patchSetting() (reply, *apiError) {
	patch, err := c.readBody(patchSchema, nil)
	if err != nil {
		return reply{}, err
	}
	old, body := c.replaced(), c.replaced()
	if old == nil {
		return reply{}, c.notFound()
	}
	delete(child(body, "tags"), typeTag)
	if patch["tags"] != nil {
		body["tags"] = patch["tags"]
	}
	properties := object{}
	maps.Copy(properties, child(body, "properties"))
	maps.Copy(properties, child(patch, "properties"))
	body["properties"] = properties
	if err := settingSchema("$", body, []any{old}); err != nil {
		return reply{}, err
	}
	return c.replaceSetting(body, old)
}

func (c *call) replaceSetting(body, old object) (reply, *apiError) {
	if err := c.checkSetting(body, old); err != nil {
		return reply{}, err
	}
	if c.fault != IgnoresWrite || old == nil {
		c.server.contrary.reinterpret(body, old)
		complete(body, old, c.resource)
		c.store(body)
	}
	result, err := c.getSetting()
	if old == nil {
		result.status = http.StatusCreated
	}
	return result, err
}

func (c *call) deleteSetting() (reply, *apiError) {
	if c.Replaces == nil {
		return reply{status: http.StatusNoContent}, nil
	}
	c.store(nil)
	return reply{status: http.StatusOK}, nil
}
