package adopt

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/crdschema"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// crdFindings are about the CRDs of the project's kinds.
type crdFindings struct {
	Outcome
	// outputs are those that are taken over. withheld are those that a generator writes, and that are not.
	outputs, withheld []project.Definition
	// dir is the folder with the most of them.
	dir      string
	settings crdSettings
	// packages are the folders of the API packages that have a CRD.
	packages []string
}

// candidate is a CRD that a generator seems to write.
type candidate struct {
	project.Definition
	old *crddiff.CRD
}

// findCRDs has each CRD validated only if it is told to, for that is slow and the run that generates does it too.
func findCRDs(repo Repository, s scripts, validate bool) crdFindings {
	var f crdFindings
	var candidates []candidate
	var absent []string
	resources := slices.DeleteFunc(slices.Clone(repo.API.Resources), func(r *model.Resource) bool { return len(r.InCRD()) == 0 })
	for _, resource := range resources {
		defined := definitionsOf(repo.Project, resource.GroupKind())
		if len(defined) == 0 {
			absent = append(absent, resource.GroupKind().Kind)
		} else {
			for _, kind := range resource.InCRD() {
				f.packages = append(f.packages, repo.Project.Rel(kind.Package.Dir))
			}
		}
		for _, d := range sources(repo.Project, s, defined) {
			if _, templated := d.Plain(); templated {
				f.withhold(d, "it has been made a template", nil)
				continue
			}
			old, err := crddiff.Decode(d.Text)
			if err != nil {
				f.withhold(d, "it cannot be read as a CRD of today: "+err.Error(), nil)
				continue
			}
			candidates = append(candidates, candidate{d, old})
		}
	}

	settings, previews := bestSettings(repo.API, s, candidates)
	for _, c := range candidates {
		var faults []string
		if validate {
			i := slices.IndexFunc(resources, func(r *model.Resource) bool { return r.GroupKind() == c.GroupKind })
			for _, fault := range crdschema.Faults(repo.API, resources[i], settings, repo.Project.Root) {
				faults = append(faults, fault.Pos.String()+": "+fault.Message)
			}
		}
		if len(faults) > 0 || previews[c.GroupKind] == nil {
			f.withheld = append(f.withheld, c.Definition)
			f.Left = append(f.Left, Item{Path: c.Path, Message: "the CRD of " + c.Kind + ": ctrlgen reports faults", Details: faults})
			continue
		}
		f.judge(c, previews[c.GroupKind], s)
	}
	f.settings = crdSettings{
		Descriptions: settings.Descriptions.Value, MaxDescriptionLength: settings.MaxDescriptionLength,
		Compatible: config.Values(settings.Compatible),
	}
	f.place(repo.Project, resources)
	f.listRespelt(candidates, previews)
	f.listOthers(repo)
	if len(absent) > 0 {
		item := Item{Path: ".", Message: "these kinds have no CRD here, and get none: " + strings.Join(distinct(absent), ", ")}
		if _, err := project.ImportPathOf(filepath.Dir(repo.Project.ModuleDir)); err == nil && len(f.packages) == 0 {
			item.Details = []string{"if their CRDs are in the module above this one, adopt that module instead"}
		}
		for _, r := range s.runs {
			if dir := r.outputOf("crd"); r.has("crd") && !filepath.IsLocal(dir) {
				const detail = "%s:%d writes CRDs to %s, which is outside the project: keep controller-gen for them"
				item.Details = append(item.Details, fmt.Sprintf(detail, r.file, r.line, dir))
			}
		}
		f.Left = append(f.Left, item)
	}
	return f
}

func definitionsOf(proj *project.Project, kind project.GroupKind) []project.Definition {
	return slices.DeleteFunc(slices.Clone(proj.Definitions()), func(d project.Definition) bool { return d.GroupKind != kind })
}

// sources picks among the CRDs of one kind those that a generator writes. The rest are copies, or kept by hand.
// Where two have an equal claim, it picks neither.
func sources(proj *project.Project, s scripts, defined []project.Definition) []project.Definition {
	isTemplate := func(d project.Definition) bool {
		_, templated := d.Plain()
		return templated
	}
	scripted := slices.DeleteFunc(slices.Clone(defined), func(d project.Definition) bool {
		writes := func(r run) bool { return r.writes("crd", d.Path) && (d.Alone || r.redirect != "") }
		return !slices.ContainsFunc(s.runs, writes)
	})
	if len(scripted) > 0 {
		return scripted
	}
	ranked := map[int][]project.Definition{}
	for _, d := range defined {
		if d.Author != project.User {
			n := distance(proj, s, d)
			ranked[n] = append(ranked[n], d)
		}
	}
	if len(ranked) == 0 {
		return nil
	}
	nearest := ranked[slices.Min(slices.Collect(maps.Keys(ranked)))]
	if len(nearest) > 1 {
		nearest = slices.DeleteFunc(nearest, isTemplate)
	}
	if len(nearest) > 1 {
		return nil
	}
	return nearest
}

// distance grows with each sign that a CRD is a copy. The weightier signs come first.
func distance(proj *project.Project, s scripts, d project.Definition) int {
	_, derived := s.patcher(d.Path)
	info, err := os.Lstat(proj.Abs(d.Path))
	n := 0
	for _, sign := range []bool{
		err == nil && info.Mode()&fs.ModeSymlink != 0,
		inChart(proj, d.Path),
		!d.Alone,
		!project.Within(d.Path, project.ConfigDir),
		derived,
		path.Base(path.Dir(d.Path)) != "bases",
		!strings.HasPrefix(path.Base(d.Path), d.Group+"_"),
	} {
		n *= 2
		if sign {
			n++
		}
	}
	return n
}

