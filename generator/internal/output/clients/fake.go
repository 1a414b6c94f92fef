package clients

import (
	"go/format"
	"path"
	"slices"
	"strings"

	"k8s.io/gengo/v2/namer"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

type fakeView struct {
	Imports *emit.Imports
	// Clientset and ApplyConfiguration name imports. The second is empty if the project has none.
	Clientset, ApplyConfiguration string
	Groups                        []fakeGroup
	Kinds                         []fakeKind
	// Scales is true if any kind has a scale subresource.
	Scales bool
	// StatusSwitch is true if the clientset has the method WithStatusSubresource.
	StatusSwitch bool
	// Release is the minor version of the code-generator to follow.
	Release int
}

type fakeGroup struct{ Name, Typed, Fake string }

type fakeKind struct {
	Group, Version, Plural, Kind string
	// Object, List and ScaleResults are Go types.
	Object, List string
	HasStatus    bool
	// Custom is true unless the kind is built into servers.
	Custom       bool
	Scale        *model.Scale
	ScaleResults map[string]string
}

// fakeConstructor replaces upstream's file, whose tracker guesses plurals and knows no subresource.
func (r *run) fakeConstructor() ([]byte, error) {
	view := r.fakeView()
	var code []byte
	for _, part := range []string{"clientset_generated", "tracker", "write", "managers", "scale"} {
		text, err := emit.Parse("pkg/generated/clientset/versioned/fake/" + part + ".go.tmpl").Text(view)
		if err != nil {
			return nil, err
		}
		code = append(code, text...)
	}
	return format.Source(code)
}

func (r *run) fakeView() fakeView {
	layout := r.paths.Layout
	view := fakeView{Imports: fakeImports(r.mergeModule()), StatusSwitch: r.withStatusSwitch, Release: r.release}
	view.Clientset = view.Imports.AddAs("clientset", r.paths.Import(layout.Clientset))
	if r.withApply {
		view.ApplyConfiguration = view.Imports.AddAs("applyconfiguration", r.paths.Import(layout.ApplyConfiguration))
	}
	for _, shown := range r.inputs() {
		pkg := r.served[shown]
		name := pkg.GroupGoName + namer.IC(pkg.VersionDir)
		typed := r.paths.Import(path.Join(layout.Clientset, "typed", pkg.GroupDir, pkg.VersionDir))
		view.Groups = append(view.Groups, fakeGroup{
			Name:  name,
			Typed: view.Imports.AddAs(strings.ToLower(name), typed),
			Fake:  view.Imports.AddAs("fake"+strings.ToLower(name), typed+"/fake"),
		})
		if !pkg.Clients.Empty {
			view.Imports.AddAs("api"+strings.ToLower(name), pkg.PkgPath)
		}
		for _, kind := range pkg.ClientKinds() {
			view.Kinds = append(view.Kinds, newFakeKind(kind, view.Imports))
		}
	}
	slices.SortFunc(view.Groups, func(a, b fakeGroup) int { return strings.Compare(a.Name, b.Name) })
	view.Scales = slices.ContainsFunc(view.Kinds, func(kind fakeKind) bool { return kind.Scale != nil })
	if view.Scales {
		view.Imports.Add("fmt")
	}
	return view
}

func newFakeKind(kind *model.Kind, imports *emit.Imports) fakeKind {
	pkg := kind.Package
	view := fakeKind{
		Group: pkg.Group, Version: pkg.Version, Plural: kind.Plural, Kind: kind.Kind,
		Object: imports.Ref(pkg.PkgPath, kind.Name), HasStatus: kind.StatusSubresource,
		Scale: kind.Scale(), ScaleResults: map[string]string{},
		Custom: !strings.HasPrefix(pkg.PkgPath, model.BuiltinModule),
	}
	if kind.List != nil && kind.Serves("list") {
		view.List = imports.Ref(pkg.PkgPath, kind.List.Name)
	}
	if view.Scale == nil {
		return view
	}
	for _, verb := range []string{"get", "update", "patch", "apply"} {
		if result, ok := view.Scale.Results[verb]; ok {
			view.ScaleResults[verb] = imports.Ref(result.PkgPath, result.Name)
		}
	}
	return view
}

// fakeImports returns the imports that the templates name as they are, and keeps later ones off their declarations.
func fakeImports(mergeModule string) *emit.Imports {
	declared := []string{"scheme", "codecs", "tracker", "optional"}
	imports := emit.NewImports("", func(name string) bool { return slices.Contains(declared, name) })
	const machinery = "k8s.io/apimachinery/pkg/"
	for _, importPath := range []string{
		"reflect", "strings", "sync", "sync/atomic",
		machinery + "api/meta", machinery + "apis/meta/v1", machinery + "apis/meta/v1/unstructured",
		machinery + "runtime", machinery + "runtime/schema", machinery + "types", machinery + "watch",
		machinery + "util/json", machinery + "util/managedfields", machinery + "util/yaml",
		"k8s.io/client-go/discovery", "k8s.io/client-go/testing", mergeModule + "/fieldpath",
	} {
		imports.Add(importPath)
	}
	imports.AddAs("apierrors", machinery+"api/errors")
	imports.AddAs("fakediscovery", "k8s.io/client-go/discovery/fake")
	imports.AddAs("mergeschema", mergeModule+"/schema")
	return imports
}
