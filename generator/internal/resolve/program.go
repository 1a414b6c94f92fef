package resolve

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// notDeployedDir matches the folders whose managers are not deployed.
var notDeployedDir = regexp.MustCompile(`(^|/)(e2e|hack|examples?|tests?|testing|testenv|testutils?|envtest|integrationtests?)/`)

// A use is where a file of the user's refers to a symbol.
type use struct {
	file *source.File
	pos  token.Pos
}

// usesOf returns the first use of any of the symbols in each of the user's files that may be deployed.
func (r *Resolver) usesOf(symbols ...source.Symbol) []use {
	var uses []use
	for _, file := range r.tree.Files() {
		if !r.isDeployed(file) {
			continue
		}
		for _, symbol := range symbols {
			if pos := file.FirstUse(symbol); pos.IsValid() {
				uses = append(uses, use{file, pos})
				break
			}
		}
	}
	return uses
}

func (r *Resolver) isDeployed(file *source.File) bool {
	inModule := func(m project.Module) bool { return project.Within(file.Path, m.Dir) }
	return file.Author == project.User && !slices.ContainsFunc(r.proj.Modules, inModule) &&
		(file.Dir() == r.proj.Layout.Manager || !notDeployedDir.MatchString(file.Path))
}

// standsAlone reports whether the project has a manager, a group or a lease of ctrlgen's runtime.
func (r *Resolver) standsAlone() bool {
	const manager, leader = emit.RuntimePath + "/manager", emit.RuntimePath + "/leader"
	return len(r.usesOf(
		source.Symbol{ImportPath: manager, Package: "manager", Name: "Main"},
		source.Symbol{ImportPath: manager, Package: "manager", Name: "New"},
		source.Symbol{ImportPath: leader, Package: "leader", Name: "New"},
		source.Symbol{ImportPath: emit.RuntimePath + "/controller", Package: "controller", Name: "NewGroup"},
	)) > 0
}

// joinCalls returns where the project itself makes a manager inside another.
func (r *Resolver) joinCalls() []use {
	return r.usesOf(source.Symbol{ImportPath: emit.RuntimePath + "/manager", Package: "manager", Name: "Join"})
}

