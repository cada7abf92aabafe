package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"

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
	if write.Action == policy.Delete {
		err = client.delete(ctx, ref, planned)
	} else {
		request, unsent := client.requestFor(write)
		if unsent != nil {
			return policy.Receipt{}, unsent
		}
		stored, err = resourceOf(ref.Kind).receive(ctx, request)
	}
	// An object with finalizers stays until they are done.
	if write.Action == policy.Delete && err == nil && len(planned.Finalizers) > 0 {
		if stored, err = client.get(ctx, ref); err != nil {
			return policy.Receipt{}, fmt.Errorf("%w: read back: %w", policy.ErrUnknown, client.explain(err))
		}
	}
	err = secretsOf(write).redact(err)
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

// requestFor returns a creation or an update.
func (c *client) requestFor(write policy.Write) (*rest.Request, error) {
	if err := secretsOf(write).checkKnown(write); err != nil {
		return nil, err
	}
	ref, r := write.Live.Ref, resourceOf(write.Live.Ref.Kind)
	var request *rest.Request
	if write.Action == policy.Create {
		request = r.at(c.restFor(r).Post(), ref.Scope).Body(jsonBody(creation(write.Declared)))
	} else {
		request = r.at(c.restFor(r).Patch(types.JSONPatchType), ref.Scope).Name(ref.Name).Body(jsonBody(patchFor(write)))
	}
	// A field that the installed CRD lacks would otherwise be dropped in silence.
	if r.trimCustom != nil {
		request.Param("fieldValidation", metav1.FieldValidationStrict)
	}
	return request.Param("fieldManager", fieldManager), nil
}

// creation has the spec as it was declared, and leaves defaults to the server.
func creation(declared *policy.Declaration) policy.Spec {
	r, spec := resourceOf(declared.Ref.Kind), policy.Dig[policy.Spec](secrets(declared.Secrets).reveal(declared.Spec))
	annotations := map[string]string{}
	maps.Copy(annotations, declared.Annotations)
	if r == hpas {
		maps.Copy(annotations, texts(spec[annotationsField]))
		delete(spec, annotationsField)
	}
	return policy.Spec{
		"apiVersion": r.version.String(), "kind": r.apiKind, "spec": spec,
		"metadata": metav1.ObjectMeta{Name: declared.Ref.Name, Namespace: declared.Ref.Scope, Labels: declared.Labels, Annotations: annotations},
	}
}

// delete can only be made conditional on the resource version, so it tries again
// as long as nothing but the status has moved.
func (c *client) delete(ctx context.Context, ref policy.Ref, planned *object) (err error) {
	const attempts = 10
	r, current := resourceOf(ref.Kind), planned
	for range attempts {
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &planned.UID, ResourceVersion: &current.ResourceVersion}}
		err = r.at(c.restFor(r).Delete(), ref.Scope).Name(ref.Name).Body(jsonBody(options)).Timeout(requestTimeout).Do(ctx).Error()
		if !apierrors.IsConflict(err) {
			break
		}
		current, _ = c.get(ctx, ref)
		if current == nil || !current.sameSettings(planned) {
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
