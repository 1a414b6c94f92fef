package webhook_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-logr/logr/testr"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
)

var configMapKind = cache.Kind[*corev1.ConfigMap]{Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A world is a namespace whose ConfigMaps go through a mutating and a validating webhook. The API server reaches them
// by a Service, which is a proxy here. The namespace's name is also that of the configurations and the Secret.
type world struct {
	*testing.T
	*testcluster.Cluster
	name       string
	configMaps corev1client.ConfigMapInterface
	account    *rest.Config
	service    *testcluster.Service
}

func newWorld(t *testing.T, policy admissionregistrationv1.FailurePolicyType) *world {
	t.Parallel()
	c := testcluster.Shared(t, testcluster.List)
	w := &world{T: t, Cluster: c, name: c.Namespace(t)}
	w.configMaps = c.Client.CoreV1().ConfigMaps(w.name)
	w.service = c.Service(t, w.name, "webhook")
	w.configure(policy, "a")

	named := func(rule rbacv1.PolicyRule) rbacv1.PolicyRule {
		rule.ResourceNames = []string{w.name}
		return rule
	}
	var err error
	w.account, err = c.User(t.Context(), w.name,
		named(testcluster.Rule("admissionregistration.k8s.io", "mutatingwebhookconfigurations", "get", "watch", "patch")),
		named(testcluster.Rule("admissionregistration.k8s.io", "validatingwebhookconfigurations", "get", "watch", "patch")),
		named(testcluster.Rule("", "secrets", "get", "watch", "create", "patch")),
		testcluster.Rule("", "configmaps", "get", "list"))
	must(t, err)
	return w
}

// configure applies both configurations as a GitOps tool would, with no bundle. Each has the webhooks of those names.
func (w *world) configure(policy admissionregistrationv1.FailurePolicyType, names ...string) {
	manifest := func(kind, path, operations string) []byte {
		text := fmt.Appendf(nil, "apiVersion: admissionregistration.k8s.io/v1\nkind: %s\nmetadata: {name: %s}\nwebhooks:\n", kind, w.name)
		for _, name := range names {
			text = fmt.Appendf(text, `- name: %[1]s.example.com
  clientConfig: {service: {namespace: %[2]s, name: webhook, port: %[3]d, path: %[4]s}}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [%[5]s]}]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}
  failurePolicy: %[6]s
  timeoutSeconds: 5
  sideEffects: None
  admissionReviewVersions: [v1]
`, name, w.name, w.service.Port, path, operations, policy)
		}
		return text
	}
	registration, options := w.Client.AdmissionregistrationV1(), metav1.PatchOptions{FieldManager: "gitops"}
	_, err := registration.MutatingWebhookConfigurations().Patch(w.Context(), w.name, types.ApplyPatchType,
		manifest("MutatingWebhookConfiguration", "/default/configmap", "CREATE, UPDATE"), options)
	must(w, err)
	_, err = registration.ValidatingWebhookConfigurations().Patch(w.Context(), w.name, types.ApplyPatchType,
		manifest("ValidatingWebhookConfiguration", "/validate/configmap", "CREATE, UPDATE, DELETE"), options)
	must(w, err)
}

type replica struct {
	*manager.Manager
	address string
	// stop shuts it down gracefully.
	stop func()
}

// launch starts a replica, whose probe the Service follows.
func (w *world) launch(certDir string, declare func(*webhook.Server) error) *replica {
	r := &replica{address: testcluster.FreeAddress(w)}
	var err error
	r.Manager, err = manager.New(w.account, manager.Options{WebhookAddress: r.address, WebhookCertDir: certDir, Logger: testr.New(w.T)})
	must(w, err)
	server, err := webhook.New(r.Group(), w.name)
	must(w, err)
	must(w, declare(server))

	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := r.Run(ctx); err != nil && w.Context().Err() == nil {
			w.Error(err)
		}
	}()
	w.service.Follow(r.address, func() error { return r.Ready(w.Context()) })
	r.stop = func() { cancel(); <-ended }
	w.Cleanup(func() { r.Abort(); r.stop() })
	return r
}

// start launches a replica, and returns when the Service has it.
func (w *world) start(declare func(*webhook.Server) error) *replica {
	r := w.launch("", declare)
	w.awaitEndpoint(r)
	return r
}

func (w *world) awaitEndpoint(r *replica) {
	testcluster.Eventually(w, func() error {
		if !w.service.Has(r.address) {
			return fmt.Errorf("the Service lacks the replica, whose probe says: %w", r.Ready(w.Context()))
		}
		return nil
	})
}

func (w *world) create(name string, data map[string]string, finalizers ...string) (*corev1.ConfigMap, error) {
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: finalizers}, Data: data}
	return w.configMaps.Create(w.Context(), cm, metav1.CreateOptions{})
}

func (r *replica) metrics() string {
	reply := httptest.NewRecorder()
	r.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return reply.Body.String()
}

// admitting declares a webhook that takes everything, but for the functions that spec has.
func admitting(spec webhook.Spec[*corev1.ConfigMap]) func(*webhook.Server) error {
	if spec.Default == nil {
		spec.Default = func(_ context.Context, cm *corev1.ConfigMap) error {
			metav1.SetMetaDataLabel(&cm.ObjectMeta, "defaulted", "true")
			return nil
		}
	}
	if spec.Validate == nil {
		spec.Validate = func(context.Context, *corev1.ConfigMap, *corev1.ConfigMap) (webhook.Warnings, error) { return nil, nil }
	}
	return func(s *webhook.Server) error { return webhook.Admit(s, "configmap", configMapKind, spec) }
}

var admittingAll = admitting(webhook.Spec[*corev1.ConfigMap]{})
