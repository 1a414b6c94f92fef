package children

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// maxDryRuns bounds the requests that one refusal costs.
const maxDryRuns = 32

// trial asks the server whether it would take a refused apply without some fields. An
// apply cannot remove another's field and a create skips the rules for updates, so it
// sends dry runs of a merge patch.
type trial struct {
	// causes are those of the refusal.
	causes []metav1.StatusCause
	// merged is what the apply would make of live.
	live, merged jsontree.Object
	send         func(patch jsontree.Object) error

	sent int
	// failed is set once a dry run has brought no verdict.
	failed bool
}

// confirm returns those of suspects whose removal ends a complaint.
func (t *trial) confirm(suspects []suspect) (guilty []suspect) {
	if len(suspects) == 0 {
		return nil
	}
	switch remaining, harmless := t.without(suspects); {
	case harmless && remaining < len(t.causes):
		guilty = t.needed(suspects, remaining)
	case !harmless && len(suspects) > 1:
		// One of them cannot be spared, so each is tried alone.
		guilty = slices.DeleteFunc(slices.Clone(suspects), func(one suspect) bool {
			remaining, harmless := t.without([]suspect{one})
			return !harmless || remaining >= len(t.causes)
		})
	}
	if t.failed {
		return nil
	}
	return guilty
}

// needed returns those of suspects that must go for no more than goal complaints to remain.
func (t *trial) needed(suspects []suspect, goal int) (guilty []suspect) {
	for i, one := range suspects {
		samePath := func(other suspect) bool { return other.path.Equals(one.path) }
		rest := slices.DeleteFunc(slices.Concat(guilty, suspects[i+1:]), samePath)
		if remaining, harmless := t.without(rest); !harmless || remaining > goal {
			guilty = append(guilty, one)
		}
	}
	return guilty
}

// without returns how many complaints remain without suspects, and whether none is new.
// A new one may hide the others, since the server does not always go on to further rules.
func (t *trial) without(suspects []suspect) (remaining int, harmless bool) {
	if t.failed || t.sent == maxDryRuns {
		t.failed = true
		return 0, false
	}
	t.sent++
	candidate := t.merged
	for _, one := range suspects {
		candidate = removeField(candidate, one.path)
	}
	err := t.send(jsontree.MergePatch(t.live, candidate))
	// Any refusal by a quota comes after validation. The space keeps an object's name from matching.
	if err == nil || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " quota") {
		return 0, true
	}
	t.failed = !kube.Refused(err)
	causes := invalidCauses(err)
	return len(causes), len(causes) > 0 && !slices.ContainsFunc(causes, t.isNew)
}

func (t *trial) isNew(cause metav1.StatusCause) bool {
	return !slices.ContainsFunc(t.causes, func(old metav1.StatusCause) bool {
		return old.Type == cause.Type && slices.Equal(outline(parsePath(old.Field)), outline(parsePath(cause.Field)))
	})
}
