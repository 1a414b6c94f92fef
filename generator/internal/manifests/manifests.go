// Package manifests renders what deploys a project's manager: its RBAC rules, Deployment, kustomizations and Dockerfile.
package manifests

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/module"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/wiring"
)

const (
	configDir        = "config"
	managerDir       = "config/manager"
	samplesDir       = "config/samples"
	kustomization    = "kustomization.yaml"
	bindingFile      = "role_binding.yaml"
	leaseRoleFile    = "leader_election_role.yaml"
	leaseBindingFile = "leader_election_role_binding.yaml"
)

// Request says what the manifests must cover.
type Request struct {
	// Managed is true if the project has a ctrlgen manager. Without one, only a role is rendered, and only from Rules.
	Managed     bool
	Controllers []*wiring.Controller
	// Rules come from MarkedRules.
	Rules []string
	// CRDs are the files that hold the project's CRDs once this run is applied, and Inputs are those that the user gave.
	CRDs, Inputs []string
	Samples      []Sample
}

// Sample is an object of one of the project's kinds. Its manifest is made only if the project has none.
type Sample struct {
	Group, Version, Kind string
	Manifest             func() []byte
}

// Output is the outcome of rendering. Its paths are relative to the project's root.
type Output struct {
	Files []emit.File
	// Prunable are generated files that go unless Files has them, and Adopted are generated but have no header.
	Prunable, Adopted []string
	NextSteps         []string
}

type writer struct {
	Request
	proj     *project.Project
	rbacDir  string
	existing objects
	role     roleFile
	out      Output
	err      error
}

// view is what the templates read.
type view struct {
	Name                string
	Account             identity
	HasAccount, Outside bool
	Roles               []role
	Resources           []string
	Dockerfile, Program string
}

