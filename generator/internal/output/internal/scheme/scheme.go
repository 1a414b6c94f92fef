// Package scheme writes the symbols that put an API package's types into a scheme.
package scheme

import (
	"go/ast"
	"go/token"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

type view struct {
	Package        string
	Imports        *emit.Imports
	Group, Version string
	// Lacks holds the symbols to declare.
	Lacks map[string]bool
	// Own is the package's AddToScheme, in a stand-in for a package that has one.
	Own     string
	Types   []string
	Renamed []renamed
}

type renamed struct{ Kind, Type string }

// Missing returns the content of a file with the symbols that a package lacks, or nil if it has them all.
func Missing(pkg *model.Package) ([]byte, error) {
	declared := func(name string) bool {
		_, ok := pkg.Symbol(name)
		return ok
	}
	wanted := []string{"SchemeGroupVersion", "Resource"}
	if !declared("AddToScheme") { // register-gen's set, which other generated code counts on
		wanted = append(wanted, "GroupName", "GroupVersion", "SchemeBuilder", "localSchemeBuilder", "AddToScheme", "Install")
	}
	lacks := map[string]bool{}
	for _, name := range wanted {
		if !declared(name) {
			lacks[name] = true
		}
	}
	if len(lacks) == 0 {
		return nil, nil
	}
	return render(pkg, view{Package: pkg.Name, Imports: emit.NewImports(pkg.PkgPath, declared), Lacks: lacks})
}

// StandIn returns the content of a package that declares the three symbols for pkg.
func StandIn(pkg *model.Package) ([]byte, error) {
	v := view{
		Package: pkg.VersionDir,
		Imports: emit.NewImports("", nil),
		Lacks:   map[string]bool{"SchemeGroupVersion": true, "Resource": true, "AddToScheme": true},
	}
	if s, ok := pkg.Symbol("AddToScheme"); ok && callable(s) {
		v.Own = v.Imports.Ref(pkg.PkgPath, "AddToScheme")
	}
	return render(pkg, v)
}

func render(pkg *model.Package, v view) ([]byte, error) {
	v.Group, v.Version = pkg.Group, pkg.Version
	if v.Lacks["AddToScheme"] && v.Own == "" {
		wire := map[*load.TypeDecl][]string{}
		for _, kind := range pkg.Kinds {
			wire[kind.Decl], wire[kind.List] = []string{kind.Kind}, []string{kind.ListKind}
			alias := kind.Kind + "List" // the name that the fake clientset looks up
			if !slices.ContainsFunc(pkg.Kinds, func(k *model.Kind) bool { return k.Kind == alias || k.ListKind == alias }) {
				wire[kind.List] = append(wire[kind.List], alias)
			}
		}
		for _, decl := range pkg.Objects {
			goType := v.Imports.Ref(pkg.PkgPath, decl.Name)
			if names := wire[decl]; len(names) == 0 || len(names) == 1 && names[0] == decl.Name {
				v.Types = append(v.Types, goType)
				continue
			}
			for _, name := range wire[decl] {
				v.Renamed = append(v.Renamed, renamed{Kind: name, Type: goType})
			}
		}
	}
	return emit.Parse("api/zz_generated.register.go.tmpl").Go(v)
}

// NeedsStandIn reports whether clients cannot use the package's own symbols: a dependency lacks one, or the name is
// taken by something else, such as a kind called Resource.
func NeedsStandIn(pkg *model.Package) bool {
	for name, fits := range map[string]func(load.Symbol) bool{
		"SchemeGroupVersion": func(s load.Symbol) bool { return s.Kind == token.VAR },
		"AddToScheme":        callable,
		"Resource":           returnsGroupResource,
	} {
		if s, ok := pkg.Symbol(name); ok && !fits(s) || !ok && !pkg.Local {
			return true
		}
	}
	return false
}

func callable(s load.Symbol) bool { return s.Kind == token.VAR || s.Kind == token.FUNC }

func returnsGroupResource(s load.Symbol) bool {
	if s.Func == nil || s.Func.Results.NumFields() != 1 {
		return false
	}
	result, ok := s.Func.Results.List[0].Type.(*ast.SelectorExpr)
	return ok && result.Sel.Name == "GroupResource"
}
