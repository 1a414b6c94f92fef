package model

import (
	"cmp"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

// Scope describes the project's API packages that are not among a run's inputs. Nothing is generated for them, but
// they may hold other versions of the inputs' kinds, which share a CRD with those.
type Scope struct {
	// Outside are their import paths.
	Outside []string
	// Used is true if controllers may name their kinds. Otherwise only the faults of a package that shares a CRD matter.
	Used bool
	// Keeps reports whether a version of an input's kind belongs in the CRD.
	Keeps func(*Kind) bool
}

// Outside is an API package of the project that is not among the inputs, or the part of an input that the model may lack.
type Outside struct {
	ImportPath string
	// Version is empty unless it is an input.
	Version string
	// Group is empty if it is not known.
	Group string
	// Unreadable is true if the package may have kinds that the model lacks.
	Unreadable bool
	// Unmarked are the names of its types that look like kinds, and that no marker decides on. One may be misspelt.
	Unmarked []string
	// Joined is true if the package has a version of an input's kind.
	Joined bool
}

// readOutside adds a package to the referenced ones, and its versions of the inputs' kinds to api.OtherVersions.
func (b builder) readOutside(api *API, loaded *load.Package, scope Scope) {
	quiet := builder{program: b.program, choices: b.choices, diags: b.diags.Detached()}
	pkg := quiet.readPackage(loaded)
	outside := Outside{
		ImportPath: pkg.PkgPath,
		Group:      pkg.Group,
		Unreadable: quiet.diags.Failed() || len(pkg.SyntaxErrors) > 0 || b.program.ExcludesAPI(loaded),
		Unmarked:   unmarkedKinds(pkg),
	}
	if groups := pkg.Markers.Named("groupName"); outside.Group == "" && len(groups) > 0 {
		outside.Group = groups[0].Value()
	}
	for _, kind := range pkg.Kinds {
		if isOtherVersion(api, kind) && scope.Keeps(kind) {
			api.OtherVersions = append(api.OtherVersions, kind)
			outside.Joined = true
		}
	}
	api.Outside = append(api.Outside, outside)
	if outside.Joined {
		for _, e := range pkg.SyntaxErrors {
			b.diags.Errorf(e.Pos, "%s", e.Message).Fix("fix the Go syntax")
		}
	}
	if outside.Joined || scope.Used {
		api.Referenced = append(api.Referenced, pkg)
		b.diags.Take(quiet.diags)
	}
}

// blindSpots returns what the model may lack of each input, for a build constraint or a slip in a marker.
func (b builder) blindSpots(inputs []*Package) []Outside {
	var spots []Outside
	for _, pkg := range inputs {
		if pkg.Local {
			spots = append(spots, Outside{
				ImportPath: pkg.PkgPath, Group: pkg.Group, Version: cmp.Or(pkg.Version, pkg.Name),
				Unreadable: b.program.ExcludesAPI(pkg.Package), Unmarked: unmarkedKinds(pkg),
			})
		}
	}
	return spots
}

func unmarkedKinds(pkg *Package) []string {
	var names []string
	for _, decl := range pkg.Decls {
		_, decided := decl.Markers.Switch("kubebuilder:object:root", "genclient", "kubebuilder:skipversion")
		if decl.Obj != nil && !decided && embedded(decl, "ObjectMeta") != nil && !pkg.Markers.On("kubebuilder:skip") &&
			!slices.ContainsFunc(pkg.Kinds, func(kind *Kind) bool { return kind.Decl == decl }) {
			names = append(names, decl.Name)
		}
	}
	return names
}

// Hider returns a package that may have a version of a kind that the model lacks. kind is the name of its Go type.
func (api *API) Hider(group, version, kind string) (Outside, bool) {
	for _, o := range slices.Concat(api.Outside, api.blindSpots) {
		fits := (o.Group == "" || o.Group == group) && (o.Version == "" || o.Version == version)
		if fits && (o.Unreadable || slices.Contains(o.Unmarked, kind)) {
			return o, true
		}
	}
	return Outside{}, false
}

// isOtherVersion reports whether the inputs have the kind, and not in this version.
func isOtherVersion(api *API, kind *Kind) bool {
	sameKind := func(k *Kind) bool { return k.HasCRD() && k.Package.Group == kind.Package.Group && k.Kind == kind.Kind }
	sameVersion := func(k *Kind) bool { return sameKind(k) && k.Package.Version == kind.Package.Version }
	return slices.ContainsFunc(api.Kinds(), sameKind) && !slices.ContainsFunc(api.Kinds(), sameVersion)
}

// MayDeclare reports whether a package outside the inputs has, or may have, kinds of a group.
func (api *API) MayDeclare(group string) bool {
	return slices.ContainsFunc(api.Outside, func(o Outside) bool { return o.Group == group || o.Group == "" && o.Unreadable })
}
