package kube

import (
	"cmp"
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/scalesync/scalesync/internal/policy"
)

// RecordEvent leaves an Event on the object, for kubectl describe. Events are a
// courtesy, so lacking the permission is no error.
func (p *provider) RecordEvent(ctx context.Context, live policy.Live, reason, message string) error {
	const longestMessage = 1024
	if len(message) > longestMessage {
		message = strings.ToValidUTF8(message[:longestMessage-3], "") + "..."
	}
	r, now := resourceOf(live.Ref.Kind), metav1.Now()
	event := corev1.Event{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Event"},
		ObjectMeta: metav1.ObjectMeta{GenerateName: live.Ref.Name + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: r.version.String(), Kind: r.apiKind, Namespace: live.Ref.Scope, Name: live.Ref.Name, UID: types.UID(live.UID),
		},
		Type: corev1.EventTypeWarning, Reason: reason, Message: message,
		Source: corev1.EventSource{Component: fieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	request := p.client.Load().rest.Post().AbsPath("/api/v1").Namespace(eventNamespace(live.Ref)).Resource("events")
	err := request.Body(jsonBody(event)).Timeout(2 * time.Second).Do(ctx).Error()
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}

// eventNamespace is the default one for a cluster-scoped object, as the server requires.
func eventNamespace(ref policy.Ref) string { return cmp.Or(ref.Scope, metav1.NamespaceDefault) }
