package generator

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/generator/internal/clash"
	"github.com/ctrlgen/ctrlgen/generator/internal/clients"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdgen"
	"github.com/ctrlgen/ctrlgen/generator/internal/deepcopy"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/plan"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/register"
)

// run carries data from stage to stage. Each field is set by one stage and read by later ones.
type run struct {
	opts  Options
	diags *diag.List

	proj     *project.Project
	selected selection
	inputs   inputs
	yaml     crdInput
	// overlay is what the loader reads in place of the disk, by absolute name.
	overlay map[string][]byte
	// referenced are the import paths of packages whose kinds controllers name.
	referenced []string
	// outside are the import paths of the project's API packages that are no inputs.
	outside   []string
	markers   *markerCheck
	module    *gomod.Module
	probe     *gomod.Probe
	program   *load.Program
	api       *model.API
	crds      []crdgen.CRD
	output    plan.Request
	changes   []plan.Change
	nextSteps []string
}

// execute runs the stages in order. A stage reports the user's faults to r.diags, which ends the run after it.
func (r *run) execute(ctx context.Context) (err error) {
	defer recovered(&err)
	defer r.finishMarkerCheck()
	for _, stage := range []func(context.Context) error{
		r.open,
		r.addAPI,
		r.startMarkerCheck,
		r.typesFromCRDs,
		r.referenceKinds,
		r.openModule,
		r.load,
		r.checkYAMLPackages,
		r.render,
		r.provideModules,
		r.compare,
		r.refuseLosses,
	} {
		if err := cmp.Or(stage(ctx), ctx.Err()); err != nil || r.diags.Failed() {
			return err
		}
	}
	return nil
}

// recovered turns a panic, which upstream's libraries are fond of, into an error.
func recovered(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("internal error in %s: %v\nthis is a fault of ctrlgen; please report it with the input", panicSite(), p)
	}
}

func panicSite() string {
	const ownFrames = 3 // runtime.Callers, this function and recovered
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	for {
		if frame, more := frames.Next(); !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s (line %d)", path.Base(frame.Function), frame.Line)
		}
	}
}

func (r *run) open(context.Context) error {
	r.proj = project.Open(r.opts.Dir, project.Overrides{Output: r.abs(r.opts.Output), Header: r.abs(r.opts.Header)}, r.diags)
	if r.proj != nil {
		r.selected = r.selectOutputs()
		r.inputs = r.resolveInputs()
	}
	return nil
}

// abs resolves a path of the options.
func (r *run) abs(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.opts.Dir, name)
}

// render builds the model and every output. It goes on after a fault wherever more of them can be found.
func (r *run) render(ctx context.Context) error {
	existing := crdgen.FindExisting(r.proj)
	r.api = model.Build(r.program, r.scope(existing), r.diags)
	r.finishMarkerCheck()
	brokenAPI := r.diags.Failed()
	r.requireKinds()

	var copies, registrations, clientFiles, crdFiles []emit.File
	var err error
	if r.selected.has(outputDeepCopy) {
		if copies, err = deepcopy.Render(r.proj, r.api, r.diags); err != nil {
			return err
		}
	}
	sound := !r.diags.Failed()

	var group errgroup.Group
	concurrently := func(wanted bool, work func() error) {
		if wanted {
			group.Go(func() (err error) {
				defer recovered(&err)
				return work()
			})
		}
	}
	concurrently(r.selected.has(outputCRD), func() (err error) {
		if r.crds, err = crdgen.Build(r.proj, r.api, r.diags); err == nil {
			crdFiles, err = crdgen.Render(r.proj, r.crds, existing)
		}
		return err
	})
	concurrently(len(r.yaml.crds) > 0, r.checkCRDInputs)
	concurrently(sound && r.selected.has(outputRegister), func() (err error) {
		registrations, err = register.Render(r.proj, r.api)
		return err
	})
	concurrently(sound, func() (err error) {
		clientFiles, err = clients.Render(ctx, r.proj, r.api, clients.Options{
			ApplyConfiguration: r.selected.has(outputApplyConfiguration),
			Clientset:          r.selected.has(outputClientset),
			Listers:            r.selected.has(outputListers),
			Informers:          r.selected.has(outputInformers),
			WithoutApply:       r.selected.skipped[outputApplyConfiguration],
			Progress:           func(done, total int) { r.opts.Progress(fmt.Sprintf("rendering clients: %d of %d files", done, total)) },
		})
		if err == nil {
			clash.Check(r.api, clientFiles, r.diags)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	r.output.Files = slices.Concat(r.output.Files, copies, registrations, clientFiles, crdFiles)
	r.refuseDroppedVersions(existing)
	r.takeOverCRDs(existing)
	r.spareCRDInputs()
	r.keepLicence()
	if err := r.findPrunable(); err != nil {
		return err
	}
	return r.renderControllers(brokenAPI)
}

func (r *run) compare(context.Context) error {
	r.opts.Progress("comparing")
	r.changes = plan.Compare(r.proj, r.output, r.diags)
	return nil
}
