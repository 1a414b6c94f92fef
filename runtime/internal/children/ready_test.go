package children

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// An informer that is handed in gives values, and not their JSON.
func TestTheStatusOfAnInformersUnstructuredChildAffectsReadiness(t *testing.T) {
	items := store.New(store.Form{KeepStatus: true}, store.Scope{})
	inPhase := func(phase string) *store.Item {
		child := &unstructured.Unstructured{Object: jsontree.Object{"status": jsontree.Object{"phase": phase}}}
		return items.NewItem(kube.Wrap(child), true)
	}
	s := &Set{Config: Config{Ready: true}}
	if !s.AffectsReadiness(inPhase("Pending"), inPhase("Bound")) {
		t.Error("a change of the status goes unnoticed")
	}
	if s.AffectsReadiness(inPhase("Bound"), inPhase("Bound")) {
		t.Error("an equal status counts as a change")
	}
}
