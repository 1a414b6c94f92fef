package conversion

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// converter converts the objects of one kind.
type converter struct {
	Spec
	routes   map[string]route // by the name of the spoke
	reshaped []serving.Reshaped
	// typed holds the versions that methods convert, and the hub if there is one.
	typed map[string]func(jsontree.Object) (jsontree.Object, error)
}

// A route leads between a spoke and the hub.
type route struct {
	toHub, fromHub *plan
	methods        Methods
}

func newConverter(spec Spec) (*converter, error) {
	c := &converter{Spec: spec, routes: map[string]route{}, typed: map[string]func(jsontree.Object) (jsontree.Object, error){}}
	for _, spoke := range spec.Spokes {
		toHub, fromHub, err := newPlans(spoke.Fields)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", spoke.Name, err)
		}
		c.routes[spoke.Name] = route{toHub: toHub, fromHub: fromHub, methods: spoke.Methods}
		c.listReshaped(serving.Reshaped{Version: spoke.Name}, spoke.Fields)
		if methods := spoke.Methods; methods.toHub != nil {
			c.typed[spoke.Name], c.typed[spec.Hub] = methods.spokeType, methods.hubType
		}
	}
	return c, nil
}

func (c *converter) listReshaped(within serving.Reshaped, fields []Field) {
	for _, f := range fields {
		at := within
		at.Own, at.Hub = slices.Concat(within.Own, f.Spoke.Path), slices.Concat(within.Hub, f.Hub.Path)
		if f.Funcs.toHub != nil {
			c.reshaped = append(c.reshaped, at)
		}
		c.listReshaped(at, f.Items)
	}
}

// convert returns an object in another version. It may change its argument.
func (c *converter) convert(ctx context.Context, obj jsontree.Object, to string) (jsontree.Object, error) {
	apiVersion, _ := obj["apiVersion"].(string)
	from, inGroup := strings.CutPrefix(apiVersion, c.Group+"/")
	if !inGroup || obj["kind"] != c.Kind {
		return nil, fmt.Errorf("this converts %s of %s, and not %v of %q", c.Kind, c.Group, obj["kind"], apiVersion)
	}
	for _, version := range []string{from, to} {
		if _, known := c.routes[version]; !known && version != c.Hub {
			return nil, fmt.Errorf("this manager knows no version %q of %s: deploy the one that belongs to the CRD", version, c.Kind)
		}
	}
	if from == to {
		return obj, nil
	}

	var err error
	if r, isSpoke := c.routes[from]; isSpoke {
		obj, err = c.hop(ctx, obj, from, c.Hub, r.toHub, r.methods.toHub)
	}
	if r, isSpoke := c.routes[to]; isSpoke && err == nil {
		obj, err = c.hop(ctx, obj, c.Hub, to, r.fromHub, r.methods.fromHub)
	}
	return obj, err
}

func (c *converter) hop(ctx context.Context, obj jsontree.Object, from, to string, p *plan, method hop) (_ jsontree.Object, err error) {
	if method != nil {
		if obj, err = method(obj); err != nil {
			return nil, err
		}
	} else {
		left := takeLeftovers(obj, c.StatusSubresource)
		left.drop(from) // they are stale or forged, for the object has these fields itself
		kept := p.apply(obj, left.held(to))
		left.drop(to)
		left.add(from, kept, p.parts(kept))
		if lost := left.putOn(obj); len(lost) > 0 {
			metadata := jsontree.Member(obj, "metadata")
			klog.FromContext(ctx).Error(nil, "Fields do not fit into the annotations, so a write of this version loses them",
				"kind", c.Kind, "namespace", metadata["namespace"], "name", metadata["name"], "version", to, "fields", lost)
		}
	}
	obj["apiVersion"], obj["kind"] = c.Group+"/"+to, c.Kind
	return obj, nil
}
