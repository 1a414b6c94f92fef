package deploy

import (
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// usualOverlay is the folder of the kustomization that kubebuilder's scaffold deploys.
const usualOverlay = "config/default"

// overlay is a kustomization of the user's.
type overlay struct {
	Path         string   `json:"-"`
	Resources    []string `json:"resources"`
	Bases        []string `json:"bases"`
	Namespace    string   `json:"namespace"`
	NamePrefix   string   `json:"namePrefix"`
	NameSuffix   string   `json:"nameSuffix"`
	Replacements []struct {
		Targets []replacementTarget `json:"targets"`
	} `json:"replacements"`
}

// replacementTarget chooses the objects that a replacement changes.
type replacementTarget struct {
	Select     choice   `json:"select"`
	Reject     []choice `json:"reject"`
	FieldPaths []string `json:"fieldPaths"`
}

type choice struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// injectsInto reports whether it has cert-manager write the bundles of the webhook configurations of some name, as
// kubebuilder's does for all.
func (o overlay) injectsInto(name string) bool {
	isNamed := func(c choice) bool { return c.Name == name || c.Name == o.rename(name) }
	injects := func(fieldPath string) bool { return strings.Contains(fieldPath, "cert-manager.io/inject-ca-from") }
	for _, replacement := range o.Replacements {
		for _, t := range replacement.Targets {
			chosen := isConfiguration(t.Select.Kind) && (t.Select.Name == "" || isNamed(t.Select)) && !slices.ContainsFunc(t.Reject, isNamed)
			if chosen && slices.ContainsFunc(t.FieldPaths, injects) {
				return true
			}
		}
	}
	return false
}

// rename returns what it makes of an object's name.
func (o overlay) rename(name string) string { return o.NamePrefix + name + o.NameSuffix }

// lists reports whether it names a folder, or something in that.
func (o overlay) lists(dir string) bool {
	return slices.ContainsFunc(slices.Concat(o.Resources, o.Bases), func(name string) bool {
		return project.Within(path.Join(path.Dir(o.Path), name), dir)
	})
}

// overlayOf returns the kustomization that lists a folder from outside, or the zero value. Of several, it prefers the usual one.
func (s survey) overlayOf(dir string) overlay {
	var found overlay
	for _, m := range s.Manifests {
		o := overlay{Path: m.Path}
		if m.Author != project.User || !project.IsKustomization(m.Path) || project.Within(m.Path, dir) || yaml.Unmarshal(m.Content, &o) != nil {
			continue
		}
		if o.lists(dir) && (found.Path == "" || m.Dir() == usualOverlay) {
			found = o
		}
	}
	return found
}
