package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/tools/txtar"

	"github.com/ctrlgen/ctrlgen/internal/checkout"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ctrlgen": main})
}

// TestScripts runs testdata/<area>/*.txtar. Beside testscript's own commands, a case can use:
//
//	module PATH       make the current folder a module with this repository's requirements, and a replace to it
//	fixture NAME      unpack testdata/fixtures/NAME.txtar into the current folder
//	exit CODE CMD...  run a program that must exit with CODE
//	helm ARG...       run Helm 4
//	replace FILE OLD NEW   replace the first OLD, in which \n and \t are escapes
//	snapshot          remember the names, content and times of everything below the current folder
//	unchanged         fail if any of that differs
func TestScripts(t *testing.T) {
	t.Parallel()
	environment := goEnvironment(t)
	areas, err := os.ReadDir(checkout.Path("testdata"))
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		dir := checkout.Path("testdata/" + area.Name())
		if cases, _ := filepath.Glob(filepath.Join(dir, "*.txtar")); len(cases) == 0 || area.Name() == "fixtures" {
			continue
		}
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Dir:                 dir,
				RequireExplicitExec: true,
				RequireUniqueNames:  true,
				UpdateScripts:       os.Getenv("UPDATE_SCRIPTS") != "",
				Setup: func(env *testscript.Env) error {
					env.Vars = append(append(env.Vars, environment...), "CHECKOUT="+checkout.Path("."))
					env.Values[snapshotKey{}] = new(map[string]string)
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){
					"module": cmdModule, "fixture": cmdFixture, "exit": cmdExit, "replace": cmdReplace,
					"snapshot": cmdSnapshot, "unchanged": cmdUnchanged, "helm": helmCommand(t),
				},
			})
		})
	}
}

// compileFlags let the build cache know a project's packages again in another temporary folder.
const compileFlags = "-buildvcs=false -trimpath"

// goEnvironment lets the cases share this machine's caches and its way to the network.
func goEnvironment(t *testing.T) []string {
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN", "GOPATH").Output()
	if err != nil {
		t.Fatalf("go env: %v", err)
	}
	var values map[string]string
	if err := json.Unmarshal(out, &values); err != nil {
		t.Fatal(err)
	}
	vars := []string{"GOFLAGS=" + compileFlags + " -ldflags=-s"} // the debugger's tables take much of the linker's time
	for name, value := range values {
		vars = append(vars, name+"="+value)
	}
	for _, name := range []string{
		"GOGC", "GOMEMLIMIT", "HOME", "XDG_CACHE_HOME", "KUBEBUILDER_ASSETS", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
	} {
		if value, ok := os.LookupEnv(name); ok {
			vars = append(vars, name+"="+value)
		}
	}
	return vars
}

func usage(ts *testscript.TestScript, negated, wrongArguments bool, synopsis string) {
	if negated || wrongArguments {
		ts.Fatalf("usage: %s", synopsis)
	}
}

func cmdModule(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, neg, len(args) != 1, "module PATH")
	const self = "github.com/ctrlgen/ctrlgen"
	gomod := strings.Replace(ts.ReadFile(checkout.Path("go.mod")), "module "+self, "module "+args[0], 1)
	gomod += fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", self, checkout.Path("."))
	ts.Check(os.WriteFile(ts.MkAbs("go.mod"), []byte(gomod), 0o666))
	ts.Check(os.WriteFile(ts.MkAbs("go.sum"), []byte(ts.ReadFile(checkout.Path("go.sum"))), 0o666))
}

func cmdFixture(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, neg, len(args) != 1, "fixture NAME")
	archive, err := txtar.ParseFile(checkout.Path("testdata/fixtures/" + args[0] + ".txtar"))
	ts.Check(err)
	for _, file := range archive.Files {
		ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(file.Name)), 0o777))
		ts.Check(os.WriteFile(ts.MkAbs(file.Name), file.Data, 0o666))
	}
}

func cmdExit(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, neg, len(args) < 2, "exit CODE CMD...")
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

func helmCommand(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		usage(ts, neg, len(args) == 0, "helm ARG...")
		ts.Check(ts.Exec(testcluster.Tool(t, "kubernetes-helm=4", "helm"), args...))
	}
}

func cmdReplace(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, neg, len(args) != 3, "replace FILE OLD NEW")
	unescape := strings.NewReplacer(`\n`, "\n", `\t`, "\t").Replace
	content, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(content, old) {
		ts.Fatalf("%s does not contain %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.Replace(content, old, unescape(args[2]), 1)), 0o666))
}

type snapshotKey struct{}

func cmdSnapshot(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, neg, len(args) != 0, "snapshot")
	*ts.Value(snapshotKey{}).(*map[string]string) = tree(ts)
}

func cmdUnchanged(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, neg, len(args) != 0, "unchanged")
	if diff := cmp.Diff(*ts.Value(snapshotKey{}).(*map[string]string), tree(ts)); diff != "" {
		ts.Fatalf("files have changed since the snapshot:\n%s", diff)
	}
}

func tree(ts *testscript.TestScript) map[string]string {
	state, root := map[string]string{}, os.DirFS(ts.MkAbs("."))
	ts.Check(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name == ".tmp":
			return fs.SkipDir
		case !entry.Type().IsRegular():
			state[name] = entry.Type().String()
			return nil
		}
		info, err := entry.Info()
		content, readErr := fs.ReadFile(root, name)
		if err := errors.Join(err, readErr); err != nil {
			return err
		}
		state[name] = fmt.Sprintf("%.6x, %d lines, %s", sha256.Sum256(content), bytes.Count(content, []byte("\n")), info.ModTime())
		return nil
	}))
	return state
}
