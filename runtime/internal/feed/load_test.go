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
type trouble struct {
	stream, list, watch int
	// busy makes each accepted watch deliver a change first.
	busy bool
	// outrun makes lists slow, ends each watch after its change, and refuses to resume it.
	outrun bool
}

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
		change = `{"type":"DELETED","object":{"kind":"Pod","apiVersion":"v1",` +
			`"metadata":{"name":"a","resourceVersion":"6"}}}` + "\n"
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
		if s.outrun {
			time.Sleep(3 * time.Second)
		}
	case s.outrun && query.Get("resourceVersion") == "6":
		code = -http.StatusGone
	case s.busy || s.outrun:
		body = change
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
		time.Sleep(time.Minute) // a reflector does not wait for its last list
	})
	return server.requests.Load(), server.snapshots.Load()
}

func runFeed(ctx context.Context, t *testing.T, config *rest.Config) {
	newFeed(t, config).Run(ctx)
}

func newFeed(t *testing.T, config *rest.Config) *Feed {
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
	return New(store.New(store.Form{Resource: pods}, everything), Config{Client: client, PageSize: kube.DefaultPageSize})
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
		"429 for everything":         {stream: 429, list: 429, watch: 429},
		"500 for everything":         {stream: 500, list: 500, watch: 500},
		"503 for everything":         {stream: 503, list: 503, watch: 503},
		"429 as a stream's event":    {stream: -429},
		"504 for lists":              {stream: 422, list: 504},
		"429 for watches":            {stream: 422, watch: 429},
		"429 as a watch's event":     {stream: 422, watch: -429},
		"500 as a watch's event":     {stream: 422, watch: -500},
		"500 after a stream":         {watch: -500},
		"each list is too old":       {stream: 422, watch: -410},
		"each stream is too old":     {watch: -410},
		"429 after each change":      {stream: 422, watch: -429, busy: true},
		"500 after each change":      {stream: 422, watch: -500, busy: true},
		"410 after each change":      {stream: 422, watch: -410, busy: true},
		"changes outrun slow lists":  {stream: 422, outrun: true},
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

func TestG15ANewLeaderListsNoMoreThanAReflector(t *testing.T) {
	catchUp := func(ctx context.Context, t *testing.T, config *rest.Config) {
		newFeed(t, config).CatchUp(ctx, time.Now())
	}
	for _, code := range []int{429, 500, 504} {
		// A reflector's pauses average under 45 seconds.
		if _, lists := load(t, trouble{list: code}, catchUp); lists < 60 || lists > 90 {
			t.Errorf("%d lists in an hour of code %d", lists, code)
		}
	}
	if _, lists := load(t, trouble{list: 403}, catchUp); lists < 1000 {
		t.Errorf("only %d lists in an hour without permission", lists)
	}
}

func TestG15AFailedAuditBringsNoneForward(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &troubled{trouble: trouble{list: 429}}
		ctx, cancel := context.WithTimeout(klog.NewContext(t.Context(), logr.Discard()), 2*defaultPeriods.Audit)
		defer cancel()
		newFeed(t, &rest.Config{Host: "http://127.0.0.1", Transport: server, QPS: -1}).audit(ctx, 0)
		if requests := server.requests.Load(); requests != 2 {
			t.Errorf("%d requests in two periods", requests)
		}
	})
}

// recovering is a server that is down for a while, and then has lost the history of its watches.
type recovering struct {
	troubled
	down, back time.Time
	// blind is the time from when it is back to the next list.
	blind time.Duration
}

func (s *recovering) RoundTrip(r *http.Request) (*http.Response, error) {
	query := r.URL.Query()
	switch {
	case time.Now().Before(s.down):
		s.trouble = trouble{stream: 422}
	case time.Now().Before(s.back):
		s.trouble = trouble{stream: 422, watch: 503}
	case s.blind == 0 && !query.Has("watch") && !query.Has("fieldSelector"):
		s.blind = time.Since(s.back)
	default:
		s.trouble = trouble{stream: 422, watch: -410}
	}
	return s.troubled.RoundTrip(r)
}

func TestG15ALongOutageEndsInAListWithinAMinute(t *testing.T) {
	for outage := 5 * time.Minute; outage < 6*time.Minute; outage += 5 * time.Second {
		synctest.Test(t, func(t *testing.T) {
			server := &recovering{down: time.Now().Add(time.Second), back: time.Now().Add(outage)}
			ctx, cancel := context.WithTimeout(klog.NewContext(t.Context(), logr.Discard()), 2*outage)
			defer cancel()
			runFeed(ctx, t, &rest.Config{Host: "http://127.0.0.1", Transport: server, QPS: -1})
			if server.blind == 0 || server.blind > time.Minute {
				t.Errorf("after an outage of %v it listed %v later", outage, server.blind)
			}
		})
	}
}
