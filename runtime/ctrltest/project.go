package ctrltest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ctrlgen/ctrlgen/internal/shared/config"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// project says where a project keeps what the harness installs.
type project struct {
	root string
	crds []string
	rbac string
}

// loadProject reads the project in dir, or if that is empty the one that holds the working directory.
func loadProject(dir string) (project, error) {
	root, err := projectRoot(dir)
	if err != nil {
		return project{}, err
	}
	c, err := config.Read(root)
	if err != nil {
		return project{}, err
	}
	resolve := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(root, path)
	}
	p := project{root: root, rbac: resolve(c.RBACDir())}
	places := append(config.Values(c.Inputs), cmp.Or(c.Paths.CRD.Value, config.DefaultCRDDir))
	for _, place := range c.CRD.Places {
		places = append(places, place.Path.Value)
	}
	for _, input := range places {
		if path := resolve(input); holdsManifests(path) {
			p.crds = append(p.crds, path)
		}
	}
	return p, nil
}

func projectRoot(dir string) (string, error) {
	if dir != "" {
		if _, err := os.Stat(dir); err != nil {
			return "", err
		}
		return filepath.Abs(dir)
	}
	workingDir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	root, ok := config.ProjectRoot(workingDir)
	if !ok {
		return "", errors.New("no ctrlgen.yaml or go.mod above the test: " +
			"name the project's folder with ctrltest.WithProject")
	}
	return root, nil
}

// holdsManifests tells an input that is CRD YAML from one that is Go.
func holdsManifests(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		return err == nil && filepath.Ext(path) != ".go"
	}
	entries, _ := os.ReadDir(path) // Reading the manifests reports a failure.
	hasGo, hasYAML := false, false
	for _, entry := range entries {
		hasGo = hasGo || filepath.Ext(entry.Name()) == ".go"
		hasYAML = hasYAML || manifest.HasExtension(entry.Name())
	}
	return hasYAML || !hasGo
}

// A grant is rules, and where they hold.
type grant struct {
	rules      []rbacv1.PolicyRule
	everywhere bool
	namespace  string // where the manifests put them, besides the test's namespace
}

// recordsEvents is true of the roles for the namespaces whose objects are reconciled.
func (g grant) recordsEvents() bool {
	return slices.ContainsFunc(g.rules, func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, "events.k8s.io")
	})
}

// grants returns the roles that the project binds. Unbound ones, such as the
// editor roles of a kubebuilder project, are for people.
func (p project) grants() ([]grant, error) {
	objects, err := manifest.Read(p.rbac)
	if err != nil {
		return nil, fmt.Errorf("reading the controller's rules in %s: %w; run ctrlgen generate", p.rbac, err)
	}
	decode := runtime.DefaultUnstructuredConverter.FromUnstructured
	type roleID struct{ kind, name string }
	roles := map[roleID][]rbacv1.Role{}
	var bindings []rbacv1.RoleBinding
	for _, object := range objects {
		switch object.GetKind() {
		case "Role", "ClusterRole":
			var role rbacv1.Role
			err = decode(object.Object, &role)
			id := roleID{object.GetKind(), role.Name}
			roles[id] = append(roles[id], role)
		case "RoleBinding", "ClusterRoleBinding":
			var binding rbacv1.RoleBinding
			err = decode(object.Object, &binding)
			bindings = append(bindings, binding)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s %s: %w", p.rbac, object.GetKind(), object.GetName(), err)
		}
	}
	var grants []grant
	for _, binding := range bindings {
		for _, role := range roles[roleID{binding.RoleRef.Kind, binding.RoleRef.Name}] {
			if role.Namespace == "" || binding.Namespace == "" || role.Namespace == binding.Namespace {
				grants = append(grants, grant{
					rules:      role.Rules,
					everywhere: binding.Kind == "ClusterRoleBinding",
					namespace:  cmp.Or(binding.Namespace, role.Namespace),
				})
			}
		}
	}
	if grants == nil {
		return nil, fmt.Errorf("%s has no role with a binding, so the controller could do nothing: "+
			"run ctrlgen generate", p.rbac)
	}
	return grants, nil
}
