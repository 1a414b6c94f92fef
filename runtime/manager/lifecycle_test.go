//go:build unix

package manager_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// orEnd waits for ch, but no longer than the test lasts.
func orEnd(t *testing.T, ch <-chan struct{}) {
	select {
	case <-ch:
	case <-t.Context().Done():
	}
}

func TestPhasesStartInOrderAndStopInReverse(t *testing.T) {
	w := newWorld(t)
	w.put("x", "")
	var j journal
	proxy := w.cluster.Proxy(t, nil)
	finish := make(chan struct{})
	r := &sample.Reconciler{Hook: func(context.Context, *sample.Widget) (ctrl.Result, error) {
		j.add("a reconcile begins")
		orEnd(t, finish)
		j.add("the reconcile ends")
		return ctrl.Done(), nil
	}}
	o := manager.Options{Name: "shop", LeaderElect: true, LeaseDuration: time.Hour, ShutdownGrace: time.Hour}
	m := w.embedWith(r, proxy.Config(), o, func(m *manager.Manager) {
		for _, name := range []string{"first", "second"} {
			m.AddServer(func(context.Context) (func(), error) {
				time.Sleep(100 * time.Millisecond) // Time for a later phase to show, if it has begun.
				j.add("the %s server starts after %d requests", name, proxy.Count(faultproxy.Match{}))
				return func() { j.add("the %s server stops", name) }, nil
			})
		}
		proxy.Inject(faultproxy.Match{Verb: "create", Resource: "leases"}, faultproxy.Fault{Before: func(faultproxy.Request) {
			j.add("the lease is claimed, with the caches' error %v", m.Group().Ready())
		}})
		// With so long a lease, the only update is the release.
		proxy.Inject(faultproxy.Match{Verb: "update", Resource: "leases"}, faultproxy.Fault{After: func(faultproxy.Request) {
			j.add("the lease is released")
		}})
	})
	j.waitFor(t, "a reconcile begins")
	m.stop()
	time.Sleep(100 * time.Millisecond) // Time for an earlier phase to stop, if it does not wait.
	close(finish)
	must(t, m.wait())

	j.want(t,
		"the first server starts after 0 requests",
		"the second server starts after 0 requests",
		"the lease is claimed, with the caches' error <nil>",
		"a reconcile begins",
		"the reconcile ends",
		"the lease is released",
		"the second server stops",
		"the first server stops",
	)
}

func TestServersOutlastTheTasks(t *testing.T) {
	w := newWorld(t)
	var j journal
	m := w.embed(w.cluster.Config(), manager.Options{ShutdownGrace: time.Hour}, func(m *manager.Manager) {
		m.AddServer(func(context.Context) (func(), error) {
			j.add("the server starts")
			return func() { j.add("the server stops") }, nil
		})
		m.AddTask("sweep", func(ctx context.Context) error {
			j.add("the task begins, with the caches' error %v", m.Group().Ready())
			<-ctx.Done()
			time.Sleep(100 * time.Millisecond) // Time for the server to stop, if it does not wait.
			j.add("the task ends")
			return nil
		})
	})
	const begins = "the task begins, with the caches' error <nil>"
	j.waitFor(t, begins)
	m.stop()
	must(t, m.wait())
	j.want(t, "the server starts", begins, "the task ends", "the server stops")
}

func TestCachesOutlastTheTasks(t *testing.T) {
	w := newWorld(t)
	var widgets *controller.View[*sample.Widget, *sample.Widget]
	running, finish := make(chan struct{}), make(chan struct{})
	o := manager.Options{Name: "shop", LeaderElect: true, ShutdownGrace: time.Hour}
	m := w.embed(w.cluster.Config(), o, func(m *manager.Manager) {
		source := cache.Whole(sample.WidgetKind(sample.Group), cache.Options{})
		idle := func(context.Context, *sample.Widget) (ctrl.Result, error) { return ctrl.Done(), nil }
		widgets = controller.New(m.Group(), "reader", source, controller.Spec[*sample.Widget]{Reconcile: idle}).Cache()
		m.AddLeaderTask("sweep", func(context.Context) error {
			close(running)
			orEnd(t, finish)
			return nil
		})
	})
	testcluster.Receive(t, running, "the task")
	m.stop()
	time.Sleep(100 * time.Millisecond) // Time for the caches to stop, if they do not wait.
	w.put("late", "")
	testcluster.Eventually(t, func() error {
		_, err := widgets.Get(ctrl.Key{Namespace: w.namespace, Name: "late"})
		return err
	})
	close(finish)
	must(t, m.wait())
}

