package crdgen

import (
	"encoding/json"
	"path"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Existing is a generated CRD that the project already holds.
type Existing struct {
	Path        string
	Group, Kind string
	// Ours is false for controller-gen's, which is generated only as long as it describes one of the project's Go kinds.
	Ours bool

	content []byte
}

// Versions returns the names of the CRD's versions.
func (e Existing) Versions() []string {
	var def struct {
		Spec struct{ Versions []struct{ Name string } }
	}
	_ = yaml.Unmarshal(e.content, &def) // a file that does not parse has no version to lose
	var names []string
	for _, version := range def.Spec.Versions {
		names = append(names, version.Name)
	}
	return names
}

// Of returns the CRDs of one kind.
func Of(existing []Existing, group, kind string) []Existing {
	return slices.DeleteFunc(slices.Clone(existing), func(e Existing) bool { return e.Group != group || e.Kind != kind })
}

var (
	crdKind       = regexp.MustCompile(`(?m)^kind: CustomResourceDefinition\s*$`)
	controllerGen = regexp.MustCompile(`(?m)^    controller-gen\.kubebuilder\.io/version: `)
	// The names precede the versions, which are nearly all of a file, so only the head is decoded.
	versionsKey = regexp.MustCompile(`(?m)^  versions:`)
	anyKind     = regexp.MustCompile(`(?m)^kind:`)
)

// FindExisting lists the files that hold one CRD, written by ctrlgen or by controller-gen.
func FindExisting(proj *project.Project) []Existing {
	var found []Existing
	for _, m := range proj.Manifests {
		head := m.Content
		if at := versionsKey.FindIndex(head); at != nil {
			head = head[:at[0]]
		}
		ours := m.Author == project.Ctrlgen
		if !crdKind.Match(head) || !ours && (!controllerGen.Match(head) || len(anyKind.FindAllIndex(m.Content, 2)) > 1) {
			continue
		}
		var def apiextensionsv1.CustomResourceDefinition
		if yaml.Unmarshal(head, &def) == nil {
			found = append(found, Existing{Path: m.Path, Group: def.Spec.Group, Kind: def.Spec.Names.Kind, Ours: ours, content: m.Content})
		}
	}
	return found
}

// Render returns the CRDs as YAML. One that exists is replaced where it lies.
func Render(proj *project.Project, crds []CRD, existing []Existing) ([]emit.File, error) {
	paths := map[[2]string][]string{}
	for _, e := range existing {
		key := [2]string{e.Group, e.Kind}
		paths[key] = append(paths[key], e.Path)
	}
	files := make([][]emit.File, len(crds))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, def := range crds {
		group.Go(guarded(func() error {
			content, err := yaml.JSONToYAML(def.encoded)
			names := paths[[2]string{def.Spec.Group, def.Spec.Names.Kind}]
			if len(names) == 0 {
				names = []string{path.Join(proj.Layout.CRD, def.Spec.Group+"_"+def.Spec.Names.Plural+".yaml")}
			}
			for _, name := range names {
				files[i] = append(files[i], emit.File{Path: name, Content: append([]byte("---\n"), content...)})
			}
			return err
		}))
	}
	err := group.Wait()
	return slices.Concat(files...), err
}

// encode writes a CRD as controller-gen does, without its empty status.
func encode(def *apiextensionsv1.CustomResourceDefinition) ([]byte, error) {
	return json.Marshal(struct {
		*apiextensionsv1.CustomResourceDefinition
		Status *struct{} `json:"status,omitempty"`
	}{CustomResourceDefinition: def})
}
