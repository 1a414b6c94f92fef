package status

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// maxMessage is in bytes. The server allows a longer message, but every reader of
// the object would pay for it.
const maxMessage = 4096

// StalledType is the condition that kstatus takes for a failure that will not pass.
const StalledType = "Stalled"

// Ready is the outcome of a reconcile as a condition.
type Ready struct {
	Type            string
	Status          metav1.ConditionStatus
	Reason, Message string
	// PlainReason, if set, stands in for a Reason that the kind's schema refuses.
	PlainReason string
	// With KeepsStalled, the condition Stalled is true or absent, as Stalled says.
	KeepsStalled, Stalled bool
}

// plain returns r with its plain reason, if the server has refused a condition's reason
// and that could help. The message then begins with the user's.
func (r *Ready) plain(refusal error) (plain *Ready, ok bool) {
	if r == nil || r.PlainReason == "" || r.PlainReason == r.Reason || !refusesReason(refusal) {
		return nil, false
	}
	plain = ptr.To(*r)
	plain.Reason = r.PlainReason
	plain.Message = strings.TrimSuffix(r.Reason+": "+r.Message, ": ")
	return plain, true
}

// withReady returns status with the outcome's conditions and observedGeneration, as far
// as the Go type has fields for them. previous is the status before the reconcile.
func (s *Shape) withReady(status, previous jsontree.Object, ready Ready, generation int64) jsontree.Object {
	result := jsontree.Object{}
	maps.Copy(result, status)
	s.setCondition(result, previous, ready, generation)
	if ready.KeepsStalled && ready.Stalled {
		ready.Type, ready.Status = StalledType, metav1.ConditionTrue
		s.setCondition(result, previous, ready, generation)
	} else if ready.KeepsStalled {
		removeCondition(result, StalledType)
	}
	if s.observedGeneration && generation > 0 {
		result["observedGeneration"] = generation
	}
	return result
}

// setCondition gives status a new list of conditions, for the old one may be shared.
func (s *Shape) setCondition(status, previous jsontree.Object, ready Ready, generation int64) {
	_, last := findCondition(previous, ready.Type)
	index, present := findCondition(status, ready.Type)
	if present == nil {
		present = last
	}
	condition := s.updatedCondition(present, last, ready, generation)

	list, _ := status["conditions"].([]any)
	list = slices.Clone(list)
	if index < 0 {
		list = append(list, condition)
	} else {
		list[index] = condition
	}
	status["conditions"] = list
}

func removeCondition(status jsontree.Object, conditionType string) {
	if index, _ := findCondition(status, conditionType); index >= 0 {
		status["conditions"] = slices.Delete(slices.Clone(status["conditions"].([]any)), index, index+1)
	}
}

func findCondition(status jsontree.Object, conditionType string) (index int, condition jsontree.Object) {
	list, _ := status["conditions"].([]any)
	for i, item := range list {
		if condition, ok := item.(jsontree.Object); ok && condition["type"] == conditionType {
			return i, condition
		}
	}
	return -1, nil
}

// updatedCondition returns present with the outcome filled in. Its times move only
// where it differs from last, so that an unchanged outcome writes nothing.
func (s *Shape) updatedCondition(present, last jsontree.Object, ready Ready, generation int64) jsontree.Object {
	condition := jsontree.Object{}
	maps.Copy(condition, present)
	set := func(name string, value any) {
		if s.condition[name] {
			condition[name] = value
		}
	}

	set("type", ready.Type)
	set("status", string(ready.Status))
	set("reason", ready.Reason)
	if ready.Message != "" || last == nil || last["message"] != nil {
		set("message", kube.Truncate(ready.Message, maxMessage))
	} else {
		delete(condition, "message") // the type omits an empty one
	}
	if generation > 0 {
		set("observedGeneration", generation)
	}
	var now any = time.Now().UTC().Format(time.RFC3339)
	if last["status"] == condition["status"] {
		set("lastTransitionTime", cmp.Or(last["lastTransitionTime"], now))
	} else {
		set("lastTransitionTime", now)
	}
	if !jsontree.Equal(last, condition) {
		set("lastUpdateTime", now)
	}
	return condition
}
