// Package scaffold drafts the files that `init` and `add` hand to the user, in memory.
package scaffold

import (
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// DefaultVersion is the version of a new API group.
const DefaultVersion = "v1alpha1"

// Kind describes a kind to write.
type Kind struct {
	Name, Group, Version string
	Cluster              bool
	// From is the version whose types are copied, or "".
	From string
}

var (
	kindSyntax    = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	versionSyntax = regexp.MustCompile(`^v[0-9][a-z0-9]*$`)
	word          = regexp.MustCompile(`[A-Za-z0-9]+`)
	// specialName matches folders that mean something to the go command or to Windows.
	specialName = regexp.MustCompile(`^(internal|vendor|testdata|main|init|documentation|con|prn|aux|nul|com\d|lpt\d)$`)
)

// registerSymbols are declared in every API package.
var registerSymbols = []string{
	"AddToScheme",
	"GroupName",
	"GroupVersion",
	"Install",
	"Resource",
	"SchemeBuilder",
	"SchemeGroupVersion",
}

// Check reports the names that the API server or Go would refuse. An empty group or version is left to a default.
func (k Kind) Check(diags *diag.List) {
	const longestKind = validation.DNS1035LabelMaxLength - len("List")
	switch {
	case !kindSyntax.MatchString(k.Name):
		diags.Errorf(diag.Position{}, "%q cannot be the name of a kind", k.Name).
			Fix("use letters and digits, and start with a capital, as in %s", suggestKind(k.Name))
	case len(k.Name) > longestKind:
		diags.Errorf(diag.Position{}, "the kind %s has too long a name", k.Name).Fix("use at most %d characters", longestKind)
	case slices.Contains(registerSymbols, k.Name):
		diags.Errorf(diag.Position{}, "%s is a name that every API package needs for itself", k.Name).
			Fix("choose another, such as App%s", k.Name)
	}
	switch {
	case k.Group == "":
	case len(validation.IsDNS1123Subdomain(k.Group)) > 0 || !strings.Contains(k.Group, "."):
		diags.Errorf(diag.Position{}, "%q cannot be an API group", k.Group).
			Fix("give --group a domain name in lower case with at least one dot, such as shop.example.com")
	case strings.HasSuffix("."+k.Group, ".k8s.io") || strings.HasSuffix("."+k.Group, ".kubernetes.io"):
		diags.Errorf(diag.Position{}, "the group %s is reserved for APIs that the Kubernetes project has approved", k.Group).
			Fix("give --group a name under a domain of your own, such as shop.example.com")
	}
	if k.Version != "" && (!versionSyntax.MatchString(k.Version) || len(k.Version) > validation.DNS1035LabelMaxLength) {
		diags.Errorf(diag.Position{}, "%q cannot be an API version", k.Version).
			Fix("give --version a name such as v1alpha1, v1beta2 or v1")
	}
}

func suggestKind(name string) string {
	var b strings.Builder
	for _, w := range word.FindAllString(name, -1) {
		b.WriteString(strings.ToUpper(w[:1]) + w[1:])
	}
	if !kindSyntax.MatchString(b.String()) {
		return "Widget"
	}
	return b.String()
}

// CheckModule reports a module path that the go command would refuse, or that the project depends on.
func CheckModule(modulePath string, diags *diag.List) {
	if err := module.CheckPath(modulePath); err != nil {
		diags.Errorf(diag.Position{}, "%v", err).
			Fix("name the module after where its source will live, such as github.com/you/shop; the folder is the second argument")
	} else if project.Within(modulePath, gomod.RuntimeModule) {
		diags.Errorf(diag.Position{}, "the module path %s is ctrlgen's own", modulePath).
			Fix("use one of yours, such as github.com/you/shop")
	} else if slices.Contains(strings.Split(modulePath, "/"), "vendor") {
		diags.Errorf(diag.Position{}, "Go cannot import from %s, because its path holds the word vendor", modulePath).
			Fix("choose another path")
	}
}

// baseName returns the last element of a module's path, not counting a major version.
func baseName(modulePath string) string {
	prefix, _, _ := module.SplitPathVersion(modulePath)
	return path.Base(prefix)
}

// packageName makes a name fit for both a Go package and its folder.
func packageName(name string) string {
	name = strings.ToLower(strings.Join(word.FindAllString(name, -1), ""))
	if !token.IsIdentifier(name) || types.Universe.Lookup(name) != nil || specialName.MatchString(name) {
		return "x" + name
	}
	return name
}

// groupFolder names a group after as few of its leading labels as give a free folder.
func groupFolder(group string, taken func(folder string) bool) string {
	labels := strings.Split(group, ".")
	for n := 1; ; n++ {
		if n > len(labels) {
			labels = append(labels, "x")
		}
		if folder := packageName(strings.Join(labels[:n], "")); !taken(folder) {
			return folder
		}
	}
}
