package generator

import (
	"context"
	"go/ast"
	"slices"
	"sync"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdinput"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/input"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/markercheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/chart"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/clients"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/rbac"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/resolve"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// reading is what a run has read of its input.
type reading struct {
	// source and inputs include what the run is about to write: the types of CRD YAML, and a new kind.
	source *source.Tree
	inputs input.Set
	types  crdinput.Types
	// drafts are the files of a new kind.
	drafts   emit.Result
	declared declarations
	// clientGo is the minor version of the module's client-go, if an output needs that.
	clientGo int
	// api is nil if the packages could not be loaded. faultyAPI is true if a fault in it has been reported.
	api       *model.API
	faultyAPI bool
}

// read loads the project's API, and reads its declarations. With an error it returns as much as it got.
func read(ctx context.Context, opts Options, ws workspace, diags *diag.List) (reading, error) {
	in := reading{inputs: ws.inputs}
	var err error
	if len(ws.inputs.CRDs) > 0 {
		opts.Progress("reading CRDs")
	}
	in.types, err = crdinput.Read(ctx, ws.project, ws.source, ws.inputs, opts.Stdin, diags.Stage())
	if err != nil {
		return in, err
	}
	in.source, in.inputs = in.types.Overlay(ws.source, ws.inputs)

	in.clientGo, err = ws.checkModules(ctx, diags)
	if err != nil {
		return in, err
	}

	opts.Progress("loading packages")
	if opts.AddAPI != nil {
		added, err := addAPI(ctx, *opts.AddAPI, ws, in.source, in.inputs, diags)
		if err != nil {
			return in, err
		}
		in.source, in.inputs, in.drafts = in.source.With(added.Files), in.inputs.With(added.dir), added.Result
	}

	if ws.outputs.Needs(output.Controllers) {
		withRules := !ws.outputs.Skips(rbac.Name) || ws.outputs.Has(chart.Name)
		in.declared = readDeclarations(in.source, slices.Concat(opts.AddControllers, opts.AddWebhooks), withRules, diags.Stage())
	}
	scope := scopeOf(ws, in, diags)
	request := loadRequest(ws, in.source, in.inputs)
	request.Outside = scope.Outside
	request.Referenced = resolve.Packages(in.declared.kinds)
	if scope.Used {
		request.Referenced = append(request.Referenced, scope.Outside...) // a run for some packages still wires every controller
	}
	program, err := load.Load(ctx, request, diags.Stage())
	if err != nil {
		return in, err
	}
	if err := in.types.Check(ws.project.Paths, in.source, program, diags.Stage()); err != nil {
		return in, err
	}

	// The run goes on after a fault of the API, for the later stages may find more.
	in.api, err = model.Build(program, scope, ws.choices(), diags.Stage())
	in.faultyAPI = err != nil
	return in, nil
}

// checkModules reports the versions that generated code would not build with. If an output needs it, it returns the minor
// version of the client-go that the clients are for, which is that of the module that holds them.
func (ws workspace) checkModules(ctx context.Context, diags *diag.List) (clientGo int, err error) {
	hasClients := ws.outputs.Needs(output.ClientGo)
	if err := ws.module.Check(ctx, hasClients, diags.Stage()); err != nil || !hasClients {
		return 0, err
	}
	clientGo = ws.module.ClientGo(ctx)
	checked := []*gomod.Module{ws.module}
	layout := ws.project.Layout
	for _, part := range []struct{ name, dir string }{
		{clients.ApplyConfiguration, layout.ApplyConfiguration},
		{clients.Clientset, layout.Clientset},
		{clients.Listers, layout.Listers},
		{clients.Informers, layout.Informers},
	} {
		holder := ws.module.Holder(ws.project, part.dir)
		if ws.outputs.Skips(part.name) || slices.Contains(checked, holder) {
			continue
		}
		if err := holder.Check(ctx, true, diags.Stage()); err != nil {
			return 0, err
		}
		checked = append(checked, holder)
		clientGo = min(clientGo, holder.ClientGo(ctx))
	}
	return clientGo, nil
}

func (ws workspace) choices() model.Choices {
	written := slices.DeleteFunc(clients.Output().Names, ws.outputs.Skips)
	return model.Choices{
		Paths:     ws.project.Paths,
		Config:    ws.project.Config,
		NoClients: len(written) == 0,
		OnlyApply: slices.Equal(written, []string{clients.ApplyConfiguration}),
	}
}

// loadRequest hides what earlier runs wrote into the input packages. It may be stale or broken, and must not shape this run.
func loadRequest(ws workspace, tree *source.Tree, inputs input.Set) load.Request {
	rewritten := func(file project.File) bool { return inputs.Has(file.Dir()) && ws.outputs.Rewrites(file) }
	return load.Request{Project: ws.project, Module: ws.module, Source: tree.Without(rewritten), Inputs: inputs}
}

// declarations are what a project's markers say of its controllers.
type declarations struct {
	controllers []*declare.Controller
	webhooks    []*declare.Webhook
	rules       []declare.Rule
	// kinds are the names of all kinds that controllers and webhooks use, or that are to get one.
	kinds []string
	// faulty is true if a fault in them has been reported.
	faulty bool
}

func readDeclarations(tree *source.Tree, added []string, withRules bool, diags *diag.List) declarations {
	d := declarations{
		controllers: declare.Controllers(tree, diags),
		webhooks:    declare.Webhooks(tree, diags),
		kinds:       slices.Clone(added),
	}
	if withRules {
		d.rules = declare.Rules(tree, diags)
	}
	for _, c := range d.controllers {
		for _, use := range c.Uses {
			d.kinds = append(d.kinds, use.Kind)
		}
	}
	for _, w := range d.webhooks {
		d.kinds = append(d.kinds, w.Kinds()...)
	}
	d.faulty = diags.Failed()
	return d
}

// scopeOf says what the run must know of the project's API packages that are not among its inputs.
func scopeOf(ws workspace, in reading, diags *diag.List) model.Scope {
	scope := model.Scope{Keeps: func(*model.Kind) bool { return false }}
	if !ws.outputs.Needs(output.CRDs | output.Controllers) {
		return scope
	}
	for _, dir := range in.source.APIDirs() {
		if !in.inputs.Has(dir) {
			scope.Outside = append(scope.Outside, ws.project.Import(dir))
		}
	}
	scope.Used = len(in.declared.kinds) > 0
	if ws.outputs.Needs(output.CRDs) {
		usual := sync.OnceValue(
			func() input.Set { return input.Resolve(ws.project, ws.source, ws.project.Root, nil, diags.Detached()) },
		)
		scope.Keeps = crdschema.Keeps(ws.project, func(dir string) bool { return usual().Has(dir) })
	}
	return scope
}

// unusedDirs returns the absolute names of the API packages that the run has no use for.
func (in reading) unusedDirs(ws workspace) []string {
	var unused []string
	for _, dir := range ws.source.APIDirs() {
		if !in.inputs.Has(dir) {
			unused = append(unused, ws.project.Abs(dir))
		}
	}
	if in.api == nil || len(unused) == 0 {
		return unused
	}
	used := in.api.Uses()
	return slices.DeleteFunc(unused, func(dir string) bool {
		return slices.ContainsFunc(used, func(pkg *load.Package) bool { return pkg.Dir == dir })
	})
}

// use says what the run makes of the source.
func (in reading) use(ws workspace) markercheck.Use {
	use := markercheck.Use{
		Source:  in.source,
		Inputs:  in.inputs.Dirs,
		Types:   map[*ast.TypeSpec]bool{},
		Writes:  ws.outputs.Has,
		Ignored: ws.project.Config.IgnoreMarkers,

		MarkedClients: ws.project.Config.Clients.Kinds.Value == config.ClientsForMarked,
	}
	if in.api == nil {
		return use
	}
	var objects []*load.TypeDecl
	for _, pkg := range in.api.Packages {
		objects = append(objects, pkg.Objects...)
	}
	for _, decl := range model.Reachable(in.api.Program, objects) {
		use.Types[decl.Spec] = true
	}
	return use
}
