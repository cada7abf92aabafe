package gcpsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	defaultLogPage = 50
	newestFirst    = "timestamp desc"
	// afterEmptyPage marks a position whose empty page has been served.
	afterEmptyPage = "+"
)

var (
	projectName = regexp.MustCompile(`^projects/[^/]+$`)
	logName     = regexp.MustCompile(`^projects/([^/]+)/`)

	listEntriesSchema check = fields{
		"resourceNames": listOf(textThat(projectName.MatchString, "Only projects/PROJECT is simulated.")),
		"filter":        text,
		"orderBy":       oneOf("", "timestamp asc", newestFirst),
		"pageSize":      between(0, 1000),
		"pageToken":     text,
	}.check
)

type logEntry struct {
	body    object
	project string
	time    time.Time
	key     string // sorts by time, then by arrival
	delayed bool
}

// SetLogDelay sets how long after its timestamp an operation's entry can be
// read. It also applies to the entries written so far.
func (s *Server) SetLogDelay(d time.Duration) {
	s.lock()
	defer s.mu.Unlock()
	s.logDelay = d
}

// SetEmptyLogPages puts an empty page, with a token, before each page of entries.
func (s *Server) SetEmptyLogPages(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.emptyLogPages = on
}

// AddLogEntry adds an entry as given, to the project of its logName or else to
// [DefaultProject]. It can be read at once. One with no valid timestamp is the oldest.
func (s *Server) AddLogEntry(entry json.RawMessage) {
	body := mustDecode(entry)
	s.lock()
	defer s.mu.Unlock()
	s.addEntry(body, false)
}

func (s *Server) addEntry(body object, delayed bool) {
	e := logEntry{body: body, project: DefaultProject, delayed: delayed}
	if m := logName.FindStringSubmatch(member[string](body, "logName")); m != nil {
		e.project = m[1]
	}
	e.time, _ = time.Parse(time.RFC3339Nano, member[string](body, "timestamp"))
	e.key = fmt.Sprintf("%s %012d", e.time.UTC().Format("20060102150405.000000000"), len(s.entries))
	s.entries = append(s.entries, e)
}

// logProjects returns the projects that an entries.list names.
func (c *call) logProjects() []string {
	if c.Method != "entries.list" {
		return nil
	}
	var projects []string
	for _, item := range member[[]any](c.body, "resourceNames") {
		name, _ := item.(string)
		projects = append(projects, strings.TrimPrefix(name, "projects/"))
	}
	return projects
}

func (s *Server) listEntries(c *call) (object, *apiError) {
	if len(c.logProjects()) == 0 {
		return nil, required("resourceNames")
	}
	filter, err := parseLogFilter(member[string](c.body, "filter"))
	if err != nil {
		return nil, err
	}
	position, err := c.position()
	if err != nil {
		return nil, err
	}
	after, hadEmptyPage := strings.CutPrefix(position, afterEmptyPage)
	if s.emptyLogPages && !hadEmptyPage {
		return object{"nextPageToken": c.newPageToken(afterEmptyPage + after)}, nil
	}

	reply := object{}
	page := s.entriesAfter(c, filter, after)
	if size := s.capPage(cmp.Or(integer(c.body, "pageSize"), defaultLogPage)); len(page) > size {
		page = page[:size]
		reply["nextPageToken"] = c.newPageToken(page[size-1].key)
	}
	for _, e := range page {
		reply["entries"] = append(member[[]any](reply, "entries"), e.body)
	}
	return reply, nil
}

// entriesAfter returns the readable matches beyond a key, in the call's order.
func (s *Server) entriesAfter(c *call, filter logFilter, after string) []logEntry {
	direction := 1
	if member[string](c.body, "orderBy") == newestFirst {
		direction = -1
	}
	projects := c.logProjects()
	var found []logEntry
	for _, e := range s.entries {
		arrived := !e.delayed || !c.now.Before(e.time.Add(s.logDelay))
		unread := after == "" || strings.Compare(e.key, after) == direction
		if arrived && unread && slices.Contains(projects, e.project) && filter.matches(e) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b logEntry) int { return direction * strings.Compare(a.key, b.key) })
	return found
}
