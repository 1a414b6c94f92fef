package deploy

import (
	"cmp"
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// A deployment is one among the project's manifests, or a patch of one.
type deployment struct {
	appsv1.Deployment
	file string
}

// readDeployments returns those below the folder of the manifests. Those in the manager's folder come first.
func readDeployments(manifests project.Manifests) []deployment {
	var inManagerDir, elsewhere []deployment
	for _, file := range manifests {
		if !project.Within(file.Path, project.ConfigDir) {
			continue
		}
		for _, found := range decodeAll[appsv1.Deployment](file, "Deployment") {
			if project.Within(file.Path, project.ManagerDir) {
				inManagerDir = append(inManagerDir, deployment{found, file.Path})
			} else {
				elsewhere = append(elsewhere, deployment{found, file.Path})
			}
		}
	}
	return append(inManagerDir, elsewhere...)
}

func (d deployment) pod() corev1.PodSpec { return d.Spec.Template.Spec }

func isNamedManager(container corev1.Container) bool { return container.Name == "manager" }

func (d deployment) hasManagerContainer() bool {
	return slices.ContainsFunc(d.pod().Containers, isNamedManager)
}

// container returns the one named manager, or else the first, or the zero value.
func (d deployment) container() corev1.Container {
	containers := d.pod().Containers
	if len(containers) == 0 {
		return corev1.Container{}
	}
	return containers[max(slices.IndexFunc(containers, isNamedManager), 0)]
}

func (d deployment) isPatch() bool { return d.container().Image == "" || d.Spec.Selector == nil }

// account returns the manager's service account. Of several, that is the one under which a container named manager runs.
func (s survey) account() model.Account {
	account := model.Account{Name: s.Name() + "-manager", Namespace: s.Name() + "-system"}
	declared := slices.Concat(
		s.Manifests.Objects(project.ManagerDir, "ServiceAccount"),
		s.Manifests.Objects(s.Layout.RBAC, "ServiceAccount"),
	)
	if len(declared) == 0 {
		return account
	}
	runsManager := func(o project.Object) bool {
		return slices.ContainsFunc(s.deployments, func(d deployment) bool {
			return d.hasManagerContainer() && d.pod().ServiceAccountName == o.Metadata.Name
		})
	}
	found := declared[max(slices.IndexFunc(declared, runsManager), 0)]
	return model.Account{
		Name:      cmp.Or(found.Metadata.Name, account.Name),
		Namespace: cmp.Or(found.Metadata.Namespace, account.Namespace),
		Exists:    true,
	}
}

// managers returns the Deployments that run under the manager's account.
func (s survey) managers() []deployment {
	account := s.account()
	return slices.DeleteFunc(slices.Clone(s.deployments), func(d deployment) bool {
		return d.isPatch() || d.pod().ServiceAccountName != account.Name
	})
}

// manager returns the manager's Deployment, and the kustomization that installs it. Each is zero if the project has none.
func (s survey) manager() (deployment, overlay) {
	candidates := s.managers()
	if len(candidates) == 0 { // its account may be declared where ctrlgen does not look
		candidates = s.deployments
	}
	if len(candidates) == 0 {
		return deployment{}, overlay{}
	}
	found := candidates[max(slices.IndexFunc(candidates, deployment.hasManagerContainer), 0)]
	return found, s.overlayOf(path.Dir(found.file))
}
