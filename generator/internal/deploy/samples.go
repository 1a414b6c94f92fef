package deploy

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/sample"
)

// missingSamples makes one for each resource that has a CRD and no sample yet.
func (s survey) missingSamples(api *model.API, maker *sample.Maker) []model.Sample {
	var samples []model.Sample
	for _, resource := range api.Resources {
		kind := sampledVersion(api, resource, maker)
		if kind == nil {
			continue
		}
		group := kind.Package.Group
		name := path.Join(project.SamplesDir, strings.ToLower(group+"_"+kind.Package.Version+"_"+kind.Kind)+".yaml")
		inGroup := func(o project.Object) bool { return path.Dir(o.APIVersion) == group }
		if !s.Exists(name) && !slices.ContainsFunc(s.Manifests.Objects(project.SamplesDir, kind.Kind), inGroup) {
			made := maker.Of(kind)
			samples = append(samples, model.Sample{Path: name, Manifest: made.Manifest, Valid: made.Valid})
		}
	}
	return samples
}

// sampledVersion returns the stored version if that is an input, or else the first served one that is, or nil.
func sampledVersion(api *model.API, resource *model.Resource, maker *sample.Maker) *model.Kind {
	var chosen *model.Kind
	for _, kind := range resource.Versions {
		_, version := maker.Definition(kind)
		if version != nil && slices.Contains(api.Packages, kind.Package) && (chosen == nil || version.Storage) {
			chosen = kind
		}
	}
	return chosen
}

// checkSamples warns of each sample that a server with the project's CRDs would refuse.
func (s survey) checkSamples(request Request, diags *diag.List) {
	for _, file := range s.Manifests {
		// ctrlgen and kubebuilder each say so where they scaffold a sample that is still to be filled in.
		isDraft := bytes.Contains(file.Content, []byte(model.SampleCaution)) || bytes.Contains(file.Content, []byte("TODO(user)"))
		if !project.Within(file.Path, project.SamplesDir) || isDraft {
			continue
		}
		for _, document := range project.SplitDocuments(file.Content) {
			var object unstructured.Unstructured
			if text, err := yaml.YAMLToJSON(document.Text); err != nil || object.UnmarshalJSON(text) != nil {
				continue // such as a template, or a kustomization
			}
			kind := object.GroupVersionKind()
			isDefaulted := slices.ContainsFunc(request.Webhooks, func(w *model.Webhook) bool {
				return w.Defaults() && w.Of.GroupKind() == project.GroupKind{Group: kind.Group, Kind: kind.Kind}
			})
			if fault := request.Samples.Fault(&object, isDefaulted); fault != "" {
				pos := diag.Position{Filename: s.Abs(file.Path), Line: firstKeyLine(document), Column: 1}
				diags.Warnf(pos, "this sample does not fit the CRD of %s: %s", kind.Kind, fault).
					Fix("change it, or delete it to get a new one")
			}
		}
	}
}

func firstKeyLine(document project.Document) int {
	line := document.Line
	for text := range bytes.Lines(document.Text) {
		if text = bytes.TrimSpace(text); len(text) > 0 && text[0] != '#' && !bytes.HasPrefix(text, []byte("---")) {
			break
		}
		line++
	}
	return line
}
