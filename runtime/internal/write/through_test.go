package write

import (
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// nodeAt answers every request with a node at that version.
type nodeAt string

func (version nodeAt) RoundTrip(*http.Request) (*http.Response, error) {
	body := fmt.Sprintf(`{"metadata":{"name":"a","uid":"u","resourceVersion":%q}}`, version)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestPatchDecodesOnlyWhatTheWatchHasNot(t *testing.T) {
	nodes := kube.Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "nodes"}, Kind: "Node", Type: reflect.TypeFor[*corev1.Node]()}
	for name, c := range map[string]struct {
		reply                        nodeAt
		terminating, sibling, reused bool
	}{
		"the event came first":       {reply: "2", reused: true},
		"the reply came first":       {reply: "3"},
		"the last finalizer may go":  {reply: "2", terminating: true},
		"another cache needs it too": {reply: "2", sibling: true},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			set, err := mirror.NewSet(&rest.Config{Host: "http://127.0.0.1", Transport: c.reply}, "", 0)
			must(err)
			cache, err := set.Open(mirror.Spec{Resource: nodes}, mirror.Needs{})
			must(err)
			if c.sibling {
				_, err = set.Open(mirror.Spec{Resource: nodes, MetadataOnly: true}, mirror.Needs{})
				must(err)
			}
			key, watched := kube.Key{Name: "a"}, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "u", ResourceVersion: "2"}}
			if c.terminating {
				watched.DeletionTimestamp = new(metav1.Now())
			}
			cache.Part("").Store.Apply(store.Change{Key: key, Item: cache.Part("").Store.NewItem(kube.Wrap(watched), false), Position: "2"})

			obj, err := patch(t.Context(), cache, key, kube.Patch{})
			must(err)
			if reused := obj.Value == kube.Typed(watched); reused != c.reused || obj.Value.GetResourceVersion() != string(c.reply) {
				t.Errorf("got version %s, reused: %v; want %s, %v", obj.Value.GetResourceVersion(), reused, c.reply, c.reused)
			}
		})
	}
}
