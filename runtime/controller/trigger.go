package controller

import (
	"fmt"
	"reflect"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

type trigger = Trigger[any]

func triggerOf[V any](typed Trigger[V]) trigger {
	t := trigger{Generation: typed.Generation, Labels: typed.Labels}
	if typed.Func != nil {
		t.Func = func(old, updated any) bool { return typed.Func(old.(V), updated.(V)) }
	}
	return t
}

// passesTrigger reports whether an event should start a pass. With byValue, an
// update that no filter asks for must change the cached value.
func (h *Handle) passesTrigger(t trigger, event mirror.Event, byValue bool) bool {
	old, updated := event.Old, event.New
	switch {
	case old == nil || updated == nil || old.Terminating != updated.Terminating:
		return true
	case old.Err() != nil || updated.Err() != nil:
		return true
	case t.Generation && (old.Generation != updated.Generation || updated.Generation == 0):
		return true
	case t.Labels && old.Labels != updated.Labels:
		return true
	case t.Func != nil:
		passes := true
		if cause, stack := guard.Call(func() { passes = t.Func(old.Value, updated.Value) }); stack != nil {
			h.log.Error(fmt.Errorf("panic: %v", cause), "A trigger failed, so the update counts", "object", kube.Name(updated.Key), "stack", string(stack))
		}
		return passes
	case t.Generation || t.Labels:
		return false
	default:
		return !byValue || !reflect.DeepEqual(old.Value, updated.Value)
	}
}

// author identifies the passes of one key, as the source of a write.
type author struct {
	handle *Handle
	key    ctrl.Key
}

// react starts a pass for key, unless a pass for that key caused the event.
func (h *Handle) react(event mirror.Event, key ctrl.Key, why queue.Cause) {
	event.UnlessEcho(author{h, h.normal(key)}, func() { h.enqueue(key, why) })
}

func change(event mirror.Event) queue.Cause {
	switch {
	case event.Old == nil:
		return queue.Cause{Type: queue.Created}
	case event.New == nil:
		return queue.Cause{Type: queue.Deleted}
	default:
		return queue.Cause{Type: queue.Updated}
	}
}

// describe says what happened to an object of another kind.
func describe(c *mirror.Cache, event mirror.Event) queue.Cause {
	return queue.Cause{Type: change(event).Type, Kind: c.Resource().Kind, Key: states(event)[0].Key}
}

// states returns the old and the new object, as far as they exist.
func states(event mirror.Event) []*mirror.Item {
	switch {
	case event.Old == nil:
		return []*mirror.Item{event.New}
	case event.New == nil:
		return []*mirror.Item{event.Old}
	default:
		return []*mirror.Item{event.Old, event.New}
	}
}
