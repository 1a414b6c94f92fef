package contract_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// stages lists the packages of generator/internal in the order that data flows. Each may import only those before it.
var stages = []string{
	"diag", "lock", "scratch", "gitfiles", "yamlnode", "configcheck", "marker", "project", "emit",
	"source", "markercheck", "declare", "jsonform", "crdread", "crdtypes", "input", "gomod", "load", "crdinput",
	"model", "crddiff", "crdschema", "sample", "compat", "resolve", "scaffold", "deploy", "adopt",
	"output", "scheme", "resources", "webhooks", "deepcopy", "register", "clients", "crd", "wiring", "kustomize", "admission", "rbac", "webhookmanifests",
	"dockerfile", "samples", "chart",
	"plan",
}

// coreImports is all that the core runtime package may import beside the standard library.
var coreImports = []string{
	module + "/runtime/internal/await", module + "/runtime/internal/defaults", module + "/runtime/internal/guard",
	module + "/runtime/internal/compat", module + "/runtime/internal/pool", module + "/runtime/internal/retry",
	"k8s.io/apimachinery/pkg/types", "k8s.io/client-go/util/workqueue", "k8s.io/klog/v2",
}

func within(importPath string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return strings.HasPrefix(importPath+"/", tree+"/") })
}

func isStandard(importPath string) bool {
	first, _, _ := strings.Cut(importPath, "/")
	return !strings.Contains(first, ".")
}

// forbid fails for everything that the packages link and that is denied.
func forbid(t *testing.T, patterns []string, why string, denied func(importPath string) bool) {
	t.Helper()
	packages.Visit(load(t, packages.NeedImports|packages.NeedDeps, patterns...), func(pkg *packages.Package) bool {
		for importPath := range pkg.Imports {
			if denied(importPath) {
				t.Errorf("%s imports %s, but %s", pkg.PkgPath, importPath, why)
			}
		}
		return !denied(pkg.PkgPath)
	}, nil)
}

func TestNoStageImportsALaterOne(t *testing.T) {
	for _, pkg := range load(t, packages.NeedImports, "./generator/internal/...") {
		place := slices.Index(stages, path.Base(pkg.PkgPath))
		if place < 0 {
			t.Errorf("%s has no place in the order of stages", pkg.PkgPath)
		}
		for importPath := range pkg.Imports {
			if within(importPath, module+"/generator") && !slices.Contains(stages[:max(place, 0)], path.Base(importPath)) {
				t.Errorf("%s imports %s, which is not an earlier stage", pkg.PkgPath, importPath)
			}
		}
	}
}

func TestCoreRuntimeStaysSmall(t *testing.T) {
	for _, pkg := range load(t, packages.NeedImports, "./runtime", "./runtime/internal/await", "./runtime/internal/defaults",
		"./runtime/internal/compat", "./runtime/internal/guard", "./runtime/internal/pool", "./runtime/internal/retry") {
		for importPath := range pkg.Imports {
			if !isStandard(importPath) && !slices.Contains(coreImports, importPath) {
				t.Errorf("%s imports %s", pkg.PkgPath, importPath)
			}
		}
	}
}

func TestRuntimeAndGeneratorStayApart(t *testing.T) {
	forbid(t, []string{"./runtime/..."}, "projects get only the runtime and what it shares", func(p string) bool {
		return within(p, module) && !within(p, module+"/runtime", module+"/internal/shared")
	})
	forbid(t, []string{"./generator"}, "the generator reaches the runtime only through template text", func(p string) bool {
		return within(p, module+"/runtime")
	})
}

func TestTheRuntimeAndItsTestsDoNotImportControllerRuntime(t *testing.T) {
	config := &packages.Config{Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps, Dir: "../..", Tests: true}
	pkgs, err := packages.Load(config, "./runtime/...")
	if err != nil || packages.PrintErrors(pkgs) > 0 || len(pkgs) == 0 {
		t.Fatalf("cannot load the runtime with its tests: %v", err)
	}
	for pkg := range packages.Postorder(pkgs) {
		for importPath := range pkg.Imports {
			const peer = "sigs.k8s.io/controller-runtime"
			if within(importPath, peer) && !within(pkg.PkgPath, peer) {
				t.Errorf("%s imports %s, which would force its version on every project", pkg.ID, importPath)
			}
		}
	}
}

func TestManagersLinkNoToolsAndNoControllerRuntime(t *testing.T) {
	forbid(t, []string{"./examples/.../cmd/manager"}, "a manager must not link that", func(p string) bool {
		return within(p, module+"/generator", "sigs.k8s.io/controller-runtime", "sigs.k8s.io/controller-tools",
			"k8s.io/code-generator", "k8s.io/gengo", "golang.org/x/tools", "github.com/spf13/cobra")
	})
}

func TestOnlyAManagerThatTracesLinksOpenTelemetry(t *testing.T) {
	patterns := []string{"./examples/.../cmd/manager", "./runtime/manager", "./runtime/webhook", "./runtime/conversion"}
	forbid(t, patterns, "only runtime/tracing may", func(p string) bool {
		return within(p, module+"/runtime/tracing", "go.opentelemetry.io", "google.golang.org/grpc")
	})
}

func TestGeneratedAPIsAndClientsImportNothingOfCtrlgen(t *testing.T) {
	forbid(t, []string{"./examples/.../api/...", "./examples/.../pkg/generated/..."}, "anyone must be able to use them", func(p string) bool {
		return within(p, module) && !within(p, module+"/examples")
	})
}