func TestAServerThatDoesNotStartEndsTheRun(t *testing.T) {
	w := newWorld(t)
	broken := errors.New("no certificate")
	for name, test := range map[string]struct {
		interrupt func(*embedded)
		want      error
	}{
		"it fails":             {nil, broken},
		"a shutdown begins":    {func(m *embedded) { m.stop() }, nil},
		"the run is cut short": {func(m *embedded) { m.Abort() }, manager.ErrAborted},
	} {
		t.Run(name, func(t *testing.T) {
			var j journal
			proxy := w.cluster.Proxy(t, nil)
			m := w.embed(proxy.Config(), manager.Options{LeaderElect: true}, func(m *manager.Manager) {
				m.AddServer(func(context.Context) (func(), error) {
					return func() { j.add("the first server stops") }, nil
				})
				m.AddServer(func(ctx context.Context) (func(), error) {
					j.add("the second server tries")
					if test.interrupt == nil {
						return nil, broken
					}
					<-ctx.Done()
					return nil, ctx.Err()
				})
			})
			j.waitFor(t, "the second server tries")
			if test.interrupt != nil {
				test.interrupt(m)
			}
			if err := m.wait(); !errors.Is(err, test.want) {
				t.Errorf("Run returned %v, want %v", err, test.want)
			}
			j.want(t, "the second server tries", "the first server stops")
			if requests := proxy.Requests(faultproxy.Match{}); len(requests) > 0 {
				t.Errorf("a later phase sent %v", requests)
			}
		})
	}
}

// Widgets are stored as v2 and reconciled as v1, so the API server can neither list nor write one for the manager
// without calling the manager's webhook.
func TestAConversionWebhookServesTheFirstListAndTheLastWrite(t *testing.T) {
	w := newWorld(t)
	w.group = w.namespace + ".example.com"
	var serving atomic.Bool
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if !serving.Load() {
			http.Error(reply, "the manager does not serve", http.StatusServiceUnavailable)
		} else if err := convert(reply, r); err != nil {
			http.Error(reply, err.Error(), http.StatusBadRequest)
		}
	}))
	defer webhook.Close()
	w.installConvertedCRD(webhook)

	reconciling, finish := make(chan struct{}, 1), make(chan struct{})
	r := &sample.Reconciler{Group: w.group, Hook: func(_ context.Context, widget *sample.Widget) (ctrl.Result, error) {
		reconciling <- struct{}{}
		orEnd(t, finish)
		widget.Status.Token = "saved during the shutdown"
		return ctrl.Done(), nil
	}}
	m := w.embedWith(r, w.cluster.Config(), manager.Options{ShutdownGrace: time.Hour}, func(m *manager.Manager) {
		m.AddServer(func(context.Context) (func(), error) {
			serving.Store(true)
			return func() { serving.Store(false) }, nil
		})
	})
	testcluster.Receive(t, reconciling, "the first reconcile")
	m.stop()
	close(finish)
	must(t, m.wait())

	stored, err := w.widgetsAt(w.group, "v2").Get(t.Context(), "x", metav1.GetOptions{})
	must(t, err)
	if token, _, _ := unstructured.NestedString(stored.Object, "status", "token"); token != "saved during the shutdown" {
		t.Errorf("the status is %v", stored.Object["status"])
	}
}

// installConvertedCRD stores a Widget "x" as v2, and returns once reading it as v1 calls the webhook, which refuses.
func (w *world) installConvertedCRD(webhook *httptest.Server) {
	t, ctx := w.t, w.t.Context()
	crds, err := manifest.ReadCRDs(filepath.Join(sample.Dir(), "config/crd"))
	must(t, err)
	crd := crds[0]
	crd.Name, crd.Spec.Group = "widgets."+w.group, w.group
	v1, v2 := crd.Spec.Versions[0], crd.Spec.Versions[0]
	v1.Storage, v2.Name = false, "v2"
	crd.Spec.Versions = []apiextensionsv1.CustomResourceDefinitionVersion{v1, v2}
	must(t, w.cluster.ApplyCRDs(ctx, crd))

	widget := &unstructured.Unstructured{}
	widget.SetAPIVersion(w.group + "/v2")
	widget.SetKind("Widget")
	widget.SetName("x")
	_, err = w.widgetsAt(w.group, "v2").Create(ctx, widget, metav1.CreateOptions{})
	must(t, err)

	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"conversion": apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook: &apiextensionsv1.WebhookConversion{
			ClientConfig:             &apiextensionsv1.WebhookClientConfig{URL: &webhook.URL, CABundle: bundle},
			ConversionReviewVersions: []string{"v1"},
		},
	}}})
	must(t, err)
	definitions := w.cluster.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	_, err = definitions.Patch(ctx, crd.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	testcluster.Eventually(t, func() error {
		_, err := w.widgets(w.group).Get(ctx, "x", metav1.GetOptions{})
		if err == nil || !strings.Contains(err.Error(), "conversion webhook") {
			return errors.Join(errors.New("the webhook is not called yet"), err)
		}
		return nil
	})
}

// convert answers a ConversionReview for versions that differ only in name.
func convert(reply http.ResponseWriter, r *http.Request) error {
	var review apiextensionsv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		return err
	}
	response := &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return err
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		response.ConvertedObjects = append(response.ConvertedObjects, runtime.RawExtension{Object: object})
	}
	review.Request, review.Response = nil, response
	reply.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(reply).Encode(review)
}
