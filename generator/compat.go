package generator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/compat"
	"github.com/ctrlgen/ctrlgen/generator/internal/configcheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/gitfiles"
	"github.com/ctrlgen/ctrlgen/generator/internal/markercheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/crd"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// CompatOptions configure [Compat]. Relative paths start at Dir.
type CompatOptions struct {
	// Dir is any folder of the project. Default: the working directory.
	Dir string
	// Against is the earlier state: a file or a folder of CRDs, or else a git ref.
	Against string
	// Path is a file or a folder with the CRDs as they are now. Default: those that the project's inputs give.
	Path string
	// Progress is told what the run is doing, from any goroutine. Default: nobody is told.
	Progress func(activity string)
}

// Comparison is what [Compat] has found.
type Comparison struct {
	// Findings are sorted by CRD, version and path.
	Findings []Finding
	// New are the names of the CRDs that the earlier state lacks, and that were not compared. They are sorted.
	New []string
	// Warnings are about the present CRDs, and about accepted changes that were not found. They are sorted by position.
	Warnings []Diagnostic
}

// Finding is a change of a CRD that breaks its clients, or may surprise them.
type Finding struct {
	// ID tells it from all others, and is what ctrlgen.yaml accepts it by. Name is its first word, such as field-removed.
	ID, Name string
	// Breaking is true if an object or a request that was valid may be refused, lost or read otherwise.
	Breaking bool
	// CRD is the definition's name. Version and Path are empty if the change is to all of that.
	CRD, Version, Path string
	// Pos is in the Go types if the CRD is made from those. The file's name is as in a [Diagnostic].
	Pos             token.Position
	Message, Remedy string
	// Example is an object that the old schema takes, and Refusal what a server says of it with the new one. Both may be empty.
	Example json.RawMessage
	Refusal string
	// AcceptedReason is the reason that ctrlgen.yaml gives for it. It is empty if the change is not accepted.
	AcceptedReason string
}

// Compat compares CRDs with an earlier state, and writes nothing. If either has faults, the error is an [*Error].
func Compat(ctx context.Context, options CompatOptions) (*Comparison, error) {
	opts, err := Options{Dir: options.Dir, Only: []string{crd.Name}, Progress: options.Progress}.complete()
	if err != nil {
		return nil, err
	}
	diags := &diag.List{Dir: opts.Dir}
	var result *Comparison
	err = diag.Guard(func() (err error) {
		result, err = compareStates(ctx, opts, options, diags)
		return err
	})()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if isFailure(err) {
		diags.Errorf(diag.Position{}, "%v", err)
	}
	diagnostics, _ := export(diags.Sorted(), false)
	if err != nil {
		return nil, &Error{Diagnostics: slices.DeleteFunc(diagnostics, func(d Diagnostic) bool { return d.Warning })}
	}
	result.Warnings = slices.DeleteFunc(diagnostics, func(d Diagnostic) bool { return !d.Warning })
	return result, nil
}

func compareStates(ctx context.Context, opts Options, options CompatOptions, diags *diag.List) (*Comparison, error) {
	now, err := currentCRDs(ctx, opts, options.Path, diags)
	if err != nil {
		return nil, err
	}
	earlierDiags := diags.Stage()
	before, err := earlierCRDs(ctx, opts, options.Against, now, earlierDiags)
	if err != nil {
		return nil, err
	}
	earlierDiags.Drop(func(d *diag.Diagnostic) bool { return d.Warning }) // nobody can fix a release

	opts.Progress("comparing")
	result := &Comparison{New: compat.New(before, now.crds)}
	for _, finding := range compat.Compare(before, now.crds) {
		result.Findings = append(result.Findings, exportFinding(finding, now.accepted, diags))
	}
	warnOfUnusedAccepts(now.accepted, result.Findings, before, diags)
	if now.ws != nil {
		silence(*now.ws, diags)
	}
	return result, nil
}

// warnOfUnusedAccepts passes over the entries for CRDs that were not compared, which another run may need.
func warnOfUnusedAccepts(accepted []config.Accepted, findings []Finding, before []compat.CRD, diags *diag.List) {
	for _, entry := range accepted {
		id := entry.Finding.Value
		isCompared := slices.ContainsFunc(before, func(old compat.CRD) bool { return old.Name == compat.CRDOf(id) })
		isUsed := slices.ContainsFunc(findings, func(f Finding) bool { return f.ID == id })
		if isCompared && !isUsed {
			diags.Warnf(entry.Finding.Pos, "there is no finding %s to accept", id).
				Fix("remove the entry if its change is released, or it will hide the next such change")
		}
	}
}

func exportFinding(f compat.Finding, accepted []config.Accepted, diags *diag.List) Finding {
	finding := Finding{
		ID: f.ID(), Name: f.Name, Breaking: f.Breaking, CRD: f.CRD, Version: f.Version, Path: f.Path,
		Pos: diags.Relative(f.Pos), Message: f.Message, Remedy: f.Remedy,
	}
	if f.Example != nil {
		finding.Example, finding.Refusal = f.Example.JSON, f.Example.Refusal
	}
	if i := slices.IndexFunc(accepted, func(a config.Accepted) bool { return a.Finding.Value == finding.ID }); i >= 0 {
		finding.AcceptedReason = strings.TrimSpace(accepted[i].Reason.Value)
	}
	return finding
}

