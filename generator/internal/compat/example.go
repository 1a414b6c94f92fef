package compat

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/sample"
)

const (
	// mostExamples is for how many findings of a CRD one is sought. A search takes up to a second on a large CRD.
	mostExamples = 25
	// largestExample is in bytes.
	largestExample = 2000
)

// Example is an object that the old schema takes and the new one refuses.
type Example struct {
	JSON []byte
	// Refusal is the server's answer.
	Refusal string
}

// addExamples looks for an object that shows each finding.
func addExamples(found []Finding, before, after *crddiff.CRD) {
	finders, sought := map[string]*finder{}, 0
	for i, f := range found {
		if f.refusedBy == 0 || sought == mostExamples {
			continue
		}
		sought++
		if _, ok := finders[f.Version]; !ok {
			finders[f.Version] = newFinder(before, after, f.Version)
		}
		if finder := finders[f.Version]; finder != nil {
			found[i].Example = finder.find(f)
		}
	}
}

// finder makes the examples of one version.
type finder struct {
	crd           *crddiff.CRD
	before, after *crddiff.Version
	old, current  *validator
}

// newFinder returns nil if a server could not validate by one of the two schemas.
func newFinder(before, after *crddiff.CRD, version string) *finder {
	f := &finder{crd: before, before: versionOf(before, version), after: versionOf(after, version)}
	var oldErr, currentErr error
	f.old, oldErr = newValidator(f.before.Schema.OpenAPIV3Schema)
	f.current, currentErr = newValidator(f.after.Schema.OpenAPIV3Schema)
	if oldErr != nil || currentErr != nil {
		return nil
	}
	return f
}

// find starts from a valid object that reaches the finding's place, and tries other values there.
func (f *finder) find(finding Finding) *Example {
	version := f.before.DeepCopy()
	version.Subresources = nil // so that the sample may have a status
	requirePath(version.Schema.OpenAPIV3Schema, finding.steps)
	base := sample.Make(f.crd, version, nil).Object

	before := schemaAt(f.before.Schema.OpenAPIV3Schema, finding.steps)
	after := schemaAt(f.after.Schema.OpenAPIV3Schema, finding.steps)
	others := sync.OnceValue(func() *validator { return f.without(finding) })
	for _, value := range candidates(valueAt(base, finding.steps), before, after) {
		changed, path := withValue(runtime.DeepCopyJSONValue(base), finding.steps, value)
		object, isObject := changed.(map[string]any)
		encoded, err := json.Marshal(object)
		if !isObject || err != nil || len(encoded) > largestExample || len(f.old.refusals(object)) > 0 {
			continue
		}
		refusals := f.current.refusalsUpTo(finding.refusedBy, object)
		i := slices.IndexFunc(refusals, func(r refusal) bool {
			return r.by == finding.refusedBy && r.isAbout(path) && (others() == nil || !slices.Contains(others().refusalsUpTo(r.by, object), r))
		})
		if i >= 0 {
			return &Example{JSON: encoded, Refusal: refusals[i].text}
		}
	}
	return nil
}

// without returns a validator for the new schema that lacks a finding's keyword, so that what it refuses is no example
// of that finding. It returns nil if there is no such keyword.
func (f *finder) without(finding Finding) *validator {
	if finding.keyword == "" || crddiff.IsAboutType(finding.keyword) {
		return nil
	}
	root := f.after.Schema.OpenAPIV3Schema.DeepCopy()
	crddiff.EditAt(root, finding.steps, func(s *props) { dropKeyword(s, finding.keyword) })
	v, err := newValidator(root)
	if err != nil {
		return nil
	}
	return v
}

// dropKeyword takes a keyword out of a schema, and out of the parts of its allOf.
func dropKeyword(s *props, keyword string) {
	for i := range s.AllOf {
		dropKeyword(&s.AllOf[i], keyword)
	}
	heldIn := map[string]string{crddiff.WhatRule: "x-kubernetes-validations", "exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"}
	keyword = cmp.Or(heldIn[keyword], keyword)
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == keyword {
			value.SetZero()
		}
	}
}

// requirePath changes a schema so that its objects have a value at the end of some steps, as far as it knows them.
func requirePath(s *props, steps []crddiff.Step) {
	if len(steps) == 0 {
		return
	}
	if element := crddiff.Element(s); steps[0].Element && element != nil {
		requirePath(element, steps[1:]) // a sample has an element wherever it may
	}
	if field, ok := s.Properties[steps[0].Key]; ok && !steps[0].Element {
		requirePath(&field, steps[1:])
		s.Properties[steps[0].Key] = field
		s.Required = append(s.Required, steps[0].Key)
	}
}

// schemaAt returns an empty schema where there is none.
func schemaAt(s *props, steps []crddiff.Step) *props {
	return cmp.Or(crddiff.SchemaAt(s, steps), new(props))
}

// absent is the value of a field that is left out.
type absent struct{}

// keyOf returns the key that a step takes in an object. That of an element is the first, or else a new one.
func keyOf(object map[string]any, step crddiff.Step) string {
	switch {
	case !step.Element:
		return step.Key
	case len(object) == 0:
		return "key"
	}
	return slices.Min(slices.Collect(maps.Keys(object)))
}

func valueAt(value any, steps []crddiff.Step) any {
	for _, step := range steps {
		var ok bool
		switch holder := value.(type) {
		case map[string]any:
			value, ok = holder[keyOf(holder, step)]
		case []any:
			if ok = len(holder) > 0; ok {
				value = holder[0]
			}
		}
		if !ok {
			return absent{}
		}
	}
	return value
}

// withValue puts a value into a tree. It also returns the path that it took, as a refusal has it.
func withValue(tree any, steps []crddiff.Step, value any) (changed any, path string) {
	if len(steps) == 0 {
		return value, ""
	}
	switch holder := tree.(type) {
	case map[string]any:
		key := keyOf(holder, steps[0])
		holder[key], path = withValue(holder[key], steps[1:], value)
		if holder[key] == (absent{}) {
			delete(holder, key)
		}
		return holder, dotted(key) + path
	case []any:
		if len(holder) > 0 {
			holder[0], path = withValue(holder[0], steps[1:], value)
			return slices.DeleteFunc(holder, func(item any) bool { return item == absent{} }), ".0" + path
		}
	}
	return tree, ".?"
}
