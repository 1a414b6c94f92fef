package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

const rolledOut = `{"status":{"observedGeneration":%d,"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1,"conditions":[
	{"type":"Available","status":"True"},{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}}`

// readyText returns the reason and message of a Widget's Ready condition.
func (e *env) readyText(name string) string {
	e.Helper()
	c := meta.FindStatusCondition(get(e, widgets, name).Status.Conditions, "Ready")
	return strings.TrimSpace(fmt.Sprint(c.Status, " ", c.Reason, " ", c.Message))
}

// agreesWithKstatus checks a Widget's Ready condition against the verdict on its one child.
func (e *env) agreesWithKstatus(name string, child *unstructured.Unstructured) {
	e.Helper()
	verdict, err := kstatus.Compute(child)
	e.must(err)
	want := "False ChildNotReady"
	switch verdict.Status {
	case kstatus.CurrentStatus:
		want = "True Reconciled"
	case kstatus.FailedStatus:
		want = "False ChildFailed"
	}
	e.equal("the condition where kstatus says "+verdict.Message, e.condition(name, "Ready"), want)
}

// awaiting declares a controller that waits for a Deployment, whose updates pass no predicate.
func (p *process) awaiting(scope cache.Options, result ctrl.Result) {
	var children *controller.Children[*appsv1.Deployment, *appsv1.Deployment, *appsv1ac.DeploymentApplyConfiguration]
	c := p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		desired := deployment(w)
		desired.Spec.WithMinReadySeconds(w.Spec.Size)
		return result, second(children.Apply(ctx, w, desired))
	}})
	children = controller.Owns[*appsv1ac.DeploymentApplyConfiguration](c.Handle, cache.Whole(deployments, scope),
		controller.OwnsOptions[*appsv1.Deployment]{Ready: true, Trigger: controller.Trigger[*appsv1.Deployment]{Labels: true}})
}

func TestG7ReadyWaitsForChildren(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.awaiting(cache.Options{}, ctrl.Done())
		create(e, widgets, "a", `{}`)
		p.start()
		e.equal("reconciles while nothing changes", p.reconciles.len(), 1)

		report := func(status string) func() { return func() { patch(e, deployments, "a", status, "status") } }
		for _, step := range []struct {
			change func()
			want   string
		}{
			{func() {}, "False ChildNotReady Deployment a: 0 of 1 replicas are created"},
			{report(`{"status":{"replicas":1,"updatedReplicas":1}}`), "False ChildNotReady Deployment a: 0 of 1 replicas are available"},
			{report(fmt.Sprintf(rolledOut, 1)), "True Reconciled"},
			{
				func() { patch(e, widgets, "a", `{"spec":{"size":1}}`) },
				"False ChildNotReady Deployment a: its controller has not seen generation 2 yet",
			},
			{
				report(`{"status":{"observedGeneration":2,"conditions":[
					{"type":"Progressing","status":"False","reason":"ProgressDeadlineExceeded","message":"too slow"}]}}`),
				"False ChildFailed Deployment a: ProgressDeadlineExceeded: too slow",
			},
			{report(fmt.Sprintf(rolledOut, 2)), "True Reconciled"},
			{
				func() { patch(e, deployments, "a", `{"spec":{"replicas":2}}`) },
				"False ChildNotReady Deployment a: its controller has not seen generation 3 yet",
			},
			{func() { remove(e, deployments, "a") }, "False ChildNotReady Deployment a: it is being deleted"},
		} {
			step.change()
			p.settle()
			e.equal("the condition", e.readyText("a"), step.want)
			e.agreesWithKstatus("a", getRaw(e, deployments, "a"))
		}

		before := p.reconciles.len()
		patch(e, deployments, "a", `{"metadata":{"finalizers":["other.io/x"],"ownerReferences":[`+
			fmt.Sprintf(`{"apiVersion":"test.example.com/v1","kind":"Widget","name":"a","uid":%q,"controller":true}]}}`, get(e, widgets, "a").UID))
		p.settle()
		e.equal("reconciles after an update that the predicate refuses", p.reconciles.len(), before)
	})
}

func TestG7WaitingForChildrenKeepsTheResultsOfReconcile(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		for result, want := range map[ctrl.Result]string{
			ctrl.Done().After(time.Hour):                 "waiting (ChildNotReady: Deployment a: 0 of 1 replicas are created), again after 1h0m0s",
			ctrl.Waiting("Mine", "own").After(time.Hour): "waiting (Mine: own), again after 1h0m0s",
		} {
			p := e.process()
			p.awaiting(cache.Options{}, result)
			p.start().stop()
			e.equal("the result", p.outcomes.all()[0].Result.String(), want)
		}
	})
}

