package model

import (
	"go/token"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

// MetaV1 is the import path of TypeMeta and ObjectMeta.
const MetaV1 = load.MetaV1

// API is everything that the inputs declare.
type API struct {
	Program *load.Program
	// Packages are the inputs, sorted by import path.
	Packages []*Package
	// Referenced are the other packages whose kinds controllers use. Nothing is generated for them.
	Referenced []*Package
	// Resources are the inputs' kinds, each with all its versions, sorted by the name of its CRD.
	Resources []*Resource
	// Outside are the project's API packages that are no inputs. OtherVersions are their versions of the inputs' kinds.
	Outside       []Outside
	OtherVersions []*Kind
	// TypesFailed is true if a type error has been reported.
	TypesFailed bool
	// NearMiss is a type that only lacks a marker, if there is no kind at all.
	NearMiss *load.TypeDecl

	// blindSpots are what the model may lack of each input.
	blindSpots []Outside
	// optionalByDefault holds the packages whose fields are optional unless they are marked as required.
	optionalByDefault map[*load.Package]bool
}

// Package is one version of an API group, or a package of types that such versions share.
type Package struct {
	*load.Package
	// Versioned is false for a package of shared types, which has no group, version or kinds.
	Versioned      bool
	Group, Version string
	// GroupDir and VersionDir name the package's folders in the client outputs. GroupGoName starts its Go names there,
	// as in ShopV1. They are upstream's choice wherever that compiles.
	GroupDir, VersionDir, GroupGoName string
	// FromCRD is true if ctrlgen made any of the kinds from CRD YAML.
	FromCRD bool
	// Kinds are sorted by name.
	Kinds []*Kind
	// Objects are the types that implement runtime.Object: the kinds, their lists, and others so marked.
	Objects []*load.TypeDecl
	// Clients says what the package asks of the client outputs.
	Clients ClientChoices

	// GroupPos is where the group is declared.
	GroupPos token.Pos
	// Faulty is true if the group or the version has been reported.
	Faulty bool
}

// Kind is one version of a resource, with its Go type.
type Kind struct {
	*Resource
	Package *Package
	// Name is that of the Go type.
	Name string
	// Kind and ListKind are the names on the wire. They differ from the Go names only by +ctrlgen:kind.
	Kind, ListKind string
	Decl           *load.TypeDecl
	// List is nil only if the kind cannot be listed.
	List *load.TypeDecl
	// NoClient and NoCRD are true if the kind does without those outputs.
	NoClient, NoCRD bool
	// MarkedStorage is true if a marker makes this the storage version.
	MarkedStorage bool
	// Unserved is true if a marker keeps the server from offering this version.
	Unserved bool
	// StatusSubresource is true if status is written through its own endpoint.
	StatusSubresource bool
	// FromCRD is true if ctrlgen made the type from CRD YAML. Its package may hold hand-written kinds too.
	FromCRD bool
	// PointerItems is true if the list holds pointers.
	PointerItems bool
	// Controller is the position of +ctrlgen:controller, if the kind has it.
	Controller token.Pos

	// clientTags are the kind's own +genclient markers.
	clientTags              []string
	plural, singular, scope fact
}

// fact is a value that a marker declares. Its position is zero if none does.
type fact struct {
	value string
	pos   token.Pos
}

// Build reads the API, and reports what is missing or contradictory. With an error it still returns all that it could
// read, in which later stages can find more faults.
func Build(program *load.Program, scope Scope, choices Choices, diags *diag.List) (*API, error) {
	b := builder{program: program, choices: choices, diags: diags}
	api := &API{Program: program, optionalByDefault: map[*load.Package]bool{}}
	for _, pkg := range program.Packages() {
		api.optionalByDefault[pkg] = pkg.Markers.On("kubebuilder:validation:Optional")
	}
	for _, pkg := range program.Inputs {
		api.Packages = append(api.Packages, b.readPackage(pkg))
	}
	for _, pkg := range program.Referenced {
		if slices.Contains(scope.Outside, pkg.PkgPath) {
			b.readOutside(api, pkg, scope)
		} else {
			api.Referenced = append(api.Referenced, b.readPackage(pkg))
		}
	}
	for _, missing := range program.Missing {
		if slices.Contains(scope.Outside, missing.Path) {
			api.Outside = append(api.Outside, Outside{ImportPath: missing.Path, Unreadable: true})
		}
	}
	api.blindSpots = b.blindSpots(api.Packages)
	var referenced []*Kind
	for _, pkg := range api.Referenced {
		referenced = append(referenced, pkg.Kinds...)
	}
	api.Resources = b.joinVersions(slices.Concat(api.Kinds(), api.OtherVersions))
	b.joinVersions(slices.DeleteFunc(referenced, func(k *Kind) bool { return slices.Contains(api.OtherVersions, k) }))
	b.checkUnique(api.Packages)
	b.name(api.Served())
	// Packages that have no clients take no name away from those that do.
	b.name(slices.DeleteFunc(slices.Clone(api.Packages), func(p *Package) bool { return !p.isInClients() }))
	api.TypesFailed = b.checkTypes(api.Packages)
	b.checkNearMisses(api)
	return api, diags.Err()
}

// Served returns the input packages that have kinds.
func (api *API) Served() []*Package {
	return slices.DeleteFunc(slices.Clone(api.Packages), func(p *Package) bool { return len(p.Kinds) == 0 })
}

// Kinds returns the kinds of all inputs.
func (api *API) Kinds() []*Kind {
	var kinds []*Kind
	for _, pkg := range api.Packages {
		kinds = append(kinds, pkg.Kinds...)
	}
	return kinds
}

// Uses returns the packages that the API is made of: the inputs, the referenced ones, and those that their kinds hold.
func (api *API) Uses() []*load.Package {
	var used []*load.Package
	for _, pkg := range slices.Concat(api.Packages, api.Referenced) {
		used = append(used, pkg.Package)
	}
	var roots []*load.TypeDecl
	for _, kind := range slices.Concat(api.Kinds(), api.OtherVersions) {
		roots = append(roots, kind.Decl)
	}
	for _, decl := range Reachable(api.Program, roots) {
		if !slices.Contains(used, decl.Package) {
			used = append(used, decl.Package)
		}
	}
	return used
}

// APIVersion returns the value of an object's apiVersion field.
func (p *Package) APIVersion() string {
	if p.Group == "" {
		return p.Version
	}
	return p.Group + "/" + p.Version
}

// Pos returns the position of the kind's name.
func (k *Kind) Pos() token.Pos { return k.Decl.Spec.Name.Pos() }

// HasCRD reports whether ctrlgen writes this version of the kind into a CRD.
func (k *Kind) HasCRD() bool {
	return k.Package.Local && !k.FromCRD && !k.NoCRD && !k.Decl.Markers.On("kubebuilder:skipversion") &&
		!k.Package.Markers.On("kubebuilder:skip")
}

type builder struct {
	program *load.Program
	choices Choices
	diags   *diag.List
}

func (b builder) errorf(pos token.Pos, format string, args ...any) *diag.Diagnostic {
	return b.diags.Errorf(b.program.Position(pos), format, args...)
}

func (b builder) show(pos token.Pos) string { return b.diags.Show(b.program.Position(pos)) }

// agree merges a second declaration of a fact into the first, and reports it if they differ.
func (b builder) agree(what string, first *fact, second fact) {
	switch {
	case !second.pos.IsValid():
	case !first.pos.IsValid():
		*first = second
	case first.value != second.value:
		b.errorf(second.pos, "%s is %q here, but %q at %s", what, second.value, first.value, b.show(first.pos)).
			Fix("make the two agree, or remove one")
	}
}
