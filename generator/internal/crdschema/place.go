package crdschema

import (
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// place gives each CRD its files. One that exists is replaced where it lies.
func (b *builder) place(built []definition) model.CRDs {
	var crds model.CRDs
	for _, def := range built {
		kind := def.Kinds[0].GroupKind()
		outputs, places := b.proj.Outputs(kind), b.proj.PlacesOf(kind)
		for _, existing := range outputs {
			if !slices.Contains(places, existing.Path) {
				def.Files = append(def.Files, existing.Path)
			}
		}
		def.Replaced = slices.Clone(def.Files)
		if len(places) == 0 {
			b.warnIfLeftBehind(def)
		}
		if len(places) == 0 && len(outputs) == 0 {
			places = []string{b.proj.Layout.CRD}
		}
		for _, dir := range places {
			name := path.Join(dir, def.Spec.Group+"_"+def.Spec.Names.Plural+".yaml")
			taken := slices.ContainsFunc(def.Files, func(file string) bool { return path.Dir(file) == dir })
			if !config.IsYAML(dir) && !taken && !b.proj.LeavesAlone(name) {
				def.Files = append(def.Files, name)
			}
		}
		crds.All = append(crds.All, def.CRD)
		crds.Stale = append(crds.Stale, b.staleCopies(def, outputs, crds.Stale)...)
	}
	for _, m := range b.proj.Manifests {
		if m.CRD != nil && m.Author == project.Ctrlgen && b.mayPrune(m) {
			crds.Earlier = append(crds.Earlier, m.File)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(b.proj.Layout.Places))) {
		if config.IsYAML(name) && !b.proj.LeavesAlone(name) {
			crds.Bundles = append(crds.Bundles, b.bundle(name, crds.All))
		}
	}
	return crds
}

// warnIfLeftBehind reports a CRD that stays outside the folder that paths.crd names, where nothing that installs CRDs looks.
func (b *builder) warnIfLeftBehind(def definition) {
	set, dir := b.proj.Config.Paths.CRD, b.proj.Layout.CRD
	isInside := func(file string) bool { return project.Within(file, dir) }
	if set.Value != "" && len(def.Files) > 0 && !slices.ContainsFunc(def.Files, isInside) {
		b.diags.Warnf(set.Pos, "the CRD of %s lies in %s, so tests and `ctrlgen dev` do not install it", def.Spec.Names.Kind, def.Files[0]).
			Fix("move that file into %s, or name its folder under crd.places", dir)
	}
}

// bundle lays out a file of several CRDs. Each takes the place of its earlier self, and new ones go to the end. The
// other documents stay, but for ctrlgen's CRDs that no longer belong there.
func (b *builder) bundle(name string, all []model.CRD) model.Bundle {
	existing, _ := b.proj.Manifests.At(name)
	defined := project.DefinitionsIn(name, existing.Content)
	wanted := slices.DeleteFunc(slices.Clone(all), func(crd model.CRD) bool {
		return !slices.Contains(b.proj.PlacesOf(crd.Kinds[0].GroupKind()), name)
	})
	bundle := model.Bundle{Path: name}
	for _, document := range project.SplitDocuments(existing.Content) {
		part := model.BundlePart{Text: document.Text}
		if at := slices.IndexFunc(defined, func(d project.Definition) bool { return d.Line == document.Line }); at >= 0 {
			old := defined[at]
			i := slices.IndexFunc(wanted, func(crd model.CRD) bool { return crd.Kinds[0].GroupKind() == old.GroupKind })
			if i >= 0 {
				part = model.BundlePart{CRD: wanted[i].Name}
				wanted = slices.Delete(wanted, i, i+1)
				bundle.Parts = append(bundle.Parts, model.BundlePart{Text: project.CommentsAbove(document.Text)}) // such as a licence
			} else if old.Author == project.Ctrlgen && !b.mayBeUnread(old) {
				continue
			}
		}
		bundle.Parts = append(bundle.Parts, part)
	}
	for _, crd := range wanted {
		bundle.Parts = append(bundle.Parts, model.BundlePart{CRD: crd.Name})
	}
	if len(bundle.Parts) == 0 && len(defined) > 0 {
		bundle.Parts = []model.BundlePart{{Text: []byte("---\n")}} // a kustomization may still name the file
	}
	return bundle
}

// staleCopies warns of the generated CRDs of a kind that the run does not write and that differ from what it does, and
// returns their files. One warning is enough for a file.
func (b *builder) staleCopies(def definition, outputs []project.Definition, known []string) []string {
	var files []string
	for _, other := range b.proj.Definitions() {
		isOutput := slices.Contains(def.Files, other.Path) ||
			slices.ContainsFunc(outputs, func(d project.Definition) bool { return d.Path == other.Path })
		if other.GroupKind != def.Kinds[0].GroupKind() || other.Author == project.User || isOutput ||
			slices.Contains(known, other.Path) || b.moves(other) {
			continue
		}
		how := staleness(other, def.CustomResourceDefinition)
		if how == "" {
			continue
		}
		files = append(files, other.Path)
		pos := diag.Position{Filename: b.proj.Abs(other.Path), Line: other.Line, Column: 1}
		b.diags.Warnf(pos, "this copy of the CRD of %s is stale, and ctrlgen does not write it: %s", other.Kind, how).
			Fix("bring it up to date, or in %s name %s under crd.places to have it written,\n"+
				"or name it under crd.leaveAlone to have it passed over", config.FileName, b.placesToName(def))
	}
	return files
}

// placesToName says what crd.places needs for a copy to be written too. A kind's first place ends its default one.
func (b *builder) placesToName(def definition) string {
	if len(b.proj.PlacesOf(def.Kinds[0].GroupKind())) > 0 || len(def.Files) == 0 {
		return "it"
	}
	var dirs []string
	for _, file := range def.Files {
		dirs = append(dirs, path.Dir(file))
	}
	return "both it and " + strings.Join(slices.Compact(dirs), " and ")
}

// moves reports whether a file is ctrlgen's own, which goes now that its CRD has another place.
func (b *builder) moves(d project.Definition) bool {
	m, _ := b.proj.Manifests.At(d.Path)
	return m.CRD != nil && m.Author == project.Ctrlgen && !b.api.MayDeclare(d.Group)
}

// staleness returns one way in which a copy differs from a CRD, or "". What is added to deploy it does not count.
func staleness(copied project.Definition, current *crddiff.CRD) string {
	text, _ := copied.Plain()
	old, err := crddiff.Decode(text)
	if err != nil {
		return "it cannot be compared: " + err.Error()
	}
	differences := crddiff.Compare(old, current)
	for _, sort := range []crddiff.Sort{crddiff.Meaning, crddiff.Wording} {
		if i := slices.IndexFunc(differences, func(d crddiff.Difference) bool { return d.Sort == sort }); i >= 0 {
			return differences[i].String()
		}
	}
	return ""
}

// checkKindNames reports a name in ctrlgen.yaml that stands for no kind. A run for some packages cannot tell.
func (b *builder) checkKindNames() {
	if len(b.api.Outside) > 0 {
		return
	}
	names := slices.Clone(b.proj.Config.CRD.Skip)
	for _, place := range b.proj.Config.CRD.Places {
		names = append(names, place.Kinds...)
	}
	var known []string
	for _, resource := range b.api.Resources {
		kind := resource.GroupKind()
		known = append(known, kind.Kind, kind.Group, kind.Kind+"."+kind.Group)
	}
	slices.Sort(known)
	for _, name := range names {
		if !slices.Contains(known, name.Value) {
			b.diags.Warnf(name.Pos, "the project has no kind and no group %s", name.Value).
				Fix("%s", diag.Choose(name.Value, slices.Compact(slices.Clone(known))))
		}
	}
}
