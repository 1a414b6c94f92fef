package generator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/adopt"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/plan"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/resolve"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// AdoptOptions configure [Adopt].
type AdoptOptions struct {
	// Dir is any folder of the module. File names in diagnostics start at its root. Default: the working directory.
	Dir string
	// Progress is told what the run is doing, from any goroutine. Default: nobody is told.
	Progress func(activity string)
}

// Adoption is a plan that writes a ctrlgen.yaml and generates, with a report of what it does.
type Adoption struct {
	Plan *Plan
	// TakenOver are the outputs that ctrlgen writes from now on, and LeftAlone those that it does not, with the reason.
	TakenOver, LeftAlone []AdoptionItem
	// ChangesOfMeaning are those in what is taken over.
	ChangesOfMeaning []AdoptionItem
	// ScriptEdits are for the user to make.
	ScriptEdits []ScriptEdit
}

// AdoptionItem is a line of the report, about a file or a folder.
type AdoptionItem struct {
	// Path is relative to the project's root, with forward slashes.
	Path, Message string
	Details       []string
}

// ScriptEdit is a command in a Makefile or another script that ctrlgen does the work of.
type ScriptEdit struct {
	// Path is relative to the project's root, with forward slashes.
	Path string
	Line int
	// Old is the command, in one line. New are the commands to put in its place.
	Old string
	New []string
	// Note says what New cannot. It may be empty.
	Note string
}

// Adopt finds out what controller-gen and code-generator write in a project that has no ctrlgen.yaml, and plans to write
// the same. It runs none of the project's scripts. If the project has faults, the error is an [*Error].
func Adopt(ctx context.Context, options AdoptOptions) (*Adoption, error) {
	opts, err := Options{Dir: options.Dir, Progress: options.Progress}.complete()
	if err != nil {
		return nil, err
	}
	if root, ok := config.ProjectRoot(opts.Dir); ok {
		opts.Dir = root // all paths of the report start there
	}
	adoption := new(Adoption)
	adoption.Plan, err = planUndisturbed(ctx, opts.Dir, opts.Progress, func(ctx context.Context, progress func(string)) (*Plan, error) {
		opts := opts
		opts.Progress = progress
		p, findings, err := adoptWhatWorks(ctx, opts)
		if err == nil {
			adoption.describe(findings, p.changes)
		}
		return p, err
	})
	if err != nil {
		return nil, err
	}
	return adoption, nil
}

var errTwins = errors.New("each API package declares the group and version of another: name one of them as an input of `ctrlgen generate`")

// adoptWhatWorks leaves out the API packages that keep the rest from being generated.
func adoptWhatWorks(ctx context.Context, opts Options) (*Plan, *adopt.Findings, error) {
	found, err := survey(ctx, opts, nil, nil)
	for err == nil {
		faults := found.Twins()
		var failure error
		if len(faults) == 0 {
			var p *Plan
			if p, failure = planAdoption(ctx, opts, found); failure == nil {
				return p, found, nil
			}
			faults = faultsByPackage(failure, found)
		}
		all, inputs := found.Without(faults)
		if len(faults) == 0 || len(inputs) == 0 {
			return nil, nil, cmp.Or(failure, errTwins)
		}
		found, err = survey(ctx, opts, all, inputs)
	}
	return nil, nil, err
}

// faultsByPackage sorts the errors that lie in input packages. The run's folder is the project's root.
func faultsByPackage(err error, found *adopt.Findings) adopt.Faults {
	faults := adopt.Faults{}
	if failure, ok := errors.AsType[*Error](err); ok {
		for _, d := range failure.Diagnostics {
			if dir := filepath.ToSlash(filepath.Dir(d.Pos.Filename)); !d.Warning && path.Ext(d.Pos.Filename) == ".go" && found.IsInput(dir) {
				faults[dir] = append(faults[dir], firstLine(d))
			}
		}
	}
	return faults
}

func firstLine(d Diagnostic) string {
	line, _, _ := strings.Cut(d.String(), "\n")
	return line
}

