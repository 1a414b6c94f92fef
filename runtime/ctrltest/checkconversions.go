package ctrltest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/crschema"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/randomobject"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// tripObjects is how many objects are drawn for each pair of versions.
const tripObjects = 100

// CheckConversions tests the conversions that declare declares, with no server. For each pair of a kind's versions it draws
// objects from the schema, the same ones on every run. Each must come back whole from the other version. A field that is
// edited there must keep its new value, and change no other. What a field's function returns must fit the schema.
//
// CEL rules are not followed, so a function may get values that they refuse. A drawn or edited object for which a hand-written
// method returns an error counts as invalid, but what a conversion has made must convert back. The test logs the fields that no
// object has had.
func CheckConversions(t *testing.T, declare func(*controller.Group) error, options ...Option) {
	t.Helper()
	e := newEnv(t, options)
	group, err := controller.NewGroup(&rest.Config{}, controller.GroupOptions{})
	if err == nil {
		err = declare(group)
	}
	e.check(err, "declaring the conversions")
	crds := e.readCRDs()
	for _, conversion := range serving.Of(group).Conversions {
		at := slices.IndexFunc(crds, func(crd *definition) bool { return crd.Name == conversion.CRD })
		if at < 0 {
			t.Fatalf("ctrltest: the project has no CRD %s: run ctrlgen generate", conversion.CRD)
		}
		trips, err := newTrips(conversion, crds[at])
		e.check(err, "reading "+conversion.CRD)
		for _, home := range crds[at].Spec.Versions {
			for _, away := range crds[at].Spec.Versions {
				if home.Name == away.Name {
					continue
				}
				t.Run(fmt.Sprintf("%s/%s-through-%s", trips.kind, home.Name, away.Name), func(t *testing.T) {
					untried, err := trips.checkAll(home.Name, away.Name)
					if err != nil {
						t.Fatal(err)
					}
					for _, name := range untried {
						t.Logf("ctrltest: no random object has had %s, so its conversion is not tested", name)
					}
				})
			}
		}
	}
}

// trips takes the objects of one kind through its versions.
type trips struct {
	serving.Conversion
	randomobject.Drawer
	group, kind string
	schemas     map[string]*crschema.Schema
	// listKeys are the names of all keys of lists. An item with another key is another item.
	listKeys map[string]bool
}

func newTrips(conversion serving.Conversion, crd *definition) (*trips, error) {
	tr := &trips{
		Conversion: conversion, group: crd.Spec.Group, kind: crd.Spec.Names.Kind,
		schemas: map[string]*crschema.Schema{}, listKeys: map[string]bool{},
	}
	keys := structural.Visitor{Structural: func(s *structural.Structural) bool {
		for _, key := range s.XListMapKeys {
			tr.listKeys[key] = true
		}
		return false
	}}
	for _, version := range crd.Spec.Versions {
		schema, err := crschema.New(version.Schema)
		if err != nil {
			return nil, err
		}
		keys.Visit(schema.Structural)
		tr.schemas[version.Name] = schema
	}
	return tr, nil
}

// refused is the error for a random object that is not valid after all.
type refused struct{ error }

// checkAll returns the fields of home that no valid object has had.
func (tr *trips) checkAll(home, away string) (untried []string, _ error) {
	tr.Rand = rand.New(rand.NewPCG(1, 1))
	var skipped []error
	seen := sets.New[string]()
	for range tripObjects {
		obj, err := tr.draw(home)
		if err == nil {
			if value, stack := guard.Call(func() { err = tr.check(obj, home, away) }); stack != nil {
				err = fmt.Errorf("the conversion panicked: %v\n%s", value, stack)
			}
		}
		if _, invalid := err.(refused); invalid { //nolint:errorlint // Nothing wraps it.
			skipped = append(skipped, err)
			continue
		}
		if err != nil {
			text, _ := yaml.Marshal(obj) // a tree always encodes
			return nil, fmt.Errorf("%w\nfor this object:\n%s", err, text)
		}
		visit(obj, tr.schemas[home].Structural, func(f field) { seen.Insert(pathName(f.path)) })
	}
	if len(skipped) == tripObjects {
		const remedy = "narrow the schema, or put test=false on +ctrlgen:conversion"
		return nil, fmt.Errorf("no random object could be converted: %w\n%s", skipped[0], remedy)
	}
	return fieldsNotIn(seen, tr.schemas[home].Structural), nil
}

func (tr *trips) draw(version string) (jsontree.Object, error) {
	obj, ok := tr.Value(tr.schemas[version].Structural).(jsontree.Object)
	if !ok {
		return nil, refused{fmt.Errorf("found no object that the schema of %s takes", version)}
	}
	obj["apiVersion"], obj["kind"], obj["metadata"] = tr.group+"/"+version, tr.kind, jsontree.Object{"name": "random"}
	if status, ok := obj["status"].(jsontree.Object); ok {
		delete(status, admission.StatusLeftovers)
	}
	return tr.typed(obj, version)
}

