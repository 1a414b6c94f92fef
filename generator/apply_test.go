package generator_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/generator"
)

func mustPlan(t *testing.T, opts generator.Options) *generator.Plan {
	t.Helper()
	plan, err := generator.Generate(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func mustApply(t *testing.T, plan *generator.Plan) {
	t.Helper()
	if err := plan.Apply(); err != nil {
		t.Fatal(err)
	}
}

func expectUpToDate(t *testing.T, opts generator.Options) {
	t.Helper()
	for _, change := range mustPlan(t, opts).Changes() {
		t.Errorf("%s is out of date", change.Path)
	}
}

func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func writeFile(t *testing.T, name, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
}

func addKind(dir, name string) generator.Options {
	return generator.Options{Dir: dir, AddAPI: &generator.NewKind{Name: name}}
}

func TestPlansAppliedAtOnceAllTakeEffect(t *testing.T) {
	dir := newModule(t, "widget")
	var plans []*generator.Plan
	for _, opts := range []generator.Options{{Dir: dir}, {Dir: dir}, addKind(dir, "Gadget"), addKind(dir, "Gizmo")} {
		plans = append(plans, mustPlan(t, opts))
	}
	var running sync.WaitGroup
	for _, plan := range plans {
		running.Go(func() {
			if err := plan.Apply(); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()

	files := readTree(t, dir)
	for _, kind := range []string{"widget", "gadget", "gizmo"} {
		if files["pkg/generated/listers/shop/v1/"+kind+".go"] == "" {
			t.Errorf("%s has no lister", kind)
		}
	}
	expectUpToDate(t, generator.Options{Dir: dir})
}

// The slow run has read the sources before the other adds a kind, and compares with the disk after. Every file is then
// as its plan expects, and yet the plan would take the new kind out of the clientset.
func TestARunThatAnotherOvertakesStartsAgain(t *testing.T) {
	dir := newModule(t, "widget")
	other := mustPlan(t, addKind(dir, "Gadget"))
	var overtaken bool
	slow := mustPlan(t, generator.Options{Dir: dir, Progress: func(activity string) {
		if activity == "checking go.mod" && !overtaken {
			overtaken = true
			if err := other.Apply(); err != nil {
				t.Error(err)
			}
		}
	}})
	if !overtaken {
		t.Fatal("the other run never wrote")
	}
	for _, change := range slow.Changes() {
		t.Errorf("the slow run would undo the other's %s", change.Path)
	}
}

// The two plans have no file in common, so only the project's revision shows that the second is out of date.
func TestAPlanIsComputedAgainAfterAnotherRunWrote(t *testing.T) {
	dir := newModule(t, "widget")
	crds := generator.Options{Dir: dir, Only: []string{"crd"}}
	early := mustPlan(t, crds)
	adding := addKind(dir, "Gadget")
	adding.Only = []string{"deepcopy"}
	mustApply(t, mustPlan(t, adding))
	mustApply(t, early)
	expectUpToDate(t, crds)
}

func TestAPlanThatNoLongerFitsFailsAndChangesNothing(t *testing.T) {
	dir := newModule(t, "widget")
	first, second := mustPlan(t, addKind(dir, "Gadget")), mustPlan(t, addKind(dir, "Gadget"))
	mustApply(t, first)
	before := readTree(t, dir)
	if _, ok := errors.AsType[*generator.Error](second.Apply()); !ok {
		t.Error("adding the kind again gives no diagnostic")
	}
	if diff := cmp.Diff(before, readTree(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestApplyKeepsAnEditOfGoModMadeAfterThePlan(t *testing.T) {
	dir := newModule(t, "widget")
	const bare, note = "module example.com/shop\n\ngo 1.26.0\n", "// edited meanwhile\n"
	writeFile(t, filepath.Join(dir, "go.mod"), bare)
	plan := mustPlan(t, generator.Options{Dir: dir})
	writeFile(t, filepath.Join(dir, "go.mod"), note+bare)
	mustApply(t, plan)
	if gomod := readTree(t, dir)["go.mod"]; !strings.Contains(gomod, note) || !strings.Contains(gomod, "k8s.io/client-go") {
		t.Errorf("go.mod lacks the edit or the new requirements:\n%s", gomod)
	}
}

func TestAPlanComputedAgainStillHasItsStandardInput(t *testing.T) {
	dir := newModule(t, "widget")
	mustApply(t, mustPlan(t, generator.Options{Dir: dir, Only: []string{"crd"}}))
	crd := readTree(t, dir)["config/crd/shop.example.com_widgets.yaml"]

	dir = writeModule(t, "example.com/piped", nil)
	piped := func() generator.Options {
		return generator.Options{Dir: dir, Inputs: []string{"-"}, Stdin: strings.NewReader(crd)}
	}
	first, second := mustPlan(t, piped()), mustPlan(t, piped())
	mustApply(t, first)
	mustApply(t, second)
	if n := len(second.Changes()); n > 0 {
		t.Errorf("the second plan reports %d changes, though the first had made them", n)
	}
	expectUpToDate(t, piped())
}

func TestOfTwoInitsInOneFolderTheSecondFails(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "shop")
	var plans []*generator.Plan
	for _, kind := range []string{"Widget", "Gadget"} {
		plan, err := generator.Init(t.Context(), generator.InitOptions{
			Module: "example.com/shop", Dir: dir, Kind: &generator.NewKind{Name: kind, Group: "shop.example.com"},
		})
		if err != nil {
			t.Fatal(err)
		}
		plans = append(plans, plan)
	}
	mustApply(t, plans[0])
	before := readTree(t, dir)
	if err := plans[1].Apply(); err == nil || !strings.Contains(err.Error(), "already holds a Go module") {
		t.Errorf("got %v, want to hear that the folder is taken", err)
	}
	if diff := cmp.Diff(before, readTree(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestApplyRemovesWhatAKilledRunLeft(t *testing.T) {
	dir, temp := newModule(t, "widget"), t.TempDir()
	t.Setenv("TMPDIR", temp)
	mustApply(t, mustPlan(t, generator.Options{Dir: dir}))
	stays := map[string]bool{
		filepath.Join(dir, ".ctrlgen-1"):                            false,
		filepath.Join(dir, "pkg/generated/listers/.ctrlgen-482913"): false,
		filepath.Join(dir, ".ctrlgen-notes"):                        true,
		filepath.Join(temp, "ctrlgen-scratch-1/go.mod"):             false,
		filepath.Join(temp, "ctrlgen-scratch-2/go.mod"):             true, // a live run's
	}
	for name := range stays {
		writeFile(t, name, "half")
	}
	lastWeek := time.Now().AddDate(0, 0, -7)
	if err := os.Chtimes(filepath.Join(temp, "ctrlgen-scratch-1"), lastWeek, lastWeek); err != nil {
		t.Fatal(err)
	}

	plan := mustPlan(t, generator.Options{Dir: dir})
	if readTree(t, dir)[".ctrlgen-1"] == "" {
		t.Error("planning alone, as --check does, has removed a file")
	}
	mustApply(t, plan)
	for name, want := range stays {
		if _, err := os.Stat(name); (err == nil) != want {
			t.Errorf("%s exists: %t, want %t", name, err == nil, want)
		}
	}
}
