package resolve

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Manager returns the program that runs the controllers, or nil if there is none and none is needed. It reports the
// faults that lie between controllers.
func (r *Resolver) Manager(controllers []*model.Controller, webhooks []*model.Webhook, conversions model.Conversions) *model.Manager {
	r.checkTogether(controllers)
	r.checkConditions(controllers)
	mainFile := path.Join(r.proj.Layout.Manager, "main.go")
	list := r.tree.Package(r.proj.Layout.Controllers)
	m := &model.Manager{List: list, ListName: cmp.Or(list.Name, project.PackageName(path.Base(list.ImportPath)))}
	for _, c := range controllers {
		if canImport(list, c.Package) {
			r.checkCycle(list, c.Package)
			m.Controllers = append(m.Controllers, c)
		}
	}
	r.listWebhooks(m, webhooks)
	r.placeConverter(m, conversions, controllers)
	// A program that runs the list needs one, even if it is empty.
	users := r.listUsers(m)
	if len(m.Controllers)+len(m.Webhooks)+len(conversions) == 0 && len(users) == 0 && !r.runsList(mainFile, list) {
		return nil
	}
	hosts, calls := r.hosts(), r.joinCalls()
	joined := slices.ContainsFunc(users, setsUpWithManager)
	m.Hosted = (len(hosts) > 0 || joined || len(calls) > 0) && !r.standsAlone()
	m.Joins = m.Hosted || joined
	m.JoinsWithCertDir = slices.ContainsFunc(calls, func(u use) bool { return u.file.Syntax().Identifiers()["WebhookCertDir"] })
	for _, symbol := range []string{"Reconcilers", "Setup"} {
		if pos, ok := list.Declared[symbol]; ok && !slices.ContainsFunc(controllers, inPackage(list)) {
			r.diags.Errorf(pos, "the list of controllers, %s, declares %s too", path.Join(list.Dir, project.ListFile), symbol).
				Fix("rename this one, or move the list with `paths: {controllers: ...}` in ctrlgen.yaml")
		}
	}
	switch {
	case !m.Hosted && !r.tree.HoldsPackage(r.proj.Layout.Manager):
		m.NewMain = mainFile
	case len(users) == 0:
		m.Unwired = r.unwired(m, hosts)
	}
	return m
}

// setsUpWithManager reports whether a file's code sets something up with a manager of controller-runtime.
func setsUpWithManager(file *source.File) bool {
	return file.Mentions(".SetupWithManager") && file.Syntax().Identifiers()["SetupWithManager"]
}

func inPackage(pkg *source.Package) func(*model.Controller) bool {
	return func(c *model.Controller) bool { return c.Package.Dir == pkg.Dir }
}

func (r *Resolver) runsList(mainFile string, list *source.Package) bool {
	file, err := r.tree.Open(r.proj.Abs(mainFile))
	return err == nil && file.Mentions(strconv.Quote(emit.RuntimePath+"/manager")) &&
		file.Mentions(strconv.Quote(list.ImportPath))
}

func canImport(from, pkg *source.Package) bool {
	internal := strings.LastIndex(pkg.ImportPath+"/", "/internal/")
	return pkg.Name != "main" && (internal < 0 || project.Within(from.ImportPath, pkg.ImportPath[:internal]))
}

func (r *Resolver) checkCycle(list, pkg *source.Package) {
	for _, file := range pkg.Files {
		for _, spec := range file.AST.Imports {
			if spec.Path.Value == strconv.Quote(list.ImportPath) {
				r.diags.Errorf(pkg.Fset.Position(spec.Pos()), "%s lists all controllers, so importing it here makes a cycle", list.Dir).
					Fix("move what they share into another package")
			}
		}
	}
}

// checkTogether reports the faults that lie between controllers.
func (r *Resolver) checkTogether(controllers []*model.Controller) {
	byName := map[string]*model.Controller{}
	var names []string
	for _, c := range controllers {
		if first := byName[c.Name]; first != nil {
			r.diags.Errorf(c.Uses[0].Pos, "the controller at %s is named %s too", r.diags.Show(first.Uses[0].Pos), c.Name).
				Fix("name one of them with +ctrlgen:options:name=...")
		}
		byName[c.Name] = c
		names = append(names, c.Name)
		if c.Package.Dir == r.proj.Layout.Controllers {
			r.diags.Errorf(c.Uses[0].Pos, "a reconciler cannot be in %s, which lists all controllers", c.Package.Dir).
				Fix("move it into a package of its own below that folder")
		}
	}
	for _, c := range controllers {
		for _, used := range c.Others {
			if name := used.Args.Controller; name == c.Name {
				r.diags.Errorf(used.At("controller"), "%s is this controller", name).
					Fix("remove the marker: Deps has its own Enqueue and Synced")
			} else if name != "" && byName[name] == nil {
				r.diags.Errorf(used.At("controller"), "the project has no controller %s", name).
					Fix("%s", diag.Choose(name, names))
			}
		}
	}
}
