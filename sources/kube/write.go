package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"regexp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/scalesync/scalesync/internal/policy"
)

// Write reads back from the response, which is the object as it was stored.
func (p *provider) Write(ctx context.Context, write policy.Write) (policy.Receipt, error) {
	client, ref := p.client.Load(), write.Live.Ref
	planned, _ := write.Live.Native.(*object)
	var stored *object
	var err error
	switch write.Action {
	case policy.Create:
		stored, err = receive(ctx, client.creation(write.Declared))
	case policy.Update:
		stored, err = receive(ctx, client.update(write))
	case policy.Delete:
		if err = client.delete(ctx, ref, planned); err == nil && len(planned.Finalizers) > 0 {
			if stored, err = client.get(ctx, ref); err != nil {
				return policy.Receipt{}, fmt.Errorf("%w: read back: %w", policy.ErrUnknown, client.explain(err))
			}
		}
	}
	uid := types.UID(write.Live.UID)
	if err == nil {
		p.collectionOf(ref).learn(ref, stored, uid)
		live, err := resourceOf(ref.Kind).live(ref, stored)
		if err != nil {
			return policy.Receipt{}, fmt.Errorf("%w: %w", policy.ErrUnknown, err)
		}
		return policy.Receipt{Live: live, Final: true}, nil
	}
	if mayHaveApplied(err) {
		return policy.Receipt{}, fmt.Errorf("%w: %w", policy.ErrUnknown, client.explain(err))
	}
	// A failed test and a missing path get the same bare 422, so look for ourselves.
	if apierrors.IsInvalid(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) {
		fresh, getErr := client.get(ctx, ref)
		if getErr == nil && (fresh != nil || planned != nil) && (fresh == nil || planned == nil || !fresh.sameSettings(planned)) {
			p.collectionOf(ref).learn(ref, fresh, uid)
			return policy.Receipt{}, policy.ErrStale
		}
	}
	return policy.Receipt{}, client.explain(err)
}

// Read implements policy.Reader.
func (p *provider) Read(ctx context.Context, ref policy.Ref) (policy.Live, error) {
	client := p.client.Load()
	known, err := p.Get(ref)
	if err != nil {
		return policy.Live{}, err
	}
	fresh, err := client.get(ctx, ref)
	if err != nil {
		return policy.Live{}, client.explain(err)
	}
	p.collectionOf(ref).learn(ref, fresh, types.UID(known.UID))
	return resourceOf(ref.Kind).live(ref, fresh)
}

func jsonBody(value any) []byte { return policy.As[json.RawMessage](value) }

// DryRun implements policy.DryRunner with the server's dry run.
func (p *provider) DryRun(ctx context.Context, write policy.Write) error {
	client := p.client.Load()
	var request *rest.Request
	if write.Action == policy.Create {
		request = client.creation(write.Declared)
	} else {
		request = client.update(write)
	}
	switch _, err := receive(ctx, request.Param("dryRun", metav1.DryRunAll)); {
	case err == nil, apierrors.IsAlreadyExists(err):
		return nil
	// Admission refuses with 403 too. Only the authorizer names the verb.
	case apierrors.IsForbidden(err) && deniedVerb.MatchString(err.Error()):
		return fmt.Errorf("%w: %w", policy.ErrForbidden, client.explain(err))
	default:
		return client.explain(err)
	}
}

var deniedVerb = regexp.MustCompile(`cannot (create|patch) resource`)

func (c *client) update(write policy.Write) *rest.Request {
	ref := write.Live.Ref
	return resourceOf(ref.Kind).at(c.rest.Patch(types.JSONPatchType), ref.Scope).Name(ref.Name).
		Param("fieldManager", fieldManager).Body(jsonBody(patchFor(write)))
}

// creation sends the spec as it was declared, and leaves defaults to the server.
func (c *client) creation(declared *policy.Declaration) *rest.Request {
	r, spec := resourceOf(declared.Ref.Kind), maps.Clone(declared.Spec)
	annotations := map[string]string{}
	maps.Copy(annotations, declared.Annotations)
	maps.Copy(annotations, texts(spec[annotationsField]))
	delete(spec, annotationsField)
	body := jsonBody(policy.Spec{
		"apiVersion": r.version.String(), "kind": r.apiKind, "spec": spec,
		"metadata": metav1.ObjectMeta{Name: declared.Ref.Name, Namespace: declared.Ref.Scope, Labels: declared.Labels, Annotations: annotations},
	})
	return r.at(c.rest.Post(), declared.Ref.Scope).Param("fieldManager", fieldManager).Body(body)
}

// delete can only be made conditional on the resource version, so it tries again
// as long as nothing but the status has moved.
func (c *client) delete(ctx context.Context, ref policy.Ref, planned *object) (err error) {
	const attempts = 10
	current := planned
	for range attempts {
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &planned.UID, ResourceVersion: &current.ResourceVersion}}
		err = resourceOf(ref.Kind).at(c.rest.Delete(), ref.Scope).Name(ref.Name).Body(jsonBody(options)).Timeout(requestTimeout).Do(ctx).Error()
		if !apierrors.IsConflict(err) {
			break
		}
		if current, _ = c.get(ctx, ref); current == nil || !current.sameSettings(planned) {
			break
		}
	}
	return err
}

// answered reports whether an error is the server's own reply.
func answered(err error) bool {
	_, ok := errors.AsType[*apierrors.StatusError](err)
	return ok
}

func mayHaveApplied(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.Status().Code >= http.StatusInternalServerError
	}
	if _, unsent := errors.AsType[*tokenError](err); unsent {
		return false
	}
	failure, ok := errors.AsType[*net.OpError](err)
	return !ok || failure.Op != "dial"
}

func (p *provider) SetPause(ctx context.Context, ref policy.Ref, pause *policy.Pause) (string, *policy.Pause, error) {
	annotations := policy.Spec{policy.PauseUntilKey: nil, policy.PauseReasonKey: nil}
	if pause != nil {
		annotations = policy.Spec{policy.PauseUntilKey: pause.Until, policy.PauseReasonKey: pause.Reason}
	}
	client, r := p.client.Load(), resourceOf(ref.Kind)
	before, err := client.get(ctx, ref)
	if err != nil {
		return "", nil, client.explain(err)
	}
	request := r.at(client.rest.Patch(types.MergePatchType), ref.Scope).Name(ref.Name).Param("fieldManager", fieldManager+"-pause")
	if _, err := receive(ctx, request.Body(jsonBody(policy.Spec{"metadata": policy.Spec{"annotations": annotations}}))); err != nil {
		return "", nil, client.explain(err)
	}
	var former *policy.Pause
	if before != nil {
		former = policy.PauseIn(before.Annotations)
	}
	return fmt.Sprintf("%s %s/%s", r.apiKind, ref.Scope, ref.Name), former, nil
}
