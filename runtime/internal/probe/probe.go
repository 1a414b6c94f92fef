// Package probe is what a group of controllers shows of itself to the test harness.
package probe

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
)

// Group is the controllers of one process.
type Group struct {
	Caches      []*mirror.Cache
	Controllers []Controller
	// Ensured, if it is set before the group runs, hears of each child that Ensure returns.
	Ensured func(types.UID)
}

// Controller is one of them.
type Controller struct {
	Name string
	// Primary is the cache of the reconciled kind.
	Primary *mirror.Cache
	Queue   *queue.Queue[types.NamespacedName]
	// Routed reports whether the controller has started, and has queued the keys of every event so far.
	Routed func() bool
	// Resync queues every object.
	Resync func()
}

// Holder is embedded in a group, so that [Of] reaches it and the group exports nothing for that.
type Holder struct{ describe func() *Group }

// Hold returns a holder for a group that describes itself with a function.
func Hold(describe func() *Group) Holder { return Holder{describe} }

func (h *Holder) held() *Group { return h.describe() }

// Of describes a group whose controllers are declared.
func Of(group interface{ held() *Group }) *Group { return group.held() }
