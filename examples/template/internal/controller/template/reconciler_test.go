package template

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	templatesv1alpha1 "github.com/ctrlgen/ctrlgen/examples/template/api/templates/v1alpha1"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func newPair() (*templatesv1alpha1.Template, *corev1.ConfigMap) {
	meta := metav1.ObjectMeta{Name: "greeting"}
	spec := templatesv1alpha1.TemplateSpec{Data: map[string]string{"en": "hello", "fr": "bonjour"}}
	return &templatesv1alpha1.Template{ObjectMeta: meta, Spec: spec}, &corev1.ConfigMap{ObjectMeta: meta}
}

func TestOneReconcile(t *testing.T) {
	env := ctrltest.Offline(t, Setup, &Reconciler{})
	template, configMap := newPair()
	env.Create(template)

	if result, err := env.Reconcile(template); err != nil || !result.IsDone() {
		t.Fatalf("Reconcile returned %v, %v; want it done", result, err)
	}
	if env.Get(configMap); !maps.Equal(configMap.Data, template.Spec.Data) {
		t.Errorf("the ConfigMap holds %v", configMap.Data)
	}
	if want := []string{"patch configmaps greeting", "patch templates/status greeting"}; !slices.Equal(env.Writes(), want) {
		t.Errorf("the writes are %q, want %q", env.Writes(), want)
	}
}

func TestConfigMapFollowsTheSpec(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, Setup, &Reconciler{})
	template, configMap := newPair()
	env.Create(template)
	env.WaitForEvent(template, "Synced")

	for _, data := range []map[string]string{{"en": "hi", "fr": "salut"}, {"en": "hi"}, nil} {
		env.Update(template, func() { template.Spec.Data = data })
		env.WaitForCondition(template, "Ready", metav1.ConditionTrue)
		if env.Get(configMap); !maps.Equal(configMap.Data, data) {
			t.Errorf("the ConfigMap holds %v, want %v", configMap.Data, data)
		}
		if template.Status.ObservedGeneration != template.Generation {
			t.Errorf("observedGeneration is %d at generation %d", template.Status.ObservedGeneration, template.Generation)
		}
	}
}

func TestConfigMapIsRepaired(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(*ctrltest.Env, *corev1.ConfigMap){
		"edited":      func(env *ctrltest.Env, c *corev1.ConfigMap) { env.Update(c, func() { c.Data["en"] = "go away" }) },
		"key removed": func(env *ctrltest.Env, c *corev1.ConfigMap) { env.Update(c, func() { delete(c.Data, "en") }) },
		"deleted":     func(env *ctrltest.Env, c *corev1.ConfigMap) { env.Delete(c) },
		"edited and labels stripped": func(env *ctrltest.Env, c *corev1.ConfigMap) {
			env.Update(c, func() { c.Labels, c.Data["en"] = nil, "go away" })
		},
		"labels stripped while stopped": func(env *ctrltest.Env, c *corev1.ConfigMap) {
			env.Stop()
			env.Update(c, func() { c.Labels, c.Data = nil, nil })
			env.Restart()
		},
	} {
		t.Run(name, func(t *testing.T) {
			env := ctrltest.Start(t, Setup, &Reconciler{})
			template, configMap := newPair()
			env.Create(template)
			env.WaitForCondition(template, "Ready", metav1.ConditionTrue)
			env.Get(configMap)
			marks := maps.Clone(configMap.Labels)

			damage(env, configMap)
			env.WaitFor(configMap, func() bool {
				return maps.Equal(configMap.Data, template.Spec.Data) && maps.Equal(configMap.Labels, marks)
			})
		})
	}
}

func TestForeignConfigMapIsLeftAlone(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, Setup, &Reconciler{})
	template, foreign := newPair()
	foreign.Data = map[string]string{"owner": "someone else"}
	env.Create(foreign)
	version := foreign.ResourceVersion
	env.Create(template)

	ready := env.WaitForCondition(template, "Ready", metav1.ConditionFalse)
	if event := env.WaitForEvent(template, ready.Reason); event.Type != corev1.EventTypeWarning || !strings.Contains(event.Note, "greeting") {
		t.Errorf("the event is %s: %s", event.Type, event.Note)
	}
	if env.Get(foreign); foreign.ResourceVersion != version {
		t.Errorf("the ConfigMap was changed: %v", foreign)
	}

	env.Delete(foreign)
	env.WaitForCondition(template, "Ready", metav1.ConditionTrue)
}

func TestConfigMapGoesWithItsTemplate(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, Setup, &Reconciler{}, ctrltest.WithGarbageCollection())
	template, configMap := newPair()
	env.Create(template)
	env.WaitForCondition(template, "Ready", metav1.ConditionTrue)
	if env.Get(configMap); len(template.Finalizers) > 0 {
		t.Errorf("the Template has the finalizers %q", template.Finalizers)
	}
	env.Delete(template)
	env.WaitForDeletion(configMap)
}

func TestResyncWritesNothing(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, Setup, &Reconciler{}, ctrltest.WithResync(100*time.Millisecond))
	template, _ := newPair()
	env.Create(template)
	env.WaitFor(template, func() bool { return strings.Count(env.Log(), "resync") >= 6 && len(template.Status.Conditions) > 0 })
	if writes := env.Writes(); len(writes) != 2 {
		t.Errorf("the writes are %q, want only those of the first reconcile", writes)
	}
}

func TestOtherCodeUsesTheClient(t *testing.T) {
	t.Parallel()
	r, ctx := &Reconciler{}, t.Context()
	env := ctrltest.Start(t, Setup, r)
	template, configMap := newPair()
	template.Namespace = env.Namespace
	if err := r.TemplateClient.Create(ctx, template); err != nil {
		t.Fatal(err)
	}
	env.WaitForCondition(template, "Ready", metav1.ConditionTrue)

	got, err := r.TemplateClient.Get(ctx, ctrl.KeyOf(template))
	if err != nil {
		t.Fatal(err)
	}
	got.Spec.Data["de"] = "hallo"
	if err := r.TemplateClient.Update(ctx, got); err != nil {
		t.Fatal(err)
	}
	env.WaitFor(configMap, func() bool { return configMap.Data["de"] == "hallo" })
	if all, err := r.TemplateClient.List(ctx, env.Namespace, labels.Everything()); err != nil || len(all) != 1 {
		t.Fatalf("List returned %d Templates, %v", len(all), err)
	}

	if err := r.TemplateClient.Delete(ctx, got); err != nil {
		t.Fatal(err)
	}
	if _, err := r.TemplateClient.Get(ctx, ctrl.KeyOf(template)); !apierrors.IsNotFound(err) {
		t.Errorf("Get after Delete returned %v", err)
	}
}
