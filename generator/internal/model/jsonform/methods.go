package jsonform

import (
	"go/types"
	"strings"
)

// Method is one of MarshalJSON, MarshalText, UnmarshalJSON and UnmarshalText.
type Method struct {
	*types.Func
	// Text is true for the two that deal in text.
	Text bool
	// ByPointer is true if only a pointer to the type has the method.
	ByPointer bool
	// From is the embedded field that a struct gets the method from, or nil. The method sees that field alone.
	From *types.Var
}

func writer(t types.Type) *Method { return either(t, "MarshalJSON", "MarshalText") }

func reader(t types.Type) *Method { return either(t, "UnmarshalJSON", "UnmarshalText") }

func either(t types.Type, preferred, other string) *Method {
	if method := lookup(t, preferred); method != nil {
		return method
	}
	return lookup(t, other)
}

// lookup returns the method of a type or of a pointer to it, if it has the signature that encoding/json asks for.
func lookup(t types.Type, name string) *Method {
	found, index, _ := types.LookupFieldOrMethod(t, true, nil, name)
	function, ok := found.(*types.Func)
	if !ok || !fits(function) {
		return nil
	}
	byValue, _, _ := types.LookupFieldOrMethod(t, false, nil, name)
	method := &Method{Func: function, Text: strings.HasSuffix(name, "Text"), ByPointer: byValue == nil}
	if len(index) > 1 {
		method.From = pointee(t).Underlying().(*types.Struct).Field(index[0])
	}
	return method
}

func fits(method *types.Func) bool {
	data, failure := types.NewSlice(types.Typ[types.Byte]), types.Universe.Lookup("error").Type()
	signature := method.Signature()
	if strings.HasPrefix(method.Name(), "Marshal") {
		return holds(signature.Params()) && holds(signature.Results(), data, failure)
	}
	return !signature.Variadic() && holds(signature.Params(), data) && holds(signature.Results(), failure)
}

// holds gives a type that was not loaded the benefit of the doubt: it may be an alias of the wanted one.
func holds(tuple *types.Tuple, want ...types.Type) bool {
	if tuple.Len() != len(want) {
		return false
	}
	for i, t := range want {
		have := tuple.At(i).Type()
		if !types.Identical(have, t) && have.Underlying() != types.Typ[types.Invalid] {
			return false
		}
	}
	return true
}
