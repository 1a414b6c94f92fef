package examples

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/generator"
)

func projects(t *testing.T) []string {
	dirs, err := filepath.Glob("*/ctrlgen.yaml")
	if err != nil || len(dirs) == 0 {
		t.Fatalf("no example found: %v", err)
	}
	for i, file := range dirs {
		dirs[i] = filepath.Dir(file)
	}
	return dirs
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, dir := range projects(t) {
		t.Run(dir, func(t *testing.T) {
			plan, err := generator.Generate(t.Context(), generator.Options{Dir: dir, Strict: true})
			exampletest.Must(t, err)
			var diff strings.Builder
			if exampletest.Must(t, plan.Diff(&diff)); diff.Len() > 0 {
				t.Errorf("run `go generate ./examples/...`:\n%s", &diff)
			}
		})
	}
}
