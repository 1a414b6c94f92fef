// Package store holds the local copy of one resource's objects. It sends no request.
//
// A Store learns of an object in two ways: from a watch, in order, and from the
// replies to this process's own requests, which may be ahead of the watch.
// Readers see the newer of the two, so nobody waits for a watch to catch up (G3).
// Subscribers follow the watch, so they hear of every change once and in order.
package store

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Store merges watch events and replies into a Table.
type Store struct {
	// Form may change until the first object is stored.
	Form  Form
	Scope Scope
	Table Table
	// Recent is nil unless somebody asks who wrote a field. It may be set until the first object is stored.
	Recent *Recent

	// marks counts the changes of ahead marks. It serves as a clock: see Request.
	marks atomic.Uint64
	// contested wakes whoever calls TakeContested.
	contested chan struct{}

	// order serialises changes, together with the calls that announce them.
	// Whoever holds it may read the table without the table's own lock.
	order       sync.Mutex
	subscribers []func(Event)
	ahead       map[kube.Key]*ahead
	claims      map[kube.Key][]*Claim
	// revisedAt holds the generation at which noteRevisedSpec was true of an object, since the last list.
	revisedAt map[types.UID]int64
	// detached is set from Detach to the next list. Objects may exist meanwhile, unreported.
	detached bool
}

// New returns an empty store.
func New(form Form, scope Scope) *Store {
	form.seed = maphash.MakeSeed()
	s := &Store{
		Form:   form,
		Scope:  scope,
		Table:  Table{items: map[kube.Key]*Item{}},
		ahead:  map[kube.Key]*ahead{},
		claims: map[kube.Key][]*Claim{},

		revisedAt: map[types.UID]int64{},
		contested: make(chan struct{}, 1),
	}
	s.SetLogger(klog.Background())
	return s
}

// SetLogger replaces the logger.
func (s *Store) SetLogger(log klog.Logger) {
	log = log.WithValues("resource", s.Form.Resource.String())
	s.Table.log.Store(&log)
}

// Logger returns a logger that names the resource.
func (s *Store) Logger() klog.Logger { return *s.Table.log.Load() }

// NewItem puts obj in the store's form, without storing it. shared says that
// others use obj too. An unreadable object keeps its last readable value (G13).
func (s *Store) NewItem(obj *kube.Object, shared bool) *Item {
	if s.Recent != nil {
		s.Recent.add(obj)
	}
	item := s.Form.item(obj, shared)
	if item.Err() == nil {
		return item
	}
	if last := s.Table.Item(item.Key); sameObject(last, item) {
		item.Value = last.Value
	}
	return item
}

// Decode is NewItem for an object off the wire. It spares the decoding of a
// version that the store holds already.
func (s *Store) Decode(raw kube.Raw) *Item {
	id := raw.Identity()
	if item := s.Table.Item(id.Key); item != nil && item.Identity == id && id.Version != "" {
		return item
	}
	return s.NewItem(raw.Decode(s.Form.Wire()), false)
}

// DecodeListed is Decode for a snapshot. The server defaults, prunes and converts an
// object as it reads it, so one version can change its content: this compares bytes.
func (s *Store) DecodeListed(raw kube.Raw) *Item {
	id := raw.Identity()
	if item := s.Table.Item(id.Key); item != nil && item.Identity == id && item.digest == raw.Digest() {
		return item
	}
	return s.NewItem(raw.Decode(s.Form.Wire()), false)
}

// Subscribe calls fn for each event, one at a time. fn may read any table. It must
// be quick and must not write, for every change of the store waits for it.
func (s *Store) Subscribe(fn func(Event)) {
	s.order.Lock()
	defer s.order.Unlock()
	s.subscribers = append(s.subscribers, fn)
}

func (s *Store) announce(event Event) {
	for _, fn := range s.subscribers {
		fn(event)
	}
}

// Current is Table.Item, at a moment when subscribers have heard of everything
// that the watch has reported. settled is false if the item has replaced an object
// of the same name whose deletion the watch has yet to report (G8).
func (s *Store) Current(key kube.Key) (item *Item, settled bool) {
	s.order.Lock()
	defer s.order.Unlock()
	item, a := s.Table.items[key], s.ahead[key]
	if a == nil || item == nil {
		return item, true
	}
	return item, !a.replaced && (a.watched == nil || a.watched.UID == item.UID)
}

// InStep reports whether the watch has reported exactly the objects in live.
func (s *Store) InStep(live map[kube.Key]kube.Identity) bool {
	s.order.Lock()
	defer s.order.Unlock()
	for key, id := range live {
		if item := s.watched(key); item == nil || item.Identity != id {
			return false
		}
	}
	for key, a := range s.ahead {
		if _, ok := live[key]; !ok && a.watched != nil {
			return false
		}
	}
	return len(s.Table.items) == len(live)
}

// Pending returns the number of keys that are being written or are ahead of the watch. It is for tests.
func (s *Store) Pending() int {
	s.order.Lock()
	defer s.order.Unlock()
	return len(s.ahead) + len(s.claims)
}
