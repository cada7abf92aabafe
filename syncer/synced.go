package syncer

import (
	"encoding/json"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/syncer/internal/plan"
)

// LastInSync returns the values at which a resource was last in sync, or nil.
func (h History) LastInSync(id policy.ID) policy.Spec {
	var state plan.State
	if json.Unmarshal(h.Resources[string(id)], &state) != nil {
		return nil
	}
	return state.Synced
}
