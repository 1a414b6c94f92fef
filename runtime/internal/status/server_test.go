package status

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

type widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Size int `json:"size,omitempty"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration,omitempty"`
		Conditions         []metav1.Condition `json:"conditions,omitempty"`
		ID                 string             `json:"id,omitempty"`
		Labels             map[string]string  `json:"labels,omitempty"`
		Note               string             `json:"note,omitempty"`
		Parts              []part             `json:"parts,omitempty"`
	} `json:"status"`
}

type part struct {
	Name  string `json:"name"`
	State string `json:"state,omitempty"`
}

func (w *widget) DeepCopyObject() runtime.Object { return fields.Clone(w) }

var key = kube.Key{Name: "a"}

// server is a Server with one object, and a cache that shows only what replies have told it.
type server struct {
	*testing.T
	saver    *Saver
	versions *Versions

	live    jsontree.Object // nil once it is deleted
	version int
	cached  *store.Item
	// failures answer the next patches.
	failures []error
	// dryRunFailures answer the next dry runs.
	dryRunFailures []error
	// admit judges the status that a patch or a dry run would leave. Nil takes any.
	admit func(status jsontree.Object) error
	// protobuf leaves the raw status out of the cache.
	protobuf    bool
	unavailable bool

	patches, reads, dryRuns int
}

// newServer returns a server whose object has that status.
func newServer(t *testing.T, status string) *server {
	res := kube.Resource{Kind: "Widget", StatusSubresource: true, Type: reflect.TypeFor[*widget]()}
	s := &server{T: t, saver: &Saver{Resource: res, Shape: ShapeOf(res.Type), Declared: true}, versions: new(Versions)}
	s.edit(`{"metadata":{"name":"a","uid":"u","generation":1},"status":` + status + "}")
	s.reply()
	return s
}

// edit is somebody else's merge patch, which the cache does not hear of.
func (s *server) edit(patch string) {
	tree, err := jsontree.Parse([]byte(patch))
	s.must(err)
	s.store(tree)
}

func (s *server) store(patch jsontree.Object) {
	s.version++
	s.live = merged(s.live, patch)
	jsontree.Member(s.live, "metadata")["resourceVersion"] = strconv.Itoa(s.version)
}

func merged(target any, patch jsontree.Object) jsontree.Object {
	result, _ := target.(jsontree.Object)
	if result == nil {
		result = jsontree.Object{}
	}
	for name, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(result, name)
		case jsontree.Object:
			result[name] = merged(result[name], value)
		default:
			result[name] = value
		}
	}
	return result
}

func (s *server) object() *kube.Object {
	value := &widget{}
	s.must(json.Unmarshal([]byte(s.encode(s.live)), value))
	return &kube.Object{Value: value, Status: []byte(s.encode(s.live["status"]))}
}

// reply shows the live object in the cache.
func (s *server) reply() write.Reply {
	if s.live == nil {
		s.cached = nil
		return write.Reply{}
	}
	obj := s.object()
	if s.protobuf {
		obj.Status = nil
	}
	s.cached = store.New(store.Form{Resource: s.saver.Resource, KeepStatus: true}, store.Scope{}).NewItem(obj, false)
	return write.Reply{Object: obj, Item: s.cached}
}

func (s *server) Cached(kube.Key) *store.Item { return s.cached }
func (s *server) Available() bool             { return !s.unavailable }

func (s *server) Reread(context.Context, kube.Key) (write.Reply, error) {
	s.reads++
	return s.reply(), nil
}

func (s *server) GetJSON(context.Context, kube.Key) (*kube.Object, error) {
	s.reads++
	return s.object(), nil
}

func (s *server) Patch(_ context.Context, on kube.Identity, subresource string, body jsontree.Object) (write.Reply, error) {
	s.patches++
	res := s.saver.Resource
	switch {
	case len(s.failures) > 0:
		err := s.failures[0]
		s.failures = s.failures[1:]
		return write.Reply{}, err
	case s.live == nil:
		return write.Reply{}, apierrors.NewNotFound(res.GroupResource(), key.Name)
	case on.Version != strconv.Itoa(s.version):
		return write.Reply{}, apierrors.NewConflict(res.GroupResource(), key.Name, errors.New("modified"))
	}
	if err := s.refusal(body); err != nil {
		return write.Reply{}, err
	}
	s.equal("the patch goes to /status", subresource == "status", res.StatusSubresource)
	if subresource == "" {
		body["metadata"] = jsontree.Object{"generation": s.object().Value.GetGeneration() + 1}
	}
	s.edit(s.encode(body))
	reply := s.reply()
	s.versions.Wrote(on.Version, reply.Item)
	return reply, nil
}

func (s *server) TryPatch(_ context.Context, _ kube.Identity, _ string, body jsontree.Object) error {
	s.dryRuns++
	if len(s.dryRunFailures) > 0 {
		err := s.dryRunFailures[0]
		s.dryRunFailures = s.dryRunFailures[1:]
		return err
	}
	return s.refusal(body)
}

func (s *server) refusal(patch jsontree.Object) error {
	if s.admit == nil {
		return nil
	}
	live, liveErr := jsontree.Parse([]byte(s.encode(s.live)))
	sent, sentErr := jsontree.Parse([]byte(s.encode(patch)))
	s.must(errors.Join(liveErr, sentErr))
	return s.admit(jsontree.Member(merged(live, sent), "status"))
}

// reconcile begins one on the cached object.
func (s *server) reconcile() (*Draft, *widget) {
	s.versions = new(Versions)
	obj := fields.Clone(s.cached.Value.(*widget))
	return s.saver.Draft(s, s.versions, s.cached, obj), obj
}

func (s *server) status() string { return s.encode(s.live["status"]) }

func (s *server) stored() *widget { return s.object().Value.(*widget) }

func (s *server) encode(tree any) string {
	data, err := json.Marshal(tree)
	s.must(err)
	return string(data)
}

func (s *server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *server) fails(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got the error %v, want %v", err, want)
	}
}

func (s *server) equal(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
