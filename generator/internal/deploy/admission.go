package deploy

import (
	"cmp"
	"path"
	"slices"
	"unicode"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

// admission follows the account and the Deployment that the project has, or else those that it is about to get.
func (s survey) admission(request Request, diags *diag.List) *model.Admission {
	manager, above := s.manager()
	account := s.deployedAccount(above)
	a := &model.Admission{
		ManifestName:    s.webhookName(above),
		Namespace:       account.Namespace,
		Account:         account,
		Kustomization:   above.Path,
		Selector:        map[string]string{"app.kubernetes.io/name": s.Name()},
		Port:            admission.Port,
		IsNew:           !s.hasAdmission(),
		InKustomization: s.overlayOf(project.AdmissionDir).Path != "",
	}
	a.Name = above.rename(a.ManifestName)
	if selector := manager.Spec.Selector; selector != nil && len(selector.MatchLabels) > 0 {
		a.Selector = selector.MatchLabels
	}
	if request.Hosted { // the Deployment's flags are the host's own
		a.Port = admission.JoinedPort
		a.HasCertDir = request.JoinsWithCertDir
	} else {
		a.HasCertDir = slices.ContainsFunc(manager.pod().Containers, namesCertDir)
	}
	if !a.HasCertDir && len(request.Webhooks) > 0 && above.injectsInto(a.ManifestName) {
		pos := diag.Position{Filename: s.Abs(above.Path)}
		diags.Warnf(pos, "this has cert-manager write the bundles of %s, which the manager keeps itself", a.Name).
			Fix("add `reject: [{name: %s}]` beside each `select` of a kind that ends in WebhookConfiguration", a.ManifestName)
	}
	return a
}

// certificatePermissions returns what the manager needs to keep its certificate. If kustomize moves all Roles into one namespace,
// the Secret's rule joins a Role that markers give, since two of one name would collide there.
func (s survey) certificatePermissions(a model.Admission, request Request) []model.Permission {
	i := slices.IndexFunc(request.Permissions, func(p model.Permission) bool { return p.Role == "" && p.Namespace != "" })
	if _, above := s.manager(); i >= 0 && above.Namespace != "" && above.lists(s.Layout.RBAC) {
		a.Namespace = request.Permissions[i].Namespace
	}
	return a.Permissions(request.Webhooks, request.Conversions)
}

// Service returns the one that a project has, or will get, for its webhooks.
func Service(proj *project.Project) model.Service {
	s := newSurvey(proj)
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
	return s.Manifests.WrittenBy(project.Ctrlgen, path.Join(project.AdmissionDir, model.ServiceFile))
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

// secretRole returns the role that grants the certificate's Secret, unless ctrlgen binds the manager's roles anyway.
func (s survey) secretRole(d model.Deployment) string {
	if d.Installation != nil || d.WithoutRBAC || d.Admission.HasCertDir || len(d.RoleFiles) == 0 {
		return ""
	}
	_, above := s.manager()
	return above.rename(d.RoleFiles[0].RoleName)
}

// removedConfigurations returns the generated ones of a sort that none of the webhooks has.
func (s survey) removedConfigurations(webhooks []*model.Webhook) []model.Configuration {
	served := map[string]bool{
		model.MutatingConfiguration:   slices.ContainsFunc(webhooks, (*model.Webhook).Defaults),
		model.ValidatingConfiguration: slices.ContainsFunc(webhooks, (*model.Webhook).Validates),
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
