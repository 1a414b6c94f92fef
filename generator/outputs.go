package generator

import (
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
