// Package admission writes what leads the API server to a project's webhooks: their configurations, and a Service.
package admission

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/resources"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

// Output describes this part of the controller output.
func Output() output.Output {
	return output.Output{Names: []string{"controller"}, Needs: output.Kinds | output.Controllers, Render: render}
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	result := emit.Result{Owns: []emit.Claim{{Path: project.AdmissionDir, Covers: func(name string) bool { return path.Ext(name) == ".yaml" }}}}
	for _, c := range r.Deployment.Unserved {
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
		result.Files, listed = []emit.File{{Path: admission.File, Content: configurations}}, []string{admission.File}
	}
	templated := []string{"service.yaml"}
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
	result.Files = append(result.Files, list)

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
	case a.Listed || d.InstallsAdmission():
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
func marshalConfigurations(a model.Admission, webhooks []*model.Webhook) ([]byte, error) {
	var mutating, validating []registrationv1.ValidatingWebhook // a mutating one has all of these fields too
	for _, w := range webhooks {
		args, writes := w.Admits.Args, []registrationv1.OperationType{registrationv1.Create, registrationv1.Update}
		if w.Defaults() {
			mutating = append(mutating, describe(a, w, admission.DefaultPath(w.Name), writes))
		}
		if !args.Validate {
			writes = nil
		}
		if args.ValidateDelete {
			writes = append(writes, registrationv1.Delete)
		}
		if w.Validates() {
			validating = append(validating, describe(a, w, admission.ValidatePath(w.Name), writes))
		}
	}

	var out []byte
	for _, c := range []registrationv1.ValidatingWebhookConfiguration{
		{TypeMeta: metav1.TypeMeta{Kind: "MutatingWebhookConfiguration"}, Webhooks: mutating},
		{TypeMeta: metav1.TypeMeta{Kind: "ValidatingWebhookConfiguration"}, Webhooks: validating},
	} {
		if len(c.Webhooks) == 0 {
			continue
		}
		c.APIVersion, c.Name = registrationv1.SchemeGroupVersion.String(), a.Written
		content, err := yaml.Marshal(c)
		if err != nil {
			return nil, err
		}
		out = slices.Concat(out, []byte("---\n"), content)
	}
	return out, nil
}

func describe(a model.Admission, w *model.Webhook, urlPath string, operations []registrationv1.OperationType) registrationv1.ValidatingWebhook {
	hook := registrationv1.ValidatingWebhook{
		Name:         w.Name + "." + a.Name + ".ctrlgen.dev",
		ClientConfig: registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Namespace: a.Namespace, Name: a.Name, Path: &urlPath}},
		Rules: []registrationv1.RuleWithOperations{{Operations: operations, Rule: registrationv1.Rule{
			APIGroups: []string{w.Of.Package.Group}, APIVersions: []string{w.Of.Package.Version}, Resources: []string{w.Of.Plural},
			Scope: new(registrationv1.AllScopes), // the list is atomic, so what a server would add to it is drift
		}}},
		FailurePolicy:           new(registrationv1.Fail),
		SideEffects:             new(registrationv1.SideEffectClassNoneOnDryRun),
		AdmissionReviewVersions: []string{"v1"},
	}
	if w.Optional {
		hook.FailurePolicy = new(registrationv1.Ignore)
	}
	if w.Timeout > 0 {
		hook.TimeoutSeconds = new(int32(w.Timeout / time.Second))
	}
	namespaces := slices.Clone(w.Namespaces.MatchExpressions)
	if w.AdmitsBuiltIn() { // or else a manager that is down could not be started
		namespaces = append(namespaces, metav1.LabelSelectorRequirement{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: slices.Compact([]string{metav1.NamespaceSystem, a.Namespace}),
		})
	}
	hook.NamespaceSelector, hook.ObjectSelector = selector(namespaces), selector(w.Objects.MatchExpressions)
	for i, expression := range w.Admits.Args.MatchConditions {
		hook.MatchConditions = append(hook.MatchConditions, registrationv1.MatchCondition{Name: fmt.Sprint("condition-", i+1), Expression: expression})
	}
	return hook
}

func selector(requirements []metav1.LabelSelectorRequirement) *metav1.LabelSelector {
	if len(requirements) == 0 {
		return nil
	}
	return &metav1.LabelSelector{MatchExpressions: requirements}
}
