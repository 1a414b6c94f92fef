package adopt

import (
	"maps"
	"path"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// placeOf returns the folder of a CRD whose file can be replaced whole, and otherwise the file.
func placeOf(proj *project.Project, d project.Definition) string {
	if content := read(proj, d.Path); d.Alone && project.IsGeneratedCRD(d.Path, content) && project.LicenceAbove(content) == nil {
		return path.Dir(d.Path)
	}
	return d.Path
}

// place works out the settings that send each CRD to where it is.
func (f *crdFindings) place(proj *project.Project, resources []*model.Resource) {
	// A file is written or left alone as a whole.
	for _, d := range slices.Clone(f.outputs) {
		if inFile(f.withheld, d.Path) {
			f.outputs = slices.DeleteFunc(f.outputs, func(o project.Definition) bool { return o.Path == d.Path })
			f.Changes = slices.DeleteFunc(f.Changes, func(item Item) bool { return item.Path == d.Path })
			f.withhold(d, "it shares its file with one that is left alone", nil)
		}
	}

	kindsAt, placesOf := map[string][]project.GroupKind{}, map[project.GroupKind]int{}
	for _, d := range f.outputs {
		at := placeOf(proj, d)
		kindsAt[at] = append(kindsAt[at], d.GroupKind)
		placesOf[d.GroupKind]++
	}
	places := slices.Sorted(maps.Keys(kindsAt))
	for _, at := range places {
		f.Taken = append(f.Taken, Item{Path: at, Message: count(len(kindsAt[at]), "CRD")})
		if !config.IsYAML(at) && len(kindsAt[at]) > len(kindsAt[f.dir]) {
			f.dir = at
		}
	}
	for _, at := range places {
		kinds := kindsAt[at]
		if at == f.dir {
			kinds = slices.DeleteFunc(kinds, func(kind project.GroupKind) bool { return placesOf[kind] == 1 })
		}
		if len(kinds) > 0 {
			alone := len(kindsAt[at]) == 1 && config.IsYAML(at)
			f.settings.Places = append(f.settings.Places, placeSettings{Path: at, Kinds: nameKinds(kinds, resources, !alone)})
		}
	}
	if f.dir == "" && len(f.outputs) > 0 && f.outputs[0].Alone {
		f.dir = path.Dir(f.outputs[0].Path)
	}

	var skipped []project.GroupKind
	for _, resource := range resources {
		kind := resource.GroupKind()
		if placesOf[kind] == 0 {
			skipped = append(skipped, kind)
		}
	}
	f.settings.Skip = nameKinds(skipped, resources, false)
}

func inFile(defined []project.Definition, name string) bool {
	return slices.ContainsFunc(defined, func(d project.Definition) bool { return d.Path == name })
}

// nameKinds names some kinds for ctrlgen.yaml. With byGroup, a group stands for its kinds if they are all there, so that
// a new one follows them.
func nameKinds(kinds []project.GroupKind, all []*model.Resource, byGroup bool) []string {
	var names []string
	for _, kind := range kinds {
		isOutside := func(r *model.Resource) bool {
			return r.GroupKind().Group == kind.Group && !slices.Contains(kinds, r.GroupKind())
		}
		if byGroup && !slices.ContainsFunc(all, isOutside) {
			names = append(names, kind.Group)
		} else {
			names = append(names, kind.Kind+"."+kind.Group)
		}
	}
	return distinct(names)
}

// The reasons for which a CRD is no output.
const (
	isCopy    = "copies of the project's CRDs"
	isByHand  = "CRDs of the project's kinds that bear no generator's mark"
	isUnclear = "copies of the project's CRDs, and nothing tells which one is generated"
	isUntyped = "CRDs of the project's groups, for which no type is marked as a kind"
	isForeign = "other projects' CRDs"
)

// listOthers names the CRDs that are no outputs, by folder where one has several such files.
func (f *crdFindings) listOthers(repo Repository) {
	type entry struct{ dir, why string }
	files := map[entry][]string{}
	for _, d := range repo.Project.Definitions() {
		why := f.whyNoOutput(repo.API, d)
		if why == "" || inFile(f.outputs, d.Path) && why != isForeign {
			continue
		}
		key := entry{path.Dir(d.Path), why}
		files[key] = append(files[key], d.Path)
	}
	for _, d := range f.withheld {
		f.settings.LeaveAlone = append(f.settings.LeaveAlone, d.Path)
	}
	var items []Item
	for key, names := range files {
		names = distinct(names)
		holdsOutput := slices.ContainsFunc(f.outputs, func(d project.Definition) bool { return project.Within(d.Path, key.dir) })
		if len(names) > 1 && !holdsOutput && key.dir != "." {
			names = []string{key.dir}
		}
		what := key.why
		if what == isForeign && len(repo.Faulty) > 0 {
			what += ", or those of a package that is left alone"
		}
		for _, name := range names {
			items = append(items, Item{Path: name, Message: what})
		}
		if key.why != isForeign {
			f.settings.LeaveAlone = append(f.settings.LeaveAlone, names...)
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return slices.Compare([]string{a.Path, a.Message}, []string{b.Path, b.Message}) })
	f.Left = append(f.Left, items...)
	f.settings.LeaveAlone = distinct(f.settings.LeaveAlone)
}

// whyNoOutput returns "" for a CRD that is an output, or that has been reported.
func (f *crdFindings) whyNoOutput(api *model.API, d project.Definition) string {
	isIt := func(other project.Definition) bool { return other.Path == d.Path && other.GroupKind == d.GroupKind }
	sameKind := func(other project.Definition) bool { return other.GroupKind == d.GroupKind }
	known := slices.Concat(f.outputs, f.withheld)
	switch {
	case slices.ContainsFunc(known, isIt):
		return ""
	case slices.ContainsFunc(known, sameKind):
		return isCopy
	case !slices.ContainsFunc(api.Resources, func(r *model.Resource) bool { return r.GroupKind().Group == d.Group }):
		return isForeign
	case !slices.ContainsFunc(api.Resources, func(r *model.Resource) bool { return r.GroupKind() == d.GroupKind }):
		return isUntyped
	case d.Author == project.User:
		return isByHand
	}
	return isUnclear
}
