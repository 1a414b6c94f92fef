package memserver

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// setDefaults fills in a schema's defaults from the top down, as a server does. The
// server's own package for this would link CEL into every project's tests.
func setDefaults(value any, s *apiextensionsv1.JSONSchemaProps) (err error) {
	if s == nil {
		return nil
	}
	switch value := value.(type) {
	case map[string]any:
		for key, property := range s.Properties {
			if _, present := value[key]; present || property.Default != nil {
				value[key], err = defaulted(value[key], present, &property)
			}
			if err != nil {
				return err
			}
		}
		for key, element := range value {
			if _, declared := s.Properties[key]; !declared && s.AdditionalProperties != nil && err == nil {
				value[key], err = defaulted(element, true, s.AdditionalProperties.Schema)
			}
		}
	case []any:
		for i := 0; i < len(value) && s.Items != nil && err == nil; i++ {
			value[i], err = defaulted(value[i], true, s.Items.Schema)
		}
	}
	return err
}

// defaulted replaces a value that is absent, or null where that is not allowed.
func defaulted(value any, present bool, s *apiextensionsv1.JSONSchemaProps) (_ any, err error) {
	if s != nil && s.Default != nil && (!present || value == nil && !s.Nullable) {
		err = json.Unmarshal(s.Default.Raw, &value)
	}
	return value, errors.Join(err, setDefaults(value, s))
}
