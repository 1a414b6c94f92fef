package wiring

import (
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/declare"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Example is what a skeleton's test knows about its kind's CRD. It is the zero value if the test cannot find one.
type Example struct {
	// Served is true if there is one.
	Served bool
	// Manifest is an object of the kind, or nil. Valid is true if the server accepts it.
	Manifest []byte
	Valid    bool
	// TakesReady is true if the server accepts a status that holds only the runtime's condition.
	TakesReady bool
	// CRD is the file to install, relative to the project's root, if the harness does not find it by itself.
	CRD string
}

// Unreconciled returns the kinds that need a skeleton: those marked +ctrlgen:controller that no controller reconciles,
// and those that are requested by name.
func (r *Resolver) Unreconciled(controllers []*Controller, requested []string) []*model.Kind {
	reconcilerOf := func(kind *model.Kind) int {
		return slices.IndexFunc(controllers, func(c *Controller) bool { return c.Bindings[0].Of != nil && sameResource(c.Bindings[0].Of, kind) })
	}
	var kinds []*model.Kind
	add := func(kind *model.Kind) {
		if !slices.ContainsFunc(kinds, func(other *model.Kind) bool { return sameResource(kind, other) }) {
			kinds = append(kinds, kind)
		}
	}
	for _, name := range requested {
		if kind := r.findKind(name, diag.Position{}); kind == nil {
			continue
		} else if i := reconcilerOf(kind); i >= 0 {
			r.diags.Errorf(controllers[i].Uses[0].Pos, "%s has a reconciler already", kind.Name).Fix("edit this one, or copy its folder for a second")
		} else {
			add(kind)
		}
	}
	for _, kind := range r.api.Kinds() {
		if kind.Controller.IsValid() && reconcilerOf(kind) < 0 {
			add(kind)
		}
	}
	return kinds
}

var notInPackageName = regexp.MustCompile(`[^a-z0-9]`)

// PackageName turns a word into a name that both a package and its folder can have.
func PackageName(word string) string {
	name := notInPackageName.ReplaceAllString(strings.ToLower(word), "")
	special := []string{"main", "init", "internal", "vendor", "testdata", "documentation", "aux", "con", "nul", "prn"}
	switch {
	case name == "" || name[0] <= '9':
		return "controller" + name
	case token.IsKeyword(name) || types.Universe.Lookup(name) != nil || slices.Contains(special, name):
		return name + "controller"
	}
	return name
}

// freePackage picks a skeleton's folder. Where another controller has the kind's name, its group tells them apart.
func (r *Resolver) freePackage(kind *model.Kind, controllers []*Controller) *declare.Package {
	const longest = 60 // leaves room for a number in a label's value
	label, _, _ := strings.Cut(kind.Package.Group, ".")
	name := PackageName(kind.Name)
	for n := 1; ; n++ {
		name = name[:min(len(name), longest+min(n-1, 3))]
		dir := path.Join(r.proj.Layout.Controllers, name)
		if !slices.ContainsFunc(controllers, func(c *Controller) bool { return c.Name == name || c.Package.Dir == dir }) {
			return declare.ParsePackage(r.proj, dir, nil)
		}
		if name = PackageName(label + kind.Name); n > 1 {
			name = name[:min(len(name), longest)] + strconv.Itoa(n)
		}
	}
}

type skeletonView struct {
	*scope
	*model.Kind
	Package, Spelling string
	Status, Ready     bool
	// Manifest is a Go string that holds an object. CRD is relative to the package.
	Manifest, CRD string
	// Offline, Server and Creates say whether the harness knows the kind, a server has it, and that accepts the object.
	Offline, Server, Creates bool
}

// Klog returns the function that finds a context's logger.
func (v *skeletonView) Klog() string { return v.refAs("klog", "k8s.io/klog/v2", "FromContext") }

// Skeleton returns a new reconciler and its test, with the controller that they declare. That is nil after an error.
func (r *Resolver) Skeleton(kind *model.Kind, example Example, controllers []*Controller) (*Controller, []emit.File, error) {
	pkg := r.freePackage(kind, controllers)
	if pkg.Name != "" {
		r.diags.Errorf(pkg.Fset.Position(pkg.Files[0].Package), "%s needs a reconciler, but its folder holds this package, which declares none", kind.Name).
			Fix("put `// +ctrlgen:reconciles:kind=%s` above the reconciler's struct, or move the package away for a new skeleton", r.shortest(kind))
		return nil, nil, nil
	}
	v := r.skeletonView(kind, example, pkg.Dir)
	var files []emit.File
	for _, name := range []string{"reconciler.go", "reconciler_test.go"} {
		v.scope = newScope(&declare.Package{}, "Reconciler", "Deps", "Setup", "r", "t", "ctx", "obj", "env", "err", "result", "event", "manifest", "newObject")
		content, err := v.render("internal/controller/name/"+name+".tmpl", v)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, emit.File{Path: path.Join(pkg.Dir, name), Content: content, Once: true})
	}
	declared := declare.ReadPackage(declare.ParsePackage(r.proj, pkg.Dir, map[string][]byte{"reconciler.go": files[0].Content}), r.diags)
	return r.Resolve(declared), files, nil
}

func (r *Resolver) skeletonView(kind *model.Kind, example Example, dir string) *skeletonView {
	builtin := strings.HasPrefix(kind.Package.PkgPath, builtinModule)
	v := &skeletonView{
		Kind: kind, Package: path.Base(dir), Spelling: r.shortest(kind),
		// The status of a built-in kind or a dependency's is another controller's to write.
		Status:  kind.Package.Local && statusOf(kind) != nil,
		Ready:   example.TakesReady && hasConditions(kind),
		Offline: builtin || example.Served,
		Server:  builtin && len(kind.Package.Version) == len("v1") || example.Served,
		Creates: example.Valid,
	}
	if example.CRD != "" {
		v.CRD = strings.Repeat("../", strings.Count(dir, "/")+1) + example.CRD
	}
	manifest := "\n" + string(example.Manifest)
	if example.Manifest == nil {
		manifest += "apiVersion: " + kind.Package.APIVersion() + "\nkind: " + kind.Kind + "\nmetadata:\n  name: sample\n"
	}
	if v.Manifest = strconv.Quote(manifest); strconv.CanBackquote(strings.ReplaceAll(manifest, "\n", "")) {
		v.Manifest = "`" + manifest + "`"
	}
	return v
}

// shortest returns the bare name of a marked kind if that is not ambiguous. Any other is spelt out, so that it survives
// a new version.
func (r *Resolver) shortest(kind *model.Kind) string {
	if kind.Controller.IsValid() && len(r.candidates(kindName{kind: kind.Name})) == 1 {
		return kind.Name
	}
	return r.spell(kind)
}
