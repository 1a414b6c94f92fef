package children

import (
	"bytes"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/readiness"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// Unready is a child that its owner waits for.
type Unready struct {
	readiness.Verdict
	// Name has the kind, and the namespace if that is not the owner's.
	Name string
	// Silent is set if its verdict can change with no event to say so.
	Silent bool
}

// Unready returns the owner's children that are not ready, if the declaration waits for them.
func (r *Round) Unready() (unready []Unready) {
	if !r.set.Ready {
		return nil
	}
	cached := r.cached()
	for i, child := range slices.Concat(cached, r.wantedBeside(cached)) {
		verdict := r.set.judge(child)
		if verdict.State == readiness.Current {
			continue
		}
		name := kube.Name(child.Key)
		if child.Key.Namespace == r.owner.GetNamespace() {
			name = child.Key.Name
		}
		unready = append(unready, Unready{
			Verdict: verdict,
			Name:    r.set.Cache.Resource().Kind + " " + name,
			Silent:  verdict.Expires || i >= len(cached),
		})
	}
	return unready
}

// wantedBeside returns the results of this round that the cache lacks, as it does a child
// that the declaration's selector leaves out.
func (r *Round) wantedBeside(cached []*store.Item) (others []*store.Item) {
	known := make(map[kube.Key]bool, len(cached))
	for _, child := range cached {
		known[child.Key] = true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, child := range r.wanted {
		if child != nil && !known[key] {
			others = append(others, child)
		}
	}
	return store.Sorted(others)
}

func (s *Set) judge(child *store.Item) readiness.Verdict {
	if err := child.Err(); err != nil {
		return readiness.Verdict{State: readiness.Unknown, Why: err.Error()}
	}
	kind := s.Cache.Resource().GroupVersionKind().GroupKind()
	return readiness.Of(kind, child.Value.(metav1.Object), child.Status())
}

// AffectsReadiness reports whether an update of a readable child may change its owner's ready condition.
func (s *Set) AffectsReadiness(old, updated *store.Item) bool {
	switch {
	case !s.Ready:
		return false
	case old.Generation != updated.Generation:
		return true
	case old.Status() != nil && updated.Status() != nil:
		return !bytes.Equal(old.Status(), updated.Status())
	default:
		return !reflect.DeepEqual(statusField(old), statusField(updated))
	}
}

// statusField returns the status of a child that did not come as JSON, or nil if it has none.
func statusField(child *store.Item) any {
	if loose, ok := child.Value.(runtime.Unstructured); ok {
		return loose.UnstructuredContent()["status"]
	}
	if field := reflect.ValueOf(child.Value).Elem().FieldByName("Status"); field.IsValid() {
		return field.Interface()
	}
	return nil
}
