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
		Fix("install that Go, or lower this line")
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
	m.checkWorkspace(declared, diags)
	switch {
	case goversion.IsValid(running) && goversion.Compare(running, "go"+declared) < 0:
		diags.Errorf(lineOf(name, goLine), "go.mod asks for go %s, and the go command is %s", declared, running).
			Fix("install that Go, or lower this line")
	case !clients || diags.Failed():
	case tooOld(m.kubernetes(ctx)) || len(m.outdated(file, false)) > 0:
		m.reportOutdated(ctx, file, diags)
	case !allowsGo(file, goFor(m.kubernetes(ctx))):
		kubernetes := m.kubernetes(ctx)
		diags.Errorf(lineOf(name, goLine), "generated clients do not build with go %s: %s %s needs go %s",
			declared, clientGo, kubernetes, goFor(kubernetes)).
			Fix("run `go get go@%s`", goFor(kubernetes))
	case tooNew(m.kubernetes(ctx)):
		m.warnOfUntested(ctx, file, diags)
	}
	return diags.Err()
}

// warnOfUntested points at the line that puts the module on a release after ctrlgen's own.
func (m *Module) warnOfUntested(ctx context.Context, file *modfile.File, diags *diag.List) {
	pos := lineOf(m.ModFile, nil)
	for _, module := range slices.Backward(kubernetesModules) {
		if r, ok := m.requirementOf(file, module); ok {
			pos = r.pos
		}
	}
	known := semver.MajorMinor(KubernetesVersion)
	diags.Warnf(pos, "%s %s is newer than this ctrlgen, whose clients have the API of %s and may not build with it", clientGo, m.kubernetes(ctx), known).
		Fix("upgrade ctrlgen; or, if they do build, silence this with `ignoreWarnings: [{text: newer than this ctrlgen}]` in ctrlgen.yaml")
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

// checkWorkspace reports a go.work that the module does not build in.
func (m *Module) checkWorkspace(goVersion string, diags *diag.List) {
	if m.Work == "" {
		return
	}
	work, err := parseWork(m.Work)
	if reportSyntax(err, diags) {
		return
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
}

// outdated returns the Kubernetes libraries that are too old for clients, and that a replace line keeps so. With all, it
// also returns those that a newer client-go would raise.
func (m *Module) outdated(file *modfile.File, all bool) (outdated []requirement) {
	for _, module := range kubernetesModules {
		if r, ok := m.requirementOf(file, module); ok && !r.forked && tooOld(r.version) && (all || r.replaced) {
			outdated = append(outdated, r)
		}
	}
	return outdated
}

// reportOutdated reports the first Kubernetes library that is too old. One remedy fixes them all.
func (m *Module) reportOutdated(ctx context.Context, file *modfile.File, diags *diag.List) {
	kubernetes, target := m.kubernetes(ctx), offers[0].kubernetes
	if !tooOld(kubernetes) {
		target = kubernetes
	}
	outdated := m.outdated(file, true)
	if len(outdated) == 0 { // the version comes from another module
		outdated = []requirement{{module: clientGo, version: kubernetes, pos: lineOf(m.ModFile, nil)}}
	}
	var upgrade []string
	for _, r := range outdated {
		upgrade = append(upgrade, r.module+"@"+target)
	}
	remedy := "run `go get " + strings.Join(upgrade, " ") + "`"
	if slices.ContainsFunc(outdated, func(r requirement) bool { return r.replaced }) {
		remedy = "remove the replace lines that pin it, and " + remedy
	}
	if version(file, controllerRuntime) != "" {
		remedy += ", and upgrade controller-runtime to match"
	}
	const skip = "skip: [applyconfiguration, clientset, listers, informers]"
	first := outdated[0]
	diags.Errorf(first.pos, "generated clients do not build with %s %s: they need %s or later",
		first.module, first.version, oldestKubernetes).
		Fix("%s;\nor do without them: `%s` in ctrlgen.yaml", remedy, skip)
}
