package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller"
	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller/node"
	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller/pod"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

func newReconcilers() *controller.Reconcilers {
	r := &controller.Reconcilers{}
	r.Node = node.Reconciler{Pods: &r.Pod, Weights: node.NewWeights()}
	return r
}

func createPod(env *ctrltest.Env, name, node, weight string) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{pod.WeightAnnotation: weight}},
		// With no grace period a Pod goes without a kubelet.
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main", Image: "none"}}, TerminationGracePeriodSeconds: new(int64(0))},
	}
	env.Create(p)
	return p
}

func createNodes(env *ctrltest.Env, names ...string) {
	for _, name := range names {
		env.Create(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
}

func weights(t *testing.T, r *controller.Reconcilers) map[string]float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(r.Node.Weights)
	families, err := registry.Gather()
	exampletest.Must(t, err)
	byNode := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			byNode[metric.GetLabel()[0].GetValue()] = metric.GetGauge().GetValue()
		}
	}
	return byNode
}

func waitForWeights(t *testing.T, r *controller.Reconcilers, want string) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		if got := fmt.Sprint(weights(t, r)); got != want {
			return fmt.Errorf("the weights are %s, want %s", got, want)
		}
		return nil
	})
}

// waitForLog waits until n lines of the log hold all the words.
func waitForLog(env *ctrltest.Env, n int, words ...string) {
	env.Eventually(func() error {
		lines := slices.DeleteFunc(strings.Split(env.Log(), "\n"), func(line string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
		})
		if len(lines) < n {
			return fmt.Errorf("%d lines of the log have %q, want %d", len(lines), words, n)
		}
		return nil
	})
}

func TestIndexFollowsPods(t *testing.T) {
	r := newReconcilers()
	env := ctrltest.Start(t, controller.Setup, r)
	createNodes(env, "a", "b")
	web := createPod(env, "web", "a", "2")
	createPod(env, "db", "a", "3")
	late := createPod(env, "late", "", "7")
	waitForWeights(t, r, "map[a:5 b:0]")

	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: late.Name}, Target: corev1.ObjectReference{Name: "b"}}
	exampletest.Must(t, kubernetes.NewForConfigOrDie(env.Config()).CoreV1().Pods(env.Namespace).Bind(t.Context(), binding, metav1.CreateOptions{}))
	waitForWeights(t, r, "map[a:5 b:7]")

	env.UpdateStatus(web, func() { web.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "192.0.2.7"} })
	env.Delete(web)
	waitForLog(env, 1, "Pod is gone", "web", "192.0.2.7")
	waitForWeights(t, r, "map[a:3 b:7]")
	if onA, err := r.Pod.PodsByNode.Get("a"); err != nil || len(onA) != 1 || onA[0].Name != "db" {
		t.Errorf("the index has %v, %v for node a", onA, err)
	}

	env.Delete(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "b"}})
	waitForWeights(t, r, "map[a:3]")
	if writes := env.Writes(); len(writes) > 0 {
		t.Errorf("the controllers wrote %q", writes)
	}
}

func TestFailedProjectionStopsNothingElse(t *testing.T) {
	r := newReconcilers()
	env := ctrltest.Start(t, controller.Setup, r)
	env.Stop()
	createNodes(env, "a")
	listed := createPod(env, "bad-in-list", "a", "heavy")
	createPod(env, "good", "a", "1")
	env.Restart()
	createPod(env, "bad-on-watch", "a", "light")
	createPod(env, "good-too", "a", "2")

	waitForLog(env, 1, "bad-in-list", pod.WeightAnnotation)
	waitForLog(env, 1, "bad-on-watch", pod.WeightAnnotation)
	waitForWeights(t, r, "map[a:3]")
	env.Update(listed, func() { listed.Annotations[pod.WeightAnnotation] = "10" })
	waitForWeights(t, r, "map[a:13]")
}

func TestPendingPodIsRequeued(t *testing.T) {
	r := newReconcilers()
	r.Pod.Remind = 20 * time.Millisecond
	env := ctrltest.Start(t, controller.Setup, r)
	createPod(env, "stuck", "", "1")
	waitForLog(env, 3, "Pod is pending", "stuck")
}

func TestNodesWaitForEveryPage(t *testing.T) {
	const pods, pageSize = 10, 3
	env := ctrltest.StartServer(t)
	createNodes(env, "a")
	for i := range pods {
		createPod(env, "p"+strconv.Itoa(i), "a", "1")
	}
	r, proxy := newReconcilers(), exampletest.Proxy(t, env)
	// Only a server that does not stream its lists is asked for pages.
	proxy.Inject(faultproxy.Match{Resource: "pods", Func: faultproxy.Request.Streaming}, faultproxy.Fault{Status: 422})
	nextPage := faultproxy.Match{Verb: "list", Resource: "pods", Func: func(r faultproxy.Request) bool { return r.Query.Get("continue") != "" }}
	asked, answer := make(chan struct{}), make(chan struct{})
	proxy.Inject(nextPage, faultproxy.Fault{Times: 1, Before: func(faultproxy.Request) { close(asked); <-answer }})
	m := exampletest.Run(t, proxy, manager.Options{Namespace: env.Namespace, PageSize: pageSize}, func(m *manager.Manager) error {
		return errors.Join(m.Metrics().Register(r.Node.Weights), controller.Setup(m.Group(), r))
	})

	testcluster.Receive(t, asked, "a request for the second page")
	testcluster.Receive(t, r.Node.Nodes.Synced(), "the cache of nodes")
	early, _ := m.Metric("controller_runtime_reconcile_total")
	close(answer)
	if early > 0 {
		t.Errorf("%v reconciles ran before the last page", early)
	}
	waitForWeights(t, r, "map[a:10]")
	if got, _ := m.Metric(`podindex_node_weight{node="a"}`); got != pods {
		t.Errorf("/metrics has the weight %v", got)
	}
	if errs, _ := m.Metric("controller_runtime_reconcile_errors_total"); errs > 0 {
		t.Errorf("%v reconciles failed, as they do if they read the index too early", errs)
	}
	if got := proxy.Count(nextPage); got != pods/pageSize {
		t.Errorf("%d pages followed the first, want %d", got, pods/pageSize)
	}
}
