package project

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Manifest is a YAML file of the project.
type Manifest struct {
	File
	Content []byte
	// HoldsCRD is true if a CRD is among its documents.
	HoldsCRD bool
	// CRD is set if the file is one CRD, which ctrlgen or controller-gen wrote. controller-gen's has no header, and
	// counts as generated only as long as it describes one of the project's Go kinds.
	CRD *GroupKind
	// Objects are its documents, up to the first that does not parse. Files of CRDs are large, and have none.
	Objects Objects
}

// GroupKind names a kind in all its versions.
type GroupKind struct{ Group, Kind string }

// Object is what ctrlgen needs to know of a document.
type Object struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name, Namespace string }
	RoleRef    struct{ Name string } `yaml:"roleRef"`

	File   string `yaml:"-"`
	Author Author `yaml:"-"`
}

var (
	crdKind       = regexp.MustCompile(`(?m)^(- |  )?kind: ["']?CustomResourceDefinition\b`)
	controllerGen = regexp.MustCompile(`(?m)^    controller-gen\.kubebuilder\.io/version: `)
)

func readManifest(name string, content []byte) Manifest {
	m := Manifest{File: File{Path: name, Author: AuthorOf(name, content)}, Content: content, HoldsCRD: crdKind.Match(content)}
	if m.HoldsCRD {
		m.CRD = m.generatedCRD()
	}
	if m.HoldsCRD && !Within(name, ManagerDir) {
		return m
	}
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for {
		o := Object{File: name, Author: m.Author}
		if decoder.Decode(&o) != nil {
			return m
		}
		m.Objects = append(m.Objects, o)
	}
}

// IsGeneratedCRD reports whether a file is one CRD that a run may replace whole.
func IsGeneratedCRD(name string, content []byte) bool { return readManifest(name, content).CRD != nil }

// generatedCRD is stricter than [DefinitionsIn], for the whole file may be replaced: the CRD is its first document and its
// only object, and no template surrounds it.
func (m Manifest) generatedCRD() *GroupKind {
	_, head := kindAndHead(m.Content)
	if m.Author != Ctrlgen && !controllerGen.Match(head) {
		return nil
	}
	if holdsSeveralObjects(m.Content) {
		return nil
	}
	var doc crdDocument
	_, templated := Document{Text: m.Content}.Plain()
	if templated || yaml.Unmarshal(head, &doc) != nil || doc.Kind != "CustomResourceDefinition" {
		return nil
	}
	return &GroupKind{Group: doc.Spec.Group, Kind: doc.Spec.Names.Kind}
}

// holdsSeveralObjects goes by the text, since a large CRD is slow to parse.
func holdsSeveralObjects(content []byte) bool {
	kinds := bytes.Count(content, []byte("\nkind:"))
	if bytes.HasPrefix(content, []byte("kind:")) {
		kinds++
	}
	documents := slices.DeleteFunc(SplitDocuments(content), func(d Document) bool { return d.isEmpty() })
	return kinds > 1 || len(documents) > 1
}

// Manifests are in the order of a walk through the project.
type Manifests []Manifest

// At returns the manifest at a path.
func (all Manifests) At(name string) (Manifest, bool) {
	if i := slices.IndexFunc(all, func(m Manifest) bool { return m.Path == name }); i >= 0 {
		return all[i], true
	}
	return Manifest{}, false
}

// WrittenBy reports whether there is a manifest of that author at a path.
func (all Manifests) WrittenBy(author Author, name string) bool {
	m, ok := all.At(name)
	return ok && m.Author == author
}

// UserKustomizes reports whether a folder has a kustomization that ctrlgen did not write.
func (all Manifests) UserKustomizes(dir string) bool {
	return slices.ContainsFunc(all, func(m Manifest) bool {
		return m.Author == User && path.Dir(m.Path) == dir && IsKustomization(m.Path)
	})
}

// IsKustomization reports whether a file is named like a kustomization.
func IsKustomization(name string) bool { return strings.HasPrefix(path.Base(name), "kustomization.") }

// Objects returns the objects of some kinds in a file, or below a folder: all of the first kind, then all of the next.
func (all Manifests) Objects(place string, kinds ...string) Objects {
	var found Objects
	for _, kind := range kinds {
		for _, m := range all {
			for _, o := range m.Objects {
				if o.Kind == kind && Within(m.Path, place) {
					found = append(found, o)
				}
			}
		}
	}
	return found
}

// Objects are documents of the project.
type Objects []Object

// ByUser returns those that no generator wrote.
func (all Objects) ByUser() Objects {
	return slices.DeleteFunc(slices.Clone(all), func(o Object) bool { return o.Author != User })
}

// Named reports whether one of them has the name.
func (all Objects) Named(name string) bool {
	return slices.ContainsFunc(all, func(o Object) bool { return o.Metadata.Name == name })
}
