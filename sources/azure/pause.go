package azure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

// A tag's name cannot hold a slash.
const (
	pauseUntilTag  = "scalesync.io-pause-until"
	pauseReasonTag = "scalesync.io-pause-reason"
	longestTag     = 256
)

// tagNamed finds a tag in any case, as Azure does.
func tagNamed(tags map[string]any, name string) (value string, found bool) {
	for key, value := range tags {
		if strings.EqualFold(key, name) {
			return policy.Dig[string](value), true
		}
	}
	return "", false
}

func pauseIn(tags map[string]any) *policy.Pause {
	until, marked := tagNamed(tags, pauseUntilTag)
	if !marked {
		return nil
	}
	reason, _ := tagNamed(tags, pauseReasonTag)
	return &policy.Pause{Until: until, Reason: reason}
}

// SetPause implements policy.Provider. It changes the tags alone where Azure lets it, and
// otherwise puts the setting back with them.
func (p *provider) SetPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	if pause != nil && len([]rune(pause.Reason)) > longestTag {
		return "", nil, fmt.Errorf("the reason is longer than the %d characters that a tag holds", longestTag)
	}
	live, err := p.readSetting(ctx, ref)
	if err != nil {
		return "", nil, err
	}
	covers, former = fmt.Sprintf("the autoscale setting %s in %s", live.name, live.group), live.pause
	if pause == nil && former == nil {
		return covers, nil, nil
	}
	err = redact(p.client.Load().call(ctx, tagsRequest(live, pause), nil), live.secrets)
	if isUnsupported(err) {
		err = p.putPause(ctx, ref, pause)
	}
	if err == nil {
		live, err = p.readSetting(ctx, ref)
	}
	if err == nil && !live.pause.Same(pause) {
		err = errors.New("the tags were accepted, but a read does not show them yet; check with scalesync status")
	}
	return covers, former, err
}

func (p *provider) readSetting(ctx context.Context, ref policy.Ref) (*record, error) {
	live, err := p.Read(ctx, ref)
	if err != nil {
		return nil, err
	} else if live.Spec == nil {
		return nil, fmt.Errorf("there is no autoscale setting %q in the resource group %s", ref.Name, ref.Scope)
	}
	return live.Native.(*record), nil
}

func isPauseTag(name string) bool {
	return strings.EqualFold(name, pauseUntilTag) || strings.EqualFold(name, pauseReasonTag)
}

func pauseTags(pause *policy.Pause) policy.Spec {
	return policy.Spec{pauseUntilTag: pause.Until, pauseReasonTag: pause.Reason}
}

// tagsRequest deletes tags by their names and values, as Azure matches both.
func tagsRequest(live *record, pause *policy.Pause) request {
	operation, tags := "Delete", policy.Dig[policy.Spec](live.sendable(), "tags")
	maps.DeleteFunc(tags, func(name string, _ any) bool { return !isPauseTag(name) })
	if pause != nil {
		operation, tags = "Merge", pauseTags(pause)
	}
	r := newRequest("tags.patch", http.MethodPatch, live.id+"/providers/Microsoft.Resources/tags/default", "2021-04-01")
	r.body = policy.Spec{"operation": operation, "properties": policy.Spec{"tags": tags}}
	return r
}

// isUnsupported reports whether the tags call may not serve this type of resource.
func isUnsupported(err error) bool {
	refusal, refused := errors.AsType[*apiError](err)
	return refused && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, refusal.status)
}

func (p *provider) putPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) error {
	live, err := p.readSetting(ctx, ref)
	if err != nil {
		return err
	}
	setting, tags := live.sendable(), policy.Spec{}
	maps.Copy(tags, policy.Dig[policy.Spec](setting, "tags"))
	maps.DeleteFunc(tags, func(name string, _ any) bool { return isPauseTag(name) })
	if pause != nil {
		maps.Copy(tags, pauseTags(pause))
	}
	setting["tags"] = tags
	r, _ := putRequest(live.id, setting, nil) // it holds no digest
	return redact(p.client.Load().call(ctx, r, nil), live.secrets)
}
