package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

const recipesPage = "docs/recipes.md"

// quotes reports whether code is whole lines of a file of an example, whatever their indentation.
func quotes(t *testing.T, example, code string) bool {
	unindent := func(code string) string { return "\n" + regexp.MustCompile(`(?m)^\t+`).ReplaceAllString(code, "") }
	for name, content := range (terminal{t: t, dir: "../../examples/" + example}).files("pkg") {
		if filepath.Ext(name) == ".go" && strings.Contains(unindent(content), unindent(code)) {
			return true
		}
	}
	return false
}

// The manual's Go is compiled and run in the project that the README starts.
func TestSnippetsRun(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	frames, err := txtar.ParseFile("../../testdata/fixtures/snippets.txtar")
	c.check(err)
	pages, err := filepath.Glob("../../docs/*.md")
	c.check(err)
	var holes []string
	for _, page := range append(pages, "../../README.md") {
		page, count := strings.TrimPrefix(filepath.ToSlash(page), "../../"), 0
		for _, b := range blocksOf(t, page) {
			if b.language != "go" || page == "docs/tutorial.md" || page == "docs/migrating.md" { // those have tests of their own
				continue
			}
			if (page == recipesPage || page == "docs/webhooks.md" || page == "docs/versions.md") && quotes(t, "database", b.code) { // the example's tests run it
				continue
			}
			if page == "docs/exploring.md" && quotes(t, "peerpodvolume", b.code) { // `make explore` runs it
				continue
			}
			count++
			hole := fmt.Sprintf("<%s %d>", page, count)
			if holes = append(holes, hole, b.code); !strings.Contains(string(txtar.Format(frames)), hole) {
				t.Errorf("give this snippet a place, as %s, in testdata/fixtures/snippets.txtar:\n%s", hole, b.code)
			}
		}
	}

	c.run("ctrlgen", "init", "example.com/shop", "shop", "--kind", "Widget", "--group", "shop.example.com")
	c = c.in("shop")
	for name, content := range c.files() { // one snippet adds tracing
		if filepath.Base(name) == "go.mod" && strings.Contains(content, "opentelemetry") {
			t.Errorf("%s requires OpenTelemetry in a project that does not trace", name)
		}
	}
	c.edit("api/shop/v1alpha1/widget_types.go", "type WidgetSpec struct {\n",
		"type WidgetSpec struct {\nData map[string]string `json:\"data,omitempty\"`\nSecretName string `json:\"secretName,omitempty\"`\n"+
			"Switch *Switch `json:\"switch,omitempty\"`\n")
	c.edit("api/shop/v1alpha1/widget_types.go", "type WidgetStatus struct {\n",
		"type WidgetStatus struct {\nBucketURL string `json:\"bucketURL,omitempty\"`\n")
	for _, file := range frames.Files {
		c.write(file.Name, strings.NewReplacer(holes...).Replace(string(file.Data)))
	}
	c.run("ctrlgen", "generate", "--strict")
	c.run("go", "vet", "./cmd/traced")
	c.run("go", "mod", "tidy")
	c.expect(c.run("go", "test", "./cmd/...", "./internal/..."), `(?s)ok\s+example.com/shop/cmd/manager.*ok\s+example.com/shop/internal/controller/widget`)
}
