package crdtypes

import (
	"cmp"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

var (
	folderSyntax = regexp.MustCompile(`^[a-z][a-z0-9]*$`)
	// specialFolder matches names that mean something to the go command or to Windows.
	specialFolder = regexp.MustCompile(`^(internal|vendor|testdata|main|init|documentation|con|prn|aux|nul|com\d|lpt\d)$`)
)

func usableFolder(name string) bool {
	return folderSyntax.MatchString(name) && !specialFolder.MatchString(name) && !token.IsKeyword(name)
}

// layOut sorts kinds into packages and gives each its folder.
func layOut(kinds []*kind, dir string, pins map[config.Text]config.Text, diags *diag.List) []*apiPackage {
	folders := groupFolders(kinds, pins, diags)
	kinds = slices.Clone(kinds)
	slices.SortStableFunc(kinds, func(a, b *kind) int {
		return cmp.Or(strings.Compare(a.crd.Spec.Group, b.crd.Spec.Group), byPlainness(a.version().Name, b.version().Name))
	})
	var packages []*apiPackage
	var p *apiPackage
	taken := map[string]bool{}
	for _, k := range kinds {
		if group, version := k.crd.Spec.Group, k.version().Name; p == nil || p.group != group || p.version != version {
			name := strings.ReplaceAll(version, "-", "")
			if !usableFolder(name) {
				name = "v" + name
			}
			free := firstFree(path.Join(dir, folders[group], name), "x", func(d string) bool { return taken[d] })
			p = &apiPackage{dir: free, group: group, version: version}
			taken[p.dir] = true
			packages = append(packages, p)
		}
		p.kinds = append(p.kinds, k)
	}
	return packages
}

// firstFree returns name, or else name with the separator and the lowest free number from 2.
func firstFree(name, separator string, taken func(string) bool) string {
	candidate := name
	for n := 2; taken(candidate); n++ {
		candidate = name + separator + strconv.Itoa(n)
	}
	return candidate
}

// groupFolders names each group after the fewest leading labels that tell it from the others.
func groupFolders(kinds []*kind, pins map[config.Text]config.Text, diags *diag.List) map[string]string {
	positions := map[string]diag.Position{}
	for _, k := range slices.Backward(kinds) {
		positions[k.crd.Spec.Group] = k.crd.Pos("spec", "group")
	}
	groups := slices.Sorted(maps.Keys(positions))

	folders, owners := map[string]string{}, map[string]string{}
	for _, group := range slices.SortedFunc(maps.Keys(pins), byValue) {
		switch folder := pins[group]; {
		case !slices.Contains(groups, group.Value):
			diags.Errorf(group.Pos, "no generated kind has the group %q", group.Value).
				Fix("%s", diag.Choose(group.Value, groups))
		case !usableFolder(folder.Value):
			diags.Errorf(group.Pos, "%q cannot be the folder of a group", folder.Value).
				Fix("use one word of lower-case letters and digits that Go does not reserve")
		case owners[folder.Value] != "":
			diags.Errorf(group.Pos, "%s has the folder %s too", owners[folder.Value], folder.Value).
				Fix("give each group its own")
		default:
			folders[group.Value], owners[folder.Value] = folder.Value, group.Value
		}
	}

	for _, group := range groups {
		if folders[group] != "" {
			continue
		}
		var folder, rival string
		for n := range strings.Count(group, ".") + 1 {
			folder = leadingLabels(group, n+1)
			if !usableFolder(folder) {
				continue
			}
			i := slices.IndexFunc(groups, func(other string) bool {
				return other != group && !pinned(pins, other) && leadingLabels(other, n+1) == folder
			})
			if i < 0 && owners[folder] == "" {
				break
			}
			rival = owners[folder]
			if i >= 0 {
				rival = groups[i]
			}
		}
		folder = firstFree(folder, "x", func(f string) bool { return owners[f] != "" || !usableFolder(f) })
		folders[group], owners[folder] = folder, group
		if rival != "" {
			diags.Warnf(positions[group], "the groups %s and %s start alike, so the first gets the folder %s",
				group, rival, folder).
				Fix("pin the name in %s:\n  crds:\n    groups:\n      %s: %s", config.FileName, group, folder)
		}
	}
	return folders
}

func byValue(a, b config.Text) int { return strings.Compare(a.Value, b.Value) }

func pinned(pins map[config.Text]config.Text, group string) bool {
	for key := range pins {
		if key.Value == group {
			return true
		}
	}
	return false
}

func leadingLabels(group string, n int) string {
	labels := strings.Split(group, ".")
	name := strings.ReplaceAll(strings.Join(labels[:min(n, len(labels))], ""), "-", "")
	if name[0] <= '9' {
		return "x" + name
	}
	return name
}
