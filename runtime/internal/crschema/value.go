package crschema

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// valueKey holds a value in an object, since the server's code takes only those.
const valueKey = "value"

// Value is the schema of one field.
type Value struct{ holder *Schema }

// NewValue fails for a schema that is not structural.
func NewValue(schema apiextensionsv1.JSONSchemaProps) (*Value, error) {
	s, err := New(&apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &schema})
	if err != nil {
		return nil, err
	}
	return ValueOf(s.Structural), nil
}

// ValueOf is NewValue for a part of a [Schema].
func ValueOf(s *structural.Structural) *Value {
	holder := &structural.Structural{Generic: structural.Generic{Type: "object"}, Properties: map[string]structural.Structural{valueKey: *s}}
	return &Value{of(holder)}
}

// Structural returns the schema itself.
func (v *Value) Structural() *structural.Structural {
	s := v.holder.Structural.Properties[valueKey]
	return &s
}

// Prune drops the fields that the schema lacks, and reports whether there were any.
func (v *Value) Prune(value any) bool {
	return len(v.holder.Prune(map[string]any{valueKey: value})) > 0
}

// Validate checks a value against all of the schema but its CEL rules.
func (v *Value) Validate(value any) error {
	if faults := v.holder.Validate(map[string]any{valueKey: value}); len(faults) > 0 {
		return faults.ToAggregate()
	}
	return checkResources(value, v.Structural())
}

// checkResources decodes the metadata of each embedded resource, which no schema describes. The server does so too after a
// conversion, and fails the request if it cannot.
func checkResources(value any, s *structural.Structural) (err error) {
	if s == nil {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			err = errors.Join(err, checkResources(item, s.Items))
		}
	case map[string]any:
		if s.XEmbeddedResource {
			err = checkResource(value)
		}
		for key, member := range value {
			err = errors.Join(err, checkResources(member, Member(s, key)))
		}
	}
	return err
}

func checkResource(value map[string]any) error {
	var resource metav1.PartialObjectMetadata
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &resource)
	}
	if err == nil && (resource.APIVersion == "" || resource.Kind == "") {
		err = errors.New("an embedded resource needs an apiVersion and a kind")
	}
	return err
}
