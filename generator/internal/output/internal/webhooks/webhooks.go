// Package webhooks describes a project's webhooks as their configurations do, wherever those are installed.
package webhooks

import (
	"fmt"
	"slices"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

// Configuration is the mutating or the validating one.
type Configuration struct {
	Kind  string
	Hooks []Hook
}

// Hook is one entry of a configuration.
type Hook struct {
	*model.Webhook
	Path string
	// Entry lacks what depends on the installation: its clientConfig and its namespaceSelector. A mutating one has all
	// of these fields too.
	Entry registrationv1.ValidatingWebhook
}

// Configurations returns those that have a webhook. name is the one that the manager has for them.
func Configurations(name string, webhooks []*model.Webhook) []Configuration {
	mutating := Configuration{Kind: model.MutatingConfiguration}
	validating := Configuration{Kind: model.ValidatingConfiguration}
	for _, w := range webhooks {
		args := w.Admits.Args
		writes := []registrationv1.OperationType{registrationv1.Create, registrationv1.Update}
		if w.Defaults() {
			mutating.Hooks = append(mutating.Hooks, Hook{w, admission.DefaultPath(w.Name), entry(name, w, writes)})
		}
		if !args.Validate {
			writes = nil
		}
		if args.ValidateDelete {
			writes = append(writes, registrationv1.Delete)
		}
		if w.Validates() {
			validating.Hooks = append(validating.Hooks, Hook{w, admission.ValidatePath(w.Name), entry(name, w, writes)})
		}
	}
	return slices.DeleteFunc([]Configuration{mutating, validating}, func(c Configuration) bool { return len(c.Hooks) == 0 })
}

func entry(name string, w *model.Webhook, operations []registrationv1.OperationType) registrationv1.ValidatingWebhook {
	hook := registrationv1.ValidatingWebhook{
		Name: w.Name + "." + name + ".ctrlgen.dev",
		Rules: []registrationv1.RuleWithOperations{{Operations: operations, Rule: registrationv1.Rule{
			APIGroups: []string{w.Of.Package.Group}, APIVersions: []string{w.Of.Package.Version}, Resources: []string{w.Of.Plural},
			Scope: new(registrationv1.AllScopes), // the list is atomic, so what a server would add to it is drift
		}}},
		ObjectSelector:          Selector(w.Objects.MatchExpressions),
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
	for i, expression := range w.Admits.Args.MatchConditions {
		condition := registrationv1.MatchCondition{Name: fmt.Sprint("condition-", i+1), Expression: expression}
		hook.MatchConditions = append(hook.MatchConditions, condition)
	}
	return hook
}

// Selector returns nil, which selects everything, if there is no requirement.
func Selector(requirements []metav1.LabelSelectorRequirement) *metav1.LabelSelector {
	if len(requirements) == 0 {
		return nil
	}
	return &metav1.LabelSelector{MatchExpressions: requirements}
}
