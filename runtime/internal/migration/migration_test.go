package migration

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr/testr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

const boats = 10

// world has boats in two namespaces that were stored as v1, of a CRD that now stores v2.
type world struct {
	*testing.T
	*testcluster.Cluster
	group      string
	namespaces []string
	// versions are the resourceVersions of the boats as they were created.
	versions map[string]string
	// specOfV2 holds the fields that v2 declares, if any.
	specOfV2 map[string]apiextensionsv1.JSONSchemaProps
	// unserved is the version that is not served, if any.
	unserved string
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{T: t, Cluster: testcluster.Shared(t, testcluster.List), versions: map[string]string{}}
	w.namespaces = []string{w.Namespace(t), w.Namespace(t)}
	w.group = w.namespaces[0] + ".example.com"
	w.define("v1", "v1", "v2")
	for i := range boats {
		boat, err := w.apply("v1", w.namespaces[i%2], fmt.Sprint("boat", i), map[string]any{"size": int64(1), "colour": "red"})
		w.must(err)
		w.versions[boat.GetName()] = boat.GetResourceVersion()
	}
	w.define("v2", "v1", "v2")
	return w
}

func (w *world) define(storage string, versions ...string) {
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "boats." + w.group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: w.group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "boats", Kind: "Boat"},
		},
	}
	for _, name := range versions {
		root := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)}
		if name == "v2" && w.specOfV2 != nil {
			root.Properties = map[string]apiextensionsv1.JSONSchemaProps{"spec": {Type: "object", XPreserveUnknownFields: ptr.To(true), Properties: w.specOfV2}}
		}
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{
			Name: name, Served: name != w.unserved, Storage: name == storage,
			Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root},
		})
	}
	w.must(w.ApplyCRDs(w.Context(), crd))
}

func (w *world) boats(version string) dynamic.NamespaceableResourceInterface {
	return w.Dynamic.Resource(schema.GroupVersionResource{Group: w.group, Version: version, Resource: "boats"})
}

func (w *world) apply(version, namespace, name string, spec map[string]any) (*unstructured.Unstructured, error) {
	boat := &unstructured.Unstructured{Object: map[string]any{"apiVersion": w.group + "/" + version, "kind": "Boat", "spec": spec}}
	boat.SetName(name)
	return w.boats(version).Namespace(namespace).Apply(w.Context(), name, boat, metav1.ApplyOptions{FieldManager: "user"})
}

func (w *world) list() []unstructured.Unstructured {
	list, err := w.boats("v2").List(w.Context(), metav1.ListOptions{})
	w.must(err)
	return list.Items
}

func (w *world) definition() *unstructured.Unstructured {
	crd, err := w.Dynamic.Resource(kube.CRDs().GroupVersionResource).Get(w.Context(), "boats."+w.group, metav1.GetOptions{})
	w.must(err)
	return crd
}

func (w *world) crd() (stored []string, progress string) {
	crd := w.definition()
	stored, _, _ = unstructured.NestedStringSlice(crd.Object, "status", "storedVersions")
	return stored, crd.GetAnnotations()["ctrlgen.dev/migration"]
}

func (w *world) awaitStored(want ...string) {
	w.Helper()
	testcluster.Eventually(w, func() error {
		if stored, _ := w.crd(); !slices.Equal(stored, want) {
			return fmt.Errorf("the stored versions are %v", stored)
		}
		return nil
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// migrate runs a migrator until stop is called. before sees the name of each boat that it patches, and may answer in
// the server's place with a status code.
func (w *world) migrate(before func(name string) int) (stop func()) {
	config := w.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/boats/") {
				if code := before(path.Base(r.URL.Path)); code != 0 {
					return &http.Response{StatusCode: code, Body: io.NopCloser(strings.NewReader("no"))}, nil
				}
			}
			return next.RoundTrip(r)
		})
	})
	client, err := kube.NewUnthrottledClient(config)
	w.must(err)
	m := &Migrator{Client: client, CRD: "boats." + w.group, Pace: Pace{Settle: time.Second, Retry: 100 * time.Millisecond, Rate: 20, Batch: 3}}
	ctx, cancel := context.WithCancel(klog.NewContext(w.Context(), testr.New(w.T)))
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(ctx) }) // it returns nil
	stop = func() { cancel(); running.Wait() }
	w.Cleanup(stop)
	return stop
}

