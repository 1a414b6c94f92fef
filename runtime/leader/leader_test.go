package leader_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

const (
	// forever is a lease that cannot run out within a test.
	forever = time.Hour
	// brief can, and still be renewed on a busy machine.
	brief = 9 * time.Second
)

var (
	renewals = faultproxy.Match{Verb: "update", Code: 200}
	watches  = faultproxy.Match{Verb: "watch"}
)

type arena struct {
	*testing.T
	cluster   *testcluster.Cluster
	namespace string
	leases    coordinationclient.LeaseInterface
}

func newArena(t *testing.T) arena {
	t.Parallel()
	c := testcluster.Shared(t, testcluster.List)
	ns := c.Namespace(t)
	return arena{t, c, ns, c.Client.CoordinationV1().Leases(ns)}
}

func (a arena) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

type candidate struct {
	*leader.Elector
	proxy *faultproxy.Proxy
	won   chan *leader.Term
}

// enter starts a candidate that goes through proxy.
func (a arena) enter(proxy *faultproxy.Proxy, duration time.Duration) candidate {
	elector, err := leader.New(proxy.Config(), leader.Options{Namespace: a.namespace, Name: "lease", Duration: duration})
	a.must(err)
	c := candidate{elector, proxy, make(chan *leader.Term, 1)}
	ctx := klog.NewContext(a.Context(), ktesting.NewLogger(a, ktesting.NewConfig(ktesting.Verbosity(1))))
	done := make(chan struct{})
	go func() {
		defer close(done)
		if term, err := elector.Acquire(ctx); err == nil {
			c.won <- term
			<-ctx.Done()
			term.Abandon()
		}
	}()
	a.Cleanup(func() { <-done })
	return c
}

func (a arena) leader(duration time.Duration) (candidate, *leader.Term) {
	c := a.enter(a.cluster.Proxy(a, nil), duration)
	return c, testcluster.Receive(a, c.won, "the first candidate to win")
}

func (a arena) standby(duration time.Duration) candidate {
	c := a.enter(a.cluster.Proxy(a, nil), duration)
	a.waitForMore(c.proxy, watches, 1-c.proxy.Count(watches))
	return c
}

func (a arena) waitForMore(proxy *faultproxy.Proxy, m faultproxy.Match, n int) {
	a.Helper()
	n += proxy.Count(m)
	testcluster.Eventually(a, func() error {
		if got := proxy.Count(m); got < n {
			return fmt.Errorf("%d of %d requests like %+v", got, n, m)
		}
		return nil
	})
}

func (a arena) lease() coordinationv1.LeaseSpec {
	lease, err := a.leases.Get(a.Context(), "lease", metav1.GetOptions{})
	a.must(err)
	return lease.Spec
}

func TestAReleasedLeaseGoesToOneStandbyWithoutPolling(t *testing.T) {
	a := newArena(t)
	_, term := a.leader(forever)
	b, c := a.standby(forever), a.standby(forever)
	a.must(term.Release(t.Context()))

	winner, loser := b, c
	select {
	case <-b.won:
	case <-c.won:
		winner, loser = c, b
	case <-time.After(testcluster.Patience):
		t.Fatal("nobody took the lease")
	}
	if got := a.lease(); *got.HolderIdentity != winner.Identity() || *got.LeaseTransitions != 1 || len(loser.won) > 0 {
		t.Errorf("%s won, but the lease is %v and the other won %d times", winner.Identity(), got.String(), len(loser.won))
	}
	if gets := winner.proxy.Count(faultproxy.Match{Verb: "get"}); gets != 2 {
		t.Errorf("the winner read the lease %d times, want once at first and once when it was free", gets)
	}
}

func TestRenewalsHoldOffAStandbyAndSurviveLostReplies(t *testing.T) {
	a := newArena(t)
	first, term := a.leader(brief)
	second := a.standby(brief)
	first.proxy.Inject(faultproxy.Match{Verb: "update"}, faultproxy.Fault{Drop: true, Times: 1})
	first.proxy.Inject(faultproxy.Match{Verb: "update"}, faultproxy.Fault{Status: 500, Times: 1})
	a.waitForMore(first.proxy, renewals, 10) // They span more than the lease's duration.
	if err := context.Cause(term.Context()); err != nil || len(second.won) > 0 {
		t.Errorf("the term ended with %v; the standby won %d times", err, len(second.won))
	}
}

func TestACutOffLeaderStopsBeforeAnotherStarts(t *testing.T) {
	a := newArena(t)
	first, term := a.leader(brief)
	second := a.standby(brief)
	heal := first.proxy.Partition()
	testcluster.Receive(t, second.won, "the standby to win")
	if cause := context.Cause(term.Context()); !errors.Is(cause, leader.ErrLost) {
		t.Errorf("when the standby won, the old term had the cause %v", cause)
	}
	heal()
	if err := term.Release(t.Context()); !errors.Is(err, leader.ErrLost) || *a.lease().HolderIdentity != second.Identity() {
		t.Errorf("a late release gave %v and left the holder %q", err, *a.lease().HolderIdentity)
	}
}

