package scaffold

import (
	"cmp"
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/version"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// API is the draft of a new kind.
type API struct {
	// Kind has its defaults filled in.
	Kind
	// Dir is the folder of its package, relative to the project's root.
	Dir   string
	Files []emit.File
	// Unregistered is true if the package registers its kinds in a way that a new file cannot add to.
	Unregistered bool
}

// typesView is the data of the types' template.
type typesView struct {
	Kind
	Package string
	Stored  bool
	// Builder is the variable through which the kind registers itself, in a package with an AddToScheme of its own.
	Builder           string
	BuilderTakesFuncs bool
	// GroupVersion is the variable that such a function registers the kind under.
	GroupVersion string
	// generatesRegistration is false if the project skips that output.
	generatesRegistration bool
	// Copy holds the imports and the types of another version, and Markers are those of its package.
	Copy    string
	Markers []string
}

func (v *typesView) copyOf(original *model.Kind, proj *project.Project, tree *source.Tree, dir string, diags *diag.List) {
	imports, code := copyTypes(tree, original, proj.Rel(original.Package.Dir), tree.Package(dir))
	if v.BuilderTakesFuncs {
		imports = append(imports, importLine{spec: emit.ImportSpec{Path: "k8s.io/apimachinery/pkg/runtime"}, qualifier: "runtime"})
	}
	v.Copy = emit.ImportDecl(mergeImports(tree.Fset, imports, diags)) + string(code)
	v.Markers = packageMarkers(original)
}

// AddAPI places a kind among the project's packages and drafts its files.
func AddAPI(proj *project.Project, tree *source.Tree, existing *model.API, kind Kind, diags *diag.List) (*API, error) {
	local := ownVersions(existing)
	var original *model.Kind
	if kind.From != "" {
		original = findOriginal(existing, kind, diags)
		if original == nil {
			return nil, diags.Err()
		}
		kind.Group = original.Package.Group
	}
	if kind.Group == "" {
		kind.Group = onlyGroup(local, diags)
	}
	if err := diags.Err(); err != nil {
		return nil, err
	}
	siblings := slices.DeleteFunc(slices.Clone(local), func(p *model.Package) bool { return p.Group != kind.Group })
	if i := slices.IndexFunc(siblings, func(p *model.Package) bool { return !p.FromCRD }); i >= 0 {
		kind.Version = cmp.Or(kind.Version, siblings[i].Version)
	}
	kind.Version = cmp.Or(kind.Version, DefaultVersion)

	view := typesView{Kind: kind, Package: kind.Version, Stored: true, GroupVersion: "SchemeGroupVersion"}
	view.generatesRegistration = !slices.Contains(config.Values(proj.Config.Skip), "register")
	view.joinVersions(existing, diags)
	if err := diags.Err(); err != nil {
		return nil, err
	}
	draft := &API{Kind: view.Kind}
	i := slices.IndexFunc(siblings, func(p *model.Package) bool { return p.Version == kind.Version })
	if i >= 0 {
		draft.Dir = proj.Rel(siblings[i].Dir)
		draft.Unregistered = !view.joinPackage(existing, siblings[i], diags)
	} else {
		draft.Dir = newPackageDir(proj, tree, local, siblings, kind)
		draft.Unregistered = !view.startPackage(tree)
		if files := tree.In(draft.Dir); len(files) > 0 {
			diags.Errorf(diag.Position{Filename: files[0].Name}, "this package is where %s/%s would go, and is not that API", kind.Group, kind.Version).
				Fix("put `// +groupName=%s` above its package clause and make it an input, or choose another --version", kind.Group)
		}
	}
	if err := diags.Err(); err != nil {
		return nil, err
	}
	if original != nil {
		view.copyOf(original, proj, tree, draft.Dir, diags)
	}
	var err error
	draft.Files, err = view.render(draft.Dir, i < 0)
	if err != nil {
		return nil, err
	}
	for _, file := range draft.Files {
		if proj.Exists(file.Path) {
			diags.Errorf(diag.Position{Filename: proj.Abs(file.Path)}, "this file is where the kind %s would go", kind.Name).
				Fix("rename it, and run the command again")
		}
	}
	return draft, diags.Err()
}

func (v typesView) render(dir string, newPackage bool) ([]emit.File, error) {
	files := map[string]string{path.Join(dir, strings.ToLower(v.Name)+"_types.go"): "api/types.go"}
	if newPackage {
		files[path.Join(dir, "doc.go")] = "api/doc.go"
	}
	if newPackage && v.Builder != "" {
		files[path.Join(dir, "register.go")] = "api/register.go"
	}
	return render(files, v)
}

// startPackage gives a new package a registration of its own if none is generated, and reports whether the kind will
// be registered.
func (v *typesView) startPackage(tree *source.Tree) (registered bool) {
	if v.generatesRegistration {
		return true
	}
	byRegisterGen := func(file project.File) bool { return file.IsRegister() && file.Author != project.Ctrlgen }
	if slices.ContainsFunc(tree.Generated(), byRegisterGen) {
		return false // it would declare the same names
	}
	v.Builder, v.BuilderTakesFuncs = "SchemeBuilder", true
	return true
}

// ownVersions returns the project's packages that are a version of a group, with the most mature versions first.
func ownVersions(existing *model.API) (local []*model.Package) {
	for _, pkg := range existing.Packages {
		// The model gives no group to a package that has no kind yet.
		if groups := pkg.Markers.Named("groupName"); !pkg.Versioned && len(groups) > 0 && versionSyntax.MatchString(pkg.Name) {
			pkg = &model.Package{Package: pkg.Package, Versioned: true, Group: groups[0].Value(), Version: pkg.Name}
		}
		if pkg.Local && pkg.Versioned {
			local = append(local, pkg)
		}
	}
	slices.SortStableFunc(
		local,
		func(a, b *model.Package) int { return version.CompareKubeAwareVersionStrings(b.Version, a.Version) },
	)
	return local
}

// onlyGroup returns the group of the project's own Go types, if they have just one.
func onlyGroup(local []*model.Package, diags *diag.List) string {
	var groups []string
	for _, pkg := range local {
		if !pkg.FromCRD {
			groups = append(groups, pkg.Group)
		}
	}
	slices.Sort(groups)
	groups = slices.Compact(groups)
	switch len(groups) {
	case 1:
		return groups[0]
	case 0:
		diags.Errorf(diag.Position{}, "the project has no API group of its own yet").
			Fix("name one with --group, such as shop.example.com")
	default:
		diags.Errorf(diag.Position{}, "the project has several API groups").
			Fix("choose with --group: %s, or a new one", strings.Join(groups, ", "))
	}
	return ""
}

// joinVersions fits the kind to its other versions, with which it shares a CRD.
func (v *typesView) joinVersions(existing *model.API, diags *diag.List) {
	others := slices.DeleteFunc(existing.Kinds(), func(k *model.Kind) bool {
		return k.Package.Group != v.Group || !strings.EqualFold(k.Kind, v.Name)
	})
	if len(others) == 0 {
		return
	}
	at := func(k *model.Kind) diag.Position { return existing.Program.Position(k.Pos()) }
	same := slices.IndexFunc(others, func(k *model.Kind) bool { return k.Package.Version == v.Version || k.Kind != v.Name })
	stored := slices.ContainsFunc(others, func(k *model.Kind) bool { return k.MarkedStorage })
	switch first := others[0]; {
	case same >= 0:
		diags.Errorf(at(others[same]), "%s already has the kind %s", others[same].Package.APIVersion(), others[same].Kind).
			Fix("choose another name or --version; `ctrlgen add controller %s` gives it a controller", others[same].Name)
	case first.Package.FromCRD || !first.Package.Local:
		diags.Errorf(diag.Position{}, "the CRD of %s.%s is not generated from this project's Go types", v.Name, v.Group).
			Fix("add the version where the kind is defined")
	case v.Cluster && first.Namespaced:
		diags.Errorf(at(first), "%s is namespaced, and all its versions share one scope", v.Name).Fix("leave out --cluster")
	case !stored:
		diags.Errorf(at(first), "with a second version, %s must say which one is stored", v.Name).
			Fix("put `// +kubebuilder:storageversion` above this type, and run the command again")
	default:
		v.Stored, v.Cluster = false, !first.Namespaced
	}
}

// joinPackage fits the kind into an existing package, and reports whether it will be registered there.
func (v *typesView) joinPackage(existing *model.API, pkg *model.Package, diags *diag.List) (registered bool) {
	if pkg.FromCRD {
		diags.Errorf(diag.Position{}, "the types of %s are generated from CRD YAML", pkg.APIVersion()).
			Fix("put the new kind's CRD beside the others and run `ctrlgen generate`, or choose another --group or --version")
	}
	for _, name := range []string{v.Name, v.Name + "Spec", v.Name + "Status", v.Name + "List"} {
		symbol, declared := pkg.Symbol(name)
		if decl := pkg.Decl(name); decl != nil {
			symbol.Pos, declared = decl.Spec.Name.Pos(), true
		}
		if declared {
			diags.Errorf(existing.Program.Position(symbol.Pos), "the kind %s needs the name %s, which is declared here", v.Name, name).
				Fix("rename this, or choose another name for the kind")
		}
	}
	v.Package = pkg.Name
	addToScheme, own := pkg.Symbol("AddToScheme")
	if !own {
		return v.generatesRegistration
	}
	// AddToScheme is mostly a builder's method, and sees what is registered with the builder later.
	method, ok := addToScheme.Value.(*ast.SelectorExpr)
	if !ok {
		return false
	}
	builder, ok := pkg.Symbol(types.ExprString(method.X))
	if !ok {
		return false
	}
	takesFuncs := !isObjectBuilder(builder.Value)
	if takesFuncs && !v.findGroupVersion(pkg) {
		return false
	}
	v.Builder, v.BuilderTakesFuncs = types.ExprString(method.X), takesFuncs
	return true
}

// findGroupVersion reports whether the package has, or will get, a variable for its group and version.
func (v *typesView) findGroupVersion(pkg *model.Package) bool {
	if v.generatesRegistration {
		return true
	}
	for _, name := range []string{"SchemeGroupVersion", "GroupVersion"} {
		if _, declared := pkg.Symbol(name); declared {
			v.GroupVersion = name
			return true
		}
	}
	return false
}

// isObjectBuilder tells controller-runtime's scheme.Builder from apimachinery's SchemeBuilder.
func isObjectBuilder(value ast.Expr) bool {
	if address, ok := value.(*ast.UnaryExpr); ok {
		value = address.X
	}
	literal, ok := value.(*ast.CompositeLit)
	return ok && strings.HasSuffix("."+types.ExprString(literal.Type), ".Builder")
}

// newPackageDir follows the project's layout: a version goes beside its group's others, and a group beside the other groups.
func newPackageDir(proj *project.Project, tree *source.Tree, local, siblings []*model.Package, kind Kind) string {
	if len(siblings) > 0 {
		if dir := proj.Rel(siblings[0].Dir); path.Base(dir) == siblings[0].Version {
			return path.Join(path.Dir(dir), kind.Version)
		}
	}
	base := proj.Layout.API
	if i := slices.IndexFunc(local, func(p *model.Package) bool { return !p.FromCRD }); i >= 0 {
		// api/v1 has no folder for its group, and pkg/apis/shop/v1 has one.
		parent := path.Dir(proj.Rel(local[i].Dir))
		if name := path.Base(parent); name == "api" || name == "apis" {
			base = parent
		} else if path.Dir(parent) != "." {
			base = path.Dir(parent)
		}
	}
	taken := func(folder string) bool {
		dir := path.Join(base, folder)
		return slices.ContainsFunc(tree.Files(), func(file *source.File) bool { return project.Within(file.Dir(), dir) }) ||
			slices.ContainsFunc(local, func(p *model.Package) bool { return project.Within(proj.Rel(p.Dir), dir) })
	}
	return path.Join(base, groupFolder(kind.Group, taken), kind.Version)
}
