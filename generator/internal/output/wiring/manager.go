package wiring

import (
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

type listView struct {
	*emit.Scope
	Package, Group string
	Controllers    []listEntry
	HasWebhooks    bool
	// Conversions is the function that sets them up, or "".
	Conversions string
	Join        *joinView
}

// joinView holds the qualified names that set the list up with controller-runtime's manager.
type joinView struct{ Func, Options, Manager, Host, Registry string }

type listEntry struct{ Field, Type, Setup string }

// renderManager returns the list of all controllers, and a main.go that runs it.
func renderManager(m *model.Manager, projectName string) ([]emit.File, error) {
	list := listView{
		Scope:   emit.NewScope(m.List.ImportPath, m.List.Declares, "Reconcilers", "Setup", "g", "r", "host", "m"),
		Package: m.ListName,
	}
	list.Group = list.RefAs("runtimecontroller", emit.RuntimePath+"/controller", "Group")
	for _, c := range m.Controllers {
		list.Controllers = append(list.Controllers, listEntry{
			Field: list.freeField(c.Name, c.Reconciled().Of, ""),
			Type:  list.Ref(c.Package.ImportPath, c.Type),
			Setup: list.Ref(c.Package.ImportPath, "Setup"),
		})
	}
	for _, w := range m.Webhooks {
		alias := w.Package.Name + "webhook" // its kind's controller mostly has the same name
		list.Controllers = append(list.Controllers, listEntry{
			Field: list.freeField(w.Name, w.Of, "Webhook"),
			Type:  list.RefAs(alias, w.Package.ImportPath, w.Type),
			Setup: list.RefAs(alias, w.Package.ImportPath, "Setup"),
		})
	}
	if m.Converter != nil {
		list.Conversions = list.RefAs(m.ConverterName, m.Converter.ImportPath, "Setup")
	}
	list.HasWebhooks = len(m.Webhooks) > 0
	if m.Joins {
		list.Join = &joinView{
			Func:     list.Runtime("manager.Join"),
			Options:  list.Runtime("manager.Options"),
			Manager:  list.Runtime("manager.Manager"),
			Host:     list.RefAs("ctrlmanager", model.ControllerRuntime+"/pkg/manager", "Manager"),
			Registry: list.RefAs("ctrlmetrics", model.ControllerRuntime+"/pkg/metrics", "Registry"),
		}
	}
	content, err := list.Render("internal/controller/zz_generated.controllers.go.tmpl", list)
	files := []emit.File{{Path: path.Join(m.List.Dir, project.ListFile), Content: content}}
	if err != nil || m.NewMain == "" || len(list.Controllers) == 0 && m.Converter == nil {
		return files, err
	}

	program := struct{ Name, Import, Alias, Field string }{
		Name:   projectName,
		Import: m.List.ImportPath,
		Field:  "Widget",
	}
	if len(list.Controllers) > 0 {
		program.Field = list.Controllers[0].Field
	}
	if m.ListName != "controller" {
		program.Alias = "controller"
	}
	content, err = emit.Parse("cmd/manager/main.go.tmpl").Go(program)
	return append(files, emit.File{Path: m.NewMain, Content: content, Once: true}), err
}

// freeField names a field of the list, with the capitals of its kind where it is called after that.
func (l listView) freeField(name string, kind *model.Kind, suffix string) string {
	field := model.ExportedName(name)
	if strings.EqualFold(kind.Name, field) {
		field = kind.Name
	}
	field += suffix
	for field == "SetupWithManager" || slices.ContainsFunc(l.Controllers, func(e listEntry) bool { return e.Field == field }) {
		field += "X"
	}
	return field
}
