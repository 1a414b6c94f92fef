package tracing_test

import (
	"context"
	"flag"
	"os"

	"go.opentelemetry.io/otel"
	corev1 "k8s.io/api/core/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
	"github.com/ctrlgen/ctrlgen/runtime/tracing"
)

// A span of the reconciler's own nests below that of its reconcile.
func ExampleMain() {
	kind := cache.Kind[*corev1.ConfigMap]{Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}
	reconcile := func(ctx context.Context, _ *corev1.ConfigMap) (ctrl.Result, error) {
		_, span := otel.Tracer("shop").Start(ctx, "render")
		defer span.End()
		return ctrl.Done(), nil
	}
	os.Exit(tracing.Main(flag.CommandLine, manager.Options{Name: "shop"}, func(m *manager.Manager) error {
		spec := controller.Spec[*corev1.ConfigMap]{Reconcile: reconcile}
		return controller.New(m.Group(), "configmap", cache.Whole(kind, cache.Options{}), spec).Err()
	}))
}