// survey reads a project as it is, but for some faulty packages. Faults that do not stop the reading are left to the run that generates.
func survey(ctx context.Context, opts Options, faulty adopt.Faults, inputs []string) (*adopt.Findings, error) {
	var findings *adopt.Findings
	reported, finished := diagnose(opts.Dir, func(diags *diag.List) error {
		repo, err := readRepository(ctx, opts, inputs, diags)
		if err != nil {
			return err
		}
		opts.Progress("looking for generated files")
		repo.Faulty = faulty
		findings = adopt.Survey(repo)
		return nil
	})
	if finished {
		return findings, nil
	}
	diagnostics, _ := export(reported, false)
	return nil, &Error{Diagnostics: diagnostics}
}

func readRepository(ctx context.Context, opts Options, inputs []string, diags *diag.List) (repo adopt.Repository, err error) {
	bare := project.Open(opts.Dir, project.Overrides{}, diags)
	if bare == nil {
		return repo, diag.ErrReported
	}
	if bare.Exists(config.FileName) {
		diags.Errorf(diag.Position{Filename: bare.Abs(config.FileName)}, "the project has been set up for ctrlgen already").
			Fix("run `ctrlgen generate`; or delete this file, to have it worked out again")
		return repo, diag.ErrReported
	}
	if opts.config, err = adopt.SurveyConfig(adopt.Modules(bare), inputs); err != nil {
		return repo, err
	}
	ws, err := open(ctx, opts, diags.Stage())
	if err != nil {
		return repo, err
	}
	in, err := read(ctx, opts, ws, diags)
	if err != nil {
		return repo, err
	}
	if len(in.declared.controllers) > 0 {
		diags.Errorf(in.declared.controllers[0].Uses[0].Pos, "the project has a ctrlgen controller, so there is nothing to adopt").
			Fix("run `ctrlgen generate`")
		return repo, diag.ErrReported
	}
	permissions := resolve.Permissions(new(model.API), nil, nil, nil, in.declared.rules)
	return adopt.Repository{
		Project: ws.project, Source: ws.source, API: in.api, Permissions: permissions, ClientGo: ws.module.ClientGo(ctx),
	}, nil
}

// planAdoption generates with the settings that were found. Where that fails, or the clients would lose part of their
// API, it gives up as little as it can, and tries again.
func planAdoption(ctx context.Context, opts Options, found *adopt.Findings) (*Plan, error) {
	p, err := tryAdoption(ctx, opts, found)
	if _, faulty := errors.AsType[*Error](err); faulty {
		p, err = retreat(ctx, opts, found, err)
	}
	if err != nil {
		return nil, err
	}
	p = followOlderGenerator(ctx, opts, found, p)
	lost := lostExports(p.changes, found.InClients)
	if len(lost) > 0 && found.LeaveClients("ctrlgen's would lack some of the exported API", lost) {
		return tryAdoption(ctx, opts, found)
	}
	return p, nil
}

// followOlderGenerator looks for an older code-generator that gives the clients just the exported API that they have, or
// else all of it. A repository's generator often lags behind its client-go.
func followOlderGenerator(ctx context.Context, opts Options, found *adopt.Findings, best *Plan) *Plan {
	loses := func(p *Plan) bool { return len(lostExports(p.changes, found.InClients)) > 0 }
	isSame := func(p *Plan) bool { return !loses(p) && len(gainedExports(p.changes, found.InClients)) == 0 }
	for _, older := range found.OlderClients() {
		if isSame(best) {
			break
		}
		p, err := tryAdoption(ctx, opts, older)
		if err != nil || loses(p) && !loses(best) {
			break // those before it lack still more
		}
		if isSame(p) || loses(best) && !loses(p) {
			best, *found = p, *older
		}
	}
	return best
}

