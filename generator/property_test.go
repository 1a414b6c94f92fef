package generator_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/internal/roundtrip"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the first seed of the random APIs")
	seedCount = flag.Uint64("seeds", 30, "how many random APIs to try")
)

// Every API either fails at a line of its own with a remedy, or yields code that compiles and CRDs that install.
func TestRandomAPIsWorkOrSayWhy(t *testing.T) {
	const module = roundtrip.ModulePath
	c := newCompiler(t)
	var generated, refused uint64
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			files := (&randomAPI{Rand: rand.New(rand.NewPCG(seed, 7)), risk: []int{0, 0, 1, 4}[seed%4]}).files()
			for name, content := range files {
				t.Logf("-- %s --\n%s", name, content)
			}
			if err := c.check(module, files); err != nil {
				t.Fatalf("the input does not compile: %v", err)
			}
			plan, err := generator.Generate(t.Context(), generator.Options{Dir: writeModule(t, module, files)})
			if failure, ok := errors.AsType[*generator.Error](err); ok {
				refused++
				for _, d := range failure.Diagnostics {
					if t.Log("refused:", d); files[filepath.ToSlash(d.Pos.Filename)] == nil || d.Pos.Line == 0 || d.Remedy == "" {
						t.Errorf("no position in the input, or no remedy: %s", d)
					}
				}
				return
			} else if err != nil {
				t.Fatal(err)
			}
			generated++
			checkCRDs(t, plan, files)
			for _, change := range plan.Changes() {
				files[change.Path] = change.New
			}
			if err := c.check(module, files); err != nil {
				t.Errorf("the output does not compile:\n%v", err)
			}
		})
	}
	if t.Logf("%d generated, %d refused", generated, refused); generated+refused >= 30 && (generated < refused/2 || refused == 0) {
		t.Error("the inputs no longer try both outcomes")
	}
}

func checkCRDs(t *testing.T, plan *generator.Plan, input map[string][]byte) {
	missing := 0
	for _, content := range input {
		missing += bytes.Count(content, []byte("\nItems []"))
	}
	for _, change := range plan.Changes() {
		if !strings.HasPrefix(change.Path, "config/crd/") || strings.HasSuffix(change.Path, "kustomization.yaml") {
			continue
		}
		missing--
		var def apiextensionsv1.CustomResourceDefinition
		if err := yaml.UnmarshalStrict(change.New, &def); err != nil {
			t.Fatal(err)
		}
		if refusals, err := crdschema.Refusals(&def); err != nil || len(refusals) > 0 {
			t.Errorf("the server refuses %s: %v %v", change.Path, refusals, err)
		}
	}
	if missing != 0 {
		t.Errorf("%d kinds have no CRD", missing)
	}
}

// writeModule makes a module with this repository's requirements.
func writeModule(t testing.TB, module string, files map[string][]byte) string {
	dir := t.TempDir()
	write := func(name string, content []byte, err error) {
		name = filepath.Join(dir, name)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, content, 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join("..", name))
		write(name, bytes.Replace(content, []byte("module github.com/ctrlgen/ctrlgen"), []byte("module "+module), 1), err)
	}
	for name, content := range files {
		write(name, content, nil)
	}
	return dir
}
