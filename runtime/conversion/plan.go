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
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// A plan converts one scope in one direction. A scope is a whole object, or an item of a list or a map.
type plan struct {
	// taking has the deepest source first, and placing the shallowest target. So a child leaves its parent before that
	// moves, and comes back afterwards. restoring has the deepest target first, since what is kept of a child lies within
	// what is kept of its parent.
	taking, placing, restoring []*step
}

// A step is a [Field] in one direction.
type step struct {
	from, to          place
	forward, backward reshape
	items             *plan
}

type place struct {
	path, keys []string
	// schema is set for a value that may be kept.
	schema *crschema.Value
	// item is the schema of a list's items. It may be nil if they have no defaults.
	item *structural.Structural
}

func newPlans(fields []Field) (toHub, fromHub *plan, err error) {
	toHub, fromHub = new(plan), new(plan)
	for _, f := range fields {
		keeps := f.Spoke.Path == nil || f.Hub.Path == nil || f.Funcs.toHub != nil
		spoke, spokeErr := newPlace(f.Spoke, keeps)
		hub, hubErr := newPlace(f.Hub, keeps)
		up := &step{from: spoke, to: hub, forward: f.Funcs.toHub, backward: f.Funcs.fromHub}
		down := &step{from: hub, to: spoke, forward: f.Funcs.fromHub, backward: f.Funcs.toHub}
		if len(f.Items) > 0 {
			up.items, down.items, err = newPlans(f.Items)
		}
		if err := errors.Join(spokeErr, hubErr, err); err != nil {
			return nil, nil, err
		}
		toHub.add(up)
		fromHub.add(down)
	}
	return toHub, fromHub, nil
}

func newPlace(p Place, keeps bool) (place, error) {
	at := place{path: p.Path, keys: p.Keys}
	if p.Path == nil || p.Schema == "" && !keeps {
		return at, nil
	}
	schema, err := parseSchema(p.Schema)
	if err != nil {
		return at, fmt.Errorf("the schema of %s: %w", strings.Join(p.Path, "."), err)
	}
	at.item = schema.Structural().Items
	if keeps {
		at.schema = schema
	}
	return at, nil
}

func parseSchema(text string) (*crschema.Value, error) {
	var schema apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, err
	}
	return crschema.NewValue(schema)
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
	if s.to.schema != nil {
		p.restoring = append(p.restoring, s)
		slices.SortStableFunc(p.restoring, func(a, b *step) int { return len(b.to.path) - len(a.to.path) })
	}
}

// apply converts a scope in place, and returns what the target cannot hold. It takes what it restores out of held, of
// which the first is what the target version itself has left.
func (p *plan) apply(scope jsontree.Object, held []jsontree.Object) (kept jsontree.Object) {
	kept = jsontree.Object{}
	var shells shells
	values, absent := map[*step]any{}, map[*step]bool{}
	for _, s := range p.taking {
		value, parents := cut(scope, s.from.path)
		switch {
		case parents == nil:
			absent[s] = hasParent(scope, s.from.path)
		case len(s.to.path) > 0:
			values[s] = value
			shells.add(parents...)
		case !shells.sweep(value):
			put(kept, s.from.path, join(value, lookup(kept, s.from.path)))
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
	for _, s := range p.restoring {
		if s.backward == nil {
			s.restore(scope, held)
		} else if absent[s] {
			s.restoreUnfit(scope, held[0])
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
	result, ok := s.claimOriginal(held[0], comesBack)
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
	if !hasParent(scope, s.to.path) {
		return
	}
	for i, tree := range held {
		// Another version's value stays with that version unless all of it fits here.
		if value, pruned, ok := s.read(tree, s.to.path); ok && (i == 0 || !pruned) {
			remove(tree, s.to.path)
			put(scope, s.to.path, join(value, lookup(scope, s.to.path)))
			return
		}
	}
}

// restoreUnfit brings back a value that is absent from the source because the function could not take it. Any other has been removed.
func (s *step) restoreUnfit(scope, own jsontree.Object) {
	isUnfit := func(value any) bool {
		_, fits := s.backward(value)
		return !fits
	}
	if value, ok := s.claimOriginal(own, isUnfit); ok {
		put(scope, s.to.path, value)
	}
}

// claimOriginal takes the target's own value of a reshaped field. That of another version may have another unit.
func (s *step) claimOriginal(own jsontree.Object, accept func(any) bool) (any, bool) {
	value, _, ok := s.read(own, original(s.to.path))
	remove(own, original(s.to.path))
	accepted := false
	if ok && value != nil {
		guard.Call(func() { accepted = accept(value) }) // a function may panic on a forged value that a CEL rule would have refused
	}
	return value, accepted
}

// read returns a copy of a held value, if the target's schema takes it. Users can write them, so none is trusted.
func (s *step) read(tree jsontree.Object, path []string) (value any, pruned, ok bool) {
	if value, ok = find(tree, path); !ok {
		return nil, false, false
	}
	value = runtime.DeepCopyJSONValue(value)
	pruned = s.to.schema.Prune(value)
	return value, pruned, s.to.schema.Validate(value) == nil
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
