package controller

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// The server's limits, in bytes. A condition's message may be longer, but every
// reader of the object would pay for it.
const (
	maxReason           = 128
	maxEventNote        = 1024
	maxConditionMessage = 4096
)

// readiness is the outcome of a pass as a condition.
type readiness struct {
	status          metav1.ConditionStatus
	reason, message string
}

func readinessOf(result ctrl.Result, err error) *readiness {
	switch {
	case err != nil:
		return &readiness{metav1.ConditionFalse, failureReason(err), err.Error()}
	case result.IsDone():
		return &readiness{metav1.ConditionTrue, "Reconciled", ""}
	default:
		return &readiness{metav1.ConditionFalse, validReason(result.Reason(), "Waiting"), result.Message()}
	}
}

// failureReason is the reason of the condition and the event for a failed pass.
func failureReason(err error) string {
	switch {
	case errors.As(err, new(*ctrl.PanicError)):
		return "Panic"
	case errors.As(err, new(timeoutError)):
		return "Timeout"
	case errors.As(err, new(*NotOursError)):
		return "NotOurs"
	case errors.As(err, new(*ImmutableError)):
		return "ImmutableField"
	case errors.As(err, new(*EditError)):
		return "UnsavedEdit"
	case ctrl.IsTerminal(err):
		return "TerminalError"
	default:
		return "Error"
	}
}

// validReason makes a reason that the server accepts: "no quota" becomes
// "NoQuota". A refused reason would lose the whole status.
func validReason(reason, fallback string) string {
	words := strings.FieldsFunc(reason, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_'
	})
	if len(words) > 1 {
		for i, word := range words {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	if reason = strings.Join(words, ""); reason == "" || !unicode.IsLetter(rune(reason[0])) {
		reason = fallback + reason
	}
	return reason[:min(len(reason), maxReason)]
}

// truncate returns valid UTF-8 of at most limit bytes.
func truncate(text string, limit int) string {
	const ellipsis = "..."
	if text = strings.ToValidUTF8(text, "?"); len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// withReady returns status with the ready condition and observedGeneration, as
// far as the Go type has fields for them. previous is the status before the pass.
func (s *statusShape) withReady(status, previous jsontree.Object, conditionType string, ready *readiness, generation int64) jsontree.Object {
	find := func(status jsontree.Object) (list []any, index int, condition jsontree.Object) {
		list, _ = status["conditions"].([]any)
		for i, item := range list {
			if condition, ok := item.(jsontree.Object); ok && condition["type"] == conditionType {
				return list, i, condition
			}
		}
		return list, -1, nil
	}
	_, _, last := find(previous)
	list, index, present := find(status)
	if present == nil {
		present = last
	}
	condition := jsontree.Object{}
	maps.Copy(condition, present)
	set := func(name string, value any) {
		if s.condition[name] {
			condition[name] = value
		}
	}

	set("type", conditionType)
	set("status", string(ready.status))
	set("reason", ready.reason)
	if message := truncate(ready.message, maxConditionMessage); message != "" || last == nil || last["message"] != nil {
		set("message", message)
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

	if list = slices.Clone(list); index < 0 {
		list = append(list, condition)
	} else {
		list[index] = condition
	}
	result := jsontree.Object{}
	maps.Copy(result, status)
	result["conditions"] = list
	if s.observedGeneration && generation > 0 {
		result["observedGeneration"] = generation
	}
	return result
}
