package store

import (
	"strings"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// revised reports whether one version of an object reads differently, as after a change of its CRD.
func revised(old, next *Item) bool {
	return old.Identity == next.Identity && next.Version != "" && !old.readsAs(next)
}

// noteRevisedSpec logs and reports that a new version of a custom resource has another spec at the same generation, as when
// its CRD has gained a default. A later list cannot show that, since it has this version too (G15). The caller holds order.
//
// It is true once for a generation between two lists. A conversion that is not stable would otherwise turn each write of
// the status into another reconcile.
func (s *Store) noteRevisedSpec(old, next *Item) bool {
	mayBeCustom := strings.Contains(s.Form.Resource.Group, ".")
	if !s.Form.Whole() || !mayBeCustom || old.Generation == 0 || old.Generation != next.Generation {
		return false
	}
	before, after := old.detail.spec, next.detail.spec
	if before == 0 || after == 0 || before == after || s.revisedAt[next.UID] == next.Generation {
		return false
	}
	s.revisedAt[next.UID] = next.Generation
	s.Logger().Info("A spec reads differently at the same generation, as after a change of its CRD", "object", kube.Name(next.Key))
	return true
}
