package crdschema

import (
	"context"
	"go/types"
	"regexp"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// checkField looks for values that only one of a field's Go type and its schema can hold.
func (b *describer) checkField(f jsonform.Field, at subject, value described) {
	holder := jsonform.Of(at.decl.Obj.Type())
	if value.broken || value.nodes >= mostNodes {
		return
	}
	if value.schema.Default != nil && !b.hasRefDefault(f) && !b.checkDefault(f, at, value.flat(), holder) {
		return
	}
	pos, form := b.program.Position(at.pos()), jsonform.Of(f.Type())
	if array, ok := form.Type.Underlying().(*types.Array); ok && !form.Marshals() && value.typ == "array" {
		b.diags.Warnf(pos, "%s is an array, which apimachinery cannot convert to or from an unstructured object", at).
			Fix("make it a slice, with +kubebuilder:validation:MinItems=%d and MaxItems=%[1]d", array.Len())
		return
	}
	if form.Kind == jsonform.Map && !isPointer(form.Elem) {
		if method := uncalledInMap(form.Elem); method != nil {
			b.diags.Warnf(pos, "the values of %s are not written by their %s, which needs a pointer", at, method.Name()).
				Fix("give the method a value receiver, or make the map hold pointers")
		}
	}
	if f.Quoted && form.Kind == jsonform.String && constrainsText(value.flat()) {
		b.diags.Warnf(pos, `%s has the JSON option "string", so its rules see each value inside quotes`, at).
			Fix("remove the option, which a string does not need")
	}
	if holder.Reader == nil && f.Quoted {
		b.warnOfQuoted(f, at, value.flat())
	} else if holder.Reader == nil && (form.Kind != jsonform.Integer || value.typ != "number") { // that has its own warning
		b.warnOfRange(f, at, value)
	}
	basic, isBasic := form.Type.Underlying().(*types.Basic)
	if !isBasic || form.Marshals() || f.Quoted || form.Kind == jsonform.Number || holder.Marshals() {
		return
	}
	natural := b.useBasic(basic).schema.Type
	if value.typ != "" && value.typ != natural && (natural != "number" || value.typ != "integer") {
		b.diags.Warnf(pos, "%s is written as %s, but its schema asks for %s", at, natural, value.typ).
			Fix("change the Go type, or remove +%s", typeMarker)
	}
}

// uncalledInMap returns a marshal method that is passed over in a map's value, or in a struct that the value holds.
func uncalledInMap(t types.Type) *jsonform.Method {
	form := jsonform.Of(t)
	switch {
	case isPointer(t):
		return nil
	case form.Kind != form.InMap().Kind:
		return form.Writer
	case form.Kind != jsonform.Struct:
		return nil
	}
	for _, f := range form.Declared() {
		if method := uncalledInMap(f.Type()); method != nil {
			return method
		}
	}
	return nil
}

// warnOfIdleMarkers reports the markers that no schema takes up: those on a kind's own metadata, and +optional on an inlined struct.
func (b *describer) warnOfIdleMarkers(f jsonform.Field, at subject, value described) {
	markers, pos := b.program.FieldMarkers(f.Var), b.program.Position(at.pos())
	isKind := func(kind *model.Kind) bool { return kind.Decl == at.decl }
	isOptional := markers.On("optional") || markers.On("kubebuilder:validation:Optional") || markers.On("k8s:optional")
	switch {
	case f.Key == "metadata" && len(markers.Under("kubebuilder:validation:XValidation")) > 0 && slices.ContainsFunc(b.api.Kinds(), isKind):
		b.diags.Warnf(pos, "the CEL rule on %s does not reach the CRD", at).Fix("put it on the kind, where it can read self.metadata.name")
	case f.Inline() && isPointer(f.Type()) && isOptional && value.nodes < mostNodes && len(value.flat().Required) > 0:
		b.diags.Warnf(pos, "%s is inlined, so its %s is required despite +optional", at, value.flat().Required[0]).
			Fix("make its fields optional, or give it a JSON key")
	}
}

func constrainsText(s *props) bool {
	hasRule := len(s.Enum) > 0 || s.Pattern != "" || s.Format != "" || s.MinLength != nil || s.MaxLength != nil
	return hasRule || len(s.XValidations) > 0 || len(s.AllOf) > 0
}

func isPointer(t types.Type) bool {
	_, ok := t.Underlying().(*types.Pointer)
	return ok
}

// decode reads JSON that a marker has written, as the server would.
func decode(raw []byte) any {
	var value any
	_ = utiljson.Unmarshal(raw, &value)
	return value
}

// structural returns the server's two forms of a schema, or nil for one that it refuses.
func structural(s *props) (*apiextensions.JSONSchemaProps, *schema.Structural) {
	var internal apiextensions.JSONSchemaProps
	if apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(s, &internal, nil) != nil {
		return nil, nil
	}
	made, err := schema.NewStructural(&internal)
	if err != nil {
		return nil, nil
	}
	return &internal, made
}

// defaulted fills in the defaults below a value, in place.
func defaulted(s *props, value any) any {
	if _, made := structural(s); made != nil {
		defaulting.Default(value, made)
	}
	return value
}

// accepts reports whether the server takes a value. A faulty schema takes all, for its fault is reported elsewhere.
func accepts(s *props, value any) bool {
	internal, made := structural(s)
	_, badPattern := regexp.Compile(s.Pattern)
	if made == nil || badPattern != nil {
		return true
	}
	validator, _, err := validation.NewSchemaValidator(internal)
	if err == nil && !validator.Validate(value).IsValid() {
		return false
	}
	rules := cel.NewValidator(made, false, celconfig.PerCallLimit)
	broken, _ := rules.Validate(context.Background(), nil, made, value, nil, celconfig.RuntimeCELCostBudget)
	return len(broken) == 0
}
