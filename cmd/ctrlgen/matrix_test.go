//go:build matrix

package main

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/ctrlgen/ctrlgen/internal/contract"
	"github.com/ctrlgen/ctrlgen/internal/reference"
)

var (
	clientGo = flag.String("client-go", "", "the `version` of the Kubernetes libraries that the matrix tests use")
	localGo  = flag.Bool("local-go", false, "build with the Go on PATH, and not with the one that client-go asks for")
)

// cell is a terminal for one version of client-go.
type cell struct {
	terminal
	goVersion string
}

func newCell(t *testing.T) cell {
	if *clientGo == "" {
		t.Fatal("name a version with -client-go, as `make matrix` does")
	}
	c := newTerminal(t)
	lines := strings.Fields(c.run("go", "list", "-m", "-f={{.GoVersion}}", "k8s.io/client-go@"+*clientGo))
	goVersion := lines[len(lines)-1] // after any word of a download
	if !*localGo {
		// That Go compiles everything anew, so it is spared the optimizing.
		c = c.with("GOTOOLCHAIN=go"+goVersion, "GOFLAGS=-buildvcs=false '-gcflags=all=-N -l -dwarf=false'")
		c.expect(c.run("go", "version"), "go version go"+goVersion)
	}
	return cell{c, goVersion}
}

// module makes a folder the module example.com/shop, with some Kubernetes libraries.
func (c cell) module(dir string, libraries ...string) terminal {
	gomod := fmt.Sprintf("module example.com/shop\n\ngo %s\n\n", c.goVersion)
	for _, library := range libraries {
		gomod += fmt.Sprintf("require k8s.io/%s %s\n", library, *clientGo)
	}
	module := c.in(dir)
	module.write("go.mod", gomod)
	return module
}

func (c cell) checkVersionsKept(module terminal) {
	c.t.Helper()
	c.expect(module.read("go.mod"), `(?m)^go `+c.goVersion+`$`)
	for _, library := range []string{"client-go", "apimachinery", "api"} {
		c.expect(module.read("go.mod"), `k8s.io/`+library+` `+*clientGo+`\s`)
	}
}

// TestMatrixProject moves a new project to the version, and runs its controllers and its clients against a server.
func TestMatrixProject(t *testing.T) {
	c := newCell(t)
	c.with("GOTOOLCHAIN=local").run("ctrlgen", "init", "example.com/shop", "shop", "--kind", "Widget", "--group", "shop.example.com")
	shop := c.module("shop", "client-go")
	shop.unpack("client_tests")
	shop.run("ctrlgen", "generate")
	shop.run("ctrlgen", "add", "controller", "core/v1.Pod")
	c.checkVersionsKept(shop)

	results := shop.run("go", "test", "-vet=off", "./...")
	for _, pkg := range []string{"internal/controller/widget", "internal/controller/pod", "clients"} {
		c.expect(results, `ok\s+example.com/shop/`+pkg+`\s`)
	}
	shop.run("go", "mod", "tidy")
	c.checkVersionsKept(shop)
	shop.run("ctrlgen", "generate", "--check")
}

// TestMatrixAPI compares the exported API of the clients with what the code-generator of the version writes.
func TestMatrixAPI(t *testing.T) {
	c := newCell(t)
	inputs := []string{
		"example.com/shop/api/v1", "example.com/shop/apis/shop/v1", "example.com/shop/apis/shop/v1beta1",
		"example.com/shop/apis/toys.example.com/v2", "k8s.io/api/autoscaling/v1",
	}
	ours := c.module("ours", "client-go")
	ours.unpack("every_client_tag")
	ours.run("ctrlgen", append([]string{"generate"}, inputs...)...)
	c.checkVersionsKept(ours)

	tools := c.module("tools", "code-generator")
	tools.run("go", slices.Concat([]string{"build", "-mod=mod", "-o", tools.dir}, reference.Tools())...)
	upstream := c.in("upstream")
	upstream.unpack("every_client_tag")
	for name, content := range ours.files("pkg", "config") {
		upstream.write(name, content) // go.mod, deep copies and registration
	}
	upstream.write("openapi.json", reference.EmptySchema)
	for _, command := range reference.Commands("example.com/shop", inputs, "--openapi-schema", "openapi.json") {
		upstream.run(tools.path(command[0]), command[1:]...)
	}

	want, got := exportedAPI(upstream), exportedAPI(ours)
	if len(want) < 1000 {
		t.Fatalf("upstream's clients have only %d exported features", len(want))
	}
	for feature := range want {
		if !got[feature] {
			t.Errorf("only upstream has %s", feature)
		}
	}
	for feature := range got {
		if !want[feature] && !strings.Contains(feature, "versioned/fake: method (*Clientset) WithStatusSubresource(") {
			t.Errorf("only ctrlgen has %s", feature)
		}
	}
}

// exportedAPI compiles a module's clients, and returns what a program can use of them.
func exportedAPI(c terminal) map[string]bool {
	config := &packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: c.dir, Env: c.env}
	pkgs, err := packages.Load(config, "./"+reference.Output+"/...")
	c.check(err)
	if packages.PrintErrors(pkgs) > 0 {
		c.t.Fatalf("the clients in %s do not compile", filepath.Base(c.dir))
	}
	api := map[string]bool{}
	for _, pkg := range pkgs {
		if strings.HasSuffix(pkg.PkgPath, "/internal") {
			continue
		}
		for _, feature := range contract.Features(pkg.Types) {
			api[pkg.PkgPath+": "+feature] = true
		}
	}
	return api
}
