// Package kube talks to the API server about a resource that is described by
// a few strings and a Go type. It needs no scheme, so a program links only the
// API types that it names, and it decodes lists and watches object by object,
// so one bad object spoils no other.
package kube

import (
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// Key names an object.
type Key = types.NamespacedName

// Typed is a pointer to an API type.
type Typed interface {
	metav1.Object
	runtime.Object
}

// Resource describes a kind and where it is served.
type Resource struct {
	schema.GroupVersionResource
	Kind              string
	Namespaced        bool
	StatusSubresource bool
	// Type is the pointer type that objects are decoded into.
	Type reflect.Type
	// MetadataOnly asks the server for PartialObjectMetadata, which Type must be.
	MetadataOnly bool
}

// String returns the name that kubectl and RBAC errors use.
func (r Resource) String() string { return r.GroupResource().String() }

// GroupVersionKind returns the type of the resource's objects.
func (r Resource) GroupVersionKind() schema.GroupVersionKind {
	return r.GroupVersion().WithKind(r.Kind)
}

// Metadata returns the same resource, read as metadata only.
func (r Resource) Metadata() Resource {
	r.Type, r.MetadataOnly = reflect.TypeFor[*metav1.PartialObjectMetadata](), true
	return r
}

// CRDs returns the resource of CustomResourceDefinitions, read as metadata only.
func CRDs() Resource {
	version := schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}
	return Resource{GroupVersionResource: version.WithResource("customresourcedefinitions"), Kind: "CustomResourceDefinition"}.Metadata()
}

// Normal returns key as the server reads it: a cluster-scoped object has no namespace.
func (r Resource) Normal(key Key) Key {
	if !r.Namespaced {
		key.Namespace = ""
	}
	return key
}

// Lingers reports whether something keeps a deleted object on the server.
func (r Resource) Lingers(obj metav1.Object) bool {
	if obj.GetDeletionTimestamp() == nil {
		return false
	}
	grace := obj.GetDeletionGracePeriodSeconds()
	// A namespace has finalizers in its spec.
	namespace := r.Group == "" && r.Resource == "namespaces"
	return len(obj.GetFinalizers()) > 0 || grace != nil && *grace > 0 || namespace
}

// root is the path of the resource's group.
func (r Resource) root() string {
	if r.Group == "" {
		return "/api"
	}
	return "/apis/" + r.Group
}

// protobuf reports whether Type can be read from protobuf. Its methods do not
// tell: every type that embeds ObjectMeta inherits an Unmarshal.
func (r Resource) protobuf() bool {
	return r.MetadataOnly || strings.HasPrefix(r.Type.Elem().PkgPath(), "k8s.io/api/")
}

func (r Resource) accept(list bool) string {
	const json, proto = runtime.ContentTypeJSON, runtime.ContentTypeProtobuf
	switch {
	case r.MetadataOnly:
		as := ";g=meta.k8s.io;v=v1;as=PartialObjectMetadata"
		if list {
			as += "List"
		}
		return proto + as + "," + json + as + "," + json
	case r.protobuf():
		return proto + "," + json
	default:
		return json
	}
}

// KeyOf returns the key of obj.
func KeyOf(obj metav1.Object) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// Name writes a key as client-go does: no slash without a namespace.
func Name(key Key) string {
	if key.Namespace == "" {
		return key.Name
	}
	return key.Namespace + "/" + key.Name
}

// IsName reports whether a request can name an object so.
func IsName(name string) bool { return name != "" && len(rest.IsValidPathSegmentName(name)) == 0 }

// ParseName is the inverse of Name.
func ParseName(name string) Key {
	if namespace, name, ok := strings.Cut(name, "/"); ok {
		return Key{Namespace: namespace, Name: name}
	}
	return Key{Name: name}
}
