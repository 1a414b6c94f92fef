package resolve

import (
	"cmp"
	"go/token"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// fieldSet hands out the names in one Deps.
type fieldSet struct {
	*Resolver
	// taken holds no position for a name that the wiring uses itself.
	taken map[string]diag.Position
}

func (r *Resolver) newFields(c *model.Controller) fieldSet {
	fields := fieldSet{r, map[string]diag.Position{}}
	for _, name := range []string{"Deps", "Handle", "Name", "Enqueue", "Synced", "SaveStatus", "Events", "Kube", "Clientset", "Reconcile", "Finalize", "Deleted"} {
		fields.taken[name] = diag.Position{}
	}
	if kind := c.Reconciled().Of; kind != nil {
		fields.taken[kind.Name+"Client"] = diag.Position{}
	}
	return fields
}

func (f fieldSet) name(b *model.Binding) {
	b.Field = b.Name
	if b.Field == "" {
		b.Field = goPlural(b.Of)
		if first, ok := f.taken[b.Field]; ok && !first.IsValid() {
			b.Field += "Cache"
		} else if ok {
			f.diags.Errorf(b.Pos, "%s is declared twice with no name, here and at %s", b.Of.Name, f.diags.Show(first)).
				Fix("give one of them its own field in Deps, as in name=Other%s", b.Field)
			return
		}
	}
	f.claim(b.Field, b.At("name"))
	if b.Optional {
		f.claim(b.Field+"Available", b.At("optional"))
	}
	if len(b.Writes) > 0 && !b.IsReconciled() && !b.IsOwned() {
		b.Client = cmp.Or(b.Name, b.Of.Name) + "Client"
		f.claim(b.Client, b.At("writes"))
	}
}

func (f fieldSet) claim(name string, pos diag.Position) {
	switch first, ok := f.taken[name]; {
	case !token.IsIdentifier(name) || !token.IsExported(name):
		f.diags.Errorf(pos, "%q cannot be a field of Deps", name).Fix("use letters and digits, and start with a capital")
	case ok && first.IsValid():
		f.diags.Errorf(pos, "Deps has a field %s already, from %s", name, f.diags.Show(first)).Fix("choose another with name=...")
	case ok:
		f.diags.Errorf(pos, "the wiring uses the name %s itself", name).Fix("choose another with name=...")
	default:
		f.taken[name] = pos
	}
}

// goPlural returns a kind's plural with the capitals of its name, as in ConfigMaps.
func goPlural(kind *model.Kind) string {
	plural, lower := strings.ReplaceAll(kind.Plural, "-", ""), strings.ToLower(kind.Name)
	shared := 0
	for shared < min(len(plural), len(lower)) && plural[shared] == lower[shared] {
		shared++
	}
	if shared == 0 {
		return strings.ToUpper(plural[:1]) + plural[1:]
	}
	return kind.Name[:shared] + plural[shared:]
}
