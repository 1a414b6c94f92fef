// Package crdschema builds the CRDs of the project's Go kinds, and has the API server's own code validate them. It also
// works out how their versions convert, and which files hold them.
//
// Markers are parsed, applied and merged by controller-tools, and a test holds the schemas equal to controller-gen's.
// The walk over the Go types is our own: theirs follows syntax, so it fails on most aliases, cuts a cycle without a word,
// and cannot say which of the user's fields led to a fault. Names, scope and subresources come from the model.
package crdschema

import (
	"cmp"
	"encoding/json"
	"fmt"
	"go/token"
	"go/types"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// definition is a CRD on its way.
type definition struct {
	model.CRD
	// broken is true if a field was left out of the schema for a fault.
	broken bool
}

// Build returns the CRDs of the API's resources, and reports all that would keep one from installing or from storing
// its kind. service is called if one of them needs a webhook.
func Build(proj *project.Project, api *model.API, service func() model.Service, diags *diag.List) (model.CRDs, error) {
	b := newBuilder(api, proj.Config.CRD, diags)
	b.proj, b.service, b.patches = proj, service, proj.Patches()
	var built []definition
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for _, resource := range api.Resources {
		kinds := resource.InCRD()
		if len(kinds) == 0 || repeatsVersion(kinds) { // the model has reported the two packages of one version
			continue
		}
		if def, ok := b.buildToSize(kinds); ok {
			def.PatchedWebhook = slices.ContainsFunc(b.patches, def.getsWebhookFrom)
			built = append(built, def)
			checks.Go(diag.Guard(func() error { return b.validate(def) }))
			b.warnOfVersions(def)
			b.warnOfApply(def)
			b.refuseDroppedVersions(def)
		}
	}
	b.checkNames(built)
	if err := checks.Wait(); err != nil {
		return model.CRDs{}, err
	}
	b.checkKindNames()
	b.warnOfIdleMarkers(built)
	return b.place(built), diags.Err()
}

// Preview returns the CRDs that some settings would give, by kind. It checks nothing, and leaves out what it cannot build.
func Preview(api *model.API, settings config.CRD) map[project.GroupKind]*apiextensionsv1.CustomResourceDefinition {
	b := newBuilder(api, settings, new(diag.List))
	crds := map[project.GroupKind]*apiextensionsv1.CustomResourceDefinition{}
	for _, resource := range api.Resources {
		kinds := resource.InCRD()
		if len(kinds) == 0 || repeatsVersion(kinds) {
			continue
		}
		if def, ok := b.build(kinds, cmp.Or(settings.Descriptions.Value, config.DescribeAll)); ok {
			crds[resource.GroupKind()] = def.CustomResourceDefinition
		}
	}
	return crds
}

// Faults returns the errors that some settings would give for the CRD of one resource, with file names relative to dir.
func Faults(api *model.API, resource *model.Resource, settings config.CRD, dir string) []diag.Diagnostic {
	b := newBuilder(api, settings, &diag.List{Dir: dir})
	kinds := resource.InCRD()
	if repeatsVersion(kinds) {
		return nil // that is a fault of the model
	}
	if def, ok := b.buildToSize(kinds); ok {
		if err := b.validate(def); err != nil {
			b.errorf(kinds[0].Pos(), "%v", err)
		}
	}
	return slices.DeleteFunc(b.diags.Sorted(), func(d diag.Diagnostic) bool { return d.Warning })
}

func repeatsVersion(kinds []*model.Kind) bool {
	distinct := slices.CompactFunc(
		slices.Clone(kinds),
		func(a, b *model.Kind) bool { return a.Package.Version == b.Package.Version },
	)
	return len(distinct) < len(kinds)
}

// mostNodes is more than a CRD that etcd can store has. It also counts what is held by pointer.
const mostNodes = load.MostFields

type builder struct {
	proj     *project.Project
	settings config.CRD
	api      *model.API
	program  *load.Program
	diags    *diag.List
	// service is nil for a builder that leaves conversions out.
	service func() model.Service
	// describers has one for each choice of descriptions that was needed.
	describers map[string]*describer
	// patches are the user's manifests that may patch a CRD.
	patches [][]byte
	// heeded has the position of each +ctrlgen:convert that a conversion has read.
	heeded map[token.Pos]bool
}

func newBuilder(api *model.API, settings config.CRD, diags *diag.List) *builder {
	return &builder{
		settings: settings, api: api, program: api.Program, diags: diags,
		describers: map[string]*describer{}, heeded: map[token.Pos]bool{},
	}
}

func (b *builder) errorf(pos token.Pos, format string, args ...any) *diag.Diagnostic {
	return b.diags.Errorf(b.program.Position(pos), format, args...)
}

func (b *builder) warnf(pos token.Pos, format string, args ...any) *diag.Diagnostic {
	return b.diags.Warnf(b.program.Position(pos), format, args...)
}

func (b *builder) show(pos token.Pos) string { return b.diags.Show(b.program.Position(pos)) }

func (b *builder) describe(kind *model.Kind, descriptions string) described {
	if b.describers[descriptions] == nil {
		b.describers[descriptions] = &describer{
			api: b.api, program: b.program, diags: b.diags, settings: b.settings, descriptions: descriptions,
			done: map[types.Type]*described{},
		}
	}
	d := b.describers[descriptions]
	use := d.use(kind.Decl.Obj.Type())
	if use.fault != nil {
		d.report(use, subject{decl: kind.Decl}, use.fault)
	}
	root := *use.ref
	root.setMerging(b.api.MergingOf(kind.Decl.Obj.Type(), nil))
	return root
}

// build does the work of controller-tools' NeedCRDFor, whose result depends on the order of two maps.
func (b *builder) build(kinds []*model.Kind, descriptions string) (definition, bool) {
	first := kinds[0]
	def := definition{CRD: model.CRD{Kinds: kinds}}
	def.CustomResourceDefinition = &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: first.CRDName()},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: first.Package.Group,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind:     first.Kind,
				ListKind: first.ListKind,
				Plural:   first.Plural,
				Singular: first.Singular,
			},
			Scope: apiextensionsv1.ClusterScoped,
		},
	}
	if first.Namespaced {
		def.Spec.Scope = apiextensionsv1.NamespaceScoped
	}
	for _, kind := range kinds {
		root := b.describe(kind, descriptions)
		if root.nodes >= mostNodes {
			b.errorf(kind.Pos(), "the schema of %s has more than %d fields, which no API server stores", kind.Name, mostNodes).
				Fix("a type is spelt out wherever it is used: refer to large parts by name, or\n%s", cutRemedy)
			return def, false
		}
		if root.fault != nil {
			return def, false
		}
		def.broken = def.broken || root.broken
		schema := root.flat()
		b.describers[descriptions].settleRefs(kind.Decl.Obj.Type(), schema, nil)
		b.addVersion(def.CustomResourceDefinition, kind, schema)
	}
	crd.FixTopLevelMetadata(*def.CustomResourceDefinition)
	if b.service != nil {
		b.addConversion(&def, descriptions)
	}
	if longest := b.settings.MaxDescriptionLength; longest > 0 {
		for _, version := range def.Spec.Versions {
			crd.TruncateDescription(version.Schema.OpenAPIV3Schema, longest)
		}
	}
	b.setStorage(def)
	b.askApproval(def)
	var err error
	def.JSON, err = encode(def.CustomResourceDefinition)
	if err != nil {
		b.errorf(first.Pos(), "the CRD of %s cannot be written: %v", first.Name, err).Fix("use finite numbers in its markers")
	}
	return def, err == nil
}

