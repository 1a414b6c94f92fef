package model

import (
	"go/types"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// WarnOfRequiredNulls reports the fields whose nil a server takes from Create and Update, but not from Apply. An apply
// configuration leaves nil out, for otherwise it would claim every such field that it does not set.
func (api *API) WarnOfRequiredNulls(diags *diag.List) {
	var objects []*load.TypeDecl
	for _, pkg := range api.Served() {
		if api.HasClients(pkg) {
			objects = append(objects, pkg.Objects...)
		}
	}
	for _, decl := range Reachable(api.Program, objects) {
		if !decl.Package.Local || decl.Obj == nil || api.Program.FromCRD(decl) {
			continue
		}
		form := jsonform.Of(decl.Obj.Type())
		if form.Kind != jsonform.Struct {
			continue
		}
		for _, f := range form.Declared() {
			_, isPointer := f.Type().Underlying().(*types.Pointer)
			sendsNull := isPointer && !f.Optional() && api.Program.FieldMarkers(f.Var).On("nullable")
			// The zero value of a time and its like is written as null, and can be set.
			if sendsNull && api.Required(f) && api.Program.Owner(f.Var) == decl && !jsonform.Of(f.Type()).Marshals() {
				diags.Warnf(api.Program.Position(f.Pos()), "field %s.%s is required and nullable, and Apply cannot send its nil", decl.Name, f.Name()).
					Fix("add `// +optional`: an apply configuration leaves nil out, and the server then misses the field")
			}
		}
	}
}
