package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	fieldManager   = "scalesync"
	pauseManager   = fieldManager + "-pause"
	requestTimeout = 10 * time.Second
	listTimeout    = time.Minute
)

// client reaches one API server. It has types for only two API groups, which keeps
// the program small and quick to start, and reads custom resources as plain JSON.
type client struct {
	rest    *rest.RESTClient
	custom  *rest.RESTClient
	dialer  *connrotation.Dialer
	context string
	server  string
	// revisionsByNamespace holds a []revision for each namespace that a handover has searched.
	revisionsByNamespace sync.Map
}

func newClient(options Options) (*client, error) {
	config, contextName, err := loadConfig(options)
	if err != nil {
		return nil, err
	}
	c := &client{context: contextName}
	scheme := runtime.NewScheme()
	if err := errors.Join(autoscalingv2.AddToScheme(scheme), appsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	c.dialer = connrotation.NewDialer((&net.Dialer{Timeout: requestTimeout, KeepAlive: 30 * time.Second}).DialContext)
	config.Dial = c.dialer.DialContext
	config.UserAgent = fieldManager
	config.QPS = -1 // the syncer paces writes, and the informers read little
	config.GroupVersion = &autoscalingv2.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.ContentType = runtime.ContentTypeJSON
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	if options.Observe != nil {
		config.Wrap(observing(options.Observe))
	}
	if err := useAuthProvider(config); err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	if c.rest, err = rest.RESTClientFor(config); err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	if c.custom, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), c.rest.Client); err != nil {
		return nil, fmt.Errorf("load the kubeconfig: %w", err)
	}
	server := c.rest.Get().AbsPath().URL()
	c.server = (&url.URL{Scheme: server.Scheme, Host: server.Host, Path: strings.TrimSuffix(server.Path, "/")}).String()
	return c, nil
}

// restFor returns the client that can decode a resource.
func (c *client) restFor(r *apiResource) *rest.RESTClient {
	if r.trimCustom != nil {
		return c.custom
	}
	return c.rest
}

// at addresses a request to a resource in a namespace, or in all if that is "".
func (r *apiResource) at(request *rest.Request, namespace string) *rest.Request {
	return request.AbsPath(pathOf(r.version)).NamespaceIfScoped(namespace, namespace != "").Resource(r.plural)
}

// pathOf returns where a group's version is served.
func pathOf(version schema.GroupVersion) string {
	if version.Group == "" {
		return "/api/" + version.Version
	}
	return "/apis/" + version.String()
}

func withOptions(request *rest.Request, options *metav1.ListOptions) *rest.Request {
	return request.SpecificallyVersionedParams(options, metav1.ParameterCodec, schema.GroupVersion{Group: metav1.GroupName, Version: "v1"})
}

func (c *client) list(ctx context.Context, r *apiResource, namespace string, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	list, err := withOptions(r.at(c.restFor(r).Get(), namespace), &options).Do(ctx).Get()
	// Without its CRD, a resource that we have no role for is forbidden too.
	if r.kind.Optional && apierrors.IsForbidden(err) && errors.Is(c.checkInstalled(ctx, r), policy.ErrNotInstalled) {
		return nil, apierrors.NewNotFound(r.version.WithResource(r.plural).GroupResource(), "")
	}
	if plain, isCustom := list.(*unstructured.Unstructured); isCustom && err == nil {
		return plain.ToList()
	}
	return list, err
}

func (c *client) watch(ctx context.Context, r *apiResource, namespace string, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	return withOptions(r.at(c.restFor(r).Get(), namespace), &options).Watch(ctx)
}

// get returns an object fresh from the server, or nil if it does not exist.
func (c *client) get(ctx context.Context, ref policy.Ref) (*object, error) {
	r := resourceOf(ref.Kind)
	o, err := r.receive(ctx, r.at(c.restFor(r).Get(), ref.Scope).Name(ref.Name))
	switch {
	case !apierrors.IsNotFound(err):
		return o, err
	case r.kind.Optional && apierrors.IsUnexpectedServerError(err): // a missing CRD gives plain text
		return nil, r.notInstalled()
	}
	return nil, nil
}

// receive sends a request that is answered with an object.
func (r *apiResource) receive(ctx context.Context, request *rest.Request) (*object, error) {
	result := request.Timeout(requestTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	received, err := result.Get()
	if err != nil {
		return nil, err
	}
	trimmed, err := r.trim(received)
	if err != nil {
		return nil, err
	}
	return trimmed.(*object), nil
}

// explain puts an error of the client in words that name the cause.
func (c *client) explain(err error) error {
	if apierrors.IsUnauthorized(err) {
		return fmt.Errorf("%s does not accept the credentials, which may have expired: %w", c.server, err)
	}
	if noToken, ok := errors.AsType[*tokenError](err); ok {
		return noToken
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach %s: %w", c.server, urlErr.Err)
	}
	return err
}

// receiveJSON sends a request of any verb, and decodes its reply as plain JSON.
func receiveJSON(ctx context.Context, request *rest.Request, into any) error {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Timeout(requestTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // its error is the result's
	return json.Unmarshal(body, into)
}

func jsonBody(value any) []byte { return policy.As[json.RawMessage](value) }
