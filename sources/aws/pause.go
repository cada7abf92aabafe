package aws

import (
	"context"
	"fmt"

	"github.com/scalesync/scalesync/internal/policy"
)

// SetPause implements policy.Provider.
func (p *provider) SetPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	const longestTag = 256
	if pause != nil && len([]rune(pause.Reason)) > longestTag {
		return "", nil, fmt.Errorf("the reason is longer than the %d characters that a tag holds", longestTag)
	}
	for _, service := range p.services {
		if holds(service, ref) {
			return service.setPause(ctx, ref, pause)
		}
	}
	return "", nil, errTargetID
}

// pauseTags returns the tags that mark a pause.
func pauseTags(pause *policy.Pause) map[string]string {
	return map[string]string{policy.PauseUntilKey: pause.Until, policy.PauseReasonKey: pause.Reason}
}

var pauseKeys = []string{policy.PauseUntilKey, policy.PauseReasonKey}