// inChart also covers a bundle of the Operator Lifecycle Manager.
func inChart(proj *project.Project, name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if proj.Exists(path.Join(dir, "Chart.yaml")) || proj.Exists(path.Join(dir, "metadata/annotations.yaml")) {
			return true
		}
	}
	return false
}

type previews = map[project.GroupKind]*crddiff.CRD

// bestSettings keeps controller-gen's schema in each point where that brings the CRDs nearer to those that exist.
func bestSettings(api *model.API, s scripts, candidates []candidate) (config.CRD, previews) {
	if len(candidates) == 0 {
		return config.CRD{}, nil
	}
	best := descriptionSettings(s, candidates)
	built := crdschema.Preview(api, best)
	fewest := countChanges(candidates, built)
	for _, point := range config.CompatiblePoints() {
		if fewest == 0 {
			break
		}
		settings := best
		settings.Compatible = append(slices.Clip(best.Compatible), config.Text{Value: point})
		tried := crdschema.Preview(api, settings)
		if n := countChanges(candidates, tried); n < fewest {
			best, built, fewest = settings, tried, n
		}
	}
	return best, built
}

func descriptionSettings(s scripts, candidates []candidate) config.CRD {
	// controller-gen describes apiVersion in every CRD, unless it is told to describe nothing.
	isBare := func(v crddiff.Version) bool {
		if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
			return false
		}
		field, ok := v.Schema.OpenAPIV3Schema.Properties["apiVersion"]
		return ok && field.Description == ""
	}
	if !slices.ContainsFunc(candidates, func(c candidate) bool { return !slices.ContainsFunc(c.old.Spec.Versions, isBare) }) {
		return config.CRD{Descriptions: config.Text{Value: config.DescribeNone}}
	}
	for _, r := range s.runs {
		longest, err := strconv.Atoi(r.options["crd"]["maxDescLen"])
		if err == nil && longest > 0 && slices.ContainsFunc(candidates, func(c candidate) bool { return r.writes("crd", c.Path) }) {
			return config.CRD{MaxDescriptionLength: longest}
		}
	}
	return config.CRD{}
}

func countChanges(candidates []candidate, built previews) int {
	n := 0
	for _, c := range candidates {
		if crd := built[c.GroupKind]; crd != nil {
			n += len(changesOf(crddiff.Compare(c.old, crd)))
		}
	}
	return n
}

// changesOf describes the differences that are more than wording.
func changesOf(differences []crddiff.Difference) []string {
	var lines []string
	for _, d := range differences {
		if d.Sort != crddiff.Wording {
			lines = append(lines, d.String())
		}
	}
	return lines
}

// judge takes a CRD over if the types give all that it has. What they add is how a file goes stale. What they lack may
// be a patch, and to drop it could lose stored data.
func (f *crdFindings) judge(c candidate, generated *crddiff.CRD, s scripts) {
	differences := crddiff.Compare(c.old, generated)
	changes := changesOf(differences)
	patcher, patched := s.patcher(c.Path)
	switch {
	case patched && (len(changes) > 0 || len(differences) > 0 && slices.Contains(s.editors(c.Path), patcher)):
		f.withhold(c.Definition, fmt.Sprintf("%s:%d patches it afterwards", patcher.file, patcher.line), changes)
	case slices.ContainsFunc(differences, isDoubtful):
		f.withhold(c.Definition, "it is not what the types give, so it is either patched or stale", changes)
	default:
		f.outputs = append(f.outputs, c.Definition)
		if len(changes) > 0 {
			f.Changes = append(f.Changes, Item{Path: c.Path, Message: "the CRD of " + c.Kind, Details: changes})
		}
	}
}

// listRespelt explains the lines of a diff that look like changes of meaning, and are none.
func (f *crdFindings) listRespelt(candidates []candidate, generated previews) {
	for _, c := range candidates {
		if !inFile(f.outputs, c.Path) {
			continue
		}
		if paths := crddiff.Respelt(c.old, generated[c.GroupKind]); len(paths) > 0 {
			what := "the CRD of " + c.Kind + ": these one-of rules are spelt anew, and take the same objects"
			f.Taken = append(f.Taken, Item{Path: c.Path, Message: what, Details: paths})
		}
	}
}

func isDoubtful(d crddiff.Difference) bool {
	widens := d.What == "format" && d.Old == `"int32"` && d.New == `"int64"`
	// A CRD may be meant to lack a version: generators are often given only some of the packages.
	return d.Sort != crddiff.Wording && d.Old != "" && !widens || d.What == "version"
}

func (f *crdFindings) withhold(d project.Definition, why string, changes []string) {
	f.withheld = append(f.withheld, d)
	item := Item{Path: d.Path, Message: "the CRD of " + d.Kind + ": " + why}
	for _, change := range changes {
		item.Details = append(item.Details, "if it were generated, "+change)
	}
	f.Left = append(f.Left, item)
}

// LeaveFaultyCRDs takes back the decision to write the CRDs that have faults.
func (f *Findings) LeaveFaultyCRDs() {
	f.crds = findCRDs(f.repo, f.scripts, true)
}
