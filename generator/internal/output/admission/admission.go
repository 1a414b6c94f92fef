// Package admission writes what leads the API server to a project's webhooks: their configurations, and a Service.
package admission

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/resources"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/webhooks"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

// Output describes this part of the controller output.
func Output() output.Output {
	return output.Output{Names: []string{"controller"}, Needs: output.Kinds | output.Controllers, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	owns := func(name string) bool {
		return path.Ext(name) == ".yaml" && (!r.Deployment.WithoutKustomize || !project.IsKustomization(name))
	}
	result := emit.Result{Owns: []emit.Claim{{Path: project.AdmissionDir, Covers: owns}}}
	for _, c := range r.Deployment.RemovedConfigurations {
		result.NextSteps = append(result.NextSteps, fmt.Sprintf(
			"run `kubectl delete %s %s` where it is installed: nothing will answer its calls", strings.ToLower(c.Kind), c.Name))
	}
	if file := r.Deployment.ListsGoneAdmission; file != "" {
		result.NextSteps = append(result.NextSteps, fmt.Sprintf("take %s out of the resources of %s", project.AdmissionDir, file))
	}
	a := r.Deployment.Admission
	if a == nil {
		return result, nil
	}
	configurations, err := marshalConfigurations(*a, r.Webhooks)
	if err != nil {
		return result, err
	}
	var listed []string
	if len(r.Webhooks) > 0 {
		result.Files = append(result.Files, emit.File{Path: admission.File, Content: configurations})
		listed = append(listed, admission.File)
	}
	templated := []string{model.ServiceFile}
	if a.Role != "" && a.Account.Exists {
		templated = append(templated, project.BindingFile)
	}
	for _, name := range templated {
		name = path.Join(project.AdmissionDir, name)
		content, err := emit.Parse(name + ".tmpl").Text(a)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, emit.File{Path: name, Content: content})
		listed = append(listed, name)
	}
	list, err := resources.List(project.AdmissionDir, listed, false)
	if !r.Deployment.WithoutKustomize {
		result.Files = append(result.Files, list)
	}

	isNew := func(w *model.Webhook) bool { return !r.Earlier.Has(path.Join(w.Package.Dir, project.WebhookFile)) }
	if slices.ContainsFunc(r.Webhooks, isNew) || a.IsNew {
		result.NextSteps = append(result.NextSteps, howToDeploy(r.Deployment)...)
	}
	return result, err
}

// howToDeploy says what manifests of the user's own lack.
func howToDeploy(d model.Deployment) (steps []string) {
	a := d.Admission
	switch {
	case d.WithoutKustomize && len(d.Charts) > 0:
		return nil
	case a.InKustomization || d.InstallsAdmission():
	case a.Kustomization != "":
		relative, _ := filepath.Rel(path.Dir(a.Kustomization), project.AdmissionDir) // both start from the root
		steps = append(steps, fmt.Sprintf("add `- %s` to the resources of %s", filepath.ToSlash(relative), a.Kustomization))
	default:
		steps = append(steps, fmt.Sprintf(
			"deploy %s with the manager: it leads to port %d of the Pods in %s, and its configurations must keep the name %s",
			project.AdmissionDir, a.Port, a.Namespace, a.Name))
	}
	if a.Role != "" && !a.Account.Exists {
		steps = append(steps, fmt.Sprintf("bind the Role %s in %s to the manager's service account: it grants the webhooks' certificate", a.Role, a.Namespace))
	}
	return steps
}

// marshalConfigurations leaves the bundles out: the manager keeps them, and even an empty one would be drift.
func marshalConfigurations(a model.Admission, all []*model.Webhook) ([]byte, error) {
	var objects []registrationv1.ValidatingWebhookConfiguration
	for _, c := range webhooks.Configurations(a.Name, all) {
		object := registrationv1.ValidatingWebhookConfiguration{
			TypeMeta:   metav1.TypeMeta{APIVersion: registrationv1.SchemeGroupVersion.String(), Kind: c.Kind},
			ObjectMeta: metav1.ObjectMeta{Name: a.ManifestName},
		}
		for _, hook := range c.Hooks {
			entry := hook.Entry
			namespaces := slices.Clone(hook.Namespaces.MatchExpressions)
			entry.ClientConfig.Service = &registrationv1.ServiceReference{Namespace: a.Namespace, Name: a.Name, Path: &hook.Path}
			if hook.AdmitsBuiltIn() { // or else a manager that is down could not be started
				namespaces = append(namespaces, metav1.LabelSelectorRequirement{
					Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn,
					Values: slices.Compact([]string{metav1.NamespaceSystem, a.Namespace}),
				})
			}
			entry.NamespaceSelector = webhooks.Selector(namespaces)
			object.Webhooks = append(object.Webhooks, entry)
		}
		objects = append(objects, object)
	}
	return emit.Documents(objects)
}
