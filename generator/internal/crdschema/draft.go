package crdschema

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

type props = apiextensionsv1.JSONSchemaProps

// described is the schema of a Go type. Its parts are shared with other schemas. What it is made of, such as inlined
// structs, is still in allOf, but its bounds are all at the top.
type described struct {
	schema props
	// typ is the JSON type, which may be hidden in allOf.
	typ         string
	intOrString bool
	// nodes is the size that the schema has once nothing is shared.
	nodes int
	// fault waits for a field of the project to be reported at.
	fault *fault
	// broken is true if something inside has a fault, reported or not.
	broken bool
}

// flat returns a copy of the schema as the CRD has it. The schema must have fewer than mostNodes.
func (d described) flat() *props {
	schema := crd.FlattenEmbedded(&d.schema, discard{})
	crd.EditSchema(schema, boundFitter{})
	crd.EditSchema(schema, settleBorrowed{})
	return schema
}

// discard takes the merge's errors. They are conflicts of type, which are reported where they arise.
type discard struct{}

func (discard) AddError(error) {}

// fault is why a type cannot be stored.
type fault struct {
	what, remedy string
	// in names the dependency's field that has the fault, if one does.
	in string
	// shapeless is true if a marker on the field can make up for it.
	shapeless bool
}

// draft is a use of a type, to which markers can still add.
type draft struct {
	described
	// ref is the named type that is used. Then schema holds only what this use adds to it.
	ref *described
	// item is the element of a list.
	item    *draft
	marked  bool
	merging model.Merging
	// keepsEnum is true if an enum of the use does not replace that of the type.
	keepsEnum bool
}

// finish merges a use with its type.
func (d *draft) finish() described {
	out := d.described
	if d.item != nil {
		item := d.item.finish()
		out.schema.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &item.schema}
	}
	out.typ, out.intOrString = out.schema.Type, out.schema.XIntOrString
	if d.ref != nil {
		out.schema = d.over(out.schema, d.ref.schema)
	}
	hoistBounds(&out.schema)
	out.setMerging(d.merging)
	return out
}

// over lays what a use adds over the schema of its type, the way controller-tools does.
func (d *draft) over(own, base props) props {
	out := base
	if d.marked || len(base.AllOf) > 0 {
		rules := own
		rules.Description, rules.Title, rules.ExternalDocs, rules.Example = "", "", nil, nil
		out = props{
			AllOf: []props{base, rules}, Enum: own.Enum, // the merge would drop this enum for the type's
			Description: base.Description, Title: base.Title, ExternalDocs: base.ExternalDocs, Example: base.Example,
		}
		if d.keepsEnum {
			out.Enum = nil
		}
	}
	override(&out.Description, own.Description)
	override(&out.Title, own.Title)
	override(&out.ExternalDocs, own.ExternalDocs)
	override(&out.Example, own.Example)
	return out
}

func override[T comparable](into *T, value T) {
	if value != *new(T) {
		*into = value
	}
}

// ownItems gives a use of a named list a copy of the items, which are shared otherwise. It precedes the use's markers.
func (d *draft) ownItems() {
	if d.ref == nil || d.typ != "array" || d.nodes >= mostNodes {
		return
	}
	description := d.schema.Description
	d.schema, d.ref = *crd.FlattenEmbedded(&d.ref.schema, discard{}), nil
	override(&d.schema.Description, description)
	if d.schema.Items != nil {
		d.item = leaf(*d.schema.Items.Schema)
	}
}
