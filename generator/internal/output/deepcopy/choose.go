package deepcopy

import (
	"cmp"
	"go/types"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// choose returns the types that get methods: those that the API is built from, those marked, and in a package that is
// marked as a whole, every other exported type that can be copied.
func choose(api *model.API, faultyAPI bool, diags *diag.List) map[*types.TypeName]bool {
	var roots, optional []*load.TypeDecl
	inputs := map[*load.Package]*model.Package{}
	for _, pkg := range api.Packages {
		if !pkg.Local {
			continue
		}
		inputs[pkg.Package] = pkg
		roots = append(roots, pkg.Objects...)
		for _, decl := range pkg.Decls {
			switch wants, says := model.WantsDeepCopy(decl); {
			case decl.Obj == nil || !canHaveMethods(decl):
			case wants || !says && len(model.DeepCopyInterfaces(decl)) > 0:
				roots = append(roots, decl)
			case !says && decl.Obj.Exported() && pkg.WantsDeepCopies():
				optional = append(optional, decl)
			}
		}
	}

	chosen := map[*types.TypeName]bool{}
	var needed []*load.TypeDecl
	for _, decl := range model.Reachable(api.Program, roots) {
		wants, says := model.WantsDeepCopy(decl)
		pkg := inputs[decl.Package]
		if pkg != nil && canHaveMethods(decl) && (wants || !says || slices.Contains(pkg.Objects, decl)) {
			chosen[decl.Obj] = true
			needed = append(needed, decl)
		}
	}
	for _, decl := range needed {
		reportProblems(api.Program, decl, problems(decl.Obj, chosen), faultyAPI, diags)
	}
	addCopiable(chosen, optional)
	for _, pkg := range api.Packages {
		for _, decl := range pkg.Decls {
			if chosen[decl.Obj] {
				checkSignatures(api.Program, decl, slices.Contains(pkg.Objects, decl), diags)
			}
		}
	}
	return chosen
}

func reportProblems(program *load.Program, decl *load.TypeDecl, found []problem, faultyAPI bool, diags *diag.List) {
	for _, p := range found {
		pos, where := decl.Obj.Pos(), "type "+decl.Name
		if p.field != nil && p.field.Pkg() == decl.Obj.Pkg() {
			pos = p.field.Pos()
			where = cmp.Or(program.Owner(p.field), decl).Describe(pos)
		}
		switch {
		case !p.invalid:
			diags.Errorf(program.Position(pos), "%s cannot be copied: %s", where, p.what).Fix("%s", p.remedy)
		case !faultyAPI: // or else the model has reported the type error
			diags.Errorf(program.Position(pos), "%s does not type-check", where).Fix("fix the declaration; `go vet` says more")
		}
	}
}

// addCopiable chooses those of some optional types that can be copied. One may hold another, so it drops those that
// fail until the rest stand on their own.
func addCopiable(chosen map[*types.TypeName]bool, optional []*load.TypeDecl) {
	optional = slices.DeleteFunc(optional, func(decl *load.TypeDecl) bool { return chosen[decl.Obj] })
	for _, decl := range optional {
		chosen[decl.Obj] = true
	}
	for dropped := true; dropped; {
		dropped = false
		for _, decl := range optional {
			if chosen[decl.Obj] && len(problems(decl.Obj, chosen)) > 0 {
				delete(chosen, decl.Obj)
				dropped = true
			}
		}
	}
}

func problems(obj *types.TypeName, chosen map[*types.TypeName]bool) []problem {
	named := obj.Type().(*types.Named)
	if s, ok := named.Underlying().(*types.Struct); ok {
		for f := range s.Fields() {
			if name := f.Name(); name == "DeepCopy" || name == "DeepCopyInto" ||
				name == "DeepCopyObject" && slices.ContainsFunc(jsonform.Of(s).Declared(), isTypeMeta) {
				return []problem{
					{
						field:  f,
						what:   "a generated method needs its name",
						remedy: "give the Go field another name, which need not change its JSON key",
					},
				}
			}
		}
	}
	if hasCopyMethod(named) {
		return nil
	}
	c := copier{pkg: obj.Pkg(), chosen: chosen, spell: func(types.Type) string { return "" }}
	c.unfold(named, "*in", "*out")
	return c.problems
}

func isTypeMeta(f jsonform.Field) bool {
	return f.Embedded() && load.Is(f.Type(), model.MetaV1, "TypeMeta")
}

func canHaveMethods(decl *load.TypeDecl) bool {
	named, ok := decl.Obj.Type().(*types.Named)
	if !ok || decl.Obj.IsAlias() || named.TypeParams() != nil {
		return false
	}
	_, isStruct := named.Underlying().(*types.Struct)
	return isStruct || isContainer(named) || hasCopyMethod(named)
}
