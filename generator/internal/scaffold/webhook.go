package scaffold

import (
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Webhook places a webhook beside the existing ones. Its marker names the kind by spelling.
func (r Skeletons) Webhook(kind *model.Kind, spelling string, existing []*model.Webhook, diags *diag.List) (Skeleton, error) {
	dir := freeDir(r.Paths.Layout.Webhooks(), kind, func(name, dir string) bool {
		return slices.ContainsFunc(existing, func(w *model.Webhook) bool { return w.Name == name || w.Package.Dir == dir })
	})
	if clause, occupied := r.packageIn(dir); occupied {
		diags.Errorf(clause, "this package is where the webhook of %s would go, and declares none", kind.Name).
			Fix("put `// +ctrlgen:admits:kind=%s,validate=true` above the webhook's struct, or move the package away for a new skeleton", spelling)
		return Skeleton{}, diag.ErrReported
	}
	return r.view(kind, spelling, dir).render(dir, "internal/webhook/name", "webhook.go", "webhook_test.go")
}
