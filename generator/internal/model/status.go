package model

import (
	"go/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

// Status returns the type of the kind's status, or nil.
func (k *Kind) Status() types.Type { return load.FieldType(k.Decl.Obj.Type(), "status") }

// HasConditions reports whether the runtime can keep a condition in the kind's status.
func (k *Kind) HasConditions() bool {
	conditions := load.FieldType(k.Status(), "conditions")
	if conditions == nil {
		return false
	}
	list, ok := load.Deref(conditions).Underlying().(*types.Slice)
	return ok && load.IsString(load.FieldType(list.Elem(), "type")) && load.IsString(load.FieldType(list.Elem(), "status"))
}
