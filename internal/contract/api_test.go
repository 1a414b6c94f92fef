package contract_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/ctrlgen/ctrlgen/internal/contract"
)

const module = "github.com/ctrlgen/ctrlgen"

func load(t *testing.T, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	pkgs, err := packages.Load(&packages.Config{Mode: mode | packages.NeedName, Dir: "../.."}, patterns...)
	if err != nil || packages.PrintErrors(pkgs) > 0 || len(pkgs) == 0 {
		t.Fatalf("cannot load %v: %v", patterns, err)
	}
	return pkgs
}

func public(t *testing.T, mode packages.LoadMode) []*packages.Package {
	t.Helper()
	var paths []string
	for _, pkg := range load(t, 0, "./runtime/...", "./generator/...") {
		if !strings.Contains(pkg.PkgPath, "/internal/") {
			paths = append(paths, pkg.PkgPath)
		}
	}
	return load(t, mode, paths...)
}

func TestGoAPIKeepsItsPromise(t *testing.T) {
	var all []string
	for _, pkg := range public(t, packages.NeedTypes) {
		for _, feature := range contract.Features(pkg.Types) {
			all = append(all, strings.TrimPrefix(pkg.PkgPath, module+"/")+": "+feature)
		}
	}
	contract.Check(t, "go", all)
}

// The other client packages are held to upstream's.
func TestTheGeneratedFakeKeepsItsPromise(t *testing.T) {
	fake := load(t, packages.NeedTypes, "./examples/template/pkg/generated/clientset/versioned/fake")[0]
	var all []string
	for _, feature := range contract.Features(fake.Types) {
		all = append(all, "fake: "+strings.ReplaceAll(feature, module+"/examples/template/", ""))
	}
	contract.Check(t, "generated", all)
}

func TestPublicPackagesHaveACommentAndAnExample(t *testing.T) {
	for _, pkg := range public(t, packages.NeedFiles) {
		files, _ := filepath.Glob(filepath.Join(pkg.Dir, "*.go"))
		var documented, exemplified bool
		for _, name := range files {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			documented = documented || strings.HasPrefix(file.Doc.Text(), "Package "+pkg.Name)
			exemplified = exemplified || slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
				fn, ok := decl.(*ast.FuncDecl)
				return ok && strings.HasPrefix(fn.Name.Name, "Example")
			})
		}
		if !documented || !exemplified {
			t.Errorf("%s: has a doc comment: %t; has an example: %t", pkg.PkgPath, documented, exemplified)
		}
	}
}

func TestFeaturesTellBreaksFromAdditions(t *testing.T) {
	const released = "type S struct{ A int }; func (S) M(x int) {}; type I interface{ M() }; const C = 1"
	for _, change := range []struct {
		old, edited string
		breaks      bool
	}{
		{"x int", "renamed int", false},
		{"A int", "A, B int", false},
		{"const C = 1", "const C, D = 1, 2", false},
		{"x int", "x int64", true},
		{"A int", "a int", true},
		{"A int", "A int; b []int", true}, // S can no longer be compared
		{"(S) M", "(*S) M", true},
		{"{ M() }", "{ M(); N() }", true},
		{"C = 1", "C = 2", true},
	} {
		now := featuresOf(t, strings.Replace(released, change.old, change.edited, 1))
		if gone := slices.ContainsFunc(featuresOf(t, released), func(f string) bool { return !slices.Contains(now, f) }); gone != change.breaks {
			t.Errorf("%s to %s: counts as a break: %t", change.old, change.edited, gone)
		}
	}
}

func featuresOf(t *testing.T, source string) []string {
	t.Helper()
	fset := token.NewFileSet()
	file, err := parser.ParseFile(fset, "", "package p; "+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", fset, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return contract.Features(pkg)
}
