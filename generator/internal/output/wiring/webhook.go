package wiring

import (
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// webhookView is what the template of a webhook's wiring reads.
type webhookView struct {
	*emit.Scope
	*model.Webhook
	// Server is the name that all of the project's webhooks share.
	Server   string
	Kinds    []kindView
	Admitted kindView
	Readers  []readerView
	// Conversions is the function that declares them, or "".
	Conversions string
}

type readerView struct {
	Field string
	kindView
}

func renderWebhook(m *model.Model, w *model.Webhook) (emit.File, error) {
	scope := emit.NewScope(w.Package.ImportPath, w.Package.Declares, "Deps", "Setup", "g", "w", "server", "err")
	v := &webhookView{Scope: scope, Webhook: w, Server: m.Deployment.Admission.Name}
	v.Admitted = v.kindOf(w.Of)
	for _, lookup := range w.Lookups {
		v.Readers = append(v.Readers, readerView{lookup.Field, v.kindOf(lookup.Of)})
	}
	v.Conversions = declaration(m, scope, w.Package.Dir, v.Kinds)
	content, err := v.Render("internal/webhook/name/zz_generated.webhook.go.tmpl", v)
	return emit.File{Path: path.Join(w.Package.Dir, project.WebhookFile), Content: content}, err
}

func (v *webhookView) kindOf(kind *model.Kind) kindView {
	if i := slices.IndexFunc(v.Kinds, func(k kindView) bool { return k.Kind == kind }); i >= 0 {
		return v.Kinds[i]
	}
	view := kindView{kind, v.Fresh(kind.Name + "Kind"), "*" + v.Ref(kind.Package.PkgPath, kind.Name)}
	v.Kinds = append(v.Kinds, view)
	return view
}