// hosts returns where the project makes a manager of controller-runtime. The first is the likeliest to be the operator's.
func (r *Resolver) hosts() []use {
	hosts := r.usesOf(
		source.Symbol{ImportPath: model.ControllerRuntime, Package: "controllerruntime", Name: "NewManager"},
		source.Symbol{ImportPath: model.ControllerRuntime + "/pkg/manager", Package: "manager", Name: "New"},
	)
	distance := func(u use) int {
		if u.file.Dir() == r.proj.Layout.Manager {
			return -1
		}
		return strings.Count(u.file.Path, "/")
	}
	// A manager without an election, such as a webhook server's, would run the controllers on every replica.
	elects := func(u use) bool { return u.file.Mentions("LeaderElection") }
	doubt := func(u use) int {
		switch {
		case elects(u) && setsUpWithManager(u.file):
			return 0
		case elects(u):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(hosts, func(a, b use) int { return cmp.Or(distance(a)-distance(b), doubt(a)-doubt(b)) })
	return hosts
}

// listUsers returns the user's files that refer to the list of controllers.
func (r *Resolver) listUsers(m *model.Manager) []*source.File {
	const name = "Reconcilers"
	if m.List.Declares(name) { // It is not ours.
		return nil
	}
	var users []*source.File
	for _, u := range r.usesOf(source.Symbol{ImportPath: m.List.ImportPath, Package: m.ListName, Name: name}) {
		users = append(users, u.file)
	}
	for _, file := range r.tree.In(m.List.Dir) {
		if r.isDeployed(file) && file.Mentions(name) && file.Syntax().Identifiers()[name] {
			users = append(users, file)
		}
	}
	return users
}

// unwired returns the program that should run the list and does not, or nil if the project has none.
func (r *Resolver) unwired(m *model.Manager, hosts []use) *model.Program {
	var caller *source.File
	var setUp []string
	look := func(pkg *source.Package) {
		if uses := r.usesOf(source.Symbol{ImportPath: pkg.ImportPath, Package: pkg.Name, Name: "Setup"}); uses != nil {
			caller = uses[0].file
			setUp = append(setUp, pkg.Dir)
		}
	}
	if m.Converter != nil {
		look(&source.Package{Dir: m.Converter.Dir, ImportPath: m.Converter.ImportPath, Name: m.ConverterName})
	}
	for _, w := range m.Webhooks {
		look(w.Package)
	}
	for _, c := range m.Controllers {
		look(c.Package)
	}
	switch {
	case caller != nil:
		program := r.program(caller, m)
		program.SetsUp = setUp
		return program
	case m.Hosted && len(hosts) > 0:
		program := r.program(hosts[0].file, m)
		program.Host = r.host(hosts)
		return program
	}
	files := r.tree.In(r.proj.Layout.Manager)
	if len(files) == 0 {
		return nil
	}
	isMain := func(file *source.File) bool { return path.Base(file.Path) == "main.go" }
	return r.program(files[max(slices.IndexFunc(files, isMain), 0)], m)
}

func (r *Resolver) program(file *source.File, m *model.Manager) *model.Program {
	pkg, syntax := r.tree.Package(file.Dir()), file.Syntax()
	p := &model.Program{File: file.Path, ImportPath: pkg.ImportPath, Imports: map[string]string{}, Names: syntax.Identifiers()}
	for name := range pkg.Declared {
		p.Names[name] = true
	}
	for _, importPath := range syntax.Imports() {
		pkgName := path.Base(importPath)
		if importPath == m.List.ImportPath {
			pkgName = m.ListName
		}
		p.Imports[importPath] = syntax.ImportName(importPath, pkgName)
	}
	return p
}

func (r *Resolver) host(hosts []use) *model.Host {
	first := hosts[0]
	h := &model.Host{Line: r.tree.Fset.Position(first.pos).Line}
	for _, other := range hosts[1:] {
		h.Others = append(h.Others, other.file.Path)
	}
	h.Namespaced = slices.ContainsFunc(r.tree.Files(), func(file *source.File) bool {
		return r.isDeployed(file) && file.Mentions("DefaultNamespaces")
	})
	around, _ := astutil.PathEnclosingInterval(first.file.Syntax().AST, first.pos, first.pos+1)
	for _, node := range slices.Backward(around) { // The innermost has the last word.
		switch node := node.(type) {
		case *ast.FuncDecl:
			h.Return = returnOfError(node.Type)
		case *ast.FuncLit:
			h.Return = returnOfError(node.Type)
		case *ast.AssignStmt:
			if len(node.Lhs) == 2 && node.Rhs[0].Pos() == first.pos {
				h.Variable = types.ExprString(node.Lhs[0])
			}
		case *ast.ValueSpec:
			if len(node.Names) == 2 && len(node.Values) == 1 && node.Values[0].Pos() == first.pos {
				h.Variable = node.Names[0].Name
			}
		}
	}
	if h.Variable == "" || h.Variable == "_" {
		h.Variable, h.Unnamed = "mgr", true
	}
	return h
}

// returnOfError returns the statement that passes err on from a function, or "" if its signature does not tell.
func returnOfError(function *ast.FuncType) string {
	var values []string
	if function.Results == nil {
		return ""
	}
	for _, result := range function.Results.List {
		value := "nil"
		switch text := types.ExprString(result.Type); {
		case text == "error":
			value = "err"
		case !strings.HasPrefix(text, "*") && !strings.HasSuffix(text, ".Manager"):
			return ""
		}
		values = append(values, slices.Repeat([]string{value}, max(len(result.Names), 1))...)
	}
	if !slices.Contains(values, "err") {
		return ""
	}
	return "return " + strings.Join(values, ", ")
}
