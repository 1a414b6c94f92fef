package status

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// deletedLimit is how long a change waits for the watch to report its object's deletion, or for the object to turn up again.
const deletedLimit = 10 * time.Minute

// ofDeleted holds the changes whose objects were gone when they were sent. The zero value is empty.
type ofDeleted struct {
	mu    sync.Mutex
	byUID map[types.UID]heldChange
	swept time.Time
}

type heldChange struct {
	*change
	since time.Time
}

func (o *ofDeleted) add(c *change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byUID == nil {
		o.byUID = map[types.UID]heldChange{}
	}
	if time.Since(o.swept) > time.Minute {
		maps.DeleteFunc(o.byUID, func(_ types.UID, old heldChange) bool { return time.Since(old.since) > deletedLimit })
		o.swept = time.Now()
	}
	o.byUID[c.uid] = heldChange{c, time.Now()}
}

// take removes and returns the change of an object, or nil.
func (o *ofDeleted) take(uid types.UID) *change {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.byUID[uid].change
	delete(o.byUID, uid)
	return c
}
