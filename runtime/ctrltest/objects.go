package ctrltest

import (
	"context"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/memserver"
)

// A ref names an object on the server.
type ref struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

func (r ref) String() string { return r.resource.Resource + " " + path.Join(r.namespace, r.name) }

func (e *Env) resource(r ref) dynamic.ResourceInterface {
	return e.client.Resource(r.resource).Namespace(r.namespace)
}

// locate says where obj lives, and puts it in the test's namespace if it needs one.
func (e *Env) locate(obj cache.Object) (ref, memserver.Kind) {
	e.t.Helper()
	ctx, cancel := e.context()
	defer cancel()
	kind, err := e.kinds.of(ctx, obj)
	e.check(e.explainLeftOut(err), "finding the object's resource")
	if !kind.Namespaced {
		obj.SetNamespace("")
	} else if obj.GetNamespace() == "" {
		obj.SetNamespace(e.Namespace)
	}
	return ref{kind.GVR(), obj.GetNamespace(), obj.GetName()}, kind
}

// send gives obj to request, and refreshes it from the reply.
func send(
	obj cache.Object, kind memserver.Kind, request func(*unstructured.Unstructured) (*unstructured.Unstructured, error),
) error {
	data, err := json.Marshal(obj)
	if err != nil {
		return err
	}
	u := new(unstructured.Unstructured)
	if err := json.Unmarshal(data, &u.Object); err != nil {
		return err
	}
	u.SetGroupVersionKind(kind.GVK)
	u, err = request(u)
	if err != nil {
		return err
	}
	return overwrite(obj, u)
}

// overwrite clears into first, since decoding would keep what the server has dropped.
func overwrite(into, from any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	reflect.ValueOf(into).Elem().SetZero()
	return json.Unmarshal(data, into)
}

func (e *Env) read(ctx context.Context, at ref, obj cache.Object) error {
	live, err := e.resource(at).Get(ctx, at.name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	return overwrite(obj, live)
}

// Create creates obj. As on any server, its status is dropped if the kind has a
// status subresource: follow with UpdateStatus.
func (e *Env) Create(obj cache.Object) {
	e.t.Helper()
	at, _ := e.locate(obj)
	e.check(e.TryCreate(obj), "creating "+at.String())
}

// TryCreate is Create for a test that expects a refusal: it returns the server's error.
func (e *Env) TryCreate(obj cache.Object) error {
	e.t.Helper()
	at, kind := e.locate(obj)
	ctx, cancel := e.context()
	defer cancel()
	create := func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return e.resource(at).Create(ctx, u, metav1.CreateOptions{FieldManager: fieldManager})
	}
	err := send(obj, kind, create)
	if e.exploring != nil && apierrors.IsAlreadyExists(err) {
		e.awaitMore() // the paused controller's finalizer may hold an earlier object
		err = send(obj, kind, create)
	}
	if err == nil {
		at.name = obj.GetName()
		e.created = append(e.created, at)
	}
	return err
}

// fieldManager sets the test's writes apart from the controller's.
const fieldManager = "ctrltest"

// Get refreshes obj, which must exist.
func (e *Env) Get(obj cache.Object) {
	e.t.Helper()
	if !e.Exists(obj) {
		at, _ := e.locate(obj)
		e.t.Fatalf("ctrltest: %s does not exist", at)
	}
}

// Exists reports whether obj exists, and refreshes it if so.
func (e *Env) Exists(obj cache.Object) bool {
	e.t.Helper()
	at, _ := e.locate(obj)
	e.awaitToRead(at)
	ctx, cancel := e.context()
	defer cancel()
	err := e.read(ctx, at, obj)
	if apierrors.IsNotFound(err) {
		return false
	}
	e.check(err, "getting "+at.String())
	return true
}

// List fills a list, such as a *corev1.ConfigMapList, with the objects in the
// test's namespace, or with all of a cluster-scoped kind.
func (e *Env) List(list runtime.Object) {
	e.t.Helper()
	item, err := itemOf(list)
	e.check(err, "listing")
	at, _ := e.locate(item)
	e.awaitToRead(at)
	ctx, cancel := e.context()
	defer cancel()
	live, err := e.resource(at).List(ctx, metav1.ListOptions{})
	if err == nil {
		err = overwrite(list, live)
	}
	e.check(err, "listing "+at.String())
}

