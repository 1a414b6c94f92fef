//go:build unix

package manager_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A world is one test's namespace, and the gate that its replicas' reconciles go through.
// The gate holds a reconcile whose Widget has the note "block" or "hang" until it is opened.
type world struct {
	t                *testing.T
	cluster          *testcluster.Cluster
	namespace, group string
	gate             *httptest.Server
	open             func()

	mu         sync.Mutex
	reconciles []*reconcile
}

type reconcile struct {
	replica, name, note, token string
	ended, cancelled           bool
	// beside names the other replicas that were in a reconcile when this one began.
	beside []string
}

// installed holds a function for each cluster that installs the sample's CRD once.
var installed sync.Map

func newWorld(t *testing.T) *world {
	t.Parallel()
	return newWorldOn(t, testcluster.Shared(t, testcluster.List))
}

func newWorldOn(t *testing.T, c *testcluster.Cluster) *world {
	opened := make(chan struct{})
	w := &world{t: t, cluster: c, namespace: c.Namespace(t), group: sample.Group, open: sync.OnceFunc(func() { close(opened) })}
	install, _ := installed.LoadOrStore(c, sync.OnceValue(func() error { return w.installCRD(sample.Group) }))
	must(t, install.(func() error)())

	w.gate = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		p := &reconcile{replica: r.URL.Path[1:], name: r.FormValue("name"), note: r.FormValue("note"), token: r.FormValue("token")}
		w.mu.Lock()
		for _, other := range w.reconciles {
			if !other.ended && other.replica != p.replica {
				p.beside = append(p.beside, other.replica)
			}
		}
		w.reconciles = append(w.reconciles, p)
		w.mu.Unlock()
		if p.note == "block" || p.note == "hang" {
			select {
			case <-opened:
			case <-r.Context().Done():
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		p.ended, p.cancelled = true, r.Context().Err() != nil
	}))
	t.Cleanup(w.gate.Close)
	return w
}

func (w *world) installCRD(group string) error {
	crds, err := manifest.ReadCRDs(filepath.Join(sample.Dir(), "config/crd"))
	if err != nil {
		return err
	}
	crds[0].Name, crds[0].Spec.Group = "widgets."+group, group
	return w.cluster.ApplyCRDs(w.t.Context(), crds...)
}

func (w *world) widgets(group string) dynamic.ResourceInterface { return w.widgetsAt(group, "v1") }

func (w *world) widgetsAt(group, version string) dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Group: group, Version: version, Resource: "widgets"}
	return w.cluster.Dynamic.Resource(resource).Namespace(w.namespace)
}

// put creates or changes a Widget. A note that is no string does not decode.
func (w *world) put(name string, note any, labels ...string) { w.putIn(w.group, name, note, labels...) }

func (w *world) putIn(group, name string, note any, labels ...string) {
	w.t.Helper()
	u := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Widget", "spec": map[string]any{"note": note}}}
	u.SetName(name)
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		must(w.t, unstructured.SetNestedField(u.Object, value, "metadata", "labels", key))
	}
	body, err := u.MarshalJSON()
	must(w.t, err)
	_, err = w.widgets(group).Patch(w.t.Context(), name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "test"})
	must(w.t, err)
}

// waitUntilDone waits until a Widget's present generation is Ready, and returns its token.
func (w *world) waitUntilDone(name string) (token string) {
	w.t.Helper()
	testcluster.Eventually(w.t, func() error {
		u, err := w.widgets(w.group).Get(w.t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		token, _, _ = unstructured.NestedString(u.Object, "status", "token")
		observed, _, _ := unstructured.NestedInt64(u.Object, "status", "observedGeneration")
		conditions, _, _ := unstructured.NestedSlice(u.Object, "status", "conditions")
		if observed != u.GetGeneration() || len(conditions) == 0 || conditions[0].(map[string]any)["status"] != "True" {
			return fmt.Errorf("%s has the status %v", name, u.Object["status"])
		}
		return nil
	})
	return token
}

// reconcilesOf returns a replica's reconciles for a Widget. An empty name matches all.
func (w *world) reconcilesOf(replica, name string) (found []reconcile) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.reconciles {
		if p.replica == replica && (name == "" || p.name == name) {
			found = append(found, *p)
		}
	}
	return found
}

func (w *world) waitForReconciles(replica, name string, n int) (found []reconcile) {
	w.t.Helper()
	testcluster.Eventually(w.t, func() error {
		if found = w.reconcilesOf(replica, name); len(found) < n {
			return fmt.Errorf("replica %s has begun %d of %d reconciles for %q", replica, len(found), n, name)
		}
		return nil
	})
	return found
}

func (w *world) waitForCancellation(replica, name string) {
	w.t.Helper()
	testcluster.Eventually(w.t, func() error {
		if found := w.reconcilesOf(replica, name); !slices.ContainsFunc(found, func(p reconcile) bool { return p.cancelled }) {
			return fmt.Errorf("none was cancelled: %+v", found)
		}
		return nil
	})
}

func (w *world) leaseHolder(name string) string {
	w.t.Helper()
	lease, err := w.cluster.Client.CoordinationV1().Leases(w.namespace).Get(w.t.Context(), name, metav1.GetOptions{})
	must(w.t, err)
	return *lease.Spec.HolderIdentity
}
