package gomod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

const theRuntime = "ctrlgen's runtime"

// isGuarded reports whether a module is one of the Kubernetes project's, whose versions only the user raises.
func isGuarded(module string) bool {
	return strings.HasPrefix(module, "k8s.io/") || strings.HasPrefix(module, "sigs.k8s.io/")
}

// raise is a version in a go.mod, and the higher one that is needed. The go line is the module "go".
type raise struct {
	requirement
	needed string
}

// raiseError says that the imports cannot be provided with the versions that the user has chosen.
type raiseError struct {
	// raises has the most telling one first.
	raises []raise
	// neededBy is what asks for the first.
	neededBy             string
	hasControllerRuntime bool
}

func newRaiseError(raises []raise, neededBy string, file *modfile.File) error {
	if len(raises) == 0 {
		return nil
	}
	return &raiseError{raises: raises, neededBy: neededBy, hasControllerRuntime: version(file, controllerRuntime) != ""}
}

func (e *raiseError) Error() string {
	first := e.raises[0]
	return fmt.Sprintf("%s needs %s %s, and the module has %s", e.neededBy, first.module, first.needed, first.version)
}

// ReportRaise reports an error of [Module.Provide] if it is about a version that is too low, and returns whether it was.
func ReportRaise(err error, diags *diag.List) bool {
	e, ok := errors.AsType[*raiseError](err)
	if !ok {
		return false
	}
	var upgrade []string
	for i, r := range e.raises {
		// The others come with these.
		if i == 0 || r.module == "go" || slices.Contains(kubernetesModules, r.module) {
			upgrade = append(upgrade, r.module+"@"+r.needed)
		}
	}
	first := e.raises[0]
	remedy := "run `go get " + strings.Join(upgrade, " ") + "` in that module"
	switch {
	case first.replaced:
		remedy = "remove the replace lines that pin it, and " + remedy
	case first.forked:
		remedy = "make the replace line of its fork hold for " + first.needed + ", and " + remedy
	}
	if e.hasControllerRuntime && semver.MajorMinor(first.version) != semver.MajorMinor(first.needed) {
		remedy += ", and upgrade controller-runtime to match"
	}
	diags.Errorf(first.pos, "%v", e).Fix("ctrlgen leaves that to you: %s", remedy)
	return true
}

// refuseRaises returns a *raiseError if the go.mod that the go command has edited would raise a Kubernetes library or the
// go line, here or in a neighbour.
func (m *Module) refuseRaises(ctx context.Context, before *modfile.File, edited string) error {
	after, err := parseModule(filepath.Dir(edited))
	if err != nil {
		return err
	}
	raises := m.raises(before, after)
	if len(raises) == 0 {
		return nil
	}
	return newRaiseError(raises, m.whoNeeds(ctx, raises[0], before, edited), before)
}

// refuseRuntime returns a *raiseError if the module is too old for the packages of the runtime's copy among the imports.
// The go command cannot be asked that, since it fails on the mix of releases.
func (m *Module) refuseRuntime(ctx context.Context, file *modfile.File, imports []string) error {
	if m.copy.dir == "" || !importsFrom(imports, RuntimeModule) {
		return nil
	}
	files, err := runtimeModule(imports)
	if err != nil {
		return err
	}
	lowest, err := modfile.Parse("go.mod", files["go.mod"], nil)
	if err != nil {
		return err
	}
	raises := m.raises(file, lowest)
	if kubernetes := m.kubernetes(ctx); len(raises) == 0 && tooOld(kubernetes) { // controller-runtime implies it
		raises = []raise{{requirement{module: clientGo, version: kubernetes, pos: lineOf(m.ModFile, nil)}, oldestKubernetes}}
	}
	return newRaiseError(raises, theRuntime, file)
}

func (m *Module) raises(before, after *modfile.File) (raises []raise) {
	neighbours := m.neighbours()
	for _, r := range after.Require {
		if !isGuarded(r.Mod.Path) {
			continue
		}
		old, found := m.requirementOf(before, r.Mod.Path)
		if !found {
			old, found = m.highestAmong(neighbours, r.Mod.Path)
		}
		// A fork that is named for one version would leave the build with that version.
		staysForked := old.forked && old.anyVersion
		if needed := m.inEffect(after, r.Mod.Path); found && !staysForked && semver.Compare(needed, old.version) > 0 {
			raises = append(raises, raise{old, needed})
		}
	}
	rank := func(r raise) int {
		if i := slices.Index(kubernetesModules, r.module); i >= 0 {
			return i
		}
		return len(kubernetesModules)
	}
	slices.SortStableFunc(raises, func(a, b raise) int { return cmp.Compare(rank(a), rank(b)) })

	if after.Go != nil && !allowsGo(before, after.Go.Version) {
		line := requirement{module: "go", version: before.Go.Version, pos: lineOf(before.Syntax.Name, before.Go.Syntax)}
		raises = append(raises, raise{line, after.Go.Version})
	}
	return raises
}

func (m *Module) highestAmong(members []member, module string) (highest requirement, found bool) {
	for _, other := range members {
		if r, ok := m.requirementOf(other.file, module); ok && semver.Compare(r.version, highest.version) > 0 {
			highest, found = r, true
		}
	}
	return highest, found
}

// whoNeeds names what asks for a higher version. It prefers the runtime, then what the user had required, since the rest of
// the graph follows from those.
func (m *Module) whoNeeds(ctx context.Context, r raise, before *modfile.File, edited string) string {
	const unknown = "the generated code"
	overlay, err := writeOverlay(filepath.Dir(edited), m.overlay())
	if err != nil {
		return unknown
	}
	graph, _ := m.run(ctx, []string{"GOWORK=off"}, "mod", "graph", "-modfile="+edited, "-overlay="+overlay) // it only adds detail
	var required, others []string
	for edge := range strings.Lines(string(graph)) {
		from, to, _ := strings.Cut(strings.TrimSpace(edge), " ")
		path, v, isDependency := strings.Cut(from, "@")
		switch {
		case !isDependency || to != r.module+"@"+r.needed:
		case path == RuntimeModule:
			return theRuntime
		case version(before, path) == v:
			required = append(required, path+" "+v)
		case slices.Contains(kubernetesModules, path):
			others = slices.Insert(others, 0, path+" "+v+", which the generated code uses,")
		default:
			others = append(others, path+" "+v+", which the generated code uses,")
		}
	}
	return slices.Concat(required, others, []string{unknown})[0]
}
