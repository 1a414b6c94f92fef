//go:build unix

package manager_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

const (
	lease = "sample-shop"
	// With this lease only a release can hand over within a test.
	endlessLease = "--leader-election-lease-duration=1h"
)

var leaseRenewals = faultproxy.Match{Verb: "update", Resource: "leases", Code: http.StatusOK}

// startPair returns a leader "a" and a standby "b" that watches the lease.
func (w *world) startPair(args ...string) (leader, standby *replica) {
	w.t.Helper()
	args = append(args, "--leader-elect")
	leader = w.start("a", args...)
	leader.waitForLog("Acquired the lease")
	standby = w.start("b", args...)
	standby.waitForRequests(faultproxy.Match{Verb: "watch", Resource: "leases", Code: http.StatusOK}, 1)
	return leader, standby
}

func (w *world) wantNoOverlap(replica string) {
	w.t.Helper()
	for _, p := range w.reconcilesOf(replica, "") {
		if p.beside != nil {
			w.t.Errorf("%s began a reconcile for %s while %q were in one", replica, p.name, p.beside)
		}
	}
}

func onBothPaths(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	testcluster.BothPaths(t, func(t *testing.T, c *testcluster.Cluster) {
		t.Parallel()
		test(t, newWorldOn(t, c))
	})
}

func TestG12AStandbyIsWarmAndTakesOverOnRelease(t *testing.T) {
	w := newWorld(t)
	a, b := w.startPair(endlessLease)
	b.waitUntilReady()
	b.waitForReply("metrics", "/metrics", http.StatusOK, `leader_election_master_status{name="`+lease+`"} 0`)
	w.put("x", "")
	w.waitUntilDone("x")
	if reconciles := w.reconcilesOf("b", ""); reconciles != nil {
		t.Fatalf("the standby ran %+v", reconciles)
	}
	a.terminate()
	a.wantExit(0)
	w.waitForReconciles("b", "x", 1)

	b.terminate()
	b.wantExit(0)
	if holder := w.leaseHolder(lease); holder != "" {
		t.Errorf("the lease is still held by %s", holder)
	}
}

func TestG12TheLeaseIsRenewedDuringTheShutdown(t *testing.T) {
	w := newWorld(t)
	a, _ := w.startPair("--leader-election-lease-duration=9s", "--shutdown-grace=1h")
	w.put("x", "block")
	w.waitForReconciles("a", "x", 1)
	a.terminate()
	a.waitForLog("Shutting down")
	a.waitForRequests(leaseRenewals, a.proxy.Count(leaseRenewals)+9) // Longer than the lease lasts.
	w.put("late", "")
	a.waitForReply("probes", "/healthz", http.StatusOK)

	w.open()
	a.wantExit(0)
	if reconciles := w.reconcilesOf("a", ""); len(reconciles) != 1 || reconciles[0].cancelled {
		t.Errorf("the old leader's reconciles: %+v", reconciles)
	}
	w.waitForReconciles("b", "late", 1)
	w.wantNoOverlap("b")
}

func TestG12ACutOffLeaderCancelsItsWorkFirst(t *testing.T) {
	w := newWorld(t)
	a, _ := w.startPair("--leader-election-lease-duration=9s", "--shutdown-grace=1h")
	w.put("x", "block")
	w.waitForReconciles("a", "x", 1)
	a.proxy.Partition()
	w.waitForReconciles("b", "x", 1)
	w.wantNoOverlap("b")
	a.wantExit(1)
	a.waitForLog("lost the lease")
}

func TestG12AStuckReconcileKeepsTheLeaseFromBeingReleased(t *testing.T) {
	w := newWorld(t)
	a, _ := w.startPair(endlessLease, "--shutdown-grace=0")
	holder := w.leaseHolder(lease)
	w.put("x", "hang")
	w.waitForReconciles("a", "x", 1)
	a.terminate()
	a.wantExit(1)
	a.waitForLog("The manager failed", w.namespace+"/x")
	if now := w.leaseHolder(lease); now != holder {
		t.Errorf("the lease went from %q to %q", holder, now)
	}
}

