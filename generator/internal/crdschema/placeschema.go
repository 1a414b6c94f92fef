package crdschema

import (
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
)

// encodeSchema is for a field whose value may be kept. It leaves out what the manager does not check.
func encodeSchema(s *props) string {
	s = s.DeepCopy()
	crd.EditSchema(s, stripper{})
	text, _ := json.Marshal(s) // a fault shows when the whole CRD is encoded
	return string(text)
}

type stripper struct{}

func (v stripper) Visit(s *props) crd.SchemaVisitor {
	if s != nil {
		s.Description, s.Title, s.Example, s.Default, s.XValidations = "", "", nil, nil, nil
	}
	return v
}

// encodeDefaults is for a list whose items differ, and returns "" if they have no defaults. The manager needs those to know
// an item again after the server has filled them in.
func encodeDefaults(list *props) string {
	defaults := defaultsWithin(list)
	if defaults == nil {
		return ""
	}
	text, _ := json.Marshal(defaults) // a fault shows when the whole CRD is encoded
	return string(text)
}

// defaultsWithin returns a schema with nothing but the defaults below s and the way to them, or nil if there are none.
func defaultsWithin(s *props) *props {
	kept := &props{Type: s.Type, Properties: map[string]props{}}
	for key, property := range s.Properties {
		if defaults := defaultsOf(&property); defaults != nil {
			kept.Properties[key] = *defaults
		}
	}
	switch element := defaultsOf(crddiff.Element(s)); {
	case element != nil && s.Type == "array":
		kept.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: element}
	case element != nil:
		kept.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: element}
	case len(kept.Properties) == 0:
		return nil
	}
	return kept
}

// defaultsOf is defaultsWithin with the schema's own default. s may be nil.
func defaultsOf(s *props) *props {
	if s == nil {
		return nil
	}
	kept := defaultsWithin(s)
	if s.Default == nil {
		return kept
	}
	if kept == nil {
		kept = &props{Type: s.Type}
	}
	kept.Default = s.Default
	return kept
}
