package deploy

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

const (
	// besideFile holds the generated roles where role.yaml is the user's.
	besideFile = "generated_role.yaml"
	// kubebuilderRole is the name that kubebuilder's Makefile gives the role.
	kubebuilderRole = "manager-role"
)

// chooseRoleFile never picks a file whose grants would be lost. controller-gen's role has no header, so only its
// content and the project's layout can tell it from one that is kept by hand.
func (s survey) chooseRoleFile(permissions []model.Permission) model.RoleFile {
	if named := s.Layout.Role; named != "" {
		return model.RoleFile{Path: named, RoleName: s.keptRoleName(named, permissions), Adopts: s.holdsOnlyRoles(named)}
	}
	usual := model.RoleFile{Path: s.inRBAC(project.RoleFile)}
	usual.RoleName = s.keptRoleName(usual.Path, permissions)
	beside := model.RoleFile{Path: s.inRBAC(besideFile), RoleName: s.freeRoleName(), Beside: usual.Path}
	if s.Manifests.WrittenBy(project.Ctrlgen, beside.Path) {
		beside.RoleName = s.keptRoleName(beside.Path, permissions)
		return beside
	}
	existing, exists := s.Manifests.At(usual.Path)
	if !exists || existing.Author != project.User {
		return usual
	}
	held, err := decodeRoles(existing.Content)
	switch {
	case err != nil:
		return beside
	case len(held) == 0, !slices.ContainsFunc(held, isRole) && !s.isKubebuilder():
		return usual // something else is in the way, which the plan reports
	case grantsAll(model.Roles(permissions, usual.RoleName), held), isLoneManagerRole(held) && s.Exists("PROJECT"):
		usual.Adopts = true
		return usual
	}
	return beside
}

// holdsOnlyRoles is false for a file with another object in it, which the plan then reports as being in the way. It goes by
// the text too, since a template of Helm does not parse.
func (s survey) holdsOnlyRoles(file string) bool {
	existing, _ := s.Manifests.At(file)
	held, _ := decodeRoles(existing.Content)
	isOther := func(kind string) bool { return kind != "" && kind != "ClusterRole" && kind != "Role" }
	return !slices.ContainsFunc(existing.Objects, func(o project.Object) bool { return isOther(o.Kind) }) &&
		!slices.ContainsFunc(held, func(r rbacv1.ClusterRole) bool { return isOther(r.Kind) }) && !existing.HoldsCRD &&
		!slices.ContainsFunc(kindLine.FindAllSubmatch(existing.Content, -1), func(m [][]byte) bool { return isOther(string(m[1])) })
}

var kindLine = regexp.MustCompile(`(?m)^kind: *["']?([^\s"'#]+)`)

// keptRoleName returns the name that the project's own bindings expect.
func (s survey) keptRoleName(file string, permissions []model.Permission) string {
	// A role that markers name themselves is not the usual one.
	var names []string
	for _, role := range s.roles(file) {
		name := role.Metadata.Name
		if !slices.ContainsFunc(permissions, func(p model.Permission) bool { return p.Role != "" && p.Role == name }) {
			names = append(names, name)
		}
	}
	// Nor is one that a marker named until now, so the names that a generator gives come first.
	for _, usual := range []string{s.Name() + "-manager", s.Name() + "-manager-generated", kubebuilderRole} {
		if slices.Contains(names, usual) {
			return usual
		}
	}
	if len(names) > 0 {
		return names[max(slices.IndexFunc(names, s.userBinds), 0)]
	}
	if !s.isKubebuilder() {
		return s.Name() + "-manager"
	}
	if bindings := s.Manifests.Objects(s.inRBAC(project.BindingFile), "ClusterRoleBinding"); len(bindings) > 0 {
		return bindings[0].RoleRef.Name
	}
	return kubebuilderRole
}

// freeRoleName returns a name that none of the user's roles has.
func (s survey) freeRoleName() string {
	name := s.Name() + "-manager"
	if s.roles(s.Layout.RBAC).ByUser().Named(name) {
		return name + "-generated"
	}
	return name
}

// templatedName matches a role's name that starts with an action of a Helm template, and so is no YAML.
var templatedName = regexp.MustCompile(`(?m)^  name: (\{\{[^'\r\n]*)`)

// decodeRoles reads every document as a ClusterRole, which has all the fields of a Role.
func decodeRoles(content []byte) ([]rbacv1.ClusterRole, error) {
	var roles []rbacv1.ClusterRole
	content = templatedName.ReplaceAll(content, []byte("  name: '$1'"))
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

// isPlainRole is false for a role with labels too. Those can grant as well, by aggregation, and no marker gives them.
func isPlainRole(r rbacv1.ClusterRole) bool {
	return isRole(r) && r.AggregationRule == nil && len(r.Labels)+len(r.Annotations) == 0 &&
		(r.Kind == "Role") == (r.Namespace != "")
}

// grantsAll reports whether each held role is generated too, with all of its grants.
func grantsAll(generated []model.Role, held []rbacv1.ClusterRole) bool {
	for _, h := range held {
		i := slices.IndexFunc(generated, func(g model.Role) bool { return g.Name == h.Name && g.Namespace == h.Namespace })
		if i < 0 || !isPlainRole(h) {
			return false
		}
		if covered, _ := validation.Covers(generated[i].Rules, h.Rules); !covered {
			return false
		}
	}
	return true
}
