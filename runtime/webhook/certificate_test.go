package webhook_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/internal/certs"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
)

func (w *world) host() string { return "webhook." + w.name + ".svc" }

func (w *world) sharedCertificate() (shared *x509.Certificate) {
	testcluster.Eventually(w, func() error {
		secret, err := w.Client.CoreV1().Secrets(w.name).Get(w.Context(), w.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		all, err := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
		must(w, err)
		shared = all[0]
		return nil
	})
	return shared
}

// bundles returns those of the validating webhooks.
func (w *world) bundles() (all [][]*x509.Certificate) {
	c, err := w.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(w.Context(), w.name, metav1.GetOptions{})
	must(w, err)
	for _, hook := range c.Webhooks {
		bundle, _ := cert.ParseCertsPEM(hook.ClientConfig.CABundle) // there may be none yet
		all = append(all, bundle)
	}
	return all
}

// awaitServing returns when a replica serves one of some certificates.
func (w *world) awaitServing(r *replica, certificates ...*x509.Certificate) {
	trusted := x509.NewCertPool()
	for _, certificate := range certificates {
		trusted.AddCert(certificate)
	}
	testcluster.Eventually(w, func() error {
		connection, err := tls.Dial("tcp", r.address, &tls.Config{RootCAs: trusted, ServerName: w.host()})
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

// writeSteadily has some clients write until stop is called, and fails the test if a write does.
func (w *world) writeSteadily() (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	var writers compat.WaitGroup
	for range 3 {
		writers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				sent := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "steady"}}
				cm, err := w.configMaps.Create(ctx, sent, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				if ctx.Err() == nil && (err != nil || cm.Labels["defaulted"] != "true") {
					w.Errorf("a write failed, or was not defaulted: %v", err)
					return
				}
			}
		})
	}
	writers.Go(func() { w.connectSteadily(ctx) })
	w.Cleanup(writers.Wait)
	return func() { cancel(); writers.Wait() }
}

// connectSteadily plays an API server that keeps no connection, and whose view of the bundle is a second old.
func (w *world) connectSteadily(ctx context.Context) {
	for ctx.Err() == nil {
		trusted := x509.NewCertPool()
		for _, certificate := range w.bundles()[0] {
			trusted.AddCert(certificate)
		}
		for range 10 {
			connection, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", w.service.Port), &tls.Config{RootCAs: trusted, ServerName: w.host()})
			if err != nil {
				w.Errorf("a new connection failed: %v", err)
				return
			}
			connection.Close()
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func TestG18NoCallFailsThroughARolloutAndADeletedSecret(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	replicas := []*replica{w.launch("", admittingAll), w.launch("", admittingAll)}
	w.awaitEndpoint(replicas[0])
	stop := w.writeSteadily()
	w.awaitEndpoint(replicas[1])
	first := w.sharedCertificate()

	for i, old := range replicas {
		replicas[i] = w.start(admittingAll)
		old.stop()
	}
	if bundle := w.bundles()[0]; len(bundle) != 1 || !first.Equal(bundle[0]) {
		t.Errorf("four replicas have left %d certificates in the bundle", len(bundle))
	}

	must(t, w.Client.CoreV1().Secrets(w.name).Delete(t.Context(), w.name, metav1.DeleteOptions{}))
	replicas = append(replicas, w.start(admittingAll))
	second := w.sharedCertificate()
	if second.Equal(first) {
		t.Error("the key of a deleted Secret is still in use")
	}
	for _, r := range replicas {
		w.awaitServing(r, second)
	}
	replicas[0].stop() // so that the API server makes new connections
	stop()
}

func TestG18NoCallFailsThroughARotation(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	ageing := func(s *webhook.Server) error {
		timing := certs.DefaultTiming()
		timing.Lifetime, timing.Overlap, timing.Resync = 36*time.Second, 10*time.Second, 500*time.Millisecond
		s.SetTiming(timing)
		return admittingAll(s)
	}
	replicas := []*replica{w.start(ageing), w.launch("", ageing)}
	stop := w.writeSteadily()
	first := w.sharedCertificate()
	time.Sleep(time.Until(first.NotAfter) - 15*time.Second)

	// Each change of the bundle makes the API server connect anew.
	testcluster.Eventually(t, func() error {
		if slices.ContainsFunc(w.bundles()[0], first.Equal) {
			return errors.New("the first certificate is still trusted")
		}
		return nil
	})
	for _, r := range replicas {
		w.awaitServing(r, w.bundles()[0]...)
	}
	time.Sleep(time.Second)
	stop()
}

func TestAManifestAddsAndRemovesWebhooksWithNoConflict(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	w.start(admittingAll)
	w.configure(admissionregistrationv1.Fail, "a", "b")
	testcluster.Eventually(t, func() error {
		if bundles := w.bundles(); len(bundles[0]) != 1 || len(bundles[1]) != 1 {
			return fmt.Errorf("the bundles are %v", bundles)
		}
		return nil
	})
	w.configure(admissionregistrationv1.Fail, "b")
	if bundles := w.bundles(); len(bundles) != 1 || len(bundles[0]) != 1 {
		t.Errorf("the bundles are %v", bundles)
	}
}

func TestG18ADeletedConfigurationLeavesTheOtherWorking(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	must(t, w.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(t.Context(), w.name, metav1.DeleteOptions{}))
	w.start(admittingAll)
	cm, err := w.create("a", nil)
	must(t, err)
	if cm.Labels["defaulted"] != "true" {
		t.Errorf("the labels are %v", cm.Labels)
	}

	w.configure(admissionregistrationv1.Fail, "a")
	testcluster.Eventually(t, func() error {
		if len(w.bundles()[0]) == 0 {
			return errors.New("the configuration that is back has no bundle")
		}
		return nil
	})
}

func TestNamesStoredWithTheCertificate(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	w.launch("", admittingAll)
	if name := w.sharedCertificate().Subject.CommonName; !strings.HasPrefix(name, "ctrlgen webhooks ") {
		t.Errorf("the common name is %q", name)
	}
	secret, err := w.Client.CoreV1().Secrets(w.name).Get(t.Context(), w.name, metav1.GetOptions{})
	must(t, err)
	if secret.Labels["ctrlgen.dev/webhook-certificate"] != "true" || secret.ManagedFields[0].Manager != "ctrlgen.dev/webhook-certificate" {
		t.Errorf("the Secret has the labels %v, and the managers %v", secret.Labels, secret.ManagedFields)
	}
}

func (w *world) awaitUnready(r *replica, text string) {
	testcluster.Eventually(w, func() error {
		if err := r.Ready(w.Context()); err == nil || !strings.Contains(err.Error(), text) {
			return fmt.Errorf("the probe says %w", err)
		}
		return nil
	})
}

func TestTheProbeNamesWhatKeepsACertificateAway(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	secrets := w.Client.CoreV1().Secrets(w.name)
	_, err := secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: w.name}, StringData: map[string]string{"a": "b"}}, metav1.CreateOptions{})
	must(t, err)
	must(t, w.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(t.Context(), w.name, metav1.DeleteOptions{}))

	r := w.launch("", admittingAll)
	w.awaitUnready(r, "there is no MutatingWebhookConfiguration "+w.name)
	w.configure(admissionregistrationv1.Fail, "a")
	w.awaitUnready(r, "was not made by this manager")

	inject := func() {
		const patch = `{"metadata":{"annotations":{"cert-manager.io/inject-ca-from":"a/b"}},"webhooks":[{"name":%q,"clientConfig":{"caBundle":"eA=="}}]}`
		configurations := w.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
		c, err := configurations.Get(t.Context(), w.name, metav1.GetOptions{})
		must(t, err)
		_, err = configurations.Patch(t.Context(), w.name, types.StrategicMergePatchType, fmt.Appendf(nil, patch, c.Webhooks[0].Name), metav1.PatchOptions{})
		must(t, err)
	}
	inject()
	must(t, secrets.Delete(t.Context(), w.name, metav1.DeleteOptions{}))
	// The message stands between cert-manager's writes too, when the bundle is ours for a moment.
	testcluster.Eventually(t, func() error {
		inject()
		time.Sleep(500 * time.Millisecond)
		if err := r.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "remove the annotation cert-manager.io/inject-ca-from") {
			return fmt.Errorf("the probe says %w", err)
		}
		return nil
	})
	w.awaitEndpoint(r)
}

