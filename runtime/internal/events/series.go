package events

import (
	"cmp"
	"context"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/lru"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// reporterPrefix and the controller's name make an event's reportingController.
// Clusters hold this name, so it can never change.
const reporterPrefix = "ctrlgen.dev/"

const (
	// A series ends after seriesGap of silence, and is updated at most once in seriesPeriod.
	seriesGap    = 6 * time.Minute
	seriesPeriod = 10 * time.Second
	seriesKept   = 1024
)

// series is an Event object on the server, and how often its event has happened.
type series struct {
	key        kube.Key
	count      int64
	seen, sent time.Time
}

// sender makes an Event object for a new event, and counts a repeated one in it.
type sender struct {
	client   *kube.Client
	resource kube.Resource
	instance string
	recent   *lru.Cache // the *series of each Event
	serial   int64
}

func newSender(client *kube.Client, instance string) *sender {
	resource := kube.Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: "events.k8s.io", Version: "v1", Resource: "events"},
		Kind:                 "Event",
		Namespaced:           true,
	}
	return &sender{
		client:   client,
		resource: resource.Metadata(),
		instance: kube.Truncate(instance, kube.MaxReason),
		recent:   lru.New(seriesKept),
	}
}

func (s *sender) send(ctx context.Context, e Event) error {
	now := time.Now()
	if value, ok := s.recent.Get(e); ok && now.Sub(value.(*series).seen) < seriesGap {
		err := s.repeat(ctx, e, value.(*series), now)
		if !apierrors.IsNotFound(err) {
			return err
		}
	}
	return s.create(ctx, e, now)
}

func (s *sender) repeat(ctx context.Context, e Event, run *series, now time.Time) error {
	run.count++
	run.seen = now
	if run.count > 2 && now.Sub(run.sent) < seriesPeriod {
		return nil
	}
	run.sent = now
	_, err := s.client.Patch(ctx, s.resource, run.key, kube.Patch{Manager: e.Manager, Body: jsontree.Object{
		"series": jsontree.Object{"count": run.count, "lastObservedTime": metav1.NewMicroTime(now)},
	}})
	return err
}

func (s *sender) create(ctx context.Context, e Event, now time.Time) error {
	s.serial = max(s.serial+1, now.UnixNano())
	suffix := "." + strconv.FormatInt(s.serial, 16)
	key := kube.Key{Namespace: cmp.Or(e.Key.Namespace, metav1.NamespaceDefault), Name: e.Key.Name + suffix}
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		key.Name = "event" + suffix
	}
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
		"eventTime":           now.UTC().Format(metav1.RFC3339Micro),
		"action":              "Reconcile",
		"type":                e.Type,
		"reason":              e.Reason,
		"note":                e.Note,
		"reportingController": reporterPrefix + e.Controller,
		"reportingInstance":   s.instance,
	}}
	_, err := s.client.Create(ctx, s.resource, obj, e.Manager)
	if err == nil {
		s.recent.Add(e, &series{key: key, count: 1, seen: now, sent: now})
	}
	return err
}
