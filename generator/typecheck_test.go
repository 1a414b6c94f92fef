package generator_test

import (
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/output/clients"
)

// compiler type-checks a module in memory against the build cache, which takes milliseconds where a build takes seconds.
type compiler struct {
	fset      *token.FileSet
	libraries types.Importer
}

func newCompiler(t *testing.T) *compiler {
	t.Helper()
	libraries := append(clients.Output().Imports, "k8s.io/client-go/applyconfigurations/apps/v1")
	out, err := exec.Command("go", append([]string{"list", "-export", "-deps", "-f={{.ImportPath}}={{.Export}}"}, libraries...)...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		importPath, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[importPath] = file
	}
	fset := token.NewFileSet()
	return &compiler{fset, importer.ForCompiler(fset, "gc", func(importPath string) (io.ReadCloser, error) { return os.Open(exports[importPath]) })}
}

type importerFunc func(string) (*types.Package, error)

func (f importerFunc) Import(importPath string) (*types.Package, error) { return f(importPath) }

// check returns the errors in the Go files of a module, which are given by their path from its root.
func (c *compiler) check(module string, files map[string][]byte) error {
	var faults []error
	sources := map[string][]*ast.File{}
	for name, content := range files {
		if path.Ext(name) == ".go" {
			file, err := parser.ParseFile(c.fset, name, content, parser.SkipObjectResolution)
			importPath := path.Join(module, path.Dir(name))
			faults, sources[importPath] = append(faults, err), append(sources[importPath], file)
		}
	}
	checked := map[string]*types.Package{}
	var load importerFunc
	load = func(importPath string) (*types.Package, error) {
		if sources[importPath] == nil {
			return c.libraries.Import(importPath)
		}
		if checked[importPath] == nil {
			config := types.Config{Importer: load, Error: func(err error) { faults = append(faults, err) }}
			checked[importPath], _ = config.Check(importPath, c.fset, sources[importPath], nil) // errors went to config.Error
		}
		return checked[importPath], nil
	}
	for importPath := range sources {
		_, err := load(importPath)
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}
