package load

import (
	"go/constant"
	"go/token"
	"go/types"
	"strings"

	"sigs.k8s.io/controller-tools/pkg/loader"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// Constant is what a marker +default=ref(NAME) names.
type Constant struct {
	Value constant.Value
	Type  types.Type
}

// DefaultRef returns NAME if a marker is +default=ref(NAME).
func DefaultRef(m marker.Marker) (name string, ok bool) {
	_, value, _ := strings.Cut(m.Text, "=")
	name, ok = strings.CutPrefix(strings.TrimSpace(value), "ref(")
	return strings.Trim(name, `") `), ok && m.Name() == "default"
}

// Constant returns the constant that a marker of the project names. Those of dependencies are not looked up.
func (p *Program) Constant(m marker.Marker) (Constant, bool) {
	found, ok := p.constants[m.Pos]
	return found, ok
}

// resolveConstants may parse further packages, so it cannot be left to the outputs, which run side by side.
func (p *Program) resolveConstants() {
	for _, field := range p.fields {
		if !field.decl.Package.Local {
			continue
		}
		for _, m := range field.decl.File.FieldMarkers(field.Field) {
			name, isRef := DefaultRef(m)
			if !isRef {
				continue
			}
			if found, ok := p.lookUpConstant(field.decl.Package, name); ok {
				p.constants[m.Pos] = found
			}
		}
	}
}

// lookUpConstant takes a name of the package, or one after the path of a package that it imports, directly or not.
func (p *Program) lookUpConstant(pkg *Package, name string) (Constant, bool) {
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		raw := reach(pkg.Package, name[:dot])
		if raw == nil {
			return Constant{}, false
		}
		pkg, name = p.pkg(raw), name[dot+1:]
		p.parse(pkg)
	}
	symbol := pkg.symbols[name]
	if symbol.Kind != token.CONST {
		return Constant{}, false
	}
	if pkg.checked {
		checked, ok := pkg.Types.Scope().Lookup(name).(*types.Const)
		if ok && checked.Val().Kind() != constant.Unknown {
			return Constant{Value: checked.Val(), Type: checked.Type()}, true
		}
	}
	// The API does not reach the constant's type, so only its syntax is known.
	text, ok := p.evalString(pkg, symbol.file, symbol.Value, 0)
	return Constant{Value: constant.MakeString(text), Type: types.Typ[types.String]}, ok
}

func reach(from *loader.Package, importPath string) *loader.Package {
	seen := map[*loader.Package]bool{from: true}
	for queue := []*loader.Package{from}; len(queue) > 0; queue = queue[1:] {
		if queue[0].PkgPath == importPath {
			return queue[0]
		}
		for _, imported := range queue[0].Imports() {
			if !seen[imported] {
				seen[imported] = true
				queue = append(queue, imported)
			}
		}
	}
	return nil
}
