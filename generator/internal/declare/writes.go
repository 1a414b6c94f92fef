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

func (u *Use) hasAllWrites() bool {
	return slices.Contains(u.Writes, "all") || u.Role == marker.RoleOwns && len(u.Writes) == 0
}

// effectiveWrites spells out all and the default, and puts the writes in order.
func (u *Use) effectiveWrites() []string {
	if u.hasAllWrites() {
		return writesOf(u.Role)
	}
	return slices.DeleteFunc(writesOf(u.Role), func(write string) bool { return !slices.Contains(u.Writes, write) })
}

func (r *reader) checkWrites(u *Use) {
	r.checkWords(u.At("writes"), "write", u.Writes, append(writesOf(u.Role), "all"))
	if u.Role == marker.RoleOwns {
		r.checkChildWrites(u)
	}
}

// checkChildWrites reports the arguments of owns that need a write which it does without.
func (r *reader) checkChildWrites(u *Use) {
	args, writes := u.Owns, u.effectiveWrites()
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
		missing := slices.DeleteFunc(argument.needs, func(write string) bool { return slices.Contains(writes, write) })
		if argument.set && len(missing) > 0 {
			r.diags.Errorf(u.At(argument.name), "%s needs a write that is not declared", argument.name).
				Fix("add %s to writes, or remove %s", strings.Join(missing, ";"), argument.name)
		}
	}
}
