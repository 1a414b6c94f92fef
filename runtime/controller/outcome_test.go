package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/yaml"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// ending is what a reconcile returns.
type ending struct {
	result ctrl.Result
	err    error
}

// bySize ends each reconcile as the Widget's size says.
func bySize(endings ...ending) func(context.Context, *Widget) (ctrl.Result, error) {
	return func(_ context.Context, w *Widget) (ctrl.Result, error) {
		return endings[w.Spec.Size].result, endings[w.Spec.Size].err
	}
}

func (p *process) resize(kind cache.Kind[*Widget], size int) {
	p.env.Helper()
	patch(p.env, kind, "a", fmt.Sprintf(`{"spec":{"size":%d}}`, size))
	p.settle()
}

// conditionsOf returns each condition as "type=status reason: message".
func conditionsOf(w *Widget) string {
	var all []string
	for _, c := range w.Status.Conditions {
		all = append(all, strings.TrimSuffix(fmt.Sprintf("%s=%s %s: %s", c.Type, c.Status, c.Reason, c.Message), ": "))
	}
	return strings.Join(all, "; ")
}

// strictKind installs a kind whose status has the schema that ctrlgen scaffolds, but for the rules of a reason.
func (e *env) strictKind(reasonRules, conditionRules string) cache.Kind[*Widget] {
	kind := e.ownKind()
	crd := crdOf(kind)
	var status apiextensionsv1.JSONSchemaProps
	e.must(yaml.UnmarshalStrict([]byte(`{type: object, default: {observedGeneration: -1}, properties: {
		id: {type: string}, observedGeneration: {type: integer},
		conditions: {type: array, maxItems: 8, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type], items: {
			type: object, required: [type, status, reason, message, lastTransitionTime], `+conditionRules+` properties: {
				type: {type: string}, status: {type: string}, message: {type: string, maxLength: 32768},
				observedGeneration: {type: integer, minimum: 0}, lastTransitionTime: {type: string, format: date-time},
				reason: {type: string, `+reasonRules+`}}}}}}`), &status))
	crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties = map[string]apiextensionsv1.JSONSchemaProps{"status": status}
	e.must(e.cluster.ApplyCRDs(e.Context(), crd))
	return kind
}

const standardReason = `minLength: 1, maxLength: 1024, pattern: "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$"`

func (e *env) verdict(kind cache.Kind[*Widget]) kstatus.Status {
	e.Helper()
	result, err := kstatus.Compute(getRaw(e, kind, "a"))
	e.must(err)
	return result.Status
}

func TestEachOutcomeAsConditionsAndAsKstatusReadsThem(t *testing.T) {
	failure := errors.New("no disk")
	steps := []struct {
		ending
		conditions string
		verdict    kstatus.Status
	}{
		{ending{result: ctrl.Unchanged()}, "", kstatus.InProgressStatus},
		{ending{result: ctrl.Waiting("Copying", "1 of 2")}, "Ready=False Copying: 1 of 2", kstatus.InProgressStatus},
		{ending{}, "Ready=True Reconciled", kstatus.CurrentStatus},
		{ending{result: ctrl.Unchanged()}, "Ready=True Reconciled", kstatus.InProgressStatus},
		{ending{result: ctrl.Stalled("Lost", "no disk")}, "Ready=False Lost: no disk; Stalled=True Lost: no disk", kstatus.FailedStatus},
		{ending{result: ctrl.Unchanged()}, "Ready=False Lost: no disk; Stalled=True Lost: no disk", kstatus.InProgressStatus},
		{ending{ctrl.Stalled("Ignored", ""), failure}, "Ready=False Error: no disk", kstatus.InProgressStatus},
		{ending{ctrl.Unchanged(), ctrl.WithReason("Quota", failure)}, "Ready=False Quota: no disk", kstatus.InProgressStatus},
		{ending{err: ctrl.TerminalError(failure)}, "Ready=False TerminalError: no disk; Stalled=True TerminalError: no disk", kstatus.FailedStatus},
		{
			ending{err: ctrl.WithReason("Outer", ctrl.TerminalError(ctrl.WithReason("Inner", failure)))},
			"Ready=False Outer: no disk; Stalled=True Outer: no disk", kstatus.FailedStatus,
		},
		{ending{result: ctrl.Done().WithReason("Restored", "from a")}, "Ready=True Restored: from a", kstatus.CurrentStatus},
	}
	onBothPaths(t, func(e *env) {
		kind := e.strictKind(standardReason, "")
		create(e, kind, "a", `{}`)
		e.equal("the verdict on a new object", e.verdict(kind), kstatus.InProgressStatus)
		var endings []ending
		for _, step := range steps {
			endings = append(endings, step.ending)
		}
		p := e.process()
		controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{}),
			widgetSpec{Reconcile: bySize(endings...), Ready: "Ready", Stalled: true, Options: noRetry})
		p.start()
		for i, step := range steps {
			p.resize(kind, i)
			e.equal(fmt.Sprint("step ", i), []any{conditionsOf(get(e, kind, "a")), e.verdict(kind)}, []any{step.conditions, step.verdict})
		}
		e.equal("an event has the reason of an error", e.hasEvent("Quota"), true)
	})
}

