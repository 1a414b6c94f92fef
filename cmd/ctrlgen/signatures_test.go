package main

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const signaturesIntroduction = `# Signatures

The functions that reconcilers and their tests call. A test writes this page from the source. For their contracts, and for
the other packages, use ` + "`go doc`" + ` in your project:

` + "```sh" + `
go doc github.com/ctrlgen/ctrlgen/runtime/controller Children.Apply
go doc ./internal/controller/widget Deps
` + "```" + `

K is a kind's Go type, such as ` + "`*corev1.Secret`" + `, and A is its apply configuration. V is what its cache holds, which is K unless
you declare ` + "`metadataOnly` or `project`" + `.
`

// signatureSections name functions, and types for their methods. NewT stands for the functions that return a T.
var signatureSections = []struct{ title, dir, names string }{
	{"Results and errors: `ctrl`", "runtime", "NewResult Result TerminalError WithReason IsTerminal NewKey"},
	{"Children: `owns`", "runtime/controller", "Children ApplyConfigurationOf OverlayPodTemplate"},
	{"Clients: `writes`", "runtime/controller", "Client"},
	{"Views: `metadataOnly` and `project`", "runtime/controller", "View"},
	{"The readers in a view, and indexes", "runtime/cache", "Reader NamespaceReader Index"},
	{"The rest of `Deps`", "runtime/controller", "Handle Recorder"},
	{"Admission: `webhook`", "runtime/webhook", "NewRequest WithRequest Reader"},
	{"main.go: `manager`", "runtime/manager", "Main NewManager Manager"},
	{"Tests: `ctrltest`", "runtime/ctrltest", "NewEnv Explore NewOption Env Outside"},
}

func TestSignaturesPageIsCurrent(t *testing.T) {
	c := terminal{t: t, dir: "../.."}
	want := signaturesIntroduction
	for _, section := range signatureSections {
		want += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", section.title, signaturesOf(c, section.dir, strings.Fields(section.names)))
	}
	const page = "docs/signatures.md"
	if os.Getenv("UPDATE_SCRIPTS") != "" {
		c.write(page, want)
	}
	if diff := cmp.Diff(c.read(page), want); diff != "" {
		t.Errorf("%s is stale; run this test with UPDATE_SCRIPTS=1:\n%s", page, diff)
	}
}

// signaturesOf returns a line for each function that the names stand for.
func signaturesOf(c terminal, dir string, names []string) string {
	paths, err := filepath.Glob(c.path(dir + "/*.go"))
	c.check(err)
	fset := token.NewFileSet()
	var files []*ast.File
	for _, path := range paths {
		file, err := parser.ParseFile(fset, path, nil, 0)
		c.check(err)
		files = append(files, file)
	}
	pkg, err := doc.NewFromFiles(fset, files, dir)
	c.check(err)
	byName := map[string][]*doc.Func{}
	for _, f := range pkg.Funcs {
		byName[f.Name] = []*doc.Func{f}
	}
	for _, typ := range pkg.Types {
		byName["New"+typ.Name], byName[typ.Name] = typ.Funcs, typ.Methods
	}
	var lines strings.Builder
	for _, name := range names {
		if len(byName[name]) == 0 {
			c.t.Fatalf("%s has no function %s, and no such type with methods", dir, name)
		}
		for _, f := range byName[name] {
			hideResultNames(f.Decl.Type)
			// With no positions, a declaration is printed on one line.
			c.check(format.Node(&lines, token.NewFileSet(), f.Decl))
			lines.WriteString("\n")
		}
	}
	return lines.String()
}

// hideResultNames removes names that are there only for the function's body, as in (none V, _ error).
func hideResultNames(f *ast.FuncType) {
	if f.Results == nil || !slices.ContainsFunc(f.Results.List, func(r *ast.Field) bool { return fmt.Sprint(r.Names) == "[_]" }) {
		return
	}
	for _, result := range f.Results.List {
		result.Names = nil
	}
}
