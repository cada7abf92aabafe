package gcp

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// description is a discovery document, or one of its nested resources.
type description struct {
	Schemas   map[string]*schema
	Resources map[string]*description
	Methods   map[string]struct{ Response *schema }
}

type schema struct {
	Ref                         string `json:"$ref"`
	Type, Format                string
	Enum                        []string
	Properties                  map[string]*schema
	Items, AdditionalProperties *schema
}

var loadDescriptions = sync.OnceValues(func() (map[string]*description, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		return nil, fmt.Errorf("find google.golang.org/api: %w", err)
	}
	all := map[string]*description{}
	for api, version := range map[string]string{"compute": "v1", "logging": "v2", "cloudresourcemanager": "v1"} {
		data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), api, version, api+"-api.json"))
		if err != nil {
			return nil, err
		}
		all[api] = new(description)
		if err := json.Unmarshal(data, all[api]); err != nil {
			return nil, fmt.Errorf("read the description of %s: %w", api, err)
		}
	}
	return all, nil
})

func describe(t *testing.T, api string) *description {
	t.Helper()
	all, err := loadDescriptions()
	if err != nil {
		t.Fatal(err)
	}
	return all[api]
}

// mismatches lists where a value has a field, type or enum value that the schema lacks.
func (d *description) mismatches(path string, s *schema, value any) []string {
	if s == nil {
		return []string{path + " is not in the description"}
	}
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	if s.Type == "any" {
		return nil
	}
	if !s.allows(value) {
		return []string{fmt.Sprintf("%s is %v, want %s %s %v", path, value, s.Type, s.Format, s.Enum)}
	}
	var found []string
	switch value := value.(type) {
	case map[string]any:
		for name, item := range value {
			member := s.Properties[name]
			if member == nil {
				member = s.AdditionalProperties
			}
			found = append(found, d.mismatches(path+"."+name, member, item)...)
		}
	case []any:
		for _, item := range value {
			found = append(found, d.mismatches(path+"[]", s.Items, item)...)
		}
	}
	return found
}

func (s *schema) allows(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return s.Type == "object"
	case []any:
		return s.Type == "array"
	case bool:
		return s.Type == "boolean"
	case float64:
		return s.Type == "number" || (s.Type == "integer" && value == float64(int32(value)))
	case string:
		_, err := strconv.ParseUint(value, 10, 64)
		return s.Type == "string" && (s.Format != "uint64" || err == nil) && (s.Enum == nil || slices.Contains(s.Enum, value))
	default:
		return false
	}
}

func TestDescriptionFindsMismatches(t *testing.T) {
	const reply = `{"name":"web","labels":{},"id":7,"status":"FINE","autoscalingPolicy":{"scalingSchedules":{"a":{"cron":"x"}}}}`
	var value any
	if err := json.Unmarshal([]byte(reply), &value); err != nil {
		t.Fatal(err)
	}
	if found := describe(t, "compute").mismatches("reply", &schema{Ref: "Autoscaler"}, value); len(found) != 4 {
		t.Errorf("found %q, want labels, id, status and cron", found)
	}
}
