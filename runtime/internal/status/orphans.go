package status

import (
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// orphanLimit is how long a change waits for the watch to report its object's deletion, or for the object to turn up again.
const orphanLimit = 10 * time.Minute

// orphans holds the changes whose objects were gone when they were sent. The zero value is empty.
type orphans struct {
	mu    sync.Mutex
	byUID map[types.UID]orphan
	swept time.Time
}

type orphan struct {
	*change
	since time.Time
}

func (o *orphans) add(c *change) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byUID == nil {
		o.byUID = map[types.UID]orphan{}
	}
	if time.Since(o.swept) > time.Minute {
		maps.DeleteFunc(o.byUID, func(_ types.UID, old orphan) bool { return time.Since(old.since) > orphanLimit })
		o.swept = time.Now()
	}
	o.byUID[c.uid] = orphan{c, time.Now()}
}

// take removes and returns the change of an object, or nil.
func (o *orphans) take(uid types.UID) *change {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.byUID[uid].change
	delete(o.byUID, uid)
	return c
}
