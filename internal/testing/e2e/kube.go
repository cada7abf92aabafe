package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

// HPA returns a manifest for the Deployment of the same name. The further lines
// go into its spec.
func HPA(name string, least, most int, more ...string) string {
	text := fmt.Sprintf(`apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: %[1]s
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}
  minReplicas: %d
  maxReplicas: %d
`, name, least, most)
	return text + indented(more)
}

func indented(lines []string) (text string) {
	for _, line := range lines {
		text += "  " + strings.ReplaceAll(line, "\n", "\n  ") + "\n"
	}
	return text
}

// Deployment returns a manifest whose container "app" has the resources, beside a
// container "sidecar" and an init container "setup".
func Deployment(name string, replicas int, resources string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      initContainers: [{name: setup, image: setup}]
      containers:
      - {name: sidecar, image: sidecar, resources: {limits: {cpu: 100m}}}
      - {name: app, image: app, resources: %[3]s}
`, name, replicas, resources)
}

// HPAID returns the ID of an HPA of the target "prod".
func (w *World) HPAID(name string) policy.ID {
	return policy.ID("prod/hpa/" + w.Namespace + "/" + name)
}

// httpClients holds an *http.Client for each cluster.
var httpClients sync.Map

// Call sends the API server a request as its administrator, with a YAML body. The
// path starts at a resource in the namespace, such as "hpa/web/status", or else at
// the root. The server takes the call to come from kubectl-edit. A patch that is a list
// is a JSON patch.
func (w *World) Call(method, path, body string) (code int, reply Map) {
	w.T.Helper()
	patchType := "application/strategic-merge-patch+json"
	if resource, rest, _ := strings.Cut(path, "/"); resource != "" {
		resource = strings.NewReplacer("hpa", "horizontalpodautoscalers", "vpa", "verticalpodautoscalers").Replace(resource)
		prefix := map[string]string{"horizontalpodautoscalers": "/apis/autoscaling/v2", "events": "/api/v1", "jobs": "/apis/batch/v1"}[resource]
		if customAPIs[resource] != "" {
			prefix, patchType = customAPIs[resource], "application/merge-patch+json"
		}
		path = cmp.Or(prefix, "/apis/apps/v1") + when(resource != "nodepools", "/namespaces/"+w.Namespace) + "/" + resource
		path = strings.TrimSuffix(path+"/"+rest, "/")
	}
	if strings.HasPrefix(body, "[") {
		patchType = "application/json-patch+json"
	} else if strings.Contains(path, "?fieldManager=") {
		patchType = "application/apply-patch+yaml"
	}
	var tree any
	w.Must(yaml.Unmarshal([]byte(body), &tree))
	var content []byte
	if tree != nil {
		content = policy.As[json.RawMessage](tree)
	}
	request, err := http.NewRequestWithContext(context.Background(), method, strings.TrimSuffix(w.Cluster.Config.Host, "/")+path, bytes.NewReader(content))
	w.Must(err)
	request.Header.Set("User-Agent", "kubectl-edit")
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", patchType)
	}
	client, known := httpClients.Load(w.Cluster)
	if !known {
		client, err = rest.HTTPClientFor(w.Cluster.Config)
		w.Must(err)
		httpClients.Store(w.Cluster, client)
	}
	response, err := client.(*http.Client).Do(request)
	w.Must(err)
	w.Must(errors.Join(json.NewDecoder(response.Body).Decode(&reply), response.Body.Close()))
	return response.StatusCode, reply
}

func (w *World) succeed(method, path, body string) Map {
	w.T.Helper()
	code, reply := w.Call(method, path, body)
	if code >= http.StatusMultipleChoices {
		w.T.Fatalf("%s %s: %d %v", method, path, code, reply["message"])
	}
	return reply
}

// Create posts a manifest to a resource, such as "hpa" or "deployments".
func (w *World) Create(resource, manifest string) Map {
	w.T.Helper()
	return w.succeed(http.MethodPost, resource, manifest)
}

// Edit patches an object, such as "hpa/web", as a person with kubectl would.
func (w *World) Edit(object, patch string) Map {
	w.T.Helper()
	return w.succeed(http.MethodPatch, object, patch)
}

// Apply applies a manifest server-side, as a tool that deploys it would.
func (w *World) Apply(manager, object, manifest string) Map {
	w.T.Helper()
	return w.succeed(http.MethodPatch, object+"?fieldManager="+manager, manifest)
}

// Delete deletes an object.
func (w *World) Delete(object string) {
	w.T.Helper()
	w.succeed(http.MethodDelete, object, "")
}

// Get returns an object, or nil if it does not exist.
func (w *World) Get(object string) Map {
	w.T.Helper()
	code, reply := w.Call(http.MethodGet, object, "")
	if code == http.StatusNotFound {
		return nil
	} else if code != http.StatusOK {
		w.T.Fatalf("GET %s: %d %v", object, code, reply["message"])
	}
	return reply
}

// Bounds returns an HPA's live bounds as "2..10", or "absent".
func (w *World) Bounds(name string) string {
	w.T.Helper()
	spec := policy.Dig[Map](w.Get("hpa/"+name), "spec")
	if spec == nil {
		return "absent"
	}
	return fmt.Sprintf("%v..%v", spec["minReplicas"], spec["maxReplicas"])
}

// AwaitBounds waits for an HPA's live bounds.
func (w *World) AwaitBounds(name, bounds string) {
	w.T.Helper()
	w.Eventually("HPA "+name+" to be "+bounds, func() bool { return w.Bounds(name) == bounds })
}

// SetRunning sets an HPA's status, as its controller would.
func (w *World) SetRunning(name string, replicas int) {
	w.T.Helper()
	w.Edit("hpa/"+name+"/status", fmt.Sprintf("status: {currentReplicas: %[1]d, desiredReplicas: %[1]d}", replicas))
}

// KubeWrites returns the writes that the API server received from scalesync for
// the namespace, refused ones too, without Events, pauses and handovers.
func (w *World) KubeWrites() []testenv.Write {
	w.T.Helper()
	return slices.DeleteFunc(w.kubeRequests(), isHandover)
}

func (w *World) kubeRequests() []testenv.Write {
	w.T.Helper()
	return slices.DeleteFunc(w.clusterWrites(), func(write testenv.Write) bool {
		_, isOurPool := w.nodePools.Load(write.Name)
		isOurs := write.Namespace == w.Namespace || write.Resource == "nodepools" && isOurPool
		return write.UserAgent != "scalesync" || !isOurs || write.Resource == "events" || isKubePause(write)
	})
}

func isKubePause(write testenv.Write) bool {
	return bytes.HasPrefix(write.Body, []byte(`{"metadata":{"annotations":{"scalesync.io/pause`))
}

// Operations returns a JSON patch's operations other than tests, such as
// "replace /spec/maxReplicas 12".
func Operations(write testenv.Write) (operations []string) {
	for _, op := range policy.As[[]Map](write.Body) {
		switch op["op"] {
		case "test":
		case "remove":
			operations = append(operations, fmt.Sprint("remove ", op["path"]))
		default:
			operations = append(operations, fmt.Sprint(op["op"], " ", op["path"], " ", policy.Show(op["value"])))
		}
	}
	return operations
}