// Scalar quotes a string only if YAML needs that.
func (view) Scalar(s string) (string, error) {
	plain, err := yaml.Marshal(s)
	if bytes.Count(plain, []byte("\n")) > 1 {
		return strconv.Quote(s), err
	}
	return string(bytes.TrimSpace(plain)), err
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Name returns the project's name as a DNS label, short enough for the suffixes that it gets.
func Name(importPath string) string {
	const longest = 40
	importPath, _, _ = module.SplitPathVersion(importPath)
	name := notInName.ReplaceAllString(strings.ToLower(path.Base(importPath)), "-")
	if name = strings.Trim(name[:min(len(name), longest)], "-"); name == "kube" {
		return "kube-operator" // else the manifests would restrict the Pods of kube-system
	}
	return cmp.Or(name, "operator")
}

// Render returns the manifests.
func Render(proj *project.Project, request Request) (Output, error) {
	w := &writer{Request: request, proj: proj, rbacDir: proj.Layout.RBAC}
	for _, m := range proj.Manifests {
		ours := path.Dir(m.Path) == w.rbacDir && !crdKind.Match(m.Content) || m.Path == path.Join(proj.Layout.CRD, kustomization)
		if ours && m.Author == project.Ctrlgen {
			w.out.Prunable = append(w.out.Prunable, m.Path)
		}
	}
	if !w.Managed && len(w.Rules) == 0 && len(w.out.Prunable) == 0 {
		return w.out, nil
	}
	w.existing = readObjects(proj)
	rules := slices.Concat(declaredRules(w.Controllers), w.Rules)
	w.role = w.chooseRoleFile(rules)
	if w.role.adopted {
		w.out.Adopted = []string{w.role.path}
	}
	userRoles := slices.Concat(w.existing.in(w.rbacDir, "ClusterRole"), w.existing.in(w.rbacDir, "Role")).byUser()
	switch {
	case w.Managed && !w.userDeploys(w.role.name):
		v := w.view()
		w.renderRBAC(v, rules)
		w.renderCRDList(v)
		w.renderOnce(v)
	case w.Managed || w.isKubebuilder():
		w.renderRoleAlone(rules)
	case len(rules) > 0 && (len(userRoles) == 0 || proj.Layout.Role != "" || exists(proj, w.usualRoleFile(), w.role.path)):
		w.renderRoleAlone(rules)
	}
	return w.out, w.err
}

func (w *writer) usualRoleFile() string { return path.Join(w.rbacDir, "role.yaml") }

func (w *writer) add(name string, once bool, template string, v view) {
	content, err := emit.Parse(template + ".tmpl").Text(v)
	w.out.Files, w.err = append(w.out.Files, emit.File{Path: name, Content: content, Once: once}), errors.Join(w.err, err)
}

// addRoles writes an empty role if there are no rules, for a kustomization or a binding may refer to it.
func (w *writer) addRoles(file string, rules []string, name string) []role {
	roles, err := mergeRules(rules, name)
	if len(roles) == 0 {
		roles = []role{{Name: name}}
	}
	content, marshalErr := marshalRoles(roles)
	w.out.Files, w.err = append(w.out.Files, emit.File{Path: file, Content: content}), errors.Join(w.err, err, marshalErr)
	return roles
}

// renderRoleAlone is for a project that keeps its bindings by hand, as kubebuilder's scaffold does.
func (w *writer) renderRoleAlone(rules []string) {
	grantsLeases := func(m project.Manifest) bool {
		return m.Author == project.User && m.Path != w.role.path && project.Within(m.Path, w.rbacDir) && bytes.Contains(m.Content, []byte("leases"))
	}
	if w.Managed && !slices.ContainsFunc(w.proj.Manifests, grantsLeases) {
		rules = append(rules, leaseRule())
	}
	w.addRoles(w.role.path, rules, w.role.name)
	if exists(w.proj, w.role.path) || w.userBinds(w.role.name) {
		return
	}
	if path.Base(w.role.path) == besideFile {
		w.out.NextSteps = append(w.out.NextSteps, fmt.Sprintf(
			"deploy and bind the role %s in %s: %s holds more than the markers give, so it is left alone. "+
				"To have it replaced instead, put `paths: {role: %[3]s}` in ctrlgen.yaml", w.role.name, w.role.path, w.usualRoleFile()))
	} else if w.Managed {
		w.out.NextSteps = append(w.out.NextSteps, fmt.Sprintf("deploy and bind the role %s in %s", w.role.name, w.role.path))
	}
}

func (w *writer) view() view {
	name := Name(w.proj.ImportPath)
	v := view{Name: name, Account: identity{name + "-manager", name + "-system"}}
	if accounts := slices.Concat(w.existing.in(managerDir, "ServiceAccount"), w.existing.in(w.rbacDir, "ServiceAccount")); len(accounts) > 0 {
		v.HasAccount = true
		v.Account = identity{cmp.Or(accounts[0].Metadata.Name, v.Account.Name), cmp.Or(accounts[0].Metadata.Namespace, v.Account.Namespace)}
	}
	return v
}

func (w *writer) renderRBAC(v view, rules []string) {
	const template = "config/rbac/" + bindingFile
	v.Roles = w.addRoles(w.role.path, rules, w.role.name)
	w.add(path.Join(w.rbacDir, bindingFile), false, template, v)
	v.Roles = w.addRoles(path.Join(w.rbacDir, leaseRoleFile), []string{leaseRule() + ",namespace=" + strconv.Quote(v.Account.Namespace)}, v.Name+"-leader-election")
	w.add(path.Join(w.rbacDir, leaseBindingFile), false, template, v)

	files := []string{w.role.path}
	for _, name := range []string{bindingFile, leaseRoleFile, leaseBindingFile} {
		files = append(files, path.Join(w.rbacDir, name))
	}
	for _, o := range w.existing.byUser() {
		if path.Dir(o.file.Path) == w.rbacDir && o.Kind != "" && !isKustomization(o.file.Path) {
			files = append(files, o.file.Path)
		}
	}
	v.Resources = below(w.rbacDir, files)
	w.add(path.Join(w.rbacDir, kustomization), false, "config/crd/"+kustomization, v)
}

// renderCRDList leaves the folder alone if it is the user's input and has their kustomization.
func (w *writer) renderCRDList(v view) {
	dir := w.proj.Layout.CRD
	if w.userKeeps(dir) && len(below(dir, w.Inputs)) > 0 {
		return
	}
	v.Resources = below(dir, w.CRDs)
	v.Outside = slices.ContainsFunc(w.Inputs, func(name string) bool { return !project.Within(name, dir) })
	w.add(path.Join(dir, kustomization), false, "config/crd/"+kustomization, v)
}

// HoldsCRD reports whether YAML has a CRD among its documents.
func HoldsCRD(content []byte) bool { return crdKind.Match(content) }

// below returns the files that lie below a folder, relative to it and sorted.
func below(dir string, files []string) []string {
	var names []string
	for _, file := range files {
		if name, ok := strings.CutPrefix(file, dir+"/"); ok && !isKustomization(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (w *writer) renderOnce(v view) {
	deployment := path.Join(managerDir, "manager.yaml")
	if found := w.existing.in(configDir, "Deployment"); len(found) > 0 {
		deployment = found[0].file.Path
	} else {
		w.add(deployment, true, deployment, v)
	}
	if !w.userKeeps(configDir) {
		for _, name := range []string{w.proj.Layout.CRD, w.rbacDir, deployment} {
			v.Resources = append(v.Resources, relative(w.proj.Abs(configDir), w.proj.Abs(name)))
		}
		w.add(path.Join(configDir, kustomization), true, "config/"+kustomization, v)
	}

	v.Program = "./" + relative(w.proj.ModuleDir, w.proj.Abs(w.proj.Layout.Manager))
	if w.proj.Root != w.proj.ModuleDir {
		v.Dockerfile = relative(w.proj.ModuleDir, w.proj.Abs("Dockerfile"))
	}
	w.add("Dockerfile", true, "Dockerfile", v)

	for _, s := range w.Samples {
		inGroup := func(o object) bool { return path.Dir(o.APIVersion) == s.Group }
		name := path.Join(samplesDir, strings.ToLower(s.Group+"_"+s.Version+"_"+s.Kind)+".yaml")
		if !slices.ContainsFunc(w.existing.in(samplesDir, s.Kind), inGroup) && !exists(w.proj, name) {
			w.out.Files = append(w.out.Files, emit.File{Path: name, Content: s.Manifest(), Once: true})
		}
	}
}

func relative(from, to string) string {
	rel, _ := filepath.Rel(from, to) // both are absolute, and in one module
	return filepath.ToSlash(rel)
}
