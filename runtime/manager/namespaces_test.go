//go:build unix

package manager_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// elsewhere returns a world for the Widgets of a new namespace.
func (w *world) elsewhere() *world {
	return &world{t: w.t, cluster: w.cluster, namespace: w.cluster.Namespace(w.t), group: w.group}
}

// only replaces the namespace that a replica starts with.
func only(namespaces ...string) []string {
	return []string{"--leader-elect", endlessLease, "--namespace=", "--namespace=" + strings.Join(namespaces, ",")}
}

// hold takes a lease as the leader of some namespaces does.
func (w *world) hold(name, namespaces string, duration time.Duration) *leader.Term {
	o := leader.Options{Namespace: w.namespace, Name: name, IdentitySuffix: "namespaces=" + namespaces, Duration: duration}
	elector, err := leader.New(w.cluster.Config(), o)
	must(w.t, err)
	term, err := elector.Acquire(w.t.Context())
	must(w.t, err)
	w.t.Cleanup(term.Abandon)
	return term
}

func TestTheNamespaceFlagTakesAList(t *testing.T) {
	for args, want := range map[string]string{
		"":                              "default",
		"--namespace a,b":               "a,b",
		"--namespace a --namespace b,c": "a,b,c",
		"--namespace a --namespace=":    "",
		"--namespace= --namespace b":    "b",
	} {
		o, flags := manager.Options{Namespace: "default"}, flag.NewFlagSet("", flag.ContinueOnError)
		o.BindFlags(flags)
		if err := flags.Parse(strings.Fields(args)); err != nil || o.Namespace != want {
			t.Errorf("%q gives %q, %v; want %q", args, o.Namespace, err, want)
		}
	}
}

func TestChosenNamespacesNeedOnlyRoles(t *testing.T) {
	a := newWorld(t)
	b, late := a.elsewhere(), a.elsewhere()
	user, err := a.cluster.User(t.Context(), a.namespace)
	must(t, err)
	grant := func(w *world) {
		must(t, a.cluster.Grant(t.Context(), a.namespace, w.namespace,
			testcluster.Rule(sample.Group, "*", "*"), testcluster.Rule("", "configmaps", "*"), testcluster.Rule("coordination.k8s.io", "leases", "*")))
	}
	grant(a)
	grant(b)
	r := a.startAs(user, "a", "--leader-elect", "--namespace", b.namespace, "--namespace", late.namespace+",absent")
	for _, w := range []*world{a, b, late} {
		w.put("x", "")
	}
	a.waitUntilDone("x")
	b.waitUntilDone("x")
	r.waitUntilReady()
	r.waitForLog(`"msg":"Ready"`)
	r.waitForReply("probes", "/readyz/namespaces", http.StatusInternalServerError, "namespace absent", "namespace "+late.namespace)

	grant(late)
	late.waitUntilDone("x")
}

func TestG12EachSetOfNamespacesHasOneLeader(t *testing.T) {
	a := newWorld(t)
	b, c := a.elsewhere(), a.elsewhere()
	first := a.start("first", only(a.namespace)...)
	first.waitForLog("Controller started")
	second := a.start("second", only(b.namespace, c.namespace)...)
	second.waitForLog("Controller started")
	standby := a.start("standby", only(c.namespace, b.namespace)...)
	setLease := lease + "." + min(b.namespace, c.namespace)
	standby.waitForLog("Waiting for the lease", setLease)

	for _, w := range []*world{a, b, c} {
		w.put(w.namespace, "")
		w.waitUntilDone(w.namespace)
	}
	got := []int{len(a.reconcilesOf("first", "")), len(a.reconcilesOf("second", "")), len(a.reconcilesOf("standby", ""))}
	if got[0] != 1 || got[1] != 2 || got[2] != 0 {
		t.Errorf("the replicas ran %v reconciles", got)
	}
	if a.leaseHolder(lease) == a.leaseHolder(setLease) {
		t.Error("both sets have one holder")
	}

	second.terminate()
	a.waitForReconciles("standby", "", 2)
}

