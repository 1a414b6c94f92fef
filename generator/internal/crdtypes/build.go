package crdtypes

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// builder chooses the shapes of one kind.
type builder struct {
	kind      *kind
	overrides overrides
	diags     *diag.List
	mapped    []Mapped
}

func (b *builder) root() *shape {
	at := site{kind: b.kind}
	s := *b.kind.version().Schema.OpenAPIV3Schema
	s.Properties = maps.Clone(s.Properties)
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		delete(s.Properties, key)
	}
	// UpdateStatus needs a field, also where the schema only lets the status through.
	if _, declared := s.Properties["status"]; !declared && preserves(&s) && b.kind.hasStatusSubresource() {
		addProperty(&s, "status", schema{XPreserveUnknownFields: new(true), Nullable: true})
	}
	root := &shape{form: object, site: at, schema: &s, open: preserves(&s), pin: b.overrides.at(at)}
	b.fill(root)
	return root
}

func (k *kind) hasStatusSubresource() bool {
	return k.version().Subresources != nil && k.version().Subresources.Status != nil
}

func preserves(s *schema) bool { return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields }

func addProperty(s *schema, key string, property schema) {
	if s.Properties == nil {
		s.Properties = map[string]schema{}
	}
	s.Properties[key] = property
}

// shape builds the shape at a site. The server lets a list that preserves unknown keys do so for its items, which
// is what preserved says. outer is the override of an enclosing list or map.
func (b *builder) shape(s *schema, at site, preserved bool, outer *override) *shape {
	b.checkBounds(s, at)
	preserved = preserved || preserves(s)
	out := &shape{site: at, schema: s, nullable: s.Nullable, pin: outer}
	if o := b.overrides.at(at); o != nil && o.Type.Value != "" {
		out = existingType(o.Type.Value)
		out.site, out.schema, out.nullable = at, s, s.Nullable
		b.mapped = append(b.mapped, Mapped{Package: out.core().pkg, Name: out.core().name, Setting: o.Type})
		return out
	} else if o != nil && (o.Name.Value != "" || len(o.Constants) > 0) {
		out.pin = o
	}

	values := s.AdditionalProperties
	switch known, ok := recognize(s, preserved); {
	// A name asks for a type of its own, which keeps the empty fields that the standard ones drop.
	case ok && (out.pin == nil || known != condition && known != labelSelector):
		out.pkg, out.name, out.inexact = known.pkg, known.name, known.inexact
	case s.Type == "string" && len(s.Enum) > 0:
		out.form, out.constants = enum, enumConstants(s)
	case s.Type == "string":
		out.form, out.elem = list, &shape{name: "byte", inexact: true}
	case s.Type == "array":
		out.form, out.elem = list, b.shape(s.Items.Schema, at.element("items"), preserved, out.pin)
	case len(s.Properties) == 0 && values != nil && (values.Allows || values.Schema != nil):
		elem := values.Schema
		if elem == nil {
			elem = &schema{}
		}
		out.form, out.elem = dictionary, b.shape(elem, at.element("additionalProperties"), false, out.pin)
	default:
		out.form, out.open = object, preserved || values != nil && values.Allows
		if s.XEmbeddedResource {
			out.schema = withResourceFields(*s)
		}
		b.fill(out)
	}
	return out
}

// withResourceFields declares the keys that the server keeps in every embedded resource.
func withResourceFields(s schema) *schema {
	s.Properties = maps.Clone(s.Properties)
	s.Required = slices.Concat(s.Required, []string{"apiVersion", "kind"})
	implicit := map[string]schema{"apiVersion": {Type: "string"}, "kind": {Type: "string"}, "metadata": {Type: "object"}}
	for key, property := range implicit {
		if _, declared := s.Properties[key]; !declared {
			addProperty(&s, key, property)
		}
	}
	return &s
}

func enumConstants(s *schema) []*constant {
	var constants []*constant
	seen := map[string]bool{}
	for _, member := range s.Enum {
		var value *string
		if json.Unmarshal(member.Raw, &value) == nil && value != nil && !seen[*value] {
			seen[*value] = true
			constants = append(constants, &constant{value: *value})
		}
	}
	return constants
}

// fill gives an object its fields.
func (b *builder) fill(o *shape) {
	for _, key := range slices.Sorted(maps.Keys(o.schema.Properties)) {
		at, property := o.site.property(key), new(o.schema.Properties[key])
		if !jsonform.ValidKey(key) {
			b.diags.Errorf(at.pos(), "a Go struct tag cannot hold the JSON key %q", key).
				Fix("%s", inexpressibleRemedy(o.site))
			continue
		}
		f := &field{key: key, required: slices.Contains(o.schema.Required, key), pin: b.overrides.at(at)}
		if key == "metadata" && o.schema.XEmbeddedResource && (f.pin == nil || f.pin.Type.Value == "") {
			f.shape = &shape{
				site:     at,
				schema:   property,
				nullable: property.Nullable,
				pkg:      objectMeta.pkg,
				name:     objectMeta.name,

				ofResource: true,
			}
		} else {
			f.shape = b.shape(property, at, false, nil)
		}
		// An object that was stored before a part became required lacks it, and must not gain a whole empty one.
		f.represent(f.required && !f.shape.isStruct())
		if o.site.path == "" && (key == "spec" || key == "status") {
			f.representAsValue()
		}
		o.fields = append(o.fields, f)
	}
	nameFields(o, b.diags)
}

func inexpressibleRemedy(parent site) string {
	if parent.path == "" {
		return "rename the property, or leave the kind out with crds.kinds in ctrlgen.yaml"
	}
	return "rename the property, or keep its object as raw JSON " +
		parent.overrideText("type: "+rawJSON.pkg+"."+rawJSON.name)
}

// represent decides how the field tells a value from none. One that is always present has no need to.
func (f *field) represent(present bool) {
	f.pointer, f.omit = false, ""
	switch s := f.shape; {
	case present && s.nullable:
		f.pointer = !s.nilable() && !s.is(rawJSON)
	case s.nilable() || present && s.is(rawJSON):
		// Unlike omitempty, this keeps an empty list or map.
		f.omit = "omitzero"
	case !present:
		f.pointer, f.omit = true, "omitempty"
	}
}

// representAsValue makes the top-level spec or status a value. An optional one is left out when it is zero.
func (f *field) representAsValue() {
	s := f.shape
	if mapped := f.pin != nil && f.pin.Type.Value != ""; s.nilable() || s.form != object && !s.is(rawJSON) && !mapped {
		return
	}
	switch {
	case f.required && s.nullable:
	case neverZero(s):
		f.pointer, f.omit = false, "omitzero"
	case f.required:
		f.pointer, f.omit = false, ""
	default:
		// Only an empty one may be left out. So if {"count": 0} is valid, count has to be a pointer.
		f.pointer, f.omit = false, "omitzero"
		for _, inner := range s.fields {
			inner.represent(false)
		}
	}
}

// neverZero reports whether every valid value decodes to something other than the Go zero value.
func neverZero(s *shape) bool {
	if s.form == enum {
		return !slices.ContainsFunc(s.constants, func(c *constant) bool { return c.value == "" })
	}
	return s.nilable() || s.is(rawJSON) || slices.ContainsFunc(s.fields, func(f *field) bool {
		return f.required && !f.shape.nullable && (f.pointer || neverZero(f.shape))
	})
}
