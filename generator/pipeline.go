package generator

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/input"
	"github.com/ctrlgen/ctrlgen/generator/internal/markercheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/wiring"
	"github.com/ctrlgen/ctrlgen/generator/internal/plan"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// runStages is the one way through the generator. Each stage is a function of what earlier ones returned, and has a
// list of diagnostics to itself. One that has reported a fault returns diag.ErrReported.
func runStages(ctx context.Context, opts Options, diags *diag.List) (*Plan, error) {
	ws, err := open(ctx, opts, diags.Stage())
	if err != nil {
		return nil, err
	}
	defer silence(ws, diags)
	ws.warnOfIdleModules(diags.Stage())

	// These two go on beside the loader.
	markers := markercheck.Start(ws.source, ws.project.Config, diags.Stage())
	probeCtx, stopProbe := context.WithCancel(ctx)
	probe := ws.module.Probe(probeCtx, ws.expectedImports())
	defer probe.Wait()
	defer stopProbe()

	in, err := read(ctx, opts, ws, diags)
	findings := markers.Finish(in.unusedDirs(ws))
	if err != nil {
		return nil, err
	}
	markercheck.CheckEffect(in.use(ws), diags.Stage())
	rendered, err := render(ctx, opts, ws, in, findings, diags)
	if err != nil {
		return nil, err
	}
	return compare(ctx, opts, ws, in, rendered, probe, diags.Stage())
}

// workspace is a project as a run finds it.
type workspace struct {
	project *project.Project
	module  *gomod.Module
	source  *source.Tree
	inputs  input.Set
	outputs output.Selection
}

func open(ctx context.Context, opts Options, diags *diag.List) (workspace, error) {
	overrides := project.Overrides{Output: opts.abs(opts.Output), Header: opts.abs(opts.Header), Inputs: opts.Inputs, Config: opts.config}
	proj := project.Open(opts.Dir, overrides, diags)
	if proj == nil {
		return workspace{}, diag.ErrReported
	}
	selected := selectOutputs(opts, proj, diags)
	goFiles := source.NewReader(proj)
	module, err := gomod.Open(ctx, proj.ModuleDir, gomod.Environment{WorkDir: opts.Dir, Vars: opts.goVars}, goFiles)
	if err != nil {
		if gomod.ExplainFailure(proj.ModuleDir, err, diags) {
			err = diag.ErrReported
		}
		return workspace{}, err
	}
	tree, err := goFiles.Tree(module.BuildContext())
	if err != nil {
		return workspace{}, fmt.Errorf("cannot read the project: %w", err)
	}
	inputs := input.Resolve(proj, tree, opts.Dir, opts.Inputs, diags)
	return workspace{project: proj, module: module, source: tree, inputs: inputs, outputs: selected}, diags.Err()
}

// warnOfIdleModules reports a nested module that the command line names in vain: as a dependency, it yields only clients.
func (ws workspace) warnOfIdleModules(diags *diag.List) {
	if !ws.choices().NoClients {
		return
	}
	for _, module := range ws.project.OtherModules {
		namesIt := func(input config.Text) bool { return !input.Pos.IsValid() && project.Within(input.Value, module.Path) }
		if slices.ContainsFunc(ws.inputs.Dependencies, namesIt) {
			pos := diag.Position{Filename: ws.project.Abs(module.Dir + "/go.mod")}
			diags.Warnf(pos, "this module is only read, so nothing is generated for it").
				Fix("put `modules: [%s]` in %s to make it part of the project", module.Dir, config.FileName)
		}
	}
}

// expectedImports returns what the generated code is likely to import, before any of it is rendered.
func (ws workspace) expectedImports() []string {
	imports := ws.outputs.Imports()
	if ws.outputs.Has(wiring.Name) {
		earlier := map[string][]string{}
		for _, file := range ws.source.Files() {
			if file.IsWiring() {
				earlier[file.Name] = file.Syntax().Imports()
			}
		}
		imports = append(imports, gomod.ForeignImports(ws.project, earlier)...)
	}
	if len(imports) == 0 {
		return nil
	}
	for _, dependency := range ws.inputs.Dependencies {
		imports = append(imports, dependency.Value)
	}
	return imports
}

// compare adds what go.mod needs to the rendered files, and holds it all against the disk.
func compare(
	ctx context.Context,
	opts Options,
	ws workspace,
	in reading,
	rendered emit.Result,
	probe *gomod.Probe,
	diags *diag.List,
) (*Plan, error) {
	proj := ws.project
	prunable, err := plan.Prunable(proj, rendered.Owns, in.types.InputFiles)
	if err != nil {
		return nil, err
	}

	opts.Progress("checking go.mod")
	outcome := gomod.Outcome{Files: rendered.Files, Removed: prunable, WithRuntime: ws.outputs.Has(wiring.Name)}
	supplied, err := ws.module.Supply(ctx, proj, outcome, probe, diags)
	if err := cmp.Or(err, diags.Err()); err != nil {
		return nil, err
	}
	staleRuntime, err := plan.Prunable(proj, supplied.Owns, nil)
	if err != nil {
		return nil, err
	}

	opts.Progress("comparing")
	licence, licenceFile := chooseLicence(ws)
	files := slices.Concat(rendered.Files, licenceFile, supplied.Files)
	changes := plan.Compare(
		proj.Paths,
		plan.Request{Files: files, Licence: licence, Prunable: slices.Concat(prunable, staleRuntime)},
		diags,
	)
	if opts.AddAPI != nil || opts.AddChart || len(opts.AddControllers)+len(opts.AddWebhooks) > 0 {
		plan.RefuseLosses(proj.Paths, files, changes, diags)
	}
	return &Plan{
		Root:              proj.Root,
		Manager:           managerDir(ws, files),
		CRDs:              crdPaths(proj, files, in.types.InputFiles),
		NextSteps:         slices.Concat(rendered.NextSteps, supplied.NextSteps),
		SetupInstructions: rendered.Wiring,
		Notes:             rendered.Notes,
		StaleCRDs:         rendered.Stale,
		changes:           changes,
	}, diags.Err()
}

// chooseLicence carries over the header of the files that are taken over from upstream's generators. It goes into a
// file of its own, so that later output depends on input and not on earlier output.
func chooseLicence(ws workspace) (string, []emit.File) {
	if ws.project.HasHeader {
		return ws.project.Licence, nil
	}
	licence := ws.source.UpstreamLicence()
	if licence == "" {
		return "", nil
	}
	return licence, []emit.File{{Path: project.DefaultHeader, Content: []byte(licence + "\n"), Once: true}}
}

// managerDir returns the folder of the manager's main package, or "" if the project will have none.
func managerDir(ws workspace, files []emit.File) string {
	dir := ws.project.Layout.Manager
	if ws.source.HoldsPackage(dir) || slices.ContainsFunc(files, func(f emit.File) bool { return path.Dir(f.Path) == dir }) {
		return ws.project.Abs(dir)
	}
	return ""
}

// crdPaths returns the CRD folder, and the places and CRD inputs that lie outside it.
func crdPaths(proj *project.Project, files []emit.File, inputs []string) []string {
	var paths []string
	dir := proj.Layout.CRD
	willExist := func(place string) bool {
		return proj.Exists(place) || slices.ContainsFunc(files, func(f emit.File) bool { return project.Within(f.Path, place) })
	}
	if willExist(dir) {
		paths = append(paths, proj.Abs(dir))
	}
	for _, name := range slices.Concat(inputs, proj.Layout.Places) {
		if !project.Within(name, dir) && willExist(name) {
			paths = append(paths, proj.Abs(name))
		}
	}
	return paths
}
