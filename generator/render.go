package generator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/markercheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/clients"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/crd"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/resolve"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// render completes the model and renders the outputs. It goes on after a fault wherever more of them can be found.
func render(
	ctx context.Context,
	opts Options,
	ws workspace,
	in reading,
	markers markercheck.Result,
	diags *diag.List,
) (emit.Result, error) {
	m := apiModel(ws, in)
	m.Faulty = in.faultyAPI || markers.Failed
	if lacksKinds(ws, in, markers) {
		reportNoKind(ws, in, markers, m.Faulty, diags.Stage())
		m.Faulty = true
	}

	r, checkErr := newRenderer(ws.outputs, &m, opts.Progress, diags.Stage())
	if isFailure(checkErr) {
		return emit.Result{}, checkErr
	}
	sound := !m.Faulty && checkErr == nil

	// The outputs that need only the API take longest, so they do not wait for the rest of the model.
	var fromAPI, fromRest emit.Result
	apiDiags, inputDiags, restDiags := diags.Stage(), diags.Stage(), diags.Stage()
	err := together(
		func() (err error) {
			if !sound {
				return diag.ErrReported
			}
			fromAPI, err = r.render(ctx, &m, needsOnlyAPI, apiDiags)
			return err
		},
		func() error { return crdschema.CheckInputs(in.types.CRDs, in.api, inputDiags) },
		func() error {
			whole, skeletons, err := complete(opts, ws, in, m, restDiags)
			if err != nil {
				return err
			}
			fromRest, err = r.render(ctx, whole, needsMore, restDiags)
			fromRest.Add(skeletons)
			return err
		},
	)

	result := emit.Result{Files: slices.Clone(in.types.Files)}
	result.Own(prunedTypes(ws, in)...)
	for _, part := range []emit.Result{in.drafts, fromAPI, fromRest} {
		result.Add(part)
	}
	return result, err
}

// apiModel returns the part of the model that every output gets.
func apiModel(ws workspace, in reading) model.Model {
	kept := slices.DeleteFunc(ws.source.APIDirs(), func(dir string) bool {
		return in.inputs.Has(dir) ||
			slices.ContainsFunc(prunedTypes(ws, in), func(file project.File) bool { return file.Dir() == dir })
	})
	settings := ws.project.Config.Clients
	external := map[string]string{}
	for name, pkg := range settings.ExternalApplyConfigurations {
		external[name.Value] = pkg.Value
	}
	return model.Model{
		Paths: ws.project.Paths,
		API:   in.api,
		Clients: model.Clients{
			ApplyConfiguration: !ws.outputs.Skips(clients.ApplyConfiguration),
			Clientset:          !ws.outputs.Skips(clients.Clientset),
			Listers:            !ws.outputs.Skips(clients.Listers),
			Extract:            !settings.Omits(config.OmitExtract),
			Fake:               !settings.Omits(config.OmitFake),
			StatusSwitch:       !settings.Omits(config.OmitStatusSwitch),
			ClientGo:           in.clientGo,
			Release:            settings.Release(in.clientGo),
			External:           external,
		},
		Earlier: model.Earlier{Files: ws.source.Generated(), InputDirs: in.inputs.Dirs, KeptDirs: kept},
	}
}

// prunedTypes returns the earlier types of CRD YAML that go unless they are made again. A run for some outputs leaves
// them, since the other outputs may still use them.
func prunedTypes(ws workspace, in reading) []project.File {
	if ws.outputs.Partial() {
		return nil
	}
	return in.types.Earlier
}

// lacksKinds reports whether the run would succeed and leave nothing, or miss a kind that was meant to be found.
func lacksKinds(ws workspace, in reading, markers markercheck.Result) bool {
	namesOtherKinds := len(resolve.Packages(in.declared.kinds)) > 0 || len(in.declared.kinds) > 0 && len(in.api.Outside) > 0
	if !ws.outputs.Needs(output.Kinds) || len(in.api.Served()) > 0 || namesOtherKinds {
		return false
	}
	hasOtherWork := len(in.declared.rules) > 0 || len(ws.project.Config.WebhookManifests) > 0 ||
		slices.ContainsFunc(in.api.Packages, (*model.Package).AsksForDeepCopies)
	if hasOtherWork && ws.choices().NoClients && ws.outputs.Skips(crd.Name) {
		return false
	}
	// To go on would also remove what was generated for kinds that a slip has hidden.
	return !hasOtherWork || markers.NearMiss.IsValid() || in.api.NearMiss != nil || len(in.api.Outside) > 0 ||
		hasOutputsOfKinds(ws.project) || len(apiModules(ws)) > 0
}

