// Package status saves what a reconcile changed in its object's status (G6).
//
// A [Draft] finds the change: the difference between the reconcile's copy and the
// version that it was taken from. The change is rebased onto the newest version and
// sent as a merge patch. If that fails, the [Saver] keeps it and shows it to the key's
// next reconciles (G16), for it may hold the only record of something that was created.
//
// All requests go through a [Server], so the package is tested without a real one.
package status

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// How often an unsaved status is sent before it is dropped, if its object has left the
// cache, and before a graceful shutdown stops waiting for it.
const (
	maxUncached           = 20
	maxAttemptsInShutdown = 8
)

// ErrNoSubresource means that the installed CRD lacks the status subresource that the kind declares.
var ErrNoSubresource = errors.New("the server has no status subresource for this kind: install the current CRD")

// Server is the part of a [write.Writer] that saving a status needs.
type Server interface {
	write.Rereader
	Cached(key kube.Key) *store.Item
	Available() bool
	GetJSON(ctx context.Context, key kube.Key) (*kube.Object, error)
	Patch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) (write.Reply, error)
	TryPatch(ctx context.Context, on kube.Identity, subresource string, body jsontree.Object) error
}

// Saver saves the statuses of one controller. Set its exported fields before use.
type Saver struct {
	Resource kube.Resource
	// Shape is nil if the kind has no status.
	Shape *Shape
	// Declared is set if the controller saves status. Otherwise a change of the
	// status is an edit like any other.
	Declared bool

	shutdown atomic.Bool

	mu        sync.Mutex
	unsaved   map[kube.Key]unsaved
	drops     map[kube.Key]error
	ofDeleted ofDeleted
}

// unsaved is a change that could not be saved.
type unsaved struct {
	*change
	// err is why the last attempt failed.
	err      error
	attempts int
	// uncached counts the attempts at which the cache lacked the object.
	uncached int
	// shutdown is set once it has been tried in a graceful shutdown.
	shutdown bool
	// awaited is set if a reconcile wanted it stored before it went on.
	awaited bool
	// since is when the first attempt failed, and spec the object of that reconcile.
	since time.Time
	spec  any
}

// Resend sends the status that an earlier reconcile of key could not save, if there is one.
func (s *Saver) Resend(ctx context.Context, server Server, key kube.Key) error {
	u, ok := s.get(key)
	if !ok {
		return nil
	}
	_, err := s.commit(ctx, server, u.change, server.Cached(key), new(Versions))
	return err
}

// Postponed counts an attempt against the unsaved status of key, which was not even
// sent because of err.
func (s *Saver) Postponed(server Server, key kube.Key, err error) {
	if u, ok := s.get(key); ok {
		s.keep(server, u.change, err)
	}
}

// Unsaved reports whether key has a status that is still to be sent.
func (s *Saver) Unsaved(key kube.Key) bool {
	_, ok := s.get(key)
	return ok
}

// Failure returns why the status of key is unsaved, or nil if none is.
func (s *Saver) Failure(key kube.Key) error {
	u, _ := s.get(key)
	return u.err
}

// Awaited reports whether Reconcile must wait for the unsaved status of key, as it would
// have waited in SaveStatus. Shown that status, it would take its intent for stored and act
// on it. It does not wait for one that is refused for what it holds, which only it can change.
func (s *Saver) Awaited(key kube.Key) bool {
	u, _ := s.get(key)
	return u.awaited && (!Refused(u.err) || kube.Denied(u.err) || errors.Is(u.err, ErrNoSubresource))
}

func (s *Saver) await(key kube.Key) {
	if u, ok := s.get(key); ok {
		u.awaited = true
		s.put(u)
	}
}

// BeginShutdown gives every unsaved status one more try, however often it has failed.
func (s *Saver) BeginShutdown() { s.shutdown.Store(true) }

