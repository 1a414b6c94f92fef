package declare

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

// WriteStatus is the one write that is no verb.
const WriteStatus = "status"

// writesOf lists the writes that a role may declare.
func writesOf(role marker.Role) []string {
	switch role {
	case marker.RoleReconciles:
		return []string{"create", "update", "patch", "delete"}
	case marker.RoleOwns:
		return []string{"create", "patch", "delete"}
	default:
		return []string{"create", "update", "patch", "delete", WriteStatus}
	}
}

// checkWrites also spells out all and the default, and puts the writes in order.
func (r *reader) checkWrites(u *Use) {
	declared, possible := u.Writes, writesOf(u.Role)
	r.checkWords(u.At("writes"), "write", declared, append(writesOf(u.Role), "all"))
	u.AllWrites = slices.Contains(declared, "all") || u.Role == marker.RoleOwns && len(declared) == 0
	u.Writes = slices.DeleteFunc(possible, func(write string) bool { return !u.AllWrites && !slices.Contains(declared, write) })
	if u.Role == marker.RoleOwns {
		r.checkChildWrites(u)
	}
}

// checkChildWrites reports the arguments of owns that need a write which it does without.
func (r *reader) checkChildWrites(u *Use) {
	args := u.Owns
	if args.Replace != "" {
		r.checkWords(u.At("replace"), "propagation policy", []string{args.Replace}, []string{"orphan", "background", "foreground"})
	}
	for _, argument := range []struct {
		name  string
		set   bool
		needs []string
	}{
		{"replace", args.Replace != "", writesOf(u.Role)},
		{"takeOver", args.TakeOver, []string{"patch"}},
		{"takeOverFrom", len(args.TakeOverFrom) > 0, []string{"patch"}},
		{"prune", args.Prune, []string{"delete"}},
		{"adopt", args.Adopt, []string{"patch"}},
		{"adoptFunc", args.AdoptFunc != "", []string{"patch"}},
	} {
		missing := slices.DeleteFunc(argument.needs, func(write string) bool { return slices.Contains(u.Writes, write) })
		if argument.set && len(missing) > 0 {
			r.diags.Errorf(u.At(argument.name), "%s needs a write that is not declared", argument.name).
				Fix("add %s to writes, or remove %s", strings.Join(missing, ";"), argument.name)
		}
	}
}
