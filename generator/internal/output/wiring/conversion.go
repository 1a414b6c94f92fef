package wiring

import (
	"fmt"
	"go/types"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// converterView is what the templates of the conversions read.
type converterView struct {
	*emit.Scope
	Package string
	// Server is the name that all of the project's webhooks share. It is empty if no conversion needs one.
	Server   string
	Served   []conversionView
	Migrated []string
	Tested   []string
}

type conversionView struct {
	*model.Conversion
	// Func returns its description.
	Func string
}

// renderConverter returns the package that declares all conversions, and its test.
func renderConverter(m *model.Model) ([]emit.File, error) {
	pkg := m.Manager.Converter
	scope := emit.NewScope(pkg.ImportPath, pkg.Declares, "Declare", "Setup", "g", "t", "spoke", "hub")
	v := &converterView{Scope: scope, Package: m.Manager.ConverterName}
	for _, c := range m.Conversions {
		if c.Migrate {
			v.Migrated = append(v.Migrated, c.Hub.CRDName())
		}
		if !c.NeedsWebhook() {
			continue
		}
		view := conversionView{c, v.Fresh(c.Hub.Name + "Conversion")}
		v.Server, v.Served = m.Deployment.Admission.Name, append(v.Served, view)
		if c.Test == nil || *c.Test {
			v.Tested = append(v.Tested, view.Func)
		}
	}
	content, err := v.Render("internal/conversion/zz_generated.converter.go.tmpl", v)
	files := []emit.File{{Path: path.Join(pkg.Dir, project.ConverterFile), Content: content}}
	if err != nil || len(v.Tested) == 0 {
		return files, err
	}
	v.Scope = emit.NewScope(pkg.ImportPath, pkg.Declares, slices.Concat(v.Tested, []string{"Declare", "Setup", "g", "t"})...)
	content, err = v.Render("internal/conversion/zz_generated.converter_test.go.tmpl", v)
	return append(files, emit.File{Path: path.Join(pkg.Dir, project.ConverterTestFile), Content: content}), err
}

// declaration returns the function by which the package of a controller or a webhook declares the conversions, so that its
// tests run them. It is "" if none of its kinds has one.
func declaration(m *model.Model, scope *emit.Scope, dir string, kinds []kindView) string {
	served := m.Conversions.Served()
	if !slices.ContainsFunc(kinds, func(k kindView) bool { return served.Covers(k.Kind) }) || !m.Manager.ConverterVisible[dir] {
		return ""
	}
	return scope.RefAs("conversions", m.Manager.Converter.ImportPath, "Declare")
}

// Symbol is Runtime for the package conversion, whose name the file's own package mostly has too.
func (v *converterView) Symbol(name string) string { return v.Runtime("conversion." + name) }

// TypeOf spells a kind's Go type.
func (v *converterView) TypeOf(kind *model.Kind) string {
	return v.Ref(kind.Package.PkgPath, kind.Name)
}

// Fields returns the literal of some differences.
func (v *converterView) Fields(differences []model.Difference) string {
	var text strings.Builder
	fmt.Fprintf(&text, "[]%s{\n", v.Symbol("Field"))
	for _, d := range differences {
		text.WriteString("{\n" + v.place("Spoke", d.Own) + v.place("Hub", d.Hub))
		if d.ToHub.Name != "" {
			fmt.Fprintf(&text, "Funcs: %s%s(%s, %s),\n", v.Symbol("FuncsOf"), v.typeArguments(d.Own.Type, d.Hub.Type),
				v.Ref(d.ToHub.ImportPath, d.ToHub.Name), v.Ref(d.FromHub.ImportPath, d.FromHub.Name))
		}
		if len(d.Items) > 0 {
			fmt.Fprintf(&text, "Items: %s,\n", v.Fields(d.Items))
		}
		text.WriteString("},\n")
	}
	return text.String() + "}"
}

func (v *converterView) place(name string, p model.Place) string {
	if p.Path == nil {
		return ""
	}
	parts := "Path: []string{" + quoted(p.Path) + "}"
	if len(p.Keys) > 0 {
		parts += ", Keys: []string{" + quoted(p.Keys) + "}"
	}
	switch {
	case p.Schema == "":
	case strconv.CanBackquote(p.Schema):
		parts += ", Schema: `" + p.Schema + "`"
	default:
		parts += ", Schema: " + strconv.Quote(p.Schema)
	}
	return fmt.Sprintf("%s: %s{%s},\n", name, v.Symbol("Place"), parts)
}

// typeArguments have the compiler check a pair of functions. They are left to inference if this package cannot name them.
func (v *converterView) typeArguments(spoke, hub types.Type) string {
	if !isExported(spoke) || !isExported(hub) {
		return ""
	}
	return "[" + v.spell(spoke) + ", " + v.spell(hub) + "]"
}

// isExported is false for a struct with no name too.
func isExported(t types.Type) bool {
	switch t := t.(type) {
	case interface {
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		arguments := slices.Collect(t.TypeArgs().Types())
		return t.Obj().Exported() && !slices.ContainsFunc(arguments, func(argument types.Type) bool { return !isExported(argument) })
	case *types.Map:
		return isExported(t.Key()) && isExported(t.Elem())
	case interface{ Elem() types.Type }:
		return isExported(t.Elem())
	}
	_, isBasic := t.(*types.Basic)
	return isBasic
}

func (v *converterView) spell(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string { return strings.TrimSuffix(v.Ref(pkg.Path(), ""), ".") })
}
