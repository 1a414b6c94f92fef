package generator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/plan"
	"github.com/ctrlgen/ctrlgen/generator/internal/scaffold"
	"github.com/ctrlgen/ctrlgen/generator/internal/scratch"
)

// InitOptions describe a new project. It starts from either Kind or CRDs.
type InitOptions struct {
	// Module is the path of the new Go module.
	Module string
	// Dir is the project's folder, which must be absent or empty. Default: the working directory.
	Dir string
	// Kind is the first kind. Its Group is required.
	Kind *NewKind
	// CRDs are files and folders of CRD YAML, which are copied into the project. The first kind gets a controller.
	CRDs []string
	// Progress is told what the run is doing, from any goroutine. Default: nobody is told.
	Progress func(activity string)
}

// Init plans a whole project: generated, tidy, and with a tested controller. It builds it in a temporary folder, so
// nothing in Dir changes until [Plan.Apply]. If the options or the CRDs have faults, the error is an [*Error].
func Init(ctx context.Context, opts InitOptions) (*Plan, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	abs := func(name string) string {
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(workDir, name)
	}
	opts.Dir, opts.CRDs = abs(opts.Dir), slices.Clone(opts.CRDs)
	for i, name := range opts.CRDs {
		opts.CRDs[i] = abs(name)
	}
	if opts.Progress == nil {
		opts.Progress = func(string) {}
	}
	return planUndisturbed(ctx, opts.Dir, opts.Progress, func(ctx context.Context, progress func(string)) (*Plan, error) {
		opts := opts
		opts.Progress = progress
		return planProject(ctx, workDir, opts)
	})
}

// planProject is one run of Init. The paths in opts are absolute, and diagnostics show them relative to workDir.
func planProject(ctx context.Context, workDir string, opts InitOptions) (*Plan, error) {
	diags := &diag.List{Dir: workDir}
	files, origins, err := draftProject(opts, diags)
	if diagnostics, failed := export(diags.Sorted(), false); failed {
		return nil, &Error{Diagnostics: diagnostics}
	} else if err != nil {
		return nil, err
	}
	result, err := buildProject(ctx, opts, files)
	if failure, ok := errors.AsType[*Error](err); ok {
		// The copies will never exist, so faults are shown in the originals.
		for i, d := range failure.Diagnostics {
			if origin, ok := origins[filepath.ToSlash(d.Pos.Filename)]; ok {
				failure.Diagnostics[i].Pos.Filename = diags.Show(diag.Position{Filename: origin})
			}
		}
	}
	return result, err
}

// draftProject returns the files that do not come from the generator, and the original of each copied CRD file.
func draftProject(opts InitOptions, diags *diag.List) (files []emit.File, origins map[string]string, err error) {
	scaffold.CheckModule(opts.Module, diags)
	if !diags.Failed() {
		scaffold.CheckFolder(opts.Dir, opts.Module, opts.CRDs, diags)
	}
	switch {
	case (opts.Kind == nil) == (len(opts.CRDs) == 0):
		diags.Errorf(diag.Position{}, "a project starts from either a new kind or CRD YAML").
			Fix("give --kind and --group, or else --crd")
	case opts.Kind != nil:
		kind := scaffold.Kind(*opts.Kind)
		kind.Check(diags)
		if kind.Group == "" {
			diags.Errorf(diag.Position{}, "the kind needs an API group").
				Fix("name one with --group, such as shop.example.com")
		}
		kind.Version = cmp.Or(kind.Version, scaffold.DefaultVersion)
		if !diags.Failed() {
			files, err = scaffold.FromKind(opts.Module, kind)
		}
	default:
		if crds := scaffold.ReadCRDs(opts.CRDs, diags); crds != nil {
			files, err = scaffold.FromCRDs(opts.Module, crds)
			origins = crds.Origins
		}
	}
	return files, origins, err
}

// buildProject generates and tidies the drafted files in a temporary folder, and plans to copy the outcome.
func buildProject(ctx context.Context, opts InitOptions, files []emit.File) (*Plan, error) {
	temp, err := scratch.Dir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	temp, err = filepath.EvalSymlinks(temp)
	if err != nil {
		return nil, err
	}
	var drafts []plan.Change
	for _, file := range files {
		drafts = append(drafts, plan.Change{Path: file.Path, New: file.Content, Once: true})
	}
	if err := plan.Apply(temp, drafts); err != nil {
		return nil, err
	}
	goVars, err := gomod.Standalone(ctx, temp)
	if err != nil {
		return nil, err
	}
	result, err := generate(ctx, Options{Dir: temp, Progress: opts.Progress, goVars: goVars})
	if err != nil {
		return nil, err
	}
	if err := plan.Apply(temp, result.changes); err != nil {
		return nil, err
	}

	opts.Progress("tidying go.mod")
	result.Root, result.NextSteps, result.Manager, result.CRDs = opts.Dir, nil, "", nil
	if err := gomod.Tidy(ctx, temp, goVars); ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		result.NextSteps = append(result.NextSteps, "run `go mod tidy`, which failed here: "+lastLine(err.Error()))
	}
	if work := workspaceOf(opts.Dir); work != "" {
		_, err := os.Stat(filepath.Join(temp, gomod.CopyDir))
		result.NextSteps = append(result.NextSteps, joinWorkspace(work, opts.Dir, err == nil)...)
	}
	result.changes, err = planCopy(temp, opts.Dir, slices.Concat(drafts, result.changes))
	return result, err
}

// joinWorkspace returns the steps that make the new project in dir part of a workspace.
func joinWorkspace(work, dir string, hasCopy bool) []string {
	steps := []string{"run `go work use .` in the project, or set GOWORK=off: it lies in the workspace of " + work}
	if !hasCopy || !gomod.ReplacesRuntime(work) {
		return steps
	}
	copyDir := filepath.Join(dir, gomod.CopyDir)
	if rel, err := filepath.Rel(filepath.Dir(work), copyDir); err == nil && filepath.IsLocal(rel) {
		copyDir = "./" + filepath.ToSlash(rel)
	}
	return append(steps, fmt.Sprintf(
		"run `go work edit -replace %q` and `ctrlgen generate`: a workspace takes one copy of the runtime, and it has another",
		gomod.RuntimeModule+"="+copyDir))
}

// workspaceOf returns the go.work file that a new module in dir falls under, or "".
func workspaceOf(dir string) string {
	switch work := os.Getenv("GOWORK"); {
	case work == "off":
		return ""
	case filepath.IsAbs(work):
		return work
	}
	return scaffold.WorkspaceAbove(dir)
}

// planCopy plans to copy the files in from to a folder where they are absent. A file is marked as the user's if it is so
// in written.
func planCopy(from, to string, written []plan.Change) (changes []plan.Change, err error) {
	err = fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if _, err := os.Stat(filepath.Join(to, name)); err == nil && name[0] == '.' {
			return nil // the user's hidden files stay
		}
		content, err := os.ReadFile(filepath.Join(from, name))
		once := slices.ContainsFunc(written, func(c plan.Change) bool { return c.Once && c.Path == name })
		changes = append(changes, plan.Change{Path: name, New: content, Once: once})
		return err
	})
	slices.SortFunc(changes, func(a, b plan.Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func lastLine(text string) string {
	return strings.TrimSpace(text[strings.LastIndex(text, "\n")+1:])
}
