// Package sample is a small project, written by hand, for the tests of the manager
// and the test harness. Its controller keeps a ConfigMap for each Widget.
package sample

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/checkout"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// Group and Finalizer are the project's names.
const (
	Group     = "sample.example.com"
	Finalizer = Group + "/cleanup"
)

// Dir returns the folder that holds the project's config/.
func Dir() string { return checkout.Path("internal/sample/testdata") }

// Widget is the reconciled kind.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              WidgetSpec   `json:"spec"`
	Status            WidgetStatus `json:"status,omitzero"`
}

// WidgetSpec is what a Widget's ConfigMap holds.
type WidgetSpec struct {
	Note string `json:"note,omitempty"`
}

// WidgetStatus has a field for hooks to set, besides what the runtime keeps.
type WidgetStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
	Token              string             `json:"token,omitempty"`
}

// NewWidget returns a Widget with no namespace.
func NewWidget(name, note string) *Widget {
	return &Widget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: WidgetSpec{Note: note}}
}

// DeepCopyObject implements runtime.Object.
func (w *Widget) DeepCopyObject() runtime.Object {
	out := *w
	w.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(w.Status.Conditions)
	return &out
}

// WidgetKind describes Widget as served in the given group.
func WidgetKind(group string) cache.Kind[*Widget] {
	return cache.Kind[*Widget]{
		Group:             group,
		Version:           "v1",
		Kind:              "Widget",
		Resource:          "widgets",
		Namespaced:        true,
		StatusSubresource: true,
	}
}

// Reconciler is the controller "widget".
type Reconciler struct {
	// Hook, if set, runs last in each Reconcile and gives its result.
	Hook func(context.Context, *Widget) (ctrl.Result, error)
	// Group replaces the package's, for a test that needs a CRD of its own.
	Group   string
	Options controller.Options

	configMaps *controller.Children[*corev1.ConfigMap, *corev1.ConfigMap, *corev1ac.ConfigMapApplyConfiguration]
	events     *controller.Recorder
}

// Setup has the shape of generated wiring.
func Setup(g *controller.Group, r *Reconciler) error {
	widgets := cache.Whole(WidgetKind(cmp.Or(r.Group, Group)), cache.Options{})
	c := controller.New(g, "widget", widgets, controller.Spec[*Widget]{
		Reconcile: r.reconcile, Ready: "Ready", Finalizer: Finalizer, Finalize: r.finalize, Options: r.Options,
	})
	configMaps := cache.Kind[*corev1.ConfigMap]{Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}
	r.configMaps = controller.Owns[*corev1ac.ConfigMapApplyConfiguration](
		c.Handle, cache.Whole(configMaps, cache.Options{}), controller.OwnsOptions[*corev1.ConfigMap]{})
	r.events = c.Events()
	return c.Err()
}

func (r *Reconciler) reconcile(ctx context.Context, w *Widget) (ctrl.Result, error) {
	desired := corev1ac.ConfigMap(w.Name, w.Namespace)
	if w.Spec.Note != "" {
		desired.WithData(map[string]string{"note": w.Spec.Note})
	}
	if _, err := r.configMaps.Apply(ctx, w, desired); err != nil || r.Hook == nil {
		return ctrl.Done(), err
	}
	return r.Hook(ctx, w)
}

func (r *Reconciler) finalize(_ context.Context, w *Widget) (ctrl.Result, error) {
	r.events.Normal(w, "Finalized", "%s is done with", w.Name)
	return ctrl.Done(), nil
}