func TestAnotherInstallationKeepsTheBundleOfItsCRD(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	client, err := kube.NewUnthrottledClient(w.Config())
	must(t, err)
	keeper := &certs.Keeper{Client: client, Name: w.name, Service: "webhook." + w.name, Timing: certs.DefaultTiming()}
	for _, service := range []string{"other", "webhook"} {
		var crd apiextensionsv1.CustomResourceDefinition
		must(t, yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: things.%[1]s.%[2]s.example.com},
  spec: {group: %[1]s.%[2]s.example.com, scope: Namespaced, names: {kind: Thing, plural: things},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}],
    conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: %[1]s, namespace: %[2]s}}}}}}`,
			service, w.name), &crd))
		_, err = apiextensionsclient.NewForConfigOrDie(w.Config()).CustomResourceDefinitions().Create(t.Context(), &crd, metav1.CreateOptions{})
		must(t, err)
		keeper.Callers = append(keeper.Callers, certs.Caller{Resource: kube.CRDs(), Name: crd.Name})
	}
	var running compat.WaitGroup
	running.Go(func() { keeper.Run(t.Context()) })
	t.Cleanup(running.Wait)

	hasBundle := func(caller certs.Caller) bool {
		text, err := client.GetRaw(t.Context(), caller.Resource, kube.Key{Name: caller.Name})
		must(t, err)
		return strings.Contains(string(text), `"caBundle":`)
	}
	testcluster.Eventually(t, func() error {
		if !hasBundle(keeper.Callers[1]) {
			return errors.New("our CRD has no bundle")
		}
		return nil
	})
	if hosts := w.sharedCertificate().DNSNames; hasBundle(keeper.Callers[0]) || len(hosts) != 1 {
		t.Errorf("the other's CRD has a bundle, or the certificate is for its Service too: %q", hosts)
	}
}

func TestMountedFilesAreReloadedAndNeedNoPermission(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	var err error
	w.account, err = w.User(t.Context(), w.name+"-powerless")
	must(t, err)
	dir := t.TempDir()
	r := w.launch(dir, admittingAll)
	w.awaitUnready(r, "--webhook-cert-dir must hold tls.crt and tls.key")

	for range 2 {
		certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey(w.host(), nil, nil)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, "tls.crt"), certPEM, 0o600))
		must(t, os.WriteFile(filepath.Join(dir, "tls.key"), keyPEM, 0o600))
		chain, err := cert.ParseCertsPEM(certPEM)
		must(t, err)
		w.awaitServing(r, chain...)
	}
	w.awaitEndpoint(r)
	if bundle := w.bundles()[0]; len(bundle) > 0 {
		t.Error("the bundle was written")
	}
}
