package cache_test

import (
	"context"
	"fmt"
	"net/http"
	goruntime "runtime"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// servePods serves n Pods as protobuf, page by page.
func servePods(tb testing.TB, n int, onPage func(first int)) *rest.Config {
	server := serve(runtime.ContentTypeProtobuf, func(r *http.Request) []byte {
		first, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		end := min(first+must(strconv.Atoi(r.URL.Query().Get("limit"))), n)
		onPage(first)
		list := corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "99999"}}
		if end < n {
			list.Continue = strconv.Itoa(end)
		}
		for i := first; i < end; i++ {
			list.Items = append(list.Items, corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{
					Namespace: fmt.Sprint("team-", i%2), Name: fmt.Sprintf("web-5d4c7b9f8-%05d", i), UID: types.UID(fmt.Sprintf("%036d", i)),
					ResourceVersion: strconv.Itoa(i + 2), Labels: map[string]string{"third": strconv.Itoa(i % 3)},
				},
				Spec: corev1.PodSpec{NodeName: fmt.Sprint("node-", i%50)},
			})
		}
		return append([]byte("k8s\x00"), must((&runtime.Unknown{Raw: must(list.Marshal())}).Marshal())...)
	})
	tb.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

func run(ctx context.Context, set *cache.Set, synced <-chan struct{}) {
	go func() { _ = set.Run(ctx) }()
	<-synced
}

func TestEqualSourcesShareACache(t *testing.T) {
	set := must(cache.NewSet(&rest.Config{Host: "http://127.0.0.1"}, cache.SetOptions{Namespace: "shop"}))
	onNode := func(node string) func(*corev1.Pod) (*Placement, error) {
		return func(*corev1.Pod) (*Placement, error) { return &Placement{Node: node}, nil }
	}
	open := func(project func(*corev1.Pod) (*Placement, error), opts cache.Options) *cache.Reader[*Placement] {
		return must(cache.Open(set, cache.Projected(pods, project, opts)))
	}
	first := open(place, cache.Options{LabelSelector: "a=1,b=2"})
	for name, shared := range map[string]bool{
		"the same, written otherwise": first == open(place, cache.Options{Namespace: "shop", LabelSelector: "b=2, a=1", PageSize: 3}),
		"not another selector":        first != open(place, cache.Options{LabelSelector: "a=1"}),
		"not another namespace":       first != open(place, cache.Options{Namespace: cache.AllNamespaces, LabelSelector: "a=1,b=2"}),
		"not two closures of a func":  open(onNode("x"), cache.Options{}) != open(onNode("y"), cache.Options{}),
	} {
		if !shared {
			t.Error(name)
		}
	}
}

func TestBadSources(t *testing.T) {
	set := must(cache.NewSet(&rest.Config{Host: "http://127.0.0.1"}, cache.SetOptions{}))
	for want, source := range map[string]cache.Source[*corev1.Pod, *corev1.Pod]{
		`label selector "a in"`: cache.Whole(pods, cache.Options{LabelSelector: "a in"}),
		`field selector "a"`:    cache.Whole(pods, cache.Options{FieldSelector: "a"}),
		`namespace "a/b"`:       cache.Whole(pods, cache.Options{Namespace: "a/b"}),
		"needs a Version":       cache.Whole(cache.Kind[*corev1.Pod]{}, cache.Options{}),
	} {
		if _, err := cache.Open(set, source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEachPageIsProjectedBeforeTheNextIsAskedFor(t *testing.T) {
	projected := make(chan string, 10)
	config := servePods(t, 10, func(first int) {
		if len(projected) != first || first%3 != 0 {
			t.Errorf("the page from %d is asked for with %d Pods projected", first, len(projected))
		}
	})
	set := must(cache.NewSet(config, cache.SetOptions{PageSize: 3}))
	reader := must(cache.Open(set, cache.Projected(pods, func(pod *corev1.Pod) (*Placement, error) {
		projected <- pod.Name
		return place(pod)
	}, cache.Options{})))
	run(t.Context(), set, reader.Synced())
	if _, err := reader.List(labels.SelectorFromSet(labels.Set{"a": "b"})); reader.Len() != 10 || err == nil {
		t.Errorf("%d are cached, and selecting by labels that are not gave %v", reader.Len(), err)
	}
}

func TestAGeneratedListerReadsTheCache(t *testing.T) {
	set := must(cache.NewSet(servePods(t, 12, func(int) {}), cache.SetOptions{}))
	reader := must(cache.Open(set, cache.Whole(pods, cache.Options{})))
	run(t.Context(), set, reader.Synced())
	lister := corev1listers.NewPodLister(reader.Indexer())
	third := labels.SelectorFromSet(labels.Set{"third": "0"})
	got := fmt.Sprint(len(must(lister.List(third))), len(must(lister.Pods("team-1").List(third))), len(must(reader.Namespace("team-1").List(third))),
		" ", must(lister.Pods("team-1").Get("web-5d4c7b9f8-00003")).Spec.NodeName)
	if got != "4 2 2 node-3" {
		t.Error(got)
	}
}

// BenchmarkProjectedPods reports the heap that a projection of two strings,
// with one index, takes for each of 5,000 Pods.
func BenchmarkProjectedPods(b *testing.B) {
	const n = 5000
	config := servePods(b, n, func(int) {})
	heap := func() float64 {
		var stats goruntime.MemStats
		goruntime.GC()
		goruntime.GC()
		goruntime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	// The caches of all rounds stay alive until the end.
	before := heap()
	for b.Loop() {
		set := must(cache.NewSet(config, cache.SetOptions{}))
		reader := must(cache.Open(set, cache.Projected(pods, place, cache.Options{})))
		cache.NewIndex(reader, func(p *Placement) []string { return []string{p.Node} })
		run(b.Context(), set, reader.Synced())
	}
	b.ReportMetric((heap()-before)/float64(n*b.N), "heap-B/pod")
}
