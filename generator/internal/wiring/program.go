package wiring

import (
	"bytes"
	"cmp"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

func mainFile(proj *project.Project) string { return path.Join(proj.Layout.Manager, "main.go") }

// HasManager reports whether the project's main.go runs the list of controllers, which must then exist even if it is empty.
func HasManager(proj *project.Project) bool {
	content, _ := os.ReadFile(proj.Abs(mainFile(proj))) // it is absent, or the project's scan has reported it
	imports := func(importPath string) bool { return bytes.Contains(content, []byte(strconv.Quote(importPath))) }
	return imports(runtimePath+"/manager") && imports(proj.Import(proj.Layout.Controllers))
}

type listEntry struct{ Field, Type, Setup string }

// RenderProgram returns the list of all controllers, and a main.go that runs it.
func (r *Resolver) RenderProgram(controllers []*Controller, name string) ([]emit.File, error) {
	pkg := declare.ParsePackage(r.proj, r.proj.Layout.Controllers, nil)
	pkg.Name = cmp.Or(pkg.Name, PackageName(path.Base(pkg.ImportPath)))
	for _, symbol := range []string{"Reconcilers", "Setup"} {
		if pos, ok := pkg.Declared[symbol]; ok {
			r.diags.Errorf(pos, "the list of controllers, %s, declares %s too", path.Join(pkg.Dir, declare.ListFile), symbol).
				Fix("rename this one, or move the list with `paths: {controllers: ...}` in ctrlgen.yaml")
		}
	}
	list := struct {
		*scope
		Package, Group string
		Controllers    []listEntry
	}{scope: newScope(pkg, "Reconcilers", "Setup", "g", "r"), Package: pkg.Name}
	list.Group = list.refAs("runtimecontroller", runtimePath+"/controller", "Group")
	for _, c := range controllers {
		if r.canList(c, pkg) {
			field := exported(c.Name)
			if kind := c.Bindings[0].Of; strings.EqualFold(kind.Name, field) {
				field = kind.Name
			}
			for slices.ContainsFunc(list.Controllers, func(e listEntry) bool { return e.Field == field }) {
				field += "X"
			}
			list.Controllers = append(list.Controllers, listEntry{field, list.Ref(c.Package.ImportPath, c.Type), list.Ref(c.Package.ImportPath, "Setup")})
		}
	}
	if len(list.Controllers) == 0 && !HasManager(r.proj) {
		return nil, nil
	}
	content, err := list.render("internal/controller/zz_generated.controllers.go.tmpl", list)
	if err != nil {
		return nil, err
	}
	files := []emit.File{{Path: path.Join(pkg.Dir, declare.ListFile), Content: content}}
	if declare.ParsePackage(r.proj, r.proj.Layout.Manager, nil).Name != "" {
		return files, nil // the user's program, under whatever file name
	}

	program := struct{ Name, Import, Alias, Field string }{Name: name, Import: pkg.ImportPath, Field: list.Controllers[0].Field}
	if pkg.Name != "controller" {
		program.Alias = "controller"
	}
	content, err = emit.Parse("cmd/manager/main.go.tmpl").Go(program)
	return append(files, emit.File{Path: mainFile(r.proj), Content: content, Once: true}), err
}

// canList reports whether the list can import a controller. One that it cannot is for a program of the user's to set up.
func (r *Resolver) canList(c *Controller, list *declare.Package) bool {
	if i := strings.LastIndex(c.Package.ImportPath+"/", "/internal/"); c.Package.Name == "main" || i >= 0 && !project.Within(list.ImportPath, c.Package.ImportPath[:i]) {
		return false
	}
	for _, file := range c.Package.Files {
		for _, spec := range file.Imports {
			if spec.Path.Value == strconv.Quote(list.ImportPath) {
				r.diags.Errorf(c.Package.Fset.Position(spec.Pos()), "%s lists all controllers, so importing it here makes a cycle", list.Dir).
					Fix("move what they share into another package")
			}
		}
	}
	return true
}
