package controller_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

const (
	heirAnnotation = "ctrlgen.dev/adoptable-by"
	orphaning      = `{"metadata":{"ownerReferences":null}}`
)

type secretOptions = controller.OwnsOptions[*corev1.Secret]

// adopting starts a controller that applies a Widget's data as a ConfigMap and ensures a
// password, each under the Widget's name and with its annotations.
func (e *env) adopting(adopt bool) *process {
	p := e.process()
	var configs *maps
	var passwords *controller.Children[*corev1.Secret, *corev1.Secret, *corev1ac.SecretApplyConfiguration]
	c := p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		config := corev1ac.ConfigMap(w.Name, "").WithAnnotations(w.Annotations).WithData(w.Spec.Data)
		password := corev1ac.Secret(w.Name, "").WithAnnotations(w.Annotations).WithStringData(map[string]string{"password": rand.Text()})
		return ctrl.Done(), errors.Join(second(configs.Apply(ctx, w, config)), second(passwords.Ensure(ctx, w, password)))
	}})
	configs = ownMapsWith(c.Handle, mapOptions{Adopt: adopt})
	passwords = controller.Owns[*corev1ac.SecretApplyConfiguration](c.Handle, cache.Whole(secrets, cache.Options{}), secretOptions{Adopt: adopt})
	return p.start()
}

// claiming starts a controller that ensures a Secret of each Widget's name.
func (e *env) claiming(opts secretOptions) *process {
	p := e.process()
	var children *controller.Children[*corev1.Secret, *corev1.Secret, *corev1ac.SecretApplyConfiguration]
	c := p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		_, err := children.Ensure(ctx, w, corev1ac.Secret(w.Name, ""))
		return ctrl.Done(), errors.Join(err, second(children.List(w)))
	}})
	children = controller.Owns[*corev1ac.SecretApplyConfiguration](c.Handle, cache.Whole(secrets, cache.Options{}), opts)
	return p.start()
}

func (e *env) controlledBy(child metav1.Object, widget string) bool {
	return metav1.IsControlledBy(child, get(e, widgets, widget))
}

