package markercheck

import (
	"go/ast"
	"go/token"
	"iter"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// checkConstraint warns of a type that only some builds have, while the code that is generated for it is in all.
func (c effectChecker) checkConstraint(file *source.File) {
	if !slices.ContainsFunc([]string{"deepcopy", "register", "applyconfiguration", "clientset", "listers"}, c.Writes) {
		return
	}
	types := file.Syntax().Types()
	i := slices.IndexFunc(types, func(spec *ast.TypeSpec) bool { return c.Types[spec] })
	if i < 0 || !file.Constrained() {
		return
	}
	c.diags.Warnf(c.Source.Fset.Position(types[i].Pos()),
		"only some builds have this file, but all have the code that is generated for %s, and may fail on it", types[i].Name).
		Fix("move the API's types into a file with no build constraint, and no system or architecture in its name")
}

// checkLeftOut warns of what the API would have if the build did not leave a file out.
func (c effectChecker) checkLeftOut(file *source.File) {
	const (
		why    = "its name or its build constraint leaves it out of the build"
		remedy = "move it into a file that is always built, or run ctrlgen with the GOOS, GOARCH or GOFLAGS=-tags=... that it needs"
	)
	syntax := file.Syntax()
	declared, used, stated := c.namesInBuild(file.Dir())
	for _, m := range syntax.PackageMarkers {
		if entry := marker.Lookup(m.Text); entry != nil && entry.Targets.Has(marker.Package) && !stated[m.Text] {
			c.warnf(m, "+%s has no effect in this file, because %s", entry.Name, why).Fix(remedy)
		}
	}
	for _, constant := range c.enumConstants(file) {
		c.diags.Warnf(c.Source.Fset.Position(constant.Pos()), "%s is not in the enum of its type, because %s", constant.Name, why).Fix(remedy)
	}
	for _, spec := range syntax.Types() {
		name, markers := spec.Name.Name, syntax.TypeMarkers(spec)
		isKind := markers.On("genclient") || markers.On("kubebuilder:object:root") || markers.On("ctrlgen:controller")
		if !declared[name] && (isKind || used[name]) {
			c.diags.Warnf(c.Source.Fset.Position(spec.Pos()), "nothing is generated for %s in this file, because %s", name, why).
				Fix(remedy)
			return
		}
	}
}

// enumConstants returns the constants of a file whose type has +k8s:enum, and that this build lacks.
func (c effectChecker) enumConstants(file *source.File) (constants []*ast.Ident) {
	isEnum, built := map[string]bool{}, map[string]bool{}
	for _, other := range c.Source.In(file.Dir()) {
		if other.Build() != source.Built {
			continue
		}
		syntax := other.Syntax()
		for _, spec := range syntax.Types() {
			isEnum[spec.Name.Name] = c.Types[spec] && syntax.TypeMarkers(spec).On("k8s:enum")
		}
		for name := range typedConstants(syntax.AST) {
			built[name.Name] = true
		}
	}
	for name, typeName := range typedConstants(file.Syntax().AST) {
		if isEnum[typeName] && !built[name.Name] {
			constants = append(constants, name)
		}
	}
	return constants
}

// typedConstants yields the name of each constant that is declared with a type of its package, and that of the type.
func typedConstants(file *ast.File) iter.Seq2[*ast.Ident, string] {
	return func(yield func(*ast.Ident, string) bool) {
		for _, decl := range file.Decls {
			group, ok := decl.(*ast.GenDecl)
			if !ok || group.Tok != token.CONST {
				continue
			}
			for _, spec := range group.Specs {
				value := spec.(*ast.ValueSpec)
				if typeName, ok := value.Type.(*ast.Ident); ok && !yield(value.Names[0], typeName.Name) {
					return
				}
			}
		}
	}
}

// namesInBuild returns the types that a package declares in this build, the names that the API's types mention, and
// the package's markers.
func (c effectChecker) namesInBuild(dir string) (declared, used, stated map[string]bool) {
	declared, used, stated = map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, file := range c.Source.In(dir) {
		if file.Build() != source.Built {
			continue
		}
		syntax := file.Syntax()
		for _, m := range syntax.PackageMarkers {
			stated[m.Text] = true
		}
		for _, spec := range syntax.Types() {
			declared[spec.Name.Name] = true
			if c.Types[spec] {
				mentioned(spec.Type, used)
			}
		}
	}
	return declared, used, stated
}

// mentioned adds the package's own names that a type is built from.
func mentioned(expr ast.Expr, names map[string]bool) {
	ast.Inspect(expr, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			mentioned(node.Type, names)
			return false
		case *ast.SelectorExpr:
			return false
		case *ast.Ident:
			names[node.Name] = true
		}
		return true
	})
}
