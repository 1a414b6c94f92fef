package deploy

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// WebhookFiles returns the files that ctrlgen.yaml asks to have written from +kubebuilder:webhook markers.
func WebhookFiles(proj *project.Project, tree *source.Tree, diags *diag.List) []model.WebhookFile {
	var files []model.WebhookFile
	for i, set := range proj.Config.WebhookManifests {
		name := proj.Layout.WebhookFiles[i]
		existing, exists := proj.Manifests.At(name)
		marked := declare.ReadMarkedWebhooks(tree, set.From, diags)
		if !exists && len(marked.Mutating.Webhooks)+len(marked.Validating.Webhooks) == 0 {
			continue
		}
		isOther := func(o project.Object) bool { return o.Kind != "" && !strings.HasSuffix(o.Kind, "WebhookConfiguration") }
		files = append(files, model.WebhookFile{
			MarkedWebhooks: marked,
			Path:           name,
			Licence:        project.LicenceAbove(existing.Content),
			Adopts:         !existing.HoldsCRD && !slices.ContainsFunc(existing.Objects, isOther),
		})
	}
	return files
}
