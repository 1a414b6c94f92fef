package markercheck

import (
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Running is a check that goes on beside the loader.
type Running struct {
	done     errgroup.Group
	diags    *diag.List
	found    *diag.List
	nearMiss diag.Position
}

// Start starts to check the files that hold markers. Nothing is reported until [Running.Finish].
func Start(tree *source.Tree, settings config.Config, diags *diag.List) *Running {
	r := &Running{diags: diags, found: diags.Detached()}
	r.done.Go(diag.Guard(func() error {
		r.nearMiss = check(tree, settings, r.found)
		return nil
	}))
	return r
}

// Result is the outcome of a check.
type Result struct {
	Failed bool
	// NearMiss is the first marker that was meant to make a kind and does not, if there is one.
	NearMiss diag.Position
}

// Finish reports the findings, but for those in some folders that the run has no use for. Their names are absolute.
func (r *Running) Finish(unused []string) Result {
	if err := r.done.Wait(); err != nil {
		r.diags.Errorf(diag.Position{}, "%v", err)
	}
	r.diags.TakeIf(r.found, func(d *diag.Diagnostic) bool { return !slices.Contains(unused, filepath.Dir(d.Pos.Filename)) })
	return Result{Failed: r.diags.Failed(), NearMiss: r.nearMiss}
}
