//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// The test does what the example's README says, in the example's own folder.
func TestTheDatabaseExampleRunsUnderDev(t *testing.T) {
	t.Parallel()
	kubectl, err := controlplane.Kubectl(t.Context(), io.Discard)
	c := newTerminal(t)
	c.check(err)
	c = c.with("PATH="+os.Getenv("PATH")+":"+filepath.Dir(kubectl), "KUBECONFIG="+c.path("none"), "KUBECACHEDIR="+t.TempDir())
	c.dir, err = filepath.Abs("../../examples/database")
	c.check(err)
	c.run("ctrlgen", "generate", "--check") // so that dev writes nothing into the repository

	d := startDev(c)
	d.awaitManager()
	c = c.with("KUBECONFIG=" + regexp.MustCompile(`export KUBECONFIG='?([^'\n]*)`).FindStringSubmatch(d.output())[1])
	var output string
	for _, b := range blocksOf(t, "examples/database/README.md")[1:] {
		output += c.run("sh", "-exc", b.code)
	}
	c.expect(output, `(?s)/orders +True +Reconciled +\w+ +\w+\n.*/orders-first +orders +True +Completed.*servicemonitor\S*/orders condition met`)
	c.expect(output, `\nstandard 2\n`)
	d.interrupt()
}
