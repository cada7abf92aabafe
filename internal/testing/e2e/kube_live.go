package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/gateway"
	"github.com/scalesync/scalesync/internal/testing/testenv"
)

var liveKube = onAccount{
	connect: connectKube, furnish: furnishKube, read: readLiveKubeWrite,
	beginsUpdate: func(c gateway.Call) bool { return c.Method == http.MethodPatch },
	inventories: []Inventory{{
		Kind: "namespace",
		List: func(w *World) (names []string) {
			for _, item := range policy.Dig[[]any](w.succeed(http.MethodGet, "/api/v1/namespaces", ""), "items") {
				names = append(names, policy.Dig[string](item, "metadata", "name"))
			}
			return w.own(names)
		},
		Remove: func(w *World, name string) { w.Delete("/api/v1/namespaces/" + name) },
	}},
}

func connectKube(w *World) Harness {
	w.Namespace = w.Site.Prefix
	w.Cluster = &testenv.Cluster{
		Config:     &rest.Config{Host: w.Gateway.URL + "/" + w.key(Operator)},
		Kubeconfig: w.writeKubeconfig(w.Gateway.URL + "/" + w.key(ProgramKey)),
	}
	return newKubeHarness(w)
}

// furnishKube makes a namespace whose quota lets no controller start a pod.
func furnishKube(w *World) {
	w.Create("/api/v1/namespaces", fmt.Sprintf("metadata: {name: %s}", w.Namespace))
	w.Create("/api/v1/namespaces/"+w.Namespace+"/resourcequotas", "{metadata: {name: no-pods}, spec: {hard: {pods: '0'}}}")
}

// Serves reports whether the cluster has the CRD of a resource such as "scaledobjects".
func (w *World) Serves(plural string) bool {
	w.T.Helper()
	has := func(list any, member, value string) bool {
		return slices.ContainsFunc(policy.Dig[[]any](list), func(item any) bool { return policy.Dig[string](item, member) == value })
	}
	api := customAPIs[plural]
	served := slices.ContainsFunc(policy.Dig[[]any](w.Get("/apis"), "groups"), func(group any) bool {
		return has(policy.Dig[any](group, "versions"), "groupVersion", strings.TrimPrefix(api, "/apis/"))
	})
	return served && has(w.Get(api)["resources"], "name", plural)
}

// needAddOn has the target manage a custom kind. A real cluster must have its CRD already.
func (w *World) needAddOn(kind string) {
	w.T.Helper()
	switch {
	case !w.Site.Live() && kind == "rollout":
		w.Must(w.Cluster.InstallAddOns())
	case !w.Site.Live():
		w.UseAddOns()
	case !w.Serves(pluralOf(kind)):
		w.T.Skipf("the CRD of %s is not installed", pluralOf(kind))
	case kind != "rollout":
		w.Kube["kubernetes"].(Map)["extra_kinds"] = []string{kind}
	}
}

// clusterWrites returns all that the API server logged or, on a real cluster, that passed the gateway.
func (w *World) clusterWrites() []testenv.Write {
	w.T.Helper()
	if !w.Site.Live() {
		writes, err := w.Cluster.Writes()
		w.Must(err)
		return writes
	}
	var writes []testenv.Write
	for _, c := range w.Gateway.Writes() {
		writes = append(writes, kubeRequestOf(c))
	}
	return writes
}

func kubeRequestOf(c gateway.Call) testenv.Write {
	verbs := map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}
	request := testenv.Write{Time: c.Time, UserAgent: c.Header.Get("User-Agent"), Verb: verbs[c.Method], Code: c.Status, Body: c.Body}
	if c.Status == 0 {
		request.Code = http.StatusGatewayTimeout
	}
	request.Namespace, request.Resource, request.Name = c.KubeObject()
	return request
}

func readLiveKubeWrite(w *World, c gateway.Call, earlier []gateway.Call) (Write, bool) {
	request := kubeRequestOf(c)
	if isKubePause(request) || isHandover(request) || request.Resource == "events" {
		return Write{}, false
	}
	write := readKubeWrite(request, func(uid, generation any) Map {
		for _, seen := range append(slices.Clip(earlier), c) {
			for _, object := range [][]byte{seen.Before, seen.Reply} {
				if stored := objectIfAt(object, uid, generation); stored != nil {
					return stored
				}
			}
		}
		w.T.Fatalf("the server never answered with generation %v of %v", generation, uid)
		return nil
	})
	if write.Action == policy.Create {
		kubeNotation.fillDefaults(write.Sets) // as in a server's own record
	}
	return write, true
}

// objectIfAt decodes an object if it is JSON, and has that UID and generation.
func objectIfAt(content json.RawMessage, uid, generation any) Map {
	if !bytes.HasPrefix(content, []byte("{")) || !bytes.Contains(content, []byte(fmt.Sprint(uid))) {
		return nil
	}
	if object := policy.As[Map](content); policy.Dig[any](object, "metadata", "generation") == generation {
		return object
	}
	return nil
}
