package controller_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func explains(o *controller.GroupOptions) { o.Explain = true }

func explainEnv(t *testing.T) *env {
	t.Parallel()
	return newEnv(t, testcluster.Shared(t, testcluster.List))
}

func (p *process) ask(query string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	p.ExplainHandler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/?"+query, nil))
	return reply
}

func (p *process) explain(name string) explanation.View {
	p.env.Helper()
	var report explanation.Report
	p.env.must(json.Unmarshal(p.ask("kind=Widget&name="+name).Body.Bytes(), &report))
	return report.Views[0]
}

func (p *process) awaitState(name string, state explanation.State) (view explanation.View) {
	p.env.Helper()
	testcluster.Eventually(p.env, func() error {
		if view = p.explain(name); view.State != state {
			return fmt.Errorf("%s is not %s: %+v", name, state, view)
		}
		return nil
	})
	return view
}

// lastEntry has a line for each part of an object's last entry, once the group is idle.
func (p *process) lastEntry(name string) (lines []string) {
	p.env.Helper()
	p.settle()
	entries := p.explain(name).History
	entry := entries[len(entries)-1]
	add := func(fields explanation.Fields, words ...string) {
		for _, field := range fields.List {
			words = append(words, field.Path, field.Writer)
		}
		lines = append(lines, strings.ReplaceAll(strings.Join(strings.Fields(strings.Join(words, " ")), " "), p.env.ns+"/", ""))
	}
	for _, c := range entry.Causes {
		add(c.Fields, string(entry.Skipped), c.Kind, c.Name, c.Type)
	}
	for _, w := range entry.Writes {
		add(w.Fields, map[bool]string{true: "skipped"}[w.Skipped], w.Verb, w.Kind, w.Name, w.Subresource, w.Failure)
	}
	if entry.Outcome != nil {
		add(explanation.Fields{}, entry.Outcome.Result, entry.Outcome.Reason)
	}
	return lines
}

func patchAs[K cache.Object](e *env, manager string, kind cache.Kind[K], name, content string) {
	e.Helper()
	_, err := resourceOf(e, kind).Patch(e.Context(), name, types.MergePatchType, []byte(content), metav1.PatchOptions{FieldManager: manager})
	e.must(err)
}

func TestExplainShowsCausesFieldsWritesAndOutcomes(t *testing.T) {
	onBothPaths(t, func(e *env) {
		p := e.process(explains)
		p.withMap(widgetSpec{Ready: "Ready", Finalizer: finalizer, Finalize: done[*Widget]})
		p.start()
		create(e, widgets, "a", `{"spec":{"data":{"colour":"red"}}}`)
		e.equal("a creation", p.lastEntry("a"), []string{
			"created", "patch Widget a .metadata.finalizers", "create ConfigMap a",
			"patch Widget a status .status.observedGeneration .status.conditions", "done Reconciled",
		})
		patchAs(e, "helm", widgets, "a", `{"spec":{"data":{"colour":"blue"}}}`)
		e.equal("a change of the spec", p.lastEntry("a"), []string{
			"updated .spec.data.colour helm", "apply ConfigMap a .data.colour",
			"patch Widget a status .status.observedGeneration .status.conditions[0].observedGeneration", "done Reconciled",
		})
		patchAs(e, "labeller", configMaps, "a", `{"metadata":{"labels":{"example.com/team":"x"}}}`)
		e.equal("a change that needs no write", p.lastEntry("a"), []string{
			"ConfigMap a updated .metadata.labels['example.com/team'] labeller",
			"skipped apply ConfigMap a", "skipped patch Widget a status", "done Reconciled",
		})

		view := p.explain("a")
		e.equal("state, next cause and entries", []any{view.State, view.NextCause, len(view.History)}, []any{explanation.Idle, "resync", 3})
		e.equal("the resync is within its period", time.Until(view.Next) > 0 && time.Until(view.Next) <= 10*time.Minute, true)
		for i, pass := range p.reconciles.all() {
			e.equal("the ID, and whether it is logged", []any{view.History[i].ID, e.logged(`"reconcileID"="` + pass.ID)}, []any{pass.ID, true})
		}
		e.equal("two reconciles share an ID", view.History[0].ID == view.History[1].ID, false)

		remove(e, widgets, "a")
		p.settle()
		e.equal("after the deletion", p.explain("a").State, explanation.NotFound)
	})
}

