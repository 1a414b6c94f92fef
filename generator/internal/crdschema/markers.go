package crdschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

func forItems(r model.Rule) bool {
	return strings.HasPrefix(r.Entry.Name, crdmarkers.ValidationItemsPrefix)
}

// rules returns the markers that shape a schema, in the order in which they apply, and reports those that do not parse.
func (b *describer) rules(markers marker.List, at subject) []model.Rule {
	place := marker.Type
	if at.field != nil {
		place = marker.Field
	}
	var sound []model.Rule
	for _, r := range model.Rules(b.program, markers, place) {
		if r.Fault == nil {
			sound = append(sound, r)
		} else if editable(b.program, at.decl) {
			b.diags.Errorf(b.program.Position(r.Pos), "%s", r.Fault.Message).Fix("%s", r.Fault.Remedy)
		}
	}
	return sound
}

// apply adds the markers to a draft. A dependency's marker that does not fit is passed over: the user cannot fix it.
func (b *describer) apply(d *draft, markers marker.List, at subject) {
	rules := b.rules(markers, at)
	if len(rules) == 0 || d.broken && d.schema.Type == "" || d.nodes >= mostNodes {
		return
	}
	own := editable(b.program, at.decl)
	if slices.ContainsFunc(rules, forItems) {
		if own && d.ref != nil && d.typ == "array" {
			defer b.warnOfReplaced(d, d.ref.flat(), at)
		}
		d.ownItems()
	}
	for _, r := range rules {
		if err := b.applyRule(d, r, at); err != nil && own {
			pos := b.program.Position(r.Pos)
			b.diags.Errorf(pos, "+%s does not fit %s: %v", r.Entry.Name, at, err).UnlessErrorAt(pos).Fix("%s", misfitRemedy(d, r))
		}
	}
	// These markers were applied only to see whether they fit. Their effect comes from the model.
	d.schema.XListType, d.schema.XListMapKeys, d.schema.XMapType, d.schema.Default = nil, nil, nil, nil
	if own {
		b.checkRules(d, rules, at)
	}
}

func (b *describer) applyRule(d *draft, r model.Rule, at subject) error {
	if forItems(r) {
		d = d.item
		if d == nil {
			return errors.New("it is not a list")
		} else if d.broken && d.schema.Type == "" {
			return nil
		}
	}
	switch value := r.Value.(type) {
	case crdmarkers.Type:
		if d.ref != nil && d.typ != "" && value != "" && string(value) != d.typ {
			return fmt.Errorf("its Go type is stored as %s", d.typ)
		}
	case crdmarkers.K8sEnum, crdmarkers.K8sEnumField:
		d.marked = true
		return b.enumOfConstants(&d.schema, at.decl)
	case crdmarkers.Immutable:
		d.addTransitionRule("self == oldSelf", "field is immutable", at)
		return nil
	case crdmarkers.ExactlyOneOf:
		return d.addChoice(r, value, at)
	case crdmarkers.AtMostOneOf:
		return d.addChoice(r, value, at)
	case crdmarkers.AtLeastOneOf:
		return d.addChoice(r, value, at)
	case crdmarkers.Minimum:
		if d.schema.Type == "integer" {
			r.Value = crdmarkers.Minimum(b.roundOutward(r, float64(value), -1, at))
		}
	case crdmarkers.Maximum:
		if d.schema.Type == "integer" {
			r.Value = crdmarkers.Maximum(b.roundOutward(r, float64(value), +1, at))
		}
	case crdmarkers.XIntOrString:
		if d.ref == nil && d.schema.Type == "" {
			d.schema.AnyOf = []props{{Type: "integer"}, {Type: "string"}}
		}
	}
	d.marked = true
	return r.Value.ApplyToSchema(&crdmarkers.SchemaContext{}, &d.schema)
}

// enumOfConstants does the work of +k8s:enum. controller-tools would miss a constant whose value is not a literal.
func (b *describer) enumOfConstants(schema *props, decl *load.TypeDecl) error {
	isOfEnum := func(t types.Type) bool { return t == decl.Obj.Type() || types.Unalias(t) == decl.Obj.Type() }
	var values []string
	scope := decl.Obj.Pkg().Scope()
	for _, name := range scope.Names() {
		c, ok := scope.Lookup(name).(*types.Const)
		if !ok || !isOfEnum(c.Type()) {
			continue
		}
		switch kind := c.Val().Kind(); {
		case kind == constant.String:
			quoted, _ := json.Marshal(constant.StringVal(c.Val())) // a string always marshals
			values = append(values, string(quoted))
		case kind == constant.Unknown && editable(b.program, decl):
			b.diags.Warnf(b.program.Position(c.Pos()), "%s is not in the enum of its type, because its value is not known", name).
				Fix("see that it compiles, or write the string itself")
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
func misfitRemedy(d *draft, r model.Rule) string {
	const validation = "kubebuilder:validation:"
	name, prefix := r.Entry.Name[strings.LastIndexByte(r.Entry.Name, ':')+1:], validation
	if forItems(r) && d.item == nil {
		return "did you mean +" + validation + name + "?"
	} else if forItems(r) {
		d, prefix = d.item, crdmarkers.ValidationItemsPrefix
	}
	if d.item != nil && prefix == validation && marker.Lookup("+"+crdmarkers.ValidationItemsPrefix+name) != nil &&
		r.Value.ApplyToSchema(&crdmarkers.SchemaContext{}, &props{Type: d.item.schema.Type}) == nil && name != "Type" {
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
	return "remove it, or change the Go type; `ctrlgen markers " + r.Entry.Name + "` says what it is for"
}
