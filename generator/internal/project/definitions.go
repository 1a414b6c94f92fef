package project

import (
	"bytes"
	"os"
	"path"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Document is one document of a YAML file.
type Document struct {
	// Text includes the --- line above it, if there is one.
	Text []byte
	// Line is where it starts.
	Line int
}

var separator = regexp.MustCompile(`^---\s*(#.*)?\s*$`)

// SplitDocuments cuts a YAML file into parts that join to the whole. It need not parse.
func SplitDocuments(content []byte) []Document {
	var documents []Document
	start, offset, first, number := 0, 0, 1, 0
	for line := range bytes.Lines(content) {
		number++
		if offset > start && line[0] == '-' && separator.Match(line) {
			documents = append(documents, Document{Text: content[start:offset], Line: first})
			start, first = offset, number
		}
		offset += len(line)
	}
	if offset > start {
		documents = append(documents, Document{Text: content[start:], Line: first})
	}
	return documents
}

// isEmpty reports whether the document has nothing but comments.
func (d Document) isEmpty() bool {
	for line := range bytes.Lines(bytes.TrimPrefix(d.Text, []byte("\ufeff"))) {
		if text := bytes.TrimSpace(line); len(text) > 0 && text[0] != '#' && !separator.Match(line) {
			return false
		}
	}
	return true
}

var (
	// templateValue is an action that makes up a line, or a key's value.
	templateValue   = regexp.MustCompile(`(?m)(^|: )[ \t]*\{\{(?:[^}]|\}[^}])*\}\}[ \t]*\r?$`)
	templateAction  = regexp.MustCompile(`\{\{(?:[^}]|\}[^}])*\}\}`)
	actionInComment = regexp.MustCompile(`(?m)^#.*\{\{`)
)

// Plain returns the document as YAML. If it is a template, as in a Helm chart, the actions that do not parse are left out.
func (d Document) Plain() (text []byte, templated bool) {
	if !bytes.Contains(d.Text, []byte("{{")) {
		return d.Text, false
	}
	var parsed any
	if yaml.Unmarshal(d.Text, &parsed) == nil {
		return d.Text, d.hasGainedActions()
	}
	return templateAction.ReplaceAll(templateValue.ReplaceAll(d.Text, []byte("$1")), []byte("templated")), true
}

// hasGainedActions reports whether a CRD of controller-gen's has actions in strings or comments, which are valid YAML.
// The versions' strings do not count, for a description may speak of templates.
func (d Document) hasGainedActions() bool {
	_, head := kindAndHead(d.Text)
	return controllerGen.Match(head) && (bytes.Contains(head, []byte("{{")) || actionInComment.Match(d.Text))
}

// Definition is a CRD in a file of the project.
type Definition struct {
	Document
	GroupKind
	Path string
	// Author is Ctrlgen or ControllerGen if one of them has left its mark on the CRD.
	Author Author
	// Alone is true if the file holds no other object.
	Alone bool
}

// crdDocument is the part of a CRD that says what it defines.
type crdDocument struct {
	Kind string
	Spec struct {
		Group    string
		Names    struct{ Kind string }
		Versions []struct{ Name string }
	}
}

// Versions returns the names of the CRD's versions.
func (d Definition) Versions() []string {
	var doc crdDocument
	text, _ := d.Plain()
	_ = yaml.Unmarshal(text, &doc) // what does not parse has no version to lose
	var names []string
	for _, version := range doc.Spec.Versions {
		names = append(names, version.Name)
	}
	return names
}

var (
	crdAtTop       = regexp.MustCompile(`^kind: ["']?CustomResourceDefinition\b`)
	ctrlgenComment = []byte("# " + GeneratedLine)
)

// DefinitionsIn returns the CRDs among the documents of a file. Patches, which name no kind, are left out.
// It decodes only heads, and the file need not parse.
func DefinitionsIn(name string, content []byte) []Definition {
	if !bytes.Contains(content, []byte("CustomResourceDefinition")) {
		return nil
	}
	var found []Definition
	objects, author := 0, AuthorOf(name, content)
	for _, document := range SplitDocuments(content) {
		kind, head := kindAndHead(document.Text)
		if kind != nil {
			objects++
		}
		if !crdAtTop.Match(kind) {
			continue
		}
		d := Definition{Document: document, Path: name, GroupKind: groupKindOf(Document{Text: head})}
		if d.Kind == "" {
			d.GroupKind = groupKindOf(document)
		}
		switch {
		case author == Ctrlgen && objects == 1 || bytes.Contains(head, ctrlgenComment):
			d.Author = Ctrlgen
		case bytes.Contains(head, []byte("controller-gen.kubebuilder.io/version")):
			d.Author = ControllerGen
		}
		if d.Kind != "" {
			found = append(found, d)
		}
	}
	if objects == 1 && len(found) == 1 {
		found[0].Alone = true
	}
	return found
}

// kindAndHead returns a document's line with its kind, and all that precedes a CRD's versions, which are nearly all of it.
func kindAndHead(text []byte) (kind, head []byte) {
	head, _, _ = bytes.Cut(text, []byte("\n  versions:"))
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte("kind:")) {
			return line, head
		}
	}
	return nil, head
}

func groupKindOf(document Document) GroupKind {
	var doc crdDocument
	text, _ := document.Plain()
	_ = yaml.Unmarshal(text, &doc) // what does not parse defines nothing
	return GroupKind{Group: doc.Spec.Group, Kind: doc.Spec.Names.Kind}
}

// Definitions returns the CRDs in all YAML files of the project, but for those that are left alone.
func (p *Project) Definitions() []Definition { return p.definitions() }

func (p *Project) readDefinitions() []Definition {
	var all []Definition
	names := slices.Clone(p.Files)
	for _, m := range p.Manifests {
		names = append(names, m.Path)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if config.IsYAML(name) && !p.LeavesAlone(name) && !inGeneratedTemplates(name) {
			content, _ := os.ReadFile(p.Abs(name)) // a dangling link holds none
			all = append(all, DefinitionsIn(name, content)...)
		}
	}
	return all
}

// PlacesOf returns the files and folders that ctrlgen.yaml names for the CRD of a kind.
func (p *Project) PlacesOf(kind GroupKind) []string {
	var places []string
	for i, place := range p.Config.CRD.Places {
		if config.NamesKind(place.Kinds, kind.Group, kind.Kind) && !slices.Contains(places, p.Layout.Places[i]) {
			places = append(places, p.Layout.Places[i])
		}
	}
	return places
}

// Outputs returns the CRDs of a kind that a run replaces: those in its places, or else the generated files under
// config/ and in the CRD folder.
func (p *Project) Outputs(kind GroupKind) []Definition {
	places := p.PlacesOf(kind)
	return slices.DeleteFunc(slices.Clone(p.Definitions()), func(d Definition) bool {
		if d.GroupKind != kind {
			return true
		}
		m, _ := p.Manifests.At(d.Path)
		generatedFile := m.CRD != nil && *m.CRD == kind
		if len(places) == 0 {
			return !generatedFile || !Within(d.Path, ConfigDir) && !Within(d.Path, p.Layout.CRD)
		}
		return !slices.Contains(places, d.Path) && (!generatedFile || !slices.Contains(places, path.Dir(d.Path)))
	})
}