func TestExplainShowsEveryCauseOfOneReconcileAndOneThatRuns(t *testing.T) {
	e := explainEnv(t)
	p, g := e.process(explains), e.gate()
	c := p.widgets(widgetSpec{Options: controller.Options{Workers: 1}, Reconcile: func(context.Context, *Widget) (ctrl.Result, error) {
		g.hold()
		return ctrl.Done().After(time.Minute), nil
	}})
	p.start()
	create(e, widgets, "a", `{"spec":{"size":5}}`) // the server tracks no writer of an object that began with no field
	g.await(e)
	view := p.explain("a")
	e.equal("while it runs", []any{view.State, view.History[0].Outcome == nil}, []any{explanation.Running, true})
	c.Enqueue(e.key("a"))
	patchAs(e, "one", widgets, "a", `{"spec":{"size":1}}`)
	patchAs(e, "two", widgets, "a", `{"spec":{"data":{"k":"v"}}}`)
	create(e, widgets, "b", `{}`)
	p.awaitState("b", explanation.Queued)
	g.open()
	e.equal("the second", p.lastEntry("a"), []string{"enqueued", "updated .spec.size one .spec.data.k two", "done Reconciled"})
	view = p.explain("a")
	e.equal("what is next", []any{view.NextCause, view.Next.Sub(view.History[1].Time) >= time.Minute}, []any{"requeue", true})
}

func TestExplainSaysWhyThereWasNoReconcile(t *testing.T) {
	e := explainEnv(t)
	p := e.process(explains, func(o *controller.GroupOptions) { o.Selector = "shard!=b" })
	var children *maps
	c := p.widgets(widgetSpec{
		Ready:   "Ready",
		Trigger: controller.Trigger[*Widget]{Generation: true},
		Options: controller.Options{Backoff: ctrl.Backoff{Base: time.Hour, Max: time.Hour}},
		Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			switch w.Name {
			case "failing":
				return ctrl.Done(), errors.New("out of paint")
			case "stalled":
				return ctrl.Stalled("NoPaint", "none is made"), nil
			}
			_, err := children.Apply(ctx, w, corev1ac.ConfigMap(w.Name, w.Namespace))
			return ctrl.Done(), err
		},
	})
	children = controller.Owns[*corev1ac.ConfigMapApplyConfiguration](c.Handle, cache.Whole(configMaps, cache.Options{}),
		controller.OwnsOptions[*corev1.ConfigMap]{Trigger: controller.Trigger[*corev1.ConfigMap]{Labels: true}})
	controller.Watches(c.Handle, cache.Whole(secrets, cache.Options{}), controller.WatchOptions[*corev1.Secret]{
		Refs: []controller.Ref{{Name: ".spec.refs[].name"}}, Trigger: controller.Trigger[*corev1.Secret]{Labels: true},
	})
	create(e, secrets, "s", `{"type":"Opaque"}`)
	for name, content := range map[string]string{
		"a": `{"spec":{"refs":[{"name":"s"}]}}`, "failing": `{}`, "stalled": `{}`, "bad": `{"spec":{"size":"large"}}`,
		"other": `{"metadata":{"labels":{"shard":"b"}}}`, "held": `{"metadata":{"finalizers":["example.com/theirs"]}}`,
	} {
		create(e, widgets, name, content)
	}
	remove(e, widgets, "held")

	e.equal("before the start", p.explain("a").Detail, "widgets.test.example.com, configmaps, secrets")
	elected := make(chan struct{})
	p.launch(controller.RunOptions{Elected: elected})
	p.awaitState("a", explanation.NotLeader)
	close(elected)
	p.settle()
	for name, want := range map[string]string{
		"a": "Idle", "failing": "Backoff", "stalled": "Parked", "bad": "Undecodable", "held": "Terminating",
		"other": "OutsideSelector shard!=b", "absent": "NotFound", "a&namespace=elsewhere": "OutsideNamespace " + e.ns,
	} {
		view := p.explain(name)
		e.equal(name, strings.TrimSpace(string(view.State)+" "+view.Detail), want)
	}
	e.equal("the turn of the undecodable one", p.lastEntry("bad"), []string{"Undecodable start"})
	failing := p.explain("failing")
	e.equal("a backoff", []any{failing.Errors, failing.NextCause, time.Until(failing.Next).Round(time.Hour)}, []any{1, "retry", time.Hour})
	e.equal("entries, with its own status write filtered", len(p.explain("a").History), 1)

	patchAs(e, "them", widgets, "a", `{"metadata":{"annotations":{"note":"x"}}}`)
	e.equal("its own trigger", p.lastEntry("a"), []string{"Filtered updated .metadata.annotations.note them"})
	patchAs(e, "them", configMaps, "a", `{"data":{"k":"v"}}`)
	e.equal("that of a child", p.lastEntry("a"), []string{"Filtered ConfigMap a updated .data.k them"})
	patchAs(e, "them", secrets, "s", `{"stringData":{"k":"v"}}`)
	e.equal("that of a watch", p.lastEntry("a"), []string{"Filtered Secret s updated .data them"})

	e.proxy.Inject(match{Verb: "list"}, fault{Status: http.StatusForbidden, Times: 1})
	e.equal("if the server does not tell", p.explain("other").State, explanation.NotCached)
	p.stop()
	e.equal("after the end", p.explain("a").State, explanation.ShuttingDown)
}

