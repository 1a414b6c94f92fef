package crdschema

import (
	"context"
	"go/types"
	"regexp"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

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
		elem := jsonform.Of(form.Elem)
		if elem.Kind != elem.InMap().Kind {
			b.diags.Warnf(pos, "the values of %s are not written by their %s, which needs a pointer", at, elem.Writer.Name()).
				Fix("give the method a value receiver, or make the map hold pointers")
		}
	}
	if f.Quoted && form.Kind == jsonform.String && constrainsText(value.flat()) {
		b.diags.Warnf(pos, `%s has the JSON option "string", so its rules see each value inside quotes`, at).
			Fix("remove the option, which a string does not need")
	}
	if holder.Reader == nil && f.Quoted {
		b.warnOfQuoted(f, at, value.flat())
	} else if holder.Reader == nil {
		b.warnOfRange(f, at, value)
	}
	basic, isBasic := form.Type.Underlying().(*types.Basic)
	if !isBasic || form.Marshals() || f.Quoted || form.Kind == jsonform.Number || holder.Marshals() {
		return
	}
	natural := b.useBasic(basic).schema.Type
	if value.typ != "" && (natural == "string") != (value.typ == "string") {
		b.diags.Warnf(pos, "%s is written as %s, but its schema asks for %s", at, natural, value.typ).
			Fix("change the Go type, or remove +%s", typeMarker)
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
