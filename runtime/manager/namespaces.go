package manager

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

// Sets of replicas can split the namespaces among them. All compete for the main lease, whose holder names its
// namespaces in its identity, and reconciles those and the cluster-scoped kinds. Every other set takes a lease of its
// own. So a set that is alone has just the main lease, as has a manager for all namespaces, and a rolling update from one
// list of namespaces to another never has two leaders.

// notePrefix starts the namespaces in a holder's identity. Leases hold it, so it never changes.
const notePrefix = "namespaces="

// holderPeriod is how often a set that has no lease yet asks who holds the main one.
const holderPeriod = 2 * time.Second

// addLeases gives the manager the main lease, and that of its set if it has chosen namespaces.
func (m *Manager) addLeases(cfg *rest.Config) (err error) {
	name, namespaces := m.options.leaseName(), m.options.namespaces()
	if len(namespaces) == 0 {
		m.mainLease, err = m.addLease(cfg, name, "")
		return err
	}
	m.electedForCluster = make(chan struct{})
	m.mainLease, err = m.addLease(cfg, name, notePrefix+strings.Join(namespaces, ","))
	if err != nil {
		return err
	}
	// Sets that do not overlap differ in their first namespace, and most changes of a list leave that as it is.
	m.setLease, err = m.addLease(cfg, name+"."+namespaces[0], "")
	return err
}

// winNamespaces returns when this replica may reconcile its namespaces, or ctx has ended. The term is that of the set's
// lease, and is nil if the main lease is enough.
func (m *Manager) winNamespaces(ctx context.Context) *leader.Term {
	for ctx.Err() == nil {
		holdsMain := m.electedForCluster
		select {
		case <-holdsMain:
			holdsMain = nil
			switch _, err := m.setLease.Holder(ctx); {
			case err == nil:
				return m.win(ctx, m.setLease)
			case apierrors.IsNotFound(err), kube.Denied(err): // No replica of this set has ever held it.
				return nil
			case ctx.Err() == nil:
				m.log.Error(err, "Cannot read the lease of these namespaces; retrying", "lease", m.setLease.name)
			}
		default:
			if term := m.winBesideOtherSet(ctx); term != nil {
				return term
			}
		}
		select {
		case <-ctx.Done():
		case <-holdsMain:
		case <-time.After(holderPeriod):
		}
	}
	return nil
}

// winBesideOtherSet waits for the set's lease if the main lease is another set's. Otherwise it returns nil.
func (m *Manager) winBesideOtherSet(ctx context.Context) *leader.Term {
	if holder, err := m.mainLease.Holder(ctx); err != nil || holder == "" || m.overlaps(holder) {
		return nil // The main lease's elector reports a failure.
	}
	term := m.win(ctx, m.setLease)
	if term == nil {
		return nil
	}
	// A replica with our namespaces may have won the main lease meanwhile, and found no lease of the set.
	holder, err := m.mainLease.Holder(ctx)
	if err != nil || holder != "" && holder != m.mainLease.Identity() && m.overlaps(holder) {
		m.release(ctx, term)
		return nil
	}
	return term
}

// overlaps reports whether the holder of the main lease may reconcile one of our namespaces.
func (m *Manager) overlaps(holder string) bool {
	_, list, hasList := strings.Cut(holder, " "+notePrefix)
	theirs := strings.Split(list, ",")
	return !hasList || slices.ContainsFunc(m.options.namespaces(), func(name string) bool { return slices.Contains(theirs, name) })
}
