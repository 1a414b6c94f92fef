package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// editAs sends a JSON patch as a field manager.
func editAs[K cache.Object](e *env, manager string, kind cache.Kind[K], name string, operations ...string) {
	e.Helper()
	body := []byte("[" + strings.Join(operations, ",") + "]")
	opts := metav1.PatchOptions{FieldManager: manager}
	e.must(second(resourceOf(e, kind).Patch(e.Context(), name, types.JSONPatchType, body, opts)))
}

func TestG7TakesOverAnEarlierControllersFields(t *testing.T) {
	type options = controller.OwnsOptions[*corev1.ConfigMap]
	onBothPaths(t, func(e *env) {
		owner := create(e, widgets, "a", `{}`)
		for _, name := range []string{"applied", "ensured"} {
			child := &corev1.ConfigMap{Data: map[string]string{"keep": "1", "drop": "1"}}
			child.Name = name
			child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
			e.must(second(e.cluster.Client.CoreV1().ConfigMaps(e.ns).Create(e.Context(), child, metav1.CreateOptions{FieldManager: "old"})))
			editAs(e, "helm", configMaps, name, `{"op":"add","path":"/data/theirs","value":"1"}`)
		}
		run := func(opts options) (keys string) {
			p := e.process()
			var children *maps
			c := p.widgets(widgetSpec{Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				data := map[string]string{"keep": "1"}
				return ctrl.Done(), errors.Join(
					second(children.Apply(ctx, w, corev1ac.ConfigMap("applied", "").WithData(data))),
					second(children.Ensure(ctx, w, corev1ac.ConfigMap("ensured", "").WithData(data))))
			}})
			children = controller.Owns[*corev1ac.ConfigMapApplyConfiguration](c.Handle, cache.Whole(configMaps, cache.Options{}), opts)
			p.start()
			patch(e, configMaps, "applied", `{"metadata":{"labels":{"touched":"`+fmt.Sprint(e.logs.len())+`"}}}`)
			p.settle()
			p.stop()
			return fmt.Sprint(get(e, configMaps, "applied").Data)
		}

		e.equal("by default", run(options{}), "map[drop:1 keep:1 theirs:1]")
		e.equal("the warning is logged", e.logged("Warning", "/applied", `"old"`, "takeOver=true"), true)
		e.equal("warnings in the log, though the child has changed since", len(e.warnings()), 1)
		e.equal("after opting in", run(options{TakeOver: true}), "map[keep:1 theirs:1]")
		e.equal("the paths are logged", e.logged("Took over", `"removed"=[".data.drop"]`), true)
		e.equal("warnings in the log after opting in", len(e.warnings()), 1)
		e.equal("events", len(e.eventsThatSay("takeOver=true")), 1)

		e.proxy.Reset()
		run(options{TakeOver: true})
		e.equal("writes after a restart", e.proxy.Count(objectWrite), 0)
		e.equal("with a named manager", run(options{TakeOverFrom: []string{"helm"}}), "map[keep:1]")
		e.equal("keys of the ensured child", len(get(e, configMaps, "ensured").Data), 3)
	})
}

// withDeployment declares a controller that applies a Deployment with two of everything that has an order.
func (p *process) withDeployment(opts controller.OwnsOptions[*appsv1.Deployment]) {
	var children *controller.Children[*appsv1.Deployment, *appsv1.Deployment, *appsv1ac.DeploymentApplyConfiguration]
	c := p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		desired := deployment(w)
		for _, name := range []string{"first", "second"} {
			desired.Spec.Template.Spec.WithInitContainers(corev1ac.Container().WithName(name).WithImage("i"))
		}
		if strategy := w.Spec.Data["strategy"]; strategy != "" {
			desired.Spec.WithStrategy(appsv1ac.DeploymentStrategy().WithType(appsv1.DeploymentStrategyType(strategy)))
		}
		return ctrl.Done(), second(children.Apply(ctx, w, desired))
	}})
	children = controller.Owns[*appsv1ac.DeploymentApplyConfiguration](c.Handle, cache.Whole(deployments, cache.Options{}), opts)
}

const podSpec = "/spec/template/spec"

func TestG7RepairsTheOrderOfLists(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.withDeployment(controller.OwnsOptions[*appsv1.Deployment]{})
		create(e, widgets, "a", `{}`)
		p.start()
		want := get(e, deployments, "a").Spec
		for _, list := range []string{podSpec + "/initContainers", podSpec + "/containers/0/env"} {
			e.proxy.Reset()
			editAs(e, "hand", deployments, "a", `{"op":"move","from":"`+list+`/1","path":"`+list+`/0"}`)
			p.settle()
			e.equal(list, get(e, deployments, "a").Spec, want)
			e.equal("writes", e.proxy.Count(objectWrite), 1)
		}

		e.proxy.Reset()
		editAs(e, "hand", deployments, "a", `{"op":"add","path":"`+podSpec+`/initContainers/1","value":{"name":"theirs","image":"i"}}`)
		p.settle()
		e.equal("writes for another's item between ours", e.proxy.Count(objectWrite), 0)
	})
}

