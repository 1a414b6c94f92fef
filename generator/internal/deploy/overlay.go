package deploy

import (
	"path"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// usualOverlay is the folder of the kustomization that kubebuilder's scaffold deploys.
const usualOverlay = "config/default"

// overlay is a kustomization of the user's.
type overlay struct {
	Path       string   `json:"-"`
	Resources  []string `json:"resources"`
	Bases      []string `json:"bases"`
	Namespace  string   `json:"namespace"`
	NamePrefix string   `json:"namePrefix"`
	NameSuffix string   `json:"nameSuffix"`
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
