package controller_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// elsewhere returns the same test in a new namespace.
func (e *env) elsewhere() *env {
	return &env{T: e.T, cluster: e.cluster, ns: e.cluster.Namespace(e), proxy: e.proxy}
}

func inNamespaces(envs ...*env) func(*controller.GroupOptions) {
	return func(o *controller.GroupOptions) {
		var names []string
		for _, e := range envs {
			names = append(names, e.ns)
		}
		o.Namespace = strings.Join(names, ",")
	}
}

// withChildren declares a controller that applies a ConfigMap for each Widget, and prunes the others.
func (p *process) withChildren() (*controller.Controller[*Widget, *Widget], *maps) {
	var children *maps
	c := p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		_, err := children.Apply(ctx, w, corev1ac.ConfigMap(w.Name, w.Namespace))
		return ctrl.Done(), err
	}})
	children = controller.Owns[*corev1ac.ConfigMapApplyConfiguration](
		c.Handle, cache.Whole(configMaps, cache.Options{}), controller.OwnsOptions[*corev1.ConfigMap]{Prune: true})
	return c, children
}

func TestSeveralNamespacesAreOneCache(t *testing.T) {
	onBothPaths(t, func(a *env) {
		b, outside := a.elsewhere(), a.elsewhere()
		p := a.process(inNamespaces(a, b))
		c, _ := p.withChildren()
		byName := cache.NewIndex(c.Cache().Reader, func(w *Widget) []string { return []string{w.Name} })
		create(a, widgets, "x", `{}`)
		create(outside, widgets, "x", `{}`)
		p.start()
		create(b, widgets, "x", `{}`)
		p.settle()

		a.equal("children", []bool{exists(a, configMaps, "x"), exists(b, configMaps, "x"), exists(outside, configMaps, "x")}, []bool{true, true, false})
		a.equal("reconciles, with no echo", p.reconciles.len(), 2)
		cached, cacheErr := c.Cache().List(nil)
		live, liveErr := c.Client().List(a.Context(), "", nil)
		indexed, indexErr := byName.Get("x")
		inB, inBErr := byName.GetIn(b.ns, "x")
		a.must(errors.Join(cacheErr, liveErr, indexErr, inBErr))
		a.equal("listed", []int{len(cached), len(live), len(indexed), len(inB), c.Cache().Len()}, []int{2, 2, 2, 1, 2})
		if _, err := c.Cache().Get(outside.key("x")); !errors.Is(err, cache.ErrOutOfScope) {
			a.Errorf("a read outside gave %v", err)
		}
		if _, err := c.Cache().Get(b.key("absent")); !apierrors.IsNotFound(err) {
			a.Errorf("a read of nothing gave %v", err)
		}
		for _, r := range a.proxy.Requests(match{}) {
			if r.Resource != "" && r.Namespace != a.ns && r.Namespace != b.ns {
				a.Errorf("a request went outside the namespaces: %v", r)
			}
		}
		for _, permission := range p.Permissions() {
			if permission.Namespace != a.ns && permission.Namespace != b.ns {
				a.Errorf("it asks for %+v", permission)
			}
		}

		remove(b, configMaps, "x")
		p.settle()
		a.equal("the child is back", exists(b, configMaps, "x"), true)
	})
}

var forbidden = faultproxy.Fault{Status: http.StatusForbidden}

func TestAForbiddenNamespaceStopsNoOther(t *testing.T) {
	for _, resource := range []string{"", "configmaps"} {
		t.Run("resource="+resource, func(t *testing.T) {
			onBothPaths(t, func(a *env) {
				b := a.elsewhere()
				rule := a.proxy.Inject(match{Namespace: b.ns, Resource: resource}, forbidden)
				p := a.process(inNamespaces(a, b))
				_, children := p.withChildren()
				create(a, widgets, "x", `{}`)
				create(b, widgets, "x", `{}`)
				elected := make(chan struct{})
				close(elected)
				p.launch(controller.RunOptions{Elected: elected})

				a.until("the other is ready", func() bool { return strings.HasPrefix(a.condition("x", "Ready"), "True") })
				a.must(p.Ready())
				if err := p.NamespacesReady(); err == nil || !strings.Contains(err.Error(), b.ns) || strings.Contains(err.Error(), a.ns) {
					a.Errorf("the namespaces: %v", err)
				}
				for read, err := range map[string]error{
					"Get":             second(children.Cache().Get(b.key("absent"))),
					"List":            second(children.Cache().Namespace(b.ns).List(nil)),
					"a list of all":   second(children.Cache().List(nil)),
					"an owner's list": second(children.List(get(b, widgets, "x"))),
				} {
					if !errors.Is(err, cache.ErrNotSynced) || apierrors.IsNotFound(err) || !strings.Contains(err.Error(), b.ns) {
						a.Errorf("%s gave %v", read, err)
					}
				}
				a.equal("reconciles", p.reconciles.len(), 1)

				rule.Remove()
				a.until("it follows", func() bool { return strings.HasPrefix(b.condition("x", "Ready"), "True") })
				a.must(p.NamespacesReady())
				if slices.ContainsFunc(p.outcomes.all(), func(o controller.Outcome) bool { return o.Err != nil }) {
					a.Errorf("a reconcile failed: %+v", p.outcomes.all())
				}
			})
		})
	}
}

func TestAGroupWithNoReadableNamespaceIsNotReady(t *testing.T) {
	t.Parallel()
	a := newEnv(t, testcluster.Shared(t, testcluster.List))
	a.proxy.Inject(match{Resource: "widgets"}, forbidden)
	p := a.process(inNamespaces(a, a.elsewhere()))
	p.widgets(widgetSpec{})
	p.launch(controller.RunOptions{})
	a.until("both are named", func() bool {
		err := p.Ready()
		return err != nil && strings.Count(err.Error(), "cannot list and watch") == 2
	})
}
