package gcpsim

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxComputePage = 500

// SetPageSize caps every page, of Compute Engine's lists and of log entries,
// whatever the caller asks for. Zero removes the cap.
func (s *Server) SetPageSize(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageSize = n
}

// newPageToken ties a position to the call's parameters.
func (c *call) newPageToken(position string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(c.listDigest() + position))
}

// position is empty on the first page.
func (c *call) position() (string, *apiError) {
	token := c.pageToken()
	if token == "" {
		return "", nil
	}
	decoded, err := base64.RawURLEncoding.DecodeString(token)
	position, ok := strings.CutPrefix(string(decoded), c.listDigest())
	if err != nil || !ok {
		return "", invalid("pageToken", token, "Must come from a call with the same parameters.")
	}
	return position, nil
}

func (c *call) listDigest() string {
	parameters := fmt.Sprintln(c.Method, c.Project, c.Scope, c.Query.Get("filter"),
		c.logProjects(), member[string](c.body, "filter"), member[string](c.body, "orderBy"))
	digest := sha256.Sum256([]byte(parameters))
	return string(digest[:8])
}

func (s *Server) capPage(size int) int {
	if s.pageSize > 0 {
		return min(size, s.pageSize)
	}
	return size
}

func (r ref) sortKey() string { return r.scope + " " + r.name }

func compareRefs(a, b ref) int { return strings.Compare(a.sortKey(), b.sortKey()) }

// computePage returns the call's page of resources, and a reply with all but the
// items. A token holds the last key, not an offset, so a write between pages
// makes no other resource repeat or go missing.
func (s *Server) computePage(c *call, kind string, all []ref) ([]ref, object, *apiError) {
	size := maxComputePage
	if c.Query.Has("maxResults") {
		n, err := strconv.Atoi(c.Query.Get("maxResults"))
		if err != nil || n < 0 || n > maxComputePage {
			return nil, nil, invalid("maxResults", c.Query.Get("maxResults"), "Must be from 0 to 500.")
		}
		if n > 0 {
			size = n
		}
	}
	size = s.capPage(size)
	after, err := c.position()
	if err != nil {
		return nil, nil, err
	}
	page := slices.DeleteFunc(all, func(r ref) bool {
		return r.project != c.Project || (c.Scope != "" && r.scope != c.Scope) || r.sortKey() <= after
	})
	slices.SortFunc(page, compareRefs)

	id := c.ref().scopePath() + "/" + c.collection
	if c.Scope == "" {
		id = "projects/" + c.Project + "/aggregated/" + c.collection
	}
	reply := object{"kind": "compute#" + kind, "id": id, "selfLink": linkPrefix + id}
	if len(page) > size {
		page = page[:size]
		reply["nextPageToken"] = c.newPageToken(page[size-1].sortKey())
	}
	return page, reply, nil
}
