//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/internal/checkout"
)

// controllerRuntimes holds the release of controller-runtime for each minor version of client-go.
var controllerRuntimes = map[string]string{"v0.34": "v0.22.0", "v0.35": "v0.23.3", "v0.36": "v0.24.1", "v0.37": "v0.25.3"}

// paste puts the lines that `add controller` has printed into a file: the imports among its own, and the code before a
// text that it holds.
func (c terminal) paste(printed, file, before string) {
	c.t.Helper()
	_, advice, _ := strings.Cut(printed, "\n"+file+" does not run")
	blocks := regexp.MustCompile(`(?m)(^\t.*\n)+`).FindAllString(advice, -1)
	if len(blocks) == 0 || len(blocks) > 2 {
		c.t.Fatalf("want imports and code for %s in:\n%s", file, printed)
	}
	c.edit(file, before, blocks[len(blocks)-1]+before)
	if len(blocks) == 2 {
		c.edit(file, "import (\n", "import (\n"+blocks[0])
	}
}

// withOwnRequirements makes the folder a module with this repository's requirements and controller-runtime. It gets a
// copy of the runtime, as a user's does.
func (c terminal) withOwnRequirements() terminal {
	repository := terminal{t: c.t, dir: "../.."}
	c.write("go.mod", strings.Replace(repository.read("go.mod"), "github.com/ctrlgen/ctrlgen", "example.com/shop", 1)+
		"\nrequire sigs.k8s.io/controller-runtime "+controllerRuntimes["v0.37"]+"\n")
	c.write("go.sum", repository.read("go.sum"))
	return c
}

func TestPortingAControllerOfARunningOperator(t *testing.T) {
	t.Parallel()
	testPorting(newTerminal(t).withOwnRequirements())
}

// port builds the fixture's operator as bin/old, follows docs/migrating.md, and builds it again as bin/new.
func (c terminal) port() (oldRole string) {
	c.unpack("operator")
	c.run("go", "list", "-mod=mod", "-deps", "./...")
	c.run("ctrlgen", "adopt")
	c.run("go", "build", "-o", "bin/old", "./cmd")
	oldRole = c.read("config/rbac/role.yaml")
	versions := func() string {
		return c.run("go", "list", "-m", "go", "k8s.io/client-go", "k8s.io/apimachinery", "sigs.k8s.io/controller-runtime")
	}
	before := versions()

	c.paste(c.run("ctrlgen", "add", "controller", "Site"), "cmd/main.go", "\t// +kubebuilder:scaffold:builder")
	c.run("go", "build", "-o", "bin/new", "./cmd")

	c.write("internal/controller/site/reconciler.go", c.read("_ported/reconciler.go"))
	c.check(os.Remove(c.path("internal/controller/site_controller.go")))
	c.edit("cmd/main.go", "\tmust((&controller.SiteReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr))\n", "")
	c.run("ctrlgen", "generate", "--strict")
	c.run("go", "build", "-o", "bin/new", "./cmd")
	if after := versions(); after != before {
		c.t.Fatalf("the versions went from\n%s\nto\n%s", before, after)
	}
	return oldRole
}

