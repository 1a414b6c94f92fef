package randomobject_test

import (
	"math/rand/v2"
	"testing"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/ctrlgen/ctrlgen/runtime/internal/randomobject"
)

func TestANumberWithNoMinimumMayBeNegative(t *testing.T) {
	d := randomobject.Drawer{Rand: rand.New(rand.NewPCG(1, 1))}
	for range 100 {
		if d.Value(&structural.Structural{Generic: structural.Generic{Type: "integer"}}).(int64) < 0 {
			return
		}
	}
	t.Error("none of 100 is negative, so a round trip cannot find a function that fails on one")
}
