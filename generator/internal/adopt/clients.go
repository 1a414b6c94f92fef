package adopt

import (
	"go/ast"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// clientOutput is one of the four, with the file by which its folder is known.
type clientOutput struct {
	name, what string
	// usualDir is relative to the folder above them all.
	usualDir string
	authors  []project.Author
	// file lies depth folders below the output's.
	file  string
	depth int
}

const applyConfiguration = "applyconfiguration"

func clientOutputs() []clientOutput {
	by := func(authors ...project.Author) []project.Author { return append(authors, project.Ctrlgen) }
	return []clientOutput{
		{applyConfiguration, "apply configurations", applyConfiguration, by(project.ApplyGen, project.ControllerGen), "utils.go", 0},
		{"clientset", "the clientset", "clientset/versioned", by(project.ClientGen), "clientset.go", 0},
		{"listers", "listers", "listers", by(project.ListerGen), "expansion_generated.go", 2},
		{"informers", "informers", "informers/externalversions", by(project.InformerGen), "factory.go", 0},
	}
}

// clientFindings are about the clientset, listers, informers and apply configurations.
type clientFindings struct {
	Outcome
	// dirs has the folder of each output that is taken over.
	dirs     map[string]string
	settings clientSettings
	// packages are the folders of the API packages that they are for.
	packages []string
}

func findClients(repo Repository) clientFindings {
	f := clientFindings{dirs: map[string]string{}}
	several := false
	for _, o := range clientOutputs() {
		dirs := o.find(repo.Project)
		several = several || len(dirs) > 1
		for _, dir := range dirs {
			f.dirs[o.name] = dir
			f.Taken = append(f.Taken, Item{Path: dir, Message: o.what})
		}
	}
	if several {
		f.leave("ctrlgen writes one set of clients for a project, and there are several", nil)
	}
	if len(f.dirs) > 0 {
		f.readGenerated(repo)
	}
	return f
}

// find leaves out the clients of internal versions, which ctrlgen does not write.
func (o clientOutput) find(proj *project.Project) []string {
	var dirs []string
	for _, name := range proj.Files {
		if path.Base(name) != o.file || strings.Contains(name, "/internalversion/") ||
			!slices.Contains(o.authors, project.AuthorOf(name, read(proj, name))) {
			continue
		}
		for range o.depth + 1 {
			name = path.Dir(name)
		}
		dirs = append(dirs, name)
	}
	return distinct(dirs)
}

// leave gives up all four, for each is built on the others.
func (f *clientFindings) leave(why string, details []string) {
	for i, item := range f.Taken {
		item.Message += ": " + why
		if i == len(f.Taken)-1 {
			item.Details = details
		}
		f.Left = append(f.Left, item)
	}
	f.Taken, f.dirs, f.settings = nil, nil, clientSettings{}
}

// readGenerated learns from the generated files which packages they are for, and whose apply configurations they use.
func (f *clientFindings) readGenerated(repo Repository) {
	var imports, parts []string
	f.settings = clientSettings{Kinds: config.ClientsForMarked, External: map[string]string{}}
	for _, name := range repo.Project.Files {
		inOutput := func(dir string) bool { return project.Within(name, dir) }
		if path.Ext(name) != ".go" || !slices.ContainsFunc(slices.Collect(maps.Values(f.dirs)), inOutput) {
			continue
		}
		file, err := repo.Source.Open(repo.Project.Abs(name))
		if err != nil || file.Author == project.User {
			continue
		}
		if file.Author == project.Ctrlgen {
			f.settings.Kinds = ""
		}
		imports = append(imports, file.Syntax().Imports()...)
		parts = append(parts, optionalParts(file.Syntax().AST)...)
		if dir, ok := f.dirs[applyConfiguration]; ok && inOutput(dir) {
			f.addExternals(repo, file.Syntax(), repo.Project.Import(dir))
		}
	}
	var others []string
	for _, pkg := range repo.API.Packages {
		switch dir := repo.Project.Rel(pkg.Dir); {
		case slices.Contains(imports, pkg.PkgPath):
			f.packages = append(f.packages, dir)
		case slices.ContainsFunc(pkg.Kinds, (*model.Kind).AsksForClient), pkg.Markers.On("genclient"):
			others = append(others, dir)
		}
	}
	f.settings.From = patterns(f.packages, others)
	f.settings.Omit = f.lacking(parts)
}

// optionalParts returns the values of clients.omit that would take something out of a file.
func optionalParts(file *ast.File) []string {
	var parts []string
	for _, decl := range file.Decls {
		function, ok := decl.(*ast.FuncDecl)
		if !ok {
			continue
		}
		isMethod, name := function.Recv != nil, function.Name.Name
		switch {
		case !isMethod && strings.HasPrefix(name, "Extract") && file.Name.Name != "internal" && returnsError(function):
			parts = append(parts, config.OmitExtract)
		case !isMethod && name == "NewSimpleClientset":
			parts = append(parts, config.OmitFake)
		case isMethod && name == "WithStatusSubresource" && file.Name.Name == "fake":
			parts = append(parts, config.OmitStatusSwitch)
		}
	}
	return parts
}

// returnsError tells an Extract function from the constructor of a type such as Extractor.
func returnsError(function *ast.FuncDecl) bool { return function.Type.Results.NumFields() == 2 }

// lacking returns the optional parts of the outputs that are not among those found.
func (f *clientFindings) lacking(found []string) []string {
	var parts []string
	if f.dirs[applyConfiguration] != "" {
		parts = append(parts, config.OmitExtract)
	}
	switch {
	case f.dirs["clientset"] == "":
	case slices.Contains(found, config.OmitFake):
		parts = append(parts, config.OmitStatusSwitch)
	default:
		parts = append(parts, config.OmitFake)
	}
	return without(parts, found)
}

// addExternals maps the type behind each apply configuration of another module that a file uses.
func (f *clientFindings) addExternals(repo Repository, file *source.Syntax, own string) {
	// Upstream knows these of meta/v1 by itself.
	known := []string{"TypeMeta", "ObjectMeta", "OwnerReference", "ManagedFieldsEntry", "Condition", "LabelSelector"}
	imports := importsByName(file.AST)
	for node := range ast.Preorder(file.AST) {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			continue
		}
		name, isApply := strings.CutSuffix(selector.Sel.Name, "ApplyConfiguration")
		from := imports[source.FirstName(selector.X)]
		if !isApply || from == "" || project.Within(from, own) {
			continue
		}
		if pkg := declarer(repo.API, name, from); pkg != "" && (pkg != model.MetaV1 || !slices.Contains(known, name)) {
			f.settings.External[pkg+"."+name] = from
		}
	}
}

