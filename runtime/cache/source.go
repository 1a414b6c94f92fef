package cache

import (
	"reflect"
	"unsafe"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// Object is a pointer to an API type, such as *corev1.Pod.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind says where the server keeps objects of the Go type K.
type Kind[K Object] struct {
	// Group is empty for the core group.
	Group   string
	Version string
	Kind    string
	// Resource is the plural in lower case.
	Resource   string
	Namespaced bool
	// StatusSubresource is set if status is written through /status.
	StatusSubresource bool
}

// AllNamespaces is the [Options.Namespace] that overrides the process's default.
const AllNamespaces = mirror.AllNamespaces

// Options narrows a cache. The server does the narrowing.
type Options struct {
	// Namespace is the one namespace to hold, or [AllNamespaces]. The default is
	// the process's, which is all unless it is set. A cluster-scoped kind ignores it.
	Namespace string
	// LabelSelector and FieldSelector are written as for kubectl. The default is none.
	LabelSelector string
	FieldSelector string
	// Optional lets the kind's CRD come and go. While it is missing, the cache
	// is synced and empty, and needs no permissions. By default a missing CRD keeps
	// the cache unready.
	Optional bool
	// PageSize is how many objects one LIST request asks for, and so how many
	// are in memory before they are projected. A server that streams its lists
	// sends one at a time. The default is the process's, or else 500.
	PageSize int

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Source describes a cache that holds a value of type V for each object of type K.
type Source[K Object, V any] mirror.Source

// Whole caches objects as they are.
func Whole[K Object](kind Kind[K], opts Options) Source[K, K] {
	return Source[K, K](mirror.NewSource(newSpec(kind, opts)))
}

// Metadata caches only metadata, and the server sends nothing else. The
// annotation in which kubectl keeps a copy of the whole object is dropped.
func Metadata[K Object](kind Kind[K], opts Options) Source[K, *metav1.PartialObjectMetadata] {
	spec := newSpec(kind, opts)
	spec.MetadataOnly = true
	return Source[K, *metav1.PartialObjectMetadata](mirror.NewSource(spec))
}

// Projected caches what project makes of each object. P is any struct. If it
// embeds metav1.ObjectMeta, which it must to own children or to have events,
// its name, namespace and UID are filled in.
//
// project must depend on the object alone. If it fails or panics, that object
// is treated as one that does not decode. Keep no pointer to a field of the
// object, for that keeps all of it in memory. A reconcile gets a deep copy of P,
// which may have cycles. Errors in it are shared, so errors.Is works on them.
// A pointer to a field or an element of another part of P gets a copy of its own,
// which breaks types that rely on one, such as container/list.
//
// Sources share a cache only if they have the same function value, as two uses
// of one package-level function do.
func Projected[K Object, P any](kind Kind[K], project func(K) (*P, error), opts Options) Source[K, *P] {
	spec := newSpec(kind, opts)
	spec.Project = func(obj kube.Typed) (any, error) { return project(obj.(K)) }
	// The code's address, which reflect gives, is the same for closures that
	// differ. The closure's own address is not.
	spec.ProjectionID = *(*unsafe.Pointer)(unsafe.Pointer(&project))
	return Source[K, *P](mirror.NewSource(spec))
}

func newSpec[K Object](kind Kind[K], opts Options) mirror.Spec {
	version := schema.GroupVersion{Group: kind.Group, Version: kind.Version}
	return mirror.Spec{
		Resource: kube.Resource{
			GroupVersionResource: version.WithResource(kind.Resource),
			Kind:                 kind.Kind,
			Namespaced:           kind.Namespaced,
			StatusSubresource:    kind.StatusSubresource,
			Type:                 reflect.TypeFor[K](),
		},
		Scope:    kube.Scope{Namespace: opts.Namespace, Labels: opts.LabelSelector, Fields: opts.FieldSelector},
		Optional: opts.Optional,
		PageSize: opts.PageSize,
	}
}
