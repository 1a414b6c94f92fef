package generator

import (
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/admission"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/clients"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/crd"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/deepcopy"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/kustomize"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/rbac"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/register"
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
		admission.Output(),
		rbac.Output(),
		webhookmanifests.Output(),
	}
}

// Outputs returns the names that [Options.Only] takes. "controller" includes "rbac".
func Outputs() []string { return output.Names(outputs()) }

// selectOutputs returns those that a run writes.
func selectOutputs(opts Options, proj *project.Project, diags *diag.List) output.Selection {
	selected := output.Select(outputs(), opts.Only, proj.Config.Skip, diags)
	if len(proj.Config.WebhookManifests) == 0 {
		selected = selected.Without(webhookmanifests.Name)
	}
	for _, skipped := range proj.Config.Skip {
		if skipped.Value == wiring.Name && len(opts.AddControllers)+len(opts.AddWebhooks) > 0 {
			diags.Errorf(skipped.Pos, "nothing can be added to the output %s, which the project skips", skipped.Value).Fix("take it out of skip")
		}
	}
	return selected
}