// hasOutputsOfKinds reports whether ctrlgen has written CRDs or clients for the project.
func hasOutputsOfKinds(proj *project.Project) bool {
	return slices.ContainsFunc(proj.Layout.ClientDirs(), proj.Exists) ||
		slices.ContainsFunc(proj.Manifests, func(m project.Manifest) bool { return m.CRD != nil && m.Author == project.Ctrlgen })
}

// apiModules returns the nested modules with API markers that the project builds with, and that are not part of it.
func apiModules(ws workspace) []string {
	var dirs []string
	for _, module := range ws.project.OtherModules {
		if ws.project.BuildsWith(module) && ws.source.HoldsAPI(module) {
			dirs = append(dirs, module.Dir)
		}
	}
	return dirs
}

func reportNoKind(ws workspace, in reading, markers markercheck.Result, faultyAPI bool, diags *diag.List) {
	switch nested := apiModules(ws); {
	case len(nested) > 0:
		diags.Errorf(diag.Position{Filename: ws.project.Abs(nested[0] + "/go.mod")}, "no kind found, but this module has API markers").
			Fix("put `modules: [%s]` in %s to make it part of the project, or run `ctrlgen adopt`", strings.Join(nested, ", "), config.FileName)
	case markers.NearMiss.IsValid():
		diags.Errorf(markers.NearMiss, "no kind found, and this marker comes nearest to making one").Fix("%s", model.KindRemedy)
	case !faultyAPI: // or else that fault may be why
		in.api.ReportNoKind(in.source, diags)
	}
}

// The outputs are rendered in two groups.
func needsMore(o output.Output) bool    { return o.Needs&(output.CRDs|output.Controllers) != 0 }
func needsOnlyAPI(o output.Output) bool { return !needsMore(o) }

type renderer struct {
	selection output.Selection
	// outputs are those of the selection, each with its Render.
	outputs  []output.Output
	progress func(activity string)
}

// newRenderer has the outputs check the API.
func newRenderer(selection output.Selection, m *model.Model, progress func(string), diags *diag.List) (renderer, error) {
	r := renderer{selection: selection, outputs: selection.Outputs(), progress: progress}
	var checks []func() error
	for i, o := range r.outputs {
		if o.Check == nil {
			continue
		}
		request := r.request(m, diags)
		checks = append(checks, func() (err error) {
			r.outputs[i].Render, err = o.Check(request)
			return err
		})
	}
	return r, together(checks...)
}

func (r renderer) request(m *model.Model, diags *diag.List) output.Request {
	return output.Request{Model: m, Selected: r.selection.Has, Progress: r.progress, Diags: diags.Stage()}
}

// render renders a group of the selected outputs, side by side.
func (r renderer) render(
	ctx context.Context,
	m *model.Model,
	inGroup func(output.Output) bool,
	diags *diag.List,
) (emit.Result, error) {
	group := slices.DeleteFunc(slices.Clone(r.outputs), func(o output.Output) bool { return !inGroup(o) })
	results := make([]emit.Result, len(group))
	var jobs []func() error
	for i, o := range group {
		request := r.request(m, diags)
		jobs = append(jobs, func() (err error) {
			results[i], err = o.Render(ctx, request)
			return err
		})
	}
	err := together(jobs...)
	var all emit.Result
	for _, result := range results {
		all.Add(result)
	}
	return all, err
}

// together runs jobs side by side. Of their errors it prefers one that is not among the diagnostics yet.
func together(jobs ...func() error) error {
	errs := make([]error, len(jobs))
	var running sync.WaitGroup
	for i, job := range jobs {
		running.Go(func() { errs[i] = diag.Guard(job)() })
	}
	running.Wait()
	if i := slices.IndexFunc(errs, isFailure); i >= 0 {
		return errs[i]
	}
	return cmp.Or(errs...)
}

// isFailure tells an error of the run itself from a fault of the input, which is among the diagnostics.
func isFailure(err error) bool { return err != nil && !errors.Is(err, diag.ErrReported) }
