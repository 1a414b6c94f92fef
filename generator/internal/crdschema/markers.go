package crdschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// rule is a marker that changes a schema.
type rule struct {
	marker.Marker
	entry *marker.Entry
	value crd.SchemaMarker
}

func (r rule) forItems() bool {
	return strings.HasPrefix(r.entry.Name, crdmarkers.ValidationItemsPrefix)
}

func (r rule) priority() crdmarkers.ApplyPriority {
	if m, ok := r.value.(crdmarkers.ApplyPriorityMarker); ok {
		return m.ApplyPriority()
	}
	return crdmarkers.ApplyPriorityDefault
}

// rules parses the markers that shape a schema, in the order in which they apply.
func (b *describer) rules(markers marker.List, at subject) []rule {
	place := marker.Type
	if at.field != nil {
		place = marker.Field
	}
	var rules []rule
	for _, m := range markers {
		entry := marker.Lookup(m.Text)
		if entry == nil || !entry.Targets.Has(place) {
			continue
		}
		parsed, fault := entry.Parse(m.Text)
		if value, ok := parsed.(crd.SchemaMarker); ok {
			rules = append(rules, rule{m, entry, value})
		} else if fault != nil && editable(b.program, at.decl) {
			b.diags.Errorf(b.program.Position(m.Pos), "%s", fault.Message).Fix("%s", fault.Remedy)
		}
	}
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(a.priority(), b.priority()) })
	return rules
}

// apply adds the markers to a draft. A dependency's marker that does not fit is passed over: the user cannot fix it.
func (b *describer) apply(d *draft, markers marker.List, at subject) {
	rules := b.rules(markers, at)
	if len(rules) == 0 || d.broken && d.schema.Type == "" {
		return
	}
	if d.ref != nil && d.typ == "array" && slices.ContainsFunc(rules, rule.forItems) {
		// The items of a named list are shared, so this use gets a copy.
		description := d.schema.Description
		d.schema, d.ref = *crd.FlattenEmbedded(&d.ref.schema, discard{}), nil
		override(&d.schema.Description, description)
		if d.schema.Items != nil {
			d.item = leaf(*d.schema.Items.Schema)
		}
	}
	own := editable(b.program, at.decl)
	for _, r := range rules {
		if err := b.applyRule(d, r, at); err != nil && own {
			pos := b.program.Position(r.Pos)
			b.diags.Errorf(pos, "+%s does not fit %s: %v", r.entry.Name, at, err).UnlessErrorAt(pos).Fix("%s", misfitRemedy(d, r))
		}
	}
	if own {
		b.checkRules(d, rules, at)
	}
}

func (b *describer) applyRule(d *draft, r rule, at subject) error {
	if r.forItems() {
		d = d.item
		if d == nil {
			return errors.New("it is not a list")
		} else if d.broken && d.schema.Type == "" {
			return nil
		}
	}
	switch value := r.value.(type) {
	case crdmarkers.Type:
		if d.ref != nil && d.typ != "" && value != "" && string(value) != d.typ {
			return fmt.Errorf("its Go type is stored as %s", d.typ)
		}
	case crdmarkers.K8sEnum, crdmarkers.K8sEnumField:
		d.marked = true
		return enumOfConstants(&d.schema, at.decl)
	case crdmarkers.XIntOrString:
		if d.ref == nil && d.schema.Type == "" {
			d.schema.AnyOf = []props{{Type: "integer"}, {Type: "string"}}
		}
	}
	d.marked = true
	return r.value.ApplyToSchema(&crdmarkers.SchemaContext{}, &d.schema)
}

// enumOfConstants does the work of +k8s:enum. controller-tools would miss a constant whose value is not a literal.
func enumOfConstants(schema *props, decl *load.TypeDecl) error {
	var values []string
	scope := decl.Obj.Pkg().Scope()
	for _, name := range scope.Names() {
		if c, ok := scope.Lookup(name).(*types.Const); ok && c.Type() == decl.Obj.Type() && c.Val().Kind() == constant.String {
			quoted, _ := json.Marshal(constant.StringVal(c.Val())) // a string always marshals
			values = append(values, string(quoted))
		}
	}
	if len(values) == 0 {
		return errors.New("the package has no string constants of that type")
	}
	slices.Sort(values)
	schema.Enum = nil
	for _, value := range slices.Compact(values) {
		schema.Enum = append(schema.Enum, apiextensionsv1.JSON{Raw: []byte(value)})
	}
	return nil
}

// misfitRemedy names the marker that does the same for the value's own type, if there is one.
func misfitRemedy(d *draft, r rule) string {
	const validation = "kubebuilder:validation:"
	name, prefix := r.entry.Name[strings.LastIndexByte(r.entry.Name, ':')+1:], validation
	if r.forItems() && d.item == nil {
		return "did you mean +" + validation + name + "?"
	} else if r.forItems() {
		d, prefix = d.item, crdmarkers.ValidationItemsPrefix
	}
	if d.item != nil && prefix == validation && marker.Lookup("+"+crdmarkers.ValidationItemsPrefix+name) != nil &&
		r.value.ApplyToSchema(&crdmarkers.SchemaContext{}, &props{Type: d.item.schema.Type}) == nil && name != "Type" {
		return "for each item of the list use +" + crdmarkers.ValidationItemsPrefix + name
	}
	bound := map[string]string{"string": "Length", "array": "Items", "object": "Properties", "integer": "imum", "number": "imum"}[d.schema.Type]
	switch {
	case (strings.HasPrefix(name, "Min") || strings.HasPrefix(name, "Max")) && bound != "" && name[3:] != bound:
		return "did you mean +" + prefix + name[:3] + bound + "?"
	case name == "listMapKey" && d.schema.Type == "array":
		return "add `// +listType=map` beside it"
	case name == "Type":
		return "remove it, or add `// +" + schemalessMarker + "` to the field"
	}
	return "remove it, or change the Go type; `ctrlgen markers " + r.entry.Name + "` says what it is for"
}

// discard takes the merge's errors. They are conflicts of type, which are reported where they arise.
type discard struct{}

func (discard) AddError(error) {}