// retreat makes concessions until a project generates, the smallest first.
func retreat(ctx context.Context, opts Options, found *adopt.Findings, failure error) (*Plan, error) {
	for _, concede := range []func(*adopt.Findings){
		func(f *adopt.Findings) { f.WarnOfUnknown = true },
		(*adopt.Findings).LeaveFaultyCRDs,
		func(f *adopt.Findings) { f.LeaveClients("ctrlgen reports faults", errorLines(failure)) },
		func(f *adopt.Findings) { f.LeaveRoles("ctrlgen reports faults", errorLines(failure)) },
	} {
		tried := *found
		concede(&tried)
		p, err := tryAdoption(ctx, opts, &tried)
		if err == nil {
			*found = tried
			return p, nil
		}
		// A concession that changes nothing is not needed.
		if !slices.Equal(errorLines(err), errorLines(failure)) {
			*found, failure = tried, err
		}
	}
	return nil, failure
}

func errorLines(err error) []string {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return []string{err.Error()}
	}
	var lines []string
	for _, d := range failure.Diagnostics {
		if !d.Warning {
			lines = append(lines, firstLine(d))
		}
	}
	return lines
}

// tryAdoption plans a run with a ctrlgen.yaml that is not written yet.
func tryAdoption(ctx context.Context, opts Options, found *adopt.Findings) (_ *Plan, err error) {
	if outcome := found.Outcome(); len(outcome.Taken) == 0 {
		return nil, nothingToAdopt(outcome.Left)
	}
	if opts.config, err = found.Config(); err != nil {
		return nil, err
	}
	p, err := generate(ctx, opts)
	if err != nil {
		return nil, err
	}
	p.changes = append(p.changes, plan.Change{Path: config.FileName, New: opts.config, Once: true})
	slices.SortFunc(p.changes, func(a, b plan.Change) int { return strings.Compare(a.Path, b.Path) })
	p.Notes = nil // they are among the changes of meaning
	return p, nil
}

func nothingToAdopt(left []adopt.Item) error {
	message := "found no output of controller-gen or code-generator that ctrlgen can take over"
	for _, item := range left {
		message += fmt.Sprintf("\n\t%s: %s", item.Path, item.Message)
		for _, detail := range item.Details {
			message += "\n\t\t" + detail
		}
	}
	return errors.New(message + "\n\trun those generators first if their files are not checked in, or start afresh with `ctrlgen generate`")
}

// describe fills in the report. It adds what only the plan shows: files that come or go, and methods that go.
func (a *Adoption) describe(found *adopt.Findings, changes []plan.Change) {
	outcome := found.Outcome()
	a.TakenOver, a.LeftAlone, a.ChangesOfMeaning = adoptionItems(outcome.Taken), adoptionItems(outcome.Left), adoptionItems(outcome.Changes)
	a.ScriptEdits = nil
	for _, edit := range found.Edits() {
		a.ScriptEdits = append(a.ScriptEdits, ScriptEdit(edit))
	}
	for _, change := range changes {
		what := ""
		switch {
		case change.Path == config.FileName || path.Base(change.Path) == "go.sum":
		case path.Base(change.Path) == "go.mod":
			what = "it gains what the generated code imports"
		case change.Old == nil:
			what = "this file is new"
		case change.New == nil:
			what = "this file is removed"
		}
		if what != "" {
			a.ChangesOfMeaning = append(a.ChangesOfMeaning, AdoptionItem{Path: change.Path, Message: what})
		}
	}
	lost, gained := changedExports(changes)
	if len(gained) > 0 {
		item := AdoptionItem{Path: ".", Message: "generated declarations that are new", Details: firstFew(gained)}
		a.ChangesOfMeaning = append(a.ChangesOfMeaning, item)
	}
	if len(lost) > 0 {
		a.ChangesOfMeaning = append(a.ChangesOfMeaning, AdoptionItem{Path: ".", Message: "generated declarations that go", Details: lost})
	}
}

// firstFew shortens a long list, and says by how much.
func firstFew(lines []string) []string {
	const shown = 10
	if len(lines) <= shown+1 {
		return lines
	}
	return append(lines[:shown:shown], fmt.Sprintf("and %d more", len(lines)-shown))
}

func adoptionItems(items []adopt.Item) []AdoptionItem {
	var public []AdoptionItem
	for _, item := range items {
		public = append(public, AdoptionItem(item))
	}
	return public
}
