package controller_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestEveryWrongDeclarationIsReported(t *testing.T) {
	g, err := controller.NewGroup(&rest.Config{Host: "http://127.0.0.1"}, controller.GroupOptions{})
	if err != nil {
		t.Fatal(err)
	}
	source, ok := cache.Whole(widgets, cache.Options{}), widgetSpec{Reconcile: done[*Widget]}
	c := controller.New(g, "widget", source, ok)
	controller.New(g, "widget", source, ok)
	controller.New(g, "no spaces", source, widgetSpec{Finalizer: "a b", Ready: "a b", Options: controller.Options{After: []string{"misspelt"}}})
	controller.New(g, "map", cache.Whole(configMaps, cache.Options{LabelSelector: "a in"}), controller.Spec[*corev1.ConfigMap]{Status: true})
	type partial = *metav1.PartialObjectMetadata
	controller.New(g, "meta", cache.Metadata(pods, cache.Options{}), controller.Spec[partial]{Status: true})
	quotas := cache.Kind[*corev1.ResourceQuota]{Version: "v1", Kind: "ResourceQuota", Resource: "resourcequotas"}
	controller.New(g, "quota", cache.Whole(quotas, cache.Options{}), controller.Spec[*corev1.ResourceQuota]{Ready: "Ready"})
	controller.New(g, "stalled", source, widgetSpec{Reconcile: done[*Widget], Stalled: true})
	controller.New(g, "patcher", source, widgetSpec{Reconcile: done[*Widget], Writes: controller.PatchStatus})
	ownMaps(c.Handle)
	ownMaps(c.Handle)
	controller.Owns[literal](c.Handle, cache.Whole(gadgets, cache.Options{}), controller.OwnsOptions[*Gadget]{})
	controller.Owns[literal](c.Handle, cache.Whole(pods, cache.Options{}), controller.OwnsOptions[*corev1.Pod]{Ready: true})
	controller.Owns[literal](c.Handle, cache.Whole(secrets, cache.Options{}), secretOptions{Writes: controller.Create, Prune: true, Adopt: true})
	project := func(pod *corev1.Pod) (*corev1.PodSpec, error) { return &pod.Spec, nil }
	bare := controller.New(g, "bare", cache.Projected(pods, project, cache.Options{}), controller.Spec[*corev1.PodSpec]{Reconcile: done[*corev1.PodSpec]})
	controller.Owns[literal](bare.Handle, cache.Whole(secrets, cache.Options{}), secretOptions{AdoptFunc: func(metav1.Object, *corev1.Secret) bool { return true }})
	waiting := controller.New(g, "waiting", source, widgetSpec{Reconcile: done[*Widget], Ready: "Ready"})
	controller.Owns[literal](waiting.Handle, cache.Metadata(pods, cache.Options{}), controller.OwnsOptions[partial]{Ready: true})
	controller.Watches(c.Handle, cache.Metadata(secrets, cache.Options{}), controller.WatchOptions[partial]{})
	controller.Watches(c.Handle, cache.Metadata(secrets, cache.Options{}), controller.WatchOptions[partial]{Refs: []controller.Ref{{Name: ".spec.secret"}}})

	got := g.Run(t.Context(), controller.RunOptions{}).Error()
	for _, want := range []string{
		"declare each controller once", "its name must have", "Reconcile is not set", "both Finalizer and Finalize", `finalizer "a b"`,
		"cannot be the type of a condition", `"misspelt" is referred to but not declared`, `label selector "a in"`, "ConfigMap has no status",
		"status needs a cache of whole objects", "ready needs status.conditions in ResourceQuota", "owns configmaps twice",
		"link them by label", "give it Refs or Map", `has no field "secret"`, "Stalled needs Ready",
		"no ready condition that could wait for its pods", "waiting for its pods needs a cache of whole objects",
		`Prune of its Secret children needs the writes ["delete"]`, `Adopt of its Secret children needs the writes ["patch"]`,
		"AdoptFunc cannot get a *v1.PodSpec", "cannot have PatchStatus",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
