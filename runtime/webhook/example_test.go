package webhook_test

import (
	"context"
	"flag"
	"os"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
)

// A ConfigMap may name a parent, which must exist.
func Example() {
	kind := cache.Kind[*corev1.ConfigMap]{Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}
	os.Exit(manager.Main(flag.CommandLine, manager.Options{}, func(m *manager.Manager) error {
		server, err := webhook.New(m.Group(), "shop-webhook")
		if err != nil {
			return err
		}
		configMaps := webhook.Reads(server, kind)
		return webhook.Admit(server, "configmap", kind, webhook.Spec[*corev1.ConfigMap]{
			Validate: func(ctx context.Context, _, cm *corev1.ConfigMap) (webhook.Warnings, error) {
				parent, ok := cm.Data["parent"]
				if !ok {
					return nil, nil
				}
				_, err := configMaps.Get(ctx, ctrl.Key{Namespace: cm.Namespace, Name: parent})
				if apierrors.IsNotFound(err) {
					return nil, field.NotFound(field.NewPath("data").Key("parent"), parent)
				}
				return nil, err
			},
		})
	}))
}
