// Package contract holds the promises that tests keep across releases: the record of what users program against, and
// the rules on what may import what.
package contract

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/internal/checkout"
)

// updateVariable, when set in the environment, makes Check add new features to the record. It never removes one.
const updateVariable = "UPDATE_CONTRACT"

// Check compares features, one a line, with testdata/contract/<name>.txt. A recorded feature that is gone is an
// incompatible change. A new one must be recorded, so that the next release is held to it.
func Check(t *testing.T, name string, features []string) {
	t.Helper()
	file := checkout.Path("testdata/contract/" + name + ".txt")
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' })
	gone, added := missingFrom(features, recorded), missingFrom(recorded, features)
	if len(gone) > 0 {
		t.Errorf("incompatible change: programs may rely on these, and they are gone or different:\n%s",
			strings.Join(gone, "\n"))
	}
	switch {
	case len(added) == 0:
	case os.Getenv(updateVariable) == "":
		t.Errorf("not in the record; if they are meant to stay for good, run this test with %s=1:\n%s",
			updateVariable, strings.Join(added, "\n"))
	default:
		all := slices.Sorted(slices.Values(append(recorded, added...)))
		if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

// missingFrom returns the wanted lines that have lacks, sorted.
func missingFrom(have, wanted []string) []string {
	missing := slices.DeleteFunc(slices.Clone(wanted), func(line string) bool { return slices.Contains(have, line) })
	slices.Sort(missing)
	return slices.Compact(missing)
}
