package ctrltest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/runtime/internal/certs"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// sentinelLabel is on the dry runs by which a test learns whether the server has taken up a configuration.
const sentinelLabel = "ctrlgen.dev/sentinel"

// webhooks are those of one test. They have configurations of their own, which select the test's namespace.
type webhooks struct {
	address, certDir string
	installed        []manifest.WebhookConfiguration
	// stop is nil while none is served.
	stop func()
}

// serveWebhooks serves those of a new group, in the place of the last one's.
func (e *Env) serveWebhooks(server serving.Server) {
	e.t.Helper()
	w, address := &e.webhooks, e.webhooks.address
	if w.address == "" {
		address, w.certDir = "127.0.0.1:0", e.certDir()
	}
	listener, err := net.Listen("tcp", address)
	e.check(err, "listening for the webhooks")
	w.address = listener.Addr().String()

	ctx, cancel := context.WithCancel(klog.NewContext(context.Background(), e.log.logger()))
	stop, err := server.Start(ctx, serving.Settings{Listener: listener, CertDir: w.certDir, Abort: ctx.Done(), Measure: unmeasured})
	if err != nil {
		cancel()
		e.check(err, "serving the webhooks")
	}
	w.stop = func() { cancel(); stop() }
	e.poll("the webhooks' certificate", nil, func(context.Context) error { return server.Ready() })
	if w.installed == nil {
		e.installWebhooks(server.Paths())
	}
}

func unmeasured(string) serving.Meter {
	return func() func(int, bool) { return func(int, bool) {} }
}

func (e *Env) stopWebhooks() {
	if w := &e.webhooks; w.stop != nil {
		w.stop()
		w.stop = nil
	}
}

// certDir makes a certificate for loopback. A test's own temporary folder would go too early.
func (e *Env) certDir() string {
	e.t.Helper()
	dir, err := os.MkdirTemp("", "ctrltest-")
	e.check(err, "making a certificate")
	e.check(certs.WriteFiles(dir, "127.0.0.1"), "making a certificate")
	return dir
}

// installWebhooks gives the server those of the project's webhooks that are served at some paths.
func (e *Env) installWebhooks(paths []string) {
	e.t.Helper()
	w := &e.webhooks
	configurations, err := manifest.ReadWebhooks(filepath.Join(e.project.root, admission.File), w.address)
	e.check(err, "reading the webhooks' configurations, which ctrlgen generate writes")
	bundle, err := os.ReadFile(filepath.Join(w.certDir, corev1.TLSCertKey))
	e.check(err, "reading the certificate")

	unconfigured := slices.Clone(paths)
	for _, c := range configurations {
		var own []registrationv1.MutatingWebhook
		for _, hook := range c.Webhooks {
			path := strings.TrimPrefix(ptr.Deref(hook.ClientConfig.URL, ""), "https://"+w.address)
			if slices.Contains(paths, path) {
				unconfigured = slices.DeleteFunc(unconfigured, func(other string) bool { return other == path })
				hook.ClientConfig.CABundle = bundle
				own = append(own, e.narrowed(hook))
			}
		}
		if len(own) > 0 {
			c.Name, c.Webhooks = e.Namespace, append(own, e.sentinel(c.Kind))
			e.createConfiguration(c)
		}
	}
	if len(unconfigured) > 0 {
		e.t.Fatalf("ctrltest: %s has no webhook for %s: run ctrlgen generate", admission.File, strings.Join(unconfigured, ", "))
	}
	e.awaitSentinels(true)
}

// narrowed leaves a webhook on Namespaces alone. For those the server matches the selector against the object itself.
func (e *Env) narrowed(hook registrationv1.MutatingWebhook) registrationv1.MutatingWebhook {
	isForNamespaces := func(rule registrationv1.RuleWithOperations) bool {
		return slices.Contains(rule.APIGroups, "") && slices.Contains(rule.Resources, "namespaces")
	}
	if e.options.allNamespaces || slices.ContainsFunc(hook.Rules, isForNamespaces) {
		if e.exploring != nil {
			e.exploring.Share() // it hears of the namespaces of other runs
		}
		return hook
	}
	selector := ptr.Deref(hook.NamespaceSelector, metav1.LabelSelector{})
	selector.MatchLabels = map[string]string{corev1.LabelMetadataName: e.Namespace}
	hook.NamespaceSelector = &selector
	return hook
}

// sentinel returns a webhook that fails each call, so that its name is in the answer to a dry run. It is for a kind that
// hardly any other webhook is.
func (e *Env) sentinel(kind string) registrationv1.MutatingWebhook {
	return registrationv1.MutatingWebhook{
		Name:         "sentinel.ctrltest.ctrlgen.dev",
		ClientConfig: registrationv1.WebhookClientConfig{URL: ptr.To("https://" + e.webhooks.address + "/sentinel")},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"limitranges"}},
		}},
		ObjectSelector:          &metav1.LabelSelector{MatchLabels: e.sentinelLabels(kind)},
		SideEffects:             ptr.To(registrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}

func (e *Env) sentinelLabels(kind string) map[string]string {
	return map[string]string{sentinelLabel: e.Namespace + "." + kind}
}

// awaitSentinels returns when the server calls the sentinel of each installed configuration, or of none.
func (e *Env) awaitSentinels(called bool) {
	e.t.Helper()
	limitRanges := e.client.Resource(corev1.SchemeGroupVersion.WithResource("limitranges")).Namespace(e.Namespace)
	for _, c := range e.webhooks.installed {
		probe := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "LimitRange"}}
		probe.SetName("sentinel")
		probe.SetLabels(e.sentinelLabels(c.Kind))
		e.poll("the server to follow a "+c.Kind, nil, func(ctx context.Context) error {
			_, err := limitRanges.Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			isCalled := err != nil && strings.Contains(err.Error(), "sentinel.ctrltest")
			switch {
			case isCalled == called:
				return nil
			case err == nil:
				return errors.New("a dry run does not reach the test's webhooks")
			default:
				return fmt.Errorf("its answer to a dry run is: %w", err)
			}
		})
	}
}

func (e *Env) configurations(c manifest.WebhookConfiguration) dynamic.ResourceInterface {
	return e.unnoted.Resource(registrationv1.SchemeGroupVersion.WithResource(strings.ToLower(c.Kind) + "s"))
}

func (e *Env) createConfiguration(c manifest.WebhookConfiguration) {
	e.t.Helper()
	ctx, cancel := e.context()
	defer cancel()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&c)
	if err == nil {
		_, err = e.configurations(c).Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
	}
	e.check(err, "installing the webhooks")
	e.webhooks.installed = append(e.webhooks.installed, c)
}

// removeWebhooks comes before the test's objects are removed, which a webhook might refuse.
func (e *Env) removeWebhooks() {
	e.t.Helper()
	w := &e.webhooks
	if w.certDir == "" {
		return
	}
	defer os.RemoveAll(w.certDir)
	defer e.stopWebhooks()
	if e.options.ownServer {
		return
	}
	ctx, cancel := e.context()
	defer cancel()
	for _, c := range w.installed {
		e.check(e.configurations(c).Delete(ctx, c.Name, metav1.DeleteOptions{}), "removing the webhooks")
	}
	e.awaitSentinels(false)
}
