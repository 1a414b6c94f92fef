package deploy

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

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
		files = append(files, model.WebhookFile{
			MarkedWebhooks: marked,
			Path:           name,
			Licence:        project.LicenceAbove(existing.Content),
			Adopts:         holdsOnlyConfigurations(existing.Content),
		})
	}
	return files
}

func holdsOnlyConfigurations(content []byte) bool {
	return !slices.ContainsFunc(project.SplitDocuments(content), func(document project.Document) bool {
		var head *metav1.TypeMeta // nil for an empty document
		return yaml.Unmarshal(document.Text, &head) != nil || head != nil && !isConfiguration(head.Kind)
	})
}

func isConfiguration(kind string) bool { return strings.HasSuffix(kind, "WebhookConfiguration") }
