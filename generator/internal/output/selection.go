package output

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Names returns the names of some outputs, each once.
func Names(outputs []Output) []string {
	var names []string
	for _, o := range outputs {
		for _, name := range o.Names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Selection says which outputs a run writes and prunes. The project never has those that are skipped. Those that --only
// leaves out merely stay as they are, so that the others come out the same.
type Selection struct {
	all           []Output
	only, skipped map[string]bool
	// absent are those that a project has only if it asks for them, and that this one lacks.
	absent []string
}

// Select applies --only and skip to the outputs.
func Select(all []Output, only []string, skip []config.Text, diags *diag.List) Selection {
	s := Selection{all: all, only: map[string]bool{}, skipped: map[string]bool{}}
	for _, name := range only {
		s.add(s.only, config.Text{Value: strings.TrimSpace(name)}, diags)
	}
	for _, name := range skip {
		s.add(s.skipped, name, diags)
	}
	for _, name := range skip {
		s.checkDependents(name, diags)
	}
	return s
}

// add puts an output into a set, along with its parts.
func (s Selection) add(set map[string]bool, name config.Text, diags *diag.List) {
	if known := Names(s.all); !slices.Contains(known, name.Value) {
		diags.Errorf(name.Pos, "unknown output %q", name.Value).Fix("%s", diag.Choose(name.Value, known))
		return
	}
	set[name.Value] = true
	for _, o := range s.all {
		if o.PartOf == name.Value {
			for _, part := range o.Names {
				set[part] = true
			}
		}
	}
}

func (s Selection) checkDependents(skipped config.Text, diags *diag.List) {
	for _, o := range s.all {
		for name, required := range o.Requires {
			if !s.skipped[name] && slices.Contains(required, skipped.Value) {
				diags.Errorf(skipped.Pos, "%s do not build without the %s", name, skipped.Value).Fix("skip %s too", name)
			}
		}
	}
}

// Without returns the selection of a project that has not asked for some outputs.
func (s Selection) Without(names ...string) Selection {
	s.absent = slices.Concat(s.absent, names)
	return s
}

// Has reports whether the run writes an output.
func (s Selection) Has(name string) bool {
	return !s.skipped[name] && !slices.Contains(s.absent, name) && (!s.Partial() || s.only[name])
}

// Skips reports whether the project does without an output.
func (s Selection) Skips(name string) bool { return s.skipped[name] }

// Partial reports whether the run is for some outputs only.
func (s Selection) Partial() bool { return len(s.only) > 0 }

// Outputs returns those that the run writes, in whole or in part.
func (s Selection) Outputs() []Output {
	return slices.DeleteFunc(slices.Clone(s.all), func(o Output) bool { return !slices.ContainsFunc(o.Names, s.Has) })
}

// Needs reports whether an output of the run has one of the needs.
func (s Selection) Needs(needs Need) bool {
	if s.Skips(CRDName) {
		needs &^= CRDs
	}
	return slices.ContainsFunc(s.Outputs(), func(o Output) bool { return o.Needs&needs != 0 })
}

// Imports returns the packages that the run's files import whatever the input is.
func (s Selection) Imports() []string {
	var imports []string
	for _, o := range s.Outputs() {
		imports = append(imports, o.Imports...)
	}
	return imports
}

// Rewrites reports whether a file of an API package belongs to an output that the project has.
func (s Selection) Rewrites(file project.File) bool {
	return slices.ContainsFunc(s.all, func(o Output) bool {
		return o.Rewrites != nil && o.Rewrites(file) && !slices.ContainsFunc(o.Names, s.Skips)
	})
}
