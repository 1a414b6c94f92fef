package mirror

import (
	"context"
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// follow feeds the cache from an informer that somebody else runs.
func (c *Cache) follow(ctx context.Context) {
	registration, err := c.informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { c.borrow(obj, false) },
		UpdateFunc: func(_, obj any) { c.borrow(obj, false) },
		DeleteFunc: func(obj any) { c.borrow(obj, true) },
	})
	if err != nil {
		c.fail(err)
		return
	}
	defer func() { _ = c.informer.RemoveEventHandler(registration) }() // it fails only for a foreign registration

	waiting := fmt.Errorf("%s: %w: the informer that was handed in must be started by its program", c.spec.Resource, ErrNotSynced)
	c.problem.CompareAndSwap(nil, &problem{err: waiting})
	synced := registration.HasSyncedChecker().Done()
	// An informer reports a relist in no order, so a position counts as passed
	// only some time after it was seen.
	for passed, tick := "", time.Tick(10*time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-synced:
			if synced = nil; !c.problem.Load().lasting {
				c.markSynced()
			}
		case <-tick:
			c.sweep(passed)
			passed = c.Position()
		}
	}
}

func (c *Cache) fail(err error) {
	err = fmt.Errorf("the informer that was handed in for %s cannot be used: %w", c.spec.Resource, err)
	if last := c.problem.Swap(&problem{err: err, lasting: true}); last == nil || !last.lasting {
		c.log.Load().Error(err, "The cache cannot sync")
	}
}

func (c *Cache) borrow(obj any, deleted bool) {
	var s step
	if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		s = step{key: kube.ParseName(tombstone.Key), final: true}
	} else {
		value, ok := obj.(kube.Typed)
		_, partial := obj.(*metav1.PartialObjectMetadata)
		if !ok || reflect.TypeOf(obj) != c.spec.Resource.Type && (!partial || !c.spec.MetadataOnly) {
			c.fail(fmt.Errorf("it holds %T, not %v", obj, c.spec.Resource.Type))
			return
		}
		s = step{key: kube.KeyOf(value), position: value.GetResourceVersion()}
		if !deleted && c.scope.contains(value) {
			s.item = c.newItem(kube.Wrap(value), true)
		}
	}
	c.order.Lock()
	defer c.order.Unlock()
	if After(s.position, c.position) {
		c.moveTo(s.position)
	}
	c.advance(s)
}
