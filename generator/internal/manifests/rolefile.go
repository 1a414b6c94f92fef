package manifests

import (
	"bytes"
	"errors"
	"io"
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// besideFile holds the generated roles where role.yaml is the user's.
const besideFile = "generated_role.yaml"

// roleFile is where the generated roles go.
type roleFile struct {
	path string
	// name is that of the role for the rules that name none.
	name string
	// adopted is true if the file may be replaced although it has no header.
	adopted bool
}

// chooseRoleFile never picks a file whose grants would be lost. controller-gen's role has no header, so only its
// content and the project's layout can tell it from one that is kept by hand.
func (w *writer) chooseRoleFile(rules []string) roleFile {
	if named := w.proj.Layout.Role; named != "" {
		return roleFile{path: named, name: w.keptRoleName(named), adopted: true}
	}
	usual := roleFile{path: w.usualRoleFile(), name: w.keptRoleName(w.usualRoleFile())}
	beside := roleFile{path: path.Join(w.rbacDir, besideFile), name: w.freeRoleName()}
	if w.writtenBy(project.Ctrlgen, beside.path) {
		beside.name = w.keptRoleName(beside.path)
		return beside
	}
	i := slices.IndexFunc(w.proj.Manifests, func(m project.Manifest) bool { return m.Path == usual.path && m.Author == project.User })
	if i < 0 {
		return usual
	}
	held, err := decodeRoles(w.proj.Manifests[i].Content)
	generated, _ := mergeRules(rules, usual.name) // addRoles reports the error
	switch {
	case err != nil:
		return beside
	case !slices.ContainsFunc(held, isRole) && !w.isKubebuilder():
		return usual // something else is in the way, which the plan reports
	case grantsAll(generated, held), isLoneManagerRole(held) && exists(w.proj, "PROJECT"):
		usual.adopted = true
		return usual
	}
	return beside
}

// decodeRoles reads every document as a ClusterRole, which has all the fields of a Role.
func decodeRoles(content []byte) ([]rbacv1.ClusterRole, error) {
	var roles []rbacv1.ClusterRole
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content))
	for {
		var role *rbacv1.ClusterRole
		switch err := decoder.Decode(&role); {
		case errors.Is(err, io.EOF):
			return roles, nil
		case err != nil:
			return nil, err
		case role != nil:
			roles = append(roles, *role)
		}
	}
}

func isRole(r rbacv1.ClusterRole) bool { return r.Kind == "ClusterRole" || r.Kind == "Role" }

func isLoneManagerRole(held []rbacv1.ClusterRole) bool {
	return len(held) == 1 && isRole(held[0]) && held[0].Name == kubebuilderRole
}

// grantsAll reports whether each held role is generated too, with all of its grants. Labels can grant as well, by
// aggregation, and no marker gives those.
func grantsAll(generated []role, held []rbacv1.ClusterRole) bool {
	for _, h := range held {
		if !isRole(h) || h.AggregationRule != nil || len(h.Labels)+len(h.Annotations) > 0 || (h.Kind == "Role") != (h.Namespace != "") {
			return false
		}
		i := slices.IndexFunc(generated, func(g role) bool { return g.Name == h.Name && g.Namespace == h.Namespace })
		if i < 0 {
			return false
		}
		if covered, _ := validation.Covers(generated[i].rules, h.Rules); !covered {
			return false
		}
	}
	return true
}

// freeRoleName returns a name that none of the user's roles has.
func (w *writer) freeRoleName() string {
	name := Name(w.proj.ImportPath) + "-manager"
	roles := slices.Concat(w.existing.in(w.rbacDir, "ClusterRole"), w.existing.in(w.rbacDir, "Role")).byUser()
	if slices.ContainsFunc(roles, func(o object) bool { return o.Metadata.Name == name }) {
		return name + "-generated"
	}
	return name
}

func (w *writer) writtenBy(author project.Author, file string) bool {
	return slices.ContainsFunc(w.proj.Manifests, func(m project.Manifest) bool { return m.Path == file && m.Author == author })
}

// userDeploys reports whether the bindings and the kustomization are the user's, so that only the role is generated.
func (w *writer) userDeploys(role string) bool {
	if w.isKubebuilder() && (w.userKeeps(w.rbacDir) || w.userBinds(role)) {
		return true
	}
	binding := path.Join(w.rbacDir, bindingFile)
	return w.writtenBy(project.User, binding) || w.userKeeps(w.rbacDir) && !w.writtenBy(project.Ctrlgen, binding)
}
