package controller_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
)

// verbsOn returns what the startup check asks for on a resource.
func (p *process) verbsOn(resource string) string {
	var verbs []string
	for _, permission := range p.Permissions() {
		if permission.Resource == resource {
			verbs = append(verbs, permission.Verb)
		}
	}
	return strings.Join(verbs, " ")
}

func (e *env) fails(err error, text string) {
	e.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		e.Fatalf("got the error %v, want %q", err, text)
	}
}

func TestChildrenDoWithoutVerbs(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		c := p.widgets(widgetSpec{})
		passwords := ownObjects(c.Handle, secrets, controller.OwnsOptions[*corev1.Secret]{Writes: controller.Create})
		settings := ownObjects(c.Handle, configMaps, controller.OwnsOptions[*corev1.ConfigMap]{Writes: controller.Patch})
		e.equal("verbs", []string{p.verbsOn("secrets"), p.verbsOn("configmaps")}, []string{"create get list watch", "get list patch watch"})
		create(e, widgets, "a", `{}`)
		p.start()
		ctx, owner := e.Context(), get(e, widgets, "a")
		password := func(name, text string) *corev1.Secret {
			return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{"p": text}}
		}
		ensure := func(text string) string {
			e.Helper()
			secret, err := passwords.EnsureObject(ctx, owner, password("a", text))
			e.must(err)
			return string(secret.Data["p"])
		}
		e.equal("the password", []string{ensure("first"), ensure("second")}, []string{"first", "first"})
		_, err := passwords.ApplyObject(ctx, owner, password("a", "third"))
		e.fails(err, "controller widget may not patch secrets: add patch to the writes")
		e.fails(passwords.Delete(ctx, owner, "a"), "may not delete secrets")
		_, err = passwords.Prune(ctx, owner)
		e.fails(err, "may not delete secrets")
		create(e, secrets, "theirs", `{}`)
		_, err = passwords.EnsureObject(ctx, owner, password("theirs", "x"))
		e.fails(err, "is not ours")
		patch(e, secrets, "a", `{"metadata":{"labels":null}}`)
		p.settle()
		e.equal("the password without its label", ensure("fourth"), "first")

		desired := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Data: map[string]string{"k": "v"}}
		_, err = settings.ApplyObject(ctx, owner, desired)
		e.fails(err, "may not create configmaps")
		create(e, configMaps, "a", fmt.Sprintf(
			`{"metadata":{"ownerReferences":[{"apiVersion":"test.example.com/v1","kind":"Widget","name":"a","uid":%q,"controller":true}]}}`, owner.UID))
		_, err = settings.ApplyObject(ctx, owner, desired)
		e.must(err)
		e.equal("the data", get(e, configMaps, "a").Data, desired.Data)
		for _, request := range e.proxy.Requests(objectWrite) {
			if !strings.Contains(p.verbsOn(request.Resource), request.Verb) {
				e.Errorf("%v is not declared", request)
			}
		}
	})
}

func TestWrongWritesAreReported(t *testing.T) {
	g, err := controller.NewGroup(&rest.Config{Host: "http://127.0.0.1"}, controller.GroupOptions{})
	if err != nil {
		t.Fatal(err)
	}
	c := controller.New(g, "widget", cache.Whole(widgets, cache.Options{}), widgetSpec{Reconcile: done[*Widget]})
	ownObjects(c.Handle, secrets, controller.OwnsOptions[*corev1.Secret]{Writes: controller.Update, TakeOver: true, Replace: "orphan"})
	controller.Writes(c.Handle, controller.Reads(c.Handle, cache.Whole(configMaps, cache.Options{})), controller.PatchStatus)
	for _, want := range []string{
		"can be only Create, Patch and Delete", `cannot be "orphan"`, `TakeOver of its Secret children needs the writes ["patch"]`,
		`Replace of its Secret children needs the writes ["create" "patch" "delete"]`, "ConfigMap has no status to patch",
	} {
		if !strings.Contains(c.Err().Error(), want) {
			t.Errorf("%q is missing from:\n%s", want, c.Err())
		}
	}
}

