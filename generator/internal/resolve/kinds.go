package resolve

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// kindName is a kind as a marker spells it: [[group/]version.]Kind, or import/path.Kind.
type kindName struct {
	group, version, kind string
	// importPath is the package that the name means if no input has the kind.
	importPath string
}

func parseKindName(text string) kindName {
	dot := strings.LastIndex(text, ".")
	if dot < 0 {
		return kindName{kind: text}
	}
	n, qualifier := kindName{kind: text[dot+1:]}, text[:dot]
	switch strings.Count(qualifier, "/") {
	case 0:
		n.version, n.importPath = qualifier, builtinPackage("core", qualifier)
	case 1:
		n.group, n.version = path.Dir(qualifier), path.Base(qualifier)
		n.importPath = builtinPackage(n.group, n.version)
	default:
		n.group = qualifier // no input's group matches it
		if module.CheckImportPath(qualifier) == nil && !strings.Contains(qualifier, "...") {
			n.importPath = qualifier
		}
	}
	return n
}

// Packages returns the import paths that must be loaded, beside the inputs, to resolve the names of kinds.
func Packages(kinds []string) []string {
	var paths []string
	for _, kind := range kinds {
		if importPath := parseKindName(kind).importPath; importPath != "" {
			paths = append(paths, importPath)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// holds reports whether the name's group and version fit a package of the project or of the inputs.
func (n kindName) holds(pkg *model.Package) bool {
	label, _, _ := strings.Cut(pkg.Group, ".")
	return (n.version == "" || n.version == pkg.Version) &&
		(n.group == "" || n.group == pkg.Group || n.group == label || n.group == pkg.GroupDir)
}

// spell returns the name by which a marker means exactly this kind.
func (r *Resolver) spell(kind *model.Kind) string {
	if pkg := kind.Package; !r.isInput(pkg) && builtinPackage(cmp.Or(pkg.Group, "core"), pkg.Version) != pkg.PkgPath {
		return pkg.PkgPath + "." + kind.Name
	}
	return cmp.Or(kind.Package.Group, "core") + "/" + kind.Package.Version + "." + kind.Name
}

func (r *Resolver) isInput(pkg *model.Package) bool {
	return pkg.Local || slices.Contains(r.api.Packages, pkg)
}

// candidates returns the kinds that a name may mean. A group that is spelt in full wins over a short one.
func (r *Resolver) candidates(n kindName) []*model.Kind {
	var exact, loose []*model.Kind
	for _, pkg := range slices.Concat(r.api.Packages, r.api.Referenced) {
		for _, kind := range pkg.Kinds {
			switch input := r.isInput(pkg) && n.holds(pkg); {
			case kind.Name != n.kind && kind.Kind != n.kind:
			case input && (n.group == "" || n.group == pkg.Group),
				n.group != "" && pkg.PkgPath == n.importPath && !shortForBuiltin(n):
				exact = append(exact, kind)
			case input || pkg.PkgPath == n.importPath:
				loose = append(loose, kind)
			}
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return loose
}

// shortForBuiltin reports whether a name gives only the first label of a built-in group, which an input may share.
func shortForBuiltin(n kindName) bool {
	return n.version != "" && !slices.Contains(builtinVersions(), n.group+"/"+n.version)
}

// findKind resolves a name, or reports why it cannot.
func (r *Resolver) findKind(text string, pos diag.Position) *model.Kind {
	n := parseKindName(text)
	found := r.candidates(n)
	if len(found) > 1 && !slices.ContainsFunc(found, func(k *model.Kind) bool { return k.GroupKind() != found[0].GroupKind() }) {
		found = r.chooseVersion(found, pos)
	}
	switch len(found) {
	case 0:
		r.reportUnknownKind(text, n, pos)
	case 1:
		return found[0]
	default:
		var names []string
		for _, kind := range found {
			names = append(names, r.spell(kind))
		}
		r.diags.Errorf(pos, "%s may mean %d kinds", text, len(found)).Fix("write one of: %s", strings.Join(names, ", "))
	}
	return nil
}

// findCachedKind is findKind for a controller, which lists and watches each of its kinds.
func (r *Resolver) findCachedKind(text string, pos diag.Position) *model.Kind {
	switch kind := r.findKind(text, pos); {
	case kind == nil:
	case kind.NoClient && kind.Package.Decl(kind.Name+"List") == nil:
		r.diags.Errorf(pos, "%s has no list type, so no cache can hold it", text).Fix("%s", kind.ListRemedy())
	case !kind.Package.Local && !kind.Serves("list", "watch"):
		r.diags.Errorf(pos, "%s cannot be listed and watched, so no cache can hold it", text).
			Fix("use the clientset for it, with a +kubebuilder:rbac marker")
	default:
		return kind
	}
	return nil
}

// findStoredKind is findKind for a webhook, which has no cache.
func (r *Resolver) findStoredKind(text string, pos diag.Position) *model.Kind {
	kind := r.findKind(text, pos)
	if kind != nil && !kind.Package.Local && !kind.Serves("get") && !kind.Serves("list") {
		r.diags.Errorf(pos, "%s is not stored, and a webhook is only for kinds that are", text).
			Fix("name a kind that `kubectl get` can show")
		return nil
	}
	return kind
}

func (r *Resolver) reportUnknownKind(text string, n kindName, pos diag.Position) {
	for _, missing := range r.api.Program.Missing {
		if missing.Path == n.importPath {
			reason, _, _ := strings.Cut(missing.Reason, ";")
			r.diags.Errorf(pos, "cannot load %s: %s", missing.Path, reason).
				Fix("check the import path, and add its module with `go get %s`", missing.Path)
			return
		}
	}
	if r.faultyAPI {
		return // the kind may be among those that were refused
	}
	known, own := commonKinds(), []string(nil)
	for _, pkg := range slices.Concat(r.api.Packages, r.api.Referenced) {
		for _, kind := range pkg.Kinds {
			known = append(known, r.spell(kind))
			if r.isInput(pkg) {
				own = append(own, kind.Name)
			}
		}
	}
	remedy := "write a built-in kind like apps/v1.Deployment, and a dependency's like sigs.k8s.io/gateway-api/apis/v1.Gateway"
	const fewEnough = 12
	own = slices.Compact(slices.Sorted(slices.Values(own)))
	if len(own) > 0 && len(own) <= fewEnough {
		remedy = fmt.Sprintf("the inputs have %s; %s", strings.Join(own, ", "), remedy)
	}
	if strings.Contains(n.group, ".") && n.version != "" && n.importPath == "" {
		remedy += "; to own a kind that has no Go type, add unstructured=true"
	}
	if near := r.nearestKind(n, known); near != "" {
		remedy = "did you mean " + near + "?"
	}
	r.diags.Errorf(pos, "unknown kind %s", text).Fix("%s", remedy)
}

// nearestKind fixes the kind's own name first, and else its group and version.
func (r *Resolver) nearestKind(n kindName, known []string) string {
	byName := map[string][]string{}
	var names []string
	for _, full := range known {
		name := parseKindName(full).kind
		byName[name] = append(byName[name], full)
		names = append(names, name)
	}
	if name := diag.Closest(n.kind, names); name != "" {
		if n.group == "" && n.version == "" && len(r.candidates(kindName{kind: name})) == 1 {
			return name
		}
		return cmp.Or(diag.Closest(n.group+"/"+n.version+"."+name, byName[name]), byName[name][0])
	}
	if near := diag.Closest(n.group+"/"+n.version, builtinVersions()); near != "" && n.importPath == "" {
		return near + "." + n.kind
	}
	return ""
}
