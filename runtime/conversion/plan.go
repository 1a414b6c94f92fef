package conversion

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/crschema"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// A plan converts one scope in one direction. A scope is a whole object, or an item of a list or a map.
type plan struct {
	// taking has the deepest source first, and placing the shallowest target. So a child leaves its parent before that
	// moves, and comes back afterwards.
	taking, placing []*step
}

// A step is a [Field] in one direction.
type step struct {
	from, to          place
	forward, backward reshape
	items             *plan
}

type place struct {
	path, keys []string
	schema     *crschema.Value
}

func newPlans(fields []Field) (toHub, fromHub *plan, err error) {
	toHub, fromHub = new(plan), new(plan)
	for _, f := range fields {
		keeps := f.Own.Path == nil || f.Hub.Path == nil || f.Funcs.toHub != nil
		own, ownErr := newPlace(f.Own, keeps)
		hub, hubErr := newPlace(f.Hub, keeps)
		up := &step{from: own, to: hub, forward: f.Funcs.toHub, backward: f.Funcs.fromHub}
		down := &step{from: hub, to: own, forward: f.Funcs.fromHub, backward: f.Funcs.toHub}
		if len(f.Items) > 0 {
			up.items, down.items, err = newPlans(f.Items)
		}
		if err := errors.Join(ownErr, hubErr, err); err != nil {
			return nil, nil, err
		}
		toHub.add(up)
		fromHub.add(down)
	}
	return toHub, fromHub, nil
}

func newPlace(p Place, keeps bool) (_ place, err error) {
	at := place{path: p.Path, keys: p.Keys}
	if !keeps || p.Path == nil {
		return at, nil
	}
	var schema apiextensionsv1.JSONSchemaProps
	if err = json.Unmarshal([]byte(p.Schema), &schema); err == nil {
		at.schema, err = crschema.NewValue(schema)
	}
	if err != nil {
		return at, fmt.Errorf("the schema of %s: %w", strings.Join(p.Path, "."), err)
	}
	return at, nil
}

func (p *plan) add(s *step) {
	if len(s.from.path) > 0 {
		p.taking = append(p.taking, s)
		slices.SortStableFunc(p.taking, func(a, b *step) int { return len(b.from.path) - len(a.from.path) })
	}
	if len(s.to.path) > 0 {
		p.placing = append(p.placing, s)
		slices.SortStableFunc(p.placing, func(a, b *step) int { return len(a.to.path) - len(b.to.path) })
	}
}

// apply converts a scope in place, and returns what the target cannot hold. It takes what it restores out of held, of
// which the first is what the target version itself has left.
func (p *plan) apply(scope jsontree.Object, held []jsontree.Object) (kept jsontree.Object) {
	kept = jsontree.Object{}
	var shells shells
	values := map[*step]any{}
	for _, s := range p.taking {
		value, parents := cut(scope, s.from.path)
		switch {
		case parents == nil:
		case len(s.to.path) > 0:
			values[s] = value
			shells.add(parents...)
		case !shells.sweep(value):
			put(kept, s.from.path, value)
			shells.spare(parents[len(parents)-1])
		}
	}
	for _, s := range p.placing {
		value, ok := values[s]
		if !ok {
			continue
		}
		parent, key := parentOf(scope, s.to.path)
		if value, ok = s.carry(value, held, kept); ok {
			parent[key] = value
		} else {
			shells.spare(parent)
		}
	}
	for _, s := range p.placing {
		if _, carried := values[s]; !carried && s.to.schema != nil {
			s.restore(scope, held)
		}
	}
	shells.sweep(scope)
	return kept
}

// carry returns a value in the target's form, or false if it has none.
func (s *step) carry(value any, held []jsontree.Object, kept jsontree.Object) (any, bool) {
	if s.items != nil {
		s.convertItems(value, held, kept)
	}
	if s.forward == nil || value == nil {
		return value, true
	}

	comesBack := func(result any) bool {
		back, ok := s.backward(result)
		return ok && jsontree.Equal(back, value)
	}
	result, ok := s.claim(held, original(s.to.path), comesBack)
	if !ok {
		result, ok = s.forward(value)
	}
	if !ok || !comesBack(result) {
		put(kept, original(s.from.path), value)
	}
	return result, ok
}

// restore brings back a value that the source does not have, unless its parent has been removed since.
func (s *step) restore(scope jsontree.Object, held []jsontree.Object) {
	parent, isThere := lookup(scope, s.to.path[:len(s.to.path)-1]).(jsontree.Object)
	if !isThere {
		return
	}
	path, accept := s.to.path, func(any) bool { return true }
	if s.backward != nil { // then it is absent because it has been removed, or because it never fitted
		path, accept = original(path), func(value any) bool {
			_, fits := s.backward(value)
			return !fits
		}
	}
	if value, ok := s.claim(held, path, accept); ok {
		key := s.to.path[len(s.to.path)-1]
		parent[key] = join(value, parent[key])
	}
}

// claim takes the first of the held values that the target's schema takes. Users can write them, so none is trusted.
func (s *step) claim(held []jsontree.Object, path []string, accept func(any) bool) (any, bool) {
	for i, tree := range held {
		found := lookup(tree, path)
		if found == nil {
			continue
		}
		value := runtime.DeepCopyJSONValue(found)
		// Another version's value stays with that version unless all of it fits here.
		if pruned := s.to.schema.Prune(value); pruned && i > 0 {
			continue
		}
		if s.to.schema.Validate(value) == nil && accept(value) {
			remove(tree, path)
			return value, true
		}
	}
	return nil, false
}

// original returns where a value is kept that a function could not convert exactly.
func original(path []string) []string {
	path = slices.Clone(path)
	path[len(path)-1] += "-original"
	return path
}

// parts returns the paths at which what was kept of a whole object is stored. Each field has an annotation of its own, so
// that a server-side apply can remove it alone.
func (p *plan) parts(kept jsontree.Object) [][]string {
	var paths [][]string
	for _, s := range p.taking {
		switch {
		case s.forward != nil:
			paths = append(paths, original(s.from.path))
		case s.items != nil:
			paths = append(paths, s.from.path)
		case s.from.schema != nil:
			paths = append(paths, leaves(s.from.path, lookup(kept, s.from.path), s.from.schema.Structural())...)
		}
	}
	return paths
}

func leaves(path []string, value any, schema *structural.Structural) [][]string {
	object, _ := value.(jsontree.Object)
	if len(object) == 0 || len(schema.Properties) == 0 {
		return [][]string{path}
	}
	var paths [][]string
	for _, key := range slices.Sorted(maps.Keys(object)) {
		member := schema.Properties[key]
		paths = append(paths, leaves(append(slices.Clip(path), key), object[key], &member)...)
	}
	return paths
}
