package ctrltest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
)

// reportOf returns that of the plant's plan, which must exist.
func (p *plant) reportOf(t *testing.T, options ...ctrltest.Option) string {
	t.Helper()
	reports, err := p.findings(t, "^"+regexp.QuoteMeta(p.plan)+"$", false, options...)
	report, ran := reports[p.plan]
	if !ran || err != nil {
		t.Fatalf("the plan %s has not run: %v", p.plan, err)
	}
	return report
}

func applyNote(p *process) error { return p.apply("a", p.w.Spec.Note) }

var configuring = ctrltest.Step{Name: "configure", Do: func(env *ctrltest.Env) { env.Create(configMap("settings")) }}

func markSettings(p *process) error {
	desired := corev1ac.ConfigMap("settings", p.w.Namespace).WithData(map[string]string{"note": p.w.Spec.Note})
	_, err := p.plain.ConfigMaps(p.w.Namespace).Apply(p.ctx, desired, metav1.ApplyOptions{FieldManager: "plain"})
	return err
}

// touching is a step that changes a Widget of another namespace.
func touching(namespace, name string) ctrltest.Step {
	return ctrltest.Step{Name: "touch", Do: func(env *ctrltest.Env) {
		w := &widget{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		env.Update(w, func() { w.Spec.Note = "touched" })
	}}
}

func TestExplorePassesWhatIsRight(t *testing.T) {
	t.Parallel()
	var clock atomic.Int64
	clock.Store(time.Now().Unix())
	elsewhere := ctrltest.StartServer(t, project)
	elsewhere.Create(configMap("registry"))
	elsewhere.Create(sample.NewWidget("old", ""))
	for _, p := range []*plant{
		{
			name:      "a reconciled object that was there before, and is not the test's to delete",
			reconcile: applyNote,
			steps:     []ctrltest.Step{creating("one"), touching(elsewhere.Namespace, "old")},
			plan:      "delete-all/while-down",
		},
		{
			name:      "an error at the last poll",
			reconcile: func(p *process) error { return p.cloud.Read("ping", func(map[string]string) error { return nil }) },
			polls:     true,
			steps:     []ctrltest.Step{creating("one")},
			plan:      "create/error-at-cloud-ping-6",
		},
		{
			name: "an apply to an object that was there before",
			reconcile: func(p *process) error {
				desired := corev1ac.ConfigMap("registry", elsewhere.Namespace).WithData(map[string]string{"used": "yes"})
				_, err := p.plain.ConfigMaps(elsewhere.Namespace).Apply(p.ctx, desired, metav1.ApplyOptions{FieldManager: "plain"})
				return err
			},
			steps: []ctrltest.Step{creating("one")},
			plan:  "delete-all/together-with-create",
		},
		{
			name:      "a mark on another's object, which a quick deletion forestalls",
			reconcile: markSettings,
			steps:     []ctrltest.Step{configuring, creating("one"), noting("two")},
			plan:      "delete-all/together-with-note-two",
		},
		{
			name: "two times that agree in a clean run",
			reconcile: func(p *process) error {
				now := strconv.FormatInt(clock.Add(1), 10)
				if _, err := p.ensure("first", now); err != nil {
					return err
				}
				_, err := p.ensure("second", now)
				return err
			},
			steps: []ctrltest.Step{creating("one")},
			plan:  "create/error-at-patch-configmaps-second",
		},
		{
			name:      "a step that restarts the controller",
			reconcile: applyNote,
			steps: []ctrltest.Step{creating("one"), {Name: "offline", Do: func(env *ctrltest.Env) {
				env.Stop()
				noting("two").Do(env)
				env.Restart()
			}}},
			plan: "offline/stale-widgets",
		},
		{
			name:      "a step that fails a request",
			reconcile: applyNote,
			steps: []ctrltest.Step{creating("one"), {Name: "busy", Do: func(env *ctrltest.Env) {
				env.FailNextRequest("patch configmaps", apierrors.NewServiceUnavailable("busy"))
				noting("two").Do(env)
			}}},
			plan: "delete-all/together-with-busy",
		},
		{
			name: "a new object gets a new key",
			reconcile: func(p *process) error {
				if p.w.Status.Token == "" {
					p.w.Status.Token = rand.Text()
				}
				return p.put(p.w.Name, p.w.Status.Token)
			},
			finalize: (*process).release,
			steps: []ctrltest.Step{creating("one"), {Name: "replace", Do: func(env *ctrltest.Env) {
				env.Delete(sample.NewWidget("a", ""))
				creating("two").Do(env)
			}}},
			plan: "replace/while-down",
		},
	} {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			if report := p.reportOf(t); report != "" {
				t.Error(report)
			}
		})
	}
}