func TestG12AReplicaThatCanReadNothingLeavesTheLeaseAlone(t *testing.T) {
	w := newWorld(t)
	a := w.start("a", "--leader-elect", endlessLease, "--group", "absent.example.com")
	a.waitForLog("install its CRD")
	w.start("b", "--leader-elect", endlessLease)
	w.put("x", "")
	w.waitUntilDone("x")
}

func TestG3AcrossAHandover(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		a, b := w.startPair(endlessLease)
		// The standby sees the Widget, but not what the leader then writes to it.
		w.put("x", "block")
		w.waitForReconciles("a", "x", 1)
		b.waitForRequests(faultproxy.Match{Verb: "watch", Resource: "widgets", Code: http.StatusOK}, 1)
		now := time.Now()
		b.proxy.HoldWatches(faultproxy.Match{Resource: "widgets", Func: func(r faultproxy.Request) bool { return r.Time.Before(now) }})
		w.open()
		token := w.waitUntilDone("x")
		a.terminate()
		a.wantExit(0)
		if first := w.waitForReconciles("b", "x", 1)[0]; first.token != token {
			t.Errorf("the new leader saw the token %q, not %q", first.token, token)
		}
	})
}

func TestG11TheGracePeriodEndsAReconcile(t *testing.T) {
	w := newWorld(t)
	a := w.start("a", "--shutdown-grace=200ms")
	w.put("x", "block")
	w.waitForReconciles("a", "x", 1)
	a.terminate()
	w.waitForCancellation("a", "x")
	a.waitForLog("Reconcile was cancelled")
	a.wantExit(0)
}

func TestG11ASecondSignalForces(t *testing.T) {
	w := newWorld(t)
	a, _ := w.startPair(endlessLease, "--shutdown-grace=1h")
	w.put("x", "block")
	w.waitForReconciles("a", "x", 1)
	a.terminate()
	a.waitForLog("Shutting down")
	a.wantRunning()
	a.terminate()
	a.wantExit(1)
	a.waitForLog("Reconcile was cancelled")
	a.waitForLog("the shutdown was forced")
}

func TestG13OneBadObjectStopsNothing(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.put("listed", int64(1))
		w.put("good", "")
		w.put("watched", "")
		r := w.start("a").waitUntilReady()
		r.waitForLog(`"ERROR"`, w.namespace+"/listed")
		w.waitUntilDone("good")
		w.waitUntilDone("watched")

		w.put("watched", int64(2))
		r.waitForLog(`"ERROR"`, w.namespace+"/watched", "is skipped until it is")
		w.put("after", "")
		w.waitUntilDone("after")
		r.waitUntilReady()

		for _, name := range []string{"listed", "watched"} {
			w.put(name, "fixed")
			w.waitUntilDone(name)
		}
	})
}

func TestG14MissingPermissionsAreNamedUntilGranted(t *testing.T) {
	w := newWorld(t)
	user, err := w.cluster.User(t.Context(), w.namespace)
	must(t, err)
	grant := func(group, resource string, verbs ...string) {
		must(t, w.cluster.Grant(t.Context(), w.namespace, w.namespace, testcluster.Rule(group, resource, verbs...)))
	}
	grant(sample.Group, "widgets", "get", "list", "watch", "patch")
	r := w.startAs(user, "a", "--leader-elect")

	// No object exists, so only the review can know of the writes.
	for _, want := range []string{"list configmaps", "patch widgets.sample.example.com/status", "update leases.coordination.k8s.io"} {
		r.waitForLog(`"ERROR"`, "may not "+want+" in namespace "+w.namespace, "config/rbac")
		r.waitForReply("probes", "/readyz", http.StatusInternalServerError, want)
	}
	grant("", "configmaps", "get", "list", "watch", "create", "patch", "delete")
	grant("coordination.k8s.io", "leases", "get", "watch", "create", "update")
	r.waitForLog("Acquired the lease")
	w.put("x", "")
	r.waitForLog("Reconcile failed", "widgets/status")
	r.waitForReply("probes", "/readyz", http.StatusInternalServerError, "[+]caches", "patch widgets.sample.example.com/status")

	// Events and the owner's finalizers stay forbidden, and hold nothing up.
	grant(sample.Group, "widgets/status", "patch")
	r.waitUntilReady()
	w.waitUntilDone("x")
}