// itemOf returns an empty item of a list.
func itemOf(list runtime.Object) (cache.Object, error) {
	if items, ok := reflect.TypeOf(list).Elem().FieldByName("Items"); ok && items.Type.Kind() == reflect.Slice {
		t := items.Type.Elem()
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		switch item := reflect.New(t).Interface().(type) {
		case *unstructured.Unstructured:
			gvk := list.GetObjectKind().GroupVersionKind()
			item.SetGroupVersionKind(gvk.GroupVersion().WithKind(strings.TrimSuffix(gvk.Kind, "List")))
			return item, nil
		case cache.Object:
			return item, nil
		}
	}
	return nil, fmt.Errorf("%T is not a list of objects", list)
}

// Update refreshes obj, calls edit to change it, and saves it. It begins again if
// the controller wrote in between.
func (e *Env) Update(obj cache.Object, edit func()) {
	e.t.Helper()
	e.update(obj, edit, false)
}

// TryUpdate is Update for a test that expects a refusal: it returns the server's error.
func (e *Env) TryUpdate(obj cache.Object, edit func()) error {
	e.t.Helper()
	ctx, cancel := e.context()
	defer cancel()
	return e.tryUpdate(ctx, obj, false, edit)
}

// UpdateStatus is Update for the status, with which a test can play the kubelet or
// another controller.
func (e *Env) UpdateStatus(obj cache.Object, edit func()) {
	e.t.Helper()
	e.update(obj, edit, true)
}

func (e *Env) update(obj cache.Object, edit func(), status bool) {
	e.t.Helper()
	at, _ := e.locate(obj)
	ctx, cancel := e.context()
	defer cancel()
	e.check(e.tryUpdate(ctx, obj, status, edit), "updating "+at.String())
}

// tryUpdate returns the server's refusal of the write.
func (e *Env) tryUpdate(ctx context.Context, obj cache.Object, status bool, edit func()) error {
	e.t.Helper()
	at, kind := e.locate(obj)
	e.awaitUnlessOwn(at)
	var subresource []string
	if status && kind.StatusSubresource {
		subresource = []string{"status"}
	}
	for {
		e.check(e.read(ctx, at, obj), "getting "+at.String())
		edit()
		err := send(obj, kind, func(u *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			return e.resource(at).Update(ctx, u, metav1.UpdateOptions{FieldManager: fieldManager}, subresource...)
		})
		if !apierrors.IsConflict(err) {
			return err
		}
	}
}

// Delete asks for obj's deletion, which its finalizers may hold up. A Pod gets no
// grace period, for there is no kubelet to end it.
func (e *Env) Delete(obj cache.Object) {
	e.t.Helper()
	at, _ := e.locate(obj)
	e.awaitUnlessOwn(at)
	ctx, cancel := e.context()
	defer cancel()
	e.check(e.delete(ctx, at), "deleting "+at.String())
}

func (e *Env) delete(ctx context.Context, at ref) error {
	return e.resource(at).Delete(ctx, at.name, metav1.DeleteOptions{
		GracePeriodSeconds: ptr.To(int64(0)), PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
}

// removeCreated deletes what the test made, so that the next test does not see it. The
// controller has stopped by then, so this also removes the objects' finalizers.
func (e *Env) removeCreated() {
	e.t.Helper()
	all := append(slices.Clone(e.created), e.traffic.creations()...)
	for _, at := range slices.Backward(all) {
		ctx, cancel := e.context()
		err := e.remove(ctx, at)
		cancel()
		if err != nil && !apierrors.IsNotFound(err) {
			e.t.Logf("ctrltest: %s stays on the server: %v", at, err)
		}
	}
}

func (e *Env) remove(ctx context.Context, at ref) error {
	if err := e.delete(ctx, at); err != nil {
		return err
	}
	patch := []byte(`{"metadata":{"finalizers":null}}`)
	live, err := e.resource(at).Patch(ctx, at.name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err == nil && at.resource.GroupResource() == corev1.Resource("namespaces") {
		// A namespace has a second list of finalizers.
		live.SetResourceVersion("")
		unstructured.RemoveNestedField(live.Object, "spec", "finalizers")
		_, err = e.resource(at).Update(ctx, live, metav1.UpdateOptions{}, "finalize")
	}
	return err
}
