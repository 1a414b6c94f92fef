package gomod

import (
	"context"
	"errors"
	goversion "go/version"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/ctrlgen/ctrlgen/generator/internal/scratch"
)

const (
	// KubernetesVersion is the release of k8s.io/client-go that ctrlgen is built with, and that a new project gets.
	KubernetesVersion = "v0.37.2"
	// oldestKubernetes is the first release that clients and the runtime build with.
	oldestKubernetes = "v0.34.0"

	clientGo          = "k8s.io/client-go"
	controllerRuntime = "sigs.k8s.io/controller-runtime"
)

// kubernetesModules are released together. The first that a module requires says which release it is on.
var kubernetesModules = []string{clientGo, "k8s.io/apimachinery", "k8s.io/api", "k8s.io/apiextensions-apiserver"}

// offer is the release of Kubernetes that a module gets if it has none, and the Go that this asks for.
type offer struct{ kubernetes, goVersion string }

// offers has one for each release of Go, oldest first.
var offers = []offer{{"v0.34.10", "1.24.0"}, {"v0.35.12", "1.25.0"}, {KubernetesVersion, "1.26.0"}}

// goFor returns the go line that the first version of a minor release of Kubernetes asks for.
func goFor(kubernetes string) string {
	for _, o := range offers {
		if semver.Compare(semver.MajorMinor(kubernetes), semver.MajorMinor(o.kubernetes)) <= 0 {
			return o.goVersion
		}
	}
	return offers[len(offers)-1].goVersion
}

// allowsGo reports whether a go.mod can depend on a module that asks for some Go, and keep its go line. The go command
// writes 1.26 as 1.26.0 then, and gives a line to a file that has none.
func allowsGo(file *modfile.File, asked string) bool {
	if file.Go == nil {
		return true
	}
	declared := "go" + file.Go.Version
	if declared == goversion.Lang(declared) {
		declared += ".0"
	}
	return goversion.Compare(declared, "go"+asked) >= 0
}

// ClientGo returns the minor version of the client-go that the module has, or that it would get.
func (m *Module) ClientGo(ctx context.Context) int {
	v := m.kubernetes(ctx)
	minor, _ := strconv.Atoi(strings.TrimPrefix(semver.MajorMinor(v), "v0.")) // 0 for a release from before modules
	if semver.Compare(v, semver.MajorMinor(v)) < 0 {
		minor-- // a prerelease may lack what its release adds
	}
	return minor
}

// kubernetes returns the version at which the module gets the Kubernetes libraries that it lacks.
func (m *Module) kubernetes(ctx context.Context) string {
	if m.chosen == "" {
		m.chosen = m.chooseKubernetes(ctx)
	}
	return m.chosen
}

func (m *Module) chooseKubernetes(ctx context.Context) string {
	file, err := m.File()
	if err != nil {
		return KubernetesVersion // Check reports it
	}
	neighbours := m.neighbours()
	lead := m.leadVersion(file)
	if lead == "" || m.Work != "" && tooOld(lead) {
		for _, other := range neighbours {
			lead = higher(lead, m.leadVersion(other.file))
		}
	}
	if lead == "" {
		lead = m.impliedKubernetes(ctx, file)
	}
	if lead == "" {
		return newestOffer(file)
	}
	if base, _ := module.PseudoVersionBase(lead); base != "" { // the other libraries do not have that commit
		lead = base
	}

	// Each library requires the others at its own version, so only the lowest patch release raises none of them.
	for _, other := range append(neighbours, member{m.Dir, file}) {
		for _, r := range other.file.Require {
			v := m.inEffect(other.file, r.Mod.Path)
			alike := strings.HasPrefix(r.Mod.Path, "k8s.io/") && semver.MajorMinor(v) == semver.MajorMinor(lead)
			if alike && semver.Prerelease(v) == "" && semver.Compare(v, lead) < 0 {
				lead = v
			}
		}
	}
	return lead
}

func higher(a, b string) string { return slices.MaxFunc([]string{a, b}, semver.Compare) }

func newestOffer(file *modfile.File) string {
	for _, o := range slices.Backward(offers) {
		if allowsGo(file, o.goVersion) {
			return o.kubernetes
		}
	}
	return offers[0].kubernetes
}

// leadVersion returns the version that says which release of Kubernetes a go.mod is on, or "".
func (m *Module) leadVersion(file *modfile.File) string {
	for _, path := range kubernetesModules {
		r, ok := m.requirementOf(file, path)
		if ok && (!r.forked || !tooOld(r.version)) {
			return r.version
		}
	}
	return ""
}

// impliedKubernetes returns the release that the module's other requirements ask for, or "". An old one counts only beside
// controller-runtime, since otherwise nothing need be built with it.
func (m *Module) impliedKubernetes(ctx context.Context, file *modfile.File) string {
	if !slices.ContainsFunc(file.Require, func(r *modfile.Require) bool { return r.Mod.Path != RuntimeModule }) {
		return ""
	}
	temp, err := scratch.Dir()
	if err != nil {
		return ""
	}
	defer os.RemoveAll(temp)
	modCopy, err := m.copyModFile(file, temp)
	if err != nil {
		return ""
	}
	list := []string{"list", "-m", "-e", "-mod=mod", "-modfile=" + modCopy, "-f={{.Version}}"}
	out, _ := m.run(ctx, []string{"GOWORK=off"}, slices.Concat(list, kubernetesModules)...) // Provide meets the error again
	versions := strings.Fields(string(out))
	if len(versions) == 0 || tooOld(versions[0]) && version(file, controllerRuntime) == "" {
		return ""
	}
	return versions[0]
}

// copyModFile writes a go.mod and the module's go.sum into dir, for the go command to edit, and returns the name of the first.
func (m *Module) copyModFile(file *modfile.File, dir string) (string, error) {
	name := filepath.Join(dir, "go.mod")
	gomod, modErr := file.Format()
	gosum, sumErr := m.read(m.sumFile())
	return name, errors.Join(modErr, sumErr, os.WriteFile(name, gomod, 0o600), os.WriteFile(filepath.Join(dir, "go.sum"), gosum, 0o600))
}

// tooOld reports whether generated clients do not build with a version. The releases from before modules are v1 to v12.
func tooOld(version string) bool {
	return semver.Major(version) != "v0" || semver.Compare(version, oldestKubernetes) < 0
}

// tooNew reports whether a version is of a later release than ctrlgen's own.
func tooNew(version string) bool {
	return semver.Compare(semver.MajorMinor(version), semver.MajorMinor(KubernetesVersion)) > 0
}
