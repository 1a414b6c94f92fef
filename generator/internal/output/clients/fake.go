package clients

import (
	"go/types"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/gengo/v2/namer"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// fakeConstructor replaces upstream's file, whose tracker files objects under a plural that it guesses.
func (r *run) fakeConstructor() ([]byte, error) {
	type group struct{ Name, Typed, Fake string }
	type plural struct{ Group, Version, Declared, Guessed string }
	type jsonImports struct{ JSON, ManagedFields, Typed, Unstructured string }
	layout := r.paths.Layout
	view := struct {
		Imports            *emit.Imports
		Clientset          string
		ApplyConfiguration string
		ByJSON             *jsonImports
		Groups             []group
		Plurals            []plural
	}{Imports: emit.NewImports("", nil)}

	for _, importPath := range []string{
		"k8s.io/apimachinery/pkg/api/meta", "k8s.io/apimachinery/pkg/apis/meta/v1", "k8s.io/apimachinery/pkg/runtime",
		"k8s.io/apimachinery/pkg/runtime/schema", "k8s.io/apimachinery/pkg/watch",
		"k8s.io/client-go/discovery", "k8s.io/client-go/testing",
	} {
		view.Imports.Add(importPath)
	}
	view.Imports.AddAs("apierrors", "k8s.io/apimachinery/pkg/api/errors")
	view.Imports.AddAs("fakediscovery", "k8s.io/client-go/discovery/fake")
	view.Clientset = view.Imports.AddAs("clientset", r.paths.Import(layout.Clientset))
	if r.withApply {
		view.ApplyConfiguration = view.Imports.AddAs("applyconfiguration", r.paths.Import(layout.ApplyConfiguration))
		if r.defeatsReflection() {
			add := view.Imports.Add
			view.ByJSON = &jsonImports{
				add("k8s.io/apimachinery/pkg/util/json"), add("k8s.io/apimachinery/pkg/util/managedfields"),
				add("sigs.k8s.io/structured-merge-diff/v6/typed"), add("k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"),
			}
		}
	}
	for _, shown := range r.inputs() {
		pkg := r.served[shown]
		name := pkg.GroupGoName + namer.IC(pkg.VersionDir)
		typed := r.paths.Import(path.Join(layout.Clientset, "typed", pkg.GroupDir, pkg.VersionDir))
		view.Groups = append(view.Groups, group{
			Name:  name,
			Typed: view.Imports.AddAs(strings.ToLower(name), typed),
			Fake:  view.Imports.AddAs("fake"+strings.ToLower(name), typed+"/fake"),
		})
		for _, kind := range pkg.Kinds {
			guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind.Kind})
			if guess.Resource != kind.Plural {
				view.Plurals = append(view.Plurals, plural{pkg.Group, pkg.Version, kind.Plural, guess.Resource})
			}
		}
	}
	slices.SortFunc(view.Groups, func(a, b group) int { return strings.Compare(a.Name, b.Name) })
	return emit.Parse("pkg/generated/clientset/versioned/fake/clientset_generated.go.tmpl").Go(view)
}

// defeatsReflection reports whether a kind holds what structured-merge-diff panics on or misreads: an array, a uint64,
// a pointer to a pointer, or a type that is written as text.
func (r *run) defeatsReflection() bool {
	seen := map[types.Type]bool{}
	var defeats func(types.Type) bool
	defeats = func(t types.Type) bool {
		if seen[t] {
			return false
		}
		seen[t] = true
		if load.Marshals(t) {
			method, _, _ := types.LookupFieldOrMethod(t, true, nil, "MarshalJSON")
			return method == nil
		}
		switch u := t.Underlying().(type) {
		case *types.Array:
			return true
		case *types.Basic:
			return u.Kind() == types.Uint64
		case *types.Pointer:
			_, twice := u.Elem().Underlying().(*types.Pointer)
			return twice || defeats(u.Elem())
		case interface{ Elem() types.Type }:
			return defeats(u.Elem())
		case *types.Struct:
			return slices.ContainsFunc(load.JSONFields(u), func(f load.JSONField) bool { return defeats(f.Type()) })
		}
		return false
	}
	return slices.ContainsFunc(r.api.Kinds(), func(kind *model.Kind) bool { return defeats(kind.Decl.Obj.Type()) })
}
