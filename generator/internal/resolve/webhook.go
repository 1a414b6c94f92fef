package resolve

import (
	"cmp"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Webhook resolves one webhook's declarations.
func (r *Resolver) Webhook(declared *declare.Webhook) *model.Webhook {
	args := declared.Admits.Args
	w := &model.Webhook{Webhook: declared, Optional: args.FailurePolicy == marker.PolicyIgnore, Timeout: declare.Duration(args.Timeout)}
	w.Namespaces, _ = declare.ParseSelector(args.NamespaceSelector) // a fault has been reported
	w.Objects, _ = declare.ParseSelector(args.ObjectSelector)
	if args.Kind != "" {
		w.Of = r.findStoredKind(args.Kind, declared.Admits.At("kind"))
	}
	if w.Of != nil {
		r.checkWebhookHooks(w)
		r.checkMarkedVersion(args.Kind, w.Of, declared.Admits.Place)
		isNamespace := w.Of.Package.Group == "" && w.Of.Kind == "Namespace"
		if args.NamespaceSelector != "" && !w.Of.Namespaced && !isNamespace {
			r.diags.Errorf(declared.Admits.At("namespaceSelector"), "%s is cluster-scoped, so it has no namespace", w.Of.Name).
				Fix("remove the argument, or use objectSelector")
		}
	}

	fields := fieldSet{r, map[string]diag.Position{"Deps": {}, "Default": {}, "Validate": {}, "ValidateDelete": {}}}
	for _, reads := range declared.Reads {
		if reads.Args.Kind == "" {
			continue
		}
		if kind := r.findStoredKind(reads.Args.Kind, reads.At("kind")); kind != nil {
			r.checkServed(kind, reads.Pos)
			field := cmp.Or(reads.Args.Name, goPlural(kind))
			fields.claim(field, reads.At("name"))
			w.Lookups = append(w.Lookups, model.Lookup{Field: field, Of: kind})
		}
	}
	return w
}

// Unadmitted returns the kinds that are requested by name, for each of which a webhook is to be drafted.
func (r *Resolver) Unadmitted(webhooks []*model.Webhook, requested []string) []*model.Kind {
	var kinds []*model.Kind
	for _, name := range requested {
		kind := r.findStoredKind(name, diag.Position{})
		if kind == nil || slices.Contains(kinds, kind) {
			continue
		}
		i := slices.IndexFunc(webhooks, func(w *model.Webhook) bool { return w.Of != nil && w.Of.GroupKind() == kind.GroupKind() })
		if i >= 0 {
			r.diags.Errorf(webhooks[i].Admits.Pos, "%s has a webhook already", kind.Name).Fix("edit this one, or copy its folder for a second")
			continue
		}
		kinds = append(kinds, kind)
	}
	return kinds
}

// listWebhooks reports the faults that lie between webhooks, and between them and the list that sets them up.
func (r *Resolver) listWebhooks(m *model.Manager, webhooks []*model.Webhook) {
	for i, w := range webhooks {
		if first := slices.IndexFunc(webhooks[:i], func(other *model.Webhook) bool { return other.Name == w.Name }); first >= 0 {
			r.diags.Errorf(w.Admits.Pos, "the webhook at %s is named %s too", r.diags.Show(webhooks[first].Admits.Pos), w.Name).
				Fix("name one of them with name=...")
		}
		if w.Package.Dir == m.List.Dir || !canImport(m.List, w.Package) {
			r.diags.Errorf(w.Admits.Pos, "%s sets all webhooks up, and cannot import this one", m.List.Dir).
				Fix("move it into a package of its own below %s", r.proj.Layout.Webhooks())
			continue
		}
		r.checkCycle(m.List, w.Package)
		m.Webhooks = append(m.Webhooks, w)
	}
}