func TestG19AMigrationRewritesAllAndLosesNoConcurrentWrite(t *testing.T) {
	w := newWorld(t)
	var times []time.Time
	stop := w.migrate(func(name string) int {
		times = append(times, time.Now())
		var err error
		switch boats := w.boats("v1").Namespace(w.namespaces[0]); name {
		case "boat2":
			_, err = boats.Patch(w.Context(), name, types.MergePatchType, []byte(`{"spec":{"size":2}}`), metav1.PatchOptions{})
		case "boat4":
			err = boats.Delete(w.Context(), name, metav1.DeleteOptions{})
		}
		if err != nil {
			t.Error(err)
		}
		return 0
	})
	w.awaitStored("v2")
	stop()

	for _, boat := range w.list() {
		size, _, _ := unstructured.NestedInt64(boat.Object, "spec", "size")
		if boat.GetResourceVersion() == w.versions[boat.GetName()] || (size == 2) != (boat.GetName() == "boat2") {
			t.Errorf("this was not rewritten, or has lost a write: %v", boat)
		}
	}
	if _, progress := w.crd(); len(times) != boats || !strings.Contains(progress, `"done":10,"total":10`) {
		t.Errorf("after %d patches the progress is %s", len(times), progress)
	}
	entries := w.definition().GetManagedFields()
	if !slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "ctrlgen.dev/migration" }) {
		t.Errorf("the CRD's managers are %v", entries)
	}
	if took := times[boats-1].Sub(times[0]); took < (boats-2)*time.Second/20 {
		t.Errorf("the rate is not limited: all patches were sent within %v", took)
	}
}

func TestG19AMigrationThatMayNotListIsCompleteOnlyWithNothingToDo(t *testing.T) {
	w := newWorld(t)
	config, err := w.User(t.Context(), w.namespaces[0], testcluster.Rule("apiextensions.k8s.io", "customresourcedefinitions", "get"))
	w.must(err)
	client, err := kube.NewUnthrottledClient(config)
	w.must(err)
	narrowed := &Migrator{Client: client, CRD: "boats." + w.group, Narrowed: true}
	attempt := func() error { return narrowed.migrate(t.Context(), editionOf(w.definition())) }

	if err := attempt(); !kube.Denied(err) {
		t.Errorf("with old objects it gives %v", err)
	}
	stop := w.migrate(func(string) int { return 0 })
	w.awaitStored("v2")
	stop()
	w.must(attempt())

	w.unserved = "v1"
	w.define("v2", "v1", "v2")
	if err := attempt(); !kube.Denied(err) {
		t.Errorf("with a version that is not served it gives %v", err)
	}
}

func TestAMigrationResumesAfterAKill(t *testing.T) {
	w := newWorld(t)
	patched, stuck := 0, make(chan struct{}, 1)
	stop := w.migrate(func(string) int {
		if patched++; patched <= 7 {
			return 0
		}
		select {
		case stuck <- struct{}{}:
		default:
		}
		return http.StatusForbidden
	})
	testcluster.Receive(t, stuck, "the eighth patch")
	stop()
	w.awaitStored("v1", "v2")

	patched = 0
	stop = w.migrate(func(string) int { patched++; return 0 })
	w.awaitStored("v2")
	if stop(); patched < 3 || patched > 4 {
		t.Errorf("the successor has sent %d patches, for 3 boats that were left and 1 that was not noted", patched)
	}
}

