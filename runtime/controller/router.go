package controller

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/children"
	"github.com/ctrlgen/ctrlgen/runtime/internal/history"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
	"github.com/ctrlgen/ctrlgen/runtime/internal/queue"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// router turns the events of a controller's caches into keys in its queue.
type router struct {
	decl  *declaration
	queue *queue.Queue[ctrl.Key]
	// history is nil unless the group explains.
	history *history.History
	// inboxes hold the events that wait for a user's map or predicate.
	inboxes []inbox
	// active is set while events count. log is set before it is.
	active atomic.Bool
	log    klog.Logger

	// starting orders deletions with the moment at which the router turns active.
	starting sync.Mutex
	// undone are the deletions that a restore may have made before that moment, oldest first.
	undone []undoneObject
}

// undoneObject is an object that may have gone when the server's storage was restored.
type undoneObject struct {
	at    time.Time
	route func()
}

func (o undoneObject) recent() bool { return time.Since(o.at) < handoverLimit }

// handoverLimit is how long after a restore a standby that turns leader calls Deleted
// for the objects that went with it. The outage usually ends the leader, so nobody
// else will. One that still leads after this long has done so itself.
const handoverLimit = 5 * time.Minute

// inbox is the events of one cache for one subscriber.
type inbox struct {
	*queue.Inbox[store.Event]
	source *mirror.Cache
}

func newRouter(d *declaration) *router {
	backoff := func(failures int) time.Duration { return d.opts.Backoff.Delay(failures) }
	return &router{decl: d, queue: queue.New[ctrl.Key](backoff)}
}

// activate makes events count.
func (r *router) activate() {
	r.starting.Lock()
	defer r.starting.Unlock()
	r.active.Store(true)
	for _, object := range r.undone {
		if object.recent() {
			object.route()
		}
	}
	r.undone = nil
	for _, c := range r.decl.caches {
		for _, p := range c.Parts() {
			if c.Optional() && c != r.decl.primary {
				r.followInstalls(c, p)
			}
			if c.Split() {
				r.followRecovery(c, p)
			}
		}
	}
}

func (r *router) enqueue(key ctrl.Key, why queue.Cause) {
	if r.active.Load() {
		r.queue.Add(r.decl.normal(key), queue.Fresh, why)
	}
}

// enqueueAll queues every object behind the changes (G10).
func (r *router) enqueueAll(why queue.CauseType) {
	for _, item := range r.decl.primary.Items("") {
		r.queue.Add(item.Key, queue.Backlog, queue.Cause{Type: why})
	}
}

// react queues key, unless a reconcile of that key caused the event (G4).
func (r *router) react(event store.Event, key ctrl.Key, why queue.Cause, changed changedFields) {
	event.UnlessEcho(r.decl.author(r.decl.normal(key)), func() {
		if changed == nil {
			r.enqueue(key, why)
		} else {
			r.enqueueChange(key, why, changed)
		}
	})
}

// subscribe hands the events of c to handle while the controller is active.
//
// A cache is shared, and all its writes and workers wait for its subscribers. So a
// handler that calls a user's function, which may be slow, gets an inbox and a
// goroutine of its own. The others are spared that cost.
func (r *router) subscribe(c *mirror.Cache, callsUser bool, handle func(store.Event)) {
	if callsUser {
		in := inbox{Inbox: queue.NewInbox(handle), source: c}
		r.inboxes = append(r.inboxes, in)
		handle = in.Add
	}
	c.Subscribe(func(event store.Event) {
		if r.active.Load() {
			handle(event)
		}
	})
}

// idle reports whether every event so far has been routed.
func (r *router) idle() bool {
	return !slices.ContainsFunc(r.inboxes, func(in inbox) bool { return !in.Idle() })
}

