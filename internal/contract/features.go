package contract

import (
	"fmt"
	"go/token"
	"go/types"
	"strings"
)

// Features lists what a program can rely on, so that a compatible change only ever adds lines.
func Features(pkg *types.Package) []string {
	spell := func(t types.Type) string { return types.TypeString(unnamed(t), types.RelativeTo(pkg)) }
	var all []string
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch obj := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			add("const %s %s = %s", name, spell(obj.Type()), obj.Val().ExactString())
		case *types.Var:
			add("var %s %s", name, spell(obj.Type()))
		case *types.Func:
			var constraints []string
			for param := range obj.Signature().TypeParams().TypeParams() {
				constraints = append(constraints, spell(param)+" "+spell(param.Constraint()))
			}
			add("func %s%s%s", name, strings.TrimSuffix("["+strings.Join(constraints, ", ")+"]", "[]"), strings.TrimPrefix(spell(obj.Type()), "func"))
		case *types.TypeName:
			t := obj.Type()
			s, isStruct := t.Underlying().(*types.Struct)
			switch {
			case obj.IsAlias():
				add("type %s = %s", name, spell(types.Unalias(t)))
			case isStruct:
				add("type %s struct", spell(t))
			default:
				add("type %s %s", spell(t), spell(t.Underlying()))
			}
			if isStruct && !obj.IsAlias() {
				for field := range s.Fields() {
					if field.Exported() {
						add("field %s.%s %s", name, field.Name(), spell(field.Type()))
					}
				}
				if types.Comparable(t) {
					add("comparable %s", name)
				}
			}
			for receiver, set := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
				for method := range types.NewMethodSet(set).Methods() {
					if method.Obj().Exported() && !obj.IsAlias() {
						add("method (%s) %s%s", receiver, method.Obj().Name(), strings.TrimPrefix(spell(method.Type()), "func"))
					}
				}
			}
		}
	}
	return all
}

// unnamed drops the names of a function's parameters and results, which no caller depends on.
func unnamed(t types.Type) types.Type {
	signature, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}
