package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

type mapOptions = controller.OwnsOptions[*corev1.ConfigMap]

var mapDeletion = match{Verb: "delete", Resource: "configmaps"}

func ownMapsWith(h *controller.Handle, opts mapOptions) *maps {
	return controller.Owns[*corev1ac.ConfigMapApplyConfiguration](h, cache.Whole(configMaps, cache.Options{}), opts)
}

// applyListed applies the ConfigMaps whose names a Widget has under a key of its data.
func applyListed(ctx context.Context, children *maps, w *Widget, key string) (err error) {
	for _, name := range strings.Fields(w.Spec.Data[key]) {
		err = errors.Join(err, second(children.Apply(ctx, w, corev1ac.ConfigMap(name, ""))))
	}
	return err
}

// pruning declares a controller that applies the ConfigMaps listed under "apply", and then does the rest.
func (p *process) pruning(spec widgetSpec, rest func(context.Context, *maps, *Widget) (ctrl.Result, error)) {
	var children *maps
	spec.Reconcile = func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		if err := applyListed(ctx, children, w, "apply"); err != nil || rest == nil {
			return ctrl.Done(), err
		}
		return rest(ctx, children, w)
	}
	children = ownMapsWith(p.widgets(spec).Handle, mapOptions{Prune: true})
}

func (e *env) mapNames() string {
	e.Helper()
	list, err := resourceOf(e, configMaps).List(e.Context(), metav1.ListOptions{})
	e.must(err)
	var names []string
	for _, item := range list.Items {
		names = append(names, item.GetName())
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (e *env) setData(widget, key, value string) {
	patch(e, widgets, widget, fmt.Sprintf(`{"spec":{"data":{%q:%q}}}`, key, value))
}

func TestG7PrunesWhatWasNeitherAppliedNorEnsured(t *testing.T) {
	onBothPaths(t, func(e *env) {
		start := func() *process {
			p := e.process()
			p.pruning(widgetSpec{}, func(_ context.Context, children *maps, w *Widget) (ctrl.Result, error) {
				_, _ = children.Get(w, "read")
				// Neither the context nor the object is the reconcile's own.
				_, err := children.Ensure(e.Context(), w.DeepCopyObject().(*Widget), corev1ac.ConfigMap(w.Spec.Data["ensure"], ""))
				return ctrl.Done().After(time.Hour), err
			})
			return p.start()
		}
		create(e, widgets, "a", `{"spec":{"data":{"apply":"kept old read","ensure":"once"}}}`)
		p := start()
		e.equal("at first", e.mapNames(), "kept old once read")
		e.equal("reads of the owner with nothing to prune", e.proxy.Count(match{Verb: "get", Resource: "widgets"}), 0)

		e.setData("a", "apply", "kept new")
		p.settle()
		e.equal("after a change", e.mapNames(), "kept new once")

		p.stop()
		e.setData("a", "ensure", "twice")
		start()
		e.equal("after a restart", e.mapNames(), "kept new twice")
		e.equal("deletions", e.proxy.Count(mapDeletion), 3)
	})
}

func TestG7OnlyDonePrunes(t *testing.T) {
	onBothPaths(t, func(e *env) {
		ends := map[string]func(*Widget) (ctrl.Result, error){
			"waiting":   func(*Widget) (ctrl.Result, error) { return ctrl.Waiting("Later", ""), nil },
			"unchanged": func(*Widget) (ctrl.Result, error) { return ctrl.Unchanged(), nil },
			"stalled":   func(*Widget) (ctrl.Result, error) { return ctrl.Stalled("Broken", ""), nil },
			"error":     func(*Widget) (ctrl.Result, error) { return ctrl.Done(), errors.New("no") },
			"terminal":  func(*Widget) (ctrl.Result, error) { return ctrl.Done(), ctrl.TerminalError(errors.New("no")) },
			"panic":     func(*Widget) (ctrl.Result, error) { panic("no") },
			"edit":      func(w *Widget) (ctrl.Result, error) { w.Spec.Size++; return ctrl.Done(), nil },
		}
		p := e.process()
		finalize := func(context.Context, *Widget) (ctrl.Result, error) { return ctrl.Done(), nil }
		p.pruning(widgetSpec{Finalizer: finalizer, Finalize: finalize, Options: noRetry},
			func(_ context.Context, _ *maps, w *Widget) (ctrl.Result, error) {
				if end := ends[w.Spec.Data["end"]]; end != nil {
					return end(w)
				}
				return ctrl.Done(), nil
			})
		create(e, widgets, "a", `{"spec":{"data":{"apply":"one two"}}}`)
		p.start()
		for end := range ends {
			patch(e, widgets, "a", fmt.Sprintf(`{"spec":{"data":{"apply":"one","end":%q}}}`, end))
			p.settle()
			e.equal(end, e.mapNames(), "one two")
		}
		e.setData("a", "end", "")
		p.settle()
		e.equal("done", e.mapNames(), "one")

		remove(e, widgets, "a")
		p.settle()
		e.equal("finalized", []any{exists(e, widgets, "a"), e.mapNames()}, []any{false, "one"})
	})
}

func TestG7FailedApplyKeepsItsChild(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.pruning(widgetSpec{}, func(ctx context.Context, children *maps, w *Widget) (ctrl.Result, error) {
			if w.Spec.Size > 0 && second(children.ApplyObject(ctx, w, nil)) == nil {
				e.Error("a nil child was applied")
			}
			if name, set := w.Spec.Data["invalid"]; set {
				_, err := children.Apply(ctx, w, corev1ac.ConfigMap(name, "").WithData(map[string]string{"no spaces": ""}))
				if err == nil {
					e.Error("an invalid child was applied")
				}
			}
			return ctrl.Done(), nil
		})
		create(e, widgets, "a", `{"spec":{"data":{"apply":"one two"}}}`)
		p.start()
		patch(e, widgets, "a", `{"spec":{"size":1,"data":{"apply":""}}}`)
		p.settle()
		e.equal("after an Apply of nil", e.mapNames(), "one two")
		patch(e, widgets, "a", `{"spec":{"size":0,"data":{"invalid":""}}}`)
		p.settle()
		e.equal("after an Apply with no name", e.mapNames(), "one two")
		e.setData("a", "invalid", "one")
		p.settle()
		e.equal("after a refused Apply", e.mapNames(), "one")
	})
}

