package generator

import (
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/admission"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/chart"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/clients"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/crd"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/deepcopy"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/dockerfile"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/kustomize"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/rbac"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/register"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/samples"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/webhookmanifests"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/wiring"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// outputs is the one list of all outputs.
func outputs() []output.Output {
	return []output.Output{
		deepcopy.Output(),
		register.Output(),
		clients.Output(),
		crd.Output(),
		wiring.Output(),
		kustomize.Output(),
		dockerfile.Output(),
		samples.Output(),
		admission.Output(),
		rbac.Output(),
		webhookmanifests.Output(),
		chart.Output(),
	}
}

// Outputs returns the names that [Options.Only] takes. "controller" includes "kustomize", "dockerfile", "samples" and "rbac".
func Outputs() []string { return output.Names(outputs()) }

// selectOutputs returns those that a run writes.
func selectOutputs(opts Options, proj *project.Project, diags *diag.List) output.Selection {
	selected := output.Select(outputs(), opts.Only, proj.Config.Skip, diags)
	if len(proj.Config.WebhookManifests) == 0 {
		selected = selected.Without(webhookmanifests.Name)
	}
	if opts.AddChart {
		checkNewChart(proj, diags)
	} else if len(proj.Charts) == 0 {
		selected = selected.Without(chart.Name)
	}
	adds := map[string]bool{wiring.Name: len(opts.AddControllers)+len(opts.AddWebhooks) > 0, chart.Name: opts.AddChart}
	for _, skipped := range proj.Config.Skip {
		if adds[skipped.Value] {
			diags.Errorf(skipped.Pos, "nothing can be added to the output %s, which the project skips", skipped.Value).Fix("take it out of skip")
		}
	}
	return selected
}

func checkNewChart(proj *project.Project, diags *diag.List) {
	dir := proj.NewChartDir()
	switch {
	case len(proj.Charts) > 0:
		diags.Errorf(diag.Position{Filename: proj.Abs(path.Join(proj.Charts[0], project.ChartFile))}, "the project has a chart already").
			Fix("`ctrlgen generate` keeps it current; to start again, delete its folder")
	case slices.ContainsFunc(proj.Files, func(name string) bool { return project.Within(name, dir) }):
		diags.Errorf(diag.Position{Filename: proj.Abs(dir)}, "this folder is where the chart must go, and it holds other files").
			Fix("move it aside; afterwards, the new chart may lie in any folder")
	}
}
