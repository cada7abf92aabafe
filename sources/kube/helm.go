package kube

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/scalesync/scalesync/internal/policy"
)

const (
	helmTool            = "Helm"
	releaseNameKey      = "meta.helm.sh/release-name"
	releaseNamespaceKey = "meta.helm.sh/release-namespace"
	// An upgrade does not delete an object that has left the chart if its live copy has
	// this annotation. An uninstall reads it from the release alone (Helm 4.2).
	resourcePolicyKey, keepPolicy = "helm.sh/resource-policy", "keep"

	// maxReleaseSize bounds what one record, of 1 MiB at most, may unpack to.
	maxReleaseSize = 256 << 20
)

var secretsResource = &apiResource{version: schema.GroupVersion{Version: "v1"}, plural: "secrets"}

// revision is Helm's record of one revision of a release. Its manifest may hold secrets.
type revision struct {
	Name, Namespace, Manifest string
	Version                   int
	// ApplyMethod is "ssa" or "csa". Helm 3 wrote none.
	ApplyMethod string `json:"apply_method"`
}

func (r revision) isServerSide() bool { return r.ApplyMethod == "ssa" }

func (r revision) String() string {
	return fmt.Sprintf("revision %d of the Helm release %s/%s", r.Version, r.Namespace, r.Name)
}

// currentRevisions returns those that Helm's next command may start from, newest first: the
// latest and, if that failed or is pending, the deployed one. A release that was uninstalled
// with its history kept has none. Nothing on an object itself shows that it left its chart.
func (c *client) currentRevisions(ctx context.Context, o *object) ([]revision, error) {
	name, namespace := o.Annotations[releaseNameKey], o.Annotations[releaseNamespaceKey]
	if name == "" || namespace == "" {
		return nil, errors.New("its annotations name no Helm release")
	}
	revisions, stored, err := c.readRevisions(ctx, namespace, ",name="+name)
	if err != nil {
		return nil, fmt.Errorf("the Helm release %s/%s cannot be read: %w", namespace, name, err)
	}
	if !stored {
		return nil, fmt.Errorf("no Secret holds the Helm release %s/%s, so it was uninstalled or is stored elsewhere", namespace, name)
	}
	return revisions, nil
}

// revisionsFor returns the current revisions that may have an object. An autoscaler that was deleted
// and made again has lost Helm's marks, and not its place in the release. So it is looked for in
// its workload's release, and in those of its namespace unless to list them is forbidden.
func (c *client) revisionsFor(ctx context.Context, s *snapshot) (revisions []revision, err error) {
	if slices.Contains(s.deployTools(), helmTool) {
		return c.currentRevisions(ctx, s.object)
	}
	if s.resource.kind.Fixed { // we never create one
		return nil, nil
	}
	if target, _ := s.scaleTarget(); target.Kind != "" {
		workload, err := c.snapshot(ctx, target)
		if err == nil && workload.Annotations[releaseNameKey] != "" {
			revisions, err = c.currentRevisions(ctx, workload.object)
		}
		if err != nil && !errors.Is(err, policy.ErrNoTarget) {
			return nil, err
		}
	}
	// One list serves all the autoscalers of a command.
	nearby, listed := c.revisionsByNamespace.Load(s.Namespace)
	if !listed {
		nearby, _, err = c.readRevisions(ctx, s.Namespace, "")
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("the Helm releases of %s cannot be read: %w", s.Namespace, err)
		}
		c.revisionsByNamespace.Store(s.Namespace, nearby)
	}
	for _, other := range nearby.([]revision) {
		if strings.Contains(other.Manifest, s.Name) && !slices.Contains(revisions, other) {
			revisions = append(revisions, other)
		}
	}
	return revisions, nil
}

// readRevisions returns the current revisions of a namespace's releases, narrowed by more terms
// of a label selector. stored is false if no Secret matches.
func (c *client) readRevisions(ctx context.Context, namespace, terms string) (revisions []revision, stored bool, err error) {
	type record struct {
		Metadata metav1.ObjectMeta
		Data     struct{ Release []byte }
	}
	var list struct{ Items []record }
	request := secretsResource.at(c.rest.Get(), namespace).Param("labelSelector", "owner=helm,status!=superseded"+terms)
	if err := receiveJSON(ctx, request, &list); err != nil {
		return nil, false, c.explain(err)
	}
	number := func(r record) int {
		n, _ := strconv.Atoi(r.Metadata.Labels["version"]) // Helm writes a number
		return n
	}
	slices.SortFunc(list.Items, func(a, b record) int { return number(b) - number(a) })
	seen := map[string]bool{}
	for _, item := range list.Items {
		name, status := item.Metadata.Labels["name"], item.Metadata.Labels["status"]
		isLatest := !seen[name]
		seen[name] = true
		if status == "uninstalled" || !isLatest && status != "deployed" {
			continue
		}
		decoded, err := decodeRevision(item.Data.Release)
		if err != nil { // its text may quote the record
			return nil, true, fmt.Errorf("the Secret %s/%s is not a Helm release that scalesync can read", namespace, item.Metadata.Name)
		}
		revisions = append(revisions, decoded)
	}
	return revisions, len(list.Items) > 0, nil
}

func decodeRevision(stored []byte) (decoded revision, err error) {
	content, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(stored)))
	if err != nil {
		return decoded, err
	}
	err = json.NewDecoder(io.LimitReader(content, maxReleaseSize)).Decode(&decoded)
	return decoded, err
}

// releasedObject is an object as a revision has it.
type releasedObject struct {
	ref  policy.Ref
	tree policy.Spec
}

// manifests returns the revision's objects of the kinds that we write.
func (r revision) manifests() (objects []releasedObject, err error) {
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(r.Manifest)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil { // its text may quote the manifest
			return nil, fmt.Errorf("the manifest of %s is not YAML that scalesync can read", r)
		}
		for _, item := range append(policy.Dig[[]any](document, "items"), document) {
			i := slices.IndexFunc(apiResources, func(resource *apiResource) bool { return resource.apiKind == policy.Dig[string](item, "kind") })
			if i < 0 {
				continue
			}
			ref := policy.Ref{Kind: apiResources[i].kind.Name, Name: policy.Dig[string](item, "metadata", "name")}
			if !apiResources[i].kind.Unscoped {
				ref.Scope = cmp.Or(policy.Dig[string](item, "metadata", "namespace"), r.Namespace)
			}
			objects = append(objects, releasedObject{ref, policy.Dig[policy.Spec](item)})
		}
	}
}

// find returns the revision's manifest of an object, or nil.
func (r revision) find(ref policy.Ref) (policy.Spec, error) {
	objects, err := r.manifests()
	for _, o := range objects {
		if o.ref == ref {
			return o.tree, nil
		}
	}
	return nil, err
}

// isHelmClientSide reports whether Helm patches an object from the difference between two
// revisions, and so removes what leaves the chart whoever else owns it.
func (c *client) isHelmClientSide(ctx context.Context, s *snapshot) bool {
	if s.Annotations[releaseNameKey] == "" {
		return false
	}
	// After a rollback to a client-side revision, managedFields still has Helm's apply.
	if revisions, err := c.currentRevisions(ctx, s.object); err == nil {
		return slices.ContainsFunc(revisions, func(r revision) bool { return !r.isServerSide() })
	}
	return len(s.owners.where(fieldOwner.isHelm).where(fieldOwner.isOtherApplier)) == 0
}
