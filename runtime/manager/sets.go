package manager

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

// Sets of replicas can split the namespaces among them. All compete for the main lease, whose holder reconciles its own
// namespaces and the cluster-scoped kinds. Every other set takes a lease of its own. So a set that is alone has just
// the main lease, as has a manager for all namespaces.
//
// A holder names its namespaces in its identity. It first takes its lease, then reads the others, and works only if none
// has a rival. Of two that share a namespace, at least the later one sees the other.

// namespacesKey starts the namespaces in a holder's identity. Leases hold it, so it never changes.
const namespacesKey = "namespaces="

// holderPeriod is how often a replica that waits asks who holds the leases.
const holderPeriod = 2 * time.Second

// addLeases gives the manager the main lease, and that of its set if it has chosen namespaces.
func (m *Manager) addLeases(cfg *rest.Config) (err error) {
	m.leaseConfig = cfg
	name, namespaces := m.options.leaseName(), m.options.namespaces()
	if len(namespaces) == 0 {
		m.mainLease, err = m.newLease(name, "")
		return err
	}
	m.electedForCluster = make(chan struct{})
	suffix := namespacesKey + strings.Join(namespaces, ",")
	m.mainLease, err = m.newLease(name, suffix)
	if err != nil {
		return err
	}
	m.setLease, err = m.newLease(m.setLeaseName(namespaces), suffix)
	return err
}

// setLeaseName goes by the first namespace, in which sets that do not overlap differ.
func (m *Manager) setLeaseName(namespaces []string) string {
	return m.options.leaseName() + "." + namespaces[0]
}

// winNamespaces returns when this replica may reconcile its namespaces, or ctx has ended. The term is that of the set's
// lease, and is nil if the main lease is enough.
func (m *Manager) winNamespaces(ctx context.Context) *leader.Term {
	untilMain, stop := context.WithCancel(ctx)
	var watching compat.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		await.Receive(untilMain, m.electedForCluster)
		stop()
	})
	term := m.winSetLease(untilMain)
	if term == nil {
		m.awaitRivals(ctx)
	}
	return term
}

// winSetLease competes for the set's lease whenever the main lease is another set's. It returns nil if ctx ends first.
func (m *Manager) winSetLease(ctx context.Context) *leader.Term {
	var reported string
	for ctx.Err() == nil {
		var term *leader.Term
		needed, obstacle := m.needsSetLease(ctx)
		if needed {
			term, obstacle = m.trySetLease(ctx)
		}
		m.setObstacle.Store(&obstacle)
		if term != nil {
			return term
		}
		if obstacle != nil && obstacle.Error() != reported && ctx.Err() == nil {
			reported = obstacle.Error()
			if apierrors.IsForbidden(obstacle) {
				m.log.Error(obstacle, "Cannot reconcile these namespaces beside another set")
			} else {
				m.log.Info("Waiting to reconcile these namespaces", "reason", reported)
			}
		}
		await.Receive(ctx, time.After(wait.Jitter(holderPeriod, 0.5))) // so that two who gave way to each other do not meet again
	}
	return nil
}

// needsSetLease reports whether a set with none of our namespaces holds the main lease. The error names a holder that has
// some of them, and is not of this set.
func (m *Manager) needsSetLease(ctx context.Context) (bool, error) {
	holder, err := m.mainHolder(ctx)
	switch {
	case err != nil: // The main lease's elector reports that.
		return false, nil
	case holder == "" || slices.Equal(namespacesOf(holder), m.options.namespaces()):
		return false, nil
	case m.overlaps(holder):
		return false, fmt.Errorf("%q holds the lease %s, and reconciles some of them", holder, m.mainLease.name)
	}
	return true, nil
}

// trySetLease waits for the rivals, and then for the set's lease. It returns no term and no error if a new rival has come,
// or ctx has ended.
func (m *Manager) trySetLease(ctx context.Context) (*leader.Term, error) {
	holders, err := m.holders(ctx)
	if err != nil {
		return nil, err
	}
	m.setObstacle.Store(nil) // a standby waits below for as long as it is one
	rivals := m.rivals(holders)
	if slices.ContainsFunc(rivals, func(r rival) bool { return r.lease == m.mainLease.name }) {
		return nil, nil // it has just changed hands
	}
	for _, r := range rivals {
		if r.lease != m.setLease.name {
			m.awaitRival(ctx, r)
		}
	}
	term := m.win(ctx, m.setLease)
	if term == nil {
		return nil, nil
	}
	holders, err = m.holders(ctx)
	if err != nil || len(m.rivals(holders)) > 0 {
		m.release(ctx, term)
		return nil, err
	}
	return term, nil
}

// awaitRivals returns when the holder of the main lease has none, or ctx has ended.
func (m *Manager) awaitRivals(ctx context.Context) {
	for ctx.Err() == nil {
		holders, err := m.holders(ctx)
		rivals := m.rivals(holders)
		switch {
		case apierrors.IsForbidden(err): // A role from before there were sets. No set with such a role takes a lease of its own.
			return
		case err != nil && ctx.Err() == nil:
			m.log.Error(err, "Cannot list the leases; retrying")
			await.Receive(ctx, time.After(holderPeriod))
		case len(rivals) == 0:
			return
		default:
			m.awaitRival(ctx, rivals[0])
		}
	}
}

// awaitRival waits until a rival no longer has its lease. It takes that for a moment, which clears the name of one that has died.
func (m *Manager) awaitRival(ctx context.Context, r rival) {
	m.log.Info("Waiting for a replica that reconciles some of these namespaces", "lease", r.lease, "holder", r.holder)
	waiting, stop := context.WithCancel(ctx)
	var polling compat.WaitGroup
	defer polling.Wait()
	defer stop()
	polling.Go(func() {
		for await.Receive(waiting, time.After(holderPeriod)) {
			if holders, err := m.holders(waiting); err == nil && holders[r.lease] != r.holder {
				stop()
			}
		}
	})
	theirs, err := m.newLease(r.lease, "")
	if err != nil {
		<-waiting.Done()
		return
	}
	if term, err := theirs.Acquire(waiting); err == nil {
		m.release(ctx, term)
	}
}

// A rival is another replica that holds a lease, and may reconcile one of our namespaces.
type rival struct{ lease, holder string }

func (m *Manager) rivals(holders map[string]string) []rival {
	var rivals []rival
	for name, holder := range holders {
		theirs := namespacesOf(holder)
		isOfProject := name == m.mainLease.name || len(theirs) > 0 && name == m.setLeaseName(theirs)
		isUs := holder == m.mainLease.Identity() || m.setLease != nil && holder == m.setLease.Identity()
		if isOfProject && !isUs && m.overlaps(holder) {
			rivals = append(rivals, rival{name, holder})
		}
	}
	return rivals
}

func (m *Manager) overlaps(holder string) bool {
	ours, theirs := m.options.namespaces(), namespacesOf(holder)
	return len(ours) == 0 || len(theirs) == 0 || slices.ContainsFunc(ours, func(name string) bool { return slices.Contains(theirs, name) })
}

// namespacesOf returns none for a holder that reconciles all.
func namespacesOf(holder string) []string {
	_, list, hasList := strings.Cut(holder, " "+namespacesKey)
	if !hasList {
		return nil
	}
	return strings.Split(list, ",")
}
