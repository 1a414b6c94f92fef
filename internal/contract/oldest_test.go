package contract_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/analysis/passes/stdversion"
	"golang.org/x/tools/go/packages"
)

// The runtime is only type-checked here, which takes seconds. `make matrix` builds and runs it.
func TestRuntimeNeedsNothingNewerThanItsOldestVersions(t *testing.T) {
	for _, goos := range []string{"linux", "windows"} {
		t.Run(goos, func(t *testing.T) {
			own := loadOldestRuntime(t, goos)
			for _, pkg := range own {
				for _, err := range pkg.Errors {
					t.Errorf("with runtime/oldest.mod: %v", err)
				}
			}
			if t.Failed() {
				return
			}
			graph, err := checker.Analyze([]*analysis.Analyzer{stdversion.Analyzer}, own, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, action := range graph.Roots {
				if action.Err != nil {
					t.Errorf("%s: %v", action.Package, action.Err)
				}
				for _, d := range action.Diagnostics {
					t.Errorf("%s: %s", action.Package.Fset.Position(d.Pos), d.Message)
				}
			}
		})
	}
}

// loadOldestRuntime type-checks the packages that projects get a copy of, with the versions that the copy declares.
func loadOldestRuntime(t *testing.T, goos string) (own []*packages.Package) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	config := &packages.Config{
		Mode:       packages.LoadAllSyntax | packages.NeedModule,
		Dir:        root,
		Env:        append(os.Environ(), "GOOS="+goos, "CGO_ENABLED=0", "GOWORK=off"),
		BuildFlags: []string{"-modfile=runtime/oldest.mod"},
		ParseFile: func(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
			if strings.HasPrefix(name, root+string(filepath.Separator)) {
				return parser.ParseFile(fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
			}
			return parseDeclarations(fset, name, source)
		},
	}
	pkgs, err := packages.Load(config, "./runtime/...")
	if err != nil || len(pkgs) == 0 {
		t.Fatalf("cannot load the runtime: %v", err)
	}
	for pkg := range packages.Postorder(pkgs) {
		if !within(pkg.PkgPath, module) {
			continue
		}
		if pkg.Types.GoVersion() != "go1.24.0" {
			t.Fatalf("%s is checked as %q, and the README promises Go 1.24", pkg, pkg.Types.GoVersion())
		}
		own = append(own, pkg)
	}
	return own
}

// parseDeclarations leaves out the bodies of functions. That gives a package errors, and the same API.
func parseDeclarations(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
	file, err := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
	if err != nil {
		return file, err
	}
	for _, decl := range file.Decls {
		if function, ok := decl.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
	return file, nil
}