func TestG7PruningStaysInItsDeclaration(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		sets := map[string]*maps{}
		applying := func(keys ...string) widgetSpec {
			return widgetSpec{Reconcile: func(ctx context.Context, w *Widget) (_ ctrl.Result, err error) {
				for _, key := range keys {
					err = errors.Join(err, applyListed(ctx, sets[key], w, key))
				}
				return ctrl.Done(), err
			}}
		}
		c := p.widgets(applying("plain", "named", "labelled", "unpruned"))
		sets["plain"] = ownMapsWith(c.Handle, mapOptions{Prune: true})
		sets["named"] = ownMapsWith(c.Handle, mapOptions{Name: "Named", Prune: true})
		sets["labelled"] = ownMapsWith(c.Handle, mapOptions{Name: "Labelled", ByLabel: true, Prune: true})
		sets["unpruned"] = ownMapsWith(c.Handle, mapOptions{Name: "Unpruned"})
		other := controller.New(p.Group, "other", cache.Whole(widgets, cache.Options{}), applying("other"))
		sets["other"] = ownMapsWith(other.Handle, mapOptions{Prune: true})

		a := create(e, widgets, "a", `{"spec":{"data":{"plain":"p","named":"n","labelled":"l","unpruned":"u","other":"o"}}}`)
		create(e, widgets, "b", `{"spec":{"data":{"plain":"bp","labelled":"bl"}}}`)
		reference := `"ownerReferences":[{"apiVersion":"test.example.com/v1","kind":"Widget","name":"a","uid":%q,"controller":true}]`
		create(e, configMaps, "foreign", fmt.Sprintf(`{"metadata":{`+reference+`}}`, a.GetUID()))
		create(e, configMaps, "earlier", fmt.Sprintf(`{"metadata":{"labels":{"ctrlgen.dev/controller":"widget"},`+reference+`}}`, "1"))
		p.start()
		e.equal("at first", e.mapNames(), "bl bp earlier foreign l n o p u")
		for _, step := range [][2]string{
			{"plain", "bl bp earlier foreign l n o u"},
			{"labelled", "bl bp earlier foreign n o u"},
			{"unpruned", "bl bp earlier foreign n o u"},
			{"named", "bl bp earlier foreign o u"},
			{"other", "bl bp earlier foreign u"},
		} {
			e.setData("a", step[0], "")
			p.settle()
			e.equal("without "+step[0], e.mapNames(), step[1])
		}
	})
}

func TestG7PruningDistrustsTheCacheOfChildren(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.pruning(widgetSpec{Ready: "Ready"}, nil)
		create(e, widgets, "a", `{"spec":{"data":{"apply":"edited orphaned relabelled replaced unlabelled"}}}`)
		p.start()

		release := e.proxy.HoldWatches(match{Verb: "watch", Resource: "configmaps"})
		patch(e, configMaps, "edited", `{"data":{"k":"v"}}`)
		patch(e, configMaps, "orphaned", `{"metadata":{"ownerReferences":null}}`)
		patch(e, configMaps, "relabelled", `{"metadata":{"labels":{"ctrlgen.dev/controller":"other"}}}`)
		patch(e, configMaps, "unlabelled", `{"metadata":{"labels":null}}`)
		remove(e, configMaps, "replaced")
		create(e, configMaps, "replaced", `{}`)
		e.setData("a", "apply", "")
		e.until("the change is observed", func() bool { return get(e, widgets, "a").Status.ObservedGeneration == 2 })
		release()
		p.settle()
		e.equal("children", []string{e.mapNames(), e.condition("a", "Ready")}, []string{"orphaned relabelled replaced unlabelled", "True Reconciled"})
	})
}

