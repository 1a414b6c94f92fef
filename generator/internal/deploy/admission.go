package deploy

import (
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// admission follows the account and the Deployment that the project has, or else those that it is about to get.
func (s survey) admission() *model.Admission {
	a := &model.Admission{
		Name:      s.Name() + "-webhook",
		Namespace: s.account().Namespace,
		Selector:  map[string]string{"app.kubernetes.io/name": s.Name()},
		Listed:    s.userListsAdmission(),
	}
	deployments := slices.Concat(s.Manifests.Objects(project.ManagerDir, "Deployment"), s.Manifests.Objects(project.ConfigDir, "Deployment"))
	if len(deployments) == 0 {
		return a
	}
	file, _ := s.Manifests.At(deployments[0].File)
	for _, document := range project.SplitDocuments(file.Content) {
		var deployment appsv1.Deployment
		err := yaml.Unmarshal(document.Text, &deployment)
		if selector := deployment.Spec.Selector; err == nil && deployment.Kind == "Deployment" && selector != nil && len(selector.MatchLabels) > 0 {
			a.Selector = selector.MatchLabels
			break
		}
	}
	return a
}

func (s survey) userListsAdmission() bool {
	return slices.ContainsFunc(s.Manifests, func(m project.Manifest) bool {
		var kustomization struct {
			Resources []string `json:"resources"`
		}
		if m.Author != project.User || !project.IsKustomization(m.Path) || yaml.Unmarshal(m.Content, &kustomization) != nil {
			return false
		}
		return slices.ContainsFunc(kustomization.Resources, func(name string) bool {
			return project.Within(path.Join(m.Dir(), name), project.AdmissionDir)
		})
	})
}
