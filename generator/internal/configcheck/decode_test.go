package configcheck_test

import (
	"go/token"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ctrlgen/ctrlgen/generator/internal/configcheck"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

func TestTheTestHarnessReadsWhatTheGeneratorDoes(t *testing.T) {
	for _, text := range []string{
		"---\n# empty\n---\npaths: {crd: out}\n---\n",
		"\ufeffinputs:\r\n- &place ./api/...\r\n- 007\r\nmodules: [*place, 1.10, 2031-05-06]\r\n",
		"paths: {crd: !!int out, rbac: !!binary aGk=, api: ~}",
		"rbac: {leastPrivilege: yes, accessRoles: OFF}\nroles: [{file: a/role.yaml, from: [./x]}]",
		"crd: {maxDescriptionLength: 80, places: [{path: a.yaml, kinds: [Widget]}]}",
	} {
		var diags diag.List
		want := configcheck.Parse(config.FileName, []byte(text), &diags)
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, config.FileName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := config.Read(dir)
		if err != nil || diags.Failed() {
			t.Errorf("%q is refused: %v, %v", text, err, diags.Sorted())
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(token.Position{})); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}
