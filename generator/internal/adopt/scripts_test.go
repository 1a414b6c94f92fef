package adopt

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

func scriptsOf(t *testing.T, name, content string) scripts {
	t.Helper()
	proj := &project.Project{Paths: project.Paths{Root: t.TempDir()}, Files: []string{name}}
	if err := os.MkdirAll(filepath.Dir(proj.Abs(name)), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(proj.Abs(name), []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return readScripts(proj)
}

func TestRunsAreFoundInEverySortOfScript(t *testing.T) {
	const file = "deploy/crds/ponds.yaml"
	for _, c := range []struct {
		name, content string
		paths         []string
	}{
		{"Makefile", "OUT := deploy\nOUT2 = $(OUT)/crds\nall:\n\t$(CONTROLLER_GEN) crd paths=\"./a/...;./b\" output:crd:dir=$(OUT2)", []string{"./a/...", "./b"}},
		{"Makefile", "all:\n\t$(CONTROLLER_GEN) $(UNKNOWN) paths={./a,./b} output:crd:artifacts:config=$(CURDIR)/deploy/crds", []string{"./a", "./b"}},
		{"api/Makefile", "all:\n\tgo tool controller-gen crd \\\n\t\tpaths=./... \\\n\t\toutput:dir=../deploy/crds", []string{"./..."}},
		{"Makefile", "OUT = deploy\nOUT ?= other\nall:\n\tcontroller-gen crd paths=./a output:dir=$(OUT)/crds", []string{"./a"}},
		{"hack/update.sh", "ROOT=$(git rev-parse --show-toplevel)\ncontroller-gen crd paths=./a output:dir=\"${ROOT}/deploy/crds\"", []string{"./a"}},
		{"hack/update.sh", "(cd api && controller-gen crd paths=. output:dir=../deploy/crds)", []string{"."}},
		{"Makefile", "all:\n\tcd api && controller-gen crd paths=. output:dir=$(PWD)/deploy/crds/", []string{"."}},
		{"Makefile", "CONTROLLER_GEN_PATHS = paths=./a\nall:\n\tcontroller-gen crd $(CONTROLLER_GEN_PATHS) output:dir=deploy/crds", []string{"./a"}},
		{"hack/update.sh", "controller-gen crd paths=./a output:stdout >deploy/crds/ponds.yaml", []string{"./a"}},
		{"Makefile", "all:\n\tcontroller-gen crd paths=\"{./a/..., ./b}\" output:dir=deploy/crds", []string{"./a/...", "./b"}},
		{"Makefile", "all:\n\tcontroller-gen crd paths=\"./a/...; ./b\" output:dir=deploy/crds", []string{"./a/...", "./b"}},
		{"Makefile", "all:\n\tcontroller-gen crd paths=./a output:dir=deploy/crds >log.txt 2>&1", []string{"./a"}},
		{"Makefile", "all:\n\tset -e; cd api; controller-gen crd paths=. output:dir=../deploy/crds; go vet", []string{"."}},
		{"Makefile", "all:\n\t(cd api && go vet) && controller-gen crd paths=./a output:dir=deploy/crds", []string{"./a"}},
		{"hack/update", "#!/usr/bin/env bash\ncontroller-gen crd paths=./a output:stdout >deploy/crds/ponds.yaml 2>/dev/null", []string{"./a"}},
		{"api/gen.go", "package api\n\n//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen crd paths=. output:dir=../deploy/crds", []string{"."}},
		{"Taskfile.yml", "cmds:\n  - '{{.CONTROLLER_GEN}} crd paths=./a output:crd:dir={{.ROOT_DIR}}/deploy/crds'", []string{"./a"}},
	} {
		runs := scriptsOf(t, c.name, c.content).runs
		if len(runs) != 1 || !runs[0].writes("crd", file) || !slices.Equal(runs[0].paths, c.paths) {
			t.Errorf("%s with %q: got %+v", c.name, c.content, runs)
		}
	}
}

func TestOnlyACommandThatChangesAFilePatchesIt(t *testing.T) {
	for text, want := range map[string]bool{
		`sed -i 's/a/b/' crds/ponds.yaml`:                    true,
		`$(YQ) eval --inplace '.a = 1' crds/*.yaml`:          true,
		`find crds -type f -exec sed -i.bak '/a/d' {} \;`:    true,
		`for f in crds/*.yaml; do yq -i '.a = 1' $$f; done`:  true,
		`kustomize build overlay > crds/ponds.yaml`:          true,
		`go run ./hack/trim crds/ponds.yaml`:                 true,
		`./hack/fix-crds.sh crds`:                            true,
		`mv "$$tmp" crds/ponds.yaml`:                         true,
		`mv crds/other.yaml crds/ponds.yaml`:                 false,
		`sed -i 's/a/b/' crds/sheds.yaml`:                    false,
		`sed -i '1s/^/# Do not edit.\n/' crds/ponds.yaml`:    false,
		`yq '.spec' crds/ponds.yaml > chart/crds/ponds.yaml`: false,
		`cp crds/ponds.yaml chart/crds`:                      false,

		`controller-gen crd paths=. output:stdout | sed /a/d > crds/ponds.yaml`:             true,
		`controller-gen crd paths=. output:stdout > crds/ponds.yaml`:                        false,
		`controller-gen crd paths=. output:dir=crds; for f in crds/*; do yq -i . $$f; done`: true,
		`controller-gen crd paths=. output:dir=crds && cp crds/* chart`:                     false,
		`kubectl apply -f crds`: false,

		`mkdir -p chart/crds && cp crds/*.yaml chart/crds/`:                 false,
		`rm -f chart/crds/*; cp crds/*.yaml chart/crds 2>/dev/null`:         false,
		`for f in crds/*.yaml; do cp $$f chart; done`:                       false,
		`cp -t chart crds/ponds.yaml`:                                       false,
		`find crds -type f -exec cp {} chart \;`:                            false,
		`cp crds/ponds.yaml chart && sed -i 's/a/b/' chart/ponds.yaml`:      false,
		`date > log.txt && cp crds/ponds.yaml chart`:                        false,
		`cp a b && sed -i 's/a/b/; s/c/d/' crds/ponds.yaml && rm b`:         true,
		`mv crds/a.yaml crds/ponds.yaml && yq -i . crds/ponds.yaml`:         true,
		`yq . crds/ponds.yaml > a.yaml && mv a.yaml crds/ponds.yaml`:        true,
		`for f in crds/*; do sed /a/d $$f > tmp; mv tmp "$${f}"; done`:      true,
		`ls crds/* | while read -r f; do sed -i /a/d $$f; done`:             true,
		`find crds -type f -exec sh -c 'yq . {} > tmp && mv tmp {}' \;`:     true,
		`mkdir -p crds && cp overlay/ponds.yaml crds/ponds.yaml >/dev/null`: true,
	} {
		if _, got := scriptsOf(t, "Makefile", "all:\n\t"+text).patcher("crds/ponds.yaml"); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestACodeGeneratorIsReplacedWhereItRuns(t *testing.T) {
	f := &Findings{code: codeFindings{deepCopies: true}, clients: clientFindings{dirs: map[string]string{"clientset": "pkg/client"}}}
	for text, want := range map[string]bool{
		`$(CLIENT_GEN) --input api/v1`:                              true,
		`deepcopy-gen --go-header-file build/boilerplate.txt ./...`: true,
		`lister-gen ./pkg/apis/installer/v1 ./pkg/apis/install`:     true,
		`cd build && client-gen --input api/v1`:                     true,

		`go install ./cmd/client-gen ./cmd/lister-gen`:                         false,
		`go -C tools build -o $(CLIENT_GEN) ./cmd/client-gen`:                  false,
		`$(GO_INSTALL) k8s.io/code-generator/cmd/client-gen $(VERSION)`:        false,
		`$(call go-install-tool,$(CLIENT_GEN),example.com/client-gen $(NEXT))`: false,
		`test -s $(CLIENT_GEN) -a -x $(CLIENT_GEN)`:                            false,
	} {
		s := scriptsOf(t, "Makefile", "CLIENT_GEN = build/bin/client-gen\nall:\n\t"+text)
		replacement, _ := f.replaceCodeGenerator(s.commands[len(s.commands)-1])
		if got := replacement != nil; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
