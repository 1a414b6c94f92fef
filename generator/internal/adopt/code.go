package adopt

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// codeFindings are about the generated files in API packages.
type codeFindings struct {
	Outcome
	deepCopies, registers bool
	// inputs are empty if every API package is one.
	inputs []string
	header string
}

// findCode takes as inputs the packages that have generated files, and those that other outputs are made from.
func findCode(repo Repository, used []string) codeFindings {
	var f codeFindings
	apiDirs := repo.Source.APIDirs()
	for _, file := range repo.Source.Generated() {
		switch {
		case !file.IsDeepCopy() && !file.IsRegister():
			continue
		case !slices.Contains(apiDirs, file.Dir()):
			f.Left = append(f.Left, Item{Path: file.Path, What: "no marker in its package asks for it"})
		case file.IsDeepCopy():
			f.deepCopies = true
			f.Taken = append(f.Taken, Item{Path: file.Path, What: "deep copies"})
		default:
			f.registers = true
			f.Taken = append(f.Taken, Item{Path: file.Path, What: "registration"})
		}
		used = append(used, file.Dir())
	}
	for _, pkg := range repo.API.Packages {
		if len(pkg.Decls) == 0 { // it yields nothing yet
			used = append(used, repo.Project.Rel(pkg.Dir))
		}
	}
	unused := without(apiDirs, used)
	f.inputs = patterns(without(apiDirs, unused), unused)
	for _, dir := range unused {
		f.Left = append(f.Left, Item{Path: dir, What: "it has API markers, but nothing was generated from them"})
	}
	for _, module := range repo.Project.OtherModules {
		if hasMarkers(repo.Project, module) {
			f.Left = append(f.Left, Item{Path: module.Dir, What: "a module that this one does not build with: run `ctrlgen adopt` there"})
		}
	}
	f.header = findHeader(repo)
	return f
}

func hasMarkers(proj *project.Project, module project.Module) bool {
	found := false
	_ = proj.Walk(module.Dir, func(name string) error { // what cannot be read has none
		found = found || path.Ext(name) == ".go" && anyMarker.Match(read(proj, name))
		return nil
	})
	return found
}

var (
	anyMarker  = regexp.MustCompile(`(?m)^// ?\+(genclient|groupName|kubebuilder:(object|rbac))`)
	headerName = regexp.MustCompile(`(?i)boilerplate|licen[sc]e|header|copyright`)
	notWording = regexp.MustCompile(`YEAR|[^\pL]`)
)

// findHeader returns the file with the licence that the generated files start with, unless it is in the usual place.
func findHeader(repo Repository) string {
	licence := notWording.ReplaceAllString(repo.Source.UpstreamLicence(), "")
	holds := func(name string) bool {
		return notWording.ReplaceAllString(string(read(repo.Project, name)), "") == licence
	}
	if licence == "" || holds(project.DefaultHeader) {
		return ""
	}
	for _, name := range repo.Project.Files {
		if headerName.MatchString(name) && !strings.HasSuffix(name, "_test.go") && holds(name) {
			return name
		}
	}
	return ""
}
