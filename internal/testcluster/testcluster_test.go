package testcluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

func TestEachServerTakesItsPath(t *testing.T) {
	testcluster.BothPaths(t, func(t *testing.T, c *testcluster.Cluster) {
		ns, proxy := c.Namespace(t), c.Proxy(t, nil)
		seed := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "seed"}}
		if _, err := c.Client.CoreV1().ConfigMaps(ns).Create(t.Context(), seed, metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
		factory := informers.NewSharedInformerFactoryWithOptions(kubernetes.NewForConfigOrDie(proxy.Config()), 0, informers.WithNamespace(ns))
		informer := factory.Core().V1().ConfigMaps().Informer()
		go informer.RunWithContext(t.Context())
		testcluster.Receive(t, informer.HasSyncedChecker().Done(), "the informer to sync")

		lists := proxy.Count(faultproxy.Match{Verb: "list", Resource: "configmaps"})
		if listed := lists > 0; listed != (c.Path == testcluster.List) {
			t.Errorf("the informer sent %d LIST requests: %v", lists, proxy.Requests(faultproxy.Match{}))
		}
	})
}
