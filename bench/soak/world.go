package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
	soakv1 "github.com/ctrlgen/ctrlgen/bench/soak/orders/api/soak/v1"
	"github.com/ctrlgen/ctrlgen/bench/soak/orders/pkg/generated/clientset/versioned"
	soakclient "github.com/ctrlgen/ctrlgen/bench/soak/orders/pkg/generated/clientset/versioned/typed/soak/v1"
	"github.com/ctrlgen/ctrlgen/bench/soak/orders/store"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

const (
	namespace = "default"
	// shortLease lets a partition or a server restart depose the leader. longLease outlasts both.
	shortLease = 3 * time.Second
	longLease  = 5 * time.Minute
)

// world is the cluster, the replicas and the store. Its own clients bypass the proxies.
type world struct {
	options
	dir   string
	out   io.Writer
	began time.Time
	// fail ends the run.
	fail context.CancelCauseFunc

	plan   *plan
	etcd   *testcluster.Etcd
	server *controlplane.Server
	rules  []rbacv1.PolicyRule
	kube   kubernetes.Interface
	orders soakclient.OrderInterface
	store  store.Store
	pods   []*pod
	churn  *churn
	// orderMetadata reads the orders that do not decode, too.
	orderMetadata metadata.ResourceInterface

	// outage lets one fault at a time stop a process or cut it off. trapping does so for panics, and spoiling for
	// unreadable orders.
	outage, trapping, spoiling sync.Mutex
	// faulting is shared by the faults under way, or held by one that runs alone.
	faulting   sync.RWMutex
	background sync.WaitGroup

	mu     sync.Mutex
	counts map[string]int
	lease  time.Duration
}

func (w *world) start(ctx context.Context) error {
	checkout, err := stage.Checkout(ctx)
	if err != nil {
		return err
	}
	project := filepath.Join(checkout, "bench", "soak", "orders")
	if err := stage.Build(ctx, filepath.Join(project, "cmd", "manager"), w.binary()); err != nil {
		return err
	}
	w.store, err = store.Create(filepath.Join(w.dir, "store"))
	if err != nil {
		return err
	}
	w.etcd, err = testcluster.StartEtcd(ctx)
	if err != nil {
		return err
	}
	w.server, err = controlplane.Start(ctx, controlplane.Options{
		CRDs:     []string{filepath.Join(project, "config", "crd")},
		Progress: os.Stderr,
		APIServerFlags: map[string]string{
			"etcd-servers":  w.etcd.URL,
			"feature-gates": fmt.Sprint("WatchList=", w.streams()),
		},
	})
	if err != nil {
		return err
	}
	w.kube = kubernetes.NewForConfigOrDie(w.server.Config())
	w.orders = versioned.NewForConfigOrDie(w.server.Config()).SoakV1().Orders(namespace)
	w.orderMetadata = metadata.NewForConfigOrDie(w.server.Config()).Resource(soakv1.SchemeGroupVersion.WithResource("orders")).Namespace(namespace)
	w.churn = &churn{world: w, random: rand.New(rand.NewPCG(w.seed, 1))}
	w.rules, err = stage.Rules(project)
	if err != nil {
		return err
	}
	user, err := w.newUser(ctx)
	if err != nil {
		return err
	}
	w.lease = shortLease
	for _, name := range []string{"a", "b"} {
		p, err := w.newPod(name, user)
		if err != nil {
			return err
		}
		w.pods = append(w.pods, p)
		w.background.Go(func() { w.fail(p.supervise(ctx)) })
	}
	w.background.Go(func() {
		for sleep(ctx, 200*time.Millisecond) {
			if err := w.store.Complaints(); err != nil {
				w.fail(err)
			}
			for _, p := range w.pods {
				p.proxy.Reset() // Nobody reads its record of requests.
			}
		}
	})
	return nil
}

func (w *world) binary() string { return filepath.Join(w.dir, "manager") }