func TestG12AChangeOfTheNamespacesHasNoTwoLeaders(t *testing.T) {
	a := newWorld(t)
	b := a.elsewhere()
	a.put("x", "")
	b.put("x", "")
	lower, higher := min(a.namespace, b.namespace), max(a.namespace, b.namespace)

	// The first holds the lease as a manager for all namespaces does, which says nothing of its own.
	leases := a.cluster.Client.CoordinationV1().Leases(a.namespace)
	old := a.embedBare(manager.Options{Name: lease, LeaderElect: true, LeaseNamespace: a.namespace}, func(*manager.Manager) {})
	testcluster.Receive(t, old.Elected(), "the first election")
	stop := old.stop
	for i, namespaces := range [][]string{{higher}, {lower, higher}} {
		name := string(rune('a' + i))
		next := a.start(name, only(namespaces...)...)
		next.waitForLog("reconciles some of them")
		if strings.Contains(next.log(), "Controller started") {
			t.Fatalf("the replica for %q works beside the one before", namespaces)
		}
		stop()
		a.waitForReconciles(name, "x", len(namespaces))
		stop = next.terminate
	}
	all, err := leases.List(t.Context(), metav1.ListOptions{})
	must(t, err)
	if len(all.Items) != 1 {
		t.Errorf("a set that is alone has %d leases", len(all.Items))
	}
}

func TestG12ASetWaitsForAnyOtherThatHasOneOfItsNamespaces(t *testing.T) {
	for _, c := range []struct {
		name, main, rival, ours string
		rivalDies               bool
	}{
		{name: "with the main lease", rival: "a,b", ours: "b,c"},
		{name: "for all namespaces", rival: "b", ours: ""},
		{name: "beside a third set", main: "z", rival: "a,b", ours: "b,c"},
		{name: "that has died", rival: "b", ours: "a,b", rivalDies: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			if c.main != "" {
				w.hold(lease, c.main, time.Hour)
			}
			w.hold(lease+".other-project", "b", time.Hour)
			duration := time.Hour
			if c.rivalDies {
				duration = 5 * time.Second
			}
			rival := w.hold(lease+"."+c.rival[:1], c.rival, duration)

			r := w.start("a", only(c.ours)...)
			r.waitForLog("Waiting for a replica that reconciles some of these namespaces", "namespaces="+c.rival)
			if strings.Contains(r.log(), "Controller started") {
				t.Fatal("it works beside its rival")
			}
			if c.rivalDies {
				rival.Abandon()
			} else {
				must(t, rival.Release(t.Context()))
			}
			r.waitForLog("Controller started")
		})
	}
}

func TestASecondSetThatCannotListLeasesIsNotReady(t *testing.T) {
	a := newWorld(t)
	b := a.elsewhere()
	user, err := a.cluster.User(t.Context(), a.namespace)
	must(t, err)
	must(t, a.cluster.Grant(t.Context(), a.namespace, "", testcluster.Rule(sample.Group, "*", "*"), testcluster.Rule("", "configmaps", "*"),
		testcluster.Rule("coordination.k8s.io", "leases", "get", "watch", "create", "update")))
	// An authorizing proxy has words of its own for the refusal.
	gateway := a.cluster.Proxy(t, user)
	refusal := faultproxy.Fault{Status: http.StatusForbidden, Body: "forbidden by the gateway"}
	rule := gateway.Inject(faultproxy.Match{Verb: "list", Resource: "leases"}, refusal)
	first := a.startBehind(gateway, "first", only(a.namespace)...)
	first.waitForLog("Controller started")
	if strings.Contains(first.log(), "forbidden") {
		t.Errorf("a set that is alone complains:\n%s", first.log())
	}
	second, third := a.startAs(user, "second", only(b.namespace)...), a.startBehind(gateway, "third", only(b.namespace)...)
	second.waitForReply("probes", "/readyz/lease", http.StatusInternalServerError, "cannot list")
	third.waitForReply("probes", "/readyz/lease", http.StatusInternalServerError, refusal.Body)

	// One of them leads, and the standby is ready too.
	rule.Remove()
	must(t, a.cluster.Grant(t.Context(), a.namespace, "", testcluster.Rule("coordination.k8s.io", "leases", "list")))
	testcluster.Eventually(t, func() error {
		if !strings.Contains(second.log()+third.log(), "Controller started") {
			return errors.New("neither has started")
		}
		return nil
	})
	second.waitUntilReady()
	third.waitUntilReady()
}

