// Package crddiff lists how two CRDs of one kind differ.
package crddiff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

// CRD is what is compared.
type CRD = apiextensionsv1.CustomResourceDefinition

// Sort says what a difference is about.
type Sort int

// The sorts of difference.
const (
	// Meaning is what a server stores, refuses or shows.
	Meaning Sort = iota
	// Wording is a description.
	Wording
	// Installation is what is added to a CRD to deploy it: labels, annotations, finalizers and a conversion webhook.
	Installation
)

// Difference is one thing that two CRDs do not share.
type Difference struct {
	Sort Sort
	// Path is like "v1 .spec.ports[].name". It is empty for the CRD as a whole.
	Path string
	// What is a keyword such as maxLength, "version", or one of the constants that start with What.
	What string
	// Old and New are a keyword's JSON, a description's text, a required key, or "present" for what has no value to show.
	// One is empty if that CRD lacks the thing.
	Old, New string

	// Steps lead to a difference in a schema. Before and After hold the schemas on that way, starting with the root. The
	// last of one is nil if that CRD lacks the field or the element.
	Steps         []Step
	Before, After []*apiextensionsv1.JSONSchemaProps
}

// The values of [Difference.What] that are no keyword of a schema, or that stand for one member of a set.
const (
	// WhatField and WhatElement are a field, and a schema for the elements of a list or a map, that only one CRD has.
	WhatField   = "field"
	WhatElement = "schema"
	// WhatRequired is a key that only one CRD requires, and WhatRule a CEL rule that only one has.
	WhatRequired = "required"
	WhatRule     = "rule"
)

// Member returns the key or the rule that a difference of [WhatRequired] or [WhatRule] is about.
func (d Difference) Member() string { return cmp.Or(d.Old, d.New) }

// IsAboutType reports whether a keyword decides the [TypeName] of a schema.
func IsAboutType(keyword string) bool {
	return keyword == "type" || keyword == "x-kubernetes-int-or-string"
}

// TypeName returns a schema's type, or else int-or-string or any.
func TypeName(s *props) string {
	if s.XIntOrString {
		return "int-or-string"
	}
	return cmp.Or(s.Type, "any")
}

// present stands for the value of a thing that has none to show.
const present = "present"

// String describes the difference in one line.
func (d Difference) String() string {
	what := strings.TrimPrefix(d.Path+": "+d.What, ": ")
	switch {
	case d.Sort == Wording:
		return what + " differs"
	case d.Old == "":
		return strings.TrimSuffix(what+" "+Brief(d.New), " "+present) + " is added"
	case d.New == "":
		return strings.TrimSuffix(what+" "+Brief(d.Old), " "+present) + " is removed"
	}
	return fmt.Sprintf("%s changes from %s to %s", what, Brief(d.Old), Brief(d.New))
}

// Brief cuts a long value short.
func Brief(value string) string {
	const longest = 100
	if runes := []rune(value); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return value
}

// Decode reads a CRD from YAML or JSON.
func Decode(text []byte) (*CRD, error) {
	crd := new(CRD)
	if err := yaml.Unmarshal(text, crd); err != nil {
		return nil, err
	}
	if crd.APIVersion != apiextensionsv1.SchemeGroupVersion.String() {
		return nil, fmt.Errorf("its apiVersion is %s", crd.APIVersion)
	}
	return crd, nil
}

// Compare returns the differences. What a server fills in by itself, and the order of sets, make none.
func Compare(before, after *CRD) []Difference { return compare(before, after).found }

// Respelt returns the paths at which a rule that markers give is written in another way, which makes no difference.
func Respelt(before, after *CRD) []string { return compare(before, after).respelt }

func compare(before, after *CRD) comparison {
	var c comparison
	c.keywords(Meaning, "", names(before), names(after))
	c.keywords(Installation, "", installation(before), installation(after))
	old, current := versions(before), versions(after)
	for _, name := range keys(old, current) {
		a, b := old[name], current[name]
		if a == nil || b == nil {
			c.add(Meaning, name, "version", presence(a != nil), presence(b != nil))
			continue
		}
		c.keywords(Meaning, name, settings(*a), settings(*b))
		c.schema(root(name+" ", schemaOf(a), schemaOf(b)))
	}
	return c
}

type comparison struct {
	found   []Difference
	respelt []string
}

func (c *comparison) add(sort Sort, path, what, before, after string) {
	if before != after {
		c.found = append(c.found, Difference{Sort: sort, Path: path, What: what, Old: before, New: after})
	}
}

func (c *comparison) keywords(sort Sort, path string, before, after keywords) {
	for _, key := range keys(before, after) {
		c.add(sort, path, key, before[key], after[key])
	}
}

// keywords holds JSON by name.
type keywords map[string]string

// keywordsOf returns the fields of a struct, each with sorted keys and no spaces.
func keywordsOf(value any) keywords {
	var fields map[string]any
	_ = utiljson.Unmarshal([]byte(encode(value)), &fields) // it was encoded just now
	found := keywords{}
	for key, field := range fields {
		if text := encode(field); key == "default" || key == "not" || text != "null" && text != "{}" {
			found[key] = text
		}
	}
	return found
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // all parts of a CRD were JSON before
	return strings.TrimSpace(text.String())
}

func names(crd *CRD) keywords {
	spec := apiextensionsv1.CustomResourceDefinitionSpec{Names: *crd.Spec.Names.DeepCopy()}
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&spec)
	slices.Sort(spec.Names.ShortNames)
	slices.Sort(spec.Names.Categories)
	found := keywordsOf(spec.Names)
	found["scope"] = encode(crd.Spec.Scope)
	if crd.Spec.PreserveUnknownFields {
		found["preserveUnknownFields"] = "true"
	}
	return found
}

func installation(crd *CRD) keywords {
	found := keywords{}
	for key, value := range crd.Labels {
		found["label "+key] = encode(value)
	}
	for key, value := range crd.Annotations {
		found["annotation "+key] = encode(value)
	}
	for _, name := range crd.Finalizers {
		found["finalizer "+name] = present
	}
	delete(found, "annotation controller-gen.kubebuilder.io/version")
	if c := crd.Spec.Conversion; c != nil && c.Strategy != apiextensionsv1.NoneConverter {
		found["conversion"] = encode(c.Strategy)
	}
	return found
}

// Version is one of a CRD.
type Version = apiextensionsv1.CustomResourceDefinitionVersion

func versions(crd *CRD) map[string]*Version {
	byName := map[string]*Version{}
	for i, v := range crd.Spec.Versions {
		byName[v.Name] = &crd.Spec.Versions[i]
	}
	return byName
}

func settings(v Version) keywords {
	v.Schema = nil
	return keywordsOf(v)
}

func schemaOf(v *Version) *props {
	if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
		return new(props)
	}
	return v.Schema.OpenAPIV3Schema
}

func presence(has bool) string {
	if has {
		return present
	}
	return ""
}

// keys returns those of two maps, sorted.
func keys[V any](a, b map[string]V) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	return slices.Compact(all)
}
