package generator

import (
	"cmp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdinput"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/deploy"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/chart"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/crd"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/kustomize"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/rbac"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/samples"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/webhookmanifests"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/wiring"
	"github.com/ctrlgen/ctrlgen/generator/internal/resolve"
	"github.com/ctrlgen/ctrlgen/generator/internal/sample"
	"github.com/ctrlgen/ctrlgen/generator/internal/scaffold"
)

// complete adds the CRDs, the controllers and their deployment to the model of the API. It also returns the skeletons of
// new controllers, which the model includes.
func complete(opts Options, ws workspace, in reading, m model.Model, diags *diag.List) (*model.Model, emit.Result, error) {
	crds, err := buildCRDs(ws, m.API, diags)
	if isFailure(err) {
		return nil, emit.Result{}, err
	}
	sound := !m.Faulty && !in.declared.faulty && err == nil
	if ws.outputs.Needs(output.CRDs) {
		m.CRDs = crds
	}
	if !ws.outputs.Needs(output.Controllers) {
		return &m, emit.Result{}, reportedUnless(sound)
	}

	if ws.outputs.Has(webhookmanifests.Name) {
		own := diags.Stage()
		m.WebhookFiles = deploy.WebhookFiles(ws.project, in.source, own)
		sound = sound && !own.Failed()
	}

	m.Conversions = crds.Conversions()
	resolver := resolve.New(ws.project, in.source, m.API, m.Faulty, diags.Stage())
	for _, declared := range in.declared.controllers {
		m.Controllers = append(m.Controllers, resolver.Controller(declared))
	}
	for _, declared := range in.declared.webhooks {
		m.Webhooks = append(m.Webhooks, resolver.Webhook(declared))
	}
	resolver.CheckFieldSelectors(m.Controllers, definitions(crds, in.types))
	sound = sound && resolver.Err() == nil // or else a kind may only seem to have no reconciler
	unreconciled := resolver.Unreconciled(m.Controllers, opts.AddControllers)
	unadmitted := resolver.Unadmitted(m.Webhooks, opts.AddWebhooks)

	maker := sample.NewMaker(definitions(crds, in.types))
	var skeletons emit.Result
	if sound {
		drafter := scaffold.Skeletons{Paths: m.Paths, Source: in.source, Samples: maker}
		if len(opts.Inputs) > 0 {
			drafter.FromArguments = in.types
		}
		m.Controllers, skeletons.Files, err = addSkeletons(drafter, resolver, unreconciled, m.Controllers, diags.Stage())
		if err == nil {
			var files []emit.File
			m.Webhooks, files, err = addWebhooks(drafter, resolver, unadmitted, m.Webhooks, diags.Stage())
			skeletons.Files = append(skeletons.Files, files...)
		}
	}
	m.Manager = resolver.Manager(m.Controllers, m.Webhooks, m.Conversions)
	if err := cmp.Or(err, resolver.Err(), reportedUnless(sound)); err != nil {
		return nil, emit.Result{}, err
	}
	if !ws.outputs.Has(wiring.Name) {
		skeletons = emit.Result{} // the roles are the same as if they were written
	}

	m.Deployment = deploy.Describe(ws.project, deploy.Request{
		API:              m.API,
		Managed:          len(m.Controllers) > 0 || m.Manager != nil,
		Hosted:           m.Manager != nil && m.Manager.Hosted,
		JoinsWithCertDir: m.Manager != nil && m.Manager.JoinsWithCertDir,
		Permissions:      resolve.Permissions(m.API, m.Controllers, m.Webhooks, m.Conversions, in.declared.rules),
		Conversions:      m.Conversions,
		Webhooks:         m.Webhooks,
		WithoutRBAC:      ws.outputs.Skips(rbac.Name),
		WithoutKustomize: ws.outputs.Skips(kustomize.Name),
		WithSamples:      ws.outputs.Has(samples.Name),
		Charts:           chartDirs(opts, ws),
		NewChart:         opts.AddChart,
		CRDs:             m.CRDs,
		Built:            crds,
		Inputs:           in.types,
		Samples:          maker,
	}, diags.Stage())
	return &m, skeletons, nil
}