func TestG14AMissingLeaseNamespaceIsNamed(t *testing.T) {
	w := newWorld(t)
	r := w.start("a", "--leader-elect", "--leader-election-namespace=absent")
	r.waitForReply("probes", "/readyz", http.StatusInternalServerError, "[-]lease", `"absent" not found`)
}

func TestG14AMissingCRDIsNamedUntilInstalled(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		w.group = w.namespace + ".example.com"
		r := w.start("a")
		r.waitForLog(`"ERROR"`, "widgets."+w.group, "install its CRD")
		r.waitForReply("probes", "/readyz", http.StatusInternalServerError, "widgets."+w.group)
		r.waitForReply("probes", "/healthz", http.StatusOK)
		must(t, w.installCRD(w.group))
		w.put("x", "")
		r.waitUntilReady()
		w.waitUntilDone("x")
	})
}

func TestAnOptionalKindAttachesAndDetaches(t *testing.T) {
	onBothPaths(t, func(t *testing.T, w *world) {
		optional := w.namespace + ".example.com"
		crds := w.cluster.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
		r := w.start("a", "--optional-group", optional).waitUntilReady()
		w.put("x", "")
		w.waitUntilDone("x")
		for round := range 2 {
			reconciles := len(w.reconcilesOf("a", "x"))
			must(t, w.installCRD(optional))
			w.putIn(optional, "x", "")
			w.waitForReconciles("a", "x", reconciles+1)

			must(t, crds.Delete(t.Context(), "widgets."+optional, metav1.DeleteOptions{}))
			testcluster.Eventually(t, func() error {
				_, err := crds.Get(t.Context(), "widgets."+optional, metav1.GetOptions{})
				if n := strings.Count(r.log(), "An optional kind is not installed"); n != round+2 || !apierrors.IsNotFound(err) {
					return fmt.Errorf("detached %d times; the CRD: %w", n-1, err)
				}
				return nil
			})
			r.waitUntilReady()
			w.put("x", fmt.Sprint("round ", round))
			w.waitUntilDone("x")
		}
	})
}

func TestAnAPIServerRestartLosesNothing(t *testing.T) {
	t.Parallel()
	for _, path := range []testcluster.Path{testcluster.List, testcluster.Streaming} {
		t.Run(string(path), func(t *testing.T) {
			w := newWorldOn(t, testcluster.Private(t, path))
			// No proxy: the manager meets refused connections.
			r := w.start("a", "--kubeconfig", w.cluster.Kubeconfig(), "--leader-elect", "--leader-election-lease-duration=5m", "--resync=0")
			for _, name := range []string{"changed", "deleted"} {
				w.put(name, "")
				w.waitUntilDone(name)
			}
			w.put("in-flight", "block")
			w.waitForReconciles("a", "in-flight", 1)

			must(t, w.cluster.Restart(t.Context(), func() {
				w.open()
				r.waitForLog("Reconcile failed", "/in-flight")
				r.waitForReply("probes", "/healthz", http.StatusOK)
			}))
			must(t, w.installCRD(w.group)) // Waits until it is served again.
			w.put("changed", "again")
			w.put("new", "")
			must(t, w.widgets(w.group).Delete(t.Context(), "deleted", metav1.DeleteOptions{}))
			for _, name := range []string{"in-flight", "changed", "new"} {
				w.waitUntilDone(name)
			}
			testcluster.Eventually(t, func() error {
				if _, err := w.widgets(w.group).Get(t.Context(), "deleted", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
					return fmt.Errorf("not finalized: %w", err)
				}
				return nil
			})
			if slices.ContainsFunc(w.reconcilesOf("a", "in-flight")[1:], func(p reconcile) bool { return p.token == "" }) {
				t.Error("the status of the reconcile that was in flight was lost")
			}
			r.terminate()
			r.wantExit(0)
		})
	}
}
