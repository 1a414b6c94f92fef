package cache

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// Informer is one that the program has already, such as a generated one. Every
// cache of its resource is fed from it and opens no watch. The program runs it,
// and it must hold all that those caches are declared to, with no transform
// that changes the type. An object that does not decode stops such an informer.
type Informer struct {
	Resource schema.GroupVersionResource
	Informer toolscache.SharedInformer
}

// SetOptions configures a [Set].
type SetOptions struct {
	// Namespace is the default of [Options.Namespace]: one, or several with commas
	// between them. The default is all.
	Namespace string
	// PageSize is the default of [Options.PageSize]. The default is 500.
	PageSize int
	// Informers are used in place of watches. The default is none.
	Informers []Informer
}

// Set runs caches, and shares those that have equal sources.
type Set struct {
	set *mirror.Set

	_ [0]func() // not comparable, so that a later field can be of any type
}

// NewSet returns an empty set. A zero QPS in config means no limit.
func NewSet(config *rest.Config, opts SetOptions) (*Set, error) {
	set, err := mirror.NewSet(config, opts.Namespace, opts.PageSize)
	if err != nil {
		return nil, err
	}
	for _, informer := range opts.Informers {
		if err := set.Borrow(informer.Resource, informer.Informer); err != nil {
			return nil, err
		}
	}
	return &Set{set: set}, nil
}

// Open adds a cache to the set. Call it from one goroutine, before [Set.Run].
func Open[K Object, V any](set *Set, source Source[K, V]) (*Reader[V], error) {
	c, err := set.set.Open(mirror.Source(source).Spec(), mirror.Needs{})
	return (*Reader[V])(c), err
}

// Run keeps the caches current, and logs to the logger of ctx. It returns when
// ctx has ended and they have stopped. Call it once.
func (s *Set) Run(ctx context.Context) error { return s.set.Run(ctx) }

// Ready returns nil once every cache is synced. Otherwise it names each
// resource that is not, with the missing permission or CRD and the remedy.
func (s *Set) Ready() error { return s.set.Ready() }
