package controller

import (
	"fmt"
	"reflect"

	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// predicate is a Trigger without its type.
type predicate Trigger[any]

func predicateOf[V any](typed Trigger[V]) predicate {
	p := predicate{Generation: typed.Generation, Labels: typed.Labels}
	if typed.Func != nil {
		p.Func = func(old, updated any) bool { return typed.Func(old.(V), updated.(V)) }
	}
	return p
}

// accepts reports whether an event should start a reconcile. If no field of the
// predicate is set, every update does, or with byValue every update that changes the
// cached value.
func (p predicate) accepts(log klog.Logger, event store.Event, byValue bool) bool {
	old, updated := event.Old, event.New
	switch {
	case old == nil || updated == nil || event.Correction || old.Terminating != updated.Terminating:
		return true
	case old.Err() != nil || updated.Err() != nil:
		return true
	case p.Generation && (old.Generation != updated.Generation || updated.Generation == 0):
		return true
	case p.Labels && old.Labels != updated.Labels:
		return true
	case p.Func != nil:
		accepted := true
		cause, stack := guard.Call(func() { accepted = p.Func(old.Value, updated.Value) })
		if stack != nil {
			log.Error(fmt.Errorf("panic: %v", cause), "A trigger failed, so the update counts",
				"object", kube.Name(updated.Key), "stack", string(stack))
		}
		return accepted
	case p.Generation || p.Labels:
		return false
	default:
		return !byValue || !reflect.DeepEqual(old.Value, updated.Value)
	}
}
