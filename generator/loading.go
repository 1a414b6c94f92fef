package generator

import (
	"context"
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/clients"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// hidden stands in for a file that the loader must not see.
const hidden = "//go:build ignore\n\npackage hidden\n"

func (r *run) load(ctx context.Context) (err error) {
	r.opts.Progress("loading packages")
	var patterns, expected []string
	for _, dependency := range r.inputs.dependencies {
		patterns = append(patterns, dependency.Value)
	}
	if r.selected.has(outputApplyConfiguration, outputClientset, outputListers, outputInformers) {
		expected = slices.Concat(clients.Imports(), patterns)
	}
	r.probe = r.module.Probe(ctx, expected)
	for _, dir := range r.inputs.dirs {
		patterns = append(patterns, r.proj.Import(dir))
	}
	if len(patterns)+len(r.referenced)+len(r.outside) == 0 {
		r.program = &load.Program{}
		return nil
	}

	// What an earlier run wrote may be stale or broken, and must not shape this one.
	for _, s := range r.proj.Sources {
		ours := s.IsDeepCopy() && !r.selected.skipped[outputDeepCopy] || s.IsRegister() && !r.selected.skipped[outputRegister]
		if ours && slices.Contains(r.inputs.dirs, s.Dir()) {
			r.overlay[r.proj.Abs(s.Path)] = []byte(hidden)
		}
	}
	attempt := func() error {
		overlay := r.module.Staged()
		maps.Copy(overlay, r.overlay)
		r.program, err = load.Load(ctx, load.Request{
			Dir: r.proj.Root, Env: r.module.Env(), BuildFlags: r.module.BuildFlags(), Tags: r.module.Tags(), Overlay: overlay,
			Inputs: patterns, Referenced: slices.Concat(r.referenced, r.outside), Owns: r.proj.Owns,
		})
		return err
	}
	if err = attempt(); err != nil || len(r.program.Missing) > 0 {
		// A new module lacks even the requirements of its API types.
		wanted := slices.Concat([]string{model.MetaV1}, r.referenced, r.inputImports())
		for _, dependency := range r.inputs.dependencies {
			wanted = append(wanted, dependency.Value)
		}
		if r.module.Provide(ctx, slices.DeleteFunc(wanted, func(p string) bool { return !r.module.CanProvide(p) })) == nil {
			err = attempt()
		}
	}
	if err == nil {
		r.reportUnloadable()
	}
	return err
}

// reportUnloadable reports inputs that are absent or do not parse. A missing import matters only if the API's types need it,
// which the model finds out.
func (r *run) reportUnloadable() {
	for _, missing := range r.program.Missing {
		if missing.Pos.IsValid() {
			continue
		}
		for _, dependency := range r.inputs.dependencies {
			if dependency.Value == missing.Path {
				missing.Pos = dependency.Pos
			}
		}
		if !slices.Contains(r.referenced, missing.Path) && !slices.Contains(r.outside, missing.Path) {
			r.diags.Errorf(missing.Pos, "cannot load %s: %s", missing.Path, missing.Reason)
		}
	}
	for _, pkg := range r.program.Inputs {
		for _, e := range pkg.SyntaxErrors {
			r.diags.Errorf(e.Pos, "%s", e.Message).Fix("mend the Go syntax")
		}
	}
}