func (e *env) hasEvent(reason string) bool {
	for _, event := range e.eventsThatSay("") {
		if event.Reason == reason && event.Type == "Warning" {
			return true
		}
	}
	return false
}

func TestG6UnchangedSavesTheRestOfTheStatus(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			if w.Spec.Size == 0 {
				return ctrl.Done(), nil
			}
			w.Status.Note = "paused"
			return ctrl.Unchanged(), nil
		}})
		p.start()
		want := get(e, widgets, "a").Status
		want.Note = "paused"
		p.resize(widgets, 1)
		p.resize(widgets, 2)
		e.equal("the status", get(e, widgets, "a").Status, want)
		e.equal("reconciles and status writes", []int{p.outcomes.len(), len(e.proxy.Requests(statusWrite))}, []int{3, 2})
	})
}

func TestG16UnchangedHidesNoRefusedStatus(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		e.denyIDs(metav1.StatusReasonInvalid)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			w.Status.ID = "x"
			return ctrl.Unchanged(), nil
		}})
		p.start()
		e.equal("the condition", e.condition("a", "Ready"), "False Error")
		e.equal("logged, and an event", e.logged("Reconcile failed", "no IDs") && e.hasEvent("Error"), true)
	})
}

func TestG16StalledIsReportedAndWaitsForAChange(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		create(e, widgets, "resynced", `{"spec":{"size":1}}`)
		var stalls, resyncs journal[bool]
		p := e.process()
		p.widgets(widgetSpec{
			Ready: "Ready", Stalled: true, Options: controller.Options{Resync: 50 * time.Millisecond},
			Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
				if w.Spec.Size > 0 {
					resyncs.add(true)
					return ctrl.Unchanged(), nil
				}
				stalls.add(true)
				return ctrl.Stalled("JobFailed", "out of space"), nil
			},
		})
		e.proxy.Inject(match{Verb: "patch", Resource: "widgets/status", Name: "a"}, fault{Status: http.StatusInternalServerError, Times: 1})
		p.launch(controller.RunOptions{})
		e.until("the condition is saved at last", func() bool { return e.condition("a", "Stalled") == "True JobFailed" })
		e.until("there is an event and a log line", func() bool {
			return e.hasEvent("JobFailed") && e.logged(`"error"=null`, "Reconcile stalled", "JobFailed", "out of space")
		})
		before := resyncs.len()
		e.until("resyncs have gone by", func() bool { return resyncs.len() > before+5 })
		e.equal("reconciles, of which one could not save", stalls.len(), 2)
		patch(e, widgets, "a", `{"metadata":{"annotations":{"retry":"1"}}}`)
		e.until("the change is reconciled", func() bool { return stalls.len() == 3 })
	})
}

