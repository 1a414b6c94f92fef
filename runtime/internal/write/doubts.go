package write

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// Doubt is an object that a cache may be wrong about, after a failed write.
type Doubt struct {
	cache *mirror.Cache
	// key has no name if the server was to make one up.
	key kube.Key
}

func (d Doubt) resolve(ctx context.Context) error {
	if d.key.Name == "" {
		part := d.cache.Part(d.key.Namespace)
		err := part.Feed.Refresh(ctx, time.Now())
		if d.cache.Len() == 0 && part.Feed.NotServed(ctx, err) {
			return nil // the kind was uninstalled, with all its objects
		}
		return err
	}
	_, err := reread(ctx, d.cache, d.key)
	if apierrors.IsBadRequest(err) {
		return nil // no object can have that name
	}
	return err
}

// Doubts holds, for each reconciled key, the objects to read again before its next
// reconcile (G3). The zero value is empty.
type Doubts struct {
	mu   sync.Mutex
	keys map[kube.Key][]Doubt
}

// Add notes a doubt for key.
func (d *Doubts) Add(key kube.Key, doubt Doubt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.keys == nil {
		d.keys = map[kube.Key][]Doubt{}
	}
	if !slices.Contains(d.keys[key], doubt) {
		d.keys[key] = append(d.keys[key], doubt)
	}
}

// Has reports whether key has a doubt.
func (d *Doubts) Has(key kube.Key) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.keys[key]) > 0
}

// Len returns the number of keys that have one.
func (d *Doubts) Len() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.keys)
}

// Resolve reads the objects that are in doubt for key. It stops at the first read
// that fails, and keeps that doubt and the rest.
func (d *Doubts) Resolve(ctx context.Context, key kube.Key) error {
	d.mu.Lock()
	doubts := d.keys[key]
	delete(d.keys, key)
	d.mu.Unlock()

	for i, doubt := range doubts {
		if err := doubt.resolve(ctx); err != nil {
			for _, unresolved := range doubts[i:] {
				d.Add(key, unresolved)
			}
			return err
		}
	}
	return nil
}
