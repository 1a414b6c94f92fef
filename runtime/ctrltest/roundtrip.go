package ctrltest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime"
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
// CEL rules are not followed, so a function may get values that they refuse. An object for which a hand-written method
// returns an error counts as invalid. Of the options, only WithProject matters.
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
					if err := trips.checkAll(home.Name, away.Name); err != nil {
						t.Fatal(err)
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
	t := &trips{Conversion: conversion, group: crd.Spec.Group, kind: crd.Spec.Names.Kind, schemas: map[string]*crschema.Schema{}, listKeys: map[string]bool{}}
	keys := structural.Visitor{Structural: func(s *structural.Structural) bool {
		for _, key := range s.XListMapKeys {
			t.listKeys[key] = true
		}
		return false
	}}
	for _, version := range crd.Spec.Versions {
		schema, err := crschema.New(version.Schema)
		if err != nil {
			return nil, err
		}
		keys.Visit(schema.Structural)
		t.schemas[version.Name] = schema
	}
	return t, nil
}

// refused is the error of a hand-written method.
type refused struct{ error }

func (t *trips) checkAll(home, away string) error {
	t.Rand = rand.New(rand.NewPCG(1, 1))
	var skipped []error
	for range tripObjects {
		obj, err := t.draw(home)
		if err == nil {
			if value, stack := guard.Call(func() { err = t.check(obj, home, away) }); stack != nil {
				err = fmt.Errorf("the conversion panicked: %v\n%s", value, stack)
			}
		}
		if _, invalid := err.(refused); invalid { //nolint:errorlint // Nothing wraps it.
			skipped = append(skipped, err)
		} else if err != nil {
			text, _ := yaml.Marshal(obj) // a tree always encodes
			return fmt.Errorf("%w\nfor this object:\n%s", err, text)
		}
	}
	if len(skipped) == tripObjects {
		return fmt.Errorf("no random object could be converted: %w\nnarrow the schema, or put test=false on +ctrlgen:conversion", skipped[0])
	}
	return nil
}

func (t *trips) draw(version string) (jsontree.Object, error) {
	obj, ok := t.Value(t.schemas[version].Structural).(jsontree.Object)
	if !ok {
		return nil, refused{fmt.Errorf("found no object that the schema of %s takes", version)}
	}
	obj["apiVersion"], obj["kind"], obj["metadata"] = t.group+"/"+version, t.kind, jsontree.Object{"name": "random"}
	if status, ok := obj["status"].(jsontree.Object); ok {
		delete(status, admission.StatusLeftovers)
	}
	return t.typed(obj, version)
}

// typed returns an object as it is after a trip through its Go type, if methods convert that.
func (t *trips) typed(obj jsontree.Object, version string) (jsontree.Object, error) {
	if t.Typed[version] == nil {
		return obj, nil
	}
	obj, err := t.Typed[version](obj)
	if err != nil {
		return nil, refused{err}
	}
	t.schemas[version].Prune(obj)
	return obj, nil
}

// convert is the server's: it prunes the result.
func (t *trips) convert(obj jsontree.Object, version string) (jsontree.Object, error) {
	obj, err := t.Convert(context.Background(), runtime.DeepCopyJSON(obj), version)
	if err != nil && len(t.Typed) > 0 {
		return nil, refused{err}
	}
	if err == nil {
		t.schemas[version].Prune(obj)
	}
	return obj, err
}

func (t *trips) check(obj jsontree.Object, home, away string) error {
	there, err := t.convert(obj, away)
	if err != nil {
		return err
	}
	if err := t.checkReshaped(there, home, away); err != nil {
		return err
	}
	back, err := t.convert(there, home)
	if err != nil {
		return err
	}
	if lost := t.differences(obj, back, home); len(lost) > 0 {
		return fmt.Errorf("a trip through %s changes %s", away, describeChange(lost[0], obj, back, t.schemas[home]))
	}
	return t.checkEdit(obj, there, home, away)
}

// checkReshaped validates what the functions between two versions have returned.
func (t *trips) checkReshaped(there jsontree.Object, home, away string) (err error) {
	for _, r := range t.Reshaped {
		path := r.Own
		if home == r.Version && away == t.Hub {
			path = r.Hub
		} else if home != t.Hub || away != r.Version {
			continue
		}
		visit(there, t.schemas[away].Structural, func(f field) {
			if err == nil && slices.Equal(f.path, path) {
				if fault := crschema.ValueOf(f.schema).Validate(f.value); fault != nil {
					err = fmt.Errorf("%s refuses what the function returns for %s: %w", away, f.name, fault)
				}
			}
		})
	}
	return err
}

func (t *trips) checkEdit(obj, there jsontree.Object, home, away string) error {
	var editable []field
	visit(there, t.schemas[away].Structural, func(f field) {
		if f.isLeaf() && !t.listKeys[f.path[len(f.path)-1]] {
			editable = append(editable, f)
		}
	})
	if len(editable) == 0 {
		return nil
	}
	edited := editable[t.IntN(len(editable))]
	if value := t.Value(edited.schema); value != nil {
		edited.set(value)
	}
	there, err := t.typed(there, away)
	if err != nil {
		return err
	}
	back, err := t.convert(there, home)
	if err != nil {
		return err
	}
	again, err := t.convert(back, away)
	if err != nil {
		return err
	}
	if lost := t.differences(there, again, away); len(lost) > 0 {
		return fmt.Errorf("after an edit of %s in %s, a trip through %s changes %s",
			edited.name, away, home, describeChange(lost[0], there, again, t.schemas[away]))
	}
	changed := slices.DeleteFunc(t.differences(obj, back, home), func(f field) bool { return t.isReshaped(home, f.path) })
	if len(changed) > 1 && len(t.Typed) == 0 {
		return fmt.Errorf("an edit of %s in %s changes both %s and %s", edited.name, away, changed[0].name, changed[1].name)
	}
	return nil
}

func (t *trips) isReshaped(version string, path []string) bool {
	within := func(outer []string) bool { return len(path) >= len(outer) && slices.Equal(path[:len(outer)], outer) }
	return slices.ContainsFunc(t.Reshaped, func(r serving.Reshaped) bool { return within(r.Hub) || version == r.Version && within(r.Own) })
}

// differences returns the leaves that differ between two objects of a version.
func (t *trips) differences(a, b jsontree.Object, version string) []field {
	inA, inB := leavesOf(a, t.schemas[version]), leavesOf(b, t.schemas[version])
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
			return fmt.Sprintf("%#v", value)
		}
		return "nothing"
	}
	return fmt.Sprintf("%s from %s to %s", f.name, show(before), show(after))
}
