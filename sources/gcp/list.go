package gcp

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/sources/internal/poll"
)

// aggregatedPage is a page of a list over all zones and regions.
type aggregatedPage struct {
	page
	Items map[string]struct {
		Autoscalers           []policy.Spec
		InstanceGroupManagers []group
		Warning               warning
	}
	Unreachables []string
	Warning      warning
}

type warning struct{ Code, Message string }

// isHarmless is false for a code that we do not know, which may stand for missing items.
func (w warning) isHarmless() bool { return w.Code == "" || w.Code == "NO_RESULTS_ON_PAGE" }

// aggregated holds all pages of a list over all zones and regions.
type aggregated struct {
	autoscalers map[policy.Ref]policy.Spec
	// sizes are those of the groups, by scope and name.
	sizes map[[2]string]int
	// unread says, by scope, why it may lack items. The scope "" stands for any.
	unread map[string]warning
}

func (c *client) listAggregated(ctx context.Context, collection string) (aggregated, error) {
	all := aggregated{map[policy.Ref]policy.Spec{}, map[[2]string]int{}, map[string]warning{}}
	r := c.compute(collection+".aggregatedList", http.MethodGet, "aggregated", collection)
	return all, eachPage(ctx, c, r, all.add)
}

func (a aggregated) add(page aggregatedPage) {
	named := len(page.Unreachables) > 0
	for key, items := range page.Items {
		scope := path.Base(key)
		for _, raw := range items.Autoscalers {
			a.autoscalers[policy.Ref{Kind: autoscalerKind.Name, Scope: scope, Name: policy.Dig[string](raw, "name")}] = raw
		}
		for _, listed := range items.InstanceGroupManagers {
			if listed.TargetSize != nil {
				a.sizes[[2]string{scope, listed.Name}] = *listed.TargetSize
			}
		}
		if !items.Warning.isHarmless() {
			a.unread[scope], named = items.Warning, true
		}
	}
	for _, unreachable := range page.Unreachables {
		scope := path.Base(unreachable)
		if !zoneName.MatchString(scope) && !regionName.MatchString(scope) {
			scope = ""
		}
		a.unread[scope] = warning{"UNREACHABLE", unreachable}
	}
	if !page.Warning.isHarmless() && !named {
		a.unread[""] = page.Warning
	}
}

// err returns what the list lacks. If a region could not be read, its zones are unknown too.
func (a aggregated) err() error {
	if w, lacksAny := a.unread[""]; lacksAny {
		return fmt.Errorf("the list of autoscalers is partial, and does not say what it lacks (%s: %s)", w.Code, w.Message)
	}
	var partial poll.Partial
	for _, scope := range slices.Sorted(maps.Keys(a.unread)) {
		partial = append(partial, poll.UnreadScope{
			Name: scope, Err: fmt.Errorf("the autoscalers in %s could not be listed (%s)", scope, a.unread[scope].Code),
			Covers: func(ref policy.Ref) bool { return ref.Scope == scope || strings.HasPrefix(ref.Scope, scope+"-") },
		})
	}
	if partial == nil {
		return nil
	}
	return partial
}
