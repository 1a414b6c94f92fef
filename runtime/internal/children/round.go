package children

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Round notes which children of one owner are applied or ensured while that owner is
// reconciled. It goes by the owner and not by a context, so that a call with a context or
// a copy of its own does not get its child pruned.
type Round struct {
	set   *Set
	owner metav1.Object
	link  string

	mu sync.Mutex
	// wanted has what each call returned, which is nil if it failed or is still under way.
	wanted map[kube.Key]*store.Item
	// unnamed is set once a call has failed before it could tell which child it meant.
	unnamed bool
}

// Begin starts a round. An owner has one at a time (G1).
func (s *Set) Begin(id kube.Identity) *Round {
	owner := &metav1.ObjectMeta{Namespace: id.Key.Namespace, Name: id.Key.Name, UID: id.UID}
	r := &Round{set: s, owner: owner, link: s.linkTo(owner), wanted: map[kube.Key]*store.Item{}}
	s.rounds.Store(r.link, r)
	return r
}

// End stops the noting.
func (r *Round) End() { r.set.rounds.Delete(r.link) }

// note tells owner's round, if there is one, of a call for d. Both d and its result may be nil.
func (s *Set) note(owner metav1.Object, d *desired, result *store.Item) {
	if !s.Prune && !s.Ready {
		return
	}
	link, _ := s.link(owner) // no round has the empty link
	running, ok := s.rounds.Load(link)
	if !ok {
		return
	}
	r := running.(*Round)
	r.mu.Lock()
	defer r.mu.Unlock()
	if d == nil {
		r.unnamed = true
	} else {
		r.wanted[d.key] = result
	}
}

// NoteUnnamed tells of a call that failed before it could tell which child it meant. Any may be wanted.
func (s *Set) NoteUnnamed(owner metav1.Object) { s.note(owner, nil, nil) }

func (r *Round) cached() []*store.Item { return store.Sorted(r.set.byLink.Items(r.link)) }

func (r *Round) keeps(child *store.Item) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, wanted := r.wanted[child.Key]
	return wanted || r.unnamed
}

// Surplus returns the children to prune: those that nobody has asked for in this round, and
// that are not on their way out already.
func (r *Round) Surplus() []*store.Item {
	if !r.set.Prune {
		return nil
	}
	return slices.DeleteFunc(r.cached(), func(child *store.Item) bool { return child.Terminating || r.keeps(child) })
}

// Prune deletes the surplus.
func (r *Round) Prune(ctx context.Context) error {
	surplus := r.Surplus()
	for _, child := range surplus {
		klog.FromContext(ctx).Info("Pruning a child that the reconcile neither applied nor ensured",
			"kind", r.set.Cache.Resource().Kind, "child", kube.Name(child.Key))
	}
	_, err := r.set.DeleteAll(ctx, r.owner, surplus)
	return err
}