func TestG7NamesAFieldThatExcludesOurs(t *testing.T) {
	const variable = podSpec + "/containers/0/env/1"
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.withDeployment(controller.OwnsOptions[*appsv1.Deployment]{TakeOverFrom: []string{"named"}})
		p.start()
		hostPath := []string{`{"op":"replace","path":"` + podSpec + `/volumes/0","value":{"name":"v","hostPath":{"path":"/x"}}}`}
		for name, c := range map[string]struct {
			edit                    []string
			manager, strategy, want string
			condition               string
		}{
			"env": {
				edit:    []string{`{"op":"replace","path":"` + variable + `","value":{"name":"POD","value":"x"}}`, `{"op":"add","path":"/spec/minReadySeconds","value":1}`},
				manager: "hand", want: `[{spec.template.spec.containers[name="c"].env[name="POD"].value hand}]`, condition: "False ForeignField",
			},
			"volume":   {edit: hostPath, manager: "hand", want: `[{spec.template.spec.volumes[name="v"].hostPath hand}]`, condition: "False ForeignField"},
			"taken":    {edit: hostPath, manager: "named", want: "[]", condition: "True Reconciled"},
			"recreate": {strategy: "Recreate", want: "[{spec.strategy.rollingUpdate }]", condition: "False ForeignField"},
			"invalid":  {strategy: "Wrong", want: "[]", condition: "False Error"},
		} {
			create(e, widgets, name, `{}`)
			p.settle()
			if c.edit != nil {
				editAs(e, c.manager, deployments, name, c.edit...)
			} else {
				patch(e, widgets, name, `{"spec":{"data":{"strategy":"`+c.strategy+`"}}}`)
			}
			p.settle()
			var fields []controller.ForeignField
			if foreign, ok := errors.AsType[*controller.ForeignFieldError](p.outcomes.all()[p.outcomes.len()-1].Err); ok {
				fields = foreign.Fields
			}
			e.equal(name, fieldsText(fields), c.want)
			e.equal(name, e.condition(name, "Ready"), c.condition)
		}
	})
}

func fieldsText(fields []controller.ForeignField) string {
	var texts []string
	for _, field := range fields {
		texts = append(texts, "{"+field.Path+" "+field.Manager+"}")
	}
	return fmt.Sprint(texts)
}

func TestG7NamesAPortThatExcludesOurs(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var children *controller.Children[*corev1.Service, *metav1.PartialObjectMetadata, *corev1ac.ServiceApplyConfiguration]
		c := p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			spec := corev1ac.ServiceSpec().WithPorts(corev1ac.ServicePort().WithPort(80))
			return ctrl.Done(), second(children.Apply(ctx, w, corev1ac.Service(w.Name, "").WithSpec(spec)))
		}})
		children = controller.Owns[*corev1ac.ServiceApplyConfiguration](
			c.Handle, cache.Metadata(services, cache.Options{}), controller.OwnsOptions[*metav1.PartialObjectMetadata]{})
		create(e, widgets, "a", `{}`)
		p.start()

		editAs(e, "hand", services, "a", `{"op":"replace","path":"/spec/ports/0/port","value":81}`)
		p.settle()
		e.equal("the condition", e.condition("a", "Ready"), "False ForeignField")
		message := get(e, widgets, "a").Status.Conditions[0].Message
		for _, part := range []string{`spec.ports[port=81,protocol="TCP"] (set by "hand")`, "remove that from the child"} {
			e.equal(part+" is in "+message, strings.Contains(message, part), true)
		}

		editAs(e, "hand", services, "a", `{"op":"replace","path":"/spec/ports/0/port","value":80}`)
		p.settle()
		e.equal("once the edit is undone", e.condition("a", "Ready"), "True Reconciled")
	})
}

func TestG7ALateApplyDoesNotBringBackADeletedChild(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.withMap(widgetSpec{Options: noRetry})
		create(e, widgets, "a", `{}`)
		p.start()

		e.proxy.Reset()
		apply := match{Verb: "patch", Resource: "configmaps"}
		e.proxy.Inject(apply, fault{Times: 1, Before: func(faultRequest) { remove(e, configMaps, "a") }})
		patch(e, widgets, "a", `{"spec":{"data":{"k":"v"}}}`)
		p.settle()
		e.equal("the answer to the late apply", e.proxy.Requests(apply)[0].Code, 409)
		e.equal("the child that was then made anew", get(e, configMaps, "a").Data["k"], "v")
	})
}
