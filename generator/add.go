package generator

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/config"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/scaffold"
)

// NewKind describes a kind whose Go types are to be written.
type NewKind struct {
	// Name is that of the kind and its Go type, such as Widget.
	Name string
	// Group is the API group, such as shop.example.com. Default: the project's only group.
	Group string
	// Version is the API version. Default: the most mature one of the group, or else v1alpha1.
	Version string
	// Cluster makes the kind cluster-scoped. Default: false, or the scope of its other versions.
	Cluster bool
}

// addAPI drafts the files of a new kind, and lets the later stages see them as if they were on disk.
func (r *run) addAPI(ctx context.Context) error {
	if r.opts.AddAPI == nil {
		return nil
	}
	kind := scaffold.Kind(*r.opts.AddAPI)
	if kind.Check(r.diags); r.diags.Failed() {
		return nil
	}
	existing, err := r.survey(ctx)
	if existing == nil {
		return err
	}
	draft, err := scaffold.AddAPI(r.proj, existing, kind, r.diags)
	if draft == nil || err != nil {
		return err
	}
	for _, file := range draft.Files {
		name := r.proj.Abs(file.Path)
		if _, err := os.Lstat(name); err == nil {
			r.diags.Errorf(diag.Position{Filename: name}, "this file is where the kind %s would go", kind.Name).Fix("rename it, and run the command again")
		}
		r.overlay[name] = file.Content
		r.proj.Sources = append(r.proj.Sources, project.Source{Path: file.Path, Content: file.Content, API: true})
	}
	r.output.Files = append(r.output.Files, draft.Files...)
	if draft.Unregistered {
		r.nextSteps = append(r.nextSteps, "register "+kind.Name+" and "+kind.Name+"List in the AddToScheme of "+draft.Dir)
	}
	if r.inputs = r.resolveInputs(); !slices.Contains(r.inputs.dirs, draft.Dir) {
		r.addInputDir(draft.Dir)
	}
	return nil
}

// survey reads the API as it is on disk, in a run of its own. It returns nil if that fails.
func (r *run) survey(ctx context.Context) (*model.API, error) {
	s := &run{opts: r.opts, diags: r.diags, proj: r.proj, selected: r.selected, inputs: r.resolveInputs(), overlay: map[string][]byte{}}
	defer func() {
		if s.probe != nil {
			s.probe.Wait()
		}
	}()
	for _, stage := range []func(context.Context) error{s.typesFromCRDs, s.openModule, s.load} {
		if err := stage(ctx); err != nil || r.diags.Failed() {
			return nil, err
		}
	}
	if api := model.Build(s.program, model.Scope{}, r.diags); !r.diags.Failed() {
		return api, nil
	}
	return nil, nil
}

// addInputDir makes a new package an input, in this run and in ctrlgen.yaml.
func (r *run) addInputDir(dir string) {
	r.inputs.dirs = append(r.inputs.dirs, dir)
	slices.Sort(r.inputs.dirs)
	if len(r.proj.Config.Inputs) == 0 {
		return
	}
	text, _ := os.ReadFile(r.proj.Abs(config.FileName)) // it has been read before
	if edited := scaffold.AddInput(text, "./"+dir); edited != nil {
		r.output.Verbatim = append(r.output.Verbatim, emit.File{Path: config.FileName, Content: edited})
	} else {
		r.nextSteps = append(r.nextSteps, "add ./"+dir+" to the inputs in "+config.FileName)
	}
}

// refuseLosses keeps a run that adds something from removing clients or types. It would if the project is usually
// generated with inputs on the command line, which this run does not know.
func (r *run) refuseLosses(context.Context) error {
	if r.opts.AddAPI == nil && len(r.opts.AddControllers) == 0 {
		return nil
	}
	wanted := map[string]bool{}
	for _, file := range r.output.Files {
		// A new group can change the folders of the others.
		wanted[path.Base(file.Path)] = true
	}
	for _, change := range r.changes {
		inClients := slices.ContainsFunc(r.proj.Layout.ClientDirs(), func(dir string) bool { return strings.HasPrefix(change.Path, dir+"/") })
		if change.New == nil && inClients && !wanted[path.Base(change.Path)] && project.AuthorOf(change.Path, change.Old) == project.Ctrlgen {
			r.diags.Errorf(diag.Position{Filename: r.proj.Abs(change.Path)}, "this file would be removed, because no input yields it").
				Fix("if you give `ctrlgen generate` its inputs as arguments, list them under `inputs` in %s; else run it first", config.FileName)
			break
		}
	}
	return nil
}
