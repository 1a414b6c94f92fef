package declare

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-tools/pkg/webhook"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// MarkedWebhooks are the configurations that +kubebuilder:webhook markers give. One with no webhook is not written.
type MarkedWebhooks struct {
	Mutating   registrationv1.MutatingWebhookConfiguration
	Validating registrationv1.ValidatingWebhookConfiguration
}

// Sort puts the webhooks in the order of their names.
func (w MarkedWebhooks) Sort() {
	slices.SortStableFunc(w.Mutating.Webhooks, func(a, b registrationv1.MutatingWebhook) int { return strings.Compare(a.Name, b.Name) })
	slices.SortStableFunc(w.Validating.Webhooks, func(a, b registrationv1.ValidatingWebhook) int { return strings.Compare(a.Name, b.Name) })
}

// ReadMarkedWebhooks returns what controller-gen makes of the markers in some packages.
func ReadMarkedWebhooks(tree *source.Tree, from []config.Text, diags *diag.List) MarkedWebhooks {
	r := markedReader{tree: tree, diags: diags, named: map[string]diag.Position{}, configured: map[string]diag.Position{}}
	r.Mutating.Kind, r.Mutating.Name = "MutatingWebhookConfiguration", "mutating-webhook-configuration"
	r.Validating.Kind, r.Validating.Name = "ValidatingWebhookConfiguration", "validating-webhook-configuration"
	r.Mutating.APIVersion, r.Validating.APIVersion = registrationv1.SchemeGroupVersion.String(), registrationv1.SchemeGroupVersion.String()
	for _, file := range tree.Files() {
		if file.Author == project.User && config.Covers(from, file.Dir()) && file.Mentions("+kubebuilder:webhook") {
			r.read(file.Syntax())
		}
	}
	r.Sort()
	return r.MarkedWebhooks
}

type markedReader struct {
	MarkedWebhooks
	tree  *source.Tree
	diags *diag.List
	// named holds where each webhook of either configuration is declared.
	named map[string]diag.Position
	// configured holds where each package names either configuration. controller-gen too allows that only once.
	configured map[string]diag.Position
}

func (r *markedReader) read(file *source.Syntax) {
	for _, e := range file.Errors[:min(len(file.Errors), 1)] {
		r.diags.Errorf(e.Pos, "%s", e.Message).Fix("fix the Go syntax, which may hide webhook markers of this file")
	}
	for _, comment := range file.Comments {
		for _, m := range comment.Markers {
			entry := marker.Lookup(m.Text)
			if entry == nil || !strings.HasPrefix(entry.Name, "kubebuilder:webhook") {
				continue
			}
			pos := r.tree.Fset.Position(m.Pos)
			if file.InDeclaration(m.Pos) {
				r.diags.Warnf(pos, "this marker has no effect, because it is part of a declaration").
					Fix("move it above, and leave a blank line below it")
				continue
			}
			switch value, _ := entry.Parse(m.Text); value := value.(type) { // the check of all markers reports a fault
			case webhook.Config:
				r.add(value, pos)
			case webhook.WebhookConfig:
				r.name(value, pos)
			}
		}
	}
}

func (r *markedReader) name(c webhook.WebhookConfig, pos diag.Position) {
	key := fmt.Sprint(c.Mutating, filepath.Dir(pos.Filename))
	if first, taken := r.configured[key]; taken {
		r.diags.Errorf(pos, "this package names that configuration already, at %s", r.diags.Show(first)).Fix("keep one of the two")
		return
	}
	r.configured[key] = pos
	if c.Mutating {
		r.Mutating.Name = cmp.Or(c.Name, r.Mutating.Name)
	} else {
		r.Validating.Name = cmp.Or(c.Name, r.Validating.Name)
	}
}

func (r *markedReader) add(c webhook.Config, pos diag.Position) {
	key := fmt.Sprint(c.Mutating, c.Name)
	if first, taken := r.named[key]; taken {
		r.diags.Errorf(pos, "the webhook at %s is named %s too, which a server refuses", r.diags.Show(first), c.Name).Fix("rename one of them")
		return
	}
	r.named[key] = pos

	var err error
	if c.Mutating {
		var hook registrationv1.MutatingWebhook
		hook, err = c.ToMutatingWebhook()
		if err == nil {
			err = checkMarked(c, hook.SideEffects, hook.TimeoutSeconds)
		}
		r.Mutating.Webhooks = append(r.Mutating.Webhooks, hook)
	} else {
		var hook registrationv1.ValidatingWebhook
		hook, err = c.ToValidatingWebhook()
		if err == nil {
			err = checkMarked(c, hook.SideEffects, hook.TimeoutSeconds)
		}
		r.Validating.Webhooks = append(r.Validating.Webhooks, hook)
	}
	if err != nil {
		r.diags.Errorf(pos, "bad marker +kubebuilder:webhook: %v", err).Fix("write it as in %s", marker.Lookup("+kubebuilder:webhook").Usage())
	}
}

func checkMarked(c webhook.Config, sideEffects *registrationv1.SideEffectClass, timeout *int32) error {
	switch {
	case slices.ContainsFunc(c.WebhookVersions, func(version string) bool { return version != "v1" }):
		return errors.New("webhookVersions can only be v1")
	case sideEffects == nil || *sideEffects != registrationv1.SideEffectClassNone && *sideEffects != registrationv1.SideEffectClassNoneOnDryRun:
		return errors.New("sideEffects must be None or NoneOnDryRun")
	case timeout != nil && (*timeout < 1 || *timeout > 30):
		return errors.New("timeoutSeconds must be from 1 to 30")
	}
	return nil
}