func TestASetThatMayNotUseItsOwnLeaseWorksOnceItHasTheMainOne(t *testing.T) {
	w := newWorld(t)
	user, err := w.cluster.User(t.Context(), w.namespace)
	must(t, err)
	mainOnly := testcluster.Rule("coordination.k8s.io", "leases", "get", "watch", "update")
	mainOnly.ResourceNames = []string{lease}
	must(t, w.cluster.Grant(t.Context(), w.namespace, w.namespace, testcluster.Rule(sample.Group, "*", "*"),
		testcluster.Rule("", "configmaps", "*"), testcluster.Rule("coordination.k8s.io", "leases", "list", "create"), mainOnly))
	other := w.hold(lease, "other", time.Hour)
	r := w.startAs(user, "a", only(w.namespace)...)
	r.waitForReply("probes", "/readyz/lease", http.StatusInternalServerError, lease+"."+w.namespace, "cannot get")

	must(t, other.Release(t.Context()))
	r.waitForLog("Controller started")
	r.waitUntilReady()
	if _, checks := r.get("probes", "/readyz?verbose"); strings.Count(checks, "lease") != 1 {
		t.Errorf("the checks are:\n%s", checks)
	}
}

// embedBare runs a manager that has only the controllers that setup declares.
func (w *world) embedBare(o manager.Options, setup func(*manager.Manager)) *embedded {
	m, err := manager.New(w.cluster.Config(), o)
	must(w.t, err)
	setup(m)
	return w.run(m)
}

func TestG12OneSetReconcilesTheClusterScopedKinds(t *testing.T) {
	w := newWorld(t)
	kind := cache.Kind[*corev1.Namespace]{Version: "v1", Kind: "Namespace", Resource: "namespaces"}
	source := cache.Whole(kind, cache.Options{FieldSelector: "metadata.name=" + w.namespace})
	var reconciles [2]atomic.Int32
	var stops [2]func()
	for i, namespace := range []string{"a", "b"} {
		m := w.embedBare(manager.Options{Namespace: namespace, LeaderElect: true, LeaseNamespace: w.namespace}, func(m *manager.Manager) {
			controller.New(m.Group(), "namespace", source, controller.Spec[*corev1.Namespace]{
				Reconcile: func(context.Context, *corev1.Namespace) (ctrl.Result, error) {
					reconciles[i].Add(1)
					return ctrl.Done(), nil
				},
			})
		})
		testcluster.Receive(t, m.Elected(), "the election for "+namespace)
		stops[i] = m.stop
	}
	await := func(i int, count int32) {
		testcluster.Eventually(t, func() error {
			if got := reconciles[i].Load(); got != count {
				return fmt.Errorf("set %d has run %d reconciles", i, got)
			}
			return nil
		})
	}
	await(0, 1)
	label := []byte(`{"metadata": {"labels": {"changed": "true"}}}`)
	_, err := w.cluster.Client.CoreV1().Namespaces().Patch(t.Context(), w.namespace, types.MergePatchType, label, metav1.PatchOptions{})
	must(t, err)
	await(0, 2)
	await(1, 0)
	stops[0]()
	await(1, 1)
}
