package faultproxy_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

type fixture struct {
	*testing.T
	proxy           *faultproxy.Proxy
	direct, proxied corev1client.ConfigMapInterface
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	c := testcluster.Shared(t, testcluster.List)
	ns, proxy := c.Namespace(t), c.Proxy(t, nil)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := proxy.WriteKubeconfig(path); err != nil {
		t.Fatal(err)
	}
	cfg, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		t.Fatal(err)
	}
	return fixture{t, proxy, c.Client.CoreV1().ConfigMaps(ns), kubernetes.NewForConfigOrDie(cfg).CoreV1().ConfigMaps(ns)}
}

func create(ctx context.Context, client corev1client.ConfigMapInterface, name string) error {
	_, err := client.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	return err
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) exists(name string) bool {
	_, err := f.direct.Get(f.Context(), name, metav1.GetOptions{})
	return err == nil
}

func (f fixture) watch() <-chan watch.Event {
	w, err := f.proxied.Watch(f.Context(), metav1.ListOptions{ResourceVersion: "0"})
	f.must(err)
	f.Cleanup(w.Stop)
	return w.ResultChan()
}

var creates = faultproxy.Match{Verb: "create", Resource: "configmaps"}

func TestRefusalsNeverReachTheServerAndAreCounted(t *testing.T) {
	f := newFixture(t)
	f.proxy.Inject(creates, faultproxy.Fault{Status: http.StatusTooManyRequests, Times: 1})
	rule := f.proxy.Inject(creates, faultproxy.Fault{Status: http.StatusInternalServerError})
	for _, is := range []func(error) bool{apierrors.IsTooManyRequests, apierrors.IsInternalError, apierrors.IsInternalError} {
		if err := create(t.Context(), f.proxied, "a"); !is(err) || f.exists("a") {
			t.Fatalf("got %v; created: %v", err, f.exists("a"))
		}
	}
	rule.Remove()
	f.must(create(t.Context(), f.proxied, "a"))
	got := fmt.Sprint(rule.Hits(), f.proxy.Count(faultproxy.Match{Verb: faultproxy.Write}), f.proxy.Count(faultproxy.Match{Code: 201}),
		f.proxy.Count(faultproxy.Match{Resource: "configmaps/status"}))
	if got != "2 4 1 0" {
		t.Errorf("hits, writes, creations and status requests: %s of %v", got, f.proxy.Requests(faultproxy.Match{}))
	}
}

func TestADroppedReplyComesAfterTheWrite(t *testing.T) {
	f := newFixture(t)
	order := make(chan bool, 2)
	note := func(faultproxy.Request) { order <- f.exists("a") }
	f.proxy.Inject(creates, faultproxy.Fault{Before: note, After: note, Drop: true})
	if err := create(t.Context(), f.proxied, "a"); err == nil {
		t.Error("the reply arrived")
	}
	if before, after := <-order, <-order; before || !after {
		t.Errorf("the object existed before the write: %v, after it: %v", before, after)
	}
}

func TestDelays(t *testing.T) {
	f := newFixture(t)
	const delay = 300 * time.Millisecond
	events := f.watch()
	defer f.proxy.DelayWatches(faultproxy.Match{}, 2*delay)()
	f.proxy.Inject(creates, faultproxy.Fault{Delay: delay})
	start := time.Now()
	f.must(create(t.Context(), f.proxied, "a"))
	replied := time.Since(start)
	testcluster.Receive(t, events, "the event")
	if seen := time.Since(start); replied < delay || seen < 2*delay {
		t.Errorf("the reply came after %v and the event after %v", replied, seen)
	}
}

func TestHeldEventsArriveOnRelease(t *testing.T) {
	f := newFixture(t)
	events := f.watch()
	release := f.proxy.HoldWatches(faultproxy.Match{Resource: "configmaps"})
	f.must(create(t.Context(), f.proxied, "a"))
	select {
	case event := <-events:
		t.Fatalf("got %v while held", event)
	case <-time.After(300 * time.Millisecond):
	}
	release()
	if event := testcluster.Receive(t, events, "the event"); event.Type != watch.Added {
		t.Errorf("got %v", event)
	}
}

func TestRelistExpiresTheNextWatchOnly(t *testing.T) {
	f := newFixture(t)
	events := f.watch()
	if n := f.proxy.Relist(faultproxy.Match{}); n != 1 {
		t.Fatalf("cut %d watches", n)
	}
	if event := testcluster.Receive(t, events, "the watch to end"); event.Type != "" {
		t.Errorf("got %v", event)
	}
	if event := testcluster.Receive(t, f.watch(), "the error"); !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("got %v", event)
	}
	f.must(create(t.Context(), f.direct, "a"))
	if event := testcluster.Receive(t, f.watch(), "the event"); event.Type != watch.Added {
		t.Errorf("got %v", event)
	}
}

func TestAPartitionHangsRequests(t *testing.T) {
	f := newFixture(t)
	heal := f.proxy.Partition()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := create(ctx, f.proxied, "a"); !errors.Is(err, context.DeadlineExceeded) || f.exists("a") {
		t.Errorf("got %v; created: %v", err, f.exists("a"))
	}
	patient := make(chan error, 1)
	go func() { patient <- create(t.Context(), f.proxied, "b") }()
	heal()
	f.must(testcluster.Receive(t, patient, "the request to go on"))
}
