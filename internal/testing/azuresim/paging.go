package azuresim

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
)

const (
	defaultPageSize = 100
	skipToken       = "$skiptoken"
)

// SetPageSize sets the most settings or events that one reply holds. A size below
// 1 restores the default, which is 100.
func (s *Server) SetPageSize(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n < 1 {
		n = defaultPageSize
	}
	s.pageSize = n
}

type listItem struct {
	position string // unique, and unchanged by other items coming and going
	raw      json.RawMessage
}

func byPosition(a, b listItem) int { return strings.Compare(a.position, b.position) }

// page answers with the sorted items that follow the call's skip token.
func (c *call) page(items []listItem, present func(json.RawMessage) json.RawMessage) (reply, *apiError) {
	if c.Query.Has(skipToken) {
		token, err := base64.RawURLEncoding.DecodeString(c.Query.Get(skipToken))
		last, ok := strings.CutPrefix(string(token), c.Operation+" ")
		if err != nil || !ok {
			return reply{}, armError(http.StatusBadRequest, "InvalidSkipToken", "The skip token is invalid.")
		}
		items = slices.DeleteFunc(items, func(item listItem) bool { return item.position <= last })
	}
	body := object{}
	if size := c.server.pageSize; len(items) > size {
		items = items[:size]
		query := maps.Clone(c.Query)
		query.Set(skipToken, base64.RawURLEncoding.EncodeToString([]byte(c.Operation+" "+items[size-1].position)))
		body["nextLink"] = c.self + "?" + query.Encode()
	}
	if c.fault == ForeignNextLink {
		body["nextLink"] = c.server.foreignLink
	}
	values := make([]json.RawMessage, len(items))
	for i, item := range items {
		values[i] = present(item.raw)
	}
	body["value"] = values
	return success(body), nil
}
