package manifests

import (
	"bytes"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// object is what ctrlgen needs to know of a document that the project holds.
type object struct {
	file       project.Manifest
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   identity
	RoleRef    struct{ Kind, Name string } `yaml:"roleRef"`
}

type identity struct{ Name, Namespace string }

type objects []object

var crdKind = regexp.MustCompile(`(?m)^(- |  )?kind: ["']?CustomResourceDefinition\b`)

// readObjects passes over CRDs, which are large, and over the rest of a file from where it stops making sense.
func readObjects(proj *project.Project) objects {
	var all objects
	for _, m := range proj.Manifests {
		if crdKind.Match(m.Content) && !project.Within(m.Path, managerDir) {
			continue
		}
		for decoder := yaml.NewDecoder(bytes.NewReader(m.Content)); ; {
			o := object{file: m}
			if decoder.Decode(&o) != nil {
				break
			}
			all = append(all, o)
		}
	}
	return all
}

// in returns the objects of a kind in a file, or below a folder.
func (all objects) in(place, kind string) objects {
	return slices.DeleteFunc(slices.Clone(all), func(o object) bool { return o.Kind != kind || !project.Within(o.file.Path, place) })
}

func (all objects) byUser() objects {
	return slices.DeleteFunc(slices.Clone(all), func(o object) bool { return o.file.Author != project.User })
}

func exists(proj *project.Project, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(proj.Abs(name))
		return err == nil
	})
}

// kubebuilderRole is the name that kubebuilder's Makefile gives the role.
const kubebuilderRole = "manager-role"

// userBinds reports whether a binding that ctrlgen did not write refers to a role.
func (w *writer) userBinds(role string) bool {
	bindings := slices.Concat(w.existing.in(w.rbacDir, "ClusterRoleBinding"), w.existing.in(w.rbacDir, "RoleBinding")).byUser()
	return slices.ContainsFunc(bindings, func(o object) bool { return o.RoleRef.Name == role })
}

// isKubebuilder reports whether the project shows a sign of kubebuilder, whose role.yaml is generated but has no header.
func (w *writer) isKubebuilder() bool {
	return exists(w.proj, "PROJECT", "config/crd/bases", "config/default/kustomization.yaml") ||
		w.userBinds(kubebuilderRole) ||
		slices.ContainsFunc(w.existing.in(w.usualRoleFile(), "ClusterRole"), func(o object) bool { return o.Metadata.Name == kubebuilderRole })
}

// keptRoleName returns the name that the project's own bindings expect.
func (w *writer) keptRoleName(file string) string {
	// The role that markers name themselves is not the default one.
	unnamed := func(o object) bool {
		return !slices.ContainsFunc(w.Rules, func(rule string) bool { return strings.Contains(rule+",", "roleName="+o.Metadata.Name+",") })
	}
	roles := slices.Concat(w.existing.in(file, "ClusterRole"), w.existing.in(file, "Role"))
	if i := slices.IndexFunc(roles, unnamed); i >= 0 {
		return roles[i].Metadata.Name
	}
	if !w.isKubebuilder() {
		return Name(w.proj.ImportPath) + "-manager"
	}
	for _, binding := range w.existing.in(path.Join(w.rbacDir, bindingFile), "ClusterRoleBinding") {
		return binding.RoleRef.Name
	}
	return kubebuilderRole
}

// userKeeps reports whether a folder has a kustomization that ctrlgen did not write.
func (w *writer) userKeeps(dir string) bool {
	return slices.ContainsFunc(w.proj.Manifests, func(m project.Manifest) bool {
		return m.Author == project.User && path.Dir(m.Path) == dir && isKustomization(m.Path)
	})
}

func isKustomization(name string) bool { return strings.HasPrefix(path.Base(name), "kustomization.") }
