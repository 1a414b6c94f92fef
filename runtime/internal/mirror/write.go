package mirror

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// claim is a write, as one cache knows it. The event for a write may arrive
// before its reply does, so the claim is made before the request is sent.
type claim struct {
	author any
	// base is the version that is written on, and empty for a creation.
	base string
	// marks is how many ahead marks were made before the request was sent.
	marks uint64
	// version is the result, once the reply is in.
	version string
	// held are the author's reactions to events that may turn out to be echoes.
	held []reaction
}

type reaction struct {
	version string
	fn      func()
}

// causes returns the writes that made the change from old to next and nothing
// else, followed by those that may have.
func (c *Cache) causes(old, next *Item) (causes []*claim) {
	if next == nil {
		return nil
	}
	base := ""
	if old != nil {
		base = old.Version
	}
	if a := c.ahead[next.Key]; a != nil {
		for _, echo := range a.echoes {
			if echo.base == base && echo.version == next.Version {
				causes = append(causes, echo)
			}
		}
	}
	for _, pending := range c.claims[next.Key] {
		if pending.base == base {
			causes = append(causes, pending)
		}
	}
	return causes
}

// UnlessEcho calls fn unless the event is the result of author's own write. If
// that is not known yet, the call waits for the reply, but UnlessEcho does not.
func (e Event) UnlessEcho(author any, fn func()) {
	for _, cause := range e.causes {
		if cause.author == author {
			if cause.version == "" {
				cause.held = append(cause.held, reaction{e.New.Version, fn})
			}
			return
		}
	}
	fn()
}

// Write sends a create or an update of key, and shows the result to the readers
// of every cache of the resource. The request must fail unless the object is at
// version base, or is absent if base is empty. author, which is comparable or
// nil, is for Event.UnlessEcho. The item is the result in c's form, whether or
// not it is in c's scope.
func (c *Cache) Write(key kube.Key, base string, author any, send func() (*kube.Object, error)) (obj *kube.Object, item *Item, err error) {
	siblings := c.set.siblings(c.spec.Resource)
	claims := make([]claim, len(siblings))
	for i, sibling := range siblings {
		claims[i] = claim{author: author, base: base, marks: c.set.marks.Load()}
		sibling.order.Lock()
		sibling.claims[key] = append(sibling.claims[key], &claims[i])
		sibling.order.Unlock()
	}
	// Deferred, because encoding a user's type may panic.
	defer func() {
		for i, sibling := range siblings {
			if own := sibling.settle(key, &claims[i], obj); sibling == c {
				item = own
			}
		}
	}()
	obj, err = send()
	return obj, nil, err
}

// Patch sends a patch, for Write. The event for it often overtakes the reply, and
// then the object is not decoded a second time.
func (c *Cache) Patch(ctx context.Context, key kube.Key, patch kube.Patch) (*kube.Object, error) {
	// A sibling may need what this cache does not keep.
	if c.Whole() && !c.Borrowed() && len(c.set.siblings(c.spec.Resource)) == 1 {
		patch.Known = c.known
	}
	return c.set.client.Patch(ctx, c.spec.Resource, key, patch)
}

func (c *Cache) known(id kube.Identity) *kube.Object {
	// Removing the last finalizer changes an object, but not its version.
	item := c.Item(id.Key)
	if item == nil || item.Identity != id || item.Terminating || item.Err() != nil {
		return nil
	}
	return &kube.Object{Value: item.Value.(kube.Typed), Status: item.Status()}
}

// settle ends a claim. obj is nil if the write failed.
func (c *Cache) settle(key kube.Key, cl *claim, obj *kube.Object) (item *Item) {
	var scoped *Item
	if obj != nil {
		item, scoped = c.itemsOf(obj)
	}
	c.order.Lock()
	defer c.order.Unlock()
	if c.claims[key] = slices.DeleteFunc(c.claims[key], func(other *claim) bool { return other == cl }); len(c.claims[key]) == 0 {
		delete(c.claims, key)
	}

	switch {
	case obj == nil:
	case item.Terminating && !c.lingers(obj.Value):
		c.forget(item.Key, item.UID, false) // the last finalizer went, and the object with it
	default:
		cl.version = item.Version
		c.learn(item.Identity, scoped, cl.marks)
		if a := c.ahead[item.Key]; a != nil && cl.author != nil && cl.version != cl.base {
			a.echoes = append(a.echoes, cl)
		}
	}
	for _, held := range cl.held {
		if held.version != cl.version {
			held.fn()
		}
	}
	cl.held = nil
	return item
}

// itemsOf returns obj in the cache's form, and the same again if it is in scope.
func (c *Cache) itemsOf(obj *kube.Object) (item, scoped *Item) {
	if item = c.Item(kube.KeyOf(obj.Value)); item != nil && item.Identity == kube.IdentityOf(obj.Value) && !item.Terminating {
		return item, item
	}
	if item = c.newItem(obj, true); c.scope.contains(obj.Value) {
		return item, item
	}
	return item, nil
}

