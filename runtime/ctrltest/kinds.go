package ctrltest

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/internal/memserver"
)

// kinds finds the resource that a Go value belongs to.
type kinds struct {
	mu     sync.Mutex // the runs of Explore share one
	scheme *runtime.Scheme
	source kindSource
	byType map[reflect.Type]schema.GroupVersionKind
	byKind map[schema.GroupVersionKind]memserver.Kind
}

// A kindSource knows what a server serves.
type kindSource interface {
	custom(context.Context) ([]memserver.Kind, error)
	describe(schema.GroupVersionKind) (memserver.Kind, error)
}

func newKinds(extra runtime.SchemeBuilder) (*kinds, error) {
	k := &kinds{
		scheme: runtime.NewScheme(),
		byType: map[reflect.Type]schema.GroupVersionKind{},
		byKind: map[schema.GroupVersionKind]memserver.Kind{},
	}
	extra.Register(apiextensionsv1.AddToScheme)
	return k, extra.AddToScheme(k.scheme)
}

func (k *kinds) of(ctx context.Context, obj runtime.Object) (memserver.Kind, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	gvk, err := k.name(ctx, obj)
	if err != nil {
		return memserver.Kind{}, err
	}
	kind, ok := k.byKind[gvk]
	if !ok {
		kind, err = k.source.describe(gvk)
		if err != nil {
			return kind, fmt.Errorf("%s of %s is not served: %w; if its CRD is not the project's, pass ctrltest.WithCRDs",
				gvk.Kind, gvk.GroupVersion(), err)
		}
		k.byKind[gvk] = kind
	}
	return kind, nil
}

func (k *kinds) name(ctx context.Context, obj runtime.Object) (schema.GroupVersionKind, error) {
	if gvk := obj.GetObjectKind().GroupVersionKind(); gvk.Kind != "" && gvk.Version != "" {
		return gvk, nil
	}
	for _, scheme := range []*runtime.Scheme{k.scheme, clientgoscheme.Scheme} {
		if gvks, _, err := scheme.ObjectKinds(obj); err == nil {
			return gvks[0], nil
		}
	}
	t := reflect.TypeOf(obj).Elem()
	if gvk, ok := k.byType[t]; ok {
		return gvk, nil
	}
	custom, err := k.source.custom(ctx)
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	switch found := match(t.PkgPath(), t.Name(), custom); len(found) {
	case 0:
		return schema.GroupVersionKind{}, fmt.Errorf("no CRD has a kind named like %s: run ctrlgen generate, or pass "+
			"ctrltest.WithCRDs for another project's kind, or ctrltest.WithScheme for a type of another name", t)
	case 1:
		k.byType[t] = found[0]
		return found[0], nil
	default:
		return schema.GroupVersionKind{}, fmt.Errorf("%s could be any of %q: "+
			"pass its package's AddToScheme to ctrltest.WithScheme", t, found)
	}
}

// match returns the kinds that are named like a Go type, narrowed by what its
// package's path says of the version and the group.
func match(pkgPath, typeName string, custom []memserver.Kind) []schema.GroupVersionKind {
	var found []schema.GroupVersionKind
	for _, kind := range custom {
		if fold(kind.GVK.Kind) == fold(typeName) {
			found = append(found, kind.GVK)
		}
	}
	folder := fold(path.Base(path.Dir(pkgPath)))
	for _, fits := range []func(schema.GroupVersionKind) bool{
		func(gvk schema.GroupVersionKind) bool { return fold(gvk.Group) == folder },
		func(gvk schema.GroupVersionKind) bool { return fold(strings.Split(gvk.Group, ".")[0]) == folder },
		func(gvk schema.GroupVersionKind) bool { return fold(gvk.Version) == fold(path.Base(pkgPath)) },
	} {
		if slices.ContainsFunc(found, fits) {
			found = slices.DeleteFunc(found, func(gvk schema.GroupVersionKind) bool { return !fits(gvk) })
		}
	}
	return found
}

// fold normalizes a name, so that a kind or a group compares equal to the Go identifier that is made from it.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// serverKinds asks a real server.
type serverKinds struct{ config *rest.Config }

func (s serverKinds) custom(ctx context.Context) ([]memserver.Kind, error) {
	client, err := apiextensionsclient.NewForConfig(s.config)
	if err != nil {
		return nil, err
	}
	list, err := client.CustomResourceDefinitions().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var custom []memserver.Kind
	for i := range list.Items {
		custom = append(custom, memserver.KindsOf(&list.Items[i])...)
	}
	return custom, nil
}

func (s serverKinds) describe(gvk schema.GroupVersionKind) (memserver.Kind, error) {
	client, err := discovery.NewDiscoveryClientForConfig(s.config)
	if err != nil {
		return memserver.Kind{}, err
	}
	list, err := client.ServerResourcesForGroupVersion(gvk.GroupVersion().String())
	if err != nil {
		return memserver.Kind{}, err
	}
	for _, r := range list.APIResources {
		if r.Kind == gvk.Kind && !strings.Contains(r.Name, "/") {
			status := slices.ContainsFunc(list.APIResources,
				func(sub metav1.APIResource) bool { return sub.Name == r.Name+"/status" })
			return memserver.Kind{GVK: gvk, Resource: r.Name, Namespaced: r.Namespaced, StatusSubresource: status}, nil
		}
	}
	return memserver.Kind{}, errNoSuchKind
}