func TestG7ChildOutsideTheCacheIsPolled(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		p.awaiting(cache.Options{LabelSelector: "never=set"}, ctrl.Done())
		create(e, widgets, "a", `{}`)
		p.launch(controller.RunOptions{})
		e.until("it waits", func() bool { return e.condition("a", "Ready") == "False ChildNotReady" })
		patch(e, deployments, "a", fmt.Sprintf(rolledOut, 1), "status")
		e.until("it is ready", func() bool { return e.condition("a", "Ready") == "True Reconciled" })
	})
}

// The child is a Widget too, whose Go type reads an observedGeneration of 0 as none.
func TestG7ReadyGoesByTheConditionsOfAnyKind(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var parts *controller.Children[*Widget, *Widget, literal]
		c := controller.New(p.Group, "widget", cache.Whole(widgets, cache.Options{LabelSelector: "!ctrlgen.dev/controller"}), widgetSpec{
			Ready: "Ready",
			Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
				if _, err := parts.Get(w, "part"); err == nil || w.Status.ID != "" {
					return ctrl.Done(), nil // a child counts though it is not applied
				}
				w.Status.ID = "made"
				return ctrl.Done(), second(parts.Apply(ctx, w, literal{"metadata": map[string]any{"name": "part"}}))
			},
		})
		parts = controller.Owns[literal](c.Handle, cache.Whole(widgets, cache.Options{}),
			controller.OwnsOptions[*Widget]{Ready: true, Trigger: controller.Trigger[*Widget]{Generation: true}})
		create(e, widgets, "a", `{}`)
		p.start()
		for _, step := range [][2]string{
			{`{}`, "True Reconciled"},
			{`{"observedGeneration":0}`, "False ChildNotReady Widget part: its controller has not seen generation 1 yet"},
			{`{"observedGeneration":1,"conditions":[{"type":"Ready","status":"False","reason":"Cold"}]}`, "False ChildNotReady Widget part: Cold"},
			{`{"conditions":[{"type":"Stalled","status":"True","message":"no disk"}]}`, "False ChildFailed Widget part: no disk"},
			{`{"conditions":[{"type":"Ready","status":"True"}]}`, "True Reconciled"},
		} {
			patch(e, widgets, "part", `{"status":`+step[0]+`}`, "status")
			p.settle()
			e.equal(step[0], e.readyText("a"), step[1])
			e.agreesWithKstatus("a", getRaw(e, widgets, "part"))
		}

		patch(e, widgets, "part", `{"spec":{"size":"large"}}`)
		p.settle()
		if got := e.readyText("a"); !strings.HasPrefix(got, "False ChildNotReady Widget part: ") || !strings.Contains(got, "cannot be read") {
			e.Errorf("with an unreadable child, the condition is %q", got)
		}
	})
}

func TestG7ReadyNamesAFailedChildAndFollowsPruning(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process()
		var children *controller.Children[*corev1.Pod, *corev1.Pod, *corev1ac.PodApplyConfiguration]
		c := p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(ctx context.Context, w *Widget) (_ ctrl.Result, err error) {
			for _, name := range strings.Fields(w.Spec.Data["apply"]) {
				spec := corev1ac.PodSpec().WithContainers(corev1ac.Container().WithName("c").WithImage("i"))
				err = errors.Join(err, second(children.Ensure(ctx, w, corev1ac.Pod(name, "").WithSpec(spec))))
			}
			return ctrl.Done(), err
		}})
		children = controller.Owns[*corev1ac.PodApplyConfiguration](c.Handle, cache.Whole(pods, cache.Options{}),
			controller.OwnsOptions[*corev1.Pod]{Ready: true, Prune: true})
		create(e, widgets, "a", `{"spec":{"data":{"apply":"one two"}}}`)
		p.start()
		e.equal("at first", e.readyText("a"), "False ChildNotReady Pod one: it is pending (2 children are not ready)")

		patch(e, pods, "two", `{"status":{"phase":"Running","containerStatuses":[{"name":"c","state":{"waiting":{"reason":"CrashLoopBackOff"}}}]}}`, "status")
		p.settle()
		e.equal("with a failure", e.readyText("a"), "False ChildFailed Pod two: container c is in CrashLoopBackOff (2 children are not ready)")

		e.setData("a", "apply", "one")
		p.settle()
		e.equal("once that is pruned", []any{e.readyText("a"), exists(e, pods, "two")}, []any{"False ChildNotReady Pod one: it is pending", false})
	})
}
