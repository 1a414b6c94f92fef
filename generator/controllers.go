package generator

import (
	"context"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdgen"
	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/manifests"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/sample"
	"github.com/ctrlgen/ctrlgen/generator/internal/wiring"
)

// referenceKinds has the packages loaded whose kinds controllers name. The declarations' faults wait for
// renderControllers, so that they do not end the run before the API's are found.
func (r *run) referenceKinds(context.Context) error {
	if r.selected.has(outputCRD, outputController) {
		r.outside = r.outsidePackages()
	}
	if !r.selected.has(outputController) {
		return nil
	}
	kinds := slices.Clone(r.opts.AddControllers)
	for _, c := range declare.Read(r.proj, &diag.List{}) {
		for _, use := range c.Uses {
			kinds = append(kinds, use.Kind)
		}
	}
	if len(kinds) == 0 {
		return nil
	}
	// A run for some API packages still wires every controller.
	r.referenced = slices.Concat(wiring.Packages(kinds), r.outside)
	slices.Sort(r.referenced)
	r.referenced = slices.Compact(r.referenced)
	return nil
}

// renderControllers adds the skeletons, the wiring and the manifests. It follows the other outputs, whose CRDs it lists.
func (r *run) renderControllers(brokenAPI bool) error {
	if !r.selected.has(outputController) {
		return nil
	}
	resolver := wiring.NewResolver(r.proj, r.api, brokenAPI, r.diags)
	var controllers []*wiring.Controller
	for _, declared := range declare.Read(r.proj, r.diags) {
		controllers = append(controllers, resolver.Resolve(declared))
	}
	rules := manifests.MarkedRules(r.proj, r.diags)
	sound := !r.diags.Failed() // else a kind may only seem to have no reconciler
	for _, kind := range resolver.Unreconciled(controllers, r.opts.AddControllers) {
		if !sound {
			break
		}
		c, files, err := resolver.Skeleton(kind, r.exampleOf(kind), controllers)
		if err != nil {
			return err
		}
		if c != nil {
			controllers, r.output.Files = append(controllers, c), append(r.output.Files, files...)
		}
	}
	// This is the order in which the next run finds them.
	slices.SortFunc(controllers, func(a, b *wiring.Controller) int { return strings.Compare(a.Package.Dir, b.Package.Dir) })
	if resolver.CheckTogether(controllers); r.diags.Failed() {
		return nil
	}
	if err := r.renderWiring(resolver, controllers); err != nil {
		return err
	}
	return r.renderManifests(manifests.Request{Managed: len(controllers) > 0 || wiring.HasManager(r.proj), Controllers: controllers, Rules: rules})
}

func (r *run) renderWiring(resolver *wiring.Resolver, controllers []*wiring.Controller) error {
	for _, s := range r.proj.Sources {
		if name := path.Base(s.Path); s.Author == project.Ctrlgen && (name == declare.WiringFile || name == declare.ListFile) {
			r.output.Prunable = append(r.output.Prunable, s.Path)
		}
	}
	if len(controllers) == 0 && !wiring.HasManager(r.proj) {
		return nil
	}
	clients := wiring.Clients{
		ApplyConfiguration: !r.selected.skipped[outputApplyConfiguration],
		Clientset:          !r.selected.skipped[outputClientset],
		Listers:            !r.selected.skipped[outputListers],
	}
	for _, c := range controllers {
		file, err := resolver.Render(c, clients)
		if err != nil {
			return err
		}
		r.output.Files = append(r.output.Files, file)
	}
	files, err := resolver.RenderProgram(controllers, manifests.Name(r.proj.ImportPath))
	r.output.Files = append(r.output.Files, files...)
	return err
}

func (r *run) renderManifests(request manifests.Request) error {
	if request.Managed {
		request.CRDs, request.Inputs, request.Samples = r.crdFiles(), r.yaml.files, r.samples()
	}
	out, err := manifests.Render(r.proj, request)
	r.output.Files = append(r.output.Files, out.Files...)
	r.output.Prunable = append(r.output.Prunable, out.Prunable...)
	r.output.Adopted = append(r.output.Adopted, out.Adopted...)
	r.nextSteps = append(r.nextSteps, out.NextSteps...)
	return err
}

