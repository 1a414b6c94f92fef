package adopt

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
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
func findCode(repo Repository, s scripts, used []string) codeFindings {
	var f codeFindings
	apiDirs := repo.Source.APIDirs()
	for _, file := range repo.Source.Generated() {
		switch {
		case !file.IsDeepCopy() && !file.IsRegister():
			continue
		case repo.Faulty[file.Dir()] != nil:
			continue
		case !slices.Contains(apiDirs, file.Dir()):
			f.Left = append(f.Left, Item{Path: file.Path, Message: "no marker in its package asks for it"})
		case file.IsDeepCopy():
			f.deepCopies = true
			f.Taken = append(f.Taken, Item{Path: file.Path, Message: "deep copies"})
		default:
			f.registers = true
			f.Taken = append(f.Taken, Item{Path: file.Path, Message: "registration"})
		}
		used = append(used, file.Dir())
	}
	for _, pkg := range repo.API.Packages {
		switch dir := repo.Project.Rel(pkg.Dir); {
		case len(pkg.Decls) == 0: // it yields nothing yet
			used = append(used, dir)
		case !slices.Contains(used, dir) && pkg.AsksForDeepCopies():
			f.Left = append(f.Left, Item{Path: dir, Message: "it has API markers, but nothing was generated from them"})
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(repo.Faulty)) {
		f.Left = append(f.Left, Item{Path: dir, Message: "ctrlgen cannot generate for this package", Details: repo.Faulty[dir]})
	}
	unused := without(apiDirs, used)
	f.inputs = patterns(without(apiDirs, unused), unused)
	for _, module := range repo.Project.OtherModules {
		if hasMarkers(repo.Source.Reader, module) {
			f.Left = append(f.Left, Item{Path: module.Dir, Message: "a module that this one does not build with: run `ctrlgen adopt` there"})
		}
	}
	f.header = findHeader(repo, s)
	return f
}

// Modules returns the folders of the nested modules that a project builds with, and that have markers or clients.
func Modules(proj *project.Project) []string {
	var dirs []string
	reader := source.NewReader(proj)
	for _, module := range proj.OtherModules {
		if proj.BuildsWith(module) && hasMarkers(reader, module) {
			dirs = append(dirs, module.Dir)
		}
	}
	return dirs
}

// hasMarkers is also true of a module with a generated clientset.
func hasMarkers(reader *source.Reader, module project.Module) bool {
	return slices.ContainsFunc(reader.FilesOf(module), func(file *source.File) bool {
		return file.IsAPI() || file.Author == project.ClientGen || file.HasMarker("kubebuilder:rbac")
	})
}

var (
	headerName   = regexp.MustCompile(`(?i)boilerplate|licen[sc]e|header|copyright`)
	headerOption = regexp.MustCompile(`(?:headerFile|--boilerplate|--go-header-file)[= ]+([^\s,]+)`)
	notWording   = regexp.MustCompile(`YEAR|[\d\s/*]`)
)

// findHeader returns the file with the licence that the generated files start with, unless it is in the usual place.
func findHeader(repo Repository, s scripts) string {
	licence := notWording.ReplaceAllString(repo.Source.UpstreamLicence(), "")
	holds := func(name string) bool {
		return notWording.ReplaceAllString(string(read(repo.Project, name)), "") == licence
	}
	if licence == "" || holds(project.DefaultHeader) {
		return ""
	}
	for _, c := range s.commands {
		if found := headerOption.FindStringSubmatch(c.text); found != nil && holds(c.resolve(found[1])) {
			return c.resolve(found[1])
		}
	}
	for _, name := range slices.Concat(repo.Project.Files, s.besideIncluded) {
		if headerName.MatchString(name) && !strings.HasSuffix(name, "_test.go") && holds(name) {
			return name
		}
	}
	return ""
}