// putOutside is a step's write to an outside system.
func putOutside(env *ctrltest.Env, system, value string) {
	err := env.Outside(system).Write("put", func(resources map[string]string) error {
		resources["a"] = value
		return nil
	})
	if err != nil {
		env.Fatalf("writing to %s: %v", system, err)
	}
}

func TestAStepThatNeedsWhatItHasMissedVoidsItsPlan(t *testing.T) {
	t.Parallel()
	for _, p := range []*plant{
		{
			name:      "a step that hands a status to an outside system",
			reconcile: func(p *process) error { p.w.Status.Token = "bill"; return nil },
			steps: []ctrltest.Step{creating("one"), {Name: "pay", Do: func(env *ctrltest.Env) {
				w := sample.NewWidget("a", "")
				env.Get(w)
				putOutside(env, "bank", w.Status.Token)
			}}},
			plan: "pay/together-with-create",
		},
		{
			name:      "a step that copies a status into the spec",
			reconcile: func(p *process) error { p.w.Status.Token = "token"; return nil },
			steps: []ctrltest.Step{creating("one"), {Name: "copy", Do: func(env *ctrltest.Env) {
				w := sample.NewWidget("a", "")
				env.Get(w)
				noting("with " + w.Status.Token).Do(env)
			}}},
			plan: "copy/together-with-create",
		},
		{
			name:      "a step that cannot do without a status",
			reconcile: applyNote,
			steps: []ctrltest.Step{creating("one"), {Name: "copy", Do: func(env *ctrltest.Env) {
				w := sample.NewWidget("a", "")
				env.Get(w)
				noting(w.Status.Conditions[0].Type).Do(env)
			}}},
			plan: "copy/together-with-create",
		},
	} {
		if report := p.reportOf(t); report != ctrltest.Undisturbed {
			t.Errorf("%s: %q", p.name, report)
		}
	}
}

func TestAStepThatOnlyReadsWaitsForTheOneBefore(t *testing.T) {
	t.Parallel()
	p := &plant{reconcile: applyNote, steps: []ctrltest.Step{creating("one"), {Name: "look", Do: func(env *ctrltest.Env) {
		env.Get(sample.NewWidget("a", ""))
	}}}}
	reports, err := p.findings(t, "^look/(together|while)", false)
	mustPass(t, reports, err)
	if _, ran := reports["look/while-down"]; !ran || len(reports) != 1 {
		t.Errorf("want only the plan while-down, got %q", reports)
	}
}

func TestAStepThatMayFailExcusesOnlyWhatFailsInACleanRun(t *testing.T) {
	t.Parallel()
	p := &plant{
		reconcile: func(p *process) error {
			if p.w.Name == "a" {
				return errors.New("it is meant to")
			}
			if err := p.apply("b", ""); err != nil {
				p.memory["broken"] = "for good"
			}
			if p.memory["broken"] != "" {
				return errors.New("it is broken")
			}
			return nil
		},
		steps: []ctrltest.Step{{Name: "create", MayFail: true, Do: func(env *ctrltest.Env) {
			env.Create(sample.NewWidget("a", ""))
			env.Create(sample.NewWidget("b", ""))
		}}},
		plan: "create/error-at-patch-configmaps-b",
	}
	report := p.reportOf(t)
	if !strings.Contains(report, "widget b keeps failing") || strings.Contains(report, "widget a keeps failing") {
		t.Errorf("want only the failure of b:\n%s", report)
	}
}

func TestExploreLogsWhatItCannotCheck(t *testing.T) {
	t.Parallel()
	steps := []ctrltest.Step{creating("one"), {Name: "look", Do: func(env *ctrltest.Env) { env.Get(configMap("password")) }}}
	notes, _, err := ctrltest.Overview(t, setUpPlant, plantNamed("a password is made anew").newProcess(false), steps, project)
	for _, want := range []string{`the step "look" begins by waiting`, "configmaps password: .data.value differs between clean runs"} {
		if !strings.Contains(notes, want) {
			t.Errorf("%q lacks %q; the error is %v", notes, want, err)
		}
	}
}

func TestWithIgnoredMustMatchInSomeRun(t *testing.T) {
	t.Parallel()
	p := &plant{
		reconcile: func(p *process) error {
			err := p.cloud.Read("ping", func(map[string]string) error { return nil })
			if err != nil {
				p.w.Status.Token = "there was an error"
			}
			return err
		},
		steps: []ctrltest.Step{creating("one")},
	}
	_, err := p.findings(t, "", false, ctrltest.WithIgnored("widgets .status.token", "Widget", "widgets a .status.tokn"),
		ctrltest.WithoutPlans("^delete-all/|patch|extra|restart|stale|recreate"))
	if err == nil || !strings.Contains(err.Error(), `no run has had ["Widget" "widgets a .status.tokn"]`) {
		t.Errorf("got %v", err)
	}
}

