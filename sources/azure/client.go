package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	azpolicy "github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/scalesync/scalesync/sources/internal/poll"
)

const (
	publicEndpoint = "https://management.azure.com"
	requestTimeout = 20 * time.Second
	// logTimeout is above the 75 seconds that a query of the Activity Log may take.
	logTimeout = 90 * time.Second
)

// client reaches one subscription as one principal.
type client struct {
	arm          *arm.Client
	subscription string
}

// tokenFile is a credential whose token is never kept, so that a new one is used at once.
type tokenFile string

func (f tokenFile) GetToken(context.Context, azpolicy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := poll.ReadToken(string(f))
	return azcore.AccessToken{Token: token, ExpiresOn: time.Now()}, err
}

// explainedCredential returns its failures as noToken, which tells that no request was sent.
type explainedCredential struct{ azcore.TokenCredential }

func (m explainedCredential) GetToken(ctx context.Context, options azpolicy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := m.TokenCredential.GetToken(ctx, options)
	if err != nil {
		return token, noToken{err}
	}
	return token, nil
}

func newClient(ctx context.Context, options Options, subscription string) (*client, error) {
	var credential azcore.TokenCredential = tokenFile(options.TokenFile)
	var err error
	if options.TokenFile == "" {
		if credential, err = azidentity.NewDefaultAzureCredential(nil); err != nil {
			return nil, noToken{err}
		}
	}
	// A sovereign cloud's tokens are for its own address, and a proxy's for the public one.
	manager := cloud.ServiceConfiguration{Endpoint: cmp.Or(strings.TrimSuffix(options.Endpoint, "/"), publicEndpoint), Audience: publicEndpoint}
	if strings.HasPrefix(manager.Endpoint, "https://management.") {
		manager.Audience = manager.Endpoint
	}
	if _, err := (explainedCredential{credential}).GetToken(ctx, azpolicy.TokenRequestOptions{Scopes: []string{manager.Audience + "/.default"}}); err != nil {
		return nil, err
	}
	pipeline, err := arm.NewClient("scalesync", "v1.0.0", explainedCredential{credential}, &arm.ClientOptions{
		// Registering a provider would be a write that nobody planned.
		DisableRPRegistration: true,
		ClientOptions: azcore.ClientOptions{
			Cloud:            cloud.Configuration{Services: map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: manager}},
			Transport:        &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
			PerRetryPolicies: []azpolicy.Policy{observer{options.Observe}},
			// The settings allow that on loopback only.
			InsecureAllowCredentialWithHTTP: strings.HasPrefix(manager.Endpoint, "http://"),
		},
	})
	return &client{pipeline, subscription}, err
}

// observer reports each attempt, retries too.
type observer struct {
	observe func(operation string, throttled bool)
}

func (o observer) Do(sent *azpolicy.Request) (*http.Response, error) {
	response, err := sent.Next()
	var r request
	sent.OperationValue(&r)
	if o.observe != nil {
		o.observe(r.name, err == nil && response.StatusCode == http.StatusTooManyRequests)
	}
	return response, err
}

// request is one API call.
type request struct {
	// name is for messages and metrics.
	name, method string
	// path is not escaped.
	path  string
	query url.Values
	body  any
	// id, if set, is what the Activity Log will know the call by.
	id      string
	timeout time.Duration
}

func newRequest(name, method, path, version string) request {
	return request{name: name, method: method, path: path, query: url.Values{"api-version": {version}}}
}

// call decodes the reply into result, unless that is nil. Only a read is tried again.
func (c *client) call(ctx context.Context, r request, result any) error {
	if err := c.do(ctx, r, result); err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

func (c *client) do(ctx context.Context, r request, result any) error {
	retries := azpolicy.RetryOptions{MaxRetries: 2, TryTimeout: cmp.Or(r.timeout, requestTimeout), RetryDelay: time.Second / 4, MaxRetryDelay: 10 * time.Second}
	if r.method != http.MethodGet {
		retries.MaxRetries = -1
	}
	// The Activity Log's filter needs %20 for a space.
	address := c.arm.Endpoint() + (&url.URL{Path: r.path, RawQuery: strings.ReplaceAll(r.query.Encode(), "+", "%20")}).String()
	sent, err := runtime.NewRequest(azpolicy.WithRetryOptions(ctx, retries), r.method, address)
	if err == nil && r.body != nil {
		err = runtime.MarshalAsJSON(sent, r.body)
	}
	if err != nil {
		return err
	}
	sent.SetOperationValue(r)
	if r.id != "" {
		sent.Raw().Header.Set("x-ms-client-request-id", r.id)
	}
	response, err := c.arm.Pipeline().Do(sent)
	if failure, ok := errors.AsType[*url.Error](err); ok && !errors.As(err, new(noToken)) {
		return fmt.Errorf("no answer from %s: %w", c.arm.Endpoint(), failure.Err)
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	content, err := runtime.Payload(response)
	switch {
	case err != nil:
		return err
	case !runtime.HasStatusCode(response, http.StatusOK, http.StatusCreated, http.StatusNoContent):
		return readError(response.StatusCode, content)
	case result != nil && json.Unmarshal(content, result) != nil:
		return fmt.Errorf("HTTP %d with a reply that could not be read", response.StatusCode)
	}
	return nil
}

// list returns the items of every page.
func list[Item any](ctx context.Context, c *client, r request) (items []Item, err error) {
	for last := ""; ; {
		var page struct {
			Value    *[]Item
			NextLink string
		}
		if err := c.call(ctx, r, &page); err != nil {
			return nil, err
		}
		if page.Value == nil {
			return nil, fmt.Errorf("%s: the reply is not an Azure list; check the endpoint and any proxy", r.name)
		}
		items = append(items, *page.Value...)
		if page.NextLink == "" {
			return items, nil
		}
		// Behind a proxy, a link still names Azure's own address.
		next, err := url.Parse(page.NextLink)
		if err != nil || page.NextLink == last || !c.isOwn(next) {
			return nil, fmt.Errorf("%s: the link to the next page leads back, or away from %s, so it is not followed", r.name, c.arm.Endpoint())
		}
		r.path, r.query, last = next.Path, next.Query(), page.NextLink
	}
}

func (c *client) isOwn(link *url.URL) bool {
	origin := strings.TrimSuffix(strings.ToLower(link.Scheme+"://"+link.Host), ":443")
	return origin == publicEndpoint || origin == strings.TrimSuffix(strings.ToLower(c.arm.Endpoint()), ":443")
}
