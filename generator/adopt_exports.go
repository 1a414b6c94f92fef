package generator

import (
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/adopt"
	"github.com/ctrlgen/ctrlgen/generator/internal/plan"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// changedExports returns the exported declarations that go and come, as far as they are worth a report.
func changedExports(changes []plan.Change) (lost, gained []string) {
	everywhere := func(string) bool { return true }
	butDeepCopies := func(name string) bool { return path.Base(name) != project.DeepCopyFile } // they only follow the types
	return withoutVariablesTurnedFunctions(lostExports(changes, everywhere), gainedExports(changes, butDeepCopies))
}

// lostExports returns what the changed Go files of some sort export now, and would not afterwards.
func lostExports(changes []plan.Change, ofSort func(name string) bool) []string {
	var before []string
	after := map[string]bool{}
	for _, change := range changes {
		if path.Ext(change.Path) != ".go" || !ofSort(change.Path) {
			continue
		}
		before = append(before, adopt.Exports(change.Path, change.Old)...)
		for _, line := range adopt.Exports(change.Path, change.New) {
			after[line] = true
		}
	}
	return slices.DeleteFunc(before, func(line string) bool { return after[line] })
}

// gainedExports is the reverse of lostExports.
func gainedExports(changes []plan.Change, ofSort func(name string) bool) []string {
	back := slices.Clone(changes)
	for i, change := range back {
		back[i].Old, back[i].New = change.New, change.Old
	}
	return lostExports(back, ofSort)
}

// withoutVariablesTurnedFunctions leaves out what is called as before, such as register-gen's AddToScheme.
func withoutVariablesTurnedFunctions(lost, gained []string) (stillLost, stillGained []string) {
	for _, variable := range lost {
		i := slices.IndexFunc(gained, func(line string) bool { return strings.HasPrefix(line, variable+" func(") })
		if i < 0 {
			stillLost = append(stillLost, variable)
			continue
		}
		gained = slices.Delete(gained, i, i+1)
	}
	return stillLost, gained
}
