package webhook_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
)

type configMapSpec = webhook.Spec[*corev1.ConfigMap]

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

type warningList []string

func (l *warningList) HandleWarningHeader(_ int, _, text string) { *l = append(*l, text) }

func TestAWebhookSeesTheRequestAndItsClientTheVerdict(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	w.start(admitting(configMapSpec{
		Validate: func(ctx context.Context, old, cm *corev1.ConfigMap) (webhook.Warnings, error) {
			request := webhook.RequestFrom(ctx)
			seen := webhook.Warnings{fmt.Sprint(request.Operation, " ", request.DryRun, " ", old != nil, " ", slices.Contains(request.User.Groups, "system:masters"))}
			size := field.Invalid(field.NewPath("data").Key("size"), cm.Data["size"], "too large")
			return seen, map[string]error{
				"aggregated": field.ErrorList{size, field.Required(field.NewPath("data").Key("b"), "")}.ToAggregate(),
				"joined":     fmt.Errorf("checking: %w", errors.Join(size)),
				"mixed":      errors.Join(size, errors.New("and more")),
				"sound":      errors.Join((*field.Error)(nil)),
				"nilpointer": (*net.OpError)(nil),
				"notfound":   apierrors.NewNotFound(corev1.Resource("pods"), "other"),
			}[cm.Name]
		},
		ValidateDelete: func(_ context.Context, old *corev1.ConfigMap) (webhook.Warnings, error) {
			return nil, fmt.Errorf("%s is protected", old.Name)
		},
	}))

	var warnings warningList
	config := w.Config()
	config.WarningHandler = &warnings
	w.configMaps = kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps(w.name)
	cm, err := w.create("sound", nil)
	must(t, err)
	if cm.Labels["defaulted"] != "true" {
		t.Errorf("the labels are %v", cm.Labels)
	}
	_, err = w.configMaps.Update(t.Context(), cm, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)
	if want := []string{"CREATE false false true", "UPDATE true true true"}; !slices.Equal(warnings, want) {
		t.Errorf("got the warnings %q, want %q", warnings, want)
	}
	wantError(t, w.configMaps.Delete(t.Context(), "sound", metav1.DeleteOptions{}), "sound is protected")

	for name, causes := range map[string]int{"aggregated": 2, "joined": 1} {
		_, err := w.create(name, map[string]string{"size": "9"})
		wantError(t, err, `data[size]: Invalid value: "9": too large`)
		var status *apierrors.StatusError
		if !errors.As(err, &status) || !apierrors.IsInvalid(err) || len(status.ErrStatus.Details.Causes) != causes {
			t.Errorf("%s: got %#v", name, err)
		}
	}
	_, err = w.create("nilpointer", nil)
	wantError(t, err, "the webhook panicked")
	for name, text := range map[string]string{"mixed": "and more", "notfound": `pods "other" not found`} {
		_, err := w.create(name, nil)
		wantError(t, err, text)
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %#v", name, err)
		}
	}
}

func TestALookupFindsWhatWasJustCreated(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	w.start(func(s *webhook.Server) error {
		configMaps := webhook.Reads(s, configMapKind)
		return admitting(configMapSpec{
			Default: func(ctx context.Context, cm *corev1.ConfigMap) error {
				all, err := configMaps.List(ctx, cm.Namespace, labels.Everything())
				metav1.SetMetaDataLabel(&cm.ObjectMeta, "siblings", fmt.Sprint(len(all)))
				return err
			},
			Validate: func(ctx context.Context, _, cm *corev1.ConfigMap) (_ webhook.Warnings, err error) {
				if parent, ok := cm.Data["parent"]; ok {
					_, err = configMaps.Get(ctx, ctrl.Key{Namespace: cm.Namespace, Name: parent})
				}
				return nil, err
			},
		})(s)
	})
	var data map[string]string
	for i := range 20 {
		cm, err := w.create(fmt.Sprint("link", i), data)
		must(t, err)
		if cm.Labels["siblings"] != fmt.Sprint(i) {
			t.Errorf("%s has the labels %v", cm.Name, cm.Labels)
		}
		data = map[string]string{"parent": cm.Name}
	}
	for _, parent := range []string{"absent", "", "../../secrets/x"} {
		_, err := w.create("orphan", map[string]string{"parent": parent})
		wantError(t, err, fmt.Sprintf("denied the request: configmaps %q not found", parent))
	}
}

