package crdtypes

import (
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

type form int

const (
	// leaf is a type that exists already: a basic one, or one of another package.
	leaf form = iota
	enum
	object
	list
	dictionary
)

// shape is the Go type of the values at one site.
type shape struct {
	form   form
	site   site
	schema *schema

	// pkg and name identify a leaf. An enum or an object gets its name from declare.
	pkg, name string
	elem      *shape
	fields    []*field
	constants []*constant

	nullable bool
	// inexact marks a leaf that cannot hold, or would respell, some of the values that the API server stores.
	inexact bool
	// open marks an object that keeps unknown keys.
	open bool
	// ofResource marks the metadata of an embedded resource.
	ofResource bool
	// extra names the field for what the other fields cannot hold, in an object that needs it.
	extra string
	// pin is the override that applies to this type's name and constants.
	pin *override
	// shared marks a shape that uses the declaration of an equal one.
	shared bool
}

type field struct {
	key, name string
	shape     *shape
	required  bool
	pointer   bool
	// omit is the option of the JSON tag that leaves an unset field out, if any.
	omit string
	pin  *override
}

type constant struct {
	name, value string
	// numbered is a second name such as Keep_2, which programs that were written against the first release use.
	numbered string
}

// nilable reports whether the Go zero value stands for no value, so that no pointer is needed.
func (s *shape) nilable() bool { return s.form == list || s.form == dictionary }

func (s *shape) is(t knownType) bool { return s.form == leaf && s.pkg == t.pkg && s.name == t.name }

// isStruct reports whether the shape is a JSON object with fields.
func (s *shape) isStruct() bool {
	return s.form == object || s.is(condition) || s.is(labelSelector) || s.is(objectMeta)
}

// core returns the shape inside any lists and maps.
func (s *shape) core() *shape {
	for s.elem != nil {
		s = s.elem
	}
	return s
}

// children returns the shapes one step down in the schema.
func (s *shape) children() []*shape {
	if s.elem != nil && s.elem.schema != nil {
		return []*shape{s.elem}
	}
	out := make([]*shape, len(s.fields))
	for i, f := range s.fields {
		out[i] = f.shape
	}
	return out
}

// signature is equal for two shapes that one Go type can serve.
func (s *shape) signature() string {
	var b strings.Builder
	s.sign(&b)
	return b.String()
}

func (s *shape) sign(b *strings.Builder) {
	fmt.Fprintf(b, "(%d %t", s.form, s.open)
	if s.form == leaf {
		fmt.Fprintf(b, " %s.%s", s.pkg, s.name)
	}
	for _, c := range s.constants {
		fmt.Fprintf(b, " %q", c.value)
	}
	if s.elem != nil {
		fmt.Fprint(b, s.elem.nullable, mergeMarkers(s))
		s.elem.sign(b)
	}
	for _, f := range s.fields {
		fmt.Fprintf(b, " %q %s %t %t %s", f.key, f.name, f.pointer, f.shape.nullable, f.omit)
		f.shape.sign(b)
	}
	b.WriteString(")")
}