// richerProject is the sample with a webhook, and the right to write Secrets and Services.
func richerProject(t *testing.T) ctrltest.Option {
	dir := t.TempDir()
	write := func(name, content string) error {
		path := filepath.Join(dir, "config", name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte("---\n"+content), 0o666))
	}
	err := errors.Join(os.CopyFS(dir, os.DirFS(sample.Dir())),
		write("rbac/secrets.yaml", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: manager},
  rules: [{apiGroups: [""], resources: [secrets, services], verbs: [create, patch]}]}`),
		write("admission/configurations.yaml", `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration,
  metadata: {name: sample}, webhooks: [{name: widget.sample.example.com, admissionReviewVersions: [v1], sideEffects: None,
    clientConfig: {service: {name: sample, namespace: system, path: /default/widget}},
    rules: [{apiGroups: [sample.example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	return ctrltest.WithProject(dir)
}

func setUpWithWebhook(g *controller.Group, r *sample.Reconciler) error {
	server, err := webhook.New(g, "sample")
	if err != nil {
		return err
	}
	spec := webhook.Spec[*widget]{Default: func(_ context.Context, w *widget) error {
		w.Spec.Note = "defaulted"
		return nil
	}}
	return errors.Join(sample.Setup(g, r), webhook.Admit(server, "widget", sample.WidgetKind(sample.Group), spec))
}

func referenceTo(w *widget) *metav1ac.OwnerReferenceApplyConfiguration {
	return metav1ac.OwnerReference().WithAPIVersion(sample.Group + "/v1").WithKind("Widget").WithName(w.Name).WithUID(w.UID)
}

// Its parts share a server.
func TestExploreInARicherProject(t *testing.T) {
	t.Parallel()
	richer := richerProject(t)
	t.Run("a webhook", func(t *testing.T) {
		steps := []ctrltest.Step{{Name: "create", Do: func(env *ctrltest.Env) {
			env.Create(sample.NewWidget("a", ""))
			child := configMap("a")
			env.WaitFor(child, func() bool { return child.Data["note"] == "defaulted" })
		}}}
		reports, err := ctrltest.Findings(t, "^delete-all/while-down$", setUpWithWebhook, newSample, steps, richer)
		mustPass(t, reports, err)
		_, parallel, err := ctrltest.Overview(t, setUpWithWebhook, newSample, steps, richer)
		if len(reports) != 1 || !parallel {
			t.Errorf("the plans are %q, parallel is %v, and the error: %v", reports, parallel, err)
		}
	})
	t.Run("a child's status that names the namespace, in a step that also writes outside", func(t *testing.T) {
		copyStatus := func(p *process) error {
			desired := corev1ac.Service("a", p.w.Namespace).WithOwnerReferences(referenceTo(p.w)).
				WithSpec(corev1ac.ServiceSpec().WithClusterIP(corev1.ClusterIPNone))
			service, err := p.plain.Services(p.w.Namespace).Apply(p.ctx, desired, metav1.ApplyOptions{FieldManager: "plain"})
			if err != nil || len(service.Status.Conditions) == 0 {
				return err
			}
			return p.apply("address", service.Status.Conditions[0].Message)
		}
		report := ctrltest.Step{Name: "report", Do: func(env *ctrltest.Env) {
			service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "a"}}
			up := metav1.Condition{Type: "Up", Status: metav1.ConditionTrue, Reason: "Up", Message: "a." + env.Namespace + ".svc"}
			env.UpdateStatus(service, func() { meta.SetStatusCondition(&service.Status.Conditions, up) })
			putOutside(env, "dns", "registered")
		}}
		p := &plant{reconcile: copyStatus, polls: true, steps: []ctrltest.Step{creating("one"), report, noting("two")}}
		const plans = "^note-two/(delete-services-a|together-with-report)$"
		reports, err := ctrltest.Findings(t, plans, setUpPlant, p.newProcess(false), p.steps, richer)
		mustPass(t, reports, err)
		if len(reports) != 2 {
			t.Errorf("the plans are %q", reports)
		}
	})
	t.Run("a Secret that is drawn anew at each change", func(t *testing.T) {
		p := &plant{reconcile: func(p *process) error {
			if p.w.Status.Token == p.w.Spec.Note {
				return nil
			}
			p.w.Status.Token = p.w.Spec.Note
			desired := corev1ac.Secret("a", p.w.Namespace).WithOwnerReferences(referenceTo(p.w)).
				WithData(map[string][]byte{"key": []byte(rand.Text())})
			_, err := p.plain.Secrets(p.w.Namespace).Apply(p.ctx, desired, metav1.ApplyOptions{FieldManager: "plain"})
			return err
		}}
		_, err := ctrltest.Findings(t, "^$", setUpPlant, p.newProcess(true), p.allSteps(), richer)
		if err == nil || !strings.Contains(err.Error(), "secrets a: .data.key has changed from") {
			t.Errorf("got %v", err)
		}
	})
}