// crdFiles returns the files that will hold CRDs once the run is applied.
func (r *run) crdFiles() []string {
	var files []string
	for _, file := range r.output.Files {
		if path.Ext(file.Path) != ".go" && manifests.HoldsCRD(file.Content) {
			files = append(files, file.Path)
		}
	}
	for _, m := range r.proj.Manifests {
		if manifests.HoldsCRD(m.Content) && !slices.Contains(r.output.Prunable, m.Path) {
			files = append(files, m.Path)
		}
	}
	for _, crd := range r.yaml.crds {
		files = append(files, r.proj.Rel(crd.Pos().Filename))
	}
	return files
}

// samples offers one for each kind that has a CRD, in its stored version if that is generated.
func (r *run) samples() []manifests.Sample {
	var samples []manifests.Sample
	for _, kind := range r.api.Kinds() {
		crd, version := r.definitionOf(kind)
		if version == nil {
			continue
		}
		s := manifests.Sample{Group: crd.Spec.Group, Version: version.Name, Kind: kind.Kind, Manifest: func() []byte {
			made := sample.Make(crd, version, kind.Decl.Obj.Type())
			if !made.Valid {
				return append([]byte("# The CRD has a rule that this sample does not meet yet. `kubectl apply --dry-run=server` names it.\n"), made.Manifest...)
			}
			return made.Manifest
		}}
		if i := slices.IndexFunc(samples, func(other manifests.Sample) bool { return other.Group == s.Group && other.Kind == s.Kind }); i < 0 {
			samples = append(samples, s)
		} else if version.Storage {
			samples[i] = s
		}
	}
	return samples
}

// definitionOf returns the CRD that serves a kind, or nil.
func (r *run) definitionOf(kind *model.Kind) (*apiextensionsv1.CustomResourceDefinition, *apiextensionsv1.CustomResourceDefinitionVersion) {
	if r.crds == nil && kind.HasCRD() && !r.selected.has(outputCRD) && !r.selected.skipped[outputCRD] {
		r.crds, _ = crdgen.Build(r.proj, r.api, &diag.List{}) // a run that writes the CRDs reports their faults
	}
	var all []*apiextensionsv1.CustomResourceDefinition
	for _, crd := range r.crds {
		all = append(all, crd.CustomResourceDefinition)
	}
	for _, crd := range r.yaml.crds {
		all = append(all, crd.CustomResourceDefinition)
	}
	for _, crd := range all {
		for i, version := range crd.Spec.Versions {
			if crd.Spec.Group == kind.Package.Group && crd.Spec.Names.Kind == kind.Kind && version.Name == kind.Package.Version && version.Served {
				return crd, &crd.Spec.Versions[i]
			}
		}
	}
	return nil, nil
}

func (r *run) exampleOf(kind *model.Kind) wiring.Example {
	crd, version := r.definitionOf(kind)
	if version == nil {
		return wiring.Example{}
	}
	var file string
	for _, input := range r.yaml.crds {
		// The harness reads the CRD folder and the inputs in ctrlgen.yaml, but cannot know those of a command line.
		if name := r.proj.Rel(input.Pos().Filename); input.CustomResourceDefinition == crd && len(r.opts.Inputs) > 0 && !project.Within(name, r.proj.Layout.CRD) {
			if file = name; !slices.Contains(r.yaml.files, name) {
				return wiring.Example{}
			}
		}
	}
	example := wiring.Example{Served: true, TakesReady: sample.TakesCondition(version, "Ready"), CRD: file}
	if made := sample.Make(crd, version, kind.Decl.Obj.Type()); !made.Doubtful {
		example.Manifest, example.Valid = made.Manifest, made.Valid
	}
	return example
}
