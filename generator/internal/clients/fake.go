package clients

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/gengo/v2/namer"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
)

// fakeConstructor replaces upstream's file, whose tracker files objects under a plural that it guesses.
func (r *run) fakeConstructor() ([]byte, error) {
	type group struct{ Name, Typed, Fake string }
	type plural struct{ Group, Version, Declared, Guessed string }
	layout := r.proj.Layout
	view := struct {
		Imports            *emit.Imports
		Clientset          string
		ApplyConfiguration string
		Groups             []group
		Plurals            []plural
	}{Imports: emit.NewImports("", nil)}

	for _, importPath := range []string{
		"k8s.io/apimachinery/pkg/api/meta", "k8s.io/apimachinery/pkg/apis/meta/v1", "k8s.io/apimachinery/pkg/runtime",
		"k8s.io/apimachinery/pkg/runtime/schema", "k8s.io/apimachinery/pkg/watch", "k8s.io/client-go/discovery", "k8s.io/client-go/testing",
	} {
		view.Imports.Add(importPath)
	}
	view.Imports.AddAs("apierrors", "k8s.io/apimachinery/pkg/api/errors")
	view.Imports.AddAs("fakediscovery", "k8s.io/client-go/discovery/fake")
	view.Clientset = view.Imports.AddAs("clientset", r.proj.Import(layout.Clientset))
	if !r.opts.WithoutApply {
		view.ApplyConfiguration = view.Imports.AddAs("applyconfiguration", r.proj.Import(layout.ApplyConfiguration))
	}
	for _, shown := range r.inputs() {
		pkg := r.served[shown]
		name, typed := pkg.GroupGoName+namer.IC(pkg.VersionDir), r.proj.Import(path.Join(layout.Clientset, "typed", pkg.GroupDir, pkg.VersionDir))
		view.Groups = append(view.Groups, group{
			Name:  name,
			Typed: view.Imports.AddAs(strings.ToLower(name), typed),
			Fake:  view.Imports.AddAs("fake"+strings.ToLower(name), typed+"/fake"),
		})
		for _, kind := range pkg.Kinds {
			if guess, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: kind.Kind}); guess.Resource != kind.Plural {
				view.Plurals = append(view.Plurals, plural{pkg.Group, pkg.Version, kind.Plural, guess.Resource})
			}
		}
	}
	slices.SortFunc(view.Groups, func(a, b group) int { return strings.Compare(a.Name, b.Name) })
	return emit.Parse("pkg/generated/clientset/versioned/fake/clientset_generated.go.tmpl").Go(view)
}