func (w *world) stop() (err error) {
	w.fail(nil)
	w.background.Wait()
	for _, p := range w.pods {
		p.proxy.Close()
		err = errors.Join(err, p.log.Close())
	}
	if w.server != nil {
		err = errors.Join(err, w.server.Stop())
	}
	if w.etcd != nil {
		err = errors.Join(err, w.etcd.Stop())
	}
	return errors.Join(err, os.RemoveAll(w.binary()))
}

// soak has two halves. In the first, replicas die and hand over. A restart also hides a leak or a lost event,
// so in the second the same two processes must live through every fault that need not end them.
func (w *world) soak(ctx context.Context) error {
	if err := w.round(ctx, "failover", w.plan.failover); err != nil {
		return err
	}
	w.mu.Lock()
	w.lease = longLease
	w.mu.Unlock()
	for _, p := range w.pods {
		if err := p.replace(ctx); err != nil {
			return err
		}
	}
	if err := w.round(ctx, "warm-up", w.plan.warmUp); err != nil {
		return err
	}
	before, err := w.footprints(ctx)
	if err != nil {
		return err
	}
	if err := w.round(ctx, "endurance", w.plan.endurance); err != nil {
		return err
	}
	return errors.Join(w.checkFlat(ctx, before), w.store.Complaints())
}

// round injects faults under churn. Then all must converge, and once every order is deleted nothing may be left.
func (w *world) round(ctx context.Context, name string, faults []fault) error {
	w.say("%s: %d faults", name, len(faults))
	churning, stopChurn := context.WithCancel(ctx)
	var churner, injectors sync.WaitGroup
	churner.Go(func() { w.churn.run(ctx, churning) })
	next := make(chan fault)
	for range w.overlap {
		injectors.Go(func() {
			for f := range next {
				w.inject(ctx, f)
			}
		})
	}
	for i, f := range faults {
		if next <- f; i%250 == 249 && ctx.Err() == nil {
			w.say("%s: %d of %d", name, i+1, len(faults))
		}
	}
	close(next)
	injectors.Wait()
	stopChurn()
	churner.Wait()

	orders, err := w.converge(ctx)
	if err != nil {
		return fmt.Errorf("after %s: %w", name, err)
	}
	if err := w.churn.deleteAll(ctx); err != nil {
		return err
	}
	if _, err := w.converge(ctx); err != nil {
		return fmt.Errorf("after %s, with every order deleted: %w", name, err)
	}
	w.say("%s: %d orders converged, and left nothing when deleted", name, orders)
	return nil
}

func (w *world) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counts[what]++
}

func (w *world) say(format string, args ...any) {
	fmt.Fprintf(w.out, "%6v  seed %d: %s\n", time.Since(w.began).Round(time.Second), w.seed, fmt.Sprintf(format, args...))
}

// What is counted beside the faults.
const (
	countCreated   = "orders created"
	countEdited    = "orders edited"
	countDeleted   = "orders deleted"
	countTampered  = "children tampered with"
	countTerms     = "leaders that began work"
	countLostLease = "leases lost"
)

func (w *world) printCounts() {
	var text strings.Builder // so that the tables of several runs do not mix
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	total := 0
	fmt.Fprintf(table, "\nseed\t%d\n", w.seed)
	for _, k := range kinds() {
		fmt.Fprintf(table, "%s\t%d\n", k.name, w.counts[k.name])
		total += w.counts[k.name]
	}
	fmt.Fprintf(table, "all faults\t%d\n\t\n", total)
	for _, what := range []string{countCreated, countEdited, countDeleted, countTampered, countTerms, countLostLease} {
		fmt.Fprintf(table, "%s\t%d\n", what, w.counts[what])
	}
	table.Flush()
	fmt.Fprint(w.out, text.String())
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// until polls done, and reports false if ctx ends first.
func until(ctx context.Context, done func() bool) bool {
	for !done() {
		if !sleep(ctx, 10*time.Millisecond) {
			return false
		}
	}
	return true
}
