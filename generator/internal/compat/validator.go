package compat

import (
	"context"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// check is one of the steps by which a server looks at an object.
type check int

const (
	// byPruning drops unknown fields, which kubectl asks a server to refuse instead.
	byPruning check = iota + 1
	bySchema
	byListType
	byRule
)

// refusal is what a check holds against an object.
type refusal struct {
	by check
	// field is a path with a dot before each key and index.
	field, text string
}

// isAbout reports whether the refusal is of a value, or of one within it. Some name their field only in their text.
func (r refusal) isAbout(path string) bool {
	if r.field == "" {
		return strings.Contains(dotted(r.text), strings.TrimPrefix(path, "."))
	}
	return strings.HasPrefix(r.field+".", path+".")
}

// validator is an API server's own code for one version of a CRD.
type validator struct {
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	rules      func() *cel.Validator
}

func newValidator(root *props) (*validator, error) {
	var internal apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, &internal, nil)
	if err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(&internal)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&internal)
	rules := sync.OnceValue(func() *cel.Validator { return cel.NewValidator(structural, true, celconfig.PerCallLimit) })
	return &validator{structural: structural, openAPI: openAPI, rules: rules}, err
}

// refusals returns all that a server holds against a new object.
func (v *validator) refusals(sent map[string]any) []refusal { return v.refusalsUpTo(byRule, sent) }

// refusalsUpTo compiles the CEL rules, which is slow, only if they are the last check that is asked for.
func (v *validator) refusalsUpTo(last check, sent map[string]any) []refusal {
	var all []refusal
	object := runtime.DeepCopyJSON(sent)
	for _, path := range pruning.PruneWithOptions(object, v.structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		all = append(all, refusal{byPruning, dotted(path), `unknown field "` + path + `"`})
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, v.structural)
	defaulting.Default(object, v.structural)

	add := func(by check, errs field.ErrorList) {
		for _, err := range errs {
			all = append(all, refusal{by, dotted(err.Field), err.Error()})
		}
	}
	ctx := context.Background()
	add(bySchema, validation.ValidateCustomResource(nil, object, v.openAPI))
	add(bySchema, objectmeta.Validate(ctx, nil, object, v.structural, false))
	add(byListType, listtype.ValidateListSetsAndMaps(nil, v.structural, object))
	if last == byRule {
		broken, _ := v.rules().Validate(ctx, nil, v.structural, object, nil, celconfig.RuntimeCELCostBudget)
		add(byRule, broken)
	}
	return all
}

// dotted gives one form to the paths of the checks, which write a map's key as .key or as [key].
func dotted(path string) string {
	if path == "<nil>" || path == "" {
		return ""
	}
	return "." + strings.NewReplacer("[", ".", "]", "").Replace(path)
}
