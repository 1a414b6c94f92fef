package generator

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/ctrlgen/ctrlgen/generator/internal/lock"
	"github.com/ctrlgen/ctrlgen/generator/internal/plan"
	"github.com/ctrlgen/ctrlgen/generator/internal/scratch"
)

// planner computes a plan from what is on disk now. It takes no lock.
type planner func(ctx context.Context, progress func(activity string)) (*Plan, error)

// origin is what a plan was computed from.
type origin struct {
	root     string
	revision lock.Revision
	replan   func() (*Plan, error)
}

// planUndisturbed computes a plan for the project that holds dir. If another run writes meanwhile, this one may have
// read half of its files, and starts again.
func planUndisturbed(ctx context.Context, dir string, progress func(string), compute planner) (*Plan, error) {
	before, err := lock.Current(ctx, dir)
	if err != nil {
		return nil, err
	}
	for {
		p, planErr := compute(ctx, progress)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		after, err := lock.Current(ctx, dir)
		if err != nil {
			return nil, err
		}
		if after != before {
			before = after
			continue
		}
		if planErr != nil {
			return nil, planErr
		}
		// By the time of Apply, the caller may have ended the context and its display of progress.
		replan := func() (*Plan, error) { return compute(context.WithoutCancel(ctx), func(string) {}) }
		p.origin = origin{root: p.Root, revision: after, replan: replan}
		return p, nil
	}
}

// generatePlanner returns the planner of a run of [Generate]. Each call sees the whole of the standard input.
func generatePlanner(opts Options) planner {
	var consumed bytes.Buffer
	stdin := &untilEOF{opts.Stdin}
	return func(ctx context.Context, progress func(string)) (*Plan, error) {
		opts := opts
		opts.Progress = progress
		if opts.Stdin != nil {
			opts.Stdin = io.MultiReader(bytes.NewReader(consumed.Bytes()), io.TeeReader(stdin, &consumed))
		}
		return generate(ctx, opts)
	}
}

// untilEOF reads no more after the end of its input, which a terminal would wait for again.
type untilEOF struct{ input io.Reader }

func (r *untilEOF) Read(p []byte) (int, error) {
	if r.input == nil {
		return 0, io.EOF
	}
	n, err := r.input.Read(p)
	if err == io.EOF {
		r.input = nil
	}
	return n, err
}

// Apply makes the changes. If one fails, it takes back the others.
//
// Runs on one project take turns to write. If another has written since the plan was made, or a file that the plan
// changes has been edited, Apply first computes the plan again from the same options. It then fails as [Generate] or
// [Init] would, or else p describes what was done.
func (p *Plan) Apply() error {
	if p.origin.replan == nil {
		return nil // no run has made this plan, so it has no changes
	}
	held, err := lock.Acquire(p.Root)
	if err != nil {
		return err
	}
	defer held.Release()

	if err := p.refresh(held.Revision); err != nil {
		return err
	}
	scratch.RemoveAbandoned()
	if err := plan.RemoveLeftovers(p.Root, p.changes); err != nil {
		return err
	}
	if len(p.changes) == 0 {
		return nil
	}
	if err := held.Advance(); err != nil {
		return err
	}
	return plan.Apply(p.Root, p.changes)
}

// refresh computes the plan again if the project is no longer as the plan found it.
func (p *Plan) refresh(current lock.Revision) error {
	if p.Root != p.origin.root {
		return nil // the caller sends the changes to another folder
	}
	if current == p.origin.revision && plan.FirstEdited(p.Root, p.changes) == "" {
		return nil
	}
	fresh, err := p.origin.replan()
	if err != nil {
		return err
	}
	if name := plan.FirstEdited(fresh.Root, fresh.changes); name != "" {
		return fmt.Errorf("another program keeps changing %s, so nothing was written: run again when it is done", name)
	}
	fresh.origin = origin{root: fresh.Root, revision: current, replan: p.origin.replan}
	*p = *fresh
	return nil
}
