package deploy

import (
	"bytes"
	"path"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// survey answers questions about the manifests that a project has.
type survey struct {
	*project.Project
	deployments []deployment
}

func newSurvey(proj *project.Project) survey {
	return survey{Project: proj, deployments: readDeployments(proj.Manifests)}
}

// decodeAll returns a file's objects of some kinds. One with a wrong value, such as a variable for a number, is read in part.
func decodeAll[T any](file project.Manifest, kinds ...string) []T {
	if !slices.ContainsFunc(file.Objects, func(o project.Object) bool { return slices.Contains(kinds, o.Kind) }) {
		return nil
	}
	var all []T
	for _, document := range project.SplitDocuments(file.Content) {
		var head metav1.TypeMeta
		if yaml.Unmarshal(document.Text, &head) != nil || !slices.Contains(kinds, head.Kind) {
			continue
		}
		var object T
		_ = yaml.Unmarshal(document.Text, &object)
		all = append(all, object)
	}
	return all
}

func (s survey) inRBAC(name string) string { return path.Join(s.Layout.RBAC, name) }

// roles returns those in a file, or below a folder.
func (s survey) roles(place string) project.Objects {
	return s.Manifests.Objects(place, "ClusterRole", "Role")
}

// userBinds reports whether a binding that ctrlgen did not write refers to a role.
func (s survey) userBinds(role string) bool {
	bindings := s.Manifests.Objects(s.Layout.RBAC, "ClusterRoleBinding", "RoleBinding").ByUser()
	return slices.ContainsFunc(bindings, func(o project.Object) bool { return o.RoleRef.Name == role })
}

// rolesBoundTo returns the names of those that the project's bindings give to an account.
func (s survey) rolesBoundTo(account model.Account) []string {
	isAccount := func(subject rbacv1.Subject) bool {
		return subject.Kind == rbacv1.ServiceAccountKind && subject.Name == account.Name
	}
	var names []string
	for _, file := range s.Manifests {
		for _, binding := range decodeAll[rbacv1.RoleBinding](file, "ClusterRoleBinding", "RoleBinding") {
			if slices.ContainsFunc(binding.Subjects, isAccount) {
				names = append(names, binding.RoleRef.Name)
			}
		}
	}
	return names
}

// isKubebuilder reports whether the project shows a sign of kubebuilder, whose role.yaml is generated but has no header.
func (s survey) isKubebuilder() bool {
	return slices.ContainsFunc([]string{"PROJECT", "config/crd/bases", "config/default/kustomization.yaml"}, s.Exists) ||
		s.userBinds(kubebuilderRole) ||
		s.Manifests.Objects(s.inRBAC(project.RoleFile), "ClusterRole").Named(kubebuilderRole)
}

// userDeploys reports whether the bindings and the kustomization are the user's, so that only the role is generated.
func (s survey) userDeploys(role string) bool {
	userKustomizes := s.Manifests.UserKustomizes(s.Layout.RBAC)
	if s.isKubebuilder() && (userKustomizes || s.userBinds(role)) {
		return true
	}
	binding := s.inRBAC(project.BindingFile)
	return s.Manifests.WrittenBy(project.User, binding) || userKustomizes && !s.bindsAlready()
}

// bindsAlready reports whether ctrlgen has written the bindings so far.
func (s survey) bindsAlready() bool {
	return s.Manifests.WrittenBy(project.Ctrlgen, s.inRBAC(project.BindingFile))
}

// userGrantsLeases reports whether a file of the user's, other than the role's, looks after leader election.
func (s survey) userGrantsLeases(roleFile string) bool {
	return slices.ContainsFunc(s.Manifests, func(m project.Manifest) bool {
		return m.Author == project.User && m.Path != roleFile && project.Within(m.Path, s.Layout.RBAC) &&
			bytes.Contains(m.Content, []byte("leases"))
	})
}

// earlierRBAC returns the files that ctrlgen has left in the RBAC folder.
func (s survey) earlierRBAC() []project.File {
	var files []project.File
	for _, m := range s.Manifests {
		if m.Author == project.Ctrlgen && m.Dir() == s.Layout.RBAC && !m.HoldsCRD {
			files = append(files, m.File)
		}
	}
	return files
}

// userRBAC returns the user's files in the RBAC folder that hold objects.
func (s survey) userRBAC() []string {
	var files []string
	for _, m := range s.Manifests {
		holdsObject := slices.ContainsFunc(m.Objects, func(o project.Object) bool { return o.Kind != "" })
		if m.Author == project.User && m.Dir() == s.Layout.RBAC && holdsObject && !project.IsKustomization(m.Path) {
			files = append(files, m.Path)
		}
	}
	return files
}
