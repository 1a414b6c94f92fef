// Package deepcopy writes DeepCopy, DeepCopyInto and DeepCopyObject methods for the project's API types.
//
// It reads the markers of deepcopy-gen and controller-gen, and writes the methods that they do. It does not call
// controller-tools' generator, whose output does not compile for a struct of another module that lacks the methods,
// for an unexported type or for a slice of pointers to one, and which fails on helper types that the API never uses.
package deepcopy

import (
	"context"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{"deepcopy"}, Rewrites: project.File.IsDeepCopy, Check: check}
}

// check chooses the types to copy, and reports the fields that cannot be copied.
func check(r output.Request) (output.Render, error) {
	chosen := choose(r.API, r.Faulty, r.Diags)
	return func(_ context.Context, r output.Request) (emit.Result, error) { return render(r, chosen) }, r.Diags.Err()
}

// render returns a file for each package of the project that has types to copy.
func render(r output.Request, chosen map[*types.TypeName]bool) (emit.Result, error) {
	var result emit.Result
	result.Own(r.Earlier.InAPI(project.File.IsDeepCopy)...)
	template := emit.Parse("api/zz_generated.deepcopy.go.tmpl")
	for _, pkg := range r.API.Packages {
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
			return result, err
		}
		result.Files = append(
			result.Files,
			emit.File{Path: path.Join(r.Paths.Rel(pkg.Dir), project.DeepCopyFile), Content: content},
		)
	}
	return result, nil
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

type interfaceView struct {
	Method, Type string
	// ByValue is true if the method of a struct has a value receiver.
	ByValue bool
}

func (c *copier) methods(decl *load.TypeDecl, isObject bool, imports *emit.Imports) typeView {
	named := decl.Obj.Type().(*types.Named)
	view := typeView{
		Name:      decl.Name,
		Container: isContainer(named),
		Into:      method(named, "DeepCopyInto") == nil,
		Copy:      method(named, "DeepCopy") == nil,
	}
	view.Copy = view.Copy && (view.Into || hasInto(named)) // it calls DeepCopyInto
	c.planned = 0
	in := "*in"
	if view.Container {
		in = "in"
	}
	switch {
	case view.Into && hasCopy(named):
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
		byValue := model.DeepCopiesByValue(decl) && !view.Container
		if qualified == model.RuntimeObject { // only a pointer is one, if it has its other method from TypeMeta
			byValue = byValue && types.NewMethodSet(named).Lookup(nil, "GetObjectKind") != nil
		}
		if name := "DeepCopy" + qualified[dot+1:]; method(named, name) == nil {
			view.Interfaces = append(
				view.Interfaces,
				interfaceView{Method: name, Type: imports.Ref(qualified[:dot], qualified[dot+1:]), ByValue: byValue},
			)
		}
	}
	return view
}

func isContainer(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Map, *types.Slice:
		return true
	}
	return false
}
