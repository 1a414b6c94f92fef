//go:build unix

package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

const tutorialPage = "docs/tutorial.md"

// websiteFiles returns examples/website as it would be in the tutorial's module.
func websiteFiles(t *testing.T) map[string]string {
	files := terminal{t: t, dir: "../../examples/website"}.files("pkg")
	for name, content := range files {
		files[name] = strings.ReplaceAll(content, "github.com/ctrlgen/ctrlgen/examples/website", "example.com/website")
	}
	return files
}

func TestTutorialQuotesTheExample(t *testing.T) {
	var example string
	for _, content := range websiteFiles(t) {
		example += "\n" + content
	}
	unindent := func(code string) string { return regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(code, "") }
	for _, b := range blocksOf(t, tutorialPage) {
		if b.language != "sh" && !strings.Contains(unindent(example), "\n"+unindent(b.code)) {
			t.Errorf("no file of examples/website has this part of %s:\n%s", tutorialPage, b.code)
		}
	}
}

// The test does what the page's text says, with each of its blocks in turn. It builds no image.
func TestTutorialCanBeFollowed(t *testing.T) {
	t.Parallel()
	blocks, example := blocksOf(t, tutorialPage), websiteFiles(t)
	next := func(language string) (code string) {
		t.Helper()
		if len(blocks) == 0 || blocks[0].language != language {
			t.Fatalf("%s does not go on with a block of %s, but with %q", tutorialPage, language, blocks)
		}
		code, blocks = blocks[0].code, blocks[1:]
		return code
	}
	c := newTerminal(t)
	kubectl, err := controlplane.Kubectl(t.Context(), io.Discard)
	c.check(err)
	c = c.with("PATH="+os.Getenv("PATH")+":"+filepath.Dir(kubectl), "KUBECONFIG="+c.path("none"), "KUBECACHEDIR="+t.TempDir())
	shell := func() string { t.Helper(); return c.run("sh", "-exc", next("sh")) }

	shell()
	c = c.in("website")

	const apiTypes, controller = "api/web/v1alpha1/website_types.go", "internal/controller/website/"
	find := func(pattern string) string { return regexp.MustCompile(pattern).FindString(c.read(apiTypes)) }
	c.edit(apiTypes, find(`(?s)type WebsiteSpec struct \{.*?\n\}\n`), next("go"))
	c.edit(apiTypes, find(`//.*default=\{\}\n\tSpec .*\n`), next("go"))
	c.edit(apiTypes, "type WebsiteStatus struct {\n", "type WebsiteStatus struct {\n"+next("go"))

	c.write("internal/dns/dir.go", example["internal/dns/dir.go"])
	c.write(controller+"reconciler.go", next("go"))
	c.write(controller+"children.go", next("go"))
	c.edit("cmd/manager/main.go", "var reconcilers controller.Reconcilers\n", "var reconcilers controller.Reconcilers\n"+next("go"))

	next("go") // a part of the file below
	c.write(controller+"reconciler_test.go", example[controller+"reconciler_test.go"])
	c.expect(shell(), `ok\s+example.com/website/internal/controller/website`)

	c.write("config/samples/web.example.com_v1alpha1_website.yaml", next("yaml"))
	c.expect(next("sh"), `^ctrlgen dev\n$`)
	d := startDev(c)
	d.awaitManager()
	c = c.with("KUBECONFIG=" + regexp.MustCompile(`export KUBECONFIG='?([^'\n]*)`).FindStringSubmatch(d.output())[1])
	c.expect(shell(), `(?s)/blog +False +ChildNotReady.*deployment.apps/blog.*service/blog.*secret/blog`)
	c.expect(shell(), `\d+\.\d+\.\d+\.\d+ blog\.example\.com`)
	shell()

	c.write("config/manager/manager.yaml", c.read("config/manager/manager.yaml")+next("yaml"))
	shell()
	d.interrupt()
	if len(blocks) > 0 {
		t.Errorf("the test has not run %q", blocks)
	}
}