// typed returns an object as it is after a trip through its Go type, if methods convert that.
func (tr *trips) typed(obj jsontree.Object, version string) (jsontree.Object, error) {
	if tr.Typed[version] == nil {
		return obj, nil
	}
	obj, err := tr.Typed[version](obj)
	if err != nil {
		return nil, refused{err}
	}
	tr.schemas[version].Prune(obj)
	return obj, nil
}

// convert is the server's: it prunes the result.
func (tr *trips) convert(obj jsontree.Object, version string) (jsontree.Object, error) {
	obj, err := tr.Convert(context.Background(), runtime.DeepCopyJSON(obj), version)
	if err == nil {
		tr.schemas[version].Prune(obj)
	}
	return obj, err
}

// convertRandom is for an object that was drawn or edited, which a hand-written method may refuse.
func (tr *trips) convertRandom(obj jsontree.Object, version string) (jsontree.Object, error) {
	obj, err := tr.convert(obj, version)
	if err != nil && len(tr.Typed) > 0 {
		return nil, refused{err}
	}
	return obj, err
}

// convertBack is for one that a conversion has made. If that fails, a client could read the object and never write it.
func (tr *trips) convertBack(obj jsontree.Object, from, to string) (jsontree.Object, error) {
	obj, err := tr.convert(obj, to)
	if err != nil {
		return nil, fmt.Errorf("the conversion to %s gives an object that cannot go back to %s: %w\n"+
			"make the way back take it, or refuse it on the way there", from, to, err)
	}
	return obj, nil
}

func (tr *trips) check(obj jsontree.Object, home, away string) error {
	there, err := tr.convertRandom(obj, away)
	if err != nil {
		return err
	}
	if err := tr.checkReshaped(there, home, away); err != nil {
		return err
	}
	back, err := tr.convertBack(there, away, home)
	if err != nil {
		return err
	}
	if lost := tr.differences(obj, back, home); len(lost) > 0 {
		return fmt.Errorf("a trip through %s changes %s", away, describeChange(lost[0], obj, back, tr.schemas[home]))
	}
	return tr.checkEdit(obj, there, home, away)
}

// checkReshaped validates what the functions between two versions have returned.
func (tr *trips) checkReshaped(there jsontree.Object, home, away string) (err error) {
	for _, r := range tr.Reshaped {
		path := r.Own
		if home == r.Version && away == tr.Hub {
			path = r.Hub
		} else if home != tr.Hub || away != r.Version {
			continue
		}
		visit(there, tr.schemas[away].Structural, func(f field) {
			if err == nil && slices.Equal(f.path, path) {
				if fault := crschema.ValueOf(f.schema).Validate(f.value); fault != nil {
					err = fmt.Errorf("%s refuses what the function returns for %s: %w", away, f.name, fault)
				}
			}
		})
	}
	return err
}

func (tr *trips) checkEdit(obj, there jsontree.Object, home, away string) error {
	var editable []field
	visit(there, tr.schemas[away].Structural, func(f field) {
		if f.isLeaf() && !tr.listKeys[f.path[len(f.path)-1]] {
			editable = append(editable, f)
		}
	})
	if len(editable) == 0 {
		return nil
	}
	edited := editable[tr.IntN(len(editable))]
	if value := tr.Value(edited.schema); value != nil {
		edited.set(value)
	}
	there, err := tr.typed(there, away)
	if err != nil {
		return err
	}
	back, err := tr.convertRandom(there, home)
	if err != nil {
		return err
	}
	again, err := tr.convertBack(back, home, away)
	if err != nil {
		return err
	}
	if lost := tr.differences(there, again, away); len(lost) > 0 {
		return fmt.Errorf("after an edit of %s in %s, a trip through %s changes %s",
			edited.name, away, home, describeChange(lost[0], there, again, tr.schemas[away]))
	}
	changed := slices.DeleteFunc(tr.differences(obj, back, home), func(f field) bool { return tr.isReshaped(home, f.path) })
	if len(changed) > 1 && len(tr.Typed) == 0 {
		return fmt.Errorf("an edit of %s in %s changes both %s and %s", edited.name, away, changed[0].name, changed[1].name)
	}
	return nil
}

func (tr *trips) isReshaped(version string, path []string) bool {
	within := func(outer []string) bool { return len(path) >= len(outer) && slices.Equal(path[:len(outer)], outer) }
	return slices.ContainsFunc(tr.Reshaped, func(r serving.Reshaped) bool { return within(r.Hub) || version == r.Version && within(r.Own) })
}

// differences returns the leaves that differ between two objects of a version.
func (tr *trips) differences(a, b jsontree.Object, version string) []field {
	inA, inB := leavesOf(a, tr.schemas[version]), leavesOf(b, tr.schemas[version])
	all := maps.Clone(inA)
	maps.Copy(all, inB)
	var found []field
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !jsontree.Equal(inA[name].value, inB[name].value) {
			found = append(found, all[name])
		}
	}
	return found
}

func describeChange(f field, before, after jsontree.Object, schema *crschema.Schema) string {
	show := func(obj jsontree.Object) string {
		if value := leavesOf(obj, schema)[f.name].value; value != nil {
			text, _ := json.Marshal(value) // a tree always encodes
			return string(text)
		}
		return "nothing"
	}
	return fmt.Sprintf("%s from %s to %s", f.name, show(before), show(after))
}
