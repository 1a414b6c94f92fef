package conversion

import (
	"fmt"
	"slices"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
	"github.com/ctrlgen/ctrlgen/runtime/webhook"
)

// Declare tells a group how a kind converts. That alone makes ctrltest run the conversion, and a manager runs it after
// [Serve]. A second call for a kind does nothing.
func Declare(g *controller.Group, spec Spec) error {
	slot, crd := serving.Of(g), spec.Resource+"."+spec.Group
	if slices.ContainsFunc(slot.Conversions, func(c serving.Conversion) bool { return c.CRD == crd }) {
		return nil
	}
	c, err := newConverter(spec)
	if err != nil {
		return fmt.Errorf("the conversion of %s: %w", crd, err)
	}
	slot.Conversions = append(slot.Conversions, serving.Conversion{
		CRD: crd, Hub: spec.Hub, Convert: c.convert, Handler: c.handler, Reshaped: c.reshaped, Typed: c.typed,
	})
	return nil
}

// Serve has the group's manager serve the declared conversions, at /convert/CRD, and keep its certificate in their CRDs.
// name is as for [webhook.New].
//
// The caches may need a conversion in order to fill, and a Service leads only to replicas that are ready. So /readyz then
// no longer waits for the caches, the permissions and the lease.
func Serve(g *controller.Group, name string) error {
	serving.Of(g).Converts = true
	_, err := webhook.New(g, name)
	return err
}