// WorthGrace reports whether key has an unsaved status that a graceful shutdown should wait for (G11).
func (s *Saver) WorthGrace(key kube.Key) bool {
	u, ok := s.get(key)
	return ok && (!u.shutdown || u.attempts < maxAttemptsInShutdown && !Refused(u.err))
}

// Keys returns the keys that have an unsaved status, in no order.
func (s *Saver) Keys() []kube.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.unsaved))
}

// Drop gives up the unsaved status of key, if there is one.
func (s *Saver) Drop(key kube.Key, why string) {
	if u, ok := s.get(key); ok {
		s.clear(key)
		s.noteDrop(key, fmt.Errorf("%s: %w", why, u.err))
	}
}

// TakeDrops returns the reasons for what was dropped of key's status since the last call, or nil.
func (s *Saver) TakeDrops(key kube.Key) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	why := s.drops[key]
	delete(s.drops, key)
	return why
}

// Show sets the unsaved status of item in obj, which is a copy of its value. It
// reports whether there is one.
func (s *Saver) Show(item *store.Item, obj any) bool {
	u, ok := s.get(item.Key)
	if !ok || u.uid != item.UID {
		return false
	}
	err := s.show(u.change, item, obj)
	if err != nil {
		s.Drop(item.Key, fmt.Sprintf("it does not fit the object (%v)", err))
	}
	return err == nil
}

// revive makes a change unsaved again if its object was only taken for deleted.
func (s *Saver) revive(item *store.Item) {
	if c := s.ofDeleted.take(item.UID); c != nil {
		s.put(unsaved{change: c, err: errGone, since: time.Now(), spec: c.seen})
	}
}

// ShowDeleted is Show for the last state of a deleted object, whose deletion a save may have met first.
func (s *Saver) ShowDeleted(last *store.Item, obj any) {
	c := s.ofDeleted.take(last.UID)
	if c == nil {
		s.Show(last, obj)
	} else if err := s.show(c, last, obj); err != nil {
		s.noteDrop(last.Key, fmt.Errorf("it does not fit the object: %w", err))
	}
}

func (s *Saver) show(c *change, item *store.Item, obj any) error {
	theirs, _, err := s.Shape.stored(item)
	if err != nil {
		return err
	}
	return s.Shape.set(obj, jsontree.Rebase(c.from, c.to.stored, theirs))
}

// commit sends a change, which replaces any that is unsaved, and keeps it if that fails.
// reread tells whether the first version that it tried was out of date.
func (s *Saver) commit(
	ctx context.Context, server Server, c *change, on *store.Item, seen *Versions,
) (reread bool, err error) {
	reread, err = s.send(ctx, server, c, on, seen)
	switch {
	case err == nil:
		s.clear(c.key)
	case errors.Is(err, errGone):
		s.ofDeleted.add(c)
		s.Drop(c.key, err.Error())
	default:
		s.keep(server, c, err)
		return reread, fmt.Errorf("saving the status: %w", err)
	}
	return reread, nil
}

// keep notes a failed attempt. A status is kept for as long as its object is cached.
func (s *Saver) keep(server Server, c *change, err error) {
	u, ok := s.get(c.key)
	if !ok {
		u = unsaved{since: time.Now(), spec: c.seen}
	}
	u.change, u.err, u.shutdown = c, err, s.shutdown.Load()
	u.attempts++
	if server.Cached(c.key) == nil && !kube.Denied(err) {
		u.uncached++
	}
	s.put(u)
	if u.uncached >= maxUncached {
		s.Drop(c.key, "the object has left the cache")
	}
}

func (s *Saver) get(key kube.Key) (unsaved, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u, ok := s.unsaved[key]
	return u, ok
}

func (s *Saver) put(u unsaved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsaved == nil {
		s.unsaved = map[kube.Key]unsaved{}
	}
	s.unsaved[u.key] = u
}

func (s *Saver) clear(key kube.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unsaved, key)
}

func (s *Saver) noteDrop(key kube.Key, why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drops == nil {
		s.drops = map[kube.Key]error{}
	}
	s.drops[key] = errors.Join(s.drops[key], why)
}
