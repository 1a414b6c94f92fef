package generator

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/config"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

const (
	outputDeepCopy           = "deepcopy"
	outputRegister           = "register"
	outputApplyConfiguration = "applyconfiguration"
	outputClientset          = "clientset"
	outputListers            = "listers"
	outputInformers          = "informers"
	outputCRD                = "crd"
	outputController         = "controller"
)

// Outputs returns the names that [Options.Only] takes.
func Outputs() []string {
	return []string{
		outputDeepCopy, outputRegister, outputApplyConfiguration, outputClientset,
		outputListers, outputInformers, outputCRD, outputController,
	}
}

// selection says which outputs a run writes and prunes. Those in skipped the project never has; those not in only are
// merely left as they are, so that the others come out the same.
type selection struct {
	only, skipped map[string]bool
}

func (s selection) has(outputs ...string) bool {
	return slices.ContainsFunc(outputs, func(name string) bool { return !s.skipped[name] && (len(s.only) == 0 || s.only[name]) })
}

func (r *run) selectOutputs() selection {
	s := selection{only: map[string]bool{}, skipped: map[string]bool{}}
	add := func(set map[string]bool, name config.Text) {
		if !slices.Contains(Outputs(), name.Value) {
			r.diags.Errorf(name.Pos, "unknown output %q", name.Value).Fix("%s", diag.Choose(name.Value, Outputs()))
		}
		set[name.Value] = true
	}
	for _, name := range r.opts.Only {
		add(s.only, config.Text{Value: strings.TrimSpace(name)})
	}
	for _, name := range r.proj.Config.Skip {
		add(s.skipped, name)
	}
	for _, name := range r.proj.Config.Skip {
		if (name.Value == outputClientset || name.Value == outputListers) && !s.skipped[outputInformers] {
			r.diags.Errorf(name.Pos, "informers do not build without the %s", name.Value).Fix("skip informers too")
		}
	}
	return s
}
