package resolve

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// keptCondition is a condition that the runtime keeps, and the argument that asks for it.
type keptCondition struct{ conditionType, argument string }

func keptConditions(b *model.Binding) (kept []keptCondition) {
	if b.Of == nil || b.Reconciles.Ready == "" {
		return nil
	}
	kept = append(kept, keptCondition{b.Reconciles.Ready, "ready"})
	if b.Reconciles.Stalled {
		kept = append(kept, keptCondition{marker.StalledCondition, "stalled"})
	}
	return kept
}

// checkConditions warns of two controllers that keep one condition of one kind, in whichever versions.
func (r *Resolver) checkConditions(controllers []*model.Controller) {
	for i, c := range controllers {
		b := c.Reconciled()
		for _, kept := range keptConditions(b) {
			first := slices.IndexFunc(controllers[:i], func(other *model.Controller) bool {
				return keeps(other.Reconciled(), kept.conditionType) && mayShareObjects(other.Reconciled(), b)
			})
			if first < 0 {
				continue
			}
			remedy := "give one of them another condition, as in ready=" + model.ExportedName(c.Name) + "Ready"
			if kept.argument == "stalled" {
				remedy = "remove stalled from one of them"
			}
			other := controllers[first]
			r.diags.Warnf(b.At(kept.argument), "the controller %s at %s keeps the condition %s of %s too, so each overwrites the other's",
				other.Name, r.diags.Show(other.Reconciled().Pos), kept.conditionType, b.Of.Name).
				Fix("%s, or give them selectors that exclude each other", remedy)
		}
	}
}

func keeps(b *model.Binding, conditionType string) bool {
	return slices.ContainsFunc(keptConditions(b), func(kept keptCondition) bool { return kept.conditionType == conditionType })
}

// checkStalled warns of a reconciler that returns ctrl.Stalled, and has not said whether that sets the condition.
func (r *Resolver) checkStalled(c *model.Controller, b *model.Binding) {
	if b.Reconciles.Ready == "" || b.Has("stalled") {
		return
	}
	if pos := runtimeUse(c.Package, "Stalled"); pos.IsValid() {
		r.diags.Warnf(c.Package.Fset.Position(pos), "this sets no condition Stalled, so Flux and Helm would go on waiting").
			UnlessErrorAt(b.Pos).
			Fix("add stalled=true to +ctrlgen:reconciles, or stalled=false to do without")
	}
}

// runtimeUse returns the first place at which a package names something of the core runtime package, if there is one.
func runtimeUse(pkg *source.Package, name string) token.Pos {
	for _, file := range pkg.Files {
		i := slices.IndexFunc(file.AST.Imports, func(spec *ast.ImportSpec) bool {
			return spec.Path.Value == strconv.Quote(emit.RuntimePath)
		})
		if i < 0 {
			continue
		}
		qualifier := "runtime"
		if alias := file.AST.Imports[i].Name; alias != nil {
			qualifier = alias.Name
		}
		for node := range ast.Preorder(file.AST) {
			if selector, ok := node.(*ast.SelectorExpr); ok && types.ExprString(selector) == qualifier+"."+name {
				return selector.Pos()
			}
		}
	}
	return token.NoPos
}
