package deploy

import (
	"cmp"
	"path"
	"slices"
	"unicode"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

// admission follows the account and the Deployment that the project has, or else those that it is about to get.
func (s survey) admission(request Request, diags *diag.List) *model.Admission {
	deployment, above := s.manager()
	account := s.deployedAccount(above)
	a := &model.Admission{
		Written:       s.webhookName(above),
		Namespace:     account.Namespace,
		Account:       account,
		Kustomization: above.Path,
		Selector:      map[string]string{"app.kubernetes.io/name": s.Name()},
		Port:          admission.Port,
		IsNew:         !s.hasAdmission(),
		Listed:        s.overlayOf(project.AdmissionDir).Path != "",
	}
	a.Name = above.rename(a.Written)
	if selector := deployment.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
		a.Selector = selector.MatchLabels
	}
	if request.Hosted {
		a.Port, a.Mounted = admission.JoinedPort, request.JoinsWithCertDir
	} else { // or else the flag is the host's own
		a.Mounted = slices.ContainsFunc(deployment.Spec.Template.Spec.Containers, namesCertDir)
	}
	if !a.Mounted && len(request.Webhooks) > 0 && above.injectsInto(a.Written) {
		diags.Warnf(diag.Position{Filename: s.Abs(above.Path)}, "this has cert-manager write the bundles of %s, which the manager keeps itself", a.Name).
			Fix("add `reject: [{name: %s}]` beside each `select` of a kind that ends in WebhookConfiguration", a.Written)
	}
	return a
}

// Service returns the one that a project has, or will get, for its webhooks.
func Service(proj *project.Project) model.Service {
	s := survey{proj}
	_, above := s.manager()
	return model.Service{Name: above.rename(s.webhookName(above)), Namespace: s.deployedAccount(above).Namespace}
}

func (s survey) deployedAccount(above overlay) model.Account {
	account := s.account()
	account.Name, account.Namespace = above.rename(account.Name), cmp.Or(above.Namespace, account.Namespace)
	return account
}

// hasAdmission reports whether an earlier run has written the webhooks' manifests.
func (s survey) hasAdmission() bool {
	return s.Manifests.WrittenBy(project.Ctrlgen, path.Join(project.AdmissionDir, project.KustomizationFile))
}

// webhookName does not repeat a prefix that is the project's name. As a Service's name, it starts with a letter.
func (s survey) webhookName(above overlay) string {
	switch name := s.Name(); {
	case above.NamePrefix == name+"-":
		return "webhook"
	case unicode.IsDigit(rune(name[0])):
		return "webhook-" + name
	default:
		return name + "-webhook"
	}
}

// manager returns the manager's Deployment, and the kustomization that installs it. Each is zero if the project has none.
func (s survey) manager() (appsv1.Deployment, overlay) {
	deployments := slices.Concat(s.Manifests.Objects(project.ManagerDir, "Deployment"), s.Manifests.Objects(project.ConfigDir, "Deployment"))
	if len(deployments) == 0 {
		return appsv1.Deployment{}, overlay{}
	}
	file, _ := s.Manifests.At(deployments[0].File)
	above := s.overlayOf(path.Dir(file.Path))
	for _, document := range project.SplitDocuments(file.Content) {
		var deployment appsv1.Deployment
		if yaml.Unmarshal(document.Text, &deployment) == nil && deployment.Kind == "Deployment" {
			return deployment, above
		}
	}
	return appsv1.Deployment{}, above
}

// secretRole returns the role that grants the certificate's Secret, unless ctrlgen binds the manager's roles anyway.
func (s survey) secretRole(d model.Deployment) string {
	if d.Installation != nil || d.WithoutRBAC || d.Admission.Mounted || len(d.RoleFiles) == 0 {
		return ""
	}
	_, above := s.manager()
	return above.rename(d.RoleFiles[0].RoleName)
}

// unserved returns the generated configurations of a sort that none of the webhooks has.
func (s survey) unserved(webhooks []*model.Webhook) []model.Configuration {
	served := map[string]bool{
		"MutatingWebhookConfiguration":   slices.ContainsFunc(webhooks, (*model.Webhook).Defaults),
		"ValidatingWebhookConfiguration": slices.ContainsFunc(webhooks, (*model.Webhook).Validates),
	}
	var gone []model.Configuration
	file, _ := s.Manifests.At(admission.File)
	for _, o := range file.Objects {
		if file.Author == project.Ctrlgen && o.Kind != "" && !served[o.Kind] {
			_, above := s.manager()
			gone = append(gone, model.Configuration{Kind: o.Kind, Name: above.rename(o.Metadata.Name)})
		}
	}
	return gone
}
