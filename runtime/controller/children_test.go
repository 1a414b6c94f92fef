package controller_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

var noRetry = controller.Options{Backoff: ctrl.Backoff{Base: time.Hour, Max: time.Hour}}

func TestG7Children(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{"spec":{"data":{"k":"v","old":"x"}}}`)
		p := e.process()
		p.withMap(widgetSpec{})
		p.start()

		for _, step := range []struct {
			name   string
			change func()
		}{
			{"a key left the spec", func() { patch(e, widgets, "a", `{"spec":{"data":{"old":null}}}`) }},
			{"edited", func() { patch(e, configMaps, "a", `{"data":{"k":"drift"}}`) }},
			{"emptied", func() { patch(e, configMaps, "a", `{"data":null}`) }},
			{"edited and unlabelled", func() {
				patch(e, configMaps, "a", `{"metadata":{"labels":null,"annotations":null},"data":{"k":"drift"}}`)
			}},
			{"edited with no managed fields", func() { patch(e, configMaps, "a", `{"metadata":{"managedFields":[{}]},"data":{"k":"drift"}}`) }},
			{"deleted", func() { remove(e, configMaps, "a") }},
			{"deleted in an outage", func() { e.outage(func() { remove(e, configMaps, "a") }) }},
		} {
			step.change()
			p.settle()
			child := get(e, configMaps, "a")
			e.equal(step.name, []any{child.Data, child.Labels["ctrlgen.dev/controller"]}, []any{map[string]string{"k": "v"}, "widget"})
		}

		e.proxy.Reset()
		patch(e, configMaps, "a", `{"metadata":{"labels":{"theirs":"x"}}}`)
		p.settle()
		e.equal("writes after a change that is none of ours", e.proxy.Count(objectWrite), 0)
	})
}

func TestG7RefusesWhatIsNotOurs(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.withMap(widgetSpec{Ready: "Ready", Options: noRetry})
		p.start()
		plant := func(name string) { create(e, configMaps, name, `{"data":{"k":"theirs"}}`) }
		justBefore := func(name string, fn func()) {
			e.proxy.Inject(match{Verb: "patch", Resource: "configmaps", Name: name}, fault{Times: 1, Before: func(faultRequest) { fn() }})
		}

		plant("present")
		justBefore("racing", func() { plant("racing") })
		for _, name := range []string{"present", "racing", "swapped"} {
			create(e, widgets, name, `{"spec":{"data":{"k":"ours"}}}`)
		}
		p.settle()
		justBefore("swapped", func() {
			remove(e, configMaps, "swapped")
			plant("swapped")
		})
		patch(e, widgets, "swapped", `{"spec":{"data":{"k":"newer"}}}`)
		p.settle()

		for _, name := range []string{"present", "racing", "swapped"} {
			child := get(e, configMaps, name)
			e.equal(name, []any{child.Data["k"], len(child.Labels), e.condition(name, "Ready")}, []any{"theirs", 0, "False NotOurs"})
		}
	})
}

func TestG7ARefusalSaysHowToMoveAChild(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		start := func(name string) *process {
			return keepObject(e.process(), configMaps, mapOptions{Name: name}, func(w *Widget) *corev1.ConfigMap {
				return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: w.Name}}
			}).start()
		}
		start("").stop()
		uid := get(e, configMaps, "a").UID
		start("data").stop()
		e.equal("the refusal", e.readyText("a"), "False NotOurs ConfigMap "+e.ns+"/a exists and is not ours "+
			"(it is this Widget's, but is labelled for widget and not widget.data): "+
			"use another name, or to move it here, remove its label ctrlgen.dev/controller")

		patch(e, configMaps, "a", `{"metadata":{"labels":null}}`)
		start("data")
		moved := get(e, configMaps, "a")
		e.equal("after the remedy", []any{e.condition("a", "Ready"), moved.UID, moved.Labels["ctrlgen.dev/controller"]},
			[]any{"True Reconciled", uid, "widget.data"})
	})
}

func deployment(w *Widget) *appsv1ac.DeploymentApplyConfiguration {
	selected := map[string]string{"app": "x" + w.Spec.Data["app"]}
	container := corev1ac.Container().WithName("c").WithImage("i").WithArgs("a", "b").
		WithPorts(corev1ac.ContainerPort().WithContainerPort(80)).
		WithResources(corev1ac.ResourceRequirements().WithLimits(corev1.ResourceList{"cpu": resource.MustParse("1000m")})).
		WithEnv(corev1ac.EnvVar().WithName("EMPTY").WithValue(""),
			corev1ac.EnvVar().WithName("POD").WithValueFrom(corev1ac.EnvVarSource().WithFieldRef(corev1ac.ObjectFieldSelector().WithFieldPath("metadata.name"))))
	return appsv1ac.Deployment(w.Name, w.Namespace).WithFinalizers("other.io/x").WithSpec(appsv1ac.DeploymentSpec().WithPaused(false).
		WithSelector(metav1ac.LabelSelector().WithMatchLabels(selected)).
		WithTemplate(corev1ac.PodTemplateSpec().WithLabels(selected).WithSpec(corev1ac.PodSpec().WithContainers(container).
			WithVolumes(corev1ac.Volume().WithName("v").WithEmptyDir(corev1ac.EmptyDirVolumeSource())))))
}

func TestG7ServerDefaultsAreNoDrift(t *testing.T) {
	onBothPaths(t, func(e *env) {
		start := func() *process {
			p := e.process()
			var deploys *controller.Children[*appsv1.Deployment, *appsv1.Deployment, *appsv1ac.DeploymentApplyConfiguration]
			var svcs *controller.Children[*corev1.Service, *metav1.PartialObjectMetadata, *corev1ac.ServiceApplyConfiguration]
			c := p.widgets(widgetSpec{Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				return ctrl.Done(), errors.Join(second(deploys.Apply(ctx, w, deployment(w))),
					second(svcs.Apply(ctx, w, corev1ac.Service(w.Name, "").WithSpec(corev1ac.ServiceSpec().
						WithSelector(map[string]string{"a": "b"}).WithPorts(corev1ac.ServicePort().WithPort(80))))))
			}})
			deploys = controller.Owns[*appsv1ac.DeploymentApplyConfiguration](c.Handle, cache.Whole(deployments, cache.Options{}), controller.OwnsOptions[*appsv1.Deployment]{})
			svcs = controller.Owns[*corev1ac.ServiceApplyConfiguration](c.Handle, cache.Metadata(services, cache.Options{}), controller.OwnsOptions[*metav1.PartialObjectMetadata]{})
			return p.start()
		}
		create(e, widgets, "a", `{}`)
		start().stop()
		patch(e, deployments, "a", `{"spec":{"replicas":5}}`)
		patch(e, deployments, "a", `{"status":{"replicas":5}}`, "status")
		p := start()
		e.equal("writes, a restart included", e.proxy.Count(objectWrite), 2)

		want := get(e, deployments, "a").Spec
		for _, drift := range []string{
			`{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"drift"}`,
			`{"op":"remove","path":"/spec/template/spec/containers/0/args/1"}`,
			`{"op":"remove","path":"/spec/template/spec/containers/0/env/1"}`,
			`{"op":"replace","path":"/spec/template/spec/containers/0/env/1/valueFrom/fieldRef/fieldPath","value":"metadata.uid"}`,
			`{"op":"remove","path":"/spec/template/spec/containers/0/resources/limits"}`,
			`{"op":"remove","path":"/spec/template/spec/containers/0/ports"}`,
			`{"op":"add","path":"/spec/paused","value":true}`,
		} {
			_, err := resourceOf(e, deployments).Patch(e.Context(), "a", types.JSONPatchType, []byte("["+drift+"]"), metav1.PatchOptions{})
			e.must(err)
			p.settle()
			e.equal(drift, get(e, deployments, "a").Spec, want)
		}

		patch(e, widgets, "a", `{"spec":{"data":{"app":"other"}}}`)
		p.settle()
		last := p.outcomes.all()[p.outcomes.len()-1].Err
		if immutable, ok := errors.AsType[*controller.ImmutableError](last); !ok || strings.Join(immutable.Fields, ",") != "spec.selector" {
			e.Fatalf("changing the selector: %v", last)
		}
	})
}

func TestG7Secrets(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var passwords journal[string]
		start := func() *process {
			p := e.process()
			var children *controller.Children[*corev1.Secret, *corev1.Secret, *corev1ac.SecretApplyConfiguration]
			c := p.widgets(widgetSpec{Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				password, err := children.Ensure(ctx, w, corev1ac.Secret("password", "").WithStringData(map[string]string{"p": rand.Text()}))
				if err != nil {
					return ctrl.Result{}, err
				}
				passwords.add(string(password.Data["p"]))
				config := corev1ac.Secret("config", "").WithType("").WithStringData(w.Spec.Data)
				if w.Spec.Data["k"] == "" {
					config.WithData(map[string][]byte{"k": nil})
				}
				return ctrl.Done(), second(children.Apply(ctx, w, config))
			}})
			children = controller.Owns[*corev1ac.SecretApplyConfiguration](c.Handle, cache.Whole(secrets, cache.Options{}), controller.OwnsOptions[*corev1.Secret]{})
			return p.start()
		}
		create(e, widgets, "a", `{"spec":{"data":{"k":"v","old":"x"}}}`)
		e.proxy.Inject(match{Verb: "patch", Name: "password"}, fault{Times: 1, Drop: true})
		start().stop()
		e.proxy.Reset()
		start().stop()
		e.equal("writes after a restart", e.proxy.Count(objectWrite), 0)

		for _, step := range []struct{ change, want string }{{`{"old":null}`, "v"}, {`{"k":"w"}`, "w"}, {`{"k":null}`, ""}} {
			patch(e, secrets, "password", `{"metadata":{"labels":null}}`)
			patch(e, widgets, "a", `{"spec":{"data":`+step.change+`}}`)
			start().stop()
			e.equal("data", get(e, secrets, "config").Data, map[string][]byte{"k": []byte(step.want)})
		}

		stored := get(e, secrets, "password")
		for _, password := range passwords.all() {
			e.equal("the password that a reconcile got", password, string(stored.Data["p"]))
		}
		e.equal("labels and annotations", []int{len(stored.Labels), len(stored.Annotations), len(get(e, secrets, "config").Annotations)}, []int{1, 0, 0})
	})
}

// literal is an apply configuration for a kind that has no generated one.
type literal map[string]any

func (literal) IsApplyConfiguration() {}

func TestG7PruneAndChildrenByLabel(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var children *controller.Children[*Gadget, *Gadget, runtime.ApplyConfiguration]
		c := p.widgets(widgetSpec{
			Finalizer: finalizer,
			Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				var keep []string
				for name := range w.Spec.Data {
					child, err := children.Apply(ctx, w, literal{"metadata": literal{"name": e.ns + name}, "spec": literal{"nested": literal{"n": 1}}})
					if err != nil {
						return ctrl.Result{}, err
					}
					keep = append(keep, child.Name)
				}
				return ctrl.Done(), second(children.Prune(ctx, w, keep...))
			},
			Finalize: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				remaining, err := children.Prune(ctx, w)
				if remaining > 0 {
					return ctrl.Waiting("Children", "").After(time.Hour), err
				}
				return ctrl.Done(), err
			},
		})
		children = controller.Owns[runtime.ApplyConfiguration](c.Handle, cache.Whole(gadgets, cache.Options{}), controller.OwnsOptions[*Gadget]{ByLabel: true, Name: e.ns})
		create(e, widgets, "a", `{"spec":{"data":{"x":"","y":""}}}`)
		create(e, widgets, "b", `{"spec":{"data":{"z":""}}}`)
		p.start()
		present := func() (names string) {
			p.settle()
			for _, name := range []string{"x", "y", "z"} {
				if exists(e, gadgets, e.ns+name) {
					names += name
				}
			}
			return names
		}
		e.equal("at first", present(), "xyz")
		child := get(e, gadgets, e.ns+"x")
		e.equal("link", []any{len(child.OwnerReferences), child.Annotations["ctrlgen.dev/owner"], child.Labels["ctrlgen.dev/controller"]},
			[]any{0, "widgets.test.example.com/" + e.ns + "/a", "widget." + e.ns})

		patch(e, gadgets, e.ns+"x", `{"spec":{"nested":{"n":null}}}`)
		p.settle()
		e.equal("a free-form part", getRaw(e, gadgets, e.ns+"x").Object["spec"], map[string]any{"nested": map[string]any{"n": int64(1)}})

		e.must(children.Delete(e.Context(), get(e, widgets, "a"), e.ns+"z"))
		patch(e, widgets, "a", `{"spec":{"data":{"y":null}}}`)
		e.equal("after pruning", present(), "xz")
		e.equal("deletions", e.proxy.Count(match{Verb: "delete"}), 1)

		patch(e, gadgets, e.ns+"x", `{"metadata":{"finalizers":["other.io/x"]}}`)
		remove(e, widgets, "a")
		e.equal("while a child lingers", []any{present(), exists(e, widgets, "a")}, []any{"xz", true})
		patch(e, gadgets, e.ns+"x", `{"metadata":{"finalizers":null}}`)
		e.equal("at last", []any{present(), exists(e, widgets, "a")}, []any{"z", false})
	})
}

// Clusters hold these names, and docs/guarantees.md lists them.
func TestNamesStoredOnObjects(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{"spec":{"data":{"k":"v"}}}`)
		create(e, widgets, "blocked", `{}`)
		create(e, configMaps, "blocked", `{}`)
		p := e.process()
		p.withMap(widgetSpec{Ready: "Ready", Finalizer: finalizer, Finalize: done[*Widget], Options: noRetry})
		p.start()

		w, child := get(e, widgets, "a"), get(e, configMaps, "a")
		e.equal("on the owner", []any{w.Finalizers, len(w.Labels), len(w.Annotations)}, []any{[]string{finalizer}, 0, 0})
		e.equal("labels", child.Labels, map[string]string{"ctrlgen.dev/controller": "widget"})
		e.equal("annotations", []int{len(child.Annotations), len(child.Annotations["ctrlgen.dev/applied"])}, []int{1, 32})
		e.equal("owner references", child.OwnerReferences, []metav1.OwnerReference{{
			APIVersion: "test.example.com/v1", Kind: "Widget", Name: "a", UID: w.UID, Controller: new(true), BlockOwnerDeletion: new(true),
		}})
		for _, request := range e.proxy.Requests(objectWrite) {
			e.equal("field manager of "+request.String(), request.Query.Get("fieldManager"), "ctrlgen-widget")
		}
		events, err := e.cluster.Client.EventsV1().Events(e.ns).List(e.Context(), metav1.ListOptions{})
		e.must(err)
		event := events.Items[0]
		e.equal("event", []string{event.ReportingController, event.Type, event.Reason, event.Regarding.Name}, []string{"ctrlgen.dev/widget", "Warning", "NotOurs", "blocked"})
	})
}