// countReconciles declares a controller of ConfigMaps that raises a count in the status of the Widget of the same name.
func (p *process) countReconciles(opts controller.Options) {
	var view *controller.View[*Widget, *Widget]
	var client *controller.Client[*Widget]
	c := controller.New(p.Group, "counter", cache.Whole(configMaps, cache.Options{}), controller.Spec[*corev1.ConfigMap]{
		Options: opts,
		Reconcile: func(ctx context.Context, cm *corev1.ConfigMap) (ctrl.Result, error) {
			shared, err := view.Get(ctrl.KeyOf(cm))
			if err != nil {
				return ctrl.Result{}, err
			}
			seen := shared.Status.Passes
			if err := client.PatchStatus(ctx, shared, func(w *Widget) { w.Status.Passes++ }); err != nil {
				return ctrl.Result{}, err
			}
			if now, _ := view.Get(ctrl.KeyOf(cm)); now.Status.Passes != seen+1 || shared.Status.Passes != seen {
				p.env.Errorf("from %d passes, the cache went to %d and its old value to %d", seen, now.Status.Passes, shared.Status.Passes)
			}
			return ctrl.Done(), nil
		},
	})
	view = controller.Watches(c.Handle, cache.Whole(widgets, cache.Options{}), controller.WatchOptions[*Widget]{Refs: []controller.Ref{{Name: ".metadata.name"}}})
	client = controller.Writes(c.Handle, view, controller.PatchStatus)
}

func TestG4AWriteToAWatchedKindIsNoEcho(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		create(e, configMaps, "a", `{}`)
		p := e.process()
		p.countReconciles(noRetry)
		e.equal("verbs", []string{p.verbsOn("widgets"), p.verbsOn("widgets/status")}, []string{"get list watch", "patch"})
		p.start()
		e.equal("passes and reads", []int{get(e, widgets, "a").Status.Passes, e.proxy.Count(match{Verb: "get"})}, []int{1, 0})
		patch(e, widgets, "a", `{"status":{"unknown":"kept"}}`, "status")
		p.settle()
		e.equal("the status after another's write", asJSON(e.T, getRaw(e, widgets, "a").Object["status"]), asJSON(e.T, `{passes: 2, unknown: kept}`))
	})
}

func TestG3AWriteToAWatchedKindIsSeen(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.countReconciles(controller.Options{})
		p.start()
		release := e.proxy.HoldWatches(match{Verb: "watch", Resource: "widgets"})
		defer release()
		e.proxy.Inject(statusWrite, fault{Times: 1, Drop: true})
		create(e, configMaps, "a", `{}`)
		e.until("a reconcile succeeds", func() bool { return p.outcomes.len() > p.failures() })
		e.equal("failures and conflicts after a lost reply", []int{p.failures(), e.proxy.Count(match{Code: 409})}, []int{1, 0})
	})
}

func TestG6TwoControllersShareAStatus(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p, g := e.process(), e.gate()
		p.countReconciles(noRetry)
		var sawPasses journal[int]
		p.widgets(widgetSpec{Status: true, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			sawPasses.add(w.Status.Passes)
			g.hold()
			w.Status.Note = "mine"
			return ctrl.Done(), nil
		}})
		p.launch(controller.RunOptions{})
		g.await(e)
		create(e, configMaps, "a", `{}`)
		e.until("the other controller has written", func() bool { return p.outcomes.len() == 1 })
		g.open()
		p.settle()
		seen := sawPasses.all()
		e.equal("the status, and what its own controller saw last", []any{get(e, widgets, "a").Status, seen[len(seen)-1]},
			[]any{WidgetStatus{Note: "mine", Passes: 2}, 2})
	})
}