// lingers reports whether something keeps a deleted object on the server.
func (c *Cache) lingers(obj kube.Typed) bool {
	grace := obj.GetDeletionGracePeriodSeconds()
	// A namespace has finalizers in its spec.
	namespace := c.spec.Resource.Group == "" && c.spec.Resource.Resource == "namespaces"
	return obj.GetDeletionTimestamp() != nil && (len(obj.GetFinalizers()) > 0 || grace != nil && *grace > 0 || namespace)
}

// Delete deletes the object that id describes, and shows readers the result.
// It reports whether the object is still there, waiting for its finalizers.
func (c *Cache) Delete(ctx context.Context, id kube.Identity) (lingers bool, err error) {
	marks := c.set.marks.Load()
	obj, err := c.set.client.Delete(ctx, c.spec.Resource, id)
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return false, err
	case obj != nil && c.lingers(obj.Value):
		c.learnAll(obj, marks)
		return true, nil
	default:
		c.forgetAll(id.Key, id.UID, err != nil)
		return false, err
	}
}

// Live gets an object of the cache's resource from the server, in the form of res.
func (c *Cache) Live(ctx context.Context, res kube.Resource, key kube.Key) (*kube.Object, error) {
	obj, err := c.set.client.Get(ctx, res, key)
	if errors.Is(err, kube.ErrNotServed) && c.uninstalled() {
		return nil, apierrors.NewNotFound(res.GroupResource(), key.Name)
	}
	return obj, err
}

// uninstalled reports whether a 404 for the whole resource means that it has no
// objects. Somebody else's informer does not say whether its CRD is there.
func (c *Cache) uninstalled() bool {
	return c.missing.Load() || c.spec.Optional && c.Borrowed() && c.Len() == 0
}

// Reread gets the live object and shows it to readers. The results are nil if
// it does not exist.
func (c *Cache) Reread(ctx context.Context, key kube.Key) (*kube.Object, *Item, error) {
	// Only an object that was known before the request can be concluded gone.
	known, marks := c.Item(key), c.set.marks.Load()
	obj, err := c.Live(ctx, c.spec.Resource, key)
	if apierrors.IsNotFound(err) {
		if known != nil {
			c.forgetAll(key, known.UID, true)
		}
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return obj, c.learnAll(obj, marks), nil
}

func (c *Cache) learnAll(obj *kube.Object, marks uint64) (own *Item) {
	for _, sibling := range c.set.siblings(c.spec.Resource) {
		item, scoped := sibling.itemsOf(obj)
		sibling.order.Lock()
		sibling.learn(item.Identity, scoped, marks)
		sibling.order.Unlock()
		if sibling == c {
			own = item
		}
	}
	return own
}

func (c *Cache) forgetAll(key kube.Key, uid types.UID, hearsay bool) {
	for _, sibling := range c.set.siblings(c.spec.Resource) {
		sibling.order.Lock()
		sibling.forget(key, uid, hearsay)
		sibling.order.Unlock()
	}
}

// Refresh shows readers everything that happened on the server before since,
// however far the watch lags. A watch cannot say that it is current: on a
// quiet resource it stands still while the server's version moves on. So this
// lists, and decodes only what differs.
func (c *Cache) Refresh(ctx context.Context, since time.Time) error {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	if c.refreshed.After(since) {
		return nil
	}
	start, marks := time.Now(), c.set.marks.Load()
	absent := map[kube.Key]types.UID{}
	for _, item := range c.Items("") {
		absent[item.Key] = item.UID
	}
	err := c.each(ctx, func(raw kube.Raw) {
		item := c.itemOf(raw)
		delete(absent, item.Key)
		c.order.Lock()
		defer c.order.Unlock()
		c.learn(item.Identity, item, marks)
	})
	if err != nil {
		return err
	}
	c.order.Lock()
	defer c.order.Unlock()
	for key, uid := range absent {
		c.forget(key, uid, false)
	}
	c.refreshed = start
	return nil
}

// CaughtUp reports whether subscribers have heard of the server's present state.
func (c *Cache) CaughtUp(ctx context.Context) (bool, error) {
	live := map[kube.Key]kube.Identity{}
	err := c.each(ctx, func(raw kube.Raw) {
		id := raw.Identity()
		live[id.Key] = id
	})
	if apierrors.IsNotFound(err) && c.spec.Optional {
		return false, nil // the watch has yet to find that the CRD is gone
	}
	if err != nil {
		return false, err
	}
	c.order.Lock()
	defer c.order.Unlock()
	for key, id := range live {
		if item := c.watched(key); item == nil || item.Identity != id {
			return false, nil
		}
	}
	for key, a := range c.ahead {
		if _, ok := live[key]; !ok && a.watched != nil {
			return false, nil
		}
	}
	return len(c.items) == len(live) && c.IsSynced(), nil
}

// each lists the cache's scope. An optional resource that is missing is empty.
func (c *Cache) each(ctx context.Context, fn func(kube.Raw)) error {
	_, err := c.set.client.List(ctx, c.wire(), c.scope.Scope, c.spec.PageSize, fn)
	if apierrors.IsNotFound(err) && c.uninstalled() {
		return nil
	}
	return err
}
