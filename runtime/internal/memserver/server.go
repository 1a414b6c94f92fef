// Package memserver imitates an API server in memory, well enough for single reconciles.
// It keeps resource versions, generations, finalizers, status subresources and managed
// fields. It prunes every object and validates its metadata, and defaults and validates
// custom ones by their schema. It has no CEL rules, no defaults and no further validation
// for built-in kinds, and does not convert or watch.
package memserver

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

type object = unstructured.Unstructured

// Server is an http.RoundTripper that answers by itself.
type Server struct {
	mu      sync.Mutex
	custom  []Kind
	version int64
	objects map[key]*object
}

type key struct {
	resource        schema.GroupResource
	namespace, name string
}

func namespaceKey(name string) key { return key{resource: corev1.Resource("namespaces"), name: name} }

// New returns a server of the built-in kinds. It holds the namespaces of a new cluster and the given ones, and no other
// objects.
func New(namespaces ...string) *Server {
	// Version 1 is never given out: the runtime uses it to mean "absent".
	s := &Server{version: 2, objects: map[key]*object{}}
	initial := []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}
	for _, name := range append(initial, namespaces...) {
		o := &object{Object: map[string]any{"status": map[string]any{"phase": string(corev1.NamespaceActive)}}}
		o.SetName(name)
		o.SetLabels(map[string]string{corev1.LabelMetadataName: name})
		o.SetUID(uuid.NewUUID())
		o.SetCreationTimestamp(metav1.Now())
		o.SetResourceVersion(strconv.FormatInt(s.version, 10))
		s.objects[namespaceKey(name)] = o
	}
	return s
}

// Serve sets the kinds that are served beside the built-in ones.
func (s *Server) Serve(custom []Kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.custom = custom
}

// request is a parsed request for a known kind.
type request struct {
	*http.Request
	kube.Target
	kind Kind
	body []byte
}

func (r request) key() key { return key{r.Resource.GroupResource(), r.Namespace, r.Name} }

// RoundTrip answers in JSON.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	r, body, err := wire.ReadRequest(r)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	code, reply, err := s.serve(r, body)
	if err == nil {
		return wire.Reply(r, code, reply)
	}
	var failure *apierrors.StatusError
	if !errors.As(err, &failure) {
		failure = apierrors.NewBadRequest(err.Error())
	}
	return wire.StatusReply(r, failure.Status())
}

func (s *Server) serve(raw *http.Request, body []byte) (code int, reply any, err error) {
	target, _ := kube.ParsePath(raw.URL.Path)
	kinds := slices.Concat(s.custom, BuiltIn(target.Resource.GroupVersion()))
	i := slices.IndexFunc(kinds, func(k Kind) bool { return k.GVR() == target.Resource })
	if i < 0 || !kinds[i].serves(target) {
		return 0, nil, apierrors.NewGenericServerResponse(
			http.StatusNotFound, raw.Method, schema.GroupResource{}, "", "", 0, false)
	}
	r := request{raw, target, kinds[i], body}
	live := s.objects[r.key()]
	collection := r.Name == ""
	switch {
	case len(body) > maxRequestBytes:
		return 0, nil, apierrors.NewRequestEntityTooLargeError("limit is " + strconv.Itoa(maxRequestBytes))
	case r.kind.is(reviews):
		return 0, nil, errors.New("offline, nobody answers a " + r.kind.GVK.Kind + ": use ctrltest.Start, or give the reconciler a fake")
	case collection && r.Method == http.MethodGet && !r.URL.Query().Has("watch"):
		reply, err = s.list(r)
		return http.StatusOK, reply, err
	case collection && r.Method == http.MethodPost:
		reply, err = s.create(r)
		return http.StatusCreated, reply, err
	case collection:
		return 0, nil, apierrors.NewMethodNotSupported(r.key().resource, "a watch or a deletion of many, offline,")
	case live == nil && r.isApply() && r.Subresource == "":
		reply, err = s.apply(r, nil)
		return http.StatusCreated, reply, err
	case live == nil:
		return 0, nil, apierrors.NewNotFound(r.key().resource, r.Name)
	}
	live = r.view(live)
	switch {
	case r.Method == http.MethodGet:
		reply = live
	case r.Method == http.MethodDelete:
		reply, err = s.delete(r, live)
	case r.isApply():
		reply, err = s.apply(r, live)
	default:
		reply, err = s.update(r, live)
	}
	return http.StatusOK, reply, err
}

func (k Kind) serves(t kube.Target) bool {
	return (t.Subresource == "" || t.Subresource == "status" && k.StatusSubresource) && (k.Namespaced || t.Namespace == "")
}

// view returns a copy of a stored object in the version that r asks for.
func (r request) view(stored *object) *object {
	o := stored.DeepCopy()
	o.SetGroupVersionKind(r.kind.GVK)
	return o
}

func (s *Server) list(r request) (any, error) {
	byLabel, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return nil, err
	}
	byField, err := r.fieldSelector()
	if err != nil {
		return nil, err
	}
	items := []*object{}
	for k, o := range s.objects {
		if k.resource == r.key().resource && (r.Namespace == "" || r.Namespace == k.namespace) &&
			byLabel.Matches(labels.Set(o.GetLabels())) && byField.Matches(r.kind.fieldsOf(r.view(o), byField)) {
			items = append(items, r.view(o))
		}
	}
	slices.SortFunc(items, func(a, b *object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return struct {
		metav1.TypeMeta
		Metadata metav1.ListMeta `json:"metadata"`
		Items    []*object       `json:"items"`
	}{
		metav1.TypeMeta{APIVersion: r.kind.GVK.GroupVersion().String(), Kind: r.kind.GVK.Kind + "List"},
		metav1.ListMeta{ResourceVersion: strconv.FormatInt(s.version, 10)},
		items,
	}, nil
}