// currentState is the CRDs as they are now, with what is needed to find them in an earlier commit.
type currentState struct {
	crds     []compat.CRD
	accepted []config.Accepted
	// dir is a folder in the repository, and paths are the files and folders of CRDs from there.
	dir   string
	paths []string
	// ws is nil unless the CRDs are a project's own.
	ws    *workspace
	kinds compat.Kinds
}

func currentCRDs(ctx context.Context, opts Options, path string, diags *diag.List) (currentState, error) {
	if path == "" {
		return projectCRDs(ctx, opts, diags)
	}
	path, own := opts.abs(path), diags.Stage()
	now := currentState{dir: filepath.Dir(path), paths: []string{filepath.Base(path)}}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		now.dir, now.paths = path, []string{"."}
	}
	sources, err := crdread.Open(path)
	if err != nil {
		own.Errorf(diag.Position{}, "%v", err).Fix("name a CRD file, or a folder of CRD files")
		return now, diag.ErrReported
	}
	now.crds = compat.FromYAML(crdread.Read(sources, own))

	if root, ok := config.ProjectRoot(opts.Dir); ok {
		file := filepath.Join(root, config.FileName)
		settings, err := os.ReadFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return now, err
		}
		now.accepted = configcheck.Parse(file, settings, own).Compat.Accept
	}
	return now, own.Err()
}

// projectCRDs builds the CRDs from the inputs, so that they need not have been generated.
func projectCRDs(ctx context.Context, opts Options, diags *diag.List) (currentState, error) {
	ws, err := open(ctx, opts, diags.Stage())
	if err != nil {
		return currentState{}, err
	}
	markers := markercheck.Start(ws.source, ws.project.Config, diags.Stage())
	in, err := read(ctx, opts, ws, diags)
	checked := markers.Finish(in.unusedDirs(ws))
	if err != nil {
		return currentState{}, err
	}
	generated, err := buildAllCRDs(ws, in.api, diags.Stage())
	if err := cmp.Or(err, reportedUnless(!in.faultyAPI && !checked.Failed)); err != nil {
		return currentState{}, err
	}

	now := currentState{
		crds:     slices.Concat(compat.FromGo(in.api, generated), compat.FromYAML(in.types.CRDs)),
		accepted: ws.project.Config.Compat.Accept,
		dir:      ws.project.Root,
		ws:       &ws,
		kinds:    compat.Kinds{Read: kindsOf(in.types.CRDs)},
	}
	for _, crd := range generated.All {
		now.kinds.Generated = append(now.kinds.Generated, crd.Kinds[0].GroupKind())
	}
	for _, input := range ws.inputs.CRDs {
		now.paths = append(now.paths, ws.project.Rel(input.Value))
	}
	return now, nil
}

func earlierCRDs(ctx context.Context, opts Options, against string, now currentState, diags *diag.List) ([]compat.CRD, error) {
	var sources []crdread.Source
	var err error
	if _, statErr := os.Stat(opts.abs(against)); statErr == nil {
		sources, err = crdread.Open(opts.abs(against))
	} else {
		sources, err = committedCRDs(ctx, against, now, diags)
	}
	if err != nil {
		return nil, err
	}
	crds := crdread.Read(sources, diags)
	return compat.FromYAML(crds), diags.Err()
}

func committedCRDs(ctx context.Context, ref string, now currentState, diags *diag.List) ([]crdread.Source, error) {
	commit, err := gitfiles.Open(ctx, now.dir, ref)
	if err != nil {
		diags.Errorf(diag.Position{}, "%q is no file, no folder and no commit (%v)", ref, err).
			Fix("name the CRDs of the last release, or its tag; a shallow clone needs `git fetch --tags` first")
		return nil, diag.ErrReported
	}
	sources, err := now.sourcesAt(ctx, compat.Revision{Commit: commit, Ref: ref})
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		diags.Errorf(diag.Position{}, "%s has none of these CRDs", ref).
			Fix("name a commit that has them; if they are not committed, name a file or a folder that holds the released ones")
	}
	return sources, diags.Err()
}

// sourcesAt returns the CRDs as a revision has them.
func (now currentState) sourcesAt(ctx context.Context, revision compat.Revision) ([]crdread.Source, error) {
	if now.ws == nil {
		return revision.Files(ctx, now.paths...)
	}
	paths, err := revision.Inputs(ctx, now.ws.project)
	if err != nil {
		return nil, err
	}
	inputs, err := revision.Files(ctx, paths...)
	if err == nil && len(inputs) == 0 {
		inputs, err = revision.Files(ctx, now.paths...) // they may have been named on the command line then
	}
	if err != nil {
		return nil, err
	}
	kinds := now.kinds
	kinds.Found = kindsIn(inputs)
	others, err := revision.CRDsOutsideInputs(ctx, now.ws.project, kinds)
	return slices.Concat(inputs, others), err
}

// kindsIn leaves the faults of the sources to the reading that compares them.
func kindsIn(sources []crdread.Source) []project.GroupKind {
	return kindsOf(crdread.Read(sources, new(diag.List)))
}

func kindsOf(crds []*crdread.CRD) []project.GroupKind {
	kinds := make([]project.GroupKind, len(crds))
	for i, crd := range crds {
		kinds[i] = project.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
	}
	return kinds
}