func (a arena) edit(patch string) {
	a.Helper()
	_, err := a.leases.Patch(a.Context(), "lease", types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	a.must(err)
}

func (a arena) wantLost(term *leader.Term, why string) {
	a.Helper()
	testcluster.Receive(a, term.Context().Done(), "the term to end")
	if cause := context.Cause(term.Context()); !errors.Is(cause, leader.ErrLost) || !strings.Contains(cause.Error(), why) {
		a.Errorf("the cause is %v, want a lost lease with %q", cause, why)
	}
}

// handEdits are by what the end of the term says of each.
var handEdits = map[string]func(arena){
	"usurper": func(a arena) { a.edit(`{"spec":{"holderIdentity":"usurper"}}`) },
	"cleared": func(a arena) { a.edit(`{"spec":{"holderIdentity":null}}`) },
	"deleted": func(a arena) { a.must(a.leases.Delete(a.Context(), "lease", metav1.DeleteOptions{})) },
}

func TestG12AHandEditEndsTheTermBeforeTheNextRenewal(t *testing.T) {
	t.Parallel()
	for why, edit := range handEdits {
		t.Run(why, func(t *testing.T) {
			a := newArena(t)
			first, term := a.leader(forever)
			edit(a)
			a.wantLost(term, why)
			first.proxy.Reset()
			err := term.Release(t.Context())
			if writes := first.proxy.Count(faultproxy.Match{Verb: faultproxy.Write}); !errors.Is(err, leader.ErrLost) || writes > 0 {
				t.Errorf("a late release gave %v after %d writes", err, writes)
			}
		})
	}
}

func TestG12ALeaderThatCannotWatchSeesAHandEditWhenItRenews(t *testing.T) {
	t.Parallel()
	for why, edit := range handEdits {
		t.Run(why, func(t *testing.T) {
			a := newArena(t)
			proxy := a.cluster.Proxy(t, nil)
			proxy.Inject(watches, faultproxy.Fault{Status: 403})
			term := testcluster.Receive(t, a.enter(proxy, brief).won, "the candidate to win")
			edit(a)
			a.wantLost(term, why)
		})
	}
}

func TestALeaderThatCannotWatchBacksOffAndSaysSoOnce(t *testing.T) {
	a := newArena(t)
	proxy := a.cluster.Proxy(t, nil)
	proxy.Inject(watches, faultproxy.Fault{Status: 403})
	elector, err := leader.New(proxy.Config(), leader.Options{Namespace: a.namespace, Name: "lease", Duration: forever})
	a.must(err)
	log := ktesting.NewLogger(t, ktesting.NewConfig(ktesting.BufferLogs(true)))
	start := time.Now()
	term, err := elector.Acquire(klog.NewContext(t.Context(), log))
	a.must(err)
	defer term.Abandon()

	a.waitForMore(proxy, watches, 3-proxy.Count(watches))
	if took := time.Since(start); took < 3*time.Second {
		t.Errorf("three watches in %v, with no pauses of 1 and 2 seconds", took)
	}
	logged := log.GetSink().(ktesting.Underlier).GetBuffer().String()
	if n := strings.Count(logged, "Cannot watch the lease"); n != 1 {
		t.Errorf("it is logged %d times", n)
	}
}

func TestG12AHandEditIsSeenThoughTheWatchWasDown(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*faultproxy.Proxy, faultproxy.Match) int{
		"resumed": (*faultproxy.Proxy).CutWatches, "expired": (*faultproxy.Proxy).Relist,
	} {
		t.Run(name, func(t *testing.T) {
			a := newArena(t)
			first, term := a.leader(forever)
			release := first.proxy.HoldWatches(watches)
			handEdits["deleted"](a)
			testcluster.Eventually(t, func() error {
				if cut(first.proxy, watches) == 0 {
					return errors.New("no watch is open")
				}
				return nil
			})
			release()
			a.wantLost(term, "deleted")
		})
	}
}

func TestG12AClearedHolderStopsBeforeAnotherStarts(t *testing.T) {
	a := newArena(t)
	_, term := a.leader(forever)
	second := a.standby(forever)
	handEdits["cleared"](a)
	testcluster.Receive(t, second.won, "the standby to win")
	if term.Context().Err() == nil {
		t.Error("the standby won while the old term went on")
	}
}

func TestG12AShortenedLeaseIsRenewedAtOnceAndOtherEditsAreKept(t *testing.T) {
	a := newArena(t)
	first, term := a.leader(forever)
	a.edit(`{"metadata":{"labels":{"by":"hand"}},"spec":{"leaseDurationSeconds":5}}`)
	a.waitForMore(first.proxy, renewals, 1-first.proxy.Count(renewals))
	lease, err := a.leases.Get(t.Context(), "lease", metav1.GetOptions{})
	a.must(errors.Join(err, context.Cause(term.Context())))
	if *lease.Spec.LeaseDurationSeconds != 3600 || lease.Labels["by"] != "hand" {
		t.Errorf("the lease is %v", lease)
	}
}

