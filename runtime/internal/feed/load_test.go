package feed

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// trouble is how a server answers. A code of 0 is success, and a negative one is an
// error event on an accepted watch.
type trouble struct{ stream, list, watch int }

// troubled is a server without objects that counts what it is asked. It is no real one,
// so that an hour can pass in no time.
type troubled struct {
	trouble
	requests, snapshots atomic.Int64
}

func (s *troubled) RoundTrip(r *http.Request) (*http.Response, error) {
	const (
		status   = `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d}`
		empty    = `{"kind":"PodList","apiVersion":"v1","metadata":{"resourceVersion":"5"},"items":[]}`
		bookmark = `{"type":"BOOKMARK","object":{"kind":"Pod","apiVersion":"v1",` +
			`"metadata":{"resourceVersion":"5","annotations":{"k8s.io/initial-events-end":"true"}}}}` + "\n"
	)
	time.Sleep(20 * time.Millisecond)
	s.requests.Add(1)
	code, body := s.watch, ""
	switch query := r.URL.Query(); {
	case query.Has("sendInitialEvents"):
		s.snapshots.Add(1)
		code = s.stream
		if code == 0 {
			code, body = min(s.watch, 0), bookmark
		}
	case !query.Has("watch"):
		s.snapshots.Add(1)
		code, body = s.list, empty
	}
	switch {
	case code > 0:
		body = fmt.Sprintf(status, code)
	case code < 0:
		code, body = http.StatusOK, body+fmt.Sprintf(`{"type":"ERROR","object":`+status+"}\n", -code)
	default:
		code = http.StatusOK
	}
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
}

// load runs a client against a troubled server for an hour, which evens out the jitter.
func load(t *testing.T, how trouble, run func(context.Context, *testing.T, *rest.Config)) (requests, snapshots int64) {
	server := &troubled{trouble: how}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(klog.NewContext(t.Context(), logr.Discard()), time.Hour)
		defer cancel()
		run(ctx, t, &rest.Config{Host: "http://127.0.0.1", Transport: server, QPS: -1})
	})
	return server.requests.Load(), server.snapshots.Load()
}

func runFeed(ctx context.Context, t *testing.T, config *rest.Config) {
	client, err := kube.NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	everything, err := store.ParseScope(kube.Scope{})
	if err != nil {
		t.Fatal(err)
	}
	pods := kube.Resource{
		GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"),
		Kind:                 "Pod", Namespaced: true, Type: reflect.TypeFor[*corev1.Pod](),
	}
	New(store.New(store.Form{Resource: pods}, everything), Config{Client: client, PageSize: kube.DefaultPageSize}).Run(ctx)
}

func runReflector(ctx context.Context, _ *testing.T, config *rest.Config) {
	source := toolscache.NewListWatchFromClient(corev1client.NewForConfigOrDie(config).RESTClient(), "pods", "", fields.Everything())
	reflector := toolscache.NewReflector(source, &corev1.Pod{}, toolscache.NewStore(toolscache.MetaNamespaceKeyFunc), 0)
	reflector.RunWithContext(ctx)
}

func TestG15NoMoreLoadThanAReflector(t *testing.T) {
	// client-go's handlers for errors pace themselves by a clock from outside the test.
	handlers := utilruntime.ErrorHandlers
	utilruntime.ErrorHandlers = nil
	t.Cleanup(func() { utilruntime.ErrorHandlers = handlers })

	for name, how := range map[string]trouble{
		"429 for everything":         {429, 429, 429},
		"500 for everything":         {500, 500, 500},
		"503 for everything":         {503, 503, 503},
		"429 as a stream's event":    {stream: -429},
		"504 for lists":              {stream: 422, list: 504},
		"429 for watches":            {stream: 422, watch: 429},
		"429 as a watch's event":     {stream: 422, watch: -429},
		"500 as a watch's event":     {stream: 422, watch: -500},
		"500 after a stream":         {watch: -500},
		"each list is too old":       {stream: 422, watch: -410},
		"each stream is too old":     {watch: -410},
		"watches end at once":        {stream: 422},
		"the kind cannot be watched": {stream: 405, watch: 405},
	} {
		t.Run(name, func(t *testing.T) {
			requests, snapshots := load(t, how, runFeed)
			theirRequests, theirSnapshots := load(t, how, runReflector)
			t.Logf("%d requests, %d for snapshots; the reflector %d and %d", requests, snapshots, theirRequests, theirSnapshots)
			if requests > theirRequests || snapshots > theirSnapshots {
				t.Error("that is more load")
			}
			if requests < 60 {
				t.Error("that is less than one attempt a minute")
			}
		})
	}
}
