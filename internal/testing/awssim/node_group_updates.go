package awssim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const inProgress = "InProgress"

var (
	// Labels, taints and the like are left out, and so refused.
	updateNodeGroupInput = merge(nodeGroupFields, fields{
		"clientRequestToken": text(1, 126),
		"scalingConfig":      required(structure(fields{"minSize": natural, "maxSize": positive, "desiredSize": natural})),
	})
	listUpdatesInput    = merge(eksPaging, fields{"name": required(shortText), "clusterName": shortText, "nodegroupName": shortText})
	describeUpdateInput = fields{
		"name": required(shortText), "clusterName": shortText, "nodegroupName": shortText, "updateId": required(shortText),
	}

	// sizeMembers names each member of scalingConfig as an update's parameter and
	// as a setting of the group behind.
	sizeMembers = []struct{ member, parameter, setting string }{
		{"minSize", "MinSize", "MinSize"}, {"maxSize", "MaxSize", "MaxSize"}, {"desiredSize", "DesiredSize", "DesiredCapacity"},
	}
)

// update is one UpdateNodegroupConfig.
type update struct {
	id, token    string
	status       string
	created, due time.Time
	scaling      tree    // as sent
	failure      *string // the message that it fails, or will fail, with
}

// SetUpdateDuration sets how long new node group updates take on the server's
// clock. With the default, zero, one is done by the call after it.
func (s *Server) SetUpdateDuration(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.updateDuration = d
}

// FailNextUpdate makes the next node group update that is accepted end as Failed,
// with this message and no change.
func (s *Server) FailNextUpdate(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextUpdateFailure = &message
}

func (n nodeGroup) updating() bool {
	return len(n.updates) > 0 && n.updates[len(n.updates)-1].status == inProgress
}

// updateNodeGroup starts an update. A repeated token gets the first call's update
// back, and is not marked as applied.
func updateNodeGroup(c *call, in tree) (tree, *apiError) {
	n, err := c.findNodeGroup(in.text("clusterName"), in.text("nodegroupName"))
	if err != nil {
		return nil, err
	}
	token, sent := in.text("clientRequestToken"), in.child("scalingConfig")
	for _, u := range n.updates {
		if token == "" || token != u.token {
			continue
		}
		if !maps.Equal(u.scaling, sent) {
			return nil, invalid("The clientRequestToken was used before with other parameters")
		}
		return tree{"update": u.describe()}, nil
	}
	if n.updating() {
		return nil, &apiError{http.StatusConflict, "ResourceInUseException", "Nodegroup cannot be updated as it is currently not in Active State"}
	}
	sizes := merge(n.scaling, sent)
	switch least, most, desired := sizes.number("minSize"), sizes.number("maxSize"), sizes.number("desiredSize"); {
	case len(sent) == 0:
		return nil, invalid("scalingConfig must have at least one member")
	case least > desired:
		return nil, invalid("Minimum capacity %d can't be greater than desired size %d", least, desired)
	case desired > most:
		return nil, invalid("Desired capacity %d can't be greater than max size %d", desired, most)
	}
	u := update{
		id: newUUID(), token: token, status: inProgress, scaling: sent,
		created: c.now, due: c.now.Add(c.server.updateDuration), failure: c.server.nextUpdateFailure,
	}
	c.server.nextUpdateFailure = nil
	n.updates, n.modified = append(slices.Clone(n.updates), u), c.now
	c.nodeGroups[n.key], c.edited = n, true
	return tree{"update": u.describe()}, nil
}

// finishUpdates ends the updates that are due.
func (s state) finishUpdates(now time.Time) {
	for key, n := range s.nodeGroups {
		if !n.updating() || n.updates[len(n.updates)-1].due.After(now) {
			continue
		}
		n.updates = slices.Clone(n.updates)
		u := &n.updates[len(n.updates)-1]
		if u.failure == nil {
			if err := s.resize(n, u.scaling); err != nil {
				u.failure = &err.message
			}
		}
		u.status, n.modified = "Failed", u.due
		if u.failure == nil {
			u.status, n.scaling = "Successful", merge(n.scaling, u.scaling)
		}
		s.nodeGroups[key] = n
	}
}

// resize gives the group behind a node group both its bounds, and a desired
// capacity only if the update sent one.
func (s state) resize(n nodeGroup, sent tree) *apiError {
	sizes, changes := merge(n.scaling.without("desiredSize"), sent), tree{}
	for _, size := range sizeMembers {
		if sizes.has(size.member) {
			changes[size.setting] = sizes[size.member]
		}
	}
	return s.patchGroup(n.group, changes)
}

func (u update) describe() tree {
	params, failures := []any{}, []any{}
	for _, size := range sizeMembers {
		if u.scaling.has(size.member) {
			params = append(params, tree{"type": size.parameter, "value": strconv.Itoa(u.scaling.number(size.member))})
		}
	}
	if u.failure != nil && u.status != inProgress {
		failures = append(failures, tree{"errorCode": "Unknown", "errorMessage": *u.failure})
	}
	return tree{"id": u.id, "status": u.status, "type": "ConfigUpdate", "createdAt": u.created, "params": params, "errors": failures}
}

// updatesOf returns the updates of the node group that a call names. A call that
// names none asks for the cluster's own, and it has none.
func (s state) updatesOf(in tree) ([]update, *apiError) {
	if !in.has("nodegroupName") {
		_, err := s.nodeGroupNames(in.text("name"))
		return nil, err
	}
	n, err := s.findNodeGroup(in.text("name"), in.text("nodegroupName"))
	return n.updates, err
}

func listUpdates(c *call, in tree) (tree, *apiError) {
	updates, err := c.updatesOf(in)
	if err != nil {
		return nil, err
	}
	ids := map[string]string{}
	for i, u := range updates {
		ids[fmt.Sprintf("%09d", i)] = u.id
	}
	return c.pageNames(in, "updateIds", ids)
}

func describeUpdate(c *call, in tree) (tree, *apiError) {
	updates, err := c.updatesOf(in)
	if err != nil {
		return nil, err
	}
	for _, u := range updates {
		if u.id == in.text("updateId") {
			return tree{"update": u.describe()}, nil
		}
	}
	return nil, notFound("ResourceNotFoundException", "No update found for ID: %s", in.text("updateId"))
}