func TestG5OnlyDoneReleasesAFinalizer(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Finalizer: finalizer, Options: noRetry, Finalize: bySize(
			ending{result: ctrl.Unchanged()},
			ending{result: ctrl.Stalled("InUse", "")},
			ending{result: ctrl.Waiting("Draining", "")},
			ending{result: ctrl.Done().WithReason("Removed", "")},
		)})
		p.start()
		remove(e, widgets, "a")
		for size, want := range []string{"True Reconciled", "False InUse", "False Draining"} {
			p.resize(widgets, size)
			e.equal("the condition of the object that is held", e.condition("a", "Ready"), want)
		}
		p.resize(widgets, 3)
		e.equal("it exists", exists(e, widgets, "a"), false)
	})
}

func TestTheConditionStalledIsTheUsersUnlessDeclared(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
			if w.Spec.Size == 0 {
				return ctrl.Result{}, ctrl.TerminalError(errors.New("bad"))
			}
			meta.SetStatusCondition(&w.Status.Conditions, metav1.Condition{Type: "Stalled", Status: "True", Reason: "Mine"})
			return ctrl.Done(), nil
		}})
		p.start()
		e.equal("after a terminal error", conditionsOf(get(e, widgets, "a")), "Ready=False TerminalError: bad")
		p.resize(widgets, 1)
		e.equal("after Done", conditionsOf(get(e, widgets, "a")), "Ready=True Reconciled; Stalled=True Mine")
	})
}

func TestG16NoReasonOrMessageLosesTheStatus(t *testing.T) {
	failure, long := errors.New("bad"), strings.Repeat("x", 40000)
	type step struct {
		ending
		want string
	}
	unlisted := []step{
		{ending{result: ctrl.Done().WithReason("Restored", "")}, "Ready=True Reconciled: Restored"},
		{ending{result: ctrl.Waiting("Copying", "1 of 2")}, "Ready=False Waiting: Copying: 1 of 2"},
		{ending{result: ctrl.Stalled("Lost", "bad")}, "Ready=False Stalled: Lost: bad; Stalled=True Stalled: Lost: bad"},
		{ending{err: ctrl.WithReason("Quota", failure)}, "Ready=False Error: Quota: bad"},
	}
	for name, c := range map[string]struct {
		reasonRules, conditionRules string
		steps                       []step
	}{
		"the standard schema": {reasonRules: standardReason, steps: []step{
			{ending{result: ctrl.Stalled("", "")}, "Ready=False Stalled; Stalled=True Stalled"},
			{ending{result: ctrl.Done().WithReason("all is well!", "\xff")}, "Ready=True AllIsWell: ?"},
			{ending{result: ctrl.Done().WithReason("日本", "")}, "Ready=True Reconciled"},
			{ending{err: ctrl.WithReason("404: not-found", failure)}, "Ready=False Error404NotFound: bad"},
			{ending{result: ctrl.Done().WithReason(long, long)}, "Ready=True " + long[:128] + ": " + long[:4093] + "..."},
		}},
		"an enum": {reasonRules: `enum: [Reconciled, Waiting, Stalled, Error]`, steps: unlisted},
		"a rule": {
			reasonRules:    `maxLength: 64`,
			conditionRules: `x-kubernetes-validations: [{rule: "self.reason in ['Reconciled', 'Waiting', 'Stalled', 'Error']"}],`,
			steps:          unlisted,
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				kind := e.strictKind(c.reasonRules, c.conditionRules)
				create(e, kind, "a", `{}`)
				p := e.process()
				controller.New(p.Group, "widget", cache.Whole(kind, cache.Options{}), widgetSpec{
					Ready: "Ready", Stalled: true, Options: noRetry,
					Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
						w.Status.ID = fmt.Sprint(w.Spec.Size)
						return c.steps[w.Spec.Size].result, c.steps[w.Spec.Size].err
					},
				})
				p.start()
				for i, step := range c.steps {
					p.resize(kind, i)
					w := get(e, kind, "a")
					e.equal("the ID and the conditions", []string{w.Status.ID, conditionsOf(w)}, []string{fmt.Sprint(i), step.want})
				}
				e.equal("dropped statuses", p.droppedStatuses(), 0)
			})
		})
	}
}
