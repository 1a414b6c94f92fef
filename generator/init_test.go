package generator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/generator"
)

func TestInitIsNotPartOfTheCallersModuleOrWorkspace(t *testing.T) {
	caller := t.TempDir()
	writeFile(t, filepath.Join(caller, "go.work"), "go 1.26.0\n\nuse .\n")
	writeFile(t, filepath.Join(caller, "go.mod"), "module example.com/caller\n\ngo 1.26.0\n")
	writeFile(t, filepath.Join(caller, "local.mod"), "module example.com/caller\n\ngo 1.26.0\n")
	before := readTree(t, caller)

	for variable, value := range map[string]string{
		"GOWORK":  filepath.Join(caller, "go.work"),
		"GOFLAGS": "-modfile=" + filepath.Join(caller, "local.mod"),
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, value)
			plan, err := generator.Init(t.Context(), generator.InitOptions{
				Module: "example.com/shop", Dir: t.TempDir(), Kind: &generator.NewKind{Name: "Widget", Group: "shop.example.com"},
			})
			if err != nil {
				t.Fatal(err)
			}
			mustApply(t, plan)

			if got := os.Getenv(variable); got != value {
				t.Errorf("Init has set %s to %q", variable, got)
			}
			if diff := cmp.Diff(before, readTree(t, caller)); diff != "" {
				t.Errorf("Init has changed the caller's module:\n%s", diff)
			}
			steps := strings.Join(plan.NextSteps, "\n")
			if mentioned := strings.Contains(steps, "go work use"); mentioned != (variable == "GOWORK") {
				t.Errorf("the next steps are %q", steps)
			}
			t.Setenv(variable, "")
			mustRun(t, plan.Root, "go", "mod", "tidy", "-diff")
		})
	}
}
