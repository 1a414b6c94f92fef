package model

import (
	"go/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// Status returns the type of the kind's status, or nil.
func (k *Kind) Status() types.Type { return jsonform.FieldType(k.Decl.Obj.Type(), "status") }

// HasConditions reports whether the runtime can keep a condition in the kind's status.
func (k *Kind) HasConditions() bool {
	conditions := jsonform.FieldType(k.Status(), "conditions")
	if conditions == nil {
		return false
	}
	list, ok := load.Deref(conditions).Underlying().(*types.Slice)
	return ok && load.IsString(jsonform.FieldType(list.Elem(), "type")) && load.IsString(jsonform.FieldType(list.Elem(), "status"))
}
