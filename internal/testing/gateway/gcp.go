package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"golang.org/x/oauth2/google"

	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/policy"
)

type gcpAPI struct {
	settings     *config.GCP
	token        tokenSource
	quotaProject string
}

func openGCP(ctx context.Context, settings *config.GCP) (api, error) {
	if settings.Project == "" {
		return nil, errors.New("set gcp.project in the settings")
	} else if settings.TokenFile != "" {
		return gcpAPI{settings: settings, token: tokenIn(settings.TokenFile)}, nil
	}
	// The token source keeps the context, and the clean-up needs tokens after ctx has ended.
	found, err := googleCredentials(context.WithoutCancel(ctx), settings.CredentialsFile)
	if err != nil {
		return nil, fmt.Errorf("load Google's credentials: %w", err)
	}
	file, _ := treeOf(found.JSON) // those of the metadata server have no file
	return gcpAPI{settings, func(context.Context) (string, error) {
		token, err := found.TokenSource.Token()
		if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}, policy.Dig[string](file, "quota_project_id")}, nil
}

func googleCredentials(ctx context.Context, name string) (*google.Credentials, error) {
	const scope = "https://www.googleapis.com/auth/cloud-platform"
	if name == "" {
		return google.FindDefaultCredentials(ctx, scope)
	}
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	file, err := treeOf(content)
	if err != nil {
		return nil, fmt.Errorf("%s is not JSON", name)
	}
	return google.CredentialsFromJSONWithType(ctx, content, google.CredentialsType(policy.Dig[string](file, "type")), scope)
}

func (a gcpAPI) identify(ctx context.Context) (string, error) {
	var project struct{ Name string }
	err := getInto(ctx, a, "/compute/v1/projects/"+a.settings.Project, "", &project)
	return project.Name, err
}

const listLogEntries = "/v2/entries:list"

func (a gcpAPI) send(ctx context.Context, c *Call) (*http.Response, error) {
	origin := "https://compute.googleapis.com"
	if c.URL.Path == listLogEntries {
		origin = "https://logging.googleapis.com"
	}
	r, err := c.requestTo(ctx, cmp.Or(a.settings.Endpoint, origin))
	if err != nil {
		return nil, err
	}
	if a.quotaProject != "" {
		r.Header.Set("X-Goog-User-Project", a.quotaProject)
	}
	return a.token.send(r)
}

var computePath = regexp.MustCompile(`^/compute/v1/projects/([^/]+)/(global|zones/[^/]+|regions/[^/]+)/(autoscalers|instanceGroupManagers|instanceTemplates)(?:/([^/]+))?$`)

// ComputeResource returns what a call names. All are "" unless that is an autoscaler, a group or a template.
func (c *Call) ComputeResource() (project, scope, collection, name string) {
	parts := computePath.FindStringSubmatch(c.URL.Path)
	if parts == nil {
		return "", "", "", ""
	}
	body, _ := treeOf(c.Body) // a write that has passed has JSON
	return parts[1], parts[2], parts[3], cmp.Or(parts[4], c.URL.Query().Get("autoscaler"), policy.Dig[string](body, "name"))
}

func (a gcpAPI) vet(g *Gateway, c *Call) error {
	c.Write = c.Method != http.MethodGet && c.URL.Path != listLogEntries
	if !c.Write {
		return nil
	}
	project, _, collection, name := c.ComputeResource()
	if project != a.settings.Project {
		return errUnknownWrite
	}
	body, err := treeOf(c.Body)
	names := append(c.URL.Query()["autoscaler"], name)
	for _, link := range valuesOf(body, "name", "target", "instanceTemplate") {
		names = append(names, path.Base(link))
	}
	if whole := c.Method == http.MethodPost || c.Method == http.MethodPut; whole && collection == "autoscalers" && valuesOf(body, "mode") == nil {
		err = errors.New("with no mode, the autoscaler could start something")
	}
	return errors.Join(err, g.requireOwn(names...), requireOnly(body, "OFF", "mode"), requireOnly(body, "0", "targetSize", "minNumReplicas"))
}

func (a gcpAPI) replaced(ctx context.Context, c *Call) ([]byte, error) {
	if _, _, _, name := c.ComputeResource(); strings.HasSuffix(c.URL.Path, "/autoscalers") {
		return get(ctx, a, c.URL.Path+"/"+name, "")
	}
	return nil, nil
}

func (a gcpAPI) succeeded(ctx context.Context, c *Call) bool {
	var operation struct {
		Name, Status string
		Error        any
	}
	if json.Unmarshal(c.Reply, &operation) != nil {
		return false
	}
	project, scope, _, _ := c.ComputeResource()
	address := path.Join("/compute/v1/projects", project, scope, "operations", operation.Name)
	backoff := policy.Backoff{First: 10 * time.Millisecond, Longest: 2 * time.Second}
	for delay := backoff.First; operation.Status != "DONE"; delay = backoff.After(delay) {
		if !policy.Sleep(ctx, delay) {
			return false
		}
		_ = getInto(ctx, a, address, "", &operation) // it is asked again
	}
	return operation.Error == nil
}
