package ctrltest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/runtime/internal/manifest"
)

const configFile = "ctrlgen.yaml"

// project says where a project keeps what the harness installs.
type project struct {
	root string
	crds []string
	rbac string
}

func loadProject(root string) (p project, err error) {
	if root == "" {
		root, err = findRoot()
	} else if _, err = os.Stat(root); err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		return p, err
	}
	var config struct {
		Inputs []string
		Paths  struct{ CRD, RBAC string }
	}
	data, err := os.ReadFile(filepath.Join(root, configFile))
	if err == nil {
		err = yaml.Unmarshal(data, &config)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return p, fmt.Errorf("%s: %w", filepath.Join(root, configFile), err)
	}
	resolve := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(root, path)
	}
	p = project{root: root, rbac: resolve(cmp.Or(config.Paths.RBAC, "config/rbac"))}
	for _, path := range append(config.Inputs, cmp.Or(config.Paths.CRD, "config/crd")) {
		if path = resolve(path); holdsManifests(path) {
			p.crds = append(p.crds, path)
		}
	}
	return p, nil
}

func findRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; ; dir = filepath.Dir(dir) {
		for _, name := range []string{configFile, "go.mod"} {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				return dir, nil
			}
		}
		if dir == filepath.Dir(dir) {
			return "", errors.New("no ctrlgen.yaml or go.mod above the test: name the project's folder with ctrltest.WithProject")
		}
	}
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

// grants returns the roles that the project binds. Unbound ones, such as the
// editor roles of a kubebuilder project, are for people.
func (p project) grants() ([]grant, error) {
	objects, err := manifest.Read(p.rbac)
	if err != nil {
		return nil, fmt.Errorf("reading the controller's rules in %s: %w; run ctrlgen generate", p.rbac, err)
	}
	roles := map[[2]string][]rbacv1.Role{}
	var bindings []rbacv1.RoleBinding
	for _, object := range objects {
		switch object.Kind {
		case "Role", "ClusterRole":
			var role rbacv1.Role
			err = object.Decode(&role)
			id := [2]string{object.Kind, role.Name}
			roles[id] = append(roles[id], role)
		case "RoleBinding", "ClusterRoleBinding":
			var binding rbacv1.RoleBinding
			err = object.Decode(&binding)
			bindings = append(bindings, binding)
		}
		if err != nil {
			return nil, err
		}
	}
	var grants []grant
	for _, binding := range bindings {
		for _, role := range roles[[2]string{binding.RoleRef.Kind, binding.RoleRef.Name}] {
			if role.Namespace == "" || binding.Namespace == "" || role.Namespace == binding.Namespace {
				grants = append(grants, grant{role.Rules, binding.Kind == "ClusterRoleBinding", cmp.Or(binding.Namespace, role.Namespace)})
			}
		}
	}
	if grants == nil {
		return nil, fmt.Errorf("%s has no role with a binding, so the controller could do nothing: run ctrlgen generate", p.rbac)
	}
	return grants, nil
}
