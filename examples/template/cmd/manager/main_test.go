package main

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/examples/template/api/templates/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/template/internal/controller"
	templatesac "github.com/ctrlgen/ctrlgen/examples/template/pkg/generated/applyconfiguration/templates/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/template/pkg/generated/clientset/versioned"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// applyAll gives n Templates the data of a round, which shares only one key with that of another.
func applyAll(t *testing.T, env *ctrltest.Env, n, round int) error {
	client := versioned.NewForConfigOrDie(env.Config()).TemplatesV1alpha1().Templates(env.Namespace)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error {
			name := "t" + strconv.Itoa(i)
			spec := templatesac.TemplateSpec().WithData(map[string]string{"round": strconv.Itoa(round), "only" + strconv.Itoa(round): name})
			_, err := client.Apply(t.Context(), templatesac.Template(name, env.Namespace).WithSpec(spec), metav1.ApplyOptions{FieldManager: "test"})
			return err
		})
	}
	return group.Wait()
}

func waitUntilConverged(t *testing.T, env *ctrltest.Env, n int) {
	t.Helper()
	testcluster.Eventually(t, func() error {
		var templates v1alpha1.TemplateList
		var configMaps corev1.ConfigMapList
		env.List(&templates)
		env.List(&configMaps)
		if len(templates.Items) != n || len(configMaps.Items) != n {
			return fmt.Errorf("there are %d Templates and %d ConfigMaps, want %d", len(templates.Items), len(configMaps.Items), n)
		}
		for i, template := range templates.Items { // both lists are in the order of names
			if configMap := configMaps.Items[i]; !metav1.IsControlledBy(&configMap, &template) || !maps.Equal(configMap.Data, template.Spec.Data) {
				return fmt.Errorf("ConfigMap %s holds %v, want %v", configMap.Name, configMap.Data, template.Spec.Data)
			}
			if !meta.IsStatusConditionTrue(template.Status.Conditions, "Ready") || template.Status.ObservedGeneration != template.Generation {
				return fmt.Errorf("at generation %d, %s has the status %v", template.Generation, template.Name, template.Status)
			}
		}
		return nil
	})
}

func writes(proxy *faultproxy.Proxy) int {
	return proxy.Count(faultproxy.Match{Verb: faultproxy.Write, Func: func(r faultproxy.Request) bool {
		return r.Resource != "events" && r.Resource != "selfsubjectaccessreviews"
	}})
}

func TestManyTemplatesTakeOneReconcileAndTwoWritesEach(t *testing.T) {
	const n, workers = 500, 6
	env := ctrltest.StartServer(t, ctrltest.WithOwnServer()) // stopping it is quicker than deleting them
	proxy := exampletest.Proxy(t, env)
	start := func() *exampletest.Manager {
		m := exampletest.Run(t, proxy, manager.Options{Workers: workers}, func(m *manager.Manager) error {
			return controller.Setup(m.Group(), &controller.Reconcilers{})
		})
		m.Settle()
		return m
	}

	m := start()
	if got, _ := m.Metric("controller_runtime_max_concurrent_reconciles"); got != workers {
		t.Errorf("there are %v workers, want %d", got, workers)
	}
	exampletest.Must(t, applyAll(t, env, n, 0))
	waitUntilConverged(t, env, n)
	m.Settle()
	reconciles, _ := m.Metric("controller_runtime_reconcile_total")
	conflicts := proxy.Count(faultproxy.Match{Code: http.StatusConflict})
	t.Logf("%d Templates: %v reconciles, %d writes, %d conflicts", n, reconciles, writes(proxy), conflicts)
	if reconciles < n || reconciles > 1.05*n || writes(proxy) != 2*n || conflicts > 0 {
		t.Error("want at most 1.05 reconciles and 2 writes for each, and no conflict")
	}

	m.Stop()
	proxy.Reset()
	m = start()
	if reconciles, _ := m.Metric("controller_runtime_reconcile_total"); reconciles != n {
		t.Errorf("a restart made %v reconciles, want %d", reconciles, n)
	}
	if writes(proxy)+proxy.Count(faultproxy.Match{Resource: "events"}) > 0 {
		t.Errorf("a restart wrote: %v", proxy.Requests(faultproxy.Match{Verb: faultproxy.Write}))
	}
}

func TestConvergesAfterRepeatedKills(t *testing.T) {
	const n, kills = 40, 8
	env, binary := ctrltest.StartServer(t), exampletest.Build(t)
	proxy, kubeconfig := exampletest.Proxy(t, env), filepath.Join(t.TempDir(), "kubeconfig")
	exampletest.Must(t, proxy.WriteKubeconfig(kubeconfig))

	for round := range kills {
		updated := make(chan error, 1)
		go func() { updated <- applyAll(t, env, n, round) }()

		// The process dies when the server has taken one more write, whose reply it is still waiting for.
		written, killed := make(chan struct{}), make(chan struct{})
		match := faultproxy.Match{Verb: "patch", Resource: []string{"configmaps", "templates/status"}[round%2]}
		proxy.Inject(match, faultproxy.Fault{Times: 1, Drop: true, After: func(faultproxy.Request) { close(written); <-killed }})
		process := exampletest.Exec(t, binary, kubeconfig, "--namespace="+env.Namespace)
		testcluster.Receive(t, written, "a write")
		process.Kill()
		close(killed)
		exampletest.Must(t, <-updated)
	}

	process := exampletest.Exec(t, binary, kubeconfig, "--namespace="+env.Namespace, "--leader-elect", "--leader-election-namespace="+env.Namespace)
	waitUntilConverged(t, env, n)
	process.Terminate()
}
