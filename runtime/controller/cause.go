package controller

import (
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// CauseType is a reason to reconcile. Some rare ones have no constant, and later releases may add more.
type CauseType string

// The usual reasons to reconcile.
const (
	// CauseStart is the first reconcile of an object that existed when the controller started.
	CauseStart = CauseType(queue.Start)
	// CauseResync is the periodic reconcile of every object.
	CauseResync = CauseType(queue.Resync)
	// CauseCreated, CauseUpdated and CauseDeleted are changes of the reconciled
	// object, of a child or of a watched object.
	CauseCreated = CauseType(queue.Created)
	CauseUpdated = CauseType(queue.Updated)
	CauseDeleted = CauseType(queue.Deleted)
	// CauseEnqueued is a call of [Handle.Enqueue].
	CauseEnqueued = CauseType(queue.Enqueued)
	// CauseRetry is the end of the backoff after an error or [ctrl.Waiting].
	CauseRetry = CauseType(queue.Retry)
	// CauseRequeue is the end of the delay that [ctrl.Result.After] asked for.
	CauseRequeue = CauseType(queue.Requeue)
)

// Cause is one reason why a key was queued.
type Cause struct {
	Type CauseType
	// Kind is that of the child or watched object that changed. It is empty for a
	// change of the reconciled object, and for a cause that is no change.
	Kind string
	// Key names that object. It is empty if the cause stands for many objects of the kind.
	Key ctrl.Key

	_ [0]func() // not comparable, so that a later field can be of any type
}

// String is the cause as the log shows it: "resync", "ConfigMap shop/a updated".
func (c Cause) String() string {
	switch {
	case c.Kind == "":
		return string(c.Type)
	case c.Key.Name == "":
		return c.Kind + " objects " + string(c.Type)
	default:
		return c.Kind + " " + kube.Name(c.Key) + " " + string(c.Type)
	}
}

func publicCause(cause queue.Cause) Cause {
	return Cause{Type: CauseType(cause.Type), Kind: cause.Kind, Key: cause.Key}
}

func publicCauses(queued []queue.Cause) []Cause {
	causes := make([]Cause, len(queued))
	for i, cause := range queued {
		causes[i] = publicCause(cause)
	}
	return causes
}
