package model

import (
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

func (b builder) readPackage(loaded *load.Package) *Package {
	pkg := &Package{Package: loaded, Clients: readClientChoices(loaded.Markers)}
	for _, decl := range loaded.Decls {
		if decl.Obj == nil || decl.Spec.TypeParams != nil || decl.Obj.IsAlias() {
			continue
		}
		if b.isKind(decl) {
			if kind := b.readKind(pkg, decl); kind != nil {
				kind.FromCRD = b.program.FromCRD(decl)
				pkg.FromCRD = pkg.FromCRD || kind.FromCRD
				pkg.Kinds = append(pkg.Kinds, kind)
				pkg.Objects = append(pkg.Objects, decl)
				if kind.List != nil {
					pkg.Objects = append(pkg.Objects, kind.List)
				}
			}
		} else if isObject(decl) {
			pkg.Objects = append(pkg.Objects, decl)
		}
	}
	slices.SortFunc(pkg.Kinds, func(a, b *Kind) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(pkg.Objects, func(a, b *load.TypeDecl) int { return strings.Compare(a.Name, b.Name) })
	pkg.Objects = slices.Compact(pkg.Objects)
	pkg.Clients.Empty = b.keepsEmptyClient(pkg)
	if len(pkg.Objects) > 0 || pkg.Clients.Empty {
		b.readGroupVersion(pkg)
	}
	for _, kind := range pkg.Kinds {
		b.choose(kind)
	}
	return pkg
}

// readGroupVersion takes the group and version from markers and from the variables that register the package.
func (b builder) readGroupVersion(pkg *Package) {
	read := func(what, marker, field string) (f fact) {
		for _, m := range pkg.Markers.Named(marker) {
			b.agree(what, &f, fact{m.Value(), m.Pos})
		}
		for _, variable := range []string{"SchemeGroupVersion", "GroupVersion"} {
			if value, pos, ok := b.program.StringField(pkg.Package, variable, field); ok {
				if pkg.Local && len(pkg.Kinds) == 0 && f.pos.IsValid() && f.value != value {
					b.diags.Warnf(b.program.Position(f.pos), "%s is %q here, but the package registers %q", what, f.value, value).
						Fix("make the two agree")
					f = fact{value, pos}
				} else if pkg.Local {
					b.agree(what, &f, fact{value, pos})
				} else if !f.pos.IsValid() || variable == "SchemeGroupVersion" {
					f = fact{value, pos} // what a dependency registers is what goes on the wire
				}
			}
		}
		return f
	}
	group := read("the group", "groupName", "Group")
	if !group.pos.IsValid() && len(pkg.Kinds) == 0 {
		return
	}
	version := read("the version", "versionName", "Version")
	if !version.pos.IsValid() {
		version.value = pkg.Name
		if dir := path.Base(pkg.PkgPath); looksLikeVersion(dir) && !looksLikeVersion(pkg.Name) {
			version.value = dir
		}
	}
	pkg.Versioned, pkg.Group, pkg.Version, pkg.GroupPos = true, group.value, version.value, group.pos
	if len(pkg.Kinds) == 0 {
		return
	}

	clause := pkg.Kinds[0].Decl.File.AST.Package
	switch {
	case !group.pos.IsValid() && !pkg.Local:
		pkg.Group, pkg.GroupPos = path.Base(path.Dir(pkg.PkgPath)), clause // upstream's guess
	case !group.pos.IsValid():
		pkg.Faulty = true
		b.errorf(clause, "package %s has the kind %s but no API group", pkg.Name, pkg.Kinds[0].Name).
			Fix("add `// +groupName=example.com`, with your group, above the package clause")
	case pkg.Local && len(validation.IsDNS1123Subdomain(pkg.Group)) > 0:
		pkg.Faulty = true
		b.errorf(group.pos, "%q is not a valid API group", pkg.Group).
			Fix("use a domain name in lower case, such as shop.example.com")
	}
	if len(validation.IsDNS1035Label(pkg.Version)) > 0 {
		pkg.Faulty = true
		if version.pos.IsValid() {
			clause = version.pos
		}
		b.errorf(clause, "%q is not a valid API version", pkg.Version).
			Fix("name the package like v1 or v1alpha1, or add `// +versionName=v1` above the package clause")
	}
}

func looksLikeVersion(name string) bool {
	return len(name) > 1 && name[0] == 'v' && '0' <= name[1] && name[1] <= '9'
}

// checkUnique reports two packages for one group and version, and two kinds behind one URL.
func (b builder) checkUnique(pkgs []*Package) {
	versions, resources := map[string]*Package{}, map[string]*Kind{}
	for _, pkg := range pkgs {
		if len(pkg.Kinds) == 0 || !pkg.GroupPos.IsValid() {
			continue
		}
		if other := versions[pkg.APIVersion()]; other != nil {
			b.errorf(pkg.GroupPos, "%s is also declared by package %s at %s", pkg.APIVersion(), other.PkgPath, b.show(other.GroupPos)).
				Fix("keep the kinds of one group and version in one package, or leave one of the two out of the inputs")
		}
		versions[pkg.APIVersion()] = pkg
		for _, kind := range pkg.Kinds {
			resource := kind.Plural + "." + pkg.Group
			if other := resources[resource]; other != nil && other.Kind != kind.Kind && pkg.Local {
				b.errorf(kind.Pos(), "%s has the plural %q, as has %s at %s", kind.Name, kind.Plural, other.Name, b.show(other.Pos())).
					Fix("give one of them another with `// +kubebuilder:resource:path=...`")
			}
			resources[resource] = kind
		}
	}
}

// BuiltinModule starts the import path of every built-in kind's package.
const BuiltinModule = "k8s.io/api/"
