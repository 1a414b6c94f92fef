package model

import (
	"go/token"
	"go/types"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"k8s.io/gengo/v2/namer"

	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// Folders that the go command treats specially, or whose names the client outputs use for themselves.
var reservedDirs = []string{"internal", "vendor", "testdata", "main", "init", "internalinterfaces", "f", "g"}

// Methods of the informer factory, beside which each group gets one.
var reservedGoNames = []string{
	"Start",
	"StartWithContext",
	"Shutdown",
	"WaitForCacheSync",
	"WaitForCacheSyncWithContext",
	"ForResource",
	"InformerFor",
	"InformerName",
}

// name chooses each group's folder and Go name in the client outputs. Upstream takes the folder from the API package's
// parent and the Go name from the group's first label. Where those are invalid or shared, more labels tell groups apart.
func (b builder) name(pkgs []*Package) {
	groups := map[string][]*Package{}
	for _, pkg := range pkgs {
		groups[pkg.Group] = append(groups[pkg.Group], pkg)
	}
	dirs, goNames := map[string][]string{}, map[string][]string{}
	for group, versions := range groups {
		if parent := path.Base(path.Dir(versions[0].PkgPath)); validDir(parent) || b.keepsDashes(parent) {
			dirs[group] = []string{parent}
		}
		for _, name := range labelNames(group) {
			if dir := strings.ToLower(name); validDir(dir) {
				dirs[group] = append(dirs[group], dir)
			}
			if !slices.Contains(reservedGoNames, name) {
				goNames[group] = append(goNames[group], name)
			}
		}
		if declared := b.declaredGoName(versions); declared != "" {
			goNames[group] = []string{declared}
		}
	}
	dirOf, goNameOf := distinct(dirs), distinct(goNames)
	for group, versions := range groups {
		candidates := map[string][]string{}
		for _, pkg := range versions {
			dir := strings.ReplaceAll(pkg.Version, "-", "")
			if !validDir(dir) {
				dir = "v" + dir
			}
			candidates[pkg.Version] = []string{dir}
		}
		versionDirOf := distinct(candidates)
		for _, pkg := range versions {
			pkg.GroupDir, pkg.GroupGoName, pkg.VersionDir = dirOf[group], goNameOf[group], versionDirOf[pkg.Version]
		}
	}
}

// keepsDashes reports whether a group's folder may have dashes, as controller-gen leaves them in its apply
// configurations. Those have no package of that name, and the other client outputs do.
func (b builder) keepsDashes(dir string) bool {
	return b.choices.OnlyApply && b.choices.Config.Clients.Kinds.Value == config.ClientsForMarked &&
		validDir(strings.ReplaceAll(dir, "-", ""))
}

func (b builder) declaredGoName(versions []*Package) string {
	var name fact
	for _, pkg := range versions {
		for _, m := range pkg.Markers.Named("groupGoName") {
			if goName := namer.IC(m.Value()); token.IsIdentifier(goName) && token.IsExported(goName) {
				b.agree("the group's Go name", &name, fact{goName, m.Pos})
			} else {
				b.errorf(m.Pos, "%q cannot start a Go name", m.Value()).Fix("use letters and digits, as in +groupGoName=Shop")
			}
		}
	}
	return name.value
}

func validDir(dir string) bool {
	pkgName, _, _ := strings.Cut(dir, ".")
	return dir == strings.ToLower(dir) && token.IsIdentifier(pkgName) && pkgName[0] != '_' &&
		types.Universe.Lookup(pkgName) == nil && !slices.Contains(reservedDirs, pkgName)
}

// labelNames returns ever longer Go names for a group: MyApp, MyAppExample, MyAppExampleCom and MyAppExampleComGroup.
func labelNames(group string) []string {
	if group == "" {
		return []string{"Core"}
	}
	var names []string
	name := ""
	if group[0] < 'A' {
		name = "X"
	}
	for label := range strings.SplitSeq(group+".group", ".") {
		for word := range strings.SplitSeq(label, "-") {
			name += namer.IC(word)
		}
		names = append(names, name)
	}
	return names
}

// distinct picks for each key its first candidate that no other key ends up with, ignoring case.
// Keys that run out of candidates are numbered in sorted order.
func distinct(candidates map[string][]string) map[string]string {
	keys := slices.Sorted(maps.Keys(candidates))
	for advanced := true; advanced; {
		advanced = false
		uses := map[string]int{}
		for _, key := range keys {
			uses[strings.ToLower(candidates[key][0])]++
		}
		for _, key := range keys {
			if rest := candidates[key]; uses[strings.ToLower(rest[0])] > 1 && len(rest) > 1 {
				candidates[key], advanced = rest[1:], true
			}
		}
	}
	chosen, taken := map[string]string{}, map[string]bool{}
	for _, key := range keys {
		name := candidates[key][0]
		for n := 2; taken[strings.ToLower(name)]; n++ {
			name = candidates[key][0] + "x" + strconv.Itoa(n)
		}
		chosen[key], taken[strings.ToLower(name)] = name, true
	}
	return chosen
}
