package gomod

import (
	"context"
	"errors"
	goversion "go/version"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

const (
	// oldestKubernetes is the first release with what clientsets and informers use: discovery.DiscoveryInterfaces and
	// cache.TypedSharedIndexInformer.
	oldestKubernetes = "v0.37.0"
	// oldestGo is what that release asks for.
	oldestGo = "1.26"
)

func lineOf(file string, line *modfile.Line) diag.Position {
	if line == nil {
		return diag.Position{Filename: file, Line: 1, Column: 1}
	}
	return diag.Position{Filename: file, Line: line.Start.Line, Column: line.Start.LineRune}
}

// ExplainFailure reports an error of [Open] at the line of go.mod that caused it, and returns whether it could.
func ExplainFailure(dir string, failure error, diags *diag.List) bool {
	file, err := (&Module{Dir: dir}).File()
	if text := failure.Error(); err == nil && file.Go != nil && (strings.Contains(text, "requires go >=") || strings.Contains(text, "toolchain")) {
		diags.Errorf(lineOf(file.Syntax.Name, file.Go.Syntax), "%s", text).Fix("install that Go, or lower this line; generated clients need go %s", oldestGo)
		return true
	}
	return false
}

// Check reports the versions and the workspace that generated code would not build in. With clients, that code uses client-go.
func (m *Module) Check(ctx context.Context, clients bool, diags *diag.List) {
	file, err := m.File()
	if reportSyntax(err, diags) {
		return
	}
	name, goLine, declared := file.Syntax.Name, (*modfile.Line)(nil), "1.16" // what the go command takes a missing line for
	if file.Go != nil {
		goLine, declared = file.Go.Syntax, file.Go.Version
	}
	running, _, _ := strings.Cut(m.GoVersion, " ")
	// A module that has no Kubernetes library yet gets the go line that they ask for along with them.
	hasLibraries := slices.ContainsFunc(kubernetesModules, func(module string) bool { return version(file, module) != "" })
	switch {
	case goversion.IsValid(running) && goversion.Compare(running, "go"+declared) < 0:
		diags.Errorf(lineOf(name, goLine), "go.mod asks for go %s, and the go command is %s", declared, running).
			Fix("install that Go, or lower this line; generated clients need go %s", oldestGo)
	case !clients:
	case goversion.IsValid(running) && goversion.Compare(goversion.Lang(running), "go"+oldestGo) < 0,
		hasLibraries && goversion.Compare(goversion.Lang("go"+declared), "go"+oldestGo) < 0:
		diags.Errorf(lineOf(name, goLine), "generated clients do not build with go %s", declared).Fix("run `go get go@%s.0`", oldestGo)
	}
	replaces := m.checkWorkspace(declared, diags)
	if clients {
		m.checkKubernetes(ctx, file, replaces, diags)
	}
}

func reportSyntax(err error, diags *diag.List) (failed bool) {
	if list, ok := errors.AsType[modfile.ErrorList](err); ok {
		for _, e := range list {
			diags.Errorf(diag.Position{Filename: e.Filename, Line: e.Pos.Line, Column: e.Pos.LineRune}, "%v", e.Err).Fix("mend this line")
		}
	} else if err != nil {
		diags.Errorf(diag.Position{}, "%v", err)
	}
	return err != nil
}

// checkWorkspace returns the replacements in go.work.
func (m *Module) checkWorkspace(goVersion string, diags *diag.List) []*modfile.Replace {
	if m.Work == "" {
		return nil
	}
	data, err := os.ReadFile(m.Work)
	if reportSyntax(err, diags) {
		return nil
	}
	work, err := modfile.ParseWork(m.Work, data, nil)
	if reportSyntax(err, diags) {
		return nil
	}
	self, _ := os.Stat(m.Dir) // its go.mod has been read
	var listed bool
	var lastUse *modfile.Line
	for _, use := range work.Use {
		dir := resolveDir(filepath.Dir(m.Work), use.Path)
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
			diags.Errorf(lineOf(m.Work, use.Syntax), "go.work uses %s, which has no go.mod", use.Path).Fix("remove this line")
		} else if info, err := os.Stat(dir); err == nil && os.SameFile(info, self) {
			listed = true
		}
		lastUse = use.Syntax
	}
	if !listed {
		rel, err := filepath.Rel(filepath.Dir(m.Work), m.Dir)
		if err != nil {
			rel = m.Dir
		}
		diags.Errorf(lineOf(m.Work, lastUse), "go.work leaves out the module in %s, so the go command will not build it", filepath.ToSlash(rel)).
			Fix("run `go work use .` in that folder, or set GOWORK=off")
	} else if work.Go != nil && goversion.Compare("go"+work.Go.Version, "go"+goVersion) < 0 {
		diags.Errorf(lineOf(m.Work, work.Go.Syntax), "go.work has go %s, and the module asks for go %s", work.Go.Version, goVersion).Fix("run `go work use`")
	}
	return work.Replace
}

// checkKubernetes reports the first of client-go and the modules beside it that is too old. One remedy mends them all.
func (m *Module) checkKubernetes(ctx context.Context, file *modfile.File, workReplaces []*modfile.Replace, diags *diag.List) {
	// The releases from before modules are numbered v1 to v12.
	tooOld := func(v string) bool { return semver.Major(v) != "v0" || semver.Compare(v, oldestKubernetes) < 0 }
	var upgrade []string
	var pos diag.Position
	var first string
	replaced := false
	for _, module := range slices.Concat([]string{"k8s.io/client-go"}, kubernetesModules) {
		i := slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module })
		if i < 0 || slices.Contains(upgrade, module+"@"+KubernetesVersion) {
			continue
		}
		have, at := file.Require[i].Mod.Version, lineOf(file.Syntax.Name, file.Require[i].Syntax)
		var by *modfile.Replace
		for j, r := range slices.Concat(file.Replace, workReplaces) {
			if r.Old.Path == module && (r.Old.Version == "" || r.Old.Version == have) {
				if by, at = r, lineOf(file.Syntax.Name, r.Syntax); j >= len(file.Replace) {
					at.Filename = m.Work
				}
			}
		}
		switch {
		case by != nil && by.New.Path != module: // a fork or a folder, whose number says nothing
			continue
		case by != nil:
			have = by.New.Version
		case tooOld(have) && m.Work != "": // another module of the workspace may ask for more
			if out, err := m.run(ctx, nil, "list", "-m", "-f={{.Version}}", module); err == nil {
				have = strings.TrimSpace(string(out))
			}
		}
		// An older apimachinery is raised by the client-go that ctrlgen adds, unless it is replaced.
		if tooOld(have) && (module == "k8s.io/client-go" || by != nil || first != "") {
			if upgrade, replaced = append(upgrade, module+"@"+KubernetesVersion), replaced || by != nil; first == "" {
				first, pos = module+" "+have, at
			}
		}
	}
	if first == "" {
		return
	}
	remedy := "run `go get " + strings.Join(upgrade, " ") + "`"
	if replaced {
		remedy = "remove the replace lines that pin it, and " + remedy
	}
	if version(file, "sigs.k8s.io/controller-runtime") != "" {
		remedy += ", and upgrade controller-runtime to match"
	}
	diags.Errorf(pos, "generated clients do not build with %s: they need %s or later", first, oldestKubernetes).
		Fix("%s;\nor do without them: `skip: [applyconfiguration, clientset, listers, informers, controller]` in ctrlgen.yaml", remedy)
}