func TestG12AStandbyWaitsOutTheHolderOfADeletedLease(t *testing.T) {
	a := newArena(t)
	a.leader(forever)
	second := a.standby(brief)
	handEdits["deleted"](a)
	testcluster.Eventually(t, func() error {
		second.proxy.CutWatches(watches) // So that it reads the lease, and finds none.
		if second.proxy.Count(faultproxy.Match{Verb: "get", Code: 404}) < 2 {
			return errors.New("the standby has not missed the lease twice")
		}
		return nil
	})
	if len(second.won) > 0 {
		t.Error("the standby won")
	}
}

func TestAClaimWhoseReplyWasLostIsRecognised(t *testing.T) {
	a := newArena(t)
	proxy := a.cluster.Proxy(t, nil)
	rule := proxy.Inject(faultproxy.Match{Verb: "create"}, faultproxy.Fault{Drop: true})
	testcluster.Receive(t, a.enter(proxy, forever).won, "the candidate to win")
	if rule.Hits() != 1 {
		t.Errorf("%d replies were dropped", rule.Hits())
	}
}

func TestAStandbyThatCannotWatchPolls(t *testing.T) {
	a := newArena(t)
	_, term := a.leader(forever)
	proxy := a.cluster.Proxy(t, nil)
	proxy.Inject(watches, faultproxy.Fault{Status: 403})
	second := a.enter(proxy, forever)
	a.waitForMore(proxy, watches, 1)
	a.must(term.Release(t.Context()))
	testcluster.Receive(t, second.won, "the standby to win")
}

func TestA404ThatIsNotTheServersIsNoAbsentLease(t *testing.T) {
	a := newArena(t)
	proxy := a.cluster.Proxy(t, nil)
	rule := proxy.Inject(faultproxy.Match{Verb: "get"}, faultproxy.Fault{Status: 404, Body: "no such route"})
	c := a.enter(proxy, forever)
	a.waitForMore(proxy, faultproxy.Match{}, 2)
	if creations := proxy.Count(faultproxy.Match{Verb: "create"}); creations > 0 || c.Err() == nil {
		t.Errorf("the candidate sent %d creations, and Err is %v", creations, c.Err())
	}
	rule.Remove()
	testcluster.Receive(t, c.won, "the candidate to win")
}

func TestAHungRequestIsGivenUp(t *testing.T) {
	a := newArena(t)
	proxy := a.cluster.Proxy(t, nil)
	for _, verb := range []string{"get", "create"} {
		proxy.Inject(faultproxy.Match{Verb: verb}, faultproxy.Fault{Delay: forever, Times: 1})
	}
	testcluster.Receive(t, a.enter(proxy, brief).won, "the candidate to win")
}

func TestAMissingPermissionIsNamedUntilGranted(t *testing.T) {
	a := newArena(t)
	user, err := a.cluster.User(t.Context(), a.namespace)
	a.must(err)
	c := a.enter(a.cluster.Proxy(t, user), forever)
	testcluster.Eventually(t, func() error {
		if err := c.Err(); err == nil || !strings.Contains(err.Error(), `cannot get resource "leases"`) {
			return fmt.Errorf("Err is %w", err)
		}
		return nil
	})
	a.must(a.cluster.Grant(t.Context(), a.namespace, a.namespace, testcluster.Rule("coordination.k8s.io", "leases", "get", "watch", "create", "update")))
	term := testcluster.Receive(t, c.won, "the candidate to win")
	a.must(errors.Join(c.Err(), term.Release(t.Context())))
}

// An upgrade from controller-runtime has both kinds of replica at once.
func TestTakesOverFromClientGo(t *testing.T) {
	a := newArena(t)
	ctx, resign := context.WithCancel(t.Context())
	defer resign()
	leading := make(chan struct{})
	go leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: "lease"}, Client: a.cluster.Client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: "client-go"},
		},
		LeaseDuration: forever, RenewDeadline: forever / 2, RetryPeriod: time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { close(leading) }, OnStoppedLeading: func() {}},
	})
	testcluster.Receive(t, leading, "client-go to win")
	ours := a.standby(brief)
	if *a.lease().HolderIdentity != "client-go" {
		t.Fatal("the lease was taken from its holder")
	}
	resign()
	testcluster.Receive(t, ours.won, "the standby to win")
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]leader.Options{
		"lease name":      {Namespace: "a", Name: "Not,valid"},
		"lease namespace": {Name: "a"},
		"at least 1s":     {Namespace: "a", Name: "a", Duration: time.Millisecond},
	} {
		if _, err := leader.New(&rest.Config{}, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, want %q", o, err, want)
		}
	}
}