func TestExplainHoldsNoValueNoErrorTextAndNoKeyOfASecret(t *testing.T) {
	e := explainEnv(t)
	p := e.process(explains)
	clientset, err := corev1client.NewForConfigAndClient(p.Config(), p.HTTPClient())
	e.must(err)
	var children *controller.Children[*corev1.Secret, *corev1.Secret, *corev1ac.SecretApplyConfiguration]
	c := p.widgets(widgetSpec{
		Ready: "Ready", Options: controller.Options{Backoff: ctrl.Backoff{Base: time.Hour, Max: time.Hour}},
		Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
			value := w.Spec.Data["value"]
			w.Status.Note = value
			_, err := children.Apply(ctx, w, corev1ac.Secret("a", w.Namespace).WithData(map[string][]byte{value: []byte(value)}))
			switch w.Spec.Size {
			case 1:
				return ctrl.Waiting("Drying", value), nil
			case 2:
				panic(value)
			case 3:
				invalid := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "b"}, Data: map[string][]byte{value + " !": nil}}
				_, err = clientset.Secrets(w.Namespace).Create(ctx, invalid, metav1.CreateOptions{})
			}
			return ctrl.Done(), err
		},
	})
	children = controller.Owns[*corev1ac.SecretApplyConfiguration](c.Handle, cache.Whole(secrets, cache.Options{}), controller.OwnsOptions[*corev1.Secret]{})
	p.start()
	create(e, widgets, "a", `{"spec":{"data":{"value":"hunter0"}}}`)
	p.settle()
	patchAs(e, "them", secrets, "a", `{"data":{"hunter-key":"aHVudGVy"},"metadata":{"annotations":{"hunter-key":"hunter"}}}`)
	// Both own a part of .data, and may have written in the same second.
	e.equal("a Secret's change", strings.Replace(p.lastEntry("a")[0], "ctrlgen-widget or ", "", 1), "Secret a updated .metadata.annotations them .data them")
	for i, want := range [][]string{
		{"apply Secret a .data", "waiting Drying"},
		{"apply Secret a .data", "failed Panic"},
		{"create Secret UnprocessableEntity", "failed Error"},
	} {
		patchAs(e, "them", widgets, "a", fmt.Sprintf(`{"spec":{"size":%d,"data":{"value":"hunter%[1]d"}}}`, i+1))
		got := p.lastEntry("a")
		if !slices.Contains(got, want[0]) || !slices.Contains(got, want[1]) {
			e.Errorf("%q lacks some of %q", got, want)
		}
	}
	e.equal("the log has the error's text", e.logged("Reconcile failed", "hunter3"), true)
	patchAs(e, "them", widgets, "a", `{"spec":{"size":"hunter4"}}`)
	p.settle()
	if answer := p.ask("kind=Widget&name=a").Body.String(); strings.Contains(answer, "hunter") || strings.Contains(answer, "aHVudGVy") {
		e.Errorf("the answer gives something away: %s", answer)
	}
}

