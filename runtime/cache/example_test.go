package cache_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
)

var pods = cache.Kind[*corev1.Pod]{Version: "v1", Kind: "Pod", Resource: "pods", Namespaced: true}

// Placement is all that this program needs to know of a Pod.
type Placement struct{ Pod, Node string }

func place(pod *corev1.Pod) (*Placement, error) {
	return &Placement{Pod: pod.Name, Node: pod.Spec.NodeName}, nil
}

func Example() {
	server := serve("application/json", func(*http.Request) []byte {
		return []byte(`{"metadata":{"resourceVersion":"9"},"items":[
			{"metadata":{"namespace":"shop","name":"web"},"spec":{"nodeName":"node-1"}},
			{"metadata":{"namespace":"shop","name":"db"},"spec":{"nodeName":"node-2"}}]}`)
	})
	defer server.Close()

	set, err := cache.NewSet(&rest.Config{Host: server.URL}, cache.SetOptions{})
	if err != nil {
		log.Panic(err)
	}
	placements, err := cache.Open(set, cache.Projected(pods, place, cache.Options{}))
	if err != nil {
		log.Panic(err)
	}
	byNode := cache.NewIndex(placements, func(p *Placement) []string { return []string{p.Node} })

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go set.Run(ctx) //nolint:errcheck // it fails only if it is run twice
	<-placements.Synced()

	found, err := byNode.Get("node-2")
	fmt.Println(*found[0], err)
	// Output: {db node-2} <nil>
}

// serve stands in for an API server that cannot stream lists, and on which nothing changes.
func serve(contentType string, list func(*http.Request) []byte) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", contentType)
		switch query := r.URL.Query(); {
		case query.Has("sendInitialEvents"):
			w.WriteHeader(http.StatusBadRequest)
		case query.Has("watch"):
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			_, _ = w.Write(list(r))
		}
	}))
}
