package controller_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// noPermission is what RBAC answers.
var noPermission = fault{
	Status: http.StatusForbidden,
	Body: `{"apiVersion":"v1","kind":"Status","status":"Failure","code":403,"reason":"Forbidden",` +
		`"message":"User \"manager\" cannot patch resource \"widgets\""}`,
}

// denyIDs installs an admission policy that denies those writes of a Widget's status that have an ID.
func (e *env) denyIDs(reason metav1.StatusReason) {
	api, named := e.cluster.Client.AdmissionregistrationV1(), metav1.ObjectMeta{Name: e.ns}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: named}
	policy.Spec.MatchConstraints = &admissionv1.MatchResources{
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": e.ns}},
		ResourceRules: []admissionv1.NamedRuleWithOperations{{RuleWithOperations: admissionv1.RuleWithOperations{
			Operations: []admissionv1.OperationType{admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{testGroup}, APIVersions: []string{"*"}, Resources: []string{"widgets/status"}},
		}}},
	}
	policy.Spec.Validations = []admissionv1.Validation{{Expression: "!has(object.status.id)", Message: "no IDs", Reason: &reason}}
	e.must(second(api.ValidatingAdmissionPolicies().Create(e.Context(), policy, metav1.CreateOptions{})))
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named}
	binding.Spec.PolicyName = e.ns
	binding.Spec.ValidationActions = []admissionv1.ValidationAction{admissionv1.Deny}
	e.must(second(api.ValidatingAdmissionPolicyBindings().Create(e.Context(), binding, metav1.CreateOptions{})))

	e.until("the policy is in force", func() bool {
		body, dryRun := []byte(`{"status":{"id":"x"}}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
		return second(resourceOf(e, widgets).Patch(e.Context(), "a", types.MergePatchType, body, dryRun, "status")) != nil
	})
}

func (p *process) droppedStatuses() int {
	return len(slices.DeleteFunc(p.outcomes.all(), func(o controller.Outcome) bool { return !o.StatusDropped }))
}

func TestG16ARefusedStatusHoldsUpNothing(t *testing.T) {
	for name, c := range map[string]struct {
		note   string
		denial metav1.StatusReason
		says   string
	}{
		"too large":         {note: strings.Repeat("x", 1600<<10), says: "too large"},
		"denied":            {denial: metav1.StatusReasonForbidden, says: "no IDs"},
		"denied as invalid": {denial: metav1.StatusReasonInvalid, says: "no IDs"},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var made, finalized journal[string]
				var sizes journal[int32]
				p := e.process()
				p.widgets(widgetSpec{
					Ready: "Ready", Finalizer: finalizer, Options: noRetry,
					Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
						sizes.add(w.Spec.Size)
						if w.Spec.Size > 0 {
							w.Status.Note = c.note
						}
						return allocateID(&made)(ctx, w)
					},
					Finalize: func(_ context.Context, w *Widget) (ctrl.Result, error) {
						finalized.add(w.Status.ID)
						return ctrl.Done(), nil
					},
				})
				create(e, widgets, "a", `{}`)
				p.start()
				if c.denial != "" {
					e.denyIDs(c.denial)
				}

				for _, size := range []string{"1", "2"} {
					patch(e, widgets, "a", `{"spec":{"size":`+size+`}}`)
					p.settle()
					e.equal("the condition", e.condition("a", "Ready"), "False Error")
					e.equal("it gives the refusal", strings.Contains(get(e, widgets, "a").Status.Conditions[0].Message, c.says), true)
				}
				e.equal("the specs that were reconciled", slices.Compact(sizes.all()), []int32{0, 1, 2})

				before := p.droppedStatuses()
				remove(e, widgets, "a")
				p.settle()
				e.equal("it exists", exists(e, widgets, "a"), false)
				e.equal("created outside", made.len(), 1)
				e.equal("the ID that Finalize saw", finalized.all(), []string{"id-1"})
				e.equal("drops", p.droppedStatuses()-before, 1)
				e.equal("the drop is logged", e.logged("An unsaved status was dropped"), true)
			})
		})
	}
}

func TestG16AFixedSpecEndsAStatusThatIsTooLarge(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var made journal[string]
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			if w.Spec.Size == 1 {
				w.Status.Note = strings.Repeat("x", 2200<<10) // and nothing clears it
			}
			return allocateID(&made)(ctx, w)
		}})
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		p.start()
		e.equal("at first", e.condition("a", "Ready"), "False Error")

		patch(e, widgets, "a", `{"spec":{"size":2}}`)
		p.settle()
		e.equal("at last", e.condition("a", "Ready"), "True Reconciled")
		e.equal("the ID", get(e, widgets, "a").Status.ID, "id-1")
		e.equal("drops", p.droppedStatuses(), 1)
		e.equal("the drop is logged", e.logged("An unsaved status was dropped", "status.note"), true)
	})
}

func TestG6AStatusOutlastsAMissingPermission(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var made journal[string]
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Reconcile: allocateID(&made), Options: quickRetry})
		create(e, widgets, "a", `{}`)
		p.start()

		outage := e.proxy.Inject(match{Name: "a"}, noPermission)
		patch(e, widgets, "a", `{"spec":{"size":1}}`)
		e.until("it has failed often", func() bool { return p.outcomes.len() > 30 })
		outage.Remove()
		p.settle()
		e.equal("the ID", get(e, widgets, "a").Status.ID, "id-1")
		e.equal("the condition", e.condition("a", "Ready"), "True Reconciled")
		e.equal("drops", p.droppedStatuses(), 0)
	})
}

func TestG11ARefusedStatusGetsALastTry(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var made journal[string]
		p := e.process()
		p.widgets(widgetSpec{Status: true, Reconcile: allocateID(&made), Options: noRetry})
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		e.proxy.Inject(statusWrite, fault{Times: 1, Status: http.StatusForbidden})
		p.start().stop()
		e.equal("the ID", get(e, widgets, "a").Status.ID, "id-1")
	})
}

func TestG16DeletedSeesAnUnsavedStatus(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var made, deleted journal[string]
		p := e.process()
		p.widgets(widgetSpec{
			Status: true, Reconcile: allocateID(&made), Options: noRetry,
			Deleted: func(_ context.Context, w *Widget) error {
				deleted.add(w.Status.ID)
				return nil
			},
		})
		create(e, widgets, "a", `{"spec":{"size":1}}`)
		e.proxy.Inject(statusWrite, fault{Status: http.StatusForbidden})
		p.start()
		remove(e, widgets, "a")
		p.settle()
		e.equal("the ID that Deleted saw", deleted.all(), []string{"id-1"})
		e.equal("drops", p.droppedStatuses(), 1)
		e.equal("state left over", p.Leftovers(), 0)
	})
}

func TestG16TheRuntimesOwnFailuresShowInTheCondition(t *testing.T) {
	withNote := statusWrite
	withNote.Func = func(r faultRequest) bool { return strings.Contains(string(r.Body), `"note"`) }
	for name, c := range map[string]struct {
		requests match
		answer   int
	}{
		"the finalizer is denied":  {match{Verb: "patch", Resource: "widgets"}, http.StatusForbidden},
		"the status keeps failing": {withNote, http.StatusInternalServerError},
		"the status conflicts":     {withNote, http.StatusConflict},
	} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				p := e.process()
				p.widgets(widgetSpec{Ready: "Ready", Reconcile: writeNote, Finalizer: finalizer, Finalize: done[*Widget]})
				refusal := e.proxy.Inject(c.requests, fault{Status: c.answer})
				create(e, widgets, "a", `{"spec":{"size":1}}`)
				p.launch(controller.RunOptions{})
				e.until("the condition says so", func() bool { return e.condition("a", "Ready") == "False Error" })
				refusal.Remove()
				e.until("it is ready", func() bool { return e.condition("a", "Ready") == "True Reconciled" })
			})
		})
	}
}

func TestG16ALastingConflictIsAFailure(t *testing.T) {
	onBothPaths(t, func(e *env) {
		stale := create(e, configMaps, "contested", `{"data":{"k":"theirs"}}`)
		patch(e, configMaps, "contested", `{"data":{"more":"theirs"}}`)
		p := e.process()
		p.widgets(widgetSpec{Ready: "Ready", Reconcile: func(ctx context.Context, w *Widget) (_ ctrl.Result, err error) {
			switch w.Spec.Size {
			case 1:
				_, err = resourceOf(e, configMaps).Update(ctx, stale, metav1.UpdateOptions{})
			case 2:
				body := []byte(`{"apiVersion":"v1","kind":"ConfigMap","data":{"k":"ours"}}`)
				_, err = resourceOf(e, configMaps).Patch(ctx, "contested", types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "ours"})
			}
			return ctrl.Done(), errors.Join(err)
		}})
		create(e, widgets, "a", `{}`)
		p.start()

		for _, step := range []struct {
			size, says string
			quiet      int
		}{{"1", "has been modified", 4}, {"2", "Apply failed with 1 conflict", 0}} {
			before := p.outcomes.len()
			patch(e, widgets, "a", `{"spec":{"size":`+step.size+`}}`)
			e.until("it has failed", func() bool { return p.outcomes.len() > before+step.quiet })
			for i, outcome := range p.outcomes.all()[before:] {
				e.equal("it counts as a lost race", outcome.Conflict, i < step.quiet)
			}
			e.equal("the condition", e.condition("a", "Ready"), "False Error")
			e.equal("it is logged", e.logged("Reconcile failed", step.says), true)
			e.until("there is an event", func() bool { return len(e.eventsThatSay(step.says)) > 0 })

			patch(e, widgets, "a", `{"spec":{"size":0}}`)
			e.until("it is ready", func() bool { return e.condition("a", "Ready") == "True Reconciled" })
			p.settle()
		}
	})
}

func TestG6ReconcileNeverActsOnAnIntentThatFailedToBeSaved(t *testing.T) {
	for name, failure := range map[string]fault{"an outage": {Status: http.StatusInternalServerError}, "no permission": noPermission} {
		t.Run(name, func(t *testing.T) {
			onBothPaths(t, func(e *env) {
				var intents, storedWhenActing journal[string]
				p := e.process()
				var c *controller.Controller[*Widget, *Widget]
				c = p.widgets(widgetSpec{Status: true, Options: quickRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
					if w.Status.ID == "" {
						w.Status.ID = fmt.Sprint("id-", intents.add(w.Name))
						if err := c.SaveStatus(ctx, w); err != nil {
							return ctrl.Result{}, err
						}
					}
					storedWhenActing.add(get(e, widgets, "a").Status.ID)
					return ctrl.Done(), nil
				}})
				p.start()
				outage := e.proxy.Inject(statusWrite, failure)
				create(e, widgets, "a", `{}`)
				e.until("it has failed often", func() bool { return p.outcomes.len() > 5 })
				outage.Remove()
				p.settle()
				e.equal("what was stored when it acted", storedWhenActing.all(), []string{"id-1"})
			})
		})
	}
}

func TestG8DeletedSeesAStatusWhoseObjectWentBeforeItsSave(t *testing.T) {
	onBothPaths(t, func(e *env) {
		var deleted journal[string]
		p := e.process()
		p.widgets(widgetSpec{
			Status: true,
			Reconcile: func(_ context.Context, w *Widget) (ctrl.Result, error) {
				w.Status.ID = "id-1"
				remove(e, widgets, "a")
				return ctrl.Done(), nil
			},
			Deleted: func(_ context.Context, w *Widget) error {
				deleted.add(w.Status.ID)
				return nil
			},
		})
		create(e, widgets, "a", `{}`)
		p.start()
		e.equal("the ID that Deleted saw", deleted.all(), []string{"id-1"})
	})
}
