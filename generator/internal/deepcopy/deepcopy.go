// Package deepcopy writes DeepCopy, DeepCopyInto and DeepCopyObject methods for the project's API types.
//
// It reads the markers of deepcopy-gen and controller-gen, and writes the methods that they do. It does not call
// controller-tools' generator, whose output does not compile for a struct of another module that lacks the methods,
// for an unexported type or for a slice of pointers to one, and which fails on helper types that the API never uses.
package deepcopy

import (
	"cmp"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Render returns a file for each package of the project that has types to copy. It reports the fields that cannot be copied.
func Render(proj *project.Project, api *model.API, diags *diag.List) ([]emit.File, error) {
	chosen := choose(api, diags)
	if diags.Failed() {
		return nil, nil
	}
	template := emit.Parse("api/zz_generated.deepcopy.go.tmpl")
	var files []emit.File
	for _, pkg := range api.Packages {
		view := fileView{Package: pkg.Name, Imports: emit.NewImports(pkg.PkgPath, func(name string) bool {
			_, declared := pkg.Symbol(name)
			return declared || slices.Contains([]string{"in", "out", "key", "val", "outVal", "i", "c"}, name)
		})}
		c := copier{pkg: pkg.Types, chosen: chosen, spell: view.Imports.Type}
		for _, decl := range pkg.Decls {
			if !chosen[decl.Obj] {
				continue
			}
			if t := c.methods(decl, slices.Contains(pkg.Objects, decl), view.Imports); t.Into || t.Copy || len(t.Interfaces) > 0 {
				view.Types = append(view.Types, t)
			}
		}
		if len(view.Types) == 0 {
			continue
		}
		slices.SortFunc(view.Types, func(a, b typeView) int { return strings.Compare(a.Name, b.Name) })
		content, err := template.Go(view)
		if err != nil {
			return nil, err
		}
		files = append(files, emit.File{Path: path.Join(proj.Rel(pkg.Dir), project.DeepCopyFile), Content: content})
	}
	return files, nil
}

type fileView struct {
	Package string
	Imports *emit.Imports
	Types   []typeView
}

type typeView struct {
	Name string
	// Container is true for a map or a slice, whose methods take it by value.
	Container bool
	// Into and Copy say which of DeepCopyInto and DeepCopy the type lacks.
	Into, Copy bool
	// Steps are the body of DeepCopyInto.
	Steps      []step
	Interfaces []interfaceView
}

type interfaceView struct{ Method, Type string }

func (c *copier) methods(decl *load.TypeDecl, isObject bool, imports *emit.Imports) typeView {
	named := decl.Obj.Type().(*types.Named)
	view := typeView{Name: decl.Name, Container: isContainer(named), Into: method(named, "DeepCopyInto") == nil, Copy: method(named, "DeepCopy") == nil}
	in := "*in"
	if view.Container {
		in = "in"
	}
	switch {
	case view.Into && !view.Copy:
		view.Steps = []step{c.byCopyMethod(named, in, "*out")}
	case view.Into:
		view.Steps = c.unfold(named, in, "*out")
	}

	interfaces := model.DeepCopyInterfaces(decl)
	if isObject {
		interfaces = append(interfaces, model.RuntimeObject)
	}
	slices.Sort(interfaces)
	for _, qualified := range slices.Compact(interfaces) {
		dot := strings.LastIndex(qualified, ".")
		if name := "DeepCopy" + qualified[dot+1:]; method(named, name) == nil {
			view.Interfaces = append(view.Interfaces, interfaceView{Method: name, Type: imports.Ref(qualified[:dot], qualified[dot+1:])})
		}
	}
	return view
}

// choose returns the types that get methods: those that the API is built from, those marked, and in a package that is
// marked as a whole, every other exported type that can be copied.
func choose(api *model.API, diags *diag.List) map[*types.TypeName]bool {
	const kubebuilder, gengo = "kubebuilder:object:generate", "k8s:deepcopy-gen"
	var roots, optional []*load.TypeDecl
	inputs := map[*load.Package]*model.Package{}
	for _, pkg := range api.Packages {
		if !pkg.Local {
			continue
		}
		inputs[pkg.Package] = pkg
		roots = append(roots, pkg.Objects...)
		for _, decl := range pkg.Decls {
			if on, set := decl.Markers.Switch(kubebuilder, gengo); decl.Obj == nil || !canHaveMethods(decl) {
				continue
			} else if on || !set && len(model.DeepCopyInterfaces(decl)) > 0 {
				roots = append(roots, decl)
			} else if !set && decl.Obj.Exported() && pkg.Markers.On(kubebuilder, gengo) {
				optional = append(optional, decl)
			}
		}
	}

	chosen := map[*types.TypeName]bool{}
	for _, decl := range model.Reachable(api.Program, roots) {
		on, set := decl.Markers.Switch(kubebuilder, gengo)
		if pkg := inputs[decl.Package]; pkg != nil && canHaveMethods(decl) && (on || !set || slices.Contains(pkg.Objects, decl)) {
			chosen[decl.Obj] = true
		}
	}
	for obj := range chosen {
		for _, p := range problems(obj, chosen) {
			pos, where := obj.Pos(), "type "+obj.Name()
			if p.field != nil && p.field.Pkg() == obj.Pkg() {
				pos, where = p.field.Pos(), cmp.Or(api.Program.Owner(p.field), api.Program.Decl(obj)).Describe(p.field.Pos())
			}
			if !p.invalid { // a type error, which the model has reported
				diags.Errorf(api.Program.Position(pos), "%s cannot be copied: %s", where, p.what).Fix("%s", p.remedy)
			} else if !diags.Failed() {
				diags.Errorf(api.Program.Position(pos), "%s does not type-check", where).Fix("mend the declaration; `go vet` says more")
			}
		}
	}

	// One helper may hold another, so drop those that fail until the rest stand on their own.
	optional = slices.DeleteFunc(optional, func(decl *load.TypeDecl) bool { return chosen[decl.Obj] })
	for _, decl := range optional {
		chosen[decl.Obj] = true
	}
	for dropped := true; dropped; {
		dropped = false
		for _, decl := range optional {
			if chosen[decl.Obj] && len(problems(decl.Obj, chosen)) > 0 {
				delete(chosen, decl.Obj)
				dropped = true
			}
		}
	}
	return chosen
}

func problems(obj *types.TypeName, chosen map[*types.TypeName]bool) []problem {
	named := obj.Type().(*types.Named)
	if s, ok := named.Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			if name := f.Name(); name == "DeepCopy" || name == "DeepCopyInto" || name == "DeepCopyObject" && slices.ContainsFunc(load.JSONFields(s), isTypeMeta) {
				return []problem{{field: f, what: "a generated method needs its name", remedy: "give the Go field another name, which need not change its JSON key"}}
			}
		}
	}
	if hasCopyMethod(named) {
		return nil
	}
	c := copier{pkg: obj.Pkg(), chosen: chosen, spell: func(types.Type) string { return "" }}
	c.unfold(named, "*in", "*out")
	return c.problems
}

func isTypeMeta(f load.JSONField) bool {
	return f.Embedded() && load.Is(f.Type(), model.MetaV1, "TypeMeta")
}

func canHaveMethods(decl *load.TypeDecl) bool {
	named, ok := decl.Obj.Type().(*types.Named)
	if !ok || decl.Obj.IsAlias() || named.TypeParams() != nil {
		return false
	}
	_, isStruct := named.Underlying().(*types.Struct)
	return isStruct || isContainer(named) || hasCopyMethod(named)
}

func isContainer(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Map, *types.Slice:
		return true
	}
	return false
}

// method returns a method that the type declares itself. One promoted from an embedded field copies that field only.
func method(named *types.Named, name string) *types.Func {
	for m := range named.Methods() {
		if m.Name() == name {
			return m
		}
	}
	return nil
}

func hasCopyMethod(named *types.Named) bool {
	return method(named, "DeepCopyInto") != nil || method(named, "DeepCopy") != nil
}
