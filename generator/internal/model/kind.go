package model

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	clientutil "k8s.io/code-generator/cmd/client-gen/generators/util"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// isKind reports whether markers of either dialect make the type a resource.
func (b builder) isKind(decl *load.TypeDecl) bool {
	if decl.Markers.On("genclient", "ctrlgen:controller") {
		return true
	}
	return usesKubebuilder(decl) && Field(decl, "ObjectMeta") != nil && !decl.Package.Markers.On("kubebuilder:skip")
}

func usesKubebuilder(decl *load.TypeDecl) bool {
	return decl.Markers.On("kubebuilder:object:root") ||
		len(decl.Markers.Under("kubebuilder:resource", "kubebuilder:subresource")) > 0
}

func isObject(decl *load.TypeDecl) bool {
	return decl.Markers.On("kubebuilder:object:root") || slices.Contains(DeepCopyInterfaces(decl), RuntimeObject)
}

// embedded returns the field through which a struct embeds a type of metav1, or nil.
func embedded(decl *load.TypeDecl, name string) *jsonform.Field {
	if _, ok := decl.Obj.Type().Underlying().(*types.Struct); ok {
		for _, f := range jsonform.Of(decl.Obj.Type()).Declared() {
			if f.Embedded() && load.Is(f.Type(), MetaV1, name) {
				return &f
			}
		}
	}
	return nil
}

// Field returns a struct's field by its Go name, or nil.
func Field(decl *load.TypeDecl, name string) *types.Var {
	if s, ok := decl.Obj.Type().Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			if f.Name() == name {
				return f
			}
		}
	}
	return nil
}

func (b builder) readKind(pkg *Package, decl *load.TypeDecl) *Kind {
	kind := &Kind{Package: pkg, Name: decl.Name, Kind: decl.Name, ListKind: decl.Name + "List", Decl: decl}
	if !b.checkShape(kind) {
		return nil
	}
	if found := decl.Markers.Named("ctrlgen:controller"); len(found) > 0 && pkg.Local && decl.Markers.On("ctrlgen:controller") {
		kind.Controller = found[0].Pos
	}
	kind.MarkedStorage = decl.Markers.On("kubebuilder:storageversion")
	kind.Unserved = decl.Markers.On("kubebuilder:unservedversion")
	b.checkHiding(kind)
	tags := b.readClientTags(kind)
	b.readWireNames(kind)
	b.readResource(kind)

	// A kind that kubebuilder's markers describe keeps the CRD that controller-gen gives it.
	kind.StatusSubresource = decl.Markers.On("kubebuilder:subresource:status")
	if len(kind.clientTags) > 0 && !usesKubebuilder(decl) {
		kind.StatusSubresource = Field(decl, "Status") != nil && !tags.NoStatus
	}
	b.readList(kind, tags)
	return kind
}

func (b builder) checkShape(kind *Kind) bool {
	meta := embedded(kind.Decl, "ObjectMeta")
	switch {
	case len(kind.Decl.Errors)+len(kind.Decl.Missing) > 0 && (meta == nil || embedded(kind.Decl, "TypeMeta") == nil):
		b.reportTypeErrors(kind.Decl)
	case !kind.Decl.Obj.Exported():
		b.errorf(kind.Pos(), "the kind %s is not exported", kind.Name).Fix("start its name with a capital letter")
	case embedded(kind.Decl, "TypeMeta") == nil:
		b.errorf(kind.Pos(), "the kind %s does not embed metav1.TypeMeta", kind.Name).
			Fix("add the field metav1.TypeMeta `json:\",inline\"`")
	case meta == nil:
		b.errorf(kind.Pos(), "the kind %s does not embed metav1.ObjectMeta", kind.Name).
			Fix("add the field metav1.ObjectMeta `json:\"metadata,omitempty\"`")
	case embedded(kind.Decl, "TypeMeta").Key != "" && kind.Decl.Package.Local:
		b.errorf(embedded(kind.Decl, "TypeMeta").Pos(), "the TypeMeta of %s is not inline, so its objects would have no kind", kind.Name).
			Fix("give it the tag `json:\",inline\"`")
	case meta.Key != "metadata":
		b.errorf(meta.Pos(), "the ObjectMeta of %s is not stored as metadata", kind.Name).
			Fix("give it the tag `json:\"metadata,omitempty\"`")
	default:
		return true
	}
	return false
}

// checkHiding reports a field of a kind that hides what generated code and client-go use of its metadata.
func (b builder) checkHiding(kind *Kind) {
	if !kind.Package.Local {
		return
	}
	s, meta := load.StructOf(kind.Decl.Obj.Type()), load.StructOf(embedded(kind.Decl, "ObjectMeta").Type())
	fields := slices.Collect(s.Fields())
	for f := range s.Fields() {
		if inner := load.StructOf(f.Type()); f.Embedded() && inner != nil && inner != meta {
			fields = slices.AppendSeq(fields, inner.Fields())
		}
	}
	for i, f := range fields {
		name := f.Name()
		property := strings.TrimPrefix(strings.TrimPrefix(name, "Get"), "Set")
		isAccessor := property != name &&
			slices.ContainsFunc(slices.Collect(meta.Fields()), func(m *types.Var) bool { return m.Name() == property })
		if name != "Name" && name != "Namespace" && name != "GetObjectKind" && !isAccessor {
			continue
		}
		pos := kind.Pos()
		if i < s.NumFields() {
			pos = f.Pos()
		}
		b.errorf(pos, "the field %s of the kind %s hides that of its metadata", name, kind.Name).
			Fix("give the Go field another name, which need not change its JSON key; or embed its struct in the spec")
	}
}

