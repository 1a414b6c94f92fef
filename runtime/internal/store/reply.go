package store

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Request is the moment at which a request was sent. Its reply is newer than all
// that earlier replies had told the store by then, even where versions do not show it.
type Request struct{ marks uint64 }

// Begin returns the Request for one that is about to be sent.
func (s *Store) Begin() Request { return Request{marks: s.marks.Load()} }

// follows reports whether the request was sent after the last change of a mark.
func (r Request) follows(a *ahead) bool { return a != nil && a.number <= r.marks }

// Learn shows readers the object that a reply holds, unless they know better
// already. It returns the object in the store's form, whether or not it is in scope.
func (s *Store) Learn(req Request, obj *kube.Object) *Item {
	item, inScope := s.itemOfReply(obj)
	s.order.Lock()
	defer s.order.Unlock()
	s.learn(req, item, inScope)
	return item
}

// LearnListed is Learn for an object in a list of the store's scope.
func (s *Store) LearnListed(req Request, item *Item) {
	s.order.Lock()
	defer s.order.Unlock()
	s.learn(req, item, true)
}

// Forget hides an object that a reply showed to be gone.
func (s *Store) Forget(key kube.Key, uid types.UID) {
	s.order.Lock()
	defer s.order.Unlock()
	s.forget(key, uid)
}

func (s *Store) itemOfReply(obj *kube.Object) (item *Item, inScope bool) {
	id := kube.IdentityOf(obj.Value)
	// Removing the last finalizer changes an object, but not its version.
	known := s.Table.Item(id.Key)
	if known != nil && known.Identity == id && id.Version != "" && !known.Terminating {
		return known, true
	}
	return s.NewItem(obj, true), s.Scope.Contains(obj.Value)
}

// learn is Learn for a caller that holds order.
func (s *Store) learn(req Request, item *Item, inScope bool) {
	known, a := s.Table.items[item.Key], s.ahead[item.Key]
	revived := inScope && a.hides(item) && req.follows(a)
	switch {
	case revived && sameObject(a.watched, item) && !After(item.Version, a.watched.Version):
		// The watch has got as far as the reply, so there is nothing to be ahead of.
		s.advance(Change{Key: item.Key, Item: a.watched, Final: true})
		return
	case revived:
	case a.hides(item):
		s.contest(a, item)
		return
	case a != nil && !After(item.Version, a.version):
		return
	case known != nil && !After(item.Version, known.Version):
		return
	case known == nil && !After(item.Version, s.Table.position):
		return // the watch has seen this version, and the object's end
	case known == nil && a == nil && !inScope:
		return
	}

	a = s.mark(item.Key)
	a.version, a.gone = item.Version, ""
	if !inScope {
		s.Table.put(item.Key, nil)
		return
	}
	a.replaced = a.replaced || a.replied != nil && a.replied.UID != item.UID
	a.replied = item
	s.Table.put(item.Key, item)
	if revived {
		s.announceRevival(item)
	}
}

// forget is Forget for a caller that holds order.
func (s *Store) forget(key kube.Key, uid types.UID) {
	known := s.Table.items[key]
	if known == nil || known.UID != uid {
		return
	}
	a := s.mark(key)
	a.version, a.gone = known.Version, uid
	s.Table.put(key, nil)
}
