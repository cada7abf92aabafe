package gateway

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	azpolicy "github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/scalesync/scalesync/internal/config"
)

type azureAPI struct {
	origin, subscription string
	token                tokenSource
}

func openAzure(settings *config.Azure) (api, error) {
	const public = "https://management.azure.com"
	a := azureAPI{cmp.Or(strings.TrimSuffix(settings.Endpoint, "/"), public), settings.Subscription, tokenIn(settings.TokenFile)}
	if a.subscription == "" {
		return nil, errors.New("set azure.subscription in the settings")
	} else if settings.TokenFile != "" {
		return a, nil
	}
	// A sovereign cloud's tokens are for its own address, and a proxy's for the public one.
	audience := public
	if strings.HasPrefix(a.origin, "https://management.") {
		audience = a.origin
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	a.token = azureTokens(credential, audience)
	return a, err
}

// azureTokens keeps each token while it lasts, as a credential may run a program to get one.
func azureTokens(credential azcore.TokenCredential, audience string) tokenSource {
	var mu sync.Mutex
	var kept azcore.AccessToken
	return func(ctx context.Context) (token string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Until(kept.ExpiresOn) < time.Minute {
			kept, err = credential.GetToken(ctx, azpolicy.TokenRequestOptions{Scopes: []string{audience + "/.default"}})
		}
		return kept.Token, err
	}
}

func (a azureAPI) identify(ctx context.Context) (string, error) {
	var subscription struct{ SubscriptionID string }
	err := getInto(ctx, a, "/subscriptions/"+a.subscription, "api-version=2022-12-01", &subscription)
	return subscription.SubscriptionID, err
}

func (a azureAPI) send(ctx context.Context, c *Call) (*http.Response, error) {
	r, err := c.requestTo(ctx, a.origin)
	if err != nil {
		return nil, err
	}
	return a.token.send(r)
}

var (
	groupPath   = regexp.MustCompile(`(?i)^/subscriptions/([^/]+)/resourceGroups/([^/]+)(?:/providers/.+)?$`)
	settingPath = regexp.MustCompile(`(?i)/resourceGroups/([^/]+)/providers/Microsoft\.Insights/autoscalesettings/([^/]+)$`)
)

// AzureSetting returns the autoscale setting that a call names, or "" twice.
func (c *Call) AzureSetting() (group, name string) {
	if parts := settingPath.FindStringSubmatch(c.URL.Path); parts != nil {
		return parts[1], parts[2]
	}
	return "", ""
}

func (a azureAPI) vet(g *Gateway, c *Call) error {
	c.Write = c.Method != http.MethodGet
	if !c.Write {
		return nil
	}
	body, err := treeOf(c.Body)
	var groups []string
	for _, id := range append(valuesOf(body, "targetResourceUri", "id"), c.URL.Path) {
		parts := groupPath.FindStringSubmatch(id)
		if parts == nil || !strings.EqualFold(parts[1], a.subscription) {
			return errUnknownWrite
		}
		groups = append(groups, strings.ToLower(parts[2]))
	}
	// A scale set's capacity is a number, and a profile's holds its bounds.
	if _, setting := c.AzureSetting(); setting == "" {
		err = errors.Join(err, requireOnly(body, "0", "capacity"))
	}
	return errors.Join(err, g.requireOwn(groups...), requireOnly(body, "false", "enabled"), requireOnly(body, "0", "minimum", "default"))
}

func (a azureAPI) replaced(ctx context.Context, c *Call) ([]byte, error) {
	if _, setting := c.AzureSetting(); setting == "" {
		return nil, nil
	}
	return get(ctx, a, c.URL.Path, c.URL.RawQuery)
}
