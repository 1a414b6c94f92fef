package adopt

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Faults are messages by the folder of the API package that they are about.
type Faults map[string][]string

var forTests = regexp.MustCompile(`(?i)test|fixture|fake|mock|e2e|example`)

// Twins returns the API packages that declare the group and version of another, as fixtures of tests do. Where only one
// of them is not named like a fixture, that is the real one.
func (f *Findings) Twins() Faults {
	dirs := map[string][]string{}
	for _, pkg := range f.repo.API.Served() {
		dirs[pkg.APIVersion()] = append(dirs[pkg.APIVersion()], f.repo.Project.Rel(pkg.Dir))
	}
	twins := Faults{}
	for version, all := range dirs {
		if len(all) == 1 {
			continue
		}
		leave := all
		if plain := slices.DeleteFunc(slices.Clone(all), forTests.MatchString); len(plain) == 1 {
			leave = without(all, plain)
		}
		for _, dir := range leave {
			twins[dir] = []string{version + " is also declared in " + strings.Join(without(all, []string{dir}), ", ")}
		}
	}
	return twins
}

// IsInput reports whether a folder holds one of the API packages that were read.
func (f *Findings) IsInput(dir string) bool {
	return slices.Contains(f.repo.Source.APIDirs(), dir) && f.repo.Faulty[dir] == nil
}

// Without returns the faults of all packages that a new survey must leave out, and the inputs that it then has. There
// are none if no package remains.
func (f *Findings) Without(more Faults) (all Faults, inputs []string) {
	all = Faults{}
	maps.Copy(all, f.repo.Faulty)
	maps.Copy(all, more)
	left := slices.Collect(maps.Keys(all))
	return all, patterns(without(f.repo.Source.APIDirs(), left), left)
}
