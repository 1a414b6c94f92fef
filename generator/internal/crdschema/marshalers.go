package crdschema

import (
	"go/ast"
	"go/types"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// The markers that say what a value is in JSON.
const (
	typeMarker        = "kubebuilder:validation:Type"
	intOrStringMarker = "kubebuilder:validation:XIntOrString"
	schemalessMarker  = "kubebuilder:validation:Schemaless"
)

func preservesUnknown(markers marker.List) bool {
	return markers.On("kubebuilder:pruning:PreserveUnknownFields", "kubebuilder:validation:XPreserveUnknownFields")
}

func statesType(markers marker.List) bool {
	return slices.ContainsFunc(markers.Named(typeMarker), func(m marker.Marker) bool { return m.Value() != "" }) ||
		markers.On(intOrStringMarker)
}

// useMarshaler describes a type that chooses its own JSON form. It returns nil for one whose form is that of its structure.
func (b *describer) useMarshaler(t *types.Named, decl *load.TypeDecl) (d *draft, documented bool) {
	form := jsonform.Of(t)
	if _, isPointer := t.Underlying().(*types.Pointer); isPointer || !form.Marshals() {
		return nil, true
	}
	text := form.Kind == jsonform.Text
	if statesType(decl.Markers) && !text {
		return leaf(props{}), false
	}
	if form.Writer.From != nil {
		if d := b.usePromoted(form); d != nil || !text {
			return d, true
		}
	}
	switch {
	case text && form.Reader == nil && !isString(t):
		return refuse(
			"give it an UnmarshalText method",
			"%s is written by MarshalText, and nothing reads that back",
			spell(t),
		), false
	case text:
		return leaf(props{Type: "string"}), false
	case preservesUnknown(decl.Markers) && load.StructOf(t) == nil && !isMap(t):
		return leaf(props{}), true
	case preservesUnknown(decl.Markers) || keepsItsShape(t, decl) || b.settings.IsCompatible(config.CompatibleMarshalers):
		return nil, true
	}
	d = refuse(
		"say what it writes with `// +kubebuilder:validation:Type=string` (or another type) above the type or the field, or\n"+cutRemedy,
		"%s has its own MarshalJSON, so its JSON form is not known",
		spell(t),
	)
	d.fault.shapeless = true
	return d, false
}

// usePromoted describes a struct that got its method from an embedded field. The method writes that field alone.
func (b *describer) usePromoted(form jsonform.Form) *draft {
	embedded, method := form.Writer.From, form.Writer.Name()
	for _, f := range form.Declared() {
		if f.Var != embedded {
			d := refuse("give the embedded field a name, or give the struct its own "+method,
				"%s gets %s from the embedded %s, which leaves out its field %s", spell(form.Type), method, embedded.Name(), f.Name())
			d.fault.shapeless = true
			return d
		}
	}
	d := b.use(embedded.Type())
	if d.typ == "" && !d.intOrString && !d.broken {
		return nil // controller-gen makes an object of free-form data, and clusters have that installed
	}
	return d
}

// keepsItsShape guesses whether MarshalJSON only adjusts what encoding/json would write. To do that, a method has to
// declare a type without methods, or build a struct or a map. A dependency's author is trusted to have checked.
func keepsItsShape(t *types.Named, decl *load.TypeDecl) bool {
	s := load.StructOf(t)
	switch _, basic := t.Underlying().(*types.Basic); {
	case basic:
		return isString(t)
	case s != nil && !slices.ContainsFunc(jsonform.Of(s).Declared(), func(f jsonform.Field) bool { return f.Tag.Get("json") != "" }):
		return false
	case !decl.Package.Local || decl.Method("MarshalJSON") == nil || decl.Method("MarshalJSON").Body == nil:
		return true
	}
	for n := range ast.Preorder(decl.Method("MarshalJSON").Body) {
		switch n := n.(type) {
		case *ast.TypeSpec, *ast.StructType, *ast.MapType:
			return true
		case *ast.ArrayType:
			if element, ok := n.Elt.(*ast.Ident); s == nil && (!ok || element.Name != "byte") {
				return true
			}
		case *ast.Ident: // a conversion to a type that the package declares as this one
			other := decl.Package.Decl(n.Name)
			if other != nil && other != decl && other.Obj != nil &&
				other.Obj.Type().Underlying() == t.Underlying() {
				return true
			}
		}
	}
	return false
}

func isString(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

func isMap(t types.Type) bool {
	_, ok := t.Underlying().(*types.Map)
	return ok
}

// knownSchema describes the libraries' types that have their own JSON form and no markers to say which.
func knownSchema(obj *types.TypeName) (props, bool) {
	const (
		apimachinery  = "k8s.io/apimachinery/pkg/"
		apiextensions = "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/"
	)
	text := props{Type: "string"}
	switch pkgPath := obj.Pkg().Path(); pkgPath + "." + obj.Name() {
	case model.MetaV1 + ".ObjectMeta": // the keys that the metadata of a template has use for
		byKey := props{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: &text}}
		return props{Type: "object", Properties: map[string]props{
			"name": text, "namespace": text, "labels": byKey, "annotations": byKey,
			"finalizers": {Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: &text}},
		}}, true
	case model.MetaV1 + ".Time", model.MetaV1 + ".MicroTime", "time.Time":
		return props{Type: "string", Format: "date-time"}, true
	case model.MetaV1 + ".Duration":
		return text, true
	case "encoding/json.Number":
		return props{Type: "number"}, true
	case apimachinery + "runtime.RawExtension", model.MetaV1 + "/unstructured.Unstructured", model.MetaV1 + ".FieldsV1":
		return props{Type: "object", XPreserveUnknownFields: new(true)}, true
	case apiextensions + "v1.JSON", apiextensions + "v1beta1.JSON", "encoding/json.RawMessage":
		return props{XPreserveUnknownFields: new(true)}, true
	case apimachinery + "api/resource.Quantity", apimachinery + "util/intstr.IntOrString":
		// These two overrides of controller-tools read nothing of their package.
		parser := &crd.Parser{Schemata: map[crd.TypeIdent]props{}}
		crd.KnownPackages[pkgPath](parser, nil)
		return parser.Schemata[crd.TypeIdent{Name: obj.Name()}], true
	}
	return props{}, false
}