func TestG19NothingIsTrimmedWhileAnObjectIsRefused(t *testing.T) {
	w := newWorld(t)
	patches, refusals := map[string]int{}, []int{http.StatusForbidden, http.StatusNotFound, http.StatusInternalServerError}
	stop := w.migrate(func(name string) int {
		if patches[name]++; name != "boat0" || patches[name] > len(refusals) {
			return 0
		}
		if stored, _ := w.crd(); len(stored) != 2 {
			t.Errorf("the stored versions are %v already", stored)
		}
		return refusals[patches[name]-1] // a 404 that is not the server's is no deletion
	})
	w.awaitStored("v2")
	if stop(); patches["boat0"] != len(refusals)+1 || patches["boat9"] != 1 {
		t.Errorf("the patches were %v", patches)
	}
}

func TestG19NothingIsTrimmedWhileAnObjectHasNoNamespace(t *testing.T) {
	w := newWorld(t)
	namespaces, name := w.Client.CoreV1().Namespaces(), w.namespaces[0]
	w.must(namespaces.Delete(t.Context(), name, metav1.DeleteOptions{}))
	stuck, err := namespaces.Get(t.Context(), name, metav1.GetOptions{})
	w.must(err)
	stuck.Spec.Finalizers = nil
	_, err = namespaces.Finalize(t.Context(), stuck, metav1.UpdateOptions{})
	w.must(err)

	patches, retried := 0, make(chan struct{})
	w.migrate(func(name string) int {
		if name != "boat0" {
			return 0
		}
		if patches++; patches == 2 {
			close(retried)
		}
		return 0
	})
	testcluster.Receive(t, retried, "a second patch of an object with no namespace")
	w.awaitStored("v1", "v2")
	_, err = namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	w.must(err)
	w.awaitStored("v2")
}

func TestAMigrationOwnsNoDefaultThatItStores(t *testing.T) {
	w := newWorld(t)
	w.specOfV2 = map[string]apiextensionsv1.JSONSchemaProps{"masts": {Type: "integer", Default: &apiextensionsv1.JSON{Raw: []byte("1")}}}
	w.define("v2", "v1", "v2")
	w.migrate(func(string) int { return 0 })
	w.awaitStored("v2")
	if boat := w.list()[0]; fmt.Sprint(boat.Object["spec"]) != "map[colour:red masts:1 size:1]" || len(boat.GetManagedFields()) != 1 {
		t.Errorf("got %v", boat)
	}
	_, err := w.apply("v2", w.namespaces[0], "boat0", map[string]any{"masts": int64(2)})
	w.must(err)
}

func TestG19AChangedStorageVersionStartsTheMigrationAgain(t *testing.T) {
	w := newWorld(t)
	patched := 0
	stop := w.migrate(func(string) int {
		if patched++; patched == boats {
			w.define("v1", "v1", "v2")
			w.define("v2", "v1", "v2")
		}
		return 0
	})
	w.awaitStored("v2")
	if stop(); patched != 2*boats {
		t.Errorf("it has sent %d patches", patched)
	}
}

func TestG19AnApplyWorksAfterItsVersionIsRemoved(t *testing.T) {
	w := newWorld(t)
	w.migrate(func(string) int { return 0 })
	w.awaitStored("v2")
	w.define("v2", "v2")
	testcluster.Eventually(t, func() error {
		for _, boat := range w.list() {
			if entries := boat.GetManagedFields(); len(entries) != 1 || entries[0].APIVersion != w.group+"/v2" {
				return fmt.Errorf("the managers are %v", entries)
			}
		}
		return nil
	})
	boat, err := w.apply("v2", w.namespaces[0], "boat0", map[string]any{"size": int64(3)})
	w.must(err)
	if got := fmt.Sprint(boat.Object["spec"]); got != "map[size:3]" {
		t.Errorf("the spec is %s, so its manager has lost its fields", got)
	}
}
