package runtime

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Key names an object. Its namespace is empty if the kind is cluster-scoped.
type Key = types.NamespacedName

// KeyOf returns the key of an object.
func KeyOf(obj interface {
	GetNamespace() string
	GetName() string
}) Key {
	return Key{Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// ByName adapts fn to a queue of "namespace/name" or "name" strings, the form
// that client-go's key functions make. Any other string is a terminal error.
func ByName(fn func(context.Context, Key) (Result, error)) func(context.Context, string) (Result, error) {
	return func(ctx context.Context, text string) (Result, error) {
		namespace, name, ok := strings.Cut(text, "/")
		if !ok {
			namespace, name = "", text
		}
		if name == "" || strings.Contains(name, "/") {
			return Result{}, TerminalError(fmt.Errorf("key %q is neither namespace/name nor name", text))
		}
		return fn(ctx, Key{Namespace: namespace, Name: name})
	}
}
