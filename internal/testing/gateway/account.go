package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/scalesync/scalesync/internal/config"
)

// Account is a cluster, account, project or subscription that has said who it is.
type Account struct {
	// Platform is as in the settings, and Region is that of an AWS account.
	Platform, ID, Region string
	api                  api
}

// api is what a gateway knows of one platform.
type api interface {
	// identify asks the platform for the account's ID.
	identify(ctx context.Context) (string, error)
	// vet sets Write, and fails for a call that must not pass.
	vet(g *Gateway, c *Call) error
	// send makes a call with the account's credentials.
	send(ctx context.Context, c *Call) (*http.Response, error)
	// replaced returns the resource that a write names, or nil if it is absent or of no interest.
	replaced(ctx context.Context, c *Call) ([]byte, error)
}

// Open loads a target's credentials, and fails unless they lead to the account with that ID.
// It only reads.
func Open(ctx context.Context, target config.Target, id string) (*Account, error) {
	if id == "" {
		return nil, errors.New("no account ID was given")
	}
	a := &Account{Platform: target.Platform()}
	var err error
	switch {
	case target.Kubernetes != nil:
		a.api, err = openKube(target.Kubernetes)
	case target.AWS != nil:
		a.api, a.Region, err = openAWS(ctx, target.AWS)
	case target.GCP != nil:
		a.api, err = openGCP(ctx, target.GCP)
	case target.Azure != nil:
		a.api, err = openAzure(target.Azure)
	default:
		err = fmt.Errorf("the self-test does not know the platform %q", a.Platform)
	}
	if err != nil {
		return nil, err
	}
	if a.ID, err = a.api.identify(ctx); err != nil {
		return nil, fmt.Errorf("ask the platform who it is: %w", err)
	}
	if !strings.EqualFold(a.ID, id) {
		return nil, fmt.Errorf("the target %s leads to %q, and the self-test may use only %q", target.Name, a.ID, id)
	}
	return a, nil
}

// upstream follows no redirect, so that credentials go only where they were meant to.
var upstream = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// get returns a resource, or nil if it does not exist.
func get(ctx context.Context, platform api, path, query string) ([]byte, error) {
	response, err := platform.send(ctx, &Call{Method: http.MethodGet, URL: &url.URL{Path: path, RawQuery: query}, Header: http.Header{}})
	if err != nil {
		return nil, err
	}
	reply, err := readReply(response)
	switch {
	case err != nil || response.StatusCode == http.StatusNotFound:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("GET %s: %s: %s", path, response.Status, reply)
	}
	return reply, nil
}

// getInto decodes a resource that must exist.
func getInto(ctx context.Context, platform api, path, query string, into any) error {
	reply, err := get(ctx, platform, path, query)
	if err != nil {
		return err
	} else if reply == nil {
		return fmt.Errorf("%s was not found", path)
	}
	return json.Unmarshal(reply, into)
}

func readReply(response *http.Response) ([]byte, error) {
	reply, err := io.ReadAll(response.Body)
	return reply, errors.Join(err, response.Body.Close())
}