func TestG7OrphansGoToAnOwnerOfTheSameName(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{"metadata":{"annotations":{"ctrlgen.dev/adoptable-by":"Widget.test.example.com/b"}},"spec":{"data":{"old":"x"}}}`)
		e.adopting(false).stop()
		records := func() []string {
			return []string{get(e, configMaps, "a").Annotations[heirAnnotation], get(e, secrets, "a").Annotations[heirAnnotation]}
		}
		e.equal("records before opting in", records(), []string{"", ""})
		password := get(e, secrets, "a").Data

		e.adopting(true).stop()
		e.equal("records", records(), []string{"Widget.test.example.com/a", "Widget.test.example.com/a"})

		patch(e, configMaps, "a", orphaning)
		patch(e, secrets, "a", `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"user","uid":"1"}]}}`)
		remove(e, widgets, "a")
		create(e, widgets, "a", `{"spec":{"data":{"new":"y"}}}`)
		p := e.adopting(true)
		config, secret := get(e, configMaps, "a"), get(e, secrets, "a")
		e.equal("the ConfigMap", []any{e.controlledBy(config, "a"), config.Data}, []any{true, map[string]string{"new": "y"}})
		e.equal("the Secret", []any{e.controlledBy(secret, "a"), len(secret.OwnerReferences), secret.Data}, []any{true, 2, password})
		e.equal("the condition, events and warnings", []any{e.condition("a", "Ready"), len(e.eventsThatSay("Adopted")), e.logged("Warning")},
			[]any{"True Reconciled", 2, false})

		p.stop()
		e.proxy.Reset()
		e.adopting(true)
		e.equal("writes after a restart", e.proxy.Count(objectWrite), 0)
	})
}

func TestG7RestoredChildrenAreAdopted(t *testing.T) {
	onBothPaths(t, func(e *env) {
		// A restore may go to another namespace, and keeps no UID, reference or field manager.
		const restored = `{"metadata":{"labels":{"ctrlgen.dev/controller":"widget"},
			"annotations":{"ctrlgen.dev/adoptable-by":"Widget.test.example.com/a"}},"data":{"password":"b2xk"}}`
		create(e, secrets, "a", restored)
		create(e, configMaps, "a", restored)
		create(e, widgets, "a", `{"spec":{"data":{"password":"new"}}}`)
		e.adopting(true)
		config, secret := get(e, configMaps, "a"), get(e, secrets, "a")
		e.equal("children", []any{e.controlledBy(config, "a"), config.Data["password"], e.controlledBy(secret, "a"), string(secret.Data["password"])},
			[]any{true, "new", true, "old"})
	})
}

func TestG7AdoptionNeverGoesByTheChildsName(t *testing.T) {
	const (
		record = `"annotations":{"ctrlgen.dev/adoptable-by":"Widget.test.example.com/NAME"}`
		widget = `"apiVersion":"test.example.com/v1","kind":"Widget","uid":"1"`
	)
	cases := map[string]struct {
		metadata, message string
		// offered is set if AdoptFunc is to be asked.
		offered bool
	}{
		"plain":      {``, "(it has no owner): use another name, or if it is meant for this Widget, annotate it with " + heirAnnotation + "=Widget.test.example.com/plain", true},
		"labelled":   {`"labels":{"ctrlgen.dev/controller":"widget"}`, "(it has no owner)", true},
		"name":       {`"annotations":{"ctrlgen.dev/adoptable-by":"Widget.test.example.com/other"}`, "orphan of Widget.test.example.com/other", false},
		"kind":       {`"annotations":{"ctrlgen.dev/adoptable-by":"Gadget.test.example.com/kind"}`, "orphan of Gadget", false},
		"group":      {`"annotations":{"ctrlgen.dev/adoptable-by":"Widget.example.org/group"}`, "orphan of Widget.example.org", false},
		"controller": {record + `,"labels":{"ctrlgen.dev/controller":"other"}`, "managed by controller other", false},
		"sibling":    {record + `,"labels":{"ctrlgen.dev/controller":"widget.Other"}`, "managed by controller widget.Other", false},
		"controlled": {record + `,"ownerReferences":[{` + widget + `,"name":"other","controller":true}]`, "belongs to Widget other", false},
		"earlier":    {record + `,"ownerReferences":[{` + widget + `,"name":"NAME","controller":true}]`, "awaits garbage collection", false},
		"owned":      {`"ownerReferences":[{` + widget + `,"name":"other"}]`, "belongs to Widget other", false},
		"linked":     {`"annotations":{"ctrlgen.dev/owner":"widgets.test.example.com/x/y"}`, "belongs to widgets.test.example.com/x/y", false},
		"deleted":    {record + `,"finalizers":["other.io/x"]`, "it is being deleted", false},
	}
	onBothPaths(t, func(e *env) {
		versions := map[string]string{}
		for name, c := range cases {
			create(e, widgets, name, `{}`)
			create(e, secrets, name, `{"metadata":{`+strings.ReplaceAll(c.metadata, "NAME", name)+`}}`)
			if name == "deleted" {
				remove(e, secrets, name)
			}
			versions[name] = get(e, secrets, name).ResourceVersion
		}
		e.claiming(secretOptions{Adopt: true}).stop()
		for name, c := range cases {
			got := e.readyText(name)
			if !strings.HasPrefix(got, "False NotOurs") || !strings.Contains(got, c.message) || strings.Contains(got, "delete ") {
				e.Errorf("%s: the condition is %q, want NotOurs with %q, and no advice to delete", name, got, c.message)
			}
			e.equal("the version of "+name, get(e, secrets, name).ResourceVersion, versions[name])
		}

		e.claiming(secretOptions{AdoptFunc: func(metav1.Object, *corev1.Secret) bool { return true }})
		for name, c := range cases {
			secret := get(e, secrets, name)
			e.equal(name+" is adopted, and changed", []bool{e.controlledBy(secret, name), secret.ResourceVersion != versions[name]}, []bool{c.offered, c.offered})
		}
	})
}

func TestG7OrphansStayWithoutOptingIn(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, secrets, "a", `{"metadata":{"annotations":{"ctrlgen.dev/adoptable-by":"Widget.test.example.com/a"}}}`)
		create(e, widgets, "a", `{}`)
		e.claiming(secretOptions{})
		e.equal("the condition", e.readyText("a"), "False NotOurs Secret "+e.ns+"/a exists and is not ours "+
			"(it is an orphan of Widget.test.example.com/a): add adopt=true to +ctrlgen:owns to take it back")
	})
}

func TestG7AdoptFuncChooses(t *testing.T) {
	for _, byLabel := range []bool{false, true} {
		t.Run(fmt.Sprint("byLabel=", byLabel), func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				for _, name := range []string{"accepted", "refused"} {
					create(e, secrets, name, `{"metadata":{"labels":{"for":"accepted"}},"data":{"password":"b2xk"}}`)
					create(e, widgets, name, `{}`)
				}
				opts := secretOptions{ByLabel: byLabel, AdoptFunc: func(owner metav1.Object, secret *corev1.Secret) bool {
					return secret.Labels["for"] == owner.(*Widget).Name
				}}
				e.claiming(opts).stop()
				secret := get(e, secrets, "accepted")
				e.equal("conditions", []string{e.condition("accepted", "Ready"), e.condition("refused", "Ready")}, []string{"True Reconciled", "False NotOurs"})
				e.equal("the Secret", []any{string(secret.Data["password"]), secret.Labels["for"], e.controlledBy(secret, "accepted")}, []any{"old", "accepted", !byLabel})

				e.claiming(secretOptions{ByLabel: byLabel})
				e.equal("with no function", e.condition("accepted", "Ready"), "True Reconciled")
			})
		})
	}
}

func TestG7AdoptionLosesARace(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, secrets, "a", `{"metadata":{"labels":{"ctrlgen.dev/controller":"widget"},
			"annotations":{"ctrlgen.dev/adoptable-by":"Widget.test.example.com/a"}}}`)
		create(e, widgets, "a", `{}`)
		e.proxy.Inject(match{Verb: "patch", Resource: "secrets"}, fault{Times: 1, Before: func(faultRequest) {
			remove(e, secrets, "a")
			create(e, secrets, "a", `{}`)
		}})
		e.claiming(secretOptions{Adopt: true})
		e.equal("the other Secret", []any{len(get(e, secrets, "a").OwnerReferences), e.condition("a", "Ready")}, []any{0, "False NotOurs"})
	})
}

// If it did, the garbage collector would delete what it was asked to keep.
func TestG7OwnerThatOrphansDoesNotAdoptAgain(t *testing.T) {
	onBothPaths(t, func(e *env) {
		endings := map[string]func(name string){
			"deleting": func(name string) {
				e.must(resourceOf(e, widgets).Delete(e.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
			},
			"gone":     func(name string) { remove(e, widgets, name) },
			"replaced": func(name string) { remove(e, widgets, name); create(e, widgets, name, `{}`) },
		}
		for name := range endings {
			create(e, widgets, name, `{}`)
		}
		p := e.adopting(true)
		release := e.proxy.HoldWatches(match{Verb: "watch", Resource: "widgets"})
		for name, end := range endings {
			end(name)
			patch(e, secrets, name, orphaning)
			e.until("the old owner is refused", func() bool { return e.logged("the owner has been deleted", "/"+name) })
		}
		release()
		p.settle()
		e.equal("references", []int{len(get(e, secrets, "deleting").OwnerReferences), len(get(e, secrets, "gone").OwnerReferences)}, []int{0, 0})
		secret := get(e, secrets, "replaced")
		e.equal("the successor's", []any{e.controlledBy(secret, "replaced"), len(secret.OwnerReferences)}, []any{true, 1})
	})
}

func TestG7SuccessorAdoptsPastAStaleCache(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		e.claiming(secretOptions{Adopt: true})
		defer e.proxy.HoldWatches(match{Verb: "watch", Resource: "secrets"})()
		patch(e, secrets, "a", orphaning)
		remove(e, widgets, "a")
		create(e, widgets, "a", `{}`)
		e.until("it is reconciled", func() bool { return e.condition("a", "Ready") != "absent" })
		e.equal("the condition", e.condition("a", "Ready"), "True Reconciled")
	})
}

func TestG7ClusterScopedOwnerCachedAsMetadataAdoptsAndPrunes(t *testing.T) {
	onBothPaths(t, func(e *env) {
		type partial = *metav1.PartialObjectMetadata
		create(e, configMaps, "orphan", fmt.Sprintf(`{"metadata":{"annotations":{%q:"Gadget.test.example.com/%s"}}}`, heirAnnotation, e.ns))
		create(e, configMaps, "offered", fmt.Sprintf(`{"metadata":{"labels":{"for":%q}}}`, e.ns))
		owner := create(e, gadgets, e.ns, `{"metadata":{"annotations":{"children":"orphan offered"}}}`)
		p := e.process()
		var children *maps
		scope := cache.Options{FieldSelector: "metadata.name=" + e.ns}
		c := controller.New(p.Group, "gadget", cache.Metadata(gadgets, scope), controller.Spec[partial]{
			Reconcile: func(ctx context.Context, g partial) (_ ctrl.Result, err error) {
				for _, name := range strings.Fields(g.Annotations["children"]) {
					err = errors.Join(err, second(children.Ensure(ctx, g, corev1ac.ConfigMap(name, e.ns))))
				}
				return ctrl.Done(), err
			},
		})
		children = ownMapsWith(c.Handle, mapOptions{Prune: true, AdoptFunc: func(g metav1.Object, config *corev1.ConfigMap) bool {
			return config.Labels["for"] == g.(partial).Name
		}})
		p.start()
		for _, name := range []string{"orphan", "offered"} {
			e.equal(name+" is adopted", metav1.IsControlledBy(get(e, configMaps, name), owner), true)
		}
		patch(e, gadgets, e.ns, `{"metadata":{"annotations":{"children":"orphan"}}}`)
		p.settle()
		e.equal("children", e.mapNames(), "orphan")
		remove(e, gadgets, e.ns)
	})
}

// The runtime cannot know which children hold data.
func TestNoRefusalAdvisesDeletingTheChild(t *testing.T) {
	invalid := errors.New("invalid")
	for _, kind := range []string{"Secret", "ConfigMap", "PersistentVolumeClaim", "StatefulSet", "Widget"} {
		for _, err := range []error{
			&controller.ImmutableError{Kind: kind, Fields: []string{"spec"}, Err: invalid},
			&controller.ForeignFieldError{Kind: kind, Fields: []controller.ForeignField{{Path: "spec.a"}}, Err: invalid},
			&controller.ForeignFieldError{Kind: kind, Fields: []controller.ForeignField{{Path: "spec.a", Manager: "helm"}}, Err: invalid},
		} {
			if text := err.Error(); strings.Contains(text, "delet") || strings.Contains(text, "replace=background") {
				t.Errorf("the advice is %q", text)
			}
		}
	}
}