// parse returns a marker's value, and false if the marker is unknown or bad. The check of all markers reports a bad one
// in the same words, but only in the project's files.
func (b builder) parse(decl *load.TypeDecl, m marker.Marker) (any, bool) {
	entry := marker.Lookup(m.Text)
	if entry == nil {
		return nil, false
	}
	parsed, fault := entry.Parse(m.Text)
	if fault != nil && decl.Package.Local {
		b.errorf(m.Pos, "%s", fault.Message).Fix("%s", fault.Remedy)
	}
	return parsed, fault == nil
}

func (b builder) readWireNames(kind *Kind) {
	for _, m := range kind.Decl.Markers.Under("ctrlgen:kind") {
		parsed, ok := b.parse(kind.Decl, m)
		if !ok {
			continue
		}
		names := parsed.(marker.KindNames)
		names.List = cmp.Or(names.List, names.Name+"List")
		if len(validation.IsDNS1035Label(strings.ToLower(names.Name))) > 0 ||
			len(validation.IsDNS1035Label(strings.ToLower(names.List))) > 0 {
			b.errorf(m.Pos, "%q with the list %q is not a valid kind", names.Name, names.List).
				Fix("use letters, digits and dashes")
			continue
		}
		kind.Kind, kind.ListKind = names.Name, names.List
	}
}

func (b builder) readResource(kind *Kind) {
	declarePlural := func(plural fact) {
		if len(validation.IsDNS1035Label(plural.value)) > 0 {
			b.errorf(plural.pos, "%q is not a valid plural", plural.value).Fix("use lower-case letters, digits and dashes")
			return
		}
		b.agree("the plural of "+kind.Name, &kind.plural, plural)
	}
	for _, m := range kind.Decl.Markers.Named("resourceName") {
		declarePlural(fact{m.Value(), m.Pos})
	}
	for _, m := range kind.Decl.Markers.Under("kubebuilder:resource") {
		parsed, ok := b.parse(kind.Decl, m)
		if !ok {
			continue
		}
		resource := parsed.(crdmarkers.Resource)
		if resource.Path != "" {
			declarePlural(fact{resource.Path, m.Pos})
		}
		if resource.Singular != "" {
			b.agree("the singular of "+kind.Name, &kind.singular, fact{resource.Singular, m.Pos})
		}
		switch resource.Scope {
		case "":
		case "Cluster", "Namespaced":
			b.agree("the scope of "+kind.Name, &kind.scope, fact{resource.Scope, m.Pos})
		default:
			if kind.Package.Local {
				b.errorf(m.Pos, "unknown scope %q", resource.Scope).
					Fix("%s", diag.Choose(resource.Scope, []string{"Namespaced", "Cluster"}))
			} else if strings.EqualFold(resource.Scope, "Cluster") {
				kind.scope = fact{"Cluster", m.Pos}
			}
		}
	}
}

func (b builder) readList(kind *Kind, tags clientutil.Tags) {
	list := kind.Package.Decl(kind.Name + "List")
	if list == nil || list.Obj == nil || load.StructOf(list.Obj.Type()) == nil {
		if tags.HasVerb("list") && !tags.NoVerbs && (list != nil || !kind.mayLackList()) {
			b.errorf(kind.Pos(), "the kind %s has no list type", kind.Name).Fix("%s", kind.ListRemedy())
		}
		return
	}
	if items := Field(list, "Items"); items != nil && embedded(list, "TypeMeta") != nil && Field(list, "ListMeta") != nil {
		if slice, ok := items.Type().Underlying().(*types.Slice); ok &&
			types.Identical(load.Deref(slice.Elem()), kind.Decl.Obj.Type()) {
			_, kind.PointerItems = types.Unalias(slice.Elem()).(*types.Pointer)
			kind.List = list
			b.checkListKeys(list)
			return
		}
	}
	if len(list.Errors)+len(list.Missing) > 0 {
		b.reportTypeErrors(list)
	} else if tags.HasVerb("list") && !tags.NoVerbs {
		b.errorf(list.Spec.Name.Pos(), "%s is not a list of %s", list.Name, kind.Name).
			Fix("it must embed metav1.TypeMeta and metav1.ListMeta, and have the field Items []%s", kind.Name)
	}
}

// ListRemedy says how a kind gets its list type.
func (k *Kind) ListRemedy() string {
	return fmt.Sprintf("add this beside it:\n"+
		"type %[1]sList struct {\n\tmetav1.TypeMeta `json:\",inline\"`\n\tmetav1.ListMeta `json:\"metadata,omitempty\"`\n"+
		"\tItems           []%[1]s `json:\"items\"`\n}", k.Name)
}

// checkListKeys reports a list that would come back from the server empty, or without its resourceVersion.
func (b builder) checkListKeys(list *load.TypeDecl) {
	keys := map[string]string{}
	form := jsonform.Of(list.Obj.Type())
	for _, f := range form.Declared() {
		keys[f.Name()] = f.Key
	}
	for _, want := range [][2]string{{"ListMeta", "metadata"}, {"Items", "items"}} {
		if name, key := want[0], want[1]; keys[name] != key && list.Package.Local && !form.Marshals() {
			b.errorf(Field(list, name).Pos(), "field %s.%s is not stored as %s, so a list from the server would lack it", list.Name, name, key).
				Fix("give it the tag `json:%q`", key)
		}
	}
}