// declarer returns the package of a type that the API holds. Of several, it is the one whose path ends like that of
// the apply configuration.
func declarer(api *model.API, name, applyPackage string) string {
	tail := func(importPath string) string { return path.Base(path.Dir(importPath)) + "/" + path.Base(importPath) }
	found := ""
	for _, pkg := range api.Program.Packages() {
		decl := pkg.Decl(name)
		if decl != nil && decl.Obj != nil && !pkg.Local && (found == "" || tail(pkg.PkgPath) == tail(applyPackage)) {
			found = pkg.PkgPath
		}
	}
	return found
}

// LeaveClients takes back the decision to write the clients. It returns false if there was none.
func (f *Findings) LeaveClients(why string, details []string) bool {
	had := len(f.clients.dirs) > 0
	f.clients.leave(why, details)
	return had
}

// OlderClients returns findings that differ in following each code-generator before the project's client-go, the newest first.
func (f *Findings) OlderClients() []*Findings {
	var all []*Findings
	for _, release := range config.CodeGenerators() {
		settings := config.Clients{CodeGenerator: config.Text{Value: release}}
		if settings.Release(f.repo.ClientGo) < f.repo.ClientGo {
			older := *f
			older.clients.settings.CodeGenerator = release
			all = append(all, &older)
		}
	}
	return all
}

// InClients reports whether a file belongs to a client output that is taken over.
func (f *Findings) InClients(name string) bool {
	return slices.ContainsFunc(f.clients.Taken, func(item Item) bool { return project.Within(name, item.Path) })
}
