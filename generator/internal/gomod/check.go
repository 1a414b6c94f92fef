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
	text := failure.Error()
	if !strings.Contains(text, "requires go >=") && !strings.Contains(text, "toolchain") {
		return false
	}
	// The go command picks its toolchain by go.mod, whatever -modfile says.
	file, err := parseModule(dir)
	if err != nil || file.Go == nil {
		return false
	}
	diags.Errorf(lineOf(file.Syntax.Name, file.Go.Syntax), "%s", text).
		Fix("install that Go, or lower this line; generated clients need go %s", oldestGo)
	return true
}

// Check reports the versions and the workspace that generated code would not build in. With clients, that code uses client-go.
func (m *Module) Check(ctx context.Context, clients bool, diags *diag.List) error {
	file, err := m.File()
	if reportSyntax(err, diags) {
		return diag.ErrReported
	}
	m.checkModFileFlag(file, diags)
	var goLine *modfile.Line
	name, declared := file.Syntax.Name, "1.16" // what the go command takes a missing line for
	if file.Go != nil {
		goLine, declared = file.Go.Syntax, file.Go.Version
	}
	running, _, _ := strings.Cut(m.GoVersion, " ")
	// A module that has no Kubernetes library yet gets the go line that they ask for along with them.
	hasLibraries := slices.ContainsFunc(kubernetesModules, func(module string) bool {
		return version(file, module) != ""
	})
	switch {
	case goversion.IsValid(running) && goversion.Compare(running, "go"+declared) < 0:
		diags.Errorf(lineOf(name, goLine), "go.mod asks for go %s, and the go command is %s", declared, running).
			Fix("install that Go, or lower this line; generated clients need go %s", oldestGo)
	case !clients:
	case goversion.IsValid(running) && goversion.Compare(goversion.Lang(running), "go"+oldestGo) < 0,
		hasLibraries && goversion.Compare(goversion.Lang("go"+declared), "go"+oldestGo) < 0:
		diags.Errorf(lineOf(name, goLine), "generated clients do not build with go %s", declared).
			Fix("run `go get go@%s.0`", oldestGo)
	}
	replaces := m.checkWorkspace(declared, diags)
	if clients {
		m.checkKubernetes(ctx, file, replaces, diags)
	}
	return diags.Err()
}

// checkModFileFlag reports a -modfile that cannot stand for go.mod.
func (m *Module) checkModFileFlag(file *modfile.File, diags *diag.List) {
	if !m.usesModFileFlag() {
		return
	}
	if m.Work != "" {
		diags.Errorf(lineOf(m.Work, nil), "GOFLAGS has -modfile, which the go command refuses in a workspace").
			Fix("set GOWORK=off, or remove the flag")
	}
	gomod, _ := os.ReadFile(filepath.Join(m.Dir, "go.mod")) // it was read to find the module
	if want := modfile.ModulePath(gomod); file.Module == nil || file.Module.Mod.Path != want {
		diags.Errorf(lineOf(m.ModFile, nil), "GOFLAGS names this file with -modfile, but it is not for the module %s", want).
			Fix("give it the module line of go.mod, or remove the flag")
	}
}

func reportSyntax(err error, diags *diag.List) (failed bool) {
	if list, ok := errors.AsType[modfile.ErrorList](err); ok {
		for _, e := range list {
			pos := diag.Position{Filename: e.Filename, Line: e.Pos.Line, Column: e.Pos.LineRune}
			diags.Errorf(pos, "%v", e.Err).Fix("fix this line")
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
		diags.Errorf(lineOf(m.Work, work.Go.Syntax), "go.work has go %s, and the module asks for go %s", work.Go.Version, goVersion).
			Fix("run `go work use`")
	}
	return work.Replace
}

// requirement is the version of a module that a build uses.
type requirement struct {
	module, version string
	// pos is the line that decides the version.
	pos      diag.Position
	replaced bool
}

// tooOld reports whether generated clients do not build with a version. The releases from before modules are v1 to v12.
func tooOld(version string) bool {
	return semver.Major(version) != "v0" || semver.Compare(version, oldestKubernetes) < 0
}

// requirementOf returns false for a module that is not required, or that is replaced with a fork or a folder, whose
// number says nothing.
func (m *Module) requirementOf(
	ctx context.Context, module string, file *modfile.File, workReplaces []*modfile.Replace,
) (requirement, bool) {
	i := slices.IndexFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path == module })
	if i < 0 {
		return requirement{}, false
	}
	required := file.Require[i]
	found := requirement{module: module, version: required.Mod.Version, pos: lineOf(m.ModFile, required.Syntax)}

	// The last replacement wins, and those of go.work come last.
	for j, r := range slices.Backward(slices.Concat(file.Replace, workReplaces)) {
		if r.Old.Path != module || r.Old.Version != "" && r.Old.Version != required.Mod.Version {
			continue
		}
		found.version, found.replaced = r.New.Version, true
		found.pos = lineOf(m.ModFile, r.Syntax)
		if j >= len(file.Replace) {
			found.pos.Filename = m.Work
		}
		return found, r.New.Path == module
	}
	if tooOld(found.version) && m.Work != "" { // another module of the workspace may ask for more
		if out, err := m.run(ctx, nil, "list", "-m", "-f={{.Version}}", module); err == nil {
			found.version = strings.TrimSpace(string(out))
		}
	}
	return found, true
}

// checkKubernetes reports the first of client-go and the modules beside it that is too old. One remedy fixes them all.
func (m *Module) checkKubernetes(
	ctx context.Context, file *modfile.File, workReplaces []*modfile.Replace, diags *diag.List,
) {
	const clientGo = "k8s.io/client-go"
	others := slices.DeleteFunc(slices.Clone(kubernetesModules), func(module string) bool { return module == clientGo })
	var outdated []requirement
	var upgrade []string
	for _, module := range slices.Concat([]string{clientGo}, others) {
		r, ok := m.requirementOf(ctx, module, file, workReplaces)
		// An older apimachinery is raised by the client-go that ctrlgen adds, unless it is replaced.
		if ok && tooOld(r.version) && (module == clientGo || r.replaced || len(outdated) > 0) {
			outdated = append(outdated, r)
			upgrade = append(upgrade, module+"@"+KubernetesVersion)
		}
	}
	if len(outdated) == 0 {
		return
	}
	remedy := "run `go get " + strings.Join(upgrade, " ") + "`"
	if slices.ContainsFunc(outdated, func(r requirement) bool { return r.replaced }) {
		remedy = "remove the replace lines that pin it, and " + remedy
	}
	if version(file, "sigs.k8s.io/controller-runtime") != "" {
		remedy += ", and upgrade controller-runtime to match"
	}
	const skip = "skip: [applyconfiguration, clientset, listers, informers, controller]"
	first := outdated[0]
	diags.Errorf(first.pos, "generated clients do not build with %s %s: they need %s or later",
		first.module, first.version, oldestKubernetes).
		Fix("%s;\nor do without them: `%s` in ctrlgen.yaml", remedy, skip)
}
