package deepcopy

import (
	"go/types"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// method returns a method that the type declares itself. One promoted from an embedded field copies that field only.
func method(named *types.Named, name string) *types.Func {
	for m := range named.Methods() {
		if m.Name() == name {
			return m
		}
	}
	return nil
}

// hasInto reports whether the type has a DeepCopyInto that generated code can call.
func hasInto(named *types.Named) bool {
	m := method(named, "DeepCopyInto")
	return m != nil && needs(m) == 1 && types.AssignableTo(types.NewPointer(named), m.Signature().Params().At(0).Type())
}

// hasCopy reports whether the type has a DeepCopy that generated code can call.
func hasCopy(named *types.Named) bool {
	result := resultOf(method(named, "DeepCopy"))
	if pointer, ok := result.(*types.Pointer); ok {
		result = pointer.Elem()
	}
	return result != nil && result != types.Typ[types.Invalid] && types.AssignableTo(result, named)
}

func hasCopyMethod(named *types.Named) bool { return hasInto(named) || hasCopy(named) }

// needs returns the number of arguments that a call must have.
func needs(m *types.Func) int {
	if m.Signature().Variadic() {
		return m.Signature().Params().Len() - 1
	}
	return m.Signature().Params().Len()
}

// resultOf returns the one result of a method that needs no arguments, or else nil. m may be nil.
func resultOf(m *types.Func) types.Type {
	if m == nil || needs(m) != 0 || m.Signature().Results().Len() != 1 {
		return nil
	}
	return types.Unalias(m.Signature().Results().At(0).Type())
}

// checkSignatures reports the methods that take the name of a generated one, and cannot stand in for it. Other types
// are copied without them, but an object needs its own.
func checkSignatures(program *load.Program, decl *load.TypeDecl, isObject bool, diags *diag.List) {
	named := decl.Obj.Type().(*types.Named)
	report := func(m *types.Func, needed bool, signature string) {
		reportf := diags.Warnf
		if needed {
			reportf = diags.Errorf
		}
		reportf(program.Position(m.Pos()), "%s.%s has the name of a generated method, and not its signature", decl.Name, m.Name()).
			Fix("make it %s%s, or rename it", m.Name(), signature)
	}
	into, clone, object := method(named, "DeepCopyInto"), method(named, "DeepCopy"), method(named, "DeepCopyObject")
	// The generated method for an interface returns the result of DeepCopy.
	called := isObject && object == nil || slices.ContainsFunc(model.DeepCopyInterfaces(decl), func(qualified string) bool {
		return method(named, "DeepCopy"+qualified[strings.LastIndex(qualified, ".")+1:]) == nil
	})
	if into != nil && !hasInto(named) {
		report(into, called && clone == nil, "(out *"+decl.Name+")")
	}
	_, givesPointer := resultOf(clone).(*types.Pointer)
	if clone != nil && (!hasCopy(named) || isObject && object == nil && !givesPointer) {
		report(clone, called, "() *"+decl.Name)
	}
	if isObject && object != nil && !givesObject(object) {
		report(object, true, "() runtime.Object")
	}
}

// givesObject takes a result whose type was not loaded for runtime.Object.
func givesObject(m *types.Func) bool {
	result := resultOf(m)
	if result == nil || m.Signature().Variadic() {
		return false
	}
	return result == types.Typ[types.Invalid] || types.TypeString(result, nil) == model.RuntimeObject
}