func TestG7PruningDistrustsTheCacheOfOwners(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.pruning(widgetSpec{}, func(ctx context.Context, children *maps, w *Widget) (ctrl.Result, error) {
			if name := w.Labels["child"] + w.Annotations["child"]; name != "" {
				return ctrl.Done(), second(children.Apply(ctx, w, corev1ac.ConfigMap(name, "")))
			}
			return ctrl.Done(), nil
		})
		var ofProjected *maps
		project := func(w *Widget) (*metav1.ObjectMeta, error) {
			return &metav1.ObjectMeta{Annotations: w.Annotations}, nil
		}
		c := controller.New(p.Group, "projected", cache.Projected(widgets, project, cache.Options{}), controller.Spec[*metav1.ObjectMeta]{
			Reconcile: func(ctx context.Context, w *metav1.ObjectMeta) (ctrl.Result, error) {
				if name := w.Annotations["projected"]; name != "" {
					return ctrl.Done(), second(ofProjected.Apply(ctx, w, corev1ac.ConfigMap(name, "")))
				}
				return ctrl.Done(), nil
			},
		})
		ofProjected = ownMapsWith(c.Handle, mapOptions{Prune: true})
		changes := map[string]struct{ controller, patch string }{
			"spec":       {"widget", `{"spec":{"data":{"apply":"spec"}}}`},
			"label":      {"widget", `{"metadata":{"labels":{"child":"label"}}}`},
			"annotation": {"widget", `{"metadata":{"annotations":{"child":"annotation"}}}`},
			"projected":  {"projected", `{"metadata":{"annotations":{"projected":"projected"}}}`},
		}
		for name := range changes {
			create(e, widgets, name, `{}`)
		}
		p.start()

		// Another replica has seen each change, and has made the child.
		release := e.proxy.HoldWatches(match{Verb: "watch", Resource: "widgets"})
		for name, change := range changes {
			patch(e, widgets, name, change.patch)
			create(e, configMaps, name, fmt.Sprintf(`{"metadata":{"labels":{"ctrlgen.dev/controller":%q},"ownerReferences":[`+
				`{"apiVersion":"test.example.com/v1","kind":"Widget","name":%q,"uid":%q,"controller":true}]}}`,
				change.controller, name, getRaw(e, widgets, name).GetUID()))
			e.until("the child is applied", func() bool { return getRaw(e, configMaps, name).GetAnnotations()["ctrlgen.dev/applied"] != "" })
		}
		release()
		p.settle()
		e.equal("deletions, and a logged failure", []any{e.proxy.Count(mapDeletion), e.logged("Reconcile failed")}, []any{0, false})
	})
}

func TestG7OwnWritesDoNotHoldUpPruning(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var children *maps
		var c *controller.Controller[*Widget, *Widget]
		c = p.widgets(widgetSpec{Writes: controller.Patch, Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			err := c.Client().Patch(ctx, w, func(w *Widget) {
				w.Spec.Size++
				w.Annotations = map[string]string{"size": fmt.Sprint(w.Spec.Size)}
			})
			return ctrl.Done(), errors.Join(err, applyListed(ctx, children, w, "apply"))
		}})
		children = ownMapsWith(c.Handle, mapOptions{Prune: true})
		create(e, widgets, "a", `{"spec":{"data":{"apply":"one two"}}}`)
		p.start()
		e.setData("a", "apply", "one")
		p.settle()
		e.equal("children", e.mapNames(), "one")
	})
}

func TestG7FailedPruningFailsTheReconcile(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.pruning(widgetSpec{Ready: "Ready"}, nil)
		create(e, widgets, "a", `{"spec":{"data":{"apply":"one two"}}}`)
		p.start()
		rule := e.proxy.Inject(match{Verb: "delete", Name: "one"}, fault{Status: http.StatusInternalServerError})
		e.setData("a", "apply", "")
		e.until("the failure shows", func() bool { return e.condition("a", "Ready") == "False Error" })
		e.equal("children", e.mapNames(), "one")
		rule.Remove()
		e.until("it is retried", func() bool { return e.condition("a", "Ready") == "True Reconciled" })
		e.equal("children", e.mapNames(), "")
	})
}