func testPorting(c terminal) {
	t := c.t
	oldRole := c.port()
	s := newStage(c)
	s.grant(oldRole)
	old := s.start("old", "old")
	s.put("kept", "")
	s.put("deleted", "")
	s.waitUntilDone("kept", "controller-runtime")
	s.waitUntilDone("deleted", "controller-runtime")
	children, oldHolder := s.children("kept"), *s.lease().Spec.HolderIdentity

	t.Log("A standby is ready once it has the new role and warm caches, and does no work.")
	first := s.start("new", "first")
	first.waitForReply(first.probes, "/readyz", http.StatusInternalServerError, `\[-\]ctrlgen failed`)
	first.waitForReply(first.probes, "/readyz/ctrlgen", http.StatusInternalServerError, "may not patch deployments.apps")
	first.waitForReply(first.probes, "/readyz?exclude=permissions", http.StatusOK, "")
	s.grant(c.read("config/rbac/role.yaml"))
	first.waitForReply(first.probes, "/readyz?verbose", http.StatusOK, `\[\+\]ctrlgen ok\n\[\+\]readyz ok`)
	first.waitForReply(first.probes, "/healthz/ctrlgen", http.StatusOK, "")
	first.waitForReply(first.metrics, "/metrics", http.StatusOK, `(?m)^workqueue_adds_total{controller="site",name="site"} 0$`)
	if holder := *s.lease().Spec.HolderIdentity; holder != oldHolder || s.site("kept").Status.By != "controller-runtime" {
		t.Fatalf("the standby has taken over from a running leader: %s holds the lease", holder)
	}

	t.Log("It takes over the lease, the children and the finalizer.")
	old.terminate()
	old.waitForExit()
	s.waitUntilDone("kept", "first")
	want := children
	want["deployments"] = children["deployments"].annotated()
	if diff := cmp.Diff(want, s.children("kept")); diff != "" {
		t.Fatalf("the children have changed:\n%s", diff)
	}
	s.waitUntilDone("deleted", "first")
	s.delete("deleted")
	first.waitForLog("Finalized deleted")
	for _, series := range []string{
		`controller_runtime_reconcile_total{controller="%s",result="success"}`,
		`controller_runtime_reconcile_time_seconds_count{controller="%s"}`,
		`workqueue_adds_total{controller="%s",name="%[1]s"}`,
	} {
		for _, controller := range []string{"site", "namespace"} {
			first.waitForReply(first.metrics, "/metrics", http.StatusOK, "(?m)^"+fmt.Sprintf(series, controller)+" [1-9]")
		}
	}
	// Only the ported controller sends a PATCH, and only the other's lease a PUT.
	first.waitForReply(first.metrics, "/metrics", http.StatusOK, `(?s)\nctrlgen_dropped_statuses_total{controller="site"} 0\n`+
		`.*\nleader_election_master_status{name="shop"} 1\n.*\nrest_client_requests_total{[^}]*"PATCH".*"PUT"`)

	t.Log("G11, G12: a graceful shutdown starts nothing, lets a reconcile end, and renews the lease until then.")
	second := s.start("new", "second", "--renew-deadline=5s", "--cleanup=1h")
	second.waitForReply(second.probes, "/readyz", http.StatusOK, "")
	s.put("held", c.path("go-on"))
	first.waitForLog("Holding")
	holder := *s.lease().Spec.HolderIdentity
	first.terminate()
	first.waitForLog("All workers finished") // controller-runtime's own
	s.put("late", "")
	s.waitForRenewals(holder, 3)
	if by := s.site("late").Status.By; by != "" {
		t.Fatalf("%s has reconciled during the graceful shutdown", by)
	}
	c.write("go-on", "")
	first.waitForExit()
	if log := first.log(); strings.Contains(log, "cancelled") || strings.Contains(log, "Cancelling") {
		t.Fatal("the graceful shutdown has cancelled a reconcile")
	}
	s.waitUntilDone("late", "second")
	s.waitUntilDone("kept", "second")
	if diff := cmp.Diff(want, s.children("kept")); diff != "" {
		t.Fatalf("the children have changed after a restart:\n%s", diff)
	}

	t.Log("G12: a lost lease cancels the work, though the program goes on.")
	s.waitUntilDone("held", "second")
	second.forgetLog()
	s.put("held", c.path("never"))
	second.waitForLog("Holding")
	s.giveLeaseTo("another")
	second.waitForLog("Cancelling all work")
	second.waitForLog("The hold was cancelled")

	t.Log("G12: so does one that is lost during a graceful shutdown.")
	s.giveLeaseTo("")
	third := s.start("new", "third", "--renew-deadline=5s")
	third.waitForLog("Holding")
	third.terminate()
	third.waitForLog("All workers finished")
	s.giveLeaseTo("another")
	third.waitForLog(`"Cancelling all work" err="lost the lease"`)
	third.waitForLog("The hold was cancelled")
}

// Each program gets lines that compile as they are printed, and so do those of the manual.
func TestThePrintedLinesCompile(t *testing.T) {
	t.Parallel()
	c := newTerminal(t).withOwnRequirements()
	c.write("go.mod", c.read("go.mod")+fmt.Sprintf("require github.com/ctrlgen/ctrlgen v0.0.0\nreplace github.com/ctrlgen/ctrlgen => %q\n", checkout.Path(".")))
	c.unpack("programs")
	c.run("go", "list", "-mod=mod", "-deps", "./returns/...", "./clashes")
	for project, file := range map[string]string{
		"returns":  "internal/setup/setup.go",
		"clashes":  "main.go",
		"list":     "internal/controller/run.go",
		"clientgo": "cmd/manager/main.go",
	} {
		p := c.in(project)
		p.paste(p.run("ctrlgen", "add", "controller", "core/v1.Pod"), file, "// HERE")
		if again := p.run("ctrlgen", "add", "controller", "core/v1.Node"); strings.Contains(again, "does not run") {
			t.Errorf("%s is asked for the lines twice:\n%s", project, again)
		}
	}
	c.in("manual").run("ctrlgen", "add", "controller", "core/v1.Pod")
	for _, b := range blocksOf(t, "docs/migrating.md") {
		if b.language == "go" {
			c.edit("manual/main.go", "// HERE", b.code+"// HERE")
		}
	}
	c.run("go", "build", "./...")
}
