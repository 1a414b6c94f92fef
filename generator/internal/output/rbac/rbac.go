// Package rbac writes the manager's roles, and their bindings where ctrlgen deploys the manager.
package rbac

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/resources"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Name is that of the output.
const Name = "rbac"

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{Name}, PartOf: "controller", Needs: output.Controllers, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	var result emit.Result
	d := r.Deployment
	result.Own(slices.DeleteFunc(slices.Clone(d.EarlierRBAC), func(file project.File) bool {
		return d.WithoutKustomize && project.IsKustomization(file.Path) // a skipped output stays as it is
	})...)
	for _, file := range d.RoleFiles {
		content, err := marshalRoles(file.Roles)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, emit.File{Path: file.Path, Content: slices.Concat(file.Licence, content), Adopts: file.Adopts})
		for _, change := range file.Changes {
			result.Notes = append(result.Notes, file.Path+": "+change)
		}
		if file.Unbound {
			result.NextSteps = append(result.NextSteps, howToBind(file))
		}
	}
	if len(d.AccessRoles) > 0 {
		name := path.Join(r.Paths.Layout.RBAC, project.AccessFile)
		content, err := marshalAccessRoles(d.AccessRoles)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, emit.File{Path: name, Content: content})
		isNew := !slices.ContainsFunc(d.EarlierRBAC, func(file project.File) bool { return file.Path == name })
		if isNew && d.Installation == nil {
			result.NextSteps = append(result.NextSteps, "add "+name+" to the manifests that you deploy")
		}
	}
	if d.Installation == nil {
		return result, nil
	}
	files, err := install(r.Paths.Layout.RBAC, d)
	result.Files = append(result.Files, files...)
	return result, err
}

func howToBind(file model.RoleFile) string {
	step := fmt.Sprintf("deploy and bind the role %s in %s", file.RoleName, file.Path)
	if file.Beside != "" {
		step += fmt.Sprintf(": %[1]s holds more than the markers give, so it is left alone. "+
			"To have it replaced instead, put `paths: {role: %[1]s}` in ctrlgen.yaml", file.Beside)
	}
	return step
}

// install returns the bindings, the role for leader election, and the kustomization of the folder.
func install(dir string, d model.Deployment) ([]emit.File, error) {
	in := d.Installation
	bindings, bindingsErr := bind(d.RoleFiles[0].Roles, in.Account)
	leaseRole, leaseRoleErr := marshalRoles(in.LeaseRoles)
	leaseBinding, leaseBindingErr := bind(in.LeaseRoles, in.Account)
	files := []emit.File{
		{Path: path.Join(dir, project.BindingFile), Content: bindings},
		{Path: path.Join(dir, "leader_election_role.yaml"), Content: leaseRole},
		{Path: path.Join(dir, "leader_election_role_binding.yaml"), Content: leaseBinding},
	}
	if err := errors.Join(bindingsErr, leaseRoleErr, leaseBindingErr); err != nil || d.WithoutKustomize {
		return files, err
	}
	listed := append([]string{d.RoleFiles[0].Path}, in.UserRBAC...)
	for _, file := range files {
		listed = append(listed, file.Path)
	}
	if len(d.AccessRoles) > 0 {
		listed = append(listed, path.Join(dir, project.AccessFile))
	}
	var folders []string
	if d.InstallsAdmission() {
		folders = []string{project.AdmissionDir}
	}
	list, err := resources.List(dir, listed, false, folders...)
	return append(files, list), err
}

func bind(roles []model.Role, account model.Account) ([]byte, error) {
	return emit.Parse("config/rbac/role_binding.yaml.tmpl").Text(struct {
		Roles   []model.Role
		Account model.Account
	}{roles, account})
}

func marshalRoles(roles []model.Role) ([]byte, error) {
	var objects []rbacv1.Role
	for _, role := range roles {
		objects = append(objects, rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: role.Name, Namespace: role.Namespace}, Rules: role.Rules})
	}
	return marshal(objects)
}

func marshalAccessRoles(roles []model.AccessRole) ([]byte, error) {
	var objects []rbacv1.Role
	for _, role := range roles {
		objects = append(objects, rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: role.Name, Labels: role.AggregationLabels()}, Rules: role.Rules})
	}
	return marshal(objects)
}

// marshal writes a role that has no namespace as a ClusterRole.
func marshal(roles []rbacv1.Role) ([]byte, error) {
	var objects []rbacv1.Role
	for _, role := range roles {
		role.APIVersion, role.Kind = rbacv1.SchemeGroupVersion.String(), "Role"
		if role.Namespace == "" {
			role.Kind = "ClusterRole"
		}
		role.Rules = append([]rbacv1.PolicyRule{}, role.Rules...) // an empty list, not null
		objects = append(objects, role)
	}
	return emit.Documents(objects)
}
