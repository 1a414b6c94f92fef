package controller_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// anyConfiguration is an apply configuration of any kind.
type anyConfiguration map[string]any

func (anyConfiguration) IsApplyConfiguration() {}

// builtInChild declares a set of children, and returns what a reconcile does with it:
// it keeps one child while the Widget's size is zero, and then prunes it.
type builtInChild func(*env, *controller.Handle) func(context.Context, *Widget) error

func childOf[K cache.Object](apiVersion, kind, resource, content string) builtInChild {
	return func(e *env, h *controller.Handle) func(context.Context, *Widget) error {
		gv, err := schema.ParseGroupVersion(apiVersion)
		e.must(err)
		desired := anyConfiguration{"metadata": map[string]any{"name": e.ns}}
		e.must(json.Unmarshal([]byte(content), &desired))
		namespaced := !strings.HasPrefix(kind, "Cluster")
		source := cache.Whole(cache.Kind[K]{Group: gv.Group, Version: gv.Version, Kind: kind, Resource: resource, Namespaced: namespaced}, cache.Options{})
		children := controller.Owns[anyConfiguration](h, source, controller.OwnsOptions[K]{ByLabel: !namespaced})
		return func(ctx context.Context, w *Widget) (err error) {
			if w.Spec.Size == 0 {
				_, err = children.Apply(ctx, w, desired)
			} else {
				_, err = children.Prune(ctx, w)
			}
			return err
		}
	}
}

func TestG7BuiltInKindsSettle(t *testing.T) {
	const (
		pod = `{"restartPolicy":"Never","containers":[{"name":"c","image":"i","resources":{},"securityContext":{"capabilities":{"drop":["ALL"]}},
			"ports":[{"containerPort":53},{"containerPort":53,"protocol":"UDP"}],
			"env":[{"name":"CPU","valueFrom":{"resourceFieldRef":{"resource":"limits.cpu","divisor":"1m"}}}]}]}`
		claim    = `{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1024Mi"}}}`
		selector = `{"matchLabels":{"a":"b"}}`
	)
	kinds := []builtInChild{
		childOf[*corev1.Pod]("v1", "Pod", "pods", `{"spec":`+pod+`}`),
		childOf[*corev1.ServiceAccount]("v1", "ServiceAccount", "serviceaccounts", `{}`),
		childOf[*corev1.Secret]("v1", "Secret", "secrets", `{"type":"Opaque","immutable":false,"stringData":{"empty":"","k":"v"}}`),
		childOf[*corev1.Service]("v1", "Service", "services", `{"spec":{"type":"NodePort","selector":{"a":"b"},
			"ports":[{"name":"u","port":53,"protocol":"UDP"},{"name":"t","port":53,"targetPort":"dns"}]}}`),
		childOf[*corev1.PersistentVolumeClaim]("v1", "PersistentVolumeClaim", "persistentvolumeclaims", `{"spec":`+claim+`}`),
		childOf[*appsv1.StatefulSet]("apps/v1", "StatefulSet", "statefulsets", `{"spec":{"replicas":0,"selector":`+selector+`,
			"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"c","image":"i"}]}},
			"volumeClaimTemplates":[{"metadata":{"name":"d"},"spec":`+claim+`}]}}`),
		childOf[*batchv1.Job]("batch/v1", "Job", "jobs", `{"spec":{"template":{"spec":`+pod+`}}}`),
		childOf[*batchv1.CronJob]("batch/v1", "CronJob", "cronjobs", `{"spec":{"schedule":"@daily","jobTemplate":{"metadata":{},"spec":{"template":{"spec":`+pod+`}}}}}`),
		childOf[*rbacv1.RoleBinding]("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings", `{"roleRef":{"kind":"Role","name":"r"},"subjects":[{"kind":"User","name":"u"}]}`),
		childOf[*rbacv1.ClusterRole]("rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", `{"rules":[{"apiGroups":[""],"resources":["pods"],"verbs":["get"]}]}`),
		childOf[*networkingv1.NetworkPolicy]("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", `{"spec":{"podSelector":{},"ingress":[{}]}}`),
		childOf[*policyv1.PodDisruptionBudget]("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", `{"spec":{"minAvailable":"50%","selector":{}}}`),
		childOf[*autoscalingv2.HorizontalPodAutoscaler]("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers",
			`{"spec":{"maxReplicas":2,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"d"}}}`),
	}
	onBothPaths(t, func(e *env) {
		start := func() *process {
			p := e.process()
			var steps []func(context.Context, *Widget) error
			c := p.widgets(widgetSpec{Ready: "Ready", Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (_ ctrl.Result, err error) {
				for _, step := range steps {
					err = errors.Join(err, step(ctx, w))
				}
				return ctrl.Done(), err
			}})
			for _, declare := range kinds {
				steps = append(steps, declare(e, c.Handle))
			}
			return p.start()
		}
		create(e, widgets, "a", `{}`)
		p := start()
		e.equal("condition, reconciles and writes", []any{e.condition("a", "Ready"), p.reconciles.len(), e.proxy.Count(objectWrite)}, []any{"True Reconciled", 1, len(kinds) + 1})
		p.stop()

		e.proxy.Reset()
		p = start()
		e.equal("writes after a restart", len(e.proxy.Requests(objectWrite)), 0)

		patch(e, widgets, "a", `{"spec":{"size":1}}`)
		p.settle()
		e.equal("condition and deletions", []any{e.condition("a", "Ready"), e.proxy.Count(match{Verb: "delete"})}, []any{"True Reconciled", len(kinds)})
	})
}
