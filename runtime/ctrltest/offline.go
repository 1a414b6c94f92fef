package ctrltest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/memserver"
)

// Offline is Start with no server, for unit tests: objects are kept in memory, and
// nothing happens until the test calls Reconcile.
//
// The store has resource versions, generations, finalizers, status subresources and
// server-side apply. Like a server it prunes unknown fields, checks metadata and field
// selectors, and defaults and validates custom objects by their schema. It has no CEL
// rules, no defaults or further validation for built-in kinds, and no admission, RBAC,
// watches or garbage collection.
func Offline[R any](t testing.TB, setup func(*controller.Group, R) error, r R, options ...Option) *Env {
	t.Helper()
	e := newEnv(t, options)
	e.memory = memserver.New(e.initialNamespaces()...)
	e.serveOffline(e.readCRDs()...)
	config := &rest.Config{
		Host: "http://offline.invalid", Transport: e.memory, QPS: -1,
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
	}
	e.connect(config, config)
	e.setup = func(g *controller.Group) error { return setup(g, r) }
	e.newGroup()
	return e
}

// initialNamespaces returns those that Start would make: the test's, and those that the project's roles are in.
func (e *Env) initialNamespaces() []string {
	namespaces := []string{e.Namespace}
	grants, _ := e.project.grants() // Offline needs no roles, so a project may lack them.
	for _, g := range grants {
		if !g.everywhere && g.namespace != "" {
			namespaces = append(namespaces, g.namespace)
		}
	}
	return namespaces
}

// Reconcile reconciles obj once in an Offline test: the finalizer, then the
// reconciler's Reconcile or Finalize, then the status. It refreshes obj, unless that
// is gone, and returns what the reconcile returned. Of several controllers it runs the
// one that is named after obj's kind.
func (e *Env) Reconcile(obj cache.Object) (ctrl.Result, error) {
	e.t.Helper()
	if e.server != nil {
		e.t.Fatal("ctrltest: Reconcile is for ctrltest.Offline: with a server, the controller runs by itself")
	}
	_, kind := e.locate(obj)
	names := e.group.Controllers()
	i := slices.IndexFunc(names, func(name string) bool { return len(names) == 1 || fold(name) == fold(kind.GVK.Kind) })
	if i < 0 {
		e.t.Fatalf("ctrltest: none of the controllers %s is named after %s: pass Offline the Setup of one",
			strings.Join(names, ", "), kind.GVK.Kind)
	}
	ctx, cancel := e.context()
	defer cancel()
	result, err := e.group.RunOnce(klog.NewContext(ctx, e.log.logger()), names[i], ctrl.KeyOf(obj))
	e.Exists(obj)
	return result, err
}

var errNoSuchKind = errors.New("no such kind")

// offlineKinds are the kinds of the CRDs.
type offlineKinds []memserver.Kind

func (k offlineKinds) custom(context.Context) ([]memserver.Kind, error) { return k, nil }

func (k offlineKinds) describe(gvk schema.GroupVersionKind) (memserver.Kind, error) {
	for _, kind := range slices.Concat(k, memserver.BuiltIn(gvk.GroupVersion())) {
		if kind.GVK == gvk {
			return kind, nil
		}
	}
	return memserver.Kind{}, errNoSuchKind
}
