package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// wrapUpTimeout limits the writes that follow a hook. They do not share the
// hook's timeout, which may be spent.
const wrapUpTimeout = 30 * time.Second

type passKey struct{}

// pass is one turn of one key.
type pass struct {
	handle *Handle
	key    ctrl.Key
	ended  atomic.Bool

	// obj is the hook's copy, and base is what it was when it was last in step
	// with the server. base may be shared with the cache.
	obj, base any
	// statusOrigin is the version that obj's status was taken from, until
	// statusSaved holds what a save in mid-pass made of it.
	statusOrigin *mirror.Item
	statusSaved  *savedStatus
	// rebased is set if the last save met a change that obj does not show.
	rebased bool

	// A hook may write from several goroutines.
	mu sync.Mutex
	// latest is the newest version that the pass has seen or made.
	latest *mirror.Item
	// generation is the one that the pass has acted on.
	generation int64
}

func (p *pass) writer() writer {
	return writer{handle: p.handle, subject: p.key, pass: p, cache: p.handle.primary}
}

// run takes an object through its lifecycle. timed is work with the timeout.
func (p *pass) run(work, timed context.Context, item *mirror.Item) (ctrl.Result, error) {
	h := p.handle
	if h.finalizer != "" && !item.Terminating {
		var err error
		if item, err = p.setFinalizer(timed, item, true); err != nil {
			return ctrl.Result{}, fmt.Errorf("adding finalizer %s: %w", h.finalizer, err)
		}
		if !h.due(item) {
			return ctrl.Done(), nil
		}
	}
	fn, finalizing := h.reconcile, item.Terminating && h.finalizer != ""
	if finalizing {
		fn = h.finalize
	}

	p.obj, p.base, p.statusOrigin = privateCopy(h.primary, item.Value), item.Value, item
	p.mu.Lock()
	p.latest, p.generation = item, item.Generation
	p.mu.Unlock()
	h.passes.Store(p.key, p)
	defer h.passes.Delete(p.key)

	result, err := h.call(timed, fn, p.obj)
	if err == nil {
		err = p.unsentEdit()
	}
	if work.Err() != nil {
		// The lease may be another's by now.
		return result, errors.Join(err, work.Err())
	}

	ctx, cancel := context.WithTimeout(work, wrapUpTimeout)
	defer cancel()
	finalized := finalizing && err == nil && result.IsDone()
	if h.saves {
		var ready *readiness
		if h.ready != "" && !finalized && !isConflict(err) {
			ready = readinessOf(result, err)
		}
		switch saveErr := p.saveStatus(ctx, ready); {
		case saveErr == nil:
		case finalized && hopeless(saveErr):
			klog.FromContext(ctx).Error(saveErr, "The last status is dropped, so that the finalizer can go")
		default:
			if err = errors.Join(err, saveErr); ready != nil && hopeless(saveErr) {
				p.saveFailure(ctx, err)
			}
			return result, err
		}
	}
	if finalized {
		if _, err := p.setFinalizer(ctx, p.newest(), false); err != nil {
			return result, fmt.Errorf("removing finalizer %s: %w", h.finalizer, err)
		}
	}
	return result, err
}

// wrote notes a write of this pass to an object of the reconciled kind.
func (p *pass) wrote(base string, item *mirror.Item) {
	// If the write was made on the generation that the pass knows, the pass
	// knows the resulting one too. It will not be called again for it.
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest == nil || p.latest.UID != item.UID {
		return
	}
	if p.latest.Version == base && p.latest.Generation == p.generation {
		p.generation = item.Generation
	}
	if mirror.After(item.Version, p.latest.Version) {
		p.latest = item
	}
}

// saw notes a version of the pass's object that is about to be written on.
func (p *pass) saw(item *mirror.Item) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.latest != nil && item != nil && item.UID == p.latest.UID && mirror.After(item.Version, p.latest.Version) {
		p.latest = item
	}
}

// newest returns the newest known version of the pass's object. Writing on it
// avoids a conflict with a change that arrived during the pass.
func (p *pass) newest() *mirror.Item {
	p.saw(p.handle.primary.Item(p.key))
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest
}

// setFinalizer adds or removes the finalizer, and returns the resulting
// version. That is nil if the object has gone, or is no longer this replica's.
func (p *pass) setFinalizer(ctx context.Context, item *mirror.Item, present bool) (*mirror.Item, error) {
	h, w := p.handle, p.writer()
	for attempt := 1; ; attempt++ {
		if item.Meta() == nil {
			return nil, item.Err()
		}
		if h.guards(item) == present || present && item.Terminating {
			return item, nil
		}
		finalizers := slices.DeleteFunc(slices.Clone(item.Meta().GetFinalizers()), func(name string) bool { return name == h.finalizer })
		if present {
			finalizers = append(finalizers, h.finalizer)
		}
		_, written, err := w.patch(ctx, item.Identity, "", jsontree.Object{"metadata": jsontree.Object{"finalizers": finalizers}})
		if !stale(err) {
			return written, err
		}
		_, live, readErr := w.reread(ctx, p.key)
		switch {
		case readErr != nil:
			return nil, readErr
		case live == nil || live.UID != item.UID || present && h.primary.Item(p.key) == nil:
			return nil, nil
		case attempt == conflictAttempts:
			return nil, err
		}
		item = live
	}
}

// unsentEdit returns an *EditError if obj has a change that nothing will save.
func (p *pass) unsentEdit() error {
	base, obj := p.base, p.obj
	if h := p.handle; h.saves {
		base, obj = h.status.without(base), h.status.without(obj)
	}
	if reflect.DeepEqual(base, obj) {
		return nil
	}
	// Values can differ in ways that do not count, as a quantity does once it
	// has been printed. What cannot be encoded cannot be named either.
	before, beforeErr := jsontree.Of(base)
	after, afterErr := jsontree.Of(obj)
	for _, name := range []string{"apiVersion", "kind"} {
		delete(before, name)
		delete(after, name)
	}
	if path, found := jsontree.Difference(before, after); found && beforeErr == nil && afterErr == nil {
		return &EditError{Field: path}
	}
	return nil
}
