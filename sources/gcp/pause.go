package gcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/scalesync/scalesync/internal/policy"
)

// An autoscaler has no labels, so a pause is marked by a line of its description. The
// pattern takes in the line break or space that parts it from the user's text.
var pauseMark = regexp.MustCompile(`\s?` + regexp.QuoteMeta(policy.PauseUntilKey) + `=(\S*)(?:\s+` + regexp.QuoteMeta(policy.PauseReasonKey) + `=(.*))?`)

// splitDescription returns the user's own text, and the last pause that is marked, or nil.
func splitDescription(description string) (text string, pause *policy.Pause) {
	for _, mark := range pauseMark.FindAllStringSubmatch(description, -1) {
		pause = &policy.Pause{Until: mark[1], Reason: mark[2]}
	}
	return pauseMark.ReplaceAllString(description, ""), pause
}

// joinDescription marks a pause, which may be nil, below the user's text.
func joinDescription(text string, pause *policy.Pause) string {
	if pause == nil {
		return text
	}
	if text != "" {
		text += "\n"
	}
	return fmt.Sprintf("%s%s=%s %s=%s", text, policy.PauseUntilKey, pause.Until, policy.PauseReasonKey, strings.Join(strings.Fields(pause.Reason), " "))
}

// longestPauseWait is how long a pause waits for its operation.
const longestPauseWait = 2 * time.Minute

// SetPause implements policy.Provider.
func (s *session) SetPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (covers string, former *policy.Pause, err error) {
	c := s.client.Load()
	raw, err := c.get(ctx, ref)
	if err != nil {
		return "", nil, err
	} else if raw == nil {
		return "", nil, fmt.Errorf("there is no autoscaler %q in %s", ref.Name, ref.Scope)
	}
	text, former := splitDescription(policy.Dig[string](raw, descriptionField))
	covers = fmt.Sprintf("the autoscaler %s in %s", ref.Name, ref.Scope)
	if pause == nil && former == nil {
		return covers, nil, nil
	}
	description := joinDescription(text, pause)
	_, err = c.write(ctx, c.patch(ref, policy.Spec{descriptionField: description}), ref.Scope, rand.Text(), longestPauseWait)
	if errors.Is(err, policy.ErrUnknown) {
		return "", nil, fmt.Errorf("%w; check with scalesync status", err)
	} else if err != nil {
		return "", nil, err
	}
	// It is not known how long a description may be, or that a patch always changes it.
	if raw, err = c.get(ctx, ref); err == nil && policy.Dig[string](raw, descriptionField) != description {
		err = fmt.Errorf("the description was stored as %q, and not as it was sent", policy.Dig[string](raw, descriptionField))
	}
	return covers, former, err
}
