// Package crdgen builds the CRDs of the project's Go kinds. Schemas come from controller-tools; names, scope and
// subresources come from the model.
package crdgen

import (
	"go/ast"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// CRD is a definition with the Go kinds that it was built from.
type CRD struct {
	*apiextensionsv1.CustomResourceDefinition
	// Kinds holds the kind of each of Spec.Versions.
	Kinds []*model.Kind
}

// Build returns the CRDs, sorted by name, and reports what controller-tools finds wrong.
func Build(api *model.API, diags *diag.List) ([]CRD, error) {
	versions := map[string][]*model.Kind{}
	for _, kind := range api.Kinds() {
		if kind.HasCRD() {
			name := kind.Plural + "." + kind.Package.Group
			versions[name] = append(versions[name], kind)
		}
	}
	if len(versions) == 0 {
		return nil, nil
	}
	registry := &markers.Registry{}
	if err := crdmarkers.Register(registry); err != nil {
		return nil, err
	}
	b := builder{api: api, diags: diags, parser: &crd.Parser{
		Collector: &markers.Collector{Registry: registry},
		// Everything is type-checked already, so the checker is to follow nothing.
		Checker:                    &loader.TypeChecker{NodeFilters: []loader.NodeFilter{func(ast.Node) bool { return false }}},
		AllowDangerousTypes:        true,
		IgnoreUnexportedFields:     true,
		GenerateEmbeddedObjectMeta: true,
	}}
	crd.AddKnownTypes(b.parser)

	var crds []CRD
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		if built, ok := b.build(name, versions[name]); ok {
			crds = append(crds, built)
		}
	}
	b.reportPackageErrors()
	return crds, nil
}

type builder struct {
	api    *model.API
	diags  *diag.List
	parser *crd.Parser
}

func (b builder) errorf(kind *model.Kind, format string, args ...any) *diag.Diagnostic {
	return b.diags.Errorf(b.api.Program.Position(kind.Pos()), format, args...)
}

// build does the work of controller-tools' NeedCRDFor, whose result depends on the order of two maps.
func (b builder) build(name string, kinds []*model.Kind) (CRD, bool) {
	slices.SortFunc(kinds, func(a, b *model.Kind) int { return strings.Compare(a.Package.Version, b.Package.Version) })
	first := kinds[0]
	def := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: first.Package.Group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: first.Kind, ListKind: first.ListKind, Singular: strings.ToLower(first.Kind)},
		},
	}
	for _, kind := range kinds {
		if !b.addVersion(def, kind) {
			return CRD{}, false
		}
	}
	def.Spec.Names.Plural, def.Spec.Scope = first.Plural, apiextensionsv1.ClusterScoped
	if first.Namespaced {
		def.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	crd.FixTopLevelMetadata(*def)

	if len(kinds) == 1 {
		def.Spec.Versions[0].Storage = true
	}
	var stored []*model.Kind
	for i, version := range def.Spec.Versions {
		if version.Storage {
			stored = append(stored, kinds[i])
		}
	}
	switch {
	case len(stored) == 0:
		b.errorf(first, "%s has %d versions, and none is the storage version", first.Kind, len(kinds)).
			Fix("add `// +kubebuilder:storageversion` above one of them")
	case len(stored) > 1:
		b.errorf(stored[1], "%s is the storage version here and at %s", first.Kind, b.diags.Show(b.api.Program.Position(stored[0].Pos()))).
			Fix("keep `// +kubebuilder:storageversion` on one version only")
	}
	return CRD{CustomResourceDefinition: def, Kinds: kinds}, len(stored) == 1
}

func (b builder) addVersion(def *apiextensionsv1.CustomResourceDefinition, kind *model.Kind) (ok bool) {
	defer func() {
		if p := recover(); p != nil {
			b.errorf(kind, "controller-tools cannot describe %s: %v", kind.Name, p).
				Fix("look for a field of a type that JSON cannot hold, or mark it +kubebuilder:validation:Schemaless")
		}
	}()
	ident := crd.TypeIdent{Package: kind.Package.Package.Package, Name: kind.Name}
	b.parser.NeedPackage(ident.Package)
	info := b.parser.Types[ident]
	if info == nil { // a marker does not parse, and the package holds the error
		return false
	}
	b.parser.NeedFlattenedSchemaFor(ident)
	schema := b.parser.FlattenedSchemata[ident]
	version := apiextensionsv1.CustomResourceDefinitionVersion{
		Name:   kind.Package.Version,
		Served: true,
		Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schema.DeepCopy()},
	}
	if kind.StatusSubresource {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	def.Spec.Versions = append(def.Spec.Versions, version)

	for _, marker := range slices.Sorted(maps.Keys(info.Markers)) {
		for _, value := range info.Markers[marker] {
			var err error
			switch value := value.(type) {
			case crdmarkers.Resource: // a second marker, or another version's, adds to the first
				names := &def.Spec.Names
				names.ShortNames, names.Categories = union(names.ShortNames, value.ShortName), union(names.Categories, value.Categories)
				if value.Singular != "" {
					names.Singular = value.Singular
				}
			case crd.SpecMarker:
				err = value.ApplyToCRD(&def.Spec, version.Name)
			case crd.Marker:
				err = value.ApplyToCRD(def, version.Name)
			}
			if err != nil {
				b.errorf(kind, "+%s: %v", marker, err).Fix("`ctrlgen markers %s` shows how it is used", marker)
			}
		}
	}
	return true
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

var positionText = regexp.MustCompile(`^(.*?):(\d+)(?::(\d+))?$`)

// reportPackageErrors collects what controller-tools has noted on the packages. The go command's own errors are the loader's.
func (b builder) reportPackageErrors() {
	for _, pkg := range b.api.Program.Packages() {
		for _, e := range pkg.Errors {
			if e.Kind != packages.UnknownError || e.Msg == "no such package located" {
				continue
			}
			var pos diag.Position
			if m := positionText.FindStringSubmatch(e.Pos); m != nil {
				pos.Filename = m[1]
				pos.Line, _ = strconv.Atoi(m[2])
				pos.Column, _ = strconv.Atoi(m[3]) // zero if absent
			} else if len(pkg.Syntax) > 0 {
				pos = b.api.Program.Position(pkg.Syntax[0].Package)
			}
			if !b.diags.FailedAt(pos) {
				b.diags.Errorf(pos, "%s", e.Msg)
			}
		}
	}
}