func TestWritesToAKindThatIsRead(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		c := p.widgets(widgetSpec{})
		all := controller.Create | controller.Update | controller.Patch | controller.Delete | controller.PatchStatus
		view := controller.Reads(c.Handle, cache.Metadata(services, cache.Options{}))
		client := controller.Writes(c.Handle, view, all)
		unwritten := controller.Writes(c.Handle, controller.Reads(c.Handle, cache.Whole(gadgets, cache.Options{})), controller.PatchStatus)
		e.equal("verbs on a kind with no status subresource", p.verbsOn("gadgets"), "get list patch watch")
		p.start()
		release := e.proxy.HoldWatches(anyWatch)
		defer release()
		ctx := e.Context()
		label := func() string {
			e.Helper()
			cached, err := view.Get(e.key("a"))
			e.must(err)
			return cached.Labels["l"]
		}

		service := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: e.ns, Name: "a", Labels: map[string]string{"l": "created"}},
			Spec:       corev1.ServiceSpec{ClusterIP: "None", Ports: []corev1.ServicePort{{Name: "a", Port: 1}}},
		}
		e.must(client.Create(ctx, service))
		e.equal("after Create", label(), "created")
		service.Labels["l"] = "updated"
		e.must(client.Update(ctx, service))
		e.equal("after Update", label(), "updated")

		named := &corev1.Service{ObjectMeta: *service.ObjectMeta.DeepCopy()}
		e.must(client.Patch(ctx, named, func(s *corev1.Service) {
			s.Labels["l"], s.Spec.Ports = "patched", append(s.Spec.Ports, corev1.ServicePort{Name: "b", Port: 2})
		}))
		e.equal("after a Patch by metadata", []any{label(), len(get(e, services, "a").Spec.Ports)}, []any{"patched", 2})
		e.fails(client.PatchStatus(ctx, named, func(s *corev1.Service) { s.Spec.Type = "NodePort" }), "PatchStatus cannot change .spec.type")
		e.fails(client.Patch(ctx, named, func(s *corev1.Service) { s.Status.Conditions = make([]metav1.Condition, 1) }), "use PatchStatus")
		e.proxy.Reset()
		e.must(client.PatchStatus(ctx, named, func(*corev1.Service) {}))
		e.equal("writes for no change", e.proxy.Count(objectWrite), 0)

		e.must(client.Delete(ctx, named))
		_, err := view.Get(e.key("a"))
		e.equal("gone from the cache", apierrors.IsNotFound(err), true)
		create(e, services, "a", `{"spec":{"clusterIP":"None"}}`)
		err = client.Patch(ctx, named, func(s *corev1.Service) { s.Labels = map[string]string{"l": "late"} })
		e.equal("a successor is safe", []any{apierrors.IsNotFound(err), len(get(e, services, "a").Labels)}, []any{true, 0})

		create(e, gadgets, e.ns, `{}`)
		gadget := &Gadget{ObjectMeta: metav1.ObjectMeta{Name: e.ns}}
		e.must(unwritten.PatchStatus(ctx, gadget, func(g *Gadget) { g.Status = &GadgetStatus{Conditions: []GadgetCondition{{Message: "m"}}} }))
		e.equal("a status with no subresource", get(e, gadgets, e.ns).Status.Conditions[0].Message, "m")
		e.fails(unwritten.Delete(ctx, gadget), "may not delete gadgets.test.example.com: add delete")
		e.fails(c.Client().PatchStatus(ctx, &Widget{}, func(*Widget) {}), "may not patch the status of widgets")
	})
}

func TestAWatchOfTheReconciledKindWritesAsItsReconcile(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var client *controller.Client[*Widget]
		c := p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			w.Status.Note = "mine"
			if w.Name == "copied" {
				w = w.DeepCopyObject().(*Widget)
			}
			return ctrl.Done(), client.Patch(ctx, w, func(w *Widget) { w.Spec.Size = 3 })
		}})
		client = controller.Writes(c.Handle, controller.Reads(c.Handle, cache.Metadata(widgets, cache.Options{})), controller.Patch)
		create(e, widgets, "held", `{}`)
		create(e, widgets, "copied", `{}`)
		p.start()
		for _, name := range []string{"held", "copied"} {
			w := get(e, widgets, name)
			e.equal(name, []any{w.Spec.Size, w.Status.Note, w.Status.ObservedGeneration, p.reconciles.len()}, []any{int32(3), "mine", int64(2), 2})
		}
	})
}

// Tally's schema requires fields that may be zero.
type Tally struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              TallyCount `json:"spec,omitempty"`
	Status            TallyCount `json:"status,omitempty"`
}

type TallyCount struct {
	Count int    `json:"count"`
	Note  string `json:"note,omitempty"`
}

func (t *Tally) DeepCopyObject() runtime.Object { return fields.Clone(t) }

func TestZerosThatASchemaRequiresAreSent(t *testing.T) {
	tallies := namespacedKind[*Tally](testGroup, "Tally", "tallies", true)
	crd := crdOf(tallies)
	count := apiextensionsv1.JSONSchemaProps{Type: "object", Required: []string{"count"}, XPreserveUnknownFields: new(true)}
	schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	schema.Required, schema.Properties = []string{"spec"}, map[string]apiextensionsv1.JSONSchemaProps{"spec": count, "status": count}
	onBothPaths(t, func(e *env) {
		e.must(e.cluster.ApplyCRDs(e.Context(), crd.DeepCopy()))
		p := e.process()
		c := p.widgets(widgetSpec{})
		children := ownObjects(c.Handle, tallies, controller.OwnsOptions[*Tally]{})
		client := controller.Writes(c.Handle, controller.Reads(c.Handle, cache.Whole(tallies, cache.Options{})), controller.PatchStatus)
		create(e, widgets, "a", `{}`)
		p.start()
		tally, err := children.ApplyObject(e.Context(), get(e, widgets, "a"), &Tally{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
		e.must(err)
		e.must(client.PatchStatus(e.Context(), tally, func(t *Tally) { t.Status.Note = "first" }))
		stored := getRaw(e, tallies, "a").Object
		e.equal("spec and status", asJSON(e.T, []any{stored["spec"], stored["status"]}), asJSON(e.T, `[{count: 0}, {count: 0, note: first}]`))
	})
}