// chartDirs returns the folders of the charts that the run writes.
func chartDirs(opts Options, ws workspace) []string {
	switch {
	case !ws.outputs.Has(chart.Name):
		return nil
	case opts.AddChart:
		return []string{ws.project.NewChartDir()}
	}
	return ws.project.Charts
}

func reportedUnless(sound bool) error {
	if sound {
		return nil
	}
	return diag.ErrReported
}

// buildCRDs also serves a run that writes no CRDs but may need a sample. Their faults are then left to a run that does,
// unless the manager converts one of them.
func buildCRDs(ws workspace, api *model.API, diags *diag.List) (model.CRDs, error) {
	switch {
	case ws.outputs.Needs(output.CRDs), ws.outputs.Needs(output.Controllers) && api.HasHub():
		return buildAllCRDs(ws, api, diags.Stage())
	case ws.outputs.Needs(output.Controllers) && !ws.outputs.Skips(crd.Name):
		crds, _ := buildAllCRDs(ws, api, diags.Detached())
		return crds, nil
	}
	return model.CRDs{}, nil
}

func buildAllCRDs(ws workspace, api *model.API, diags *diag.List) (model.CRDs, error) {
	return crdschema.Build(ws.project, api, func() model.Service { return deploy.Service(ws.project) }, diags)
}

// definitions returns all CRDs of the project: the generated ones, and its inputs.
func definitions(generated model.CRDs, inputs crdinput.Types) []*apiextensionsv1.CustomResourceDefinition {
	var all []*apiextensionsv1.CustomResourceDefinition
	for _, def := range generated.All {
		all = append(all, def.CustomResourceDefinition)
	}
	for _, def := range inputs.CRDs {
		all = append(all, def.CustomResourceDefinition)
	}
	return all
}

// addSkeletons drafts a reconciler for each kind, and returns all controllers in the order that the next run finds them.
func addSkeletons(
	drafter scaffold.Skeletons,
	resolver *resolve.Resolver,
	kinds []*model.Kind,
	controllers []*model.Controller,
	diags *diag.List,
) ([]*model.Controller, []emit.File, error) {
	var files []emit.File
	for _, kind := range kinds {
		draft, err := drafter.Reconciler(kind, resolver.Spelling(kind), controllers, diags)
		if isFailure(err) {
			return nil, nil, err
		}
		if err == nil {
			declared := declare.InPackage(drafter.Source.With(draft.Files).Package(draft.Dir), diags)
			controllers = append(controllers, resolver.Controller(declared))
			files = append(files, draft.Files...)
		}
	}
	slices.SortFunc(controllers, func(a, b *model.Controller) int { return strings.Compare(a.Package.Dir, b.Package.Dir) })
	return controllers, files, diags.Err()
}

// addWebhooks is addSkeletons for webhooks.
func addWebhooks(
	drafter scaffold.Skeletons,
	resolver *resolve.Resolver,
	kinds []*model.Kind,
	webhooks []*model.Webhook,
	diags *diag.List,
) ([]*model.Webhook, []emit.File, error) {
	var files []emit.File
	for _, kind := range kinds {
		draft, err := drafter.Webhook(kind, resolver.Spelling(kind), webhooks, diags)
		if err != nil {
			return nil, nil, err
		}
		declared := declare.WebhookIn(drafter.Source.With(draft.Files).Package(draft.Dir), diags)
		webhooks = append(webhooks, resolver.Webhook(declared))
		files = append(files, draft.Files...)
	}
	slices.SortFunc(webhooks, func(a, b *model.Webhook) int { return strings.Compare(a.Package.Dir, b.Package.Dir) })
	return webhooks, files, diags.Err()
}
