package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrlgen/ctrlgen/bench/internal/replica"
	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
	"github.com/ctrlgen/ctrlgen/bench/shop/pkg/generated/clientset/versioned"
	shopclient "github.com/ctrlgen/ctrlgen/bench/shop/pkg/generated/clientset/versioned/typed/shop/v1"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

const namespace = "default"

// cluster is a fresh server. Managers use it as its administrator, so that no side pays more for authorization.
type cluster struct {
	*controlplane.Server
	bench      *bench
	kubeconfig string
	kube       kubernetes.Interface
	widgets    shopclient.WidgetInterface
}

func (b *bench) project() string { return filepath.Join(b.checkout, "bench", "shop") }

// emptyCluster starts a server that has no CRD.
func (b *bench) emptyCluster(ctx context.Context) (*cluster, error) {
	server, err := stage.Server(ctx, b.etcd)
	if err != nil {
		return nil, err
	}
	return &cluster{
		Server: server, bench: b, kubeconfig: server.Kubeconfig(),
		kube:    kubernetes.NewForConfigOrDie(server.Config()),
		widgets: versioned.NewForConfigOrDie(server.Config()).ShopV1().Widgets(namespace),
	}, nil
}

// withWidgets calls fn on a server that has n new Widgets.
func (b *bench) withWidgets(ctx context.Context, n int, fn func(*cluster, *progress) error) (err error) {
	c, err := b.emptyCluster(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Stop()) }()
	if err := c.installCRD(ctx); err != nil {
		return err
	}
	create := func(ctx context.Context, i int) error { return c.createWidget(ctx, widgetName(i)) }
	if err := inParallel(ctx, n, create); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, err := c.follow(ctx)
	if err != nil {
		return err
	}
	return fn(c, p)
}

func (c *cluster) installCRD(ctx context.Context) error {
	return c.InstallCRDs(ctx, filepath.Join(c.bench.project(), "config", "crd"))
}

func widgetName(i int) string { return fmt.Sprintf("widget-%06d", i) }

func (c *cluster) createWidget(ctx context.Context, name string) error {
	_, err := c.widgets.Create(ctx, newWidget(name), metav1.CreateOptions{})
	return err
}

func newWidget(name string) *shopv1.Widget {
	return &shopv1.Widget{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       shopv1.WidgetSpec{Data: map[string]string{"name": name, "colour": "green", "size": "large"}},
	}
}

func inParallel(ctx context.Context, n int, fn func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return fn(ctx, i) })
	}
	return group.Wait()
}

func (c *cluster) start(ctx context.Context, s side, env ...string) (*replica.Replica, error) {
	binary, err := c.bench.binary(ctx, s)
	if err != nil {
		return nil, err
	}
	return replica.Start(ctx, replica.Command{
		Binary:     binary,
		Kubeconfig: c.kubeconfig,
		Env:        env,
		Args:       append([]string{fmt.Sprint("--workers=", workers)}, s.args...),
	})
}

// settle waits until a manager has reconciled atLeast times and then rests for a second. It returns the count.
func settle(ctx context.Context, r *replica.Replica, atLeast int) (reconciles float64, err error) {
	reconciles = -1
	err = r.Until(ctx, "the reconciles to end", time.Second, func() bool {
		m, err := r.Metrics(ctx)
		if err != nil { // It may not be serving yet.
			return false
		}
		last := reconciles
		reconciles = m.Sum("controller_runtime_reconcile_total")
		busy := m.Sum("workqueue_depth") + m.Sum("controller_runtime_active_workers")
		return reconciles == last && reconciles >= float64(atLeast) && busy == 0 &&
			m["controller_runtime_reconcile_total"] != nil
	})
	return reconciles, err
}

// requests are counted by the server, and include those that it refused. cpu is its CPU time in seconds.
type requests struct{ writes, conflicts, cpu float64 }

func (c *cluster) requests(ctx context.Context) (requests, error) {
	text, err := c.kube.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return requests{}, err
	}
	m, err := replica.ParseMetrics(text)
	write := func(labels map[string]string) bool {
		return slices.Contains([]string{"widgets", "configmaps", "deployments", "services", "secrets", "events"}, labels["resource"]) &&
			!slices.Contains([]string{"GET", "LIST", "WATCH"}, labels["verb"])
	}
	conflict := func(labels map[string]string) bool { return write(labels) && labels["code"] == "409" }
	return requests{
		m.SumOf("apiserver_request_total", write),
		m.SumOf("apiserver_request_total", conflict),
		m.Sum("process_cpu_seconds_total"),
	}, err
}

// saveProfile does nothing unless profiles were asked for.
func (b *bench) saveProfile(ctx context.Context, r *replica.Replica, profile, name string) error {
	if b.profiles == "" {
		return nil
	}
	content, err := r.Profile(ctx, profile)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.profiles, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.profiles, name+".prof"), content, 0o666)
}
