// Package status saves what a reconcile changed in its object's status (G6).
//
// A [Draft] finds the change: the difference between the reconcile's copy and the
// version that it was taken from. The change is rebased onto the newest version and
// sent as a merge patch. If that fails, the [Saver] keeps it for the key's next
// reconcile, for it may hold the only record of something that was created.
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

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// How often an unsaved status is sent before it is dropped, and before a graceful
// shutdown stops waiting for it.
const (
	maxAttempts           = 20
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
}

// Saver saves the statuses of one controller. Set its exported fields before use.
type Saver struct {
	Resource kube.Resource
	// Shape is nil if the kind has no status.
	Shape *Shape
	// Declared is set if the controller saves status. Otherwise a change of the
	// status is an edit like any other.
	Declared bool

	mu      sync.Mutex
	unsaved map[kube.Key]*change
}

// Hopeless reports whether a status would be refused however often it was sent.
func Hopeless(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) ||
		apierrors.IsRequestEntityTooLargeError(err) || errors.Is(err, ErrNoSubresource)
}

// Resend sends the status that an earlier reconcile of key could not save, if there is one.
func (s *Saver) Resend(ctx context.Context, server Server, key kube.Key) error {
	c := s.take(key)
	if c == nil {
		return nil
	}
	_, err := s.commit(ctx, server, c, server.Cached(key), new(Versions))
	return err
}

// Postponed counts an attempt against the unsaved status of key, which was not even
// sent because of err.
func (s *Saver) Postponed(server Server, key kube.Key, err error) {
	if !costsAttempt(server, key, err) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.unsaved[key]; c != nil {
		c.attempts++
	}
}

// Unsaved reports whether key has a status that is still to be sent.
func (s *Saver) Unsaved(key kube.Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.unsaved[key] != nil
}

// WorthGrace reports whether key has an unsaved status that a graceful shutdown should wait for (G11).
func (s *Saver) WorthGrace(key kube.Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.unsaved[key]
	return c != nil && c.attempts < maxAttemptsInShutdown
}

// Keys returns the keys that have an unsaved status, in no order.
func (s *Saver) Keys() []kube.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.unsaved))
}

// commit sends a change, and keeps it if that fails for a reason that may go away.
// reread tells whether the first version that it tried was out of date.
func (s *Saver) commit(
	ctx context.Context, server Server, c *change, on *store.Item, seen *Versions,
) (reread bool, err error) {
	reread, err = s.send(ctx, server, c, on, seen)
	if err == nil {
		return reread, nil
	}
	if costsAttempt(server, c.key, err) {
		c.attempts++
	}
	if !Hopeless(err) && c.attempts < maxAttempts {
		s.keep(c)
	}
	return reread, fmt.Errorf("saving the status: %w", err)
}

// costsAttempt reports whether a failure counts against an unsaved status. While
// the server is not reached, the status of an object that is still cached is kept.
func costsAttempt(server Server, key kube.Key, err error) bool {
	return !errors.Is(err, kube.ErrNotServed) || server.Cached(key) == nil
}

func (s *Saver) keep(c *change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unsaved == nil {
		s.unsaved = map[kube.Key]*change{}
	}
	s.unsaved[c.key] = c
}

func (s *Saver) take(key kube.Key) *change {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.unsaved[key]
	delete(s.unsaved, key)
	return c
}
