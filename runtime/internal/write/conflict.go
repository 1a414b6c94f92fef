package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

// MaxAttempts is how often a write is tried before its conflict is left to the next reconcile.
const MaxAttempts = 10

// Stale reports whether a write failed because the object is not as it was seen.
func Stale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsNotFound(err)
}

// Rereader is [Writer.Reread].
type Rereader interface {
	Reread(ctx context.Context, key kube.Key) (Reply, error)
}

// Basis is what one attempt at a write starts from.
type Basis struct {
	// Item is the version to write on. It is nil if there is none.
	Item *store.Item
	// Fresh is set if Item was just read from the server, as for all attempts but the first.
	Fresh bool
	// Object is Item as it was decoded, if it is fresh.
	Object *kube.Object
	// Refusal is the error of the attempt before.
	Refusal error
}

// Attempt tries a write. With again, it asks to be called on the live object.
type Attempt func(on Basis) (again bool, err error)

// RetryOnConflict calls attempt on first, which may be nil, and then on the live
// object for as long as it asks for that. It returns the error of the last attempt,
// or of a read that failed. Even the last conflict is followed by a read, so that
// the next reconcile does not start from a version that is known to be stale (G3).
func RetryOnConflict(ctx context.Context, server Rereader, key kube.Key, first *store.Item, attempt Attempt) error {
	on := Basis{Item: first}
	for attempts := 1; ; attempts++ {
		again, err := attempt(on)
		if !again {
			return err
		}
		live, readErr := server.Reread(ctx, key)
		if readErr != nil {
			return readErr
		}
		if attempts == MaxAttempts {
			return err
		}
		on = Basis{Item: live.Item, Fresh: true, Object: live.Object, Refusal: err}
	}
}