// followPrimary routes the events of the reconciled kind.
func (r *router) followPrimary(filter predicate, deleted *tombstones) {
	d := r.decl
	// A deletion never waits in an inbox: its tombstone must be there by the time that a
	// worker can see a successor (G8).
	route := func(event store.Event) {
		if d.deleted != nil && !event.Detached && event.Old.Value != nil {
			deleted.add(event.Old)
		}
		r.enqueue(event.Old.Key, queue.Cause{Type: queue.Deleted})
	}
	// If there was no restore, the previous leader has called Deleted and gone on to any
	// successor, whose outside resources a second call could remove.
	replay := func(event store.Event) {
		if event.Restored || d.primary.Item(event.Old.Key) == nil {
			route(event)
		}
	}
	d.primary.Subscribe(func(event store.Event) {
		if event.New != nil {
			return
		}
		r.starting.Lock()
		defer r.starting.Unlock()
		switch {
		case r.active.Load():
			route(event)
		case event.Correction && d.deleted != nil:
			for len(r.undone) > 0 && !r.undone[0].recent() {
				r.undone = r.undone[1:]
			}
			r.undone = append(r.undone, undoneObject{at: time.Now(), route: func() { replay(event) }})
		}
	})
	r.subscribe(d.primary, filter.Func != nil, func(event store.Event) {
		item := event.New
		if item == nil {
			return
		}
		needsFinalizer := d.finalizer != "" && item.Err() == nil && !item.Terminating && !d.hasFinalizer(item)
		why, changed := queue.Cause{Type: changeOf(event)}, r.changesOf(d.primary, event)
		if needsFinalizer || filter.accepts(r.log, event, d.primary.Form().Projected()) {
			r.react(event, item.Key, why, changed)
		} else if changed != nil {
			r.noteFiltered(event, item.Key, why, changed)
		}
	})
}

// followChildren routes the events of children to their owners.
func (r *router) followChildren(set *children.Set, filter predicate) {
	r.subscribe(set.Cache, filter.Func != nil, func(event store.Event) {
		var owners []ctrl.Key
		var links []string
		for _, item := range event.States() {
			owner, link := set.OwnerOf(item)
			links = append(links, link)
			if link != "" && !slices.Contains(owners, owner) {
				owners = append(owners, owner)
			}
		}
		changedOwner := links[0] != links[len(links)-1]
		changed := r.changesOf(set.Cache, event)
		if changedOwner || filter.accepts(r.log, event, false) || set.AffectsReadiness(event.Old, event.New) {
			for _, owner := range owners {
				r.react(event, owner, causeOf(set.Cache, event), changed)
			}
		} else if changed != nil {
			for _, owner := range owners {
				r.noteFiltered(event, owner, causeOf(set.Cache, event), changed)
			}
		}
	})
}

// followInstalls reconciles every object when an optional kind comes or goes. Any of
// them may have asked whether it is available, and an empty kind sends no event.
func (r *router) followInstalls(c *mirror.Cache, p *mirror.Part) {
	p.Feed.Health.Subscribe(func(installed bool) {
		why := queue.Cause{Type: queue.Deleted, Kind: c.Resource().Kind}
		if installed {
			why.Type = queue.Created
		}
		for _, item := range r.dependentsOf(c, p) {
			r.enqueue(item.Key, why)
		}
	})
}

// followRecovery starts the objects of one of several namespaces when that can be read at last, or again.
func (r *router) followRecovery(c *mirror.Cache, p *mirror.Part) {
	p.Feed.Health.OnReady(func() {
		for _, item := range r.dependentsOf(c, p) {
			r.enqueue(item.Key, queue.Cause{Type: queue.Start})
		}
	})
}

// dependentsOf returns the objects whose reconciles usually read a part of a cache.
func (r *router) dependentsOf(c *mirror.Cache, p *mirror.Part) []*store.Item {
	if c.Split() && r.decl.primary.Split() {
		return r.decl.primary.Items(p.Namespace())
	}
	return r.decl.primary.Items("")
}

func changeOf(event store.Event) queue.CauseType {
	switch {
	case event.Old == nil:
		return queue.Created
	case event.New == nil:
		return queue.Deleted
	default:
		return queue.Updated
	}
}

// causeOf says what happened to a child or a watched object.
func causeOf(c *mirror.Cache, event store.Event) queue.Cause {
	return queue.Cause{Type: changeOf(event), Kind: c.Resource().Kind, Key: event.States()[0].Key}
}
