// Package roundtrip checks that generated code keeps whatever an API server would store. It serves the tests and
// `make corpus`; the generator does not link it.
package roundtrip

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// Kind is one served version of a CRD.
type Kind struct {
	CRD, APIVersion, Kind, ListKind, Plural string
	Schema                                  *structuralschema.Structural
	Namespaced, StatusSubresource           bool

	validator validation.SchemaValidator
}

// Kinds returns the served versions of the CRDs in a file or folder, as a test server would get them. A CRD that is
// there twice counts once.
func Kinds(path string) ([]Kind, error) {
	crds, err := manifest.ReadCRDs(path)
	if err != nil {
		return nil, err
	}
	var kinds []Kind
	seen := map[string]bool{}
	for _, crd := range crds {
		apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&crd.Spec)
		crd.Name = crd.Spec.Names.Plural + "." + crd.Spec.Group
		if seen[crd.Name] {
			continue
		}
		seen[crd.Name] = true
		versions, err := servedVersions(crd)
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, versions...)
	}
	if len(kinds) == 0 {
		return nil, fmt.Errorf("%s holds no CRD with a served version", path)
	}
	return kinds, nil
}

func servedVersions(crd *apiextensionsv1.CustomResourceDefinition) ([]Kind, error) {
	var kinds []Kind
	for _, version := range crd.Spec.Versions {
		if !version.Served {
			continue
		}
		if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
			return nil, fmt.Errorf("%s: version %s has no schema", crd.Name, version.Name)
		}
		var internal apiextensions.JSONSchemaProps
		convert := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps
		if err := convert(version.Schema.OpenAPIV3Schema, &internal, nil); err != nil {
			return nil, err
		}
		schema, err := structuralschema.NewStructural(&internal)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", crd.Name, err)
		}
		validator, _, err := validation.NewSchemaValidator(&internal)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", crd.Name, err)
		}
		names := crd.Spec.Names
		kinds = append(kinds, Kind{
			CRD:        crd.Name,
			APIVersion: crd.Spec.Group + "/" + version.Name,
			Kind:       names.Kind,
			ListKind:   names.ListKind,
			Plural:     names.Plural,
			Schema:     schema,
			validator:  validator,

			Namespaced:        crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
			StatusSubresource: version.Subresources != nil && version.Subresources.Status != nil,
		})
	}
	return kinds, nil
}

// Case is an object as the API server would store it.
type Case struct {
	Name             string
	ListKind, Plural string
	Object           map[string]any

	schema    *structuralschema.Structural
	validator validation.SchemaValidator
}

// Case prunes an object with the API server's own code. Defaults are not applied, so that absent fields stay absent.
func (k Kind) Case(name string, object map[string]any) (Case, error) {
	pruning.Prune(object, k.Schema, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object, k.Schema)
	if err := objectmeta.Coerce(nil, object, k.Schema, true, true); err != nil {
		return Case{}, fmt.Errorf("%s: %w", name, err)
	}
	return Case{Name: name, ListKind: k.ListKind, Plural: k.Plural, Object: object, schema: k.Schema, validator: k.validator}, nil
}

// Mistyped returns the API server's complaint if a value has the wrong JSON type, so that it would never be stored.
// Other faults do not count: an object can be older than the rule that it breaks.
func (c Case) Mistyped() error {
	for _, err := range validation.ValidateCustomResource(nil, c.Object, c.validator) {
		if err.Type == field.ErrorTypeTypeInvalid {
			return err
		}
	}
	return nil
}

//go:embed probe.go.txt
var probe string

// Check builds a program in a module from NewModule that holds generated code, and sends each case through the
// codec, a list, the unstructured converter, the apply configuration and the fake clientset.
// It returns a line for each change that the documentation does not allow.
func Check(ctx context.Context, dir string, cases []Case) ([]string, error) {
	var results []map[string]result
	if err := build(ctx, dir, "probe", probe); err != nil {
		return nil, err
	}
	if err := run(ctx, dir, "probe", cases, &results); err != nil {
		return nil, err
	}
	if len(results) != len(cases) {
		return nil, fmt.Errorf("the probe answered %d of %d cases", len(results), len(cases))
	}

	var faults []string
	for i, c := range cases {
		for _, route := range slices.Sorted(maps.Keys(results[i])) {
			result := results[i][route]
			changes := []string{result.Error}
			if result.Error == "" {
				changes = c.Changes(result.Object)
			}
			for _, change := range changes {
				faults = append(faults, fmt.Sprintf("%s, through %s: %s", c.Name, route, change))
			}
		}
	}
	return faults, nil
}