func TestALoopGetsOneWarningThatNamesTheFieldAndItsWriter(t *testing.T) {
	e := explainEnv(t)
	p := e.process(explains)
	p.withMap(widgetSpec{})
	create(e, widgets, "a", `{"spec":{"data":{"colour":"red"}}}`)
	p.start()
	for i := range 45 {
		patchAs(e, "painter", configMaps, "a", `{"data":{"colour":"blue"}}`)
		e.until("the child is repaired", func() bool { return p.outcomes.len() == i+2 })
	}
	p.settle()
	warnings := slices.DeleteFunc(e.logs.all(), func(line string) bool { return !strings.Contains(line, "in a loop") })
	e.equal("warnings", len(warnings), 1)
	e.equal("it names them", e.logged("in a loop", `"field"=".data.colour"`, `"writer"="painter"`, `"reconcileWrites"=".data.colour"`), true)
	e.equal("events", len(e.eventsThatSay("painter keeps changing .data.colour of ConfigMap "+e.ns+"/a")), 1)
	e.equal("the explanation", p.explain("a").Loop.Field, explanation.Field{Path: ".data.colour", Writer: "painter"})
}

func TestAFailureSaysWhenItsRetryIs(t *testing.T) {
	e := explainEnv(t)
	p := e.process()
	var calls atomic.Int32
	p.widgets(widgetSpec{Reconcile: func(context.Context, *Widget) (ctrl.Result, error) {
		err := fmt.Errorf("failure %d", calls.Add(1))
		if calls.Load() == 3 {
			err = ctrl.TerminalError(err)
		}
		return ctrl.Done(), err
	}})
	create(e, widgets, "a", `{}`)
	p.start()
	e.equal("10ms, 20ms, and a terminal error with and without a time",
		[]bool{e.logged("failure 1", `"retryIn"="10ms"`), e.logged("failure 2", `"retryIn"="20ms"`), e.logged("failure 3", "retryIn"), e.logged("failure 3")},
		[]bool{true, true, false, true})
	e.equal("a group that does not explain", p.ask("kind=Widget&name=a").Code, http.StatusNotImplemented)
}

func TestExplainTakesAKindAsKubectlDoes(t *testing.T) {
	e := explainEnv(t)
	p := e.process(explains)
	p.widgets(widgetSpec{})
	controller.New(p.Group, "second", cache.Whole(widgets, cache.Options{}), widgetSpec{Reconcile: done[*Widget]})
	controller.New(p.Group, "gadget", cache.Whole(gadgets, cache.Options{}), controller.Spec[*Gadget]{Reconcile: done[*Gadget]})
	for query, want := range map[string]string{
		"kind=widgets.test.example.com&name=a": `"controller":"second"`,
		"kind=WIDGET&name=a":                   `"controller":"widget","kind":"Widget","name":"` + e.ns + `/a"`,
		"kind=gadget&namespace=x&name=a":       `"name":"a"`,
		"kind=widgets.example.org&name=a":      "this manager reconciles Gadget, Widget\n",
		"kind=Widget":                          "neither NAME nor",
		"kind=Widget&namespace=..&name=a":      "neither NAME nor",
	} {
		if got := p.ask(query).Body.String(); !strings.Contains(got, want) {
			e.Errorf("%s: %s lacks %s", query, got, want)
		}
	}
}
