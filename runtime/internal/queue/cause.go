package queue

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// CauseType is a reason to reconcile.
type CauseType string

// The reasons to reconcile, as the log shows them. The controller package documents the usual ones.
const (
	Start    CauseType = "start"
	Resync   CauseType = "resync"
	Created  CauseType = "created"
	Updated  CauseType = "updated"
	Deleted  CauseType = "deleted"
	Enqueued CauseType = "enqueued"
	Retry    CauseType = "retry"
	Requeue  CauseType = "requeue"

	// WriteInDoubt is a failed write for this key that may have taken effect.
	WriteInDoubt CauseType = "write in doubt"
	// GivenUp is the last attempt of Deleted for an earlier object of this name.
	GivenUp CauseType = "predecessor given up"
	// RunOnce is a call of Group.RunOnce.
	RunOnce CauseType = "run once"
)

// Cause is one reason why a key was queued.
type Cause struct {
	Type CauseType
	// Kind and Key name the object that changed, unless it is the queued one.
	Kind string
	Key  types.NamespacedName
}

// MaxNamed is how many causes of a queued key may name an object. Later ones keep
// only their type and kind, so that a busy watch cannot fill the memory.
const MaxNamed = 32

// causes holds each cause once.
type causes []Cause

// add appends cause, or with first puts it ahead of the others.
func (list causes) add(cause Cause, first bool) causes {
	at := slices.Index(list, cause)
	if at < 0 && !first && len(list) >= MaxNamed {
		cause.Key = types.NamespacedName{}
		at = slices.Index(list, cause)
	}
	switch {
	case first && at >= 0:
		return slices.Insert(slices.Delete(list, at, at+1), 0, cause)
	case first:
		return slices.Insert(list, 0, cause)
	case at >= 0:
		return list
	default:
		return append(list, cause)
	}
}
