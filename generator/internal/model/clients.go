package model

import (
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// ClientChoices is what a package's markers ask of the client outputs.
type ClientChoices struct {
	// None, NoListers and NoInformers are true if the package does without any of them, or without some.
	None, NoListers, NoInformers bool
	// OpenAPINames are the names under which an OpenAPI document knows the package.
	OpenAPINames []string
}

func readClientChoices(markers marker.List) ClientChoices {
	off := func(name string) bool {
		on, set := markers.Switch(name)
		return set && !on
	}
	choices := ClientChoices{None: off("k8s:client-gen"), NoListers: off("k8s:lister-gen"), NoInformers: off("k8s:informer-gen")}
	for _, m := range markers.Named("k8s:openapi-model-package") {
		choices.OpenAPINames = append(choices.OpenAPINames, m.Value())
	}
	return choices
}

// HasClients reports whether the client outputs cover a package.
func (api *API) HasClients(pkg *Package) bool {
	return slices.Contains(api.Packages, pkg) && len(pkg.Kinds) > 0 && !pkg.Clients.None
}

// Merging says how server-side apply merges a value.
type Merging struct {
	// Atomic is true for a struct or a map that is replaced as a whole.
	Atomic bool
	// Associative is true for a list that is merged by its items' Keys, or as a set if there are none.
	Associative bool
	Keys        []string
}

// MergingOf returns the rules for a type where a field holds it. The field is nil for an item of a list or a map.
func (api *API) MergingOf(t types.Type, field *types.Var) Merging {
	var markers marker.List
	if field != nil {
		markers = api.Program.FieldMarkers(field)
	}
	if named, ok := load.Deref(t).(*types.Named); ok && api.Program.Decl(named.Obj()) != nil {
		markers = slices.Concat(markers, api.Program.Decl(named.Obj()).Markers)
	}
	var merging Merging
	if found := markers.Named("structType", "mapType"); len(found) > 0 {
		merging.Atomic = found[0].Value() == "atomic"
	}
	if found := markers.Named("listType", "k8s:listType"); len(found) > 0 {
		merging.Associative = found[0].Value() != "atomic"
	}
	for _, key := range markers.Named("listMapKey", "k8s:listMapKey") {
		if !slices.Contains(merging.Keys, key.Value()) {
			merging.Keys = append(merging.Keys, key.Value())
		}
	}
	return merging
}

// DefaultOf returns a field's default as its marker spells it.
func (api *API) DefaultOf(field *types.Var) (value string, ok bool) {
	found := api.Program.FieldMarkers(field).Named("default", "kubebuilder:default")
	if len(found) == 0 {
		return "", false
	}
	return found[0].Value(), true
}
