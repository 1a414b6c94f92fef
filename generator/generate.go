package generator

import (
	"context"
	"io"
	"path/filepath"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// Options configure one run. Relative paths start at Dir.
type Options struct {
	// Dir is any folder of the project. Default: the working directory.
	Dir string
	// Inputs are Go package patterns, CRD files, folders of CRD files, or "-" for Stdin.
	// Default: the inputs in ctrlgen.yaml, or else every package of the project that holds API markers.
	Inputs []string
	// Stdin is read for the input "-". Default: none.
	Stdin io.Reader
	// Output is the folder above the clientset, listers, informers and apply configurations.
	// Default: the one in ctrlgen.yaml, or else pkg/generated.
	Output string
	// Header is a file whose text starts every Go file.
	// Default: the one in ctrlgen.yaml, or else hack/boilerplate.go.txt if it exists.
	Header string
	// Only limits writing and pruning to some of [Outputs]. Default: all.
	Only []string
	// Strict turns warnings into errors. Default: false.
	Strict bool
	// AddAPI also writes the Go types of a new kind, which are then the user's. Default: none.
	AddAPI *NewKind
	// AddControllers also writes a reconciler and its test for each of these kinds, named as in a marker. Default: none.
	AddControllers []string
	// AddWebhooks does the same with an admission webhook. Default: none.
	AddWebhooks []string
	// AddChart also writes a Helm chart, whose values and templates are then the user's. Default: false.
	AddChart bool
	// Progress is told what the run is doing, from any goroutine. Default: nobody is told.
	Progress func(activity string)

	// goVars override the environment of the go command.
	goVars []string
	// config stands for the content of ctrlgen.yaml, unless it is nil.
	config []byte
}

// Generate renders a project's outputs in memory and compares them with the disk.
// If the input has faults, the error is an [*Error] with all of them.
func Generate(ctx context.Context, opts Options) (*Plan, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	return planUndisturbed(ctx, opts.Dir, opts.Progress, generatePlanner(opts))
}

// complete gives the options an absolute Dir and a Progress.
func (o Options) complete() (Options, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return o, err
	}
	if o.Progress == nil {
		o.Progress = func(string) {}
	}
	o.Dir, err = filepath.EvalSymlinks(dir)
	return o, err
}

// generate is one run of the stages. The options have an absolute Dir and a Progress.
func generate(ctx context.Context, opts Options) (*Plan, error) {
	var result *Plan
	reported, finished := diagnose(opts.Dir, func(diags *diag.List) (err error) {
		result, err = runStages(ctx, opts, diags)
		return err
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	diagnostics, failed := export(reported, opts.Strict)
	if failed || !finished {
		return nil, &Error{Diagnostics: diagnostics}
	}
	result.Warnings = diagnostics
	return result, nil
}

// abs resolves a path of the options.
func (o Options) abs(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(o.Dir, name)
}