func (b *builder) addVersion(def *apiextensionsv1.CustomResourceDefinition, kind *model.Kind, schema *props) {
	version := apiextensionsv1.CustomResourceDefinitionVersion{
		Name:   kind.Package.Version,
		Served: true,
		Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: schema},
	}
	if kind.StatusSubresource {
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{
			Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
		}
	}
	def.Spec.Versions = append(def.Spec.Versions, version)

	for _, m := range kind.Decl.Markers {
		entry := marker.Lookup(m.Text)
		if entry == nil || !entry.Targets.Has(marker.Kind) {
			continue
		}
		var err error
		switch value, _ := entry.Parse(m.Text); value := value.(type) { // the check of all markers reports a fault
		case crdmarkers.Resource: // a second marker, or another version's, adds to the first
			names := &def.Spec.Names
			names.ShortNames = union(names.ShortNames, value.ShortName)
			names.Categories = union(names.Categories, value.Categories)
		case crd.SpecMarker:
			err = value.ApplyToCRD(&def.Spec, version.Name)
			b.checkPaths(kind, m, value, schema)
		case crdmarkers.Metadata:
			if i := slices.IndexFunc(value.Labels, func(label string) bool { return !strings.Contains(label, "=") }); i >= 0 {
				err = fmt.Errorf("the label %s has no value", value.Labels[i]) // the library would panic
			} else {
				err = value.ApplyToCRD(def, version.Name)
			}
		}
		if err != nil {
			b.errorf(m.Pos, "bad marker +%s: %v", entry.Name, err).Fix("write it as in %s", entry.Usage())
		}
	}
}

// setStorage leaves exactly one storage version, so that the rest of a faulty CRD can be validated.
func (b *builder) setStorage(def definition) {
	stored := def.Kinds[0].Storage
	for i, kind := range def.Kinds {
		def.Spec.Versions[i].Storage = kind == stored
		if kind.MarkedStorage && kind != stored {
			b.errorf(kind.Pos(), "%s is the storage version here and at %s", kind.Kind, b.show(stored.Pos())).
				Fix("keep `// +kubebuilder:storageversion` on one version only")
		}
	}
	if len(def.Kinds) > 1 && !stored.MarkedStorage {
		b.errorf(stored.Pos(), "%s has %d versions, and none is the storage version", stored.Kind, len(def.Kinds)).
			Fix("add `// +kubebuilder:storageversion` above one of them")
	}
}

// encode writes a CRD as controller-gen does, without its empty status.
func encode(def *apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	return json.Marshal(struct {
		*apiextensionsv1.CustomResourceDefinition
		Status *struct{} `json:"status,omitempty"`
	}{CustomResourceDefinition: def})
}

// askApproval adds the annotation without which a group of the Kubernetes project does not install.
func (b *builder) askApproval(def definition) {
	const key = apiextensionsv1.KubeAPIApprovedAnnotation
	if apihelpers.IsProtectedCommunityGroup(def.Spec.Group) && def.Annotations[key] == "" {
		metav1.SetMetaDataAnnotation(&def.ObjectMeta, key, "unapproved")
		b.warnf(def.Kinds[0].Pos(), "the group %s belongs to the Kubernetes project, so the CRD of %s is marked as unapproved", def.Spec.Group, def.Spec.Names.Kind).
			Fix("use a domain of your own, or add `// +kubebuilder:metadata:annotations=\"%s=URL\"` with the approval's URL, or \"unapproved\"", key)
	}
}

func union(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
