// Package compat judges the differences between two states of some CRDs: does an object or a request that was valid
// stay so, with the same meaning?
package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// CRD is one state of a definition. Each of its versions has a schema.
type CRD struct {
	*crddiff.CRD
	// StoredVersions are those in which a cluster says that it has stored objects. Mostly that is not known.
	StoredVersions []string
	// Locate returns where a value of a version is declared. Without a version, it returns where the kind is.
	Locate func(version string, steps []crddiff.Step) diag.Position
}

// Finding is a change that breaks clients, or may surprise them.
type Finding struct {
	// Name says what sort of change it is. Users write it into ctrlgen.yaml, so it never changes. It is among [Names].
	Name     string
	Breaking bool
	// CRD is the definition's name. Version and Path are empty if the finding is about all of that.
	CRD, Version, Path string
	Pos                diag.Position
	Message, Remedy    string
	// Example is nil if none was found.
	Example *Example

	steps []crddiff.Step
	// refusedBy is the check that would refuse an example. It is zero if no single object shows the change.
	// It is byPruning for just those changes that lose stored values.
	refusedBy check
	// keyword is the one that refuses, if the finding is about a keyword that only limits values.
	keyword string
}

// ID tells a finding from all others.
func (f Finding) ID() string {
	where := strings.TrimSuffix(f.CRD+"/"+f.Version, "/")
	return strings.TrimSpace(f.Name + " " + where + " " + f.Path)
}

// CRDOf returns the name of the CRD in a finding's ID.
func CRDOf(id string) string {
	_, rest, _ := strings.Cut(id, " ")
	return rest[:strings.IndexAny(rest+" ", "/ ")]
}

// Compare returns the findings, sorted by CRD, version and path.
func Compare(before, after []CRD) []Finding {
	var all []Finding
	for _, old := range before {
		current, ok := successor(old, after)
		if !ok {
			all = append(all, Finding{
				Name: "crd-removed", Breaking: true, CRD: old.Name, Pos: old.Locate("", nil),
				Message: fmt.Sprintf("the CRD %s is removed, and removing it from a cluster deletes its objects", old.Name),
				Remedy:  "keep the kind, and deprecate its versions",
			})
			continue
		}
		found := compareCRD(old, current)
		addExamples(found, old.CRD, current.CRD)
		all = append(all, found...)
	}
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.CRD, b.CRD), strings.Compare(a.Version, b.Version), strings.Compare(a.Path, b.Path))
	})
	return all
}

// New returns the names of the CRDs that Compare has nothing to compare with, sorted.
func New(before, after []CRD) []string {
	compared := map[string]bool{}
	for _, old := range before {
		if current, ok := successor(old, after); ok {
			compared[current.Name] = true
		}
	}
	var names []string
	for _, current := range after {
		if !compared[current.Name] {
			names = append(names, current.Name)
		}
	}
	slices.Sort(names)
	return names
}

// successor returns the CRD of the same name, or else that of the same kind.
func successor(old CRD, all []CRD) (CRD, bool) {
	i := slices.IndexFunc(all, func(c CRD) bool { return c.Name == old.Name })
	if i < 0 {
		i = slices.IndexFunc(all, func(c CRD) bool {
			return c.Spec.Group == old.Spec.Group && c.Spec.Names.Kind == old.Spec.Names.Kind
		})
	}
	if i < 0 {
		return CRD{}, false
	}
	return all[i], true
}

func compareCRD(old, current CRD) []Finding {
	before, after := normalize(old.CRD), normalize(current.CRD)
	found := compareDefinitions(before, after, old.StoredVersions)
	for _, version := range before.Spec.Versions {
		next := versionOf(after, version.Name)
		inUse := version.Served || isStored(&version, old.StoredVersions)
		if next != nil && inUse {
			found = append(found, compareSchemas(&version, next)...)
		}
	}
	for i := range found {
		f := &found[i]
		f.CRD, f.Path = old.Name, cmp.Or(f.Path, crddiff.Path(f.steps...))
		f.Pos = current.Locate(f.Version, f.steps)

		subject := strings.TrimSpace(old.Spec.Names.Kind + " " + f.Version)
		if f.Path != "" {
			subject = f.Path + " of " + subject
		}
		f.Message = subject + " " + f.Message
	}
	return found
}

func versionOf(crd *crddiff.CRD, name string) *crddiff.Version {
	i := slices.IndexFunc(crd.Spec.Versions, func(v crddiff.Version) bool { return v.Name == name })
	if i < 0 {
		return nil
	}
	return &crd.Spec.Versions[i]
}

// breaking and caution start a finding. Its message goes on from the name of what has changed.
func breaking(name, remedy, format string, args ...any) []Finding {
	return []Finding{{Name: name, Breaking: true, Message: fmt.Sprintf(format, args...), Remedy: remedy}}
}

func caution(name, remedy, format string, args ...any) []Finding {
	return []Finding{{Name: name, Message: fmt.Sprintf(format, args...), Remedy: remedy}}
}

// The remedies that several findings share.
const (
	inNewVersion = "undo this, and make the change in a new version of the API"
	checkClients = "check that the controller and the clients of earlier releases cope with such an object"
)
