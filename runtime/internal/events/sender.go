package events

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// reporterPrefix and the controller's name make an event's reportingController.
// Clusters hold this name, so it can never change.
const reporterPrefix = "ctrlgen.dev/"

// sender makes the Event object of a series, or updates its count.
type sender struct {
	client   *kube.Client
	resource kube.Resource
	instance string
}

func newSender(client *kube.Client, instance string) *sender {
	resource := kube.Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: "events.k8s.io", Version: "v1", Resource: "events"},
		Kind:                 "Event",
		Namespaced:           true,
	}
	return &sender{client: client, resource: resource.Metadata(), instance: kube.Truncate(instance, kube.MaxReason)}
}

func (s *sender) send(ctx context.Context, r request) (result, error) {
	send := s.create
	if r.created {
		send = s.update
	}
	err := send(ctx, r)
	switch {
	case err == nil, apierrors.IsAlreadyExists(err): // the reply to an earlier create was lost
		return stored, nil
	case apierrors.IsNotFound(err) && r.created:
		return expired, nil
	case apierrors.IsNotFound(err), apierrors.HasStatusCause(err, "NamespaceTerminating"):
		return unwanted, nil // a namespace that is being deleted takes no more events, and needs none
	case kube.Refused(err) && !apierrors.IsTooManyRequests(err) && !errors.Is(err, kube.ErrNotServed):
		return refused, err
	default:
		return failed, err
	}
}

func (r request) key() kube.Key {
	about, suffix := r.event.Key, "."+strconv.FormatInt(r.serial, 16)
	key := kube.Key{Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: about.Name + suffix}
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		key.Name = "event" + suffix
	}
	return key
}

func (s *sender) update(ctx context.Context, r request) error {
	_, err := s.client.Patch(ctx, s.resource, r.key(), kube.Patch{Manager: r.event.Manager, Body: jsontree.Object{
		"series": jsontree.Object{"count": r.count, "lastObservedTime": metav1.NewMicroTime(r.seen)},
	}})
	return err
}

func (s *sender) create(ctx context.Context, r request) error {
	e, key := r.event, r.key()
	obj := &unstructured.Unstructured{Object: jsontree.Object{
		"apiVersion": s.resource.GroupVersion().String(),
		"kind":       s.resource.Kind,
		"metadata":   jsontree.Object{"namespace": key.Namespace, "name": key.Name},
		"regarding": jsontree.Object{
			"apiVersion": e.Kind.GroupVersion().String(),
			"kind":       e.Kind.Kind,
			"namespace":  e.Key.Namespace,
			"name":       e.Key.Name,
			"uid":        string(e.UID),
		},
		"eventTime":           r.first.UTC().Format(metav1.RFC3339Micro),
		"action":              "Reconcile",
		"type":                e.Type,
		"reason":              e.Reason,
		"note":                e.Note,
		"reportingController": reporterPrefix + e.Controller,
		"reportingInstance":   s.instance,
	}}
	_, err := s.client.Create(ctx, s.resource, obj, e.Manager)
	return err
}