func TestAStricterWebhookDoesNotBlockADeletion(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	var strict atomic.Bool
	refuse := func() error {
		if strict.Load() {
			return errors.New("no longer allowed")
		}
		return nil
	}
	w.start(admitting(configMapSpec{
		Default:  func(context.Context, *corev1.ConfigMap) error { return refuse() },
		Validate: func(_ context.Context, _, _ *corev1.ConfigMap) (webhook.Warnings, error) { return nil, refuse() },
	}))
	_, err := w.create("old", nil, "example.com/a", "example.com/b")
	must(t, err)
	strict.Store(true)
	patch := func(text string) error {
		_, err := w.configMaps.Patch(t.Context(), "old", types.MergePatchType, []byte(text), metav1.PatchOptions{})
		return err
	}

	const release = `{"metadata":{"finalizers":["example.com/a"]}}`
	wantError(t, patch(release), "no longer allowed") // it is not being deleted yet
	must(t, w.configMaps.Delete(t.Context(), "old", metav1.DeleteOptions{}))
	wantError(t, patch(`{"metadata":{"finalizers":null},"data":{"a":"b"}}`), "no longer allowed")
	must(t, patch(release))
	must(t, patch(`{"metadata":{"finalizers":null}}`))
	if _, err := w.configMaps.Get(t.Context(), "old", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("got %v", err)
	}
}

// failing has no verdict on the ConfigMaps named exit, panic, hang and lookup. For one named invalid a lookup fails too.
func (w *world) failing(s *webhook.Server) error {
	configMaps := webhook.Reads(s, configMapKind)
	return admitting(configMapSpec{Validate: func(ctx context.Context, _, cm *corev1.ConfigMap) (_ webhook.Warnings, err error) {
		switch cm.Name {
		case "exit":
			runtime.Goexit()
		case "panic":
			panic("on purpose")
		case "hang":
			<-w.Context().Done()
		case "lookup", "invalid":
			ended, cancel := context.WithCancel(ctx)
			cancel()
			_, err = configMaps.Get(ended, ctrl.Key{Namespace: cm.Namespace, Name: "a"})
		}
		if cm.Name == "invalid" {
			err = errors.Join(err, field.Required(field.NewPath("data"), ""))
		}
		return nil, err
	}})(s)
}

func TestAFailedCallIsExplainedAndStopsNothingElse(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	r := w.start(w.failing)
	for name, text := range map[string]string{
		"panic": "the webhook panicked: on purpose", "hang": "the webhook gave no answer in 4.5s", "lookup": "a lookup failed",
		"exit": "the webhook has ended its goroutine",
	} {
		_, err := w.create(name, nil)
		wantError(t, err, text)
	}

	trusted := x509.NewCertPool()
	trusted.AddCert(w.sharedCertificate())
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted, ServerName: w.host()}}}
	const review = `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"`
	for body, want := range map[string]string{
		"{":                          "400 the body is no AdmissionReview",
		review + `}`:                 "400 the body is no AdmissionReview of admission.k8s.io/v1 with a request",
		strings.Repeat(" ", 7<<20+1): "413 the body is over 7 MiB",
		review + `,"request":{"kind":{"version":"v1","kind":"Pod"}}}`:                                                "400 this webhook is for /v1, Kind=ConfigMap, not for",
		review + `,"request":{"kind":{"version":"v1","kind":"ConfigMap"},"operation":"CREATE","object":{"data":1}}}`: "this is not a valid ConfigMap",
		review + `,"request":{"kind":{"version":"v1","kind":"ConfigMap"},"operation":"CREATE","object":{"data" 1}}}`: "this is not a valid ConfigMap",
		review + `,"request":{"kind":{"version":"v1","kind":"ConfigMap"},"operation":"UPDATE"}}`:                     "this is not a valid ConfigMap",
	} {
		reply, err := client.Post("https://"+r.address+"/validate/configmap", "application/json", strings.NewReader(body))
		must(t, err)
		text, err := io.ReadAll(reply.Body)
		must(t, errors.Join(err, reply.Body.Close()))
		if got := fmt.Sprint(reply.StatusCode, " ", string(text)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	_, err := w.create("sound", nil)
	must(t, err)
	for _, series := range []string{
		`controller_runtime_webhook_panics_total 1`,
		`controller_runtime_webhook_requests_total{code="500",webhook="/validate/configmap"} 4`,
		`controller_runtime_webhook_latency_seconds_count{webhook="/default/configmap"} 5`,
		`controller_runtime_webhook_requests_in_flight{webhook="/default/configmap"} 0`,
	} {
		if !strings.Contains(r.metrics(), series+"\n") {
			t.Errorf("the metrics lack %s", series)
		}
	}
}

func TestTheFailurePolicyDecidesAFailedCall(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Ignore)
	r := w.start(w.failing)
	for _, name := range []string{"panic", "lookup"} {
		_, err := w.create(name, nil)
		must(t, err)
	}
	if _, err := w.create("invalid", nil); !apierrors.IsInvalid(err) {
		t.Errorf("for an object that is invalid whatever the lookup finds, got %v", err)
	}
	if !strings.Contains(r.metrics(), `{code="500",webhook="/validate/configmap"} 2`) {
		t.Error("the calls did not fail")
	}
}

func TestG14AMissingPermissionOfALookupIsNamed(t *testing.T) {
	w := newWorld(t, admissionregistrationv1.Fail)
	r := w.launch("", func(s *webhook.Server) error {
		webhook.Reads(s, cache.Kind[*corev1.Pod]{Version: "v1", Kind: "Pod", Resource: "pods", Namespaced: true})
		return admittingAll(s)
	})
	w.awaitUnready(r, "may not get pods across the cluster")
}
