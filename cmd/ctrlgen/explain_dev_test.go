//go:build unix

package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

// explainTheManualsBug plants the bug of docs/explaining.md in a scaffolded project, and expects the output that the page shows.
func explainTheManualsBug(c terminal, reconciler string) {
	var shown []string
	for _, b := range blocksOf(c.t, "docs/explaining.md") {
		switch b.language {
		case "diff":
			removed, added, _ := strings.Cut(b.code, "\n")
			c.edit(reconciler, removed[1:], strings.ReplaceAll(added, "+\t", "\t"))
			c.edit(reconciler, `"context"`, `"context"; "time"; metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"`)
		case "text":
			shown = append(shown, b.code)
		}
	}
	varying := regexp.MustCompile(`time=\S+|[\d:]{8}\.\d{3}|\b[\da-f]{12}\b|after [\d.]+\S*s`)
	mask := func(text string) string { return varying.ReplaceAllString(text, "*") }

	d := startDev(c)
	if got := d.await(`(time=.* in a loop.*\n)`); mask(got) != mask(shown[0]) {
		c.t.Errorf("the warning is\n%sand the manual has\n%s", got, shown[0])
	}
	testcluster.Eventually(c.t, func() error {
		got := c.in("internal").run("ctrlgen", "explain", "Widget", "example")
		for paragraph := range strings.SplitSeq(shown[1], "\n\n") {
			if !strings.Contains(mask(got), mask(paragraph)) {
				return fmt.Errorf("the manual has\n%s\nand explain prints\n%s", paragraph, got)
			}
		}
		return nil
	})
	address := regexp.MustCompile(`what=explain address=(\S+)`).FindStringSubmatch(d.output())[1]
	c.expect(c.in("..").run("ctrlgen", "explain", "widgets", "default/absent", "--address", address), "Now:  the object does not exist")
	d.interrupt()

	if warnings := strings.Count(d.output(), "in a loop"); warnings != 1 {
		c.t.Errorf("%d warnings", warnings)
	}
	out, _ := c.command("ctrlgen", "explain", "Widget", "example").CombinedOutput()
	c.expect(string(out), "`ctrlgen dev` runs no manager in ")
}
